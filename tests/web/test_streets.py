"""Streets on the pages."""

import html
import json
import re
from itertools import accumulate

import pytest

from edge.config import load_config
from edge.web.app import create_app
from tests.maps import towns
from tests.maps.towns import drive, way
from tests.replay import conftest

replay = conftest.replay

NAME = "<img src=x onerror=alert(1)>'s Lane"
ROUTE = [(0, 0), (900, 0)]
WAYS = [
    way(ROUTE, "primary", name=NAME, maxspeed="50"),
    way([(400, 60), (400, 200)], name="Near"),
    way([(400, 5000), (400, 5200)], name="Far"),
]


def streets_on(page):
    return json.loads(html.unescape(re.search("data-streets='(.*?)'", page)[1]))


@pytest.fixture
def stored(replay, tmp_path):
    """A trip in a database that has a map beside it, and its report."""
    towns.road_map(tmp_path, WAYS).path.rename(tmp_path / "roads.map")
    recording = towns.recording(tmp_path / "drive.csv", drive(ROUTE, 68))
    replay(recording, "--db", tmp_path / "trips.db", "--report", tmp_path / "report.html")
    return tmp_path


def test_the_report_holds_the_streets_near_the_route_and_their_credit(stored):
    page = (stored / "report.html").read_text("utf-8")
    streets = streets_on(page)
    assert streets["names"] == ["", NAME, "Near"]
    steps = streets["lines"][1][2:]
    ends = [list(accumulate(steps[axis::2]))[-1] / streets["steps_per_deg"] for axis in (0, 1)]
    assert ends == pytest.approx(towns.degrees(400, 200), abs=1e-5)
    assert "<img src=x" not in page
    assert f"68 in a 50 on {NAME} for" in html.unescape(page)
    assert "names and limits: © OpenStreetMap contributors" in page


def test_the_dashboard_has_them_too_and_does_without_a_bad_map(stored):
    (stored / "edge.toml").write_text(f"[storage]\ndatabase = '{stored / 'trips.db'}'")
    client = create_app(load_config(stored / "edge.toml")).test_client()
    assert streets_on(client.get("/trips/1").text)["names"] == ["", NAME, "Near"]
    assert "data-streets='" in client.get("/trips/1/report").text
    (stored / "roads.map").write_bytes(b"junk")
    response = client.get("/trips/1")
    assert (response.status_code, "data-streets='" in response.text) == (200, False)


def test_a_browser_draws_them_with_their_names_as_text(stored, page):
    page.goto((stored / "report.html").as_uri())
    page.locator(".map").scroll_into_view_if_needed()
    page.wait_for_selector(".street-name")
    assert page.locator("path.street").count() == 2
    assert NAME in page.locator(".street-name").all_inner_texts()
    assert "OpenStreetMap" in page.locator(".leaflet-control-attribution").inner_text()


@pytest.mark.long
def test_an_hour_in_a_dense_city_keeps_the_report_under_2_mb(replay, tmp_path):
    spots = [(x, y) for x in range(0, 7000, 50) for y in range(0, 7000, 50)]
    ways = [way([(x, y), (x + 20, y + 5), (x + 50, y)], name=f"Street {x} {y}") for x, y in spots]
    road_map = towns.road_map(tmp_path, ways)
    corners = [(x, y) for y in range(0, 7000, 1000) for x in ((0, 7000), (7000, 0))[y // 1000 % 2]]
    recording = towns.recording(tmp_path / "drive.csv", drive(corners, 55))
    replay(recording, "--map", road_map.path, "--report", tmp_path / "report.html")
    assert len(streets_on((tmp_path / "report.html").read_text("utf-8"))["lines"]) > 10_000
    assert (tmp_path / "report.html").stat().st_size < 2_000_000

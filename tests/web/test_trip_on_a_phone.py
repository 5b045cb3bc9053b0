"""A trip's page as a phone shows it: choosing a beep, touch, gaps, units and paper."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from benchmarks.sample_fleet import store_drive
from edge.core import reasons
from edge.core.results import Alert
from edge.simulation.demo import demo_drive
from tests.web.conftest import NARROW, PHONE
from tests.web.trips import (
    BRAKE,
    NAN,
    START_S,
    add_full_trip,
    add_impact,
    add_reports,
    change_seconds,
)

# Whether all of an element is on the screen, above the bar of pages.
IN_SIGHT = """element => {
  const { top, bottom } = element.getBoundingClientRect();
  return top >= 0 && bottom <= document.querySelector(".bar nav").getBoundingClientRect().top;
}"""


def in_sight(page, *selectors):
    return [each for each in selectors if page.locator(each).evaluate(IN_SIGHT)] == [*selectors]


def open_charts(page):
    page.get_by_text("Speed and acceleration").tap()


def touch(page, *frames):
    """Each frame is where the fingers are."""
    session = page.context.new_cdp_session(page)
    for number, fingers in enumerate((*frames, [])):
        kind = "touchEnd" if not fingers else "touchMove" if number else "touchStart"
        points = [{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(fingers)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


@pytest.mark.parametrize("size", [PHONE, NARROW], ids=["390", "320"])
def test_a_beep_shows_its_place_reason_and_speed_together(phone, serve, database, size):
    add_full_trip(database)
    add_reports(database, 1, *(BRAKE._replace(time_s=START_S + 60 + i) for i in range(8)))
    phone.set_viewport_size(size)
    phone.goto(serve() + "/trips/1")
    open_charts(phone)
    together = (".map", ".chosen", ".readout", ".chart.speed")
    phone.get_by_role("button", name="Inattentive driving beeped").tap()
    expect(phone.locator(".chosen")).to_contain_text("Steering wander 2.4× normal")
    assert in_sight(phone, *together)
    assert phone.locator(".readout").evaluate("p => p.scrollWidth <= p.clientWidth")
    phone.get_by_title("Swerve").tap()
    expect(phone.locator(".chosen")).to_contain_text("Swerved at 0.30 g")
    assert in_sight(phone, *together)
    phone.get_by_label("Next beep or event").tap()
    expect(phone.locator(".readout")).to_contain_text("10:04:20")


def test_a_link_to_a_second_without_an_event_shows_its_place_and_speed(phone, serve, database):
    add_full_trip(database)
    phone.goto(serve() + "/trips/1#t=100")
    expect(phone.locator(".readout")).to_contain_text("10:01:40 · 72 km/h")
    assert in_sight(phone, ".map", ".readout", ".chart.speed")
    expect(phone.locator(".speed .u-over .marker")).to_be_visible()


def test_a_round_trip_shows_both_its_ends(phone, serve, database):
    add_full_trip(database)
    change_seconds(database, 0, 1, "lat_deg = 46, lon_deg = 2")
    change_seconds(database, 290, 300, "lat_deg = 45.9995, lon_deg = 2")  # south is drawn on top
    phone.goto(serve() + "/trips/1")
    first, last = (phone.locator(f".map .end.{each}") for each in ("first", "last"))
    start, end = first.bounding_box(), last.bounding_box()
    assert end["x"] + 3 <= start["x"] and start["x"] + start["width"] + 3 <= end["x"] + end["width"]
    assert end["y"] < start["y"] < end["y"] + end["height"]
    layer = "marker => Number(marker.style.zIndex)"
    assert first.evaluate(layer) > last.evaluate(layer)


def test_a_chosen_impact_reads_as_it_is_listed(phone, serve, database):
    add_full_trip(database)
    impact = {"kind": "impact", "speed_mps": 96 / 3.6, "reason": "a blow at 96 km/h"}
    add_reports(database, 1, BRAKE._replace(time_s=START_S + 120.9, **impact))
    change_seconds(database, 120, 300, "speed_mps = 79 / 3.6")
    phone.goto(serve() + "/trips/1")
    phone.get_by_role("button", name="Impact 10:02:00").tap()
    expect(phone.locator(".readout")).to_contain_text("10:02:00 · 96 km/h")


def test_every_event_of_the_demo_reads_as_it_is_listed(phone, serve, database):
    store_drive(database, [demo_drive().samples], "demo")
    phone.goto(serve() + "/trips/1")
    rows = phone.locator(".moments li", has_text="Harsh").all()
    assert len(rows) == 5
    for row in rows:
        time = re.search(r"\d\d:\d\d:\d\d", row.inner_text())[0]
        speed = re.findall(r"\d+ km/h", row.inner_text())[-1]
        row.tap()
        expect(phone.locator(".readout")).to_contain_text(f"{time} · {speed}")


def test_fingers_scrub_and_zoom_and_a_zoomed_chart_follows(phone, serve, database):
    add_full_trip(database, when=None)
    phone.goto(serve() + "/trips/1#t=50")
    open_charts(phone)
    readout, chart = phone.locator(".readout"), phone.locator(".speed .u-over")
    expect(readout).to_contain_text("0:50")

    def slide(*frames):
        box = chart.bounding_box()
        touch(phone, *([(box["x"] + box["width"] * x, box["y"] + 40) for x in xs] for xs in frames))

    slide([0.1], [0.3], [0.5])
    expect(readout).to_contain_text("2:30")
    slide([0.45, 0.55], [0.3, 0.7], [0.1, 0.9])  # eight times closer
    slide([0.5], [0.3], [0.0])
    expect(readout).to_contain_text(re.compile("^2:1[12]"))

    phone.get_by_role("button", name="Inattentive driving beeped").tap()
    expect(chart.locator(".marker")).to_be_visible()
    slide([0.5], [0.3], [0.0])
    expect(readout).to_contain_text(re.compile("^4:0[12]"))
    for _ in range(2):
        phone.get_by_label("Zoom the charts out").tap()
    slide([0.5], [0.3], [0.0])
    expect(readout).to_contain_text("0:01")


def test_a_gps_gap_is_marked_and_its_beeps_are_placed_roughly(phone, serve, database):
    add_full_trip(database)
    change_seconds(database, 0, 10, "lat_deg = NULL, lon_deg = NULL")
    change_seconds(database, 155, 245, "lat_deg = NULL, lon_deg = NULL")
    phone.goto(serve() + "/trips/1")
    expect(phone.locator(".map .pin")).to_have_count(3)
    expect(phone.locator(".map .pin.rough")).to_have_text("S")
    expect(phone.locator(".route-card")).to_contain_text("No GPS: places are rough")
    gap, pin = (phone.locator(f".map {each}").bounding_box() for each in (".gap", ".rough"))
    assert pin["y"] + pin["height"] / 2 == pytest.approx(gap["y"] + gap["height"] / 2, abs=3)
    second_stretch = phone.locator(".map .route.normal").first.get_attribute("d")
    assert second_stretch.count("M") == 2  # the line stops at the gap, and starts again after it
    phone.locator(".map .rough").tap()
    expect(phone.locator(".readout")).to_contain_text("no GPS")


def test_a_spell_of_speeding_and_each_of_its_beeps_can_be_chosen(phone, serve, database):
    add_full_trip(database)
    spell = BRAKE._replace(time_s=START_S + 10, kind="overspeed", peak_g=NAN, duration_s=276)
    why = reasons.because("up to ", reasons.speed(22), " against ", reasons.speed(14))
    spell = spell._replace(speed_mps=25, reason=why.text, reason_parts=why.parts)
    beeps = [
        Alert(START_S + 15 + 120 * i, "overspeed", "too fast", road_name=street)
        for i, street in enumerate(("Mill Lane", "High Street"))
    ]
    add_reports(database, 1, spell, *beeps)
    phone.goto(serve() + "/trips/1")
    phone.locator(".moments li", has_text="Over the limit").tap()
    expect(phone.locator(".readout")).to_contain_text("10:00:10 · 72 km/h · 90 km/h at its peak")
    phone.locator(".moments li", has_text="Speeding beep").last.tap()
    expect(phone.locator(".chosen")).to_contain_text("Too fast on High Street")
    expect(phone.locator(".readout")).to_contain_text("10:02:15")


def test_a_trip_across_a_clock_change_keeps_one_clock(phone, serve, database):
    add_full_trip(database, when="2026-03-29 00:58")  # two minutes before Paris skips an hour
    phone.goto(serve() + "/trips/1")
    expect(phone.locator("article > header")).to_contain_text(re.compile("01:58–02:03.*CET", re.S))
    phone.get_by_role("button", name="Swerve 02:01:20").tap()
    expect(phone.locator(".readout")).to_contain_text("02:01:20")


def test_every_figure_follows_mph_in_a_downloaded_report_too(phone, serve, database, tmp_path):
    add_full_trip(database)
    bend = "a bend of 24 m radius, taken at 40 km/h"  # as the first release stored it
    add_reports(database, 1, BRAKE._replace(time_s=START_S + 9, kind="harsh_corner", reason=bend))
    phone.goto(serve() + "/trips/1")
    phone.locator("#switch-units").tap()
    with phone.expect_download() as download:
        phone.get_by_text("Download", exact=True).tap()
        phone.get_by_role("link", name="Report").tap()
    download.value.save_as(tmp_path / "report.html")
    for url in (phone.url, (tmp_path / "report.html").as_uri()):
        phone.goto(url)
        expect(phone.locator(".readout")).to_contain_text("45 mph")
        text = phone.locator("main").inner_text()
        assert "79 ft radius, taken at 25 mph" in text
        assert not re.search(r"\d\s(km|m)\b", text)


def test_a_failed_tile_is_explained(phone, serve, database):
    add_full_trip(database)
    phone.route("https://tiles.invalid/**", lambda route: route.abort())
    phone.goto(serve(tile_url="https://tiles.invalid/{z}/{x}/{y}.png") + "/trips/1")
    phone.locator("button.tiles").tap()
    expect(phone.get_by_role("status")).to_contain_text("could not be loaded from tiles.invalid")


def test_a_parked_impact_has_a_map(phone, serve, database):
    add_impact(database, lat_deg=46, lon_deg=2)
    phone.goto(serve() + "/impacts/1")
    expect(phone.locator(".map .pin")).to_have_text("!")


def test_a_phone_prints_full_charts_and_every_row_whole(phone, serve, database, program, tmp_path):
    add_full_trip(database)
    many = (
        BRAKE._replace(time_s=START_S + 60 + i, reason=f"first-{i} {'and more ' * 9}last-{i}")
        for i in range(120)
    )
    add_reports(database, 1, *many)
    phone.goto(serve() + "/trips/1")
    phone.evaluate("""() => addEventListener("beforeprint", () => queueMicrotask(() => {
      const drawn = document.querySelectorAll(".timeline canvas, .map");
      window.widths = [...drawn].map((e) => e.clientWidth);
    }))""")
    phone.pdf(path=tmp_path / "trip.pdf", format="A4")
    assert phone.evaluate("widths") == [674] * 3  # the sheet, less a card's padding
    command = [program("pdftotext"), "-raw", tmp_path / "trip.pdf", "-"]
    sheets = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split("\f")
    assert "Route" in sheets[0]
    rows = [
        [re.findall(rf"{end}-\s?(\d+)", sheet) for sheet in sheets] for end in ("First", "last")
    ]
    assert rows[0] == rows[1] and sum(map(len, rows[0])) == 120


def test_map_downloads_hold_style_beeps_and_say_what_beeped(phone, serve, database):
    add_full_trip(database)
    change_seconds(database, 249, 270, "lat_deg = NULL, lon_deg = NULL")
    phone.goto(serve() + "/trips/1")

    phone.get_by_text("Download", exact=True).tap()

    def download(name):
        with phone.expect_download() as started:
            phone.get_by_role("link", name=name).tap()
        return started.value.path()

    _, *points = json.loads(download("GeoJSON").read_text())["features"]
    said = [
        [each["properties"][key] for key in ("kind", "beeped", "rough_place")] for each in points
    ]
    assert said == [
        ["harsh_brake", True, False],
        ["swerve", False, False],
        ["inattentive", True, True],
    ]
    assert points[-1]["geometry"]["coordinates"][1] == pytest.approx(46 + 260 * 0.00018)
    comments = [each.text for each in ElementTree.parse(download("GPX")).findall(".//{*}cmt")]
    assert comments == ["beeped", "did not beep", "beeped; rough place, no GPS"]


def test_a_score_says_how_it_follows_from_its_parts_and_agrees_with_the_style(
    phone, serve, database
):
    add_full_trip(database, score=70.3)  # just normal
    add_full_trip(database, score=70.0, score_version=1)
    url = serve()
    phone.set_viewport_size(NARROW)
    for trip_id, words, is_low in ((1, "The parts multiply", False), (2, "another release", True)):
        phone.goto(f"{url}/trips/{trip_id}")
        card = phone.locator(".score")
        expect(phone.locator("article")).to_contain_text(words)
        assert ("Low score" in card.inner_text()) == is_low
        assert card.evaluate("card => card.scrollWidth <= card.clientWidth")


def test_risky_time_is_explained_only_where_there_is_some(phone, serve, database):
    add_full_trip(database, aggressive_s=0, inattentive_s=25)
    add_full_trip(database, aggressive_s=16, inattentive_s=0)
    url = serve()
    for trip_id, words, absent in (
        (1, "Inattentive for 25 s: the steering wandered", "Aggressive for"),
        (2, "Aggressive for 16 s: harsh events", "Inattentive for"),
    ):
        phone.goto(f"{url}/trips/{trip_id}")
        expect(phone.locator(".moments")).to_contain_text(words)
        expect(phone.locator(".moments")).not_to_contain_text(absent)

"""A trip's page is short, its folds work, and its one form loses nothing."""

import subprocess

import pytest
from playwright.sync_api import expect

from edge.store import queries
from edge.store.database import reading
from tests.web.conftest import PHONE
from tests.web.test_trip_on_a_phone import IN_SIGHT
from tests.web.trips import (
    BRAKE,
    START_S,
    add_full_trip,
    add_impact,
    add_reports,
    add_trip,
    change_seconds,
)

PAINTED_PIXELS = """canvas => canvas.getContext("2d")
  .getImageData(0, 0, canvas.width, canvas.height).data.filter((v, i) => i % 4 == 3 && v).length"""

WORDS_OVER_PINS = """map => {
  const boxes = (selector) => [...map.querySelectorAll(selector)].map(boundsOnScreen);
  const words = boxes(".leaflet-tooltip, .leaflet-control, .street-name > span");
  return boxes(".pin, .end").filter((pin) => words.some((each) => each.overlaps(pin)));
}"""


def test_it_leads_with_score_route_and_events_in_about_two_screens(phone, serve, database):
    add_full_trip(database)
    add_reports(database, 1, *(BRAKE._replace(time_s=START_S + 60 + i) for i in range(30)))
    phone.goto(serve() + "/trips/1")
    tops = [phone.locator(each).bounding_box()["y"] for each in (".score", ".map")]
    events = phone.locator(".moments").bounding_box()
    assert (
        tops[0] < tops[1] < PHONE["height"] < events["y"] + events["height"] < 2 * PHONE["height"]
    )
    assert phone.evaluate("document.documentElement.scrollHeight") < 2.5 * PHONE["height"]
    for folded in (".g-g", "select[name=style]", "a[href$='/export/csv']"):
        expect(phone.locator(folded)).to_be_hidden()


def test_no_tile_says_only_unknown(phone, serve, database):
    add_trip(database, km=None, score=None, driver_status="indistinct")
    phone.goto(serve() + "/trips/1")
    expect(phone.locator("article dt")).to_have_text(["Time", "Beeps"])


def test_folded_charts_draw_when_opened(phone, serve, database):
    add_impact(database, add_full_trip(database))
    phone.goto(serve() + "/trips/1")
    for fold in phone.locator("article summary").all():
        fold.tap()
    for chart in (".speed", ".acceleration", ".impact-trace", ".g-g"):
        canvas = phone.locator(f"{chart} canvas")
        expect(canvas).to_have_css("width", "336px")  # the screen, less margins and padding
        assert canvas.evaluate(PAINTED_PIXELS) > 1000


def test_folds_are_printed_and_then_close_again(phone, serve, database, program, tmp_path):
    add_impact(database, add_full_trip(database))
    phone.goto(serve() + "/trips/1")
    phone.get_by_text("Speed and acceleration").tap()
    phone.pdf(path=tmp_path / "trip.pdf", format="Letter")
    command = [program("pdftotext"), "-raw", tmp_path / "trip.pdf", "-"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for on_a_chart in ("-0.25", "-6 s", "speeding up"):
        assert on_a_chart in printed
    expect(phone.locator("details[open] > summary")).to_have_text(["Speed and acceleration"])


@pytest.mark.parametrize(
    ("button", "purpose"), [("Save", None), ("Business", "business"), ("Confirm the guess", None)]
)
def test_a_note_and_a_driver_are_both_kept(phone, serve, database, button, purpose):
    add_full_trip(database, recognised_driver="driver B", driver_status="recognised")
    phone.goto(serve() + "/trips/1")
    phone.get_by_label("Note", exact=True).fill("to the depot")
    phone.get_by_label("Driver", exact=True).fill("driver A")
    phone.get_by_role("button", name=button).tap()
    expect(phone.get_by_text("Saved.")).to_be_in_viewport()
    with reading(database) as db:
        trip = queries.find_trip(db, 1)
    assert (trip["note"], trip["driver"], trip["purpose"]) == ("to the depot", "driver A", purpose)


def test_deleting_returns_to_the_filtered_list_even_after_saving(phone, serve, database):
    for driver in ("driver A", "driver A", "driver B"):
        add_trip(database, driver=driver)
    phone.goto(serve() + "/?driver=driver+A&sort=lowest")
    phone.locator(".trip-row").first.tap()
    phone.get_by_role("button", name="Save").tap()
    expect(phone.get_by_text("Saved.")).to_be_visible()
    phone.get_by_text("Delete this trip").tap()
    phone.get_by_role("button", name="Delete for good").tap()
    expect(phone.get_by_text("The trip was deleted.")).to_be_visible()
    expect(phone.locator(".trip-row")).to_contain_text(["driver A"])
    expect(phone.locator(".trip-row")).to_have_count(1)
    assert "sort=lowest" in phone.url


@pytest.mark.parametrize("path", ["/trips/1", "/impacts/1"])
def test_no_fold_opens_behind_the_bottom_bar(phone, serve, database, path):
    add_full_trip(database)
    add_impact(database)
    phone.goto(serve() + path)
    folds = phone.locator("details:has(button, .button)").all()
    assert folds
    for fold in reversed(folds):
        fold.evaluate("fold => fold.scrollIntoView(false)")  # just above the bar
        fold.locator("summary").tap()
        phone.wait_for_function(IN_SIGHT, arg=fold.element_handle())


def test_a_correction_comes_back_to_its_open_fold(phone, serve, database):
    add_full_trip(database)
    phone.goto(serve() + "/trips/1")
    phone.get_by_text("Join, split or correct").tap()
    phone.get_by_role("button", name="It was carried").tap()
    expect(phone.get_by_role("button", name="It was driven")).to_be_in_viewport()


@pytest.mark.parametrize("shape", ["lat_deg = 46", "lon_deg = 2"], ids=["wide", "tall"])
def test_a_route_fills_its_map_and_nothing_covers_its_pins(phone, serve, database, shape):
    add_full_trip(database)
    change_seconds(database, 0, 300, shape)
    phone.goto(serve() + "/trips/1")
    expect(phone.locator(".map .pin")).to_have_count(3)
    phone.locator(".map").scroll_into_view_if_needed()
    filled = phone.locator(".map").evaluate("""map => {
      const { width, height } = map.querySelector(".leaflet-overlay-pane g").getBBox();
      return Math.max(width / map.clientWidth, height / map.clientHeight);
    }""")
    assert 0.72 < filled < 1
    assert phone.locator(".map").evaluate(WORDS_OVER_PINS) == []


def test_a_street_is_not_named_under_a_pin(phone, serve, database, monkeypatch):
    add_impact(database, lat_deg=46, lon_deg=2)
    streets = {
        "names": ["Pin Lane", "Far Road"],
        "lines": [[0, 0, 460_000, 19_995, 0, 10], [0, 1, 460_005, 19_995, 0, 10]],
        "steps_per_deg": 10_000,
        "credit": "made up",
    }
    monkeypatch.setattr("edge.web.templating.streets_around", lambda *_: streets)
    phone.goto(serve() + "/impacts/1")
    expect(phone.locator(".street-name")).to_have_text(["Far Road"])

"""The pages in Chromium. Every test also fails on a script error or a request to another host."""

import pytest
from playwright.sync_api import expect

from edge.config.services import WebSettings
from edge.web.report import write_report
from tests.web.conftest import DESKTOP, NARROW
from tests.web.test_live import report as report_status
from tests.web.trips import MARKUP, add_full_trip, add_impact, add_trip


def open_report(page, database, *trips):
    write_report(database, trips, database.with_name("report.html"), WebSettings())
    page.goto(database.with_name("report.html").as_uri())


@pytest.mark.parametrize("size", [NARROW, DESKTOP], ids=["phone", "desktop"])
def test_every_page_draws_and_fits(page, serve, database, monkeypatch, size):
    add_impact(database, add_full_trip(database, driver=MARKUP, recording="W" * 80))
    add_trip(database, box="box2", driver="W" * 80, moved_unrecorded=True, start_jump_m=9000)
    add_impact(database)
    report_status(database, monkeypatch, speed_mps=40, long_g=0.1, lat_g=2, style="inattentive")
    url = serve()
    page.set_viewport_size(size)
    settings = [f"/settings{page}" for page in ("", "/drivers", "/notifications", "/health")]
    charts = {"/trips/1": 4, "/trends": 6, "/impacts/2": 1}
    for path in (*charts, "/", "/live", "/compare", "/week", "/impacts", *settings):
        page.goto(url + path)
        for fold in page.locator(".further summary").all():
            fold.click()
        expect(page.locator(".uplot canvas")).to_have_count(charts.get(path, 0))
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"], path


def test_the_route_charts_and_events_of_a_report_are_linked(page, database):
    add_full_trip(database, when=None)
    open_report(page, database, "1")
    readout, here = page.locator(".readout"), page.locator(".map .here")
    expect(page.locator(".map .pin")).to_have_text(["◆", "B", "S"])

    page.get_by_role("button", name="Harsh braking").press("Enter")
    expect(readout).to_contain_text("0:50 · 72 km/h · 0.50 g at its peak")
    dot, pin = here.bounding_box(), page.get_by_title("Harsh braking").bounding_box()
    assert dot["y"] + dot["height"] / 2 == pytest.approx(pin["y"] + pin["height"] / 2, abs=2)

    page.get_by_role("slider").press("End")
    expect(readout).to_contain_text("5:00")
    assert here.bounding_box()["y"] < dot["y"] - 100  # northwards

    chart = page.locator(".speed .u-over")
    chart.hover(position={"x": chart.bounding_box()["width"] * 0.4, "y": 40})
    expect(readout).to_contain_text("aggressive")

    page.get_by_title("Swerve").click()
    expect(page.locator(".moments [aria-current=true]")).to_contain_text("Swerve")
    expect(readout).to_contain_text("3:20")

    box = chart.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.35, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.48, box["y"] + 40, steps=2)
    page.mouse.up()
    page.locator(".acceleration .u-over").hover(position={"x": 5, "y": 40})
    expect(readout).to_contain_text("aggressive")  # the other chart has zoomed in too

    strokes = page.locator(".map .route:not(.gap)").evaluate_all(
        "all => all.map(getComputedStyle).map(s => s.strokeWidth + s.strokeDasharray)"
    )
    assert len(set(strokes)) == 3  # each style can be told without its colour


def test_a_report_of_trips_that_lack_sensors_draws_what_there_is(page, database):
    add_full_trip(database, gps=False)
    add_full_trip(database, imu=False)
    add_full_trip(database, seconds=1)
    add_trip(database, summary_only=True)
    open_report(page, database, "1", "2", "3", "4")
    for trip, maps, charts in ((1, 0, 2), (2, 1, 2), (3, 1, 3), (4, 0, 0)):
        page.locator(f"a[href='#trip-{trip}']").click()
        page.locator(f"#trip-{trip}").get_by_text("More about this trip").click()
        expect(page.locator(f"#trip-{trip} .uplot:visible")).to_have_count(charts)
        expect(page.locator(f"#trip-{trip} .leaflet-container")).to_have_count(maps)


def test_streets_load_only_when_asked_for_and_do_not_name_the_trip(page, serve, database, outside):
    add_full_trip(database)
    url = serve(tile_url="https://tiles.invalid/{z}/{x}/{y}.png", tile_credit=MARKUP)
    page.goto(f"{url}/trips/1")
    expect(page.locator(".map .route").first).to_be_attached()
    assert outside == []
    page.get_by_role("button", name="Show streets").click()
    page.wait_for_function(
        "() => document.images.length && [...document.images].every(tile => tile.complete)"
    )
    assert {(tile.split("/")[2], referrer) for tile, referrer in outside} == {
        ("tiles.invalid", f"{url}/")
    }
    expect(page.locator(".leaflet-control-attribution")).to_have_text(MARKUP)
    outside.clear()
    page.reload()  # asking once is not asking for ever
    expect(page.locator(".map .route").first).to_be_attached()


def test_time_zone_units_and_theme_are_the_readers(device, serve, database):
    page = device(knows_zone=False)
    add_full_trip(database)
    page.emulate_media(color_scheme="dark")
    page.goto(serve() + "/trips/1", wait_until="commit")
    expect(page.locator("h1")).to_have_text("Mon 1 Jun 2026, 10:00–10:05 CEST")
    expect(page.locator(".readout")).to_contain_text("10:00:01 · 72 km/h")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 24)")
    page.locator("#switch-units").press("Enter")
    page.locator("#switch-theme").press("Enter")
    expect(page.locator(".readout")).to_contain_text("45 mph")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(243, 244, 246)")
    text = page.locator("main").inner_text().replace("\xa0", " ")
    assert "3.7 mi" in text and "from 45 mph" in text and "km" not in text


def test_sign_in_edit_and_delete_by_keyboard(page, serve, database, password_file):
    def tab_to(target):
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    def enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    add_trip(database)
    page.goto(serve(password_file=password_file))
    expect(page.get_by_label("password")).to_be_focused()
    page.keyboard.insert_text("correct hörse")
    enter()
    tab_to(page.locator(".trip-row"))
    enter()
    tab_to(page.locator("input[name=driver]"))
    page.keyboard.insert_text("driver C")
    enter()
    expect(page.locator(".overview .facts")).to_contain_text("driver C")
    tab_to(page.get_by_text("Delete this trip"))
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    enter()
    expect(page.locator("main")).to_contain_text("0 trips")


def test_the_live_view_follows_the_box_and_says_when_it_is_gone(page, serve, database, monkeypatch):
    report_status(database, monkeypatch, speed_mps=10)
    page.goto(serve() + "/live")
    speed = page.locator(".speedometer strong .kmh")
    expect(speed).to_have_text("36")
    report_status(database, monkeypatch, speed_mps=20)
    expect(speed).to_have_text("72")
    page.route("**/live/now", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    expect(speed).to_be_hidden()


def test_the_weekly_report_prints_dark_on_light_without_controls(page, serve, database):
    add_trip(database, driver="driver A")
    add_trip(database, driver="driver B", box="box2")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 less its margins
    page.emulate_media(media="print", color_scheme="dark")
    page.goto(serve() + "/week")
    expect(page.locator("body")).to_have_css("color", "rgb(23, 28, 36)")
    expect(page.locator("button:visible, nav:visible")).to_have_count(0)
    cut_off = "all => all.filter(table => table.scrollWidth > table.clientWidth).length"
    assert page.locator(".scroll").evaluate_all(cut_off) == 0

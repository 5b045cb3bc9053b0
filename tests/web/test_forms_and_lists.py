"""Signing in, saving, deleting and narrowing lists, in a browser."""

from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from edge.box.status import Part
from edge.cli.main import main
from edge.store import queries
from edge.store.database import reading
from tests.web.conftest import DRIVER_PASSWORD, PASSWORD, sign_in
from tests.web.test_live import report as report_status
from tests.web.trips import add_full_trip, add_trip, text_of, utc_s


def save(page, field, value):
    """Fill a field in, or choose from its menu, and send its form."""
    control = page.locator(f"[name='{field}']").last
    (control.select_option if control.locator("option").count() else control.fill)(value)
    with page.expect_navigation():
        control.locator("xpath=ancestor::form").get_by_role("button", name="Save").first.click()


def test_an_old_page_saves_only_what_was_changed_on_it(page, phone, serve, database):
    add_trip(database)
    url = serve() + "/trips/1"
    page.goto(url)
    phone.goto(url)
    save(phone, "driver", "driver A")
    page.get_by_text("Labels and privacy").click()
    save(page, "style", "aggressive")
    expect(page.locator(".overview .facts")).to_contain_text("driver A")
    expect(page.locator("article")).to_contain_text("Style: aggressive")


def test_names_that_differ_in_case_are_one_driver(phone, serve, database):
    add_trip(database, driver="Équipe B")
    add_trip(database)
    add_trip(database, driver="Driver A")
    add_trip(database, driver="driver a", box="box2")  # as another box stored it
    url = serve()
    phone.goto(f"{url}/trips/2")
    save(phone, "driver", "équipe b")
    phone.goto(f"{url}/compare")
    expect(phone.get_by_label("Drivers compared").locator("tbody th")).to_have_text(
        ["Driver A", "Équipe B"]
    )
    phone.get_by_role("link", name="Driver A").tap()
    expect(phone.locator(".trip-row")).to_have_count(2)
    assert phone.goto(f"{url}/trends").ok


def test_a_refused_name_is_explained_on_its_page_and_not_lost(phone, serve, database):
    add_trip(database)
    phone.goto(serve() + "/trips/1")
    save(phone, "driver", "W" * 200)
    expect(phone.get_by_role("alert")).to_contain_text("1 to 80 characters")
    expect(phone.locator("input[name=driver]")).to_have_value("W" * 200)
    save(phone, "driver", "driver A")
    expect(phone.locator(".overview .facts")).to_contain_text("driver A")


def test_vehicles_are_named_together_and_alike_only_on_purpose(phone, serve, database):
    for box in ("box1", "box2", "box3"):
        add_trip(database, box=box)
    vehicles = phone.get_by_label("Vehicles compared").locator("tbody th")
    phone.goto(serve() + "/compare?from=2026-06-01&to=2026-06-07")
    phone.get_by_text("Name the vehicles").tap()
    phone.get_by_label("Box box1").fill("van 1")
    phone.get_by_label("Box box2").fill("van 2")
    save(phone, "name:box3", "van 3")
    expect(vehicles).to_have_text(["van 1", "van 2", "van 3"])
    expect(phone.locator("[name=from]")).to_have_value("2026-06-01")

    phone.get_by_text("Name the vehicles").tap()
    save(phone, "name:box3", "Van 1")
    expect(phone.get_by_role("alert")).to_contain_text("would count as one vehicle's")
    expect(vehicles).to_have_count(3)
    phone.get_by_label("They are one vehicle").check()
    save(phone, "name:box3", "Van 1")
    expect(vehicles).to_have_count(2)
    for path in ("/compare", "/week", "/logbook", "/trends?vehicle=Van+1", "/?vehicle=Van+1"):
        phone.goto(urljoin(phone.url, path))
        expect(phone.locator("main")).to_contain_text("More than one box is named Van 1")


def test_commands_warn_of_vehicles_named_alike(database, caplog):
    for box in ("box1", "box2"):
        trip_id = add_trip(database, box=box)
        assert not caplog.text
        main(["label", str(trip_id), "--vehicle", "van", "--db", str(database)])
    main(["import", str(database), "--db", str(database.with_name("fleet.db"))])
    assert caplog.text.count("more than one box is named 'van'") == 2


def test_the_logbook_opens_at_today_and_names_one_clock(client, database):
    add_trip(database)
    add_trip(database, "2038-01-19 08:00")
    text = text_of(client.get("/logbook"))
    assert "Mon 1 Jun 2026 to Tue 30 Jun 2026 · each vehicle's own time" in text
    assert "1 trip dated in the future" in text and "times in" not in text


def test_a_place_is_entered_and_shown_in_feet(phone, serve, database, password_file):
    add_trip(database)
    url = serve(password_file=password_file, units="mph")
    sign_in(phone, url)
    phone.goto(f"{url}/settings/logbook")
    for label, value in (("Name", "Depot"), ("Latitude", "46, 2"), ("Radius, ft", "1000")):
        phone.locator("#places").get_by_label(label).fill(value)
    phone.get_by_role("button", name="Save place").tap()
    expect(phone.locator("#places small")).to_contain_text("1,000 ft", use_inner_text=True)
    assert "305 m" in text_of(phone.content())


def test_signing_out_ends_the_session_for_good(phone, serve, database, password_file):
    add_trip(database)
    url = serve(password_file=password_file)
    sign_in(phone, url)
    phone.goto(url)
    cookies = phone.context.cookies()
    phone.get_by_role("banner").get_by_role("button", name="Sign out").tap()
    expect(phone.locator("h1")).to_have_text("Sign in")
    phone.context.add_cookies(cookies)
    assert phone.goto(url).status == 401
    assert phone.goto(serve(password_file=password_file)).status == 401  # after a restart too


def test_a_mistyped_password_still_leads_to_the_page(phone, serve, database, password_file):
    add_trip(database)
    url = serve(password_file=password_file)
    phone.goto(f"{url}/week?of=2026-06-02")
    for password in ("wrong", PASSWORD):
        phone.get_by_label("password").fill(password)
        with phone.expect_navigation():
            phone.keyboard.press("Enter")
    assert phone.url == f"{url}/week?of=2026-06-02"
    assert phone.go_back().status == 200
    expect(phone.locator("h1")).to_have_text("Weekly report")
    assert phone.goto(f"{url}/sign-in").status == 200


def test_the_driver_may_say_who_drove_and_no_more(
    phone, serve, database, password_file, driver_password_file
):
    add_trip(database)
    url = serve(password_file=password_file, driver_password_file=driver_password_file)
    sign_in(phone, url, DRIVER_PASSWORD)
    phone.goto(f"{url}/trips/1")
    save(phone, "driver", "driver A")
    expect(phone.locator(".overview .facts")).to_contain_text("driver A")
    expect(phone.locator("[name=style], .danger")).to_have_count(0)
    for path, form in (("/trips/1/delete", {}), ("/trips/1", {"style": "normal"})):
        assert phone.request.post(url + path, form=form, headers={"Origin": url}).status == 403


def test_deleting_a_trip_under_way_warns_and_bears_a_double_tap(phone, serve, database):
    add_trip(database, state="moving")
    add_trip(database)
    url = serve()
    other_tab = phone.context.new_page()
    for tab in (phone, other_tab):
        tab.goto(f"{url}/trips/1")
        tab.get_by_text("Delete this trip").tap()
        expect(tab.get_by_text("the rest of the drive goes too")).to_be_visible()
    for tab in (phone, other_tab):
        tab.get_by_role("button", name="Delete for good").tap()
        expect(tab.get_by_role("status")).to_have_text("The trip was deleted.")
    with reading(database) as db:
        assert [trip["id"] for trip in queries.list_trips(db)] == [2]


def test_trips_sort_by_score_and_a_low_one_looks_low(phone, serve, database):
    for score in (75, 30, None, 95):
        add_trip(database, score=score)
    phone.goto(serve())
    phone.get_by_role("link", name="Lowest score").tap()
    expect(phone.locator(".ring")).to_contain_text(["30", "75", "95", "unknown"])
    expect(phone.locator(".trip-row", has_text="Low score")).to_contain_text("30")
    colours = phone.locator(".ring circle + circle").evaluate_all(
        "all => all.map((circle) => getComputedStyle(circle).stroke)"
    )
    assert len(set(colours)) == 3


def test_a_week_says_how_many_flagged_trips_it_leaves_out(phone, serve, database):
    for _ in range(23):
        add_trip(database, alert_count=1)
    add_trip(database)
    phone.goto(serve() + "/week")
    phone.locator("p", has_text="10 of 23").get_by_role("link").tap()
    expect(phone.locator(".trip-row")).to_have_count(23)


def test_figures_over_some_dates_are_of_those_dates(phone, serve, database):
    add_trip(database, "2025-01-01 09:00", km=75, driver="A", propensity="aggressive")
    add_trip(database, km=25, driver="A", propensity="conservative")
    add_trip(database, None)
    url = serve()
    for path in ("/week", "/compare?from=2026-01-01"):
        phone.goto(url + path)
        expect(phone.get_by_label("Drivers compared").locator(".badge")).to_have_text(
            "Conservative"
        )
        expect(phone.get_by_text("more columns").first).to_be_visible()
    phone.goto(f"{url}/?from=2026-01-01")
    phone.get_by_role("link", name="1 trip without a date").tap()
    expect(phone.locator(".trip-row")).to_contain_text("Trip 3")


@pytest.mark.parametrize("box_date", ["2026-06-03", "2026-01-01"], ids=["right", "behind"])
def test_a_trip_in_the_future_does_not_move_trends(phone, serve, database, monkeypatch, box_date):
    monkeypatch.setattr("edge.web.pages.context.clock_utc_s", lambda: utc_s(box_date))
    phone.clock.set_fixed_time("2026-06-03T12:00:00Z")
    add_trip(database, "2026-06-01 08:00")
    add_trip(database, "2038-01-19 08:00")
    phone.goto(serve() + "/trends", wait_until="commit")
    expect(phone.locator("main > header")).to_contain_text("to Sun 7 Jun 2026")
    expect(phone.locator("main")).to_contain_text("1 trip dated in the future")
    phone.get_by_role("link", name="Earlier").tap()
    expect(phone.locator("main > header")).to_contain_text("to Sun 15 Mar 2026")
    phone.get_by_role("link", name="Later").tap()
    expect(phone.locator("main > header")).to_contain_text("to Sun 7 Jun 2026")


def test_trends_give_every_driver_one_scale(page, serve, database):
    add_trip(database, driver="A", score=35, event_count=9)
    add_trip(database, driver="B", score=97, event_count=1)
    page.goto(serve() + "/trends")
    expect(page.locator(".uplot")).to_have_count(6)
    scales = page.evaluate("""() => {
      const [Plot, plots] = [uPlot, []];
      function Watched(...given) { return (plots[plots.length] = new Plot(...given)); }
      uPlot = Object.assign(Watched, Plot);
      dispatchEvent(new Event("preferences"));
      return Promise.resolve().then(() => plots.map(({ scales: { y } }) => `${y.min} ${y.max}`));
    }""")
    assert scales == ["30 100", "0 165"] * 3


def test_units_and_theme_follow_in_other_tabs_and_after_back(phone, serve, database):
    add_full_trip(database)
    url = serve()
    other_tab = phone.context.new_page()
    other_tab.goto(f"{url}/trips/1")
    phone.goto(url)
    phone.get_by_role("link", name="Compare").tap()
    phone.locator("#switch-units").tap()
    phone.locator("#switch-theme").tap()
    phone.go_back()
    for tab in (phone, other_tab):
        expect(tab.locator("main")).to_contain_text("3.7 mi", use_inner_text=True)
        expect(tab.locator("html")).to_have_attribute("data-theme", "dark")
    expect(other_tab.locator(".readout")).to_contain_text("45 mph")


def test_live_says_moving_from_the_start_and_names_a_failed_part(
    phone, serve, database, monkeypatch
):
    parts = {"imu": Part("failed", "no answer; check the wiring")}
    report_status(database, monkeypatch, speed_mps=41 / 3.6, trip_state="parked", parts=parts)
    phone.goto(serve() + "/live")
    expect(phone.locator(".facts")).to_contain_text("Moving")
    expect(phone.locator("#now .notice")).to_contain_text("Motion sensor fault. No answer")

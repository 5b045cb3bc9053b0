"""Trips, Fleet, Live and signing in: what they say is so, and links arrive where they point."""

import json
import re
import time

import pytest
from playwright.sync_api import expect

from edge.box import status
from edge.cli.main import main
from edge.store import links, shifts
from edge.store.database import writing
from edge.store.edits import name_vehicle
from edge.web import app
from tests.store.drives import errand, record
from tests.web import conftest
from tests.web.conftest import PASSWORD
from tests.web.test_coaching import event
from tests.web.test_live import report
from tests.web.trips import add_full_trip, add_reports, add_trip, text_of


@pytest.fixture
def at_home(monkeypatch):
    """`serve` then starts a home's dashboard."""
    monkeypatch.setattr(conftest, "create_app", lambda *given: app.create_app(*given, 8443))


def add_crash(database, *severities):
    trip_id = add_full_trip(database, score=None, propensity="normal")
    impacts = (event(9 * at, "impact", severity=each) for at, each in enumerate(severities, 1))
    add_reports(database, trip_id, *impacts)


def test_crashes_sort_lowest_and_are_not_called_normal(phone, serve, database):
    add_crash(database, "possible", "serious", "crash")
    add_trip(database, score=None)
    knocked = add_trip(database, score=100, style="normal")
    add_reports(database, knocked, event(5, "impact", severity="knock"))
    add_trip(database, score=20, style="aggressive")
    phone.goto(serve())
    phone.get_by_role("link", name="Lowest score").tap()
    rows = phone.locator(".trip-row")
    expect(rows).to_contain_text(["Serious crash", "Aggressive", "Normal", "Unknown"])
    expect(rows.first).not_to_contain_text("Normal")
    rows.first.tap()
    expect(phone.locator(".facts div", has_text="Style")).to_contain_text("Serious crash")
    expect(phone.locator(".facts", has_text="Normal")).to_have_count(0)


def test_a_tag_is_not_broken_across_lines(phone, serve, database):
    for letters in range(1, 16):
        add_trip(database, score=20, driver="n" * letters)
    phone.goto(serve() + "/?sort=lowest")
    lines = phone.locator(".tag").evaluate_all("all => all.map((e) => e.getClientRects().length)")
    assert lines == [1] * 15


def test_the_terminal_does_not_call_a_crash_normal(database, capsys):
    add_crash(database, "knock", "possible")
    main(["trips", "--db", str(database)])
    listed = capsys.readouterr().out
    assert "possible crash" in listed and "normal" not in listed
    main(["trips", "1", "--db", str(database)])
    in_full = capsys.readouterr().out
    assert re.search("Style +possible crash", in_full) and re.search("Propensity +with", in_full)


def test_signing_in_keeps_the_moment_that_a_link_names(phone, serve, database, password_file):
    add_full_trip(database)
    url = serve(password_file=password_file)
    phone.goto(url + "/trips/1#t=50")
    for password in ("a wrong one", PASSWORD):
        phone.get_by_label("password").fill(password)
        with phone.expect_navigation():
            phone.get_by_role("button", name="Sign in").tap()
    expect(phone).to_have_url(url + "/trips/1#t=50")
    expect(phone.locator(".chosen")).to_contain_text("Braked at 0.50 g")


def test_an_address_cut_back_to_trips_shows_them(phone, serve, database):
    add_trip(database, driver="A")
    add_trip(database, driver="B")
    url = serve()
    for path, trips in (("/trips", 2), ("/trips/", 2), ("/trips?driver=A", 1)):
        phone.goto(url + path)
        expect(phone.locator(".trip-row")).to_have_count(trips)


def test_reversed_dates_are_put_in_order(phone, serve, database):
    add_trip(database, driver="A")
    url, dates = serve(), "?from=2026-06-09&to=2026-05-20&driver=A"
    for path in ("/", "/compare", "/logbook", "/logbook/stops"):
        phone.goto(url + path + dates)
        expect(phone.locator(".filters [name=from]")).to_have_value("2026-05-20")
        expect(phone.locator(".filters [name=to]")).to_have_value("2026-06-09")
        expect(phone.locator(".filters [name=driver]")).to_have_value("A")
    assert "2026-06-01" in phone.request.get(f"{url}/logbook/logbook.csv{dates}").text()


def test_a_trip_is_under_way_only_while_the_box_records(phone, serve, database, monkeypatch):
    record(database, errand()[:30])
    report(database, monkeypatch)
    phone.goto(serve())
    expect(phone.locator("main")).to_contain_text(re.compile(r"Who drives\?.*under way", re.DOTALL))
    monkeypatch.setattr(status, "STALE_AFTER_S", -1)
    phone.reload()
    expect(phone.locator(".trip-row")).to_contain_text("its end was not reported")
    expect(phone.locator("main")).not_to_contain_text(re.compile("Who drives|under way"))


def test_at_home_a_trip_is_under_way_only_while_its_box_reports(at_home, phone, serve, database):
    add_trip(database, state="moving", end_lat_deg=46, end_lon_deg=2)
    url = serve()
    for ago_s, state, on_trips, on_fleet in (
        (20, "ok", "under way", "Under way at"),
        (20, "stopped", "its end was not reported", "Last seen moving at"),
        (7200, "ok", "its end was not reported", "Last seen moving at"),
    ):
        with writing(database) as db:
            last = json.dumps({"state": state, "parts": []}), time.time() - ago_s
            db.execute("UPDATE boxes SET health = ?, seen_utc_s = ?", last)
        phone.goto(url)
        expect(phone.locator(".trip-row")).to_contain_text(on_trips)
        phone.goto(url + "/fleet")
        expect(phone.locator("main")).to_contain_text(on_fleet)


def test_a_name_given_before_the_pi_became_the_home_is_no_vehicle(at_home, phone, serve, database):
    with writing(database, create=True) as db:
        name_vehicle(db, "the-home", "Family car")
        name_vehicle(db, "paired", "New van")
        links.admit(db, "paired", may_rename=False)
    add_trip(database, box="imported")
    phone.goto(serve() + "/fleet")
    expect(phone.locator(".columns h2")).to_have_text(["New van", "Unnamed vehicle"])


def test_who_drives_follows_the_box_and_keeps_what_is_typed(phone, serve, database, monkeypatch):
    add_trip(database, driver="A")
    report(database, monkeypatch)
    with writing(database) as db:
        shifts.tap(db, "A")
    phone.goto(serve() + "/live")
    heading, field = phone.get_by_role("heading", name="Who drives?"), phone.get_by_label("Someone")
    expect(heading).to_have_text("Who drives? A")
    field.fill("Half a na")
    with writing(database) as db:
        shifts.take_tap(db, 1)  # that drive is over, and the next has nobody
    expect(heading).to_have_text("Who drives?")
    expect(phone.get_by_role("button", name="A", exact=True, pressed=False)).to_be_visible()
    expect(field).to_be_focused()
    expect(field).to_have_value("Half a na")


def test_lives_link_keeps_the_focus_and_no_terminal_is_needed(phone, serve, database, monkeypatch):
    phone.goto(serve() + "/live")
    expect(phone.locator("#now")).to_contain_text("unplug it and plug it in again")
    assert not re.search("systemctl|daemon", text_of(phone.content()))
    link = phone.get_by_role("link", name="Check the box's health")
    link.focus()
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(database.parent))
    monkeypatch.setattr(status, "STALE_AFTER_S", -1)
    status.write_status(database.parent, status.Status(str(database.resolve())))
    expect(phone.locator("#now")).to_contain_text("stopped reporting")
    expect(link).to_be_focused()

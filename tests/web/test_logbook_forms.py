"""The logbook's forms and the notifications' on a phone, and the logbook on paper."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from edge.cli.main import main
from edge.logbook.book import position_text
from edge.logbook.places import parse_position
from edge.store import logbook, queries, reminders, shifts
from edge.store.database import reading, writing
from tests.send.boxes import BOX, store
from tests.store.test_logbook import CLINIC, DEPOT, HOME, drive
from tests.web.conftest import sign_in
from tests.web.test_coaching import event
from tests.web.test_notifications import webhook  # noqa: F401
from tests.web.trips import add_reports, add_trip

SETUP = "/settings/logbook"


@pytest.fixture
def run(database):
    def run(*words):
        assert main([*map(str, words), "--db", str(database)]) == 0

    store(database, drive(0, HOME, DEPOT), drive(1, DEPOT, CLINIC, 2), drive(2, CLINIC, DEPOT, 4))
    return run


@pytest.fixture
def url(run, phone, serve, password_file):
    address = serve(password_file=password_file)
    sign_in(phone, address)
    return address


def press(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name).first.tap()


def stored(database, read):
    with reading(database) as db:
        return read(db)


def expect_refused(page, label, typed, words):
    """The field keeps what was typed, and it and the reason are both on the screen."""
    field, alert = page.locator("[aria-invalid]"), page.get_by_role("alert")
    expect(field).to_have_accessible_name(re.compile(label))
    expect(field).to_have_value(typed)
    expect(alert).to_contain_text(words)
    for part in (field, alert):
        expect(part).to_be_in_viewport(ratio=1)
    assert 0 < alert.bounding_box()["y"] - field.bounding_box()["y"] < 80


LISTS = {
    "places": (queries.all_places, "places add {0} --at 4{0},2 --radius 300 --no-secret"),
    "rules": (queries.all_rules, "rules add business --hours {0}-9"),
    "schedule": (shifts.all_shifts, "schedule add driver{0} --hours {0}-9"),
    "odometer": (logbook.readings, "odometer set {0}000 --at 2026-0{0}-01"),
    "reminders": (reminders.all_reminders, "reminders set {0} --on 2040-01-0{0}"),
}


@pytest.mark.parametrize(
    ("kind", "button"), [*((kind, "Remove") for kind in LISTS), ("reminders", "Done today")]
)
def test_two_taps_remove_one_and_it_can_be_brought_back(url, run, phone, database, kind, button):
    read, command = LISTS[kind]
    for number in (1, 2, 3):
        run(*command.format(number).split())
    before = stored(database, read)
    phone.goto(url + ("/logbook/reminders" if kind == "reminders" else f"{SETUP}#{kind}"))
    section = phone.locator("main" if kind == "reminders" else f"#{kind}")
    with phone.expect_request(lambda request: request.method == "POST") as sent:
        press(phone, button, section)
    # A quick second tap sends the form again. A slow one finds no such button.
    headers = {"Origin": url, "Content-Type": "application/x-www-form-urlencoded"}
    again = phone.request.post(sent.value.url, data=sent.value.post_data, headers=headers)
    assert again.url == phone.url.partition("#")[0]
    expect(phone.get_by_role("button", name=button)).to_have_count(0)
    assert stored(database, read) == before[1:]
    press(phone, "Undo")
    assert stored(database, read) == before
    expect(section.get_by_role("button", name=button)).to_have_count(3)


def test_of_two_places_of_one_name_only_the_tapped_one_goes(url, run, phone, database):
    run("places", "add", "Home", "--at", "41,2")
    run("places", "add", "Other", "--at", "42,2")
    with writing(database) as db:
        db.execute("UPDATE places SET name = 'Home'")  # as an import may leave them
    phone.goto(url + SETUP)
    press(phone, "Remove")
    assert len(stored(database, queries.all_places)) == 1


@pytest.mark.parametrize("from_a_trip", [False, True])
def test_a_name_that_is_taken_moves_no_place_unasked(url, run, phone, database, from_a_trip):
    run("places", "add", "Old yard", "--at", "48.3,11.6")
    if from_a_trip:
        phone.goto(f"{url}/trips/1")
        phone.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        phone.get_by_label("Its name").fill("old  yard")
        press(phone, "Name it")
    else:
        phone.goto(url + SETUP)
        phone.get_by_label("Name", exact=True).fill("old  yard")
        phone.get_by_label("Latitude").fill("48.2, 11.6")
        press(phone, "Save place")
    expect_refused(phone, "Name", "old  yard", "Old yard is 11.1")
    assert [place.lat_deg for place in stored(database, queries.all_places)] == [48.3]
    phone.get_by_label("Move Old yard here").check()
    press(phone, "Save place")
    assert [place.lat_deg for place in stored(database, queries.all_places)] == [48.2]
    assert ("/trips/1" in phone.url) == from_a_trip


def test_readings_are_typed_as_printed_and_refused_in_the_pages_words(url, phone, database):
    phone.context.add_cookies([{"name": "edge_units", "value": "mph", "url": url}])
    phone.goto(url + SETUP)
    for typed, when in (("48,210", "2026-05-01T08:00"), ("47,000.50", "2026-07-01T08:00")):
        phone.get_by_label("New reading").fill(typed)
        phone.get_by_label("When, if not now").fill(when)
        press(phone, "Add reading")
    expect_refused(phone, "New reading", "47,000.50", "the reading of 48,210 mi on 1 May 2026")
    expect(phone.get_by_label("When, if not now")).to_have_value("2026-07-01T08:00")
    phone.get_by_label("1 May 2026").fill("a lot")
    press(phone, "Correct")
    expect_refused(phone, "1 May 2026", "a lot", "Not an odometer reading")
    expect(phone.get_by_label("New reading")).to_have_value("")
    (read,) = stored(database, logbook.readings)
    assert read.reading_m == pytest.approx(48_210 * 1609.344)


def test_each_form_keeps_what_was_typed_with_the_error_beside_it(url, run, phone, database):
    run("places", "add", "Depot", "--end-of", 1)
    phone.context.add_cookies([{"name": "edge_units", "value": "mph", "url": url}])
    phone.goto(url + SETUP)
    for label, typed in (("Name", "Yard"), ("Latitude", "48, 11"), ("Radius", "30")):
        phone.locator("#places").get_by_label(label).fill(typed)
    press(phone, "Save place")
    expect_refused(phone, "Radius", "30", "66 to 164,042 ft")
    expect(phone.get_by_label("Latitude")).to_have_value("48, 11")

    rules, schedule = phone.locator("#rules"), phone.locator("#schedule")
    schedule.get_by_label("Driver").fill("driver B")
    schedule.get_by_label("Days").fill("some days")
    press(phone, "Add shift")
    expect_refused(phone, "Days", "some days", "Not days")
    expect(rules.get_by_label("Days")).to_have_value("")

    rules.get_by_label("Purpose").select_option("commute")
    rules.get_by_label("At the other").select_option("Depot")
    rules.get_by_label("Days").fill("Weekdays")
    rules.get_by_label("Starting between").fill("noon")
    press(phone, "Add rule")
    expect_refused(phone, "Starting between", "noon", "Not hours")
    rules.get_by_label("Starting between").fill("")
    press(phone, "Add rule")
    assert stored(database, queries.all_rules)[0][1:5] == ("commute", "Depot", None, "mon-fri")

    press(phone, "Remove", phone.locator("#places"))
    expect(phone.locator("#places").get_by_role("alert")).to_be_in_viewport()
    expect(phone.get_by_role("alert")).to_contain_text("A rule names 'Depot'")

    phone.goto(f"{url}/logbook/reminders")
    phone.get_by_label("What for").fill("Oil")
    phone.get_by_label("Repeat every, mi").fill("far")
    press(phone, "Save reminder")
    expect_refused(phone, "Repeat every, mi", "far", "Not a distance in mi")


@pytest.mark.parametrize("paper", ["Letter", "A4"])
@pytest.mark.parametrize("is_file", [False, True])
def test_on_paper_a_trip_is_one_line(url, run, phone, tmp_path, program, paper, is_file):
    run("places", "add", "North Negley Avenue, Pittsburgh", "--start-of", 1)
    run("places", "add", "The builders' merchant's yard", "--end-of", 1, "--no-secret")
    run("odometer", "set", "148,210", "--before", 1)
    run("label", 1, "--purpose", "commute", "--driver", "the second driver")
    run("label", 1, "--purpose", "business", "--note", "parts for the pump")
    run("label", 3, "--purpose", "private", "--note", "the dentist")

    def printed():
        run("logbook", "--vehicle", BOX, "-o", tmp_path / "book.html")
        phone.goto((tmp_path / "book.html").as_uri() if is_file else f"{url}/logbook?vehicle={BOX}")
        phone.pdf(path=tmp_path / "book.pdf", format=paper)
        command = [program("pdftotext"), "-layout", tmp_path / "book.pdf", "-"]
        return subprocess.check_output(command, text=True)

    assert BOX not in printed()
    run("label", 1, "--vehicle", "Blue van")
    text = printed()
    first, *others = (" ".join(line.split()) for line in text.splitlines() if "0–1" in line)
    assert first == (
        "Mon 1 Jun 2026 10:00–10:10 CEST North Negley Avenue, Pittsburgh The builders' merchant's"
        " yard Business 10.00 148,210.00 148,220.00 the second driver parts for the pump [1]"
    )
    assert len(others) == 2 and "[1] Edited: " in text and "changed from commute" in text
    assert "Blue van" in text and BOX not in text and "dentist" not in text


def test_an_unnamed_stop_leads_to_where_it_is_seen_and_named(url, phone):
    phone.goto(f"{url}/logbook/stops")
    row = phone.get_by_role("group", name="Places of").get_by_role("row").nth(1)
    expect(row).to_contain_text("Unnamed placeFirst stop on Mon 1 Jun 2026, 10:10")
    row.get_by_role("link", name="See and name it").tap()
    expect(phone).to_have_url(f"{url}/trips/1")


def test_a_repeated_spot_with_no_address_is_told_by_the_way_to_it(phone, serve, database):
    for _ in range(3):
        trip_id = add_trip(database, start_lat_deg=46.0, start_lon_deg=2.0)
        add_reports(database, trip_id, event(180))
    assert main(["places", "add", "School", "--at", "46,2", "--db", str(database)]) == 0
    phone.goto(serve() + "/week")
    spot = phone.get_by_role("link", name="a spot 3 min after leaving School")
    expect(spot).to_have_attribute("href", re.compile(r"/trips/\d#t=180"))


def test_urls_are_told_apart_and_a_failed_test_says_so(url, phone, webhook):  # noqa: F811
    address, bodies = webhook
    phone.goto(f"{url}/settings/notifications")
    # The hook takes only POST, and so refuses the second.
    for name, added in (("My phone", address), ("The office", f"{address}?method=PUT")):
        phone.get_by_label("Apprise URL").fill(added)
        phone.get_by_label("What to call it").fill(name)
        press(phone, "Save")
    press(phone, "Test The office")
    expect(phone.get_by_role("alert")).to_contain_text(re.compile("failed. The office: .* 501"))
    expect(phone.get_by_role("status")).to_have_count(0)
    assert bodies == []
    press(phone, "Remove My phone")
    assert "secret-topic" not in phone.content() + phone.url
    press(phone, "Undo")
    press(phone, "Send a test")
    expect(phone.get_by_role("status")).to_have_text("Sent a test to My phone.")
    expect(phone.get_by_role("alert")).to_contain_text("The office")
    assert len(bodies) == 1 and "secret-topic" not in phone.content()


def test_a_name_with_two_spaces_is_the_same_driver(url, run, phone, database):
    run("label", 1, "--driver", "Mary Ann")
    with writing(database) as db:  # as an earlier release stored it
        db.execute("UPDATE trips SET user_driver = 'Mary  Ann' WHERE id = 2")
    phone.goto(url + SETUP)
    phone.get_by_label("Driver").fill("mary   ann")
    press(phone, "Add shift")
    phone.goto(f"{url}/logbook")
    phone.get_by_text("Filter").tap()
    expect(phone.get_by_label("Driver").locator("option", has_text="Mary")).to_have_count(1)
    phone.get_by_label("Driver").select_option(label="Mary Ann")
    press(phone, "Apply")
    expect(phone.locator(".journeys tbody tr")).to_have_count(2)
    expect(phone.locator("#hours tbody tr")).to_have_count(1)


def test_a_start_that_is_hidden_with_the_trips_end_says_so(run, client, database):
    store(database, drive(3, DEPOT, DEPOT, 6), drive(4, DEPOT, HOME, 8))
    run("label", 5, "--purpose", "private")
    line = re.search('id="trip-4".*?</tr>', client.get("/logbook").text, re.DOTALL)[0]
    assert line.count(">Hidden<") == 2


@pytest.mark.parametrize("position", [(40.5128, -3.4045), (-33.8688, 151.2093)])
def test_a_position_is_understood_as_the_logbook_prints_it(position):
    assert parse_position(position_text(*position)) == position

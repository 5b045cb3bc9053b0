import csv
import io
import re

import pytest
from playwright.sync_api import expect

from edge.store import shifts
from edge.store.database import reading
from tests.store.drives import errand, record, stored
from tests.store.test_logbook import CLINIC, DEPOT, HOME, drive, store
from tests.web.conftest import DRIVER_PASSWORD, PASSWORD
from tests.web.test_live import report

SETUP = "/settings/logbook"


@pytest.fixture
def monday(database):
    store(database, drive(0, HOME, DEPOT), drive(1, DEPOT, CLINIC, 2), recording="made.csv")


@pytest.fixture
def signed_in(dashboard, password_file, driver_password_file):
    app = dashboard(password_file=password_file, driver_password_file=driver_password_file)

    def sign_in(password):
        client = app.test_client()
        client.environ_base["HTTP_ORIGIN"] = "http://localhost"
        assert client.post("/sign-in", data={"password": password}).status_code == 303
        return client

    return sign_in


def post(client, path, status=303, **fields):
    response = client.post(path, data=fields)
    assert response.status_code == status, response.text
    return response


def downloaded(client, query=""):
    return list(csv.DictReader(io.StringIO(client.get(f"/logbook/logbook.csv{query}").text)))


def test_the_owner_sets_up_places_rules_the_odometer_and_the_schedule(monday, signed_in):
    owner = signed_in(PASSWORD)
    post(owner, f"{SETUP}/places", name="<i>Home", trip="1", end="start")
    post(owner, f"{SETUP}/places", name="Depot", position="48.2, 11.6", radius="200")
    post(owner, f"{SETUP}/rules", purpose="commute", place=["<i>Home", "Depot"], days="mon-fri")
    post(owner, f"{SETUP}/odometer", reading="1000", unit="km", at="2026-05-01T08:00")
    post(owner, f"{SETUP}/schedule", driver="driver B", hours="11:00-13:00", past="1")
    assert "Not hours" in post(owner, f"{SETUP}/rules", 400, purpose="private", hours="noon").text
    names = ("from", "purpose", "driver", "odometer_end_km")
    assert [[row[name] for name in names] for row in downloaded(owner)] == [
        ["<i>Home", "commute", "driver A", "1010.0"],
        ["Depot", "", "driver B", "1020.0"],
    ]
    for path in ("/", "/trips/1", "/logbook", SETUP):
        assert "&lt;i&gt;Home" in (page := owner.get(path).text) and "<i>Home" not in page
    assert downloaded(owner, "?from=2026-06-02") == []
    owner.set_cookie("edge_units", "mph")
    assert downloaded(owner)[0]["distance_mi"] == "6.21"
    _, _, _, rule, _ = re.findall(r'name="remove" value="([-\w]{36})"', owner.get(SETUP).text)
    post(owner, f"{SETUP}/rules", remove=rule)
    assert downloaded(owner)[0]["purpose"] == ""


def test_a_driver_gives_the_purpose_but_cannot_uncover_or_set_up(monday, signed_in):
    owner, driver = signed_in(PASSWORD), signed_in(DRIVER_PASSWORD)
    post(owner, f"{SETUP}/places", name="The clinic", trip="2")
    post(driver, "/trips/2/logbook", purpose="private", note="an errand")
    post(driver, "/trips/2/logbook", 403, route="shown")
    post(driver, f"{SETUP}/odometer", 403, reading="5")
    for path in ("/", "/trips/2", "/trips/2/report", "/logbook", "/logbook/logbook.csv", SETUP):
        page = driver.get(path).text
        assert "The clinic" not in page and "48.3" not in page, path
    assert "route is hidden" in driver.get("/trips/2").text
    assert driver.get("/trips/2/export/gpx").status_code == 400
    post(owner, "/trips/2/logbook", route="shown")
    assert "to The clinic" in driver.get("/trips/2").text


@pytest.mark.parametrize("tapped", ["", "business"])
@pytest.mark.parametrize("by_rule", [True, False])
def test_a_drivers_tap_never_uncovers_a_route(monday, signed_in, by_rule, tapped):
    owner, driver = signed_in(PASSWORD), signed_in(DRIVER_PASSWORD)
    if by_rule:
        post(owner, f"{SETUP}/rules", purpose="private", days="mon")
    else:
        post(owner, "/trips/2/logbook", purpose="private")
    for purpose in (tapped, "commute"):
        post(driver, "/trips/2/logbook", purpose=purpose)
        assert driver.get("/trips/2/export/gpx").status_code == 400
    assert [downloaded(owner)[1][name] for name in ("purpose", "to")] == ["commute", ""]
    post(owner, "/trips/2/logbook", purpose="business")
    assert driver.get("/trips/2/export/gpx").status_code == 200


def test_the_owner_marks_a_place_as_no_secret(monday, signed_in):
    owner, driver = signed_in(PASSWORD), signed_in(DRIVER_PASSWORD)
    post(owner, f"{SETUP}/places", name="Depot", trip="1")
    post(driver, "/trips/2/logbook", purpose="private")
    post(driver, f"{SETUP}/places", 403, no_secret="Depot")
    assert downloaded(owner)[0]["to"] == ""
    post(owner, f"{SETUP}/places", no_secret="Depot")
    assert downloaded(owner)[0]["to"] == "Depot"


def test_pages_are_in_the_vehicles_zone_and_name_it_whatever_the_browsers(monday, signed_in):
    owner = signed_in(PASSWORD)
    owner.set_cookie("edge_zone", "America/New_York")
    page = owner.get(SETUP).text
    assert "When, if not now (Europe/Berlin)" in page and "New York" not in page
    page = owner.get("/trips/1").text
    assert "10:00–10:10" in page and "times in Europe/Berlin" in page


def test_a_driver_says_who_drives_as_the_trip_begins(database, signed_in, monkeypatch):
    report(database, monkeypatch)
    record(database, errand()[:30])
    driver = signed_in(DRIVER_PASSWORD)
    assert all("Who drives?" in driver.get(path).text for path in ("/", "/live"))
    post(driver, "/who-drives", driver="driver B")
    assert stored(database)[0]["driver"] == "driver B"
    assert "Who drives?" not in driver.get("/").text
    with reading(database) as db:
        assert shifts.driving_now(db) == "driver B"


def test_one_tap_on_a_phone_sets_the_purpose_and_paper_shows_it(monday, phone, serve, database):
    phone.goto(serve() + "/logbook")
    row = phone.locator("#trip-2")
    last_tap = row.get_by_role("button", name="Private").bounding_box()
    assert last_tap["x"] + last_tap["width"] < phone.viewport_size["width"]
    row.get_by_role("button", name="Business").click()
    expect(row.get_by_role("button", name="Business")).to_have_attribute("aria-pressed", "true")
    assert stored(database)[1]["purpose"] == "business"
    assert phone.url.endswith("/logbook#trip-2")
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    phone.emulate_media(media="print")
    expect(row.get_by_role("button", name="Business")).to_be_hidden()
    expect(row.locator(".purpose .print-only")).to_have_text("Business")


def test_the_pages_say_why_positions_are_hidden_and_who_shows_them(monday, signed_in):
    owner, driver = signed_in(PASSWORD), signed_in(DRIVER_PASSWORD)
    assert "The owner can show" not in driver.get("/trips/1").text
    post(owner, "/trips/2/logbook", purpose="private")
    neighbour = driver.get("/trips/1").text
    assert "near where a private trip" in neighbour and "as no secret" in neighbour
    assert driver.get("/logbook").text.count(">Hidden<") == 2
    post(driver, "/trips/2/logbook", purpose="business")
    uncovering = driver.get("/trips/2").text
    assert "was marked private" in uncovering and "The owner can show" in uncovering


def test_the_owner_can_show_a_trip_that_stays_near_private_places(monday, signed_in):
    owner = signed_in(PASSWORD)
    for name, end in (("Home", "start"), ("Depot", "end")):
        post(owner, f"{SETUP}/places", name=name, trip="1", end=end)
    post(owner, f"{SETUP}/rules", purpose="private", place=["Home", "Depot"], days="sun")
    page = owner.get("/trips/1").text
    assert "a private rule names" in page and 'name="route"' in page
    assert "no GPS positions" not in page


def test_only_the_owner_reads_or_replaces_the_note_of_a_private_trip(monday, signed_in):
    owner, driver = signed_in(PASSWORD), signed_in(DRIVER_PASSWORD)
    post(owner, "/trips/2/logbook", note="to the clinic")
    assert "to the clinic" in driver.get("/trips/2").text
    post(owner, "/trips/2/logbook", purpose="private")
    assert "to the clinic" not in driver.get("/trips/2").text
    post(driver, "/trips/2/logbook", 403, note="an errand")
    assert "to the clinic" in owner.get("/trips/2").text

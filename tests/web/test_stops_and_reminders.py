import re

from playwright.sync_api import expect

from edge.cli.main import main
from tests.send.boxes import UTC_S, store
from tests.send.conftest import server  # noqa: F401
from tests.store.test_logbook import CLINIC, DEPOT, HOME, drive
from tests.web.test_fleet import home, link_port, pair  # noqa: F401
from tests.web.trips import text_of

FITS = "document.documentElement.scrollWidth <= innerWidth"
REMINDERS = "/logbook/reminders"


def test_stops_show_and_download_but_for_a_hidden_one(database, client):
    store(database, drive(0, HOME, DEPOT), drive(1, DEPOT, CLINIC, 2), drive(2, CLINIC, HOME, 9))
    paths = ["/logbook/stops", "/logbook/stops.csv", "/logbook/places.csv"]
    assert all("48.3000 N" in client.get(path).text for path in paths)
    client.post("/trips/3/logbook", data={"purpose": "private"})
    assert not any("48.3" in client.get(path).text for path in paths)
    assert "10:10 CEST to 12:00 CEST 48.2000 N 11.6000 E 1 h 50 min" in text_of(
        client.get(paths[0])
    )


def test_a_reminder_is_set_seen_and_done_on_a_phone(database, phone, serve):
    store(database, drive(0, HOME, DEPOT))
    phone.goto(serve() + "/logbook")
    phone.get_by_role("link", name="Reminders").click()
    phone.get_by_label("What for").fill("<b>Oil</b>")
    phone.get_by_label("Due on").fill("2020-01-01")
    phone.get_by_label("Repeat every, months").fill("often")
    phone.get_by_role("button", name="Save reminder").click()
    expect(phone.get_by_role("alert")).to_contain_text("Not a number of months")
    phone.get_by_label("Repeat every, months").fill("12")
    phone.get_by_role("button", name="Save reminder").click()
    phone.get_by_role("link", name="Trips").click()
    expect(phone.locator(".notice.bad")).to_contain_text("<b>Oil</b>: overdue by")
    phone.get_by_role("link", name="<b>Oil</b>").click()
    phone.get_by_role("button", name="Done today").click()
    phone.get_by_role("link", name="Back to the list").click()
    expect(phone.locator("main")).to_contain_text(re.compile("due in 36[56] days"))
    assert phone.evaluate(FITS)


def test_the_phone_gives_the_date_and_the_unit(database, client, monkeypatch):
    store(database, drive(0, HOME, DEPOT))
    monkeypatch.setattr("edge.web.pages.context.clock_utc_s", lambda: 60.0)
    client.set_cookie("edge_now", str(int(UTC_S + 30 * 86400)))
    client.set_cookie("edge_units", "mph")
    client.post(REMINDERS, data={"name": "Oil", "unit": "mi", "every": "5000", "months": "1"})
    assert "due in 5,000 mi or 31 days" in text_of(client.get(REMINDERS))
    assert "Oil" not in client.get("/").text


def test_the_home_tells_of_a_reminder_unless_its_box_does(pair, home, database, server):  # noqa: F811
    url, vans = f"json://{server.address}/", {name: pair(name) for name in ("Quiet", "Telling")}
    vans["Telling"].settings.urls_file.touch(0o600)
    vans["Telling"].settings.urls_file.write_text(url)
    for name, van in vans.items():
        van.run("upload")
        home.post(REMINDERS, data={"name": "Tyres", "on": "2020-01-01", "vehicle": name})
    assert "Tyres (Quiet): overdue" in text_of(home.get("/fleet"))
    for _ in range(2):
        assert main(["upload", "--db", str(database), "--notify", url]) == 0
        assert [van.run("upload") for van in vans.values()] == [0, 0]
    titles = [message["title"].partition(" by ")[0] for message in server.heard]
    assert titles == ["Quiet: Tyres is overdue", "Telling: Tyres is overdue"]

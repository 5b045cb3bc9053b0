"""A home's pages, and what goes between them and real boxes over the link, on loopback."""

import html
import re
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from contextlib import closing, suppress
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect

from edge.cli.main import main
from edge.config import Config, changes
from edge.core import identity
from edge.home.server import serving
from edge.maps.file import DEMO_FILE
from edge.send import scene
from edge.send.notify import crashes
from edge.send.receipts import is_service_running
from edge.simulation.box import become_box
from edge.web.app import create_app
from edge.web.pages import fleet
from tests.send import boxes
from tests.send.conftest import server, wait_until  # noqa: F401
from tests.send.driving import crash, drive, errand, make_private, restart
from tests.web.conftest import PASSWORD


def signed_in(database, password_file, templates, link_port=None):
    config = Config.from_table(
        {"storage": {"database": database}, "web": {"password_file": password_file}}
    )
    app = create_app(changes.with_changes(config, {}), {}, link_port)
    app.testing, app.jinja_env.bytecode_cache = True, templates
    client = app.test_client()
    client.environ_base["HTTP_ORIGIN"] = "http://localhost"
    client.post("/sign-in", data={"password": PASSWORD})
    return client


class Van:
    def __init__(self, folder, name):
        (folder / name).mkdir()
        self.db, self.id = folder / name / "trips.db", identity.simulated_id(name)
        become_box(name, self.db)

    def run(self, *words):
        return main([*words, "--db", str(self.db)])

    def drive(self, results):
        identity.act_for(self.db)
        restart(drive(self.db, results))

    @property
    def settings(self):
        return changes.with_changes(Config.from_table({"storage": {"database": self.db}}), {})


@pytest.fixture
def link_port(database):
    with serving(Config.from_table({"storage": {"database": database}}), "127.0.0.1", 0) as port:
        yield port


@pytest.fixture
def home(database, link_port, password_file, compiled_templates):
    return signed_in(database, password_file, compiled_templates, link_port)


def code_from(home, port):
    page = home.post("/fleet", data={"address": f"127.0.0.1:{port}"}).text
    return html.unescape(re.search('class="code">(.*?)<', page)[1])


@pytest.fixture
def pair(home, link_port, tmp_path):
    def paired(name, port=link_port, before=None):
        van = Van(tmp_path, name)
        if before:
            van.drive(before)
        assert van.run("pair", code_from(home, port)) == 0
        return van

    return paired


def test_the_fleet_shows_places_but_no_private_one_and_who_is_silent(home, pair, monkeypatch):
    shown, private = pair("<i>Van 1"), pair("Van 2")
    for van in (shown, private):
        boxes.store(van.db, boxes.trip(0, van.id), box_id=van.id)
    make_private(private.db)
    assert shown.run("upload") == private.run("upload") == 0
    page = home.get("/fleet").text
    assert page.count("At 47.6543 N") == page.count("hidden or unknown") == 1
    assert page.count('"position"') == 1 and "<i>" not in page and "No report for" not in page
    monkeypatch.setattr(fleet, "SILENT_AFTER_S", -1)
    assert home.post(f"/fleet/{private.id}/revoke").status_code == 303
    assert "from <b>&lt;i&gt;Van 1</b>" in home.get("/fleet").text
    assert (shown.run("upload"), private.run("upload")) == (0, 1)


def test_a_van_whose_route_is_withheld_shows_only_where_it_has_parked_before(home, pair):
    van = pair("Van 1")
    van.run("places", "add", "Clinic", "--at", "48,9")
    van.run("rules", "add", "private", "--place", "Clinic")
    boxes.store(van.db, boxes.trip(0, van.id), box_id=van.id)
    for state, place in (("moving", "hidden or unknown"), ("standing", "At 47.6543 N")):
        boxes.store(van.db, boxes.trip(1, van.id, state=state), box_id=van.id)
        van.run("upload")
        assert place in home.get("/fleet").text


def test_the_logbook_names_the_vehicle_only_if_there_are_several(database, capsys):
    for box_id, first_head in (("00000000000a", "date"), ("00000000000b", "vehicle")):
        boxes.box(database, 1, box_id)
        assert main(["logbook", "--db", str(database)]) == 0
        printed = capsys.readouterr().out
        assert printed.startswith(first_head) and (box_id in printed) == (first_head == "vehicle")


def test_every_page_works_at_home_without_what_only_a_box_has(home, pair):
    assert "No box reports here yet" in home.get("/fleet").text
    van = pair("Van 1", before=errand())
    van.run("upload")
    seen, waiting = set(), {"/"}
    while waiting:
        seen.add(path := waiting.pop())
        page = home.get(path)
        assert page.status_code == 200, path
        assert not re.search('Who drives\\?|"/live|data-pattern|edge doctor', page.text), path
        waiting |= set(re.findall(r'<a [^>]*href="(/[a-z/0-9]*)"', page.text)) - seen
        waiting = {path for path in waiting if not re.search("export|backup|report", path)}
    assert seen > {"/fleet", "/trips/1", "/week", "/logbook", "/settings/changes"}
    for path in ("/live", "/settings/health/findings", "/settings/home"):
        assert home.get(path).status_code == 404
    home.post("/fleet/trips/1/samples")
    assert "were asked for" in home.get("/trips/1").text
    van.run("upload")
    assert "/export/csv" in home.get("/trips/1").text
    assert home.get("/trips/1/export/csv").data.count(b"\n") > 10_000


def test_settings_and_the_map_go_to_one_vehicle_or_to_all(home, pair, database):
    one, two = pair("Van 1"), pair("Van 2")
    assert one.run("upload") == two.run("upload") == 0
    assert home.post("/settings", data={"driving.sensitivity": "9"}).status_code == 400
    home.post("/settings", data={"driving.vehicle": "van"})
    home.post(f"/settings?box={two.id}", data={"driving.vehicle": "truck"})
    shutil.copy(DEMO_FILE, database.with_name("roads.map"))
    home.post("/settings/map/send", data={"box": one.id})
    assert "next report of <b>Van 1, Van 2</b>" in home.get("/settings").text
    changes.save(two.settings, {}, {"driving.sensitivity": 1.75}, "a driver")
    for van in (one, two):
        assert van.run("upload") == 0
    assert [van.settings.driving.vehicle for van in (one, two)] == ["van", "truck"]
    assert one.db.with_name("roads.map").read_bytes() == DEMO_FILE.read_bytes()
    assert not two.db.with_name("roads.map").exists()
    recorded = [(change.key, change.by) for change in changes.recorded_changes(one.settings)]
    assert recorded == [("driving.vehicle", "the home"), ("A map was installed", "the home")]
    page = home.get(f"/settings?box={two.id}").text
    assert 'value="1.75"' in page and "next report" not in page
    assert "sent to Van 2" in home.get("/settings/changes").text


def test_a_box_is_paired_on_its_own_page(
    home, link_port, tmp_path, password_file, compiled_templates
):
    van = Van(tmp_path, "Van 1")
    box = signed_in(van.db, password_file, compiled_templates)
    assert "not a whole pairing code" in box.post("/settings/home", data={"code": "abc"}).text
    assert box.post("/settings/home", data={"code": code_from(home, link_port)}).status_code == 303
    assert "has not reported yet" in box.get("/settings/home").text
    van.run("upload")
    assert "Working" in box.get("/settings/home").text
    home.post(f"/fleet/{van.id}/revoke")
    van.run("upload")
    assert "Failing: the home refused" in box.get("/settings/home").text
    box.post("/settings/home/unpair")
    assert "It has none" in box.get("/settings/home").text


def test_the_home_tells_of_a_new_crash_unless_its_box_has(pair, database, server, monkeypatch):  # noqa: F811
    url = f"json://{server.address}/"

    def home_tells():
        assert main(["upload", "--db", str(database), "--notify", url]) == 0
        return [message["title"] for message in server.heard]

    home_tells()
    old, quiet, telling, cut_off = (
        pair("Old", before=crash("a")),
        pair("Quiet"),
        pair("Telling"),
        pair("Cut off"),
    )
    for van in (telling, cut_off):
        urls_file = van.settings.urls_file
        urls_file.touch(0o600)
        urls_file.write_text(url)
    for van in (quiet, telling, cut_off):
        van.drive(crash(van.id))
    server.status = 503
    cut_off.run("upload")
    server.status = 200
    for van in (old, quiet, telling, telling):
        assert van.run("upload") == 0
    assert home_tells() == ["Telling: serious crash", "Quiet: serious crash"]
    monkeypatch.setattr(crashes, "BOX_TELLS_WITHIN_S", 0)
    assert home_tells()[2:] == home_tells()[2:] == ["Cut off: serious crash"]
    assert "openstreetmap.org" in server.heard[-1]["message"]


def test_the_homes_weekly_report_has_every_vehicle(pair, home, database, server, monkeypatch):  # noqa: F811
    for van in (pair("Van 1"), pair("Van 2")):
        boxes.store(van.db, boxes.trip(1, van.id), box_id=van.id)
        van.run("upload")
    form = {"url": f"json://{server.address}/", "notify.events:weekly": "on"}
    home.post("/settings/notifications", data=form)
    monkeypatch.setattr(scene, "_TIMESYNC", database.with_name("none"))
    for days in (2, 8):
        monkeypatch.setattr(scene.time, "time", lambda days=days: boxes.UTC_S + days * 86_400)
        assert main(["upload", "--db", str(database)]) == 0
    (message,) = server.heard
    assert message["title"] == "edge home: the week of 01 Jun to 07 Jun"
    assert "Distance: 20.0 km" in message["message"] and "Van 2: 10.0 km" in message["message"]


def test_a_box_reports_through_a_forwarded_port_that_serves_no_page(home, pair, link_port):
    class Forward(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError), socket.create_connection(("127.0.0.1", link_port)) as inner:
                other = {inner: self.request, self.request: inner}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as router:
        router.daemon_threads, port = True, router.server_address[1]
        threading.Thread(target=router.serve_forever, args=(0.02,), daemon=True).start()
        van = pair("Van 1", port)
        boxes.store(van.db, boxes.trip(0, van.id), box_id=van.id)
        assert van.run("upload") == 0
        assert "At 47.6543 N" in home.get("/fleet").text
        anyone = ssl.create_default_context()
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
        for path in ("/", "/fleet", "/trips/1"):
            with closing(HTTPSConnection("127.0.0.1", port, context=anyone)) as stranger:
                stranger.request("GET", path)
                answer = stranger.getresponse()
                assert answer.status >= 400 and b"Van 1" not in answer.read()
        router.shutdown()
    assert van.run("upload") == 1  # it knew no other way


@pytest.mark.long
def test_a_running_home_tells_of_a_crash_by_itself(pair, home, database, server):  # noqa: F811
    van = pair("Van 1")
    home.post("/settings/notifications", data={"url": f"json://{server.address}/"})
    words = (
        "home",
        "--db",
        database,
        "--listen",
        "127.0.0.1",
        "--port",
        "0",
        "--dashboard-port",
        "0",
    )
    with subprocess.Popen([Path(sys.executable).with_name("edge"), *words]) as running:
        try:
            wait_until(lambda: is_service_running(database))
            van.drive(crash())
            van.run("upload")
            wait_until(lambda: server.titles() == ["serious crash"])
        finally:
            running.terminate()


def test_the_demo_shows_three_vans_on_a_phones_map(phone):
    command = [sys.executable, "-m", "edge.simulation.demo_fleet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            last_line = next(line for line in demo.stdout if "http" in line)
            phone.goto(re.search(r"http\S+", last_line)[0])
            expect(phone.locator(".leaflet-tooltip")).to_have_text(["Van 1", "Van 2", "Van 3"])
            phone.get_by_text("Show a code").click()
            phone.click("#copy")
            expect(phone.locator("#copy")).to_have_text("Copied")
            assert phone.evaluate("document.documentElement.scrollWidth") == 390
        finally:
            demo.terminate()


def test_no_page_calls_an_unnamed_vehicle_by_its_id(home, pair):
    vans = [pair("Van 1"), pair("Van 2")]
    for number, van in enumerate(vans):
        boxes.store(van.db, boxes.trip(number, van.id), box_id=van.id)
        assert van.run("upload") == 0
    home.post("/compare", data={f"name:{van.id}": "" for van in vans})
    entry = {"vehicle": vans[0].id, "name": "Oil", "on": "2020-01-01", "purpose": "business"}
    for form in ("/logbook/reminders", "/settings/logbook/rules"):
        assert home.post(form, data=entry).status_code == 303
    lists = ("/fleet", "/trips", "/trips/1", "/compare", "/week", "/trends", "/logbook")
    for path in (*lists, "/logbook/reminders", "/settings", "/settings/logbook"):
        words = re.sub("<[^>]*>", "", home.get(path, follow_redirects=True).text)
        assert "Unnamed vehicle" in words, path
        assert not re.search(f"(?<![Bb]ox )({vans[0].id}|{vans[1].id})", words), path


def test_a_card_from_another_box_says_so_where_it_is_paired_again(
    pair, password_file, compiled_templates, monkeypatch
):
    box = signed_in(pair("Van 1").db, password_file, compiled_templates)
    monkeypatch.setattr(identity, "box_id", lambda: "00000000000b")
    page = box.get("/settings/home").text
    assert "paired in another box: pair this one under Settings" in page
    assert "Paired with" not in page and 'name="code"' in page

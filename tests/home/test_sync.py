"""A box and its home, through the commands and a real server."""

import re
import shutil
import struct
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from random import Random

import pytest

from edge.cli.main import daemon_main, main
from edge.config import Config
from edge.core import identity
from edge.core.errors import EdgeError
from edge.core.files import Beside, sqlite_files
from edge.home import parcels as home_parcels
from edge.send.box_report import reports_at_home
from edge.send.home import client, parcels, protocol
from edge.simulation.demo import part_of_demo
from edge.store import edits, links
from edge.store.backup import restore
from edge.store.database import reading, transaction, writing
from edge.store.filing import Origin
from edge.store.writer import Writer
from tests.send import boxes
from tests.send.boxes import LAT_DEG, LON_DEG, stored, trip_uuid
from tests.store import drives

OTHER = "00000000000b"
FIRST, SECOND, THIRD = map(trip_uuid, range(3))


def query(path, sql, *values):
    with reading(path, with_private=True) as db:
        return db.execute(sql, values).fetchall()


def route(path, uuid):
    """As the file has it, whatever is hidden."""
    sql = "SELECT round(lat_deg, 7) FROM seconds JOIN trips ON id = trip_id WHERE uuid = ?"
    return [lat for (lat,) in query(path, f"{sql} AND lat_deg NOTNULL ORDER BY time_s", uuid)]


def comparable(path):
    return [{k: v for k, v in t.items() if k not in ("id", "revision")} for t in stored(path)]


def northward(number, from_km, to_km, box_id=boxes.BOX, step_km=0.1, **changes):
    steps = round((to_km - from_km) / step_km)
    lats = [round(LAT_DEG + (from_km + n * step_km) / 111.195, 7) for n in range(steps + 1)]
    ends = {"start_position": (lats[0], LON_DEG), "end_position": (lats[-1], LON_DEG)}
    track = [(101 + n, lat, LON_DEG) for n, lat in enumerate(lats)]
    results = boxes.trip(number, box_id, track=track, **ends, **changes)
    results.trips[0].events[:] = [e._replace(lat_deg=lats[20]) for e in results.trips[0].events]
    return results


def test_after_home_pair_and_upload_the_trips_are_at_home(tmp_path, edge):
    box, at_home = tmp_path / "box.db", tmp_path / "home.db"
    drives.record(box, drives.live(drives.samples(blow_at_s=60)))
    drives.record(box, [], "boot 2")
    words = ["home", "--db", at_home, "--port", "0", "--listen", "127.0.0.1"]
    command = [Path(sys.executable).with_name("edge"), *words, "--dashboard-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as home:
        try:
            port = re.search(r"port (\d+)", home.stdout.readline())[1]
            dashboard = home.stdout.readline().split()[-1]
            (code,) = edge(at_home, "pair", "--offer", f"127.0.0.1:{port}").splitlines()
            edge(box, "pair", code)
            assert edge(box, "upload") == "Sent 1 impact, 1 trip to the home.\n"
            assert edge(box, "upload") == "Nothing was waiting.\n"
            assert dashboard.startswith("http://127.0.0.1:")
            with urllib.request.urlopen(f"{dashboard}trips/1") as page:
                assert page.status == 200
            edge(at_home, "export", 1, "--format", "csv", "-o", "-", fails=True)
            edge(at_home, "pair", "--samples", 1)
            edge(box, "upload")
        finally:
            home.terminate()
    assert home.returncode == 0
    assert comparable(at_home) == comparable(box)
    for sql in ("SELECT imu FROM impact_samples", "SELECT imu, fixes FROM raw_samples"):
        assert query(at_home, sql) == query(box, sql) != []
    sql = "SELECT time_s, lat_deg, speed_mps, distance_m, yaw_rps, style, limit_kmh FROM seconds"
    assert query(at_home, sql) == [pytest.approx(row, abs=1e-3) for row in query(box, sql)]
    with reading(at_home) as db:
        (seen,) = links.fleet(db)
        assert (seen.health["state"], links.samples_request(db, 1)) == ("stopped", None)


def test_crashes_go_first_and_then_the_newest(home, van, edge):
    boxes.store(van, boxes.impact(0))
    assert edge(van, "upload") == "Sent 1 impact, 3 trips to the home.\n"
    before = "(SELECT uuid FROM trips last WHERE last.id = trips.previous_trip_id)"
    arrived = query(home.path, f"SELECT uuid, {before} FROM trips ORDER BY id")
    assert arrived == [(THIRD, SECOND), (SECOND, FIRST), (FIRST, None)]


def test_edits_and_deletions_go_both_ways_and_nothing_returns(home, van, edge, tmp_path):
    edge(van, "upload")
    edge(van, "backup", tmp_path / "backup.db")
    home.run("label", FIRST, "--driver", "driver B", "--purpose", "business")
    home.run("label", FIRST, "--date", "2026-05-30T10:00:00", "--zone", "Asia/Tokyo")
    home.run("import", "--name", f"{boxes.BOX}=van 1")
    home.run("schedule", "add", "driver C")
    home.run("delete", SECOND, "--yes")
    edge(van, "label", FIRST, "--note", "a parcel")
    edge(van, "odometer", "set", 1000)
    edge(van, "delete", THIRD, "--yes")
    edge(van, "upload")
    (trip,) = comparable(van)
    assert comparable(home.path) == [trip]
    said = (trip["driver"], trip["note"], trip["vehicle"], trip["zone"])
    assert said == ("driver B", "a parcel", "van 1", "Asia/Tokyo")
    assert "driver C" in edge(van, "schedule")
    assert query(home.path, "SELECT reading_m FROM odometer_readings") == [(1e6,)]
    assert edge(van, "upload") == "Nothing was waiting.\n"
    shutil.copy(tmp_path / "backup.db", van)
    edge(van, "upload")
    assert comparable(van) == comparable(home.path) == [trip]


@pytest.mark.parametrize("said_at_home", [False, True])
def test_a_route_is_withdrawn_and_returns_as_the_trip_is_hidden_and_shown(
    home, edge, tmp_path, said_at_home
):
    van = boxes.store(tmp_path / "van.db", *(northward(n, 5 * n, 5 * n + 5) for n in range(3)))
    edge(home.pair(van), "upload")
    site, whole = home.path if said_at_home else van, route(van, SECOND)
    assert route(home.path, SECOND) == whole

    edge(site, "label", SECOND, "--purpose", "private")
    edge(van, "upload")
    assert route(home.path, SECOND) == []
    assert 30 < len(route(home.path, FIRST)) < 50
    assert comparable(home.path) == comparable(van)
    for uuid in (FIRST, THIRD):
        words = ("export", uuid, "--format", "geojson", "-o", "-")
        assert home.run(*words).count("8.12") == edge(van, *words).count("8.12") > 30
    files = b"".join(file.read_bytes() for file in sqlite_files(home.path) if file.exists())
    assert [lat for lat in whole if struct.pack(">d", lat) in files] == []
    assert struct.pack(">d", route(van, FIRST)[0]) in files

    home.run("label", SECOND, "--note", "later")
    edge(van, "import", home.path)
    edge(van, "upload")
    assert route(van, SECOND) == whole

    edge(site, "label", SECOND, "--purpose", "business")
    edge(van, "upload")
    assert (route(home.path, SECOND), route(home.path, FIRST)) == (whole, route(van, FIRST))
    assert comparable(home.path) == comparable(van)


def under_way(to_km, state):
    """It has had a knock."""
    results = northward(2, 10, to_km, state=state)
    (knock,) = boxes.impact(0).impacts
    event = knock.event._replace(lat_deg=results.trips[0].seconds[10].lat_deg)
    results.impacts.append(knock._replace(trip_uuid=THIRD, event=event))
    return results


@pytest.mark.parametrize("ends_at_km", [20, 15])
def test_a_route_stays_on_its_box_while_its_end_may_make_it_private(
    home, edge, tmp_path, ends_at_km
):
    van = boxes.store(tmp_path / "van.db", northward(0, 10, 15))
    edge(van, "places", "add", "Clinic", "--at", f"{LAT_DEG + 20 / 111.195},{LON_DEG}")
    edge(van, "rules", "add", "private", "--place", "Clinic")
    home.pair(van)
    writer = Writer(Origin(boxes.BOX, "boot 1", None))

    def positions_at_home(to_km, state):
        with writing(van) as db, transaction(db):
            writer.add(under_way(to_km, state))
            writer.commit(db, file_all=True)
        edge(van, "upload")
        (trip,) = query(home.path, "SELECT state, end_lat_deg FROM trips WHERE uuid = ?", THIRD)
        knocks = query(home.path, "SELECT 1 FROM impacts WHERE lat_deg NOTNULL")
        assert trip[0] == state
        return bool(route(home.path, THIRD)), trip[1] is not None, bool(knocks)

    def stands_as_after():
        with reading(home.path) as db:
            return reports_at_home(db)[boxes.BOX].stands_as_after

    assert positions_at_home(13, "moving") == (False,) * 3
    assert stands_as_after() is None
    assert positions_at_home(15, "standing") == (False,) * 3  # it may only drop someone off
    assert stands_as_after() == FIRST
    is_shown = ends_at_km == 15
    assert positions_at_home(ends_at_km, "parked") == (is_shown,) * 3
    assert route(home.path, THIRD) == (route(van, THIRD) if is_shown else [])
    assert stands_as_after() is None


@pytest.fixture
def van_with_a_clinic(home, edge, tmp_path):
    """Paired. Trips between its flat, at km 0, and the clinic, at km 20, are private."""
    van = boxes.store(tmp_path / "van.db", northward(-1, 30, 35))
    for name, km in (("Flat", 0), ("Clinic", 20)):
        edge(van, "places", "add", name, "--at", f"{LAT_DEG + km / 111.195},{LON_DEG}")
    edge(van, "rules", "add", "private", "--place", "Flat", "--place", "Clinic")
    return home.pair(van)


def set_clock(monkeypatch, after_s):
    """To this long after the end of trip 0."""
    monkeypatch.setattr(time, "time", lambda: boxes.UTC_S + 600 + after_s)


@pytest.mark.parametrize("drives_on", [False, True])
def test_a_route_waits_after_the_ignition_until_its_trip_can_resume_no_more(
    home, edge, van_with_a_clinic, monkeypatch, drives_on
):
    van = boxes.store(van_with_a_clinic, northward(0, 0, 10))
    set_clock(monkeypatch, 90)
    edge(van, "upload")
    assert route(home.path, FIRST) == []
    if drives_on:
        boxes.store(van, northward(0, 0, 20))
    set_clock(monkeypatch, 600)
    edge(van, "upload")
    assert bool(route(home.path, FIRST)) != drives_on


@pytest.mark.parametrize(
    ("gap_s", "ends_at_km", "is_one_private_drive"),
    [(60, 20, True), (60, 15, False), (3600, 20, False)],
)
def test_a_drive_that_lost_power_on_the_way_is_private_as_a_whole(
    home, edge, van_with_a_clinic, monkeypatch, gap_s, ends_at_km, is_one_private_drive
):
    van = boxes.store(van_with_a_clinic, northward(0, 0, 10, state="power_lost"))
    writer = Writer(Origin(boxes.BOX, "boot 2", None))

    def drive_on(to_km, state):
        results = northward(1, 11, to_km, state=state, start_utc_s=boxes.UTC_S + 600 + gap_s)
        with writing(van) as db, transaction(db):
            writer.add(results)
            writer.commit(db, file_all=True)
        edge(van, "upload")

    set_clock(monkeypatch, 40)
    edge(van, "upload")
    assert route(home.path, FIRST) == []
    set_clock(monkeypatch, gap_s + 2000)
    drive_on(14, "moving")
    assert bool(route(home.path, FIRST)) == (gap_s == 3600)
    drive_on(ends_at_km, "parked")
    for uuid in (FIRST, SECOND):
        assert bool(route(home.path, uuid)) != is_one_private_drive
    for path in (van, home.path):
        assert [trip["route_hidden"] for trip in stored(path)[1:]] == [is_one_private_drive] * 2


@pytest.mark.parametrize(("deleted", "kept"), [(FIRST, SECOND), (SECOND, FIRST)])
def test_deleting_one_part_of_such_a_drive_does_not_uncover_the_other(
    home, edge, van_with_a_clinic, deleted, kept
):
    rest = northward(1, 11, 20, start_utc_s=boxes.UTC_S + 660)
    van = boxes.store(van_with_a_clinic, northward(0, 0, 10, state="power_lost"), rest)
    edge(van, "delete", deleted, "--yes")
    edge(van, "upload")
    assert [trip["route_hidden"] for trip in stored(home.path) if trip["uuid"] == kept] == [True]
    assert route(home.path, kept) == []


def test_a_box_gets_only_its_own_and_its_rules_stay_with_it(home, van, edge, tmp_path):
    car = home.pair(boxes.box(tmp_path / "car.db", 2, OTHER))
    home.run("places", "add", "Clinic", "--at", "48,9")
    home.run("places", "add", "Depot", "--at", "49,9")
    home.run("rules", "add", "private", "--place", "Clinic", "--vehicle", OTHER)
    edge(van, "places", "add", "Flat", "--at", f"{LAT_DEG},{LON_DEG}")
    edge(van, "rules", "add", "private", "--place", "Flat")
    for box in (car, van, car):
        edge(box, "upload")
    names = "SELECT name FROM places ORDER BY 1"
    assert query(van, names) == [("Depot",), ("Flat",)]
    assert query(car, names) == query(home.path, names) == [("Clinic",), ("Depot",)]
    assert (len(stored(van)), len(stored(car))) == (3, 2)
    found = {(t["box_id"], t["purpose"], t["distance_km"]) for t in stored(home.path)}
    assert found == {(boxes.BOX, "private", 10), (OTHER, None, 10)}
    assert route(home.path, FIRST) == []


def test_a_summary_from_a_broker_is_completed(home, edge, tmp_path):
    van = boxes.box(tmp_path / "van.db", 1)
    home.run("import", van)
    with writing(home.path) as db:
        db.execute("DELETE FROM seconds")
        db.execute("UPDATE trips SET summary_only = 1, start_lat_deg = NULL")
    edge(home.pair(van), "upload")
    assert route(home.path, FIRST) == route(van, FIRST)
    assert query(home.path, "SELECT summary_only, start_lat_deg FROM trips") == [(0, LAT_DEG)]


def test_a_home_that_was_restored_on_another_computer_gets_what_it_lost(home, van, edge, tmp_path):
    home.run("backup", tmp_path / "backup.db")
    edge(van, "upload")
    home.stop()
    Beside.HOME_KEY.of(home.path).unlink()
    home.start()  # the new computer makes a key of its own
    home.stop()
    shutil.copy(tmp_path / "backup.db", home.path)
    home.start()
    edge(van, "upload")
    assert comparable(home.path) == comparable(van)


def restore_home(home, backup):
    home.stop()
    restore(Config.from_table({"storage": {"database": home.path}}), backup)
    home.start()


def test_a_restore_undoes_no_pairing_and_no_revoking(home, van, edge, tmp_path):
    home.run("backup", tmp_path / "backup.db")
    home.run("pair", "--revoke", boxes.BOX)
    later = home.pair(boxes.box(tmp_path / "later.db", 1, OTHER))
    edge(later, "upload")
    home.run("label", 1, "--note", "before the restore")
    restore_home(home, tmp_path / "backup.db")
    assert query(home.path, "SELECT id FROM boxes WHERE seen_utc_s") == [(OTHER,)]
    edge(later, "upload")
    assert query(later, "SELECT note FROM trips") == [("before the restore",)]
    assert "revoked" in edge(van, "upload", fails=True)


def test_a_backup_with_another_key_brings_its_own_boxes(home, van, edge, tmp_path):
    home.run("backup", tmp_path / "backup.db")
    home.stop()
    for file in (home.path, Beside.HOME_KEY.of(home.path)):
        file.unlink()
    home.start()
    later = home.pair(boxes.box(tmp_path / "later.db", 0, OTHER))
    restore_home(home, tmp_path / "backup.db")
    assert edge(van, "upload") == "Sent 3 trips to the home.\n"
    edge(home.pair(later), "upload")  # which needs no revoking first


def test_a_name_from_before_the_pi_became_the_home_is_no_vehicle(home, van, monkeypatch):
    home.stop()
    with writing(home.path) as db:
        edits.name_vehicle(db, OTHER, "Leftover")
    for own_id in (OTHER, boxes.BOX):  # a box on the home's own computer stays
        monkeypatch.setattr(identity, "box_id", lambda own_id=own_id: own_id)
        home.start()
        home.stop()
        assert query(home.path, "SELECT id FROM boxes") == [(boxes.BOX,)]


@pytest.fixture
def wire(monkeypatch):
    """Each request's action and size. `cut_after` of them, the link drops before the answer."""

    class Wire(list):
        cut_after = None

    requests, ask = Wire(), client.HomeConnection.ask

    def watched(self, action, body, *rest):
        answer = ask(self, action, body, *rest)
        requests.append((action, len(body)))
        if len(requests) == requests.cut_after:
            raise EdgeError("cut")
        return answer

    monkeypatch.setattr(client.HomeConnection, "ask", watched)
    return requests


def test_a_long_trip_and_a_file_get_through_a_link_that_keeps_dropping(
    home, edge, tmp_path, wire, monkeypatch
):
    random, taken = Random(0), []
    track = [(101 + n, LAT_DEG + random.random(), LON_DEG) for n in range(600)]
    van = home.pair(boxes.store(tmp_path / "van.db", boxes.trip(0, track=track)))
    (file := tmp_path / "given").write_bytes(random.randbytes(5000))
    monkeypatch.setattr(protocol, "PIECE_BYTES", 1000)
    monkeypatch.setattr(home_parcels, "parcel_for", lambda *_: home_parcels.Parcel([1], file))
    monkeypatch.setattr(parcels, "take_document", lambda _, document: taken.append(document))
    monkeypatch.setattr(parcels, "take_file", lambda _, path: taken.append(path.read_bytes()))
    for _ in range(12):
        wire.clear()
        wire.cut_after = 4
        was_cut = main(["upload", "--db", str(van)])
        assert len(route(home.path, FIRST)) in (0, 600)
        if not was_cut:
            break
    assert route(home.path, FIRST) == route(van, FIRST)
    assert taken == [b"[1]", file.read_bytes()]

    wire.clear()
    wire.cut_after = None
    edge(van, "label", FIRST, "--note", "its seconds do not go again")
    edge(van, "upload")
    assert sum(size for _, size in wire) < 2000


def test_a_simulated_box_may_be_paired_before_its_first_drive(home, edge, tmp_path, monkeypatch):
    van = home.pair(tmp_path / "van.db")
    monkeypatch.setattr("edge.simulation.demo.demo_drive", lambda: part_of_demo(0, boxes.UTC_S))
    options = ["--simulate", "demo", "--speed", "inf", "--no-models", "--box", "Van 1"]
    assert not daemon_main([*options, "--db", str(van)])
    boxes.box(van, 1, identity.simulated_id("Van 1"))
    edge(van, "upload")
    assert "Van 1" in home.run("trips")

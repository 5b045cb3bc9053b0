import json
import re
import threading

import pytest

from edge.box.lifts import Lift, save_lift
from edge.box.status import Part, Status, write_status
from edge.config import Config
from edge.config.services import OPTIONAL_KINDS, StorageSettings
from edge.send import destinations, scene
from edge.send.notify import notices, notifier, urls
from edge.send.outbox import Outbox
from edge.store.database import reading, writing
from edge.store.edits import name_vehicle
from edge.store.sql import insert
from tests.judging.crashing import AT_S, START_UTC_S
from tests.send import boxes
from tests.send.boxes import BOX
from tests.send.conftest import wait_until
from tests.send.driving import crash, drive, errand, last_trip, make_private, restart
from tests.send.mosquitto import free_port
from tests.store.drives import UTC_S

SECRET = "s3cr3t"
DAY_S = 86_400


@pytest.fixture
def url(server):
    return f"json://user:{SECRET}@{server.address}/{SECRET}"


@pytest.fixture
def tell(edge, db, url, tmp_path):
    """Run the uploader once, with these [notify] settings from now on."""

    def run(**settings):
        if settings:
            lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
            zone = "[driving]\ntime_zone = 'Europe/Berlin'\n[notify]"
            (tmp_path / "edge.toml").write_text("\n".join([zone, *lines]))
        return edge("upload", "--db", db, "--notify", url)

    return run


@pytest.fixture
def daemon_says(db, tmp_path):
    return lambda **status: write_status(tmp_path, Status(str(db.resolve()), **status))


def test_a_serious_crash_is_told_once_it_is_sure_and_only_once(tell, db, server, daemon_says):
    daemon_says(utc_s=START_UTC_S + AT_S + 3)
    assert tell(least_gap_min=10)[:2] == (0, "Nothing was waiting.\n")
    results = crash()
    sure_at = next(n for n, r in enumerate(results) if any(piece.sure for piece in r.impacts))
    seconds, told_after = iter(range(len(results))), []

    def look():
        if (second := next(seconds)) >= AT_S - 1 and "Sent 1 notification" in tell()[1]:
            told_after.append(second)

    drive(db, results, each_second=look)
    restart(db)
    tell()
    assert told_after == [sure_at] and server.titles() == ["serious crash"]
    trip, text = last_trip(db), server.heard[0]["message"]
    assert re.search(r"Thu 28 May 2026 22:27:\d\d CEST, \d s ago\nSpeed: 90 km/h", text)
    lat, lon = re.search(r"https://www.openstreetmap.org/\?mlat=(.*)&mlon=(.*)#", text).groups()
    place = (trip["end_lat_deg"], trip["end_lon_deg"])
    assert (float(lat), float(lon)) == pytest.approx(place, abs=1e-3)


def test_turning_on_does_not_send_the_past(tell, db, server):
    drive(db, crash())
    restart(db)
    for _ in range(2):
        assert tell(events=list(OPTIONAL_KINDS), curfew="00:00-24:00")[0] == 0
    assert server.heard == []
    drive(db, crash("boot 2"), "boot 2")
    tell(events=[])
    assert server.titles() == ["serious crash"]


def test_nor_what_happened_while_it_was_off(edge, db, url, server):
    config = Config(storage=StorageSettings(db))
    for wanted in ([url], [], [url], [url]):
        urls.save(config, wanted)
        edge("upload", "--db", db)
        if not wanted:
            drive(db, crash())
    assert server.heard == []


def test_it_waits_for_the_network_and_the_power_and_gives_its_age(tell, db, server, daemon_says):
    tell()
    drive(db, crash(until_s=0.6))
    server.status = 503
    code, _, err = tell()
    assert code == 1 and "answered 503" in err
    restart(db)
    server.status = 200
    daemon_says(utc_s=START_UTC_S + AT_S + 3 * 3600 + 310)
    tell()
    (message,) = server.heard
    assert "3 h 05 min ago" in message["message"]


def test_a_clock_that_was_not_set_gives_no_exact_age(tell, db, server, tmp_path, monkeypatch):
    monkeypatch.setattr(scene, "_TIMESYNC", tmp_path)
    monkeypatch.setattr(scene.time, "time", lambda: START_UTC_S + AT_S + 130)
    tell()
    drive(db, crash())
    tell()
    assert "at least 2 min ago" in server.heard[0]["message"]


def test_a_crash_without_gps_is_timed_by_the_box(tell, db, server, daemon_says, monkeypatch):
    monkeypatch.setattr(scene.identity, "boot_id", lambda: "boot 1")
    monkeypatch.setattr(scene, "_TIMESYNC", db.with_name("absent"))
    monkeypatch.setattr(scene.time, "monotonic", lambda: AT_S + 130)
    daemon_says()
    tell()
    with writing(drive(db, crash())) as connection:
        connection.execute("UPDATE impacts SET utc_s = NULL, lat_deg = NULL, lon_deg = NULL")
    tell()
    text = server.heard[0]["message"]
    assert ", 2 min ago" in text and "no GPS fix; last seen at 46.0" in text


@pytest.mark.parametrize("severity", ["serious", "crash"])
def test_only_a_serious_crash_tells_a_private_trips_place(tell, db, server, severity):
    tell(events=["lesser_crash"])
    make_private(drive(db, crash()))
    with writing(db) as connection:
        connection.execute("UPDATE impacts SET severity = ?", [severity])
    tell()
    (text,) = (message["message"] for message in server.heard)
    if severity == "serious":
        assert "Place: 46.0" in text and "mlat=46.0" in text
    else:
        assert "unknown, or private" in text and not re.search(r"\d\.\d{4}|https", text)


def test_another_boxs_crash_is_not_ours(tell, edge, db, server, tmp_path):
    tell()
    with writing(drive(tmp_path / "other.db", crash())) as other:
        other.execute("INSERT INTO boxes (id) VALUES ('other')")
        other.execute("UPDATE impacts SET box_id = 'other'")
    edge("import", tmp_path / "other.db", "--db", db)
    tell()
    assert server.heard == []


def test_a_backup_that_is_imported_on_a_new_card_is_the_past(tell, edge, db, server, tmp_path):
    osmand = ("upload", "--db", db, "--osmand", f"http://{server.address}")
    tell(events=["unplugged", "curfew"], curfew="00:00-24:00")
    edge(*osmand)
    backup = drive(tmp_path / "backup.db", crash())
    restart(backup)
    assert "1 trip added" in edge("import", backup, "--db", db)[1]
    tell()
    edge(*osmand)
    assert server.heard == []
    drive(db, crash("boot 2"), "boot 2")
    tell(events=[])
    assert server.titles() == ["serious crash"]


def test_a_url_appears_nowhere(edge, tell, db, url, server):
    server.status = 401
    tell()
    drive(db, crash())
    gone = f"ntfy://127.0.0.1:{free_port()}/{SECRET}"
    runs = [
        tell(),
        *(edge("upload", "--test", "--notify", u) for u in (url, gone, f"nonesuch://{SECRET}")),
    ]
    assert [(code, err.count("\n")) for code, _, err in runs] == [(1, 1)] * 4
    assert SECRET not in str(runs)
    assert not any(SECRET.encode() in file.read_bytes() for file in db.parent.glob("box.db*"))


def test_the_urls_are_in_a_protected_file_and_one_command_tests_them(edge, db, url, server):
    assert "box.db.notify" in edge("upload", "--db", db, "--test")[2]
    file = db.with_name("box.db.notify")
    file.write_text(f"\ufeff# a comment\r\n\r\n {url} \r\n{url}/2\r\n")
    file.chmod(0o644)
    assert "open to other users" in edge("upload", "--db", db, "--test")[2]
    file.chmod(0o600)
    assert edge("upload", "--db", db, "--test")[1].count("Sent a test to json") == 2
    assert server.titles() == ["a test"] * 2


def test_one_url_that_fails_holds_up_no_other(edge, db, url, server):
    words = ("upload", "--db", db, "--notify", f"json://127.0.0.1:{free_port()}", "--notify", url)
    edge(*words)
    drive(db, crash())
    assert [edge(*words)[0] for _ in range(2)] == [1, 1]
    assert server.titles() == ["serious crash"]


def test_the_service_follows_the_file_and_outlasts_a_bad_broker(db, url, server, monkeypatch):
    monkeypatch.setattr(destinations, "_FOLLOW_EVERY_S", 0.02)

    class Done(Exception):
        pass

    config, done = Config.from_table({"storage": {"database": db}, "upload": {"broker": "x"}}), []

    def settings():
        if done:
            raise Done
        return config

    def serve():
        with pytest.raises(Done):
            destinations.watch(settings, destinations.Chosen(), lambda _: None, wait=True)

    def is_on():
        with reading(db) as connection:
            return connection.execute("SELECT 1 FROM receipts").fetchone()

    boxes.box(db, 0)
    service = threading.Thread(target=serve)
    service.start()
    try:
        urls.save(config, [url])
        wait_until(is_on)
        drive(db, crash())
        wait_until(lambda: server.heard)
    finally:
        done.append(True)
        service.join()
    assert server.titles() == ["serious crash"]


def test_every_optional_kind_can_be_found():
    assert notices.kinds("").keys() == {"crash", "drove_on", "reminder", *OPTIONAL_KINDS}


def add_places(db, tmp_path):
    """At the errand's start and end, and one that it passes through."""
    trip = last_trip(drive(tmp_path / "scout.db", errand()))
    start, end = ((trip[f"{e}_lat_deg"], trip[f"{e}_lon_deg"]) for e in ("start", "end"))
    middle = ((start[0] + end[0]) / 2, (start[1] + end[1]) / 2)
    with writing(db, create=True) as connection:
        for name, (lat, lon) in {"Home": start, "Bridge": middle, "<b>Depot": end}.items():
            place = {"uuid": name, "name": name, "lat_deg": lat, "lon_deg": lon, "radius_m": 150}
            insert(connection, "places", place)


@pytest.mark.parametrize("is_private", [False, True])
def test_arriving_and_leaving_but_not_passing(tell, db, server, tmp_path, is_private):
    add_places(db, tmp_path)
    tell(events=["leaving", "arriving"])
    drive(db, errand())
    if is_private:
        make_private(db)
    tell()
    restart(db)
    tell(events=["leaving", "arriving"], least_gap_min=0)
    assert sorted(server.titles()) == ([] if is_private else ["arrived at <b>Depot", "left Home"])


def test_a_curfew_is_in_the_vehicles_time(tell, db, server):
    tell(events=["curfew"], curfew="10:01-11:00", curfew_days="mon", least_gap_min=0)
    for day in range(2):  # each from 10:00 in Berlin; the first is a Monday
        drive(db, errand(f"boot {day}", utc_s=UTC_S + day * DAY_S), f"boot {day}")
        tell()
    assert server.titles() == ["driving in the curfew"] and "10:01:0" in server.heard[0]["message"]


def test_speeding_must_last_and_is_told_at_a_limited_rate(tell, db, server, daemon_says):
    def speed(number, duration_s, at_min):
        results = boxes.trip(number)
        events = results.trips[0].events
        events[1] = events[1]._replace(duration_s=duration_s)
        boxes.store(db, results)
        daemon_says(utc_s=UTC_S + at_min * 60)
        tell()

    tell(events=["speeding"])
    for number, (duration_s, at_min) in enumerate([(29, 0), (30, 1), (40, 2), (50, 10), (9, 11)]):
        speed(number, duration_s, at_min)
    assert server.titles() == ["speeding", "speeding, and 1 earlier"]
    assert "90 km/h where 80 is the limit" in server.heard[0]["message"]


def test_unplugging_a_tow_and_a_knock(tell, db, server):
    tell(events=["unplugged", "tow", "knock"])
    drive(db, errand()[:60])
    tell()
    drive(db, errand("boot 2", utc_s=UTC_S + DAY_S, north_m=9000), "boot 2")
    knock = boxes.impact(0)
    (piece,) = knock.impacts
    knock.impacts[0] = piece._replace(event=piece.event._replace(severity="knock"), sure=True)
    boxes.store(db, knock)
    tell()
    tell(events=["unplugged", "tow", "knock"], least_gap_min=0)
    expected = ["a knock while parked", "lost power while moving", "moved while the box was off"]
    assert sorted(server.titles()) == expected


def test_a_lift_is_told_once_also_after_the_tow_has_made_a_trip(tell, db, server, daemon_says):
    tell(events=["tow"], least_gap_min=0)
    daemon_says(utc_s=UTC_S, uptime_s=900, tilt_uptime_s=780.0, tilt_deg=5.6)
    tell()
    drive(db, errand())
    tell()
    tell()
    assert server.titles() == ["lifted while parked"]
    assert "09:58:00 CEST, 2 min ago\nIt tilted by 6°" in server.heard[0]["message"]


@pytest.mark.parametrize("is_told_before", [False, True])
def test_a_lift_is_told_once_across_a_restart(tell, db, server, daemon_says, is_told_before):
    tell(events=["tow"], least_gap_min=0)
    save_lift(db, Lift(780.0, 5.6, UTC_S - 120))
    if is_told_before:
        daemon_says(utc_s=UTC_S, uptime_s=900, tilt_uptime_s=780.0, tilt_deg=5.6)
        tell()
    daemon_says(utc_s=UTC_S + 3600, uptime_s=20)
    tell()
    tell()
    assert server.titles() == ["lifted while parked"]
    assert "09:58:00 CEST" in server.heard[0]["message"]


def test_a_fault_must_last_and_is_told_once_a_day(db, url, server, daemon_says, monkeypatch):
    table = {"storage": {"database": db}, "notify": {"events": ["fault"], "least_gap_min": 0}}
    config = Config.from_table(table)
    boxes.box(db, 0)
    outbox = Outbox(config, notifier.Notifier(config, url))
    counts = []
    for now_s, state in [
        (0, "failed"),
        (200, "ok"),
        (400, "failed"),
        (700, "failed"),
        (1200, "failed"),
        (DAY_S, "failed"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(notices.time, "monotonic", lambda now_s=now_s: now_s)
            daemon_says(utc_s=UTC_S + now_s, parts={"gps": Part(state, "silent")})
            outbox.send_once(lambda _: None)
        counts.append(len(server.heard))
    assert counts == [0, 0, 0, 1, 1, 2] and server.titles()[0] == "the gps has failed"


def test_a_week_is_summed_up_once_it_is_over(tell, db, server, daemon_says):
    daemon_says(utc_s=UTC_S)
    tell(events=["weekly"])
    with writing(boxes.box(db, 8)) as connection:
        name_vehicle(connection, BOX, "van 1")
    for day in (6, 7, 8):
        daemon_says(utc_s=UTC_S + day * DAY_S)
        tell()
    (message,) = server.heard
    assert message["title"] == "van 1: the week of 01 Jun to 07 Jun"
    assert message["message"].startswith("Trips: 7\nDistance: 70.0 km in 1.2 h\nScore: 88\n")


def test_a_reminder_is_told_once_each_time_that_it_comes_near(tell, edge, db, server):
    boxes.store(db, boxes.trip(0))
    _, listing, _ = edge("reminders", "set", "Chain", "--every", 20, "--db", db)
    told = []
    for number in range(1, 7):  # of 10 km each
        if number == 5:
            edge("reminders", "done", listing.splitlines()[1].split()[0], "--db", db)
        boxes.store(db, boxes.trip(number))
        tell(least_gap_min=0)
        told.append(len(server.heard))
    assert told == [0, 1, 1, 1, 1, 2]
    assert server.heard[0]["title"].endswith(": Chain is due now")


def test_of_many_reminders_the_overdue_one_leads_the_message(tell, edge, db, server):
    boxes.store(db, boxes.trip(0))
    for number in range(8):
        edge("reminders", "set", f"Check {number}", "--in", 100, "--db", db)
    edge("reminders", "set", "Inspection", "--on", "2026-01-01", "--db", db)
    tell()
    (message,) = server.heard
    assert ": Inspection is overdue" in message["title"]


def test_with_an_unset_clock_the_gps_gives_the_date(
    tell, edge, db, server, daemon_says, monkeypatch, tmp_path
):
    boxes.store(db, boxes.trip(0))
    monkeypatch.setattr(scene, "_TIMESYNC", tmp_path)
    monkeypatch.setattr(scene.time, "time", lambda: boxes.UTC_S - 400 * DAY_S)
    edge("reminders", "set", "Inspection", "--on", "2026-07-01", "--db", db)
    tell(least_gap_min=0)
    assert server.heard == []
    daemon_says(utc_s=boxes.UTC_S + 20 * DAY_S)
    tell()
    (message,) = server.heard
    assert message["title"].endswith(": Inspection is due in 10 days")

"""The car's own readings, from each app's file to the logbook, the pages and a home."""

import csv
import io
from datetime import UTC, datetime
from functools import cache

import pytest

from edge.config import Config
from edge.config.services import StorageSettings
from edge.home import server
from edge.recordings import open_recording
from edge.simulation.vehicle import Sensors, Stretch, drive
from edge.store import logbook
from edge.store.database import reading
from tests.recordings.forms import PLAIN_HEADER

START_S = datetime(2026, 3, 4, 8, 41, tzinfo=UTC).timestamp()
ROAD = [Stretch(10, 1.4), Stretch(30), Stretch(10, -1.5)]
OF_THE_CAR = ("idling_s", "fuel_l", "fuel_estimated", "car_odometer_m")


@cache
def rows():
    """A second each: the time, the fix, and the car's km/h, rpm, g/s and odometer."""
    driven, found, km = drive([Stretch(3), *ROAD, Stretch(30), *ROAD], Sensors(imu_hz=1)), [], 5000
    for time_s, fix in enumerate(driven.samples.fixes):
        kmh = round(3.6 * fix.speed_mps) if fix.speed_mps > 0.5 else 0
        km += fix.speed_mps / 1000
        found.append((time_s, fix, kmh, 800 + 25 * kmh, 2.5 + kmh / 5, round(km, 1)))
    return found


def plain():
    yield f"{PLAIN_HEADER},obd_speed_kmh,rpm,maf_gps,obd_odometer_km"
    for t, fix, kmh, rpm, air, km in rows():
        yield f"{START_S + t},,,,,,,{fix.lat_deg},{fix.lon_deg},{3.6 * fix.speed_mps},,,,,"
        yield f"{START_S + t + 0.2},,,,,,,,,,,{kmh},{rpm},{air},{km}"


def torque():
    yield (
        "Device Time, Longitude, Latitude,GPS Speed (Meters/second),Speed (OBD)(mph),"
        "Engine RPM(rpm),Mass Air Flow Rate(g/s),Fuel flow rate/hour(l/hr)"
    )
    for t, fix, kmh, rpm, air, _ in rows():
        when = f"{datetime.fromtimestamp(START_S + t, UTC):%d-%b-%Y %H:%M:%S}.000"
        yield f"{when},{fix.lon_deg},{fix.lat_deg},{fix.speed_mps},{kmh / 1.609344},{rpm},{air},9"


def car_scanner():
    yield '"SECONDS";"PID";"VALUE";"UNITS";"LATITUDE";"LONGTITUDE";'
    for t, fix, kmh, rpm, air, _ in rows():
        readings = [
            ("Speed (GPS)", 3.6 * fix.speed_mps, "km/h"),
            ("Average speed (GPS)", 31, "km/h"),
            ("Vehicle speed", kmh, "km/h"),
            ("Engine RPM x1000", rpm / 1000, "rpm"),
            ("Engine RPM", rpm, "rpm"),
            ("MAF air flow rate", air, "g/sec"),
        ]
        for at, cells in enumerate(readings):
            row = (31_260 + t + at / 10, *cells, fix.lat_deg, fix.lon_deg)
            yield "".join(f'"{cell}";' for cell in row)


def obd_fusion():
    yield "\ufeff# StartTime = 03/04/2026 08:41:00.0000 AM"
    yield "Time (sec), Vehicle speed (MPH), Engine RPM (RPM), Mass air flow rate (lb/min)"
    for t, _, kmh, rpm, air, _ in rows():
        yield f"{t},{kmh / 1.609344},{rpm},{air * 60 / 453.59237}"


def saved(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("name", "app"),
    [
        ("drive.csv", plain),
        ("trackLog.csv", torque),
        ("2026-03-04 08-40-52.csv", car_scanner),
        ("CSVLog_20260304_084100.csv", obd_fusion),
    ],
)
def test_each_apps_log_gives_the_same_trip(replay, tmp_path, name, app):
    path = saved(tmp_path / name, app())
    (trip,) = replay(path, "--no-models", "--json")["trips"]
    assert trip["start_utc_s"] == pytest.approx(START_S + 3, abs=2)
    assert trip["distance_km"] == pytest.approx(1.11, abs=0.02)
    assert trip["idling_s"] == pytest.approx(3 + 32, abs=2)
    assert (trip["fuel_l"], trip["fuel_estimated"]) == (pytest.approx(0.104, abs=0.004), True)
    speeds_mps = [r.car_speed_mps for block in open_recording(path).blocks() for r in block.car]
    assert max(mps for mps in speeds_mps if mps > 0) == pytest.approx(14, abs=0.4)


@pytest.mark.parametrize(
    ("name", "comment", "time", "start"),
    [
        ("a.csv", "# StartTime = 03/24/2026 08:41:00.0000 PM", "{}", "2026-03-24 20:41:00"),
        (
            "2020-01-01 0900.csv",
            "# Started: 2026-03-04T08:41:00+01:00",
            "{}",
            "2026-03-04 07:41:00",
        ),
        ("a.csv", "# StartTime = 03/04/2026 08:41:00.0000 AM", "{}", None),
        ("log_20260304_084100.csv", "", "50{}", "2026-03-04 08:41:00"),
        ("2026-03-04.csv", "", "08:41:0{}", "2026-03-04 08:41:00"),
        ("saved 2026-03-05 00-10-00.csv", "", "23:50:0{}", "2026-03-04 23:50:00"),
        ("2026-03-04.csv", "", "{}", None),
        ("2026-13-45 08-41-00.csv", "", "{}", None),
        ("2026-06-01 10-00-00.csv", "", "05/02/2026 08:41:0{}", None),
    ],
)
def test_a_name_or_a_comment_dates_rows_that_have_no_date(tmp_path, name, comment, time, start):
    lines = [comment, "Time (s),Speed (km/h)", *(f"{time.format(n)},{30 + n}" for n in range(9))]
    recording = open_recording(saved(tmp_path / name, lines))
    utc_s = next(recording.blocks()).fixes[0].utc_s
    assert (f"{datetime.fromtimestamp(utc_s, UTC):%F %T}" if utc_s > 0 else None) == start
    if start or "/" in comment + time:
        assert any("date" in note for note in recording.notes)


def test_logs_with_nothing_but_the_cars_readings_are_told_apart(tmp_path):
    def log(kmh):
        lines = [f"{PLAIN_HEADER},obd_speed_kmh", *(f"{t},,,,,,,,,,,{kmh}" for t in range(30))]
        return open_recording(saved(tmp_path / f"{kmh}.csv", lines))

    assert log(50).digest() != log(60).digest()


@pytest.fixture
def db(replay, tmp_path):
    replay(saved(tmp_path / "drive.csv", plain()), "--db", tmp_path / "van.db", "--no-models")
    return tmp_path / "van.db"


def of_the_car(replay, db):
    (trip,) = replay("edge", "trips", "--db", db, "--json")["trips"]
    values = [trip[key] for key in OF_THE_CAR]
    assert None not in values
    return values


def odometer_end_km(replay, db):
    replay("edge", "logbook", "--db", db, "-o", out := db.with_suffix(".csv"))
    (line,) = csv.DictReader(io.StringIO(out.read_text("utf-8-sig")))
    return float(line["odometer_end_km"])


def test_they_survive_rejudging(replay, db):
    before = of_the_car(replay, db)
    replay("edge", "rejudge", "--db", db)
    assert of_the_car(replay, db) == pytest.approx(before, abs=0.002)


def test_they_survive_an_export(replay, db, tmp_path):
    replay("edge", "export", "1", "--db", db, "-o", tmp_path / "out.csv")
    replay(tmp_path / "out.csv", "--db", tmp_path / "copy.db", "--no-models")
    assert of_the_car(replay, tmp_path / "copy.db") == pytest.approx(
        of_the_car(replay, db), abs=0.002
    )


@pytest.mark.parametrize("purpose", ["business", "private"])
def test_they_reach_the_home_and_its_logbook(replay, db, tmp_path, purpose):
    replay("edge", "label", "1", "--purpose", purpose, "--db", db)
    home = tmp_path / "home.db"
    with server.serving(Config(storage=StorageSettings(home)), "127.0.0.1", 0) as port:
        code = replay("edge", "pair", "--offer", f"127.0.0.1:{port}", "--db", home).strip()
        replay("edge", "pair", code, "--db", db)
        replay("edge", "upload", "--db", db)
    assert of_the_car(replay, home) == of_the_car(replay, db)
    assert odometer_end_km(replay, home) == pytest.approx(5001.1, abs=0.05)
    with reading(home, with_private=True) as opened:
        rpm, lat_deg = opened.execute("SELECT max(rpm), max(lat_deg) FROM seconds").fetchone()
    assert lat_deg is None if purpose == "private" else rpm > 2000


def test_they_survive_an_import_and_reminders_go_by_the_odometer(replay, db, tmp_path):
    replay("edge", "import", db, "--db", office := tmp_path / "office.db")
    assert of_the_car(replay, office) == of_the_car(replay, db)
    with reading(office) as opened:
        (box_id,) = opened.execute("SELECT box_id FROM trips").fetchone()
        assert logbook.last_odometer_m(opened, box_id) == pytest.approx(5_001_100, abs=50)


def test_they_are_shown_only_where_known(replay, recording, tmp_path):
    page = tmp_path / "trip.html"
    for path, is_known in ((saved(tmp_path / "car.csv", plain()), True), (recording, False)):
        for shown in (replay(path, "--no-models", "--report", page), page.read_text("utf-8")):
            for words in ("Idling", "Fuel", "0.10 L", "estimated from air flow"):
                assert (words in shown) == is_known
    (trip,) = replay(recording, "--no-models", "--json")["trips"]
    assert [trip[key] for key in OF_THE_CAR] == [None, None, False, None]


@pytest.mark.parametrize(
    ("cell", "rpm"),
    [
        ('"1,850"', 1850),
        ("1.850", 1850),
        ("1 850", 1850),
        ('"1,850.5"', 1850.5),
        ("850.250", 850.25),
    ],
)
def test_engine_speed_may_be_written_in_thousands(tmp_path, cell, rpm):
    lines = ["time_s,speed_kmh,rpm", *(f"{time_s},30,{cell}" for time_s in range(9))]
    block = next(open_recording(saved(tmp_path / "log.csv", lines)).blocks())
    assert {reading.rpm for reading in block.car} == {rpm}


def test_car_scanner_in_another_language_says_how_to_name_the_speed(tmp_path):
    lines = [
        line.replace("Vehicle speed", "Velocidad del vehículo")
        for line in car_scanner()
        if "RPM" not in line and "MAF" not in line
    ]
    path = saved(tmp_path / "log.csv", lines)
    assert any("--column 'obd_speed=" in note for note in open_recording(path).notes)
    named = open_recording(path, ["obd_speed=Velocidad del vehículo (km/h):km/h"])
    assert sum(len(block.car) for block in named.blocks()) == len(rows())


@pytest.mark.parametrize("marks", [",.", ".,", "\xa0,", "'."])
def test_car_scanner_may_write_times_and_engine_speeds_in_thousands(tmp_path, marks):
    def read(spec, marks):
        lines = ['"SECONDS";"PID";"VALUE";"UNITS"']
        for at in range(1, 20):
            for name, value, unit in (("Vehicle speed", 30, "km/h"), ("Engine RPM", 1850, "rpm")):
                row = f'"{31_260 + at / 2:{spec}}";"{name}";"{value + at:{spec}}";"{unit}"'
                lines.append(row.translate(str.maketrans(",.", marks)))
        blocks = open_recording(saved(tmp_path / "log.csv", lines)).blocks()
        return [(reading.time_s, reading.rpm) for block in blocks for reading in block.car]

    clean = read("g", ",.")
    assert len(clean) == 19 and read(",g", marks) == clean

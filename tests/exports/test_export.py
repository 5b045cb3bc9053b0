import csv
import json
import math
import re
import stat
from operator import itemgetter
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cli.main import replay_main
from edge.core.calibration import Calibration
from edge.core.results import Alert
from edge.core.samples import Block, Fix
from edge.core.streams import FIXES
from edge.exports import FORMATS, gpx, plain_csv
from edge.exports.parquet import TABLES
from edge.store import queries
from edge.store.database import writing
from edge.store.edits import set_driver
from edge.store.labels import set_label
from edge.store.logbook_edits import set_purpose
from edge.store.rows import add_items
from tests.send.boxes import BOX, LAT_DEG, LON_DEG, UTC_S, box, store, trip, trip_uuid
from tests.store import drives

DOCS = Path(__file__).parents[2] / "docs"
GPX = {"": "http://www.topografix.com/GPX/1/1"}
AWKWARD_NAME = '=1+1 <b>&"é\uffff'


@pytest.fixture
def db(tmp_path):
    return tmp_path / "box.db"


@pytest.fixture
def export(edge, db, tmp_path):
    def run(name, *words, database=db):
        code, _, err = edge("export", "--db", database, "-o", f"{tmp_path}/{name}", *words)
        assert code == 0, err
        return tmp_path / name

    return run


@pytest.fixture
def replay(capsys):
    def run(*words):
        assert replay_main([*map(str, words), "--json"]) == 0
        result = json.loads(capsys.readouterr().out)
        return result["recordings"][0], result["trips"]

    return run


def assert_same_trip(copy, original):
    assert copy["distance_km"] == pytest.approx(original["distance_km"], rel=1e-3)
    assert copy["score"] == pytest.approx(original["score"], abs=1)
    assert copy["style"] == original["style"]
    assert [e["kind"] for e in copy["events"]] == [e["kind"] for e in original["events"]]
    for ours, theirs in zip(copy["events"], original["events"], strict=True):
        assert ours["peak_g"] == pytest.approx(theirs["peak_g"], abs=0.01)
        elapsed_s = theirs["time_s"] - original["start_s"]
        assert ours["time_s"] - copy["start_s"] == pytest.approx(elapsed_s, abs=0.2)


def test_the_csv_replays_to_the_same_trip(replay, export, db):
    _, (original,) = replay("--demo", "--db", db)
    path = export("trip.csv", "--trip", original["id"], "--format", "csv")
    recording, (copy,) = replay(path)
    assert len(original["events"]) > 2 and recording["skipped_rows"] == 0
    assert_same_trip(copy, original)
    assert copy["style_seconds"] == pytest.approx(original["style_seconds"], abs=5)
    assert copy["start_utc_s"] == pytest.approx(original["start_utc_s"], abs=0.5)
    header, first, *rest = csv.reader(path.read_text().splitlines())
    assert ",".join(header) == (
        "time_s,ax_g,ay_g,az_g,gx_dps,gy_dps,gz_dps,lat,lon,speed_kmh,course_deg,calibration"
    )
    assert first[11].startswith("forward ") and {row[11] for row in rest} == {""}
    assert all(row[1] for row in rest)


def test_a_real_drive_replays_to_the_same_trip(replay, export, db, real_data):
    _, (original,) = replay(real_data / "drives" / "town.csv", "--db", db)
    _, (copy,) = replay(export("trip.csv"))
    assert_same_trip(copy, original)


def test_a_range_of_the_boxs_own_trips_replays_from_one_file(replay, export, db, edge):
    for day in range(3):
        samples, boot = drives.samples(utc_s=UTC_S + day * 86_400), f"boot {day}"
        drives.record(db, drives.live(samples, boot), boot)
    drives.recorder(db, "boot 3").close()
    originals = json.loads(edge("trips", "--db", db, "--json")[1])["trips"]
    _, copies = replay(export("trips.csv", "--since", "2026-06-02T00:00Z"), "--no-models")
    for copy, original in zip(copies, originals[1:], strict=True):
        assert_same_trip(copy, original)


TIMES_S = st.lists(st.integers(0, 300), unique=True).map(
    lambda ticks: sorted(t / 100 for t in ticks)
)


@given(imu_s=TIMES_S, fixes_s=TIMES_S, cut_s=st.floats(0, 3))
def test_every_sample_and_fix_gets_one_row_in_time_order(imu_s, fixes_s, cut_s):
    imu = np.ones((len(imu_s), 7))
    imu[:, 0] = imu_s
    fixes = [Fix(time_s, time_s, 1.0, math.nan, math.nan) for time_s in fixes_s]
    early = [fix for fix in fixes if fix.time_s < cut_s]
    blocks = [Block(imu, early, cut_s), Block(imu[:0], fixes[len(early) :], 3)]
    channels, tables = plain_csv._channels([FIXES]), plain_csv._rows_in_order(blocks, [FIXES])
    text = b"".join(plain_csv._text(rows, channels) for rows in tables).decode()
    rows = list(csv.reader(text.splitlines()))
    times_s = [float(row[0]) for row in rows]
    assert times_s == sorted(times_s) and all(len(row) == 12 and not row[9] for row in rows)
    assert [float(row[0]) for row in rows if row[1]] == imu_s
    assert sorted(float(row[7]) for row in rows if row[7]) == fixes_s
    assert all(abs(float(row[7]) - float(row[0])) < 0.061 for row in rows if row[7])


def test_a_pruned_trip_is_refused_by_name_and_left_out_of_a_range(edge, db, tmp_path):
    with writing(box(db)) as connection:
        connection.execute("UPDATE trips SET raw_pruned = 1 WHERE id = 1")
    code, _, err = edge("export", "--db", db, "--trip", 1, "-o", tmp_path / "1.csv")
    assert code == 1 and "lost raw samples" in err and not (tmp_path / "1.csv").exists()
    code, _, err = edge("export", "--db", db, "--format", "csv", "-o", f"{tmp_path}/all/")
    assert code == 0 and "Left out 1" in err
    assert sorted(path.name for path in (tmp_path / "all").iterdir()) == [
        f"2026-06-0{n + 1}T0800Z-{trip_uuid(n)}.csv" for n in (1, 2)
    ]
    assert edge("export", "--db", db, "--trip", 1, "-o", tmp_path / "1.gpx")[0] == 0


@pytest.mark.parametrize(
    ("second", "cause"), [({"start_utc_s": None}, "dates"), ({"start_utc_s": UTC_S + 9}, "overlap")]
)
def test_trips_that_would_not_replay_from_one_csv_are_refused(edge, db, tmp_path, second, cause):
    store(db, trip(0), trip(1, **second))
    code, _, err = edge("export", "--db", db, "-o", tmp_path / "all.csv")
    assert code == 1 and cause in err and not (tmp_path / "all.csv").exists()


@pytest.mark.parametrize(
    ("forward", "up", "is_refused"),
    [((1, 0.04, 0), (0, 0, 1), False), ((0, 1, 0), (0, 0, 1), True), ((1, 0, 0), (0, 1, 0), True)],
)
def test_one_csv_holds_one_mount(edge, db, tmp_path, forward, up, is_refused):
    mounts = [None, Calibration((1, 0, 0), (0, 0, 1)), Calibration(forward, up)]
    store(db, *(trip(number, calibration=mount) for number, mount in enumerate(mounts)))
    _, _, err = edge("export", "--db", db, "-o", tmp_path / "all.csv")
    assert ("mounted differently on trips 2 and 3, by 90 degrees" in err) == is_refused
    assert (tmp_path / "all.csv").exists() != is_refused


def test_gpx_has_tracks_after_waypoints_and_names_as_text(export, db):
    gap = [(101, 1.0, 2.0), (102, 1.1, 2.0), (103, math.nan, math.nan), (140, 1.2, 2.0)]
    store(db, trip(0, track=gap, driver=AWKWARD_NAME), trip(1, start_utc_s=None))
    root = ElementTree.parse(export("all.gpx")).getroot()
    assert [child.tag.partition("}")[2] for child in root] == ["wpt"] * 4 + ["trk"] * 2
    dated, undated = root.findall("trk", GPX)
    assert AWKWARD_NAME[:-1] in dated.findtext("desc", namespaces=GPX)
    assert [len(segment) for segment in dated.findall("trkseg", GPX)] == [2, 1]
    point = dated.find("trkseg/trkpt", GPX)
    assert (point.attrib, point[0].text) == (
        {"lat": "1.000000", "lon": "2.000000"},
        "2026-06-01T08:00:01Z",
    )
    assert undated.find(".//time", GPX) is None


def test_street_names_come_with_the_maps_credit(export, db):
    credit = "© OpenStreetMap contributors"
    store(db, trip(0, judged_by={"map": "a1", "map_credit": credit}), trip(1))
    mapped, unmapped = ElementTree.parse(export("all.gpx")).getroot().findall("trk", GPX)
    assert credit in mapped.findtext("src", namespaces=GPX) and unmapped.find("src", GPX) is None
    for table in ("seconds", "events", "alerts"):
        schema = pq.read_schema(export("all.parquet", "--table", table))
        assert schema.metadata[b"map_credit"].decode() == credit


def test_geojson_has_longitude_first_and_is_cut_at_the_antimeridian(export, db):
    across = [(101 + i, -16.8, lon) for i, lon in enumerate((179.8, 179.9, -179.9, -179.8))]
    store(db, trip(0, driver=AWKWARD_NAME), trip(1, track=across))
    line, brake, speeding, cut, *_ = json.loads(export("all.geojson").read_text())["features"]
    assert line["geometry"]["type"] == "LineString"
    assert line["geometry"]["coordinates"][0] == brake["geometry"]["coordinates"]
    assert brake["geometry"]["coordinates"] == [LON_DEG, LAT_DEG]
    assert (line["properties"]["driver"], speeding["properties"]["peak_g"]) == (AWKWARD_NAME, None)
    assert [len(part) for part in cut["geometry"]["coordinates"]] == [2, 2]


def test_a_trip_without_gps_has_no_map(edge, db, tmp_path):
    store(db, trip(0, track=[(101, math.nan, math.nan)]))
    assert "no GPS positions" in edge("export", "--db", db, "-o", tmp_path / "x.gpx")[2]


@pytest.mark.parametrize("name", FORMATS)
def test_files_are_private(export, db, name):
    box(db, 1)
    assert stat.S_IMODE(export(f"trip.{name}").stat().st_mode) == 0o600
    assert stat.S_IMODE(export("new/", "--format", name).stat().st_mode) == 0o700


def test_a_failed_export_leaves_the_old_file(edge, export, db, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    box(db)
    path = export("all.gpx")
    before = path.read_bytes(), set(tmp_path.iterdir())
    monkeypatch.setattr(gpx, "segments", full_disk)
    assert edge("export", "--db", db, "-o", path)[0] == 1
    assert (path.read_bytes(), set(tmp_path.iterdir())) == before


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o box.db --format csv", "would overwrite a database"),
        ("-o x.txt", "choose a format"),
        ("-o x.gpx --table trips", "Parquet only"),
        ("-o x.gpx --trip 9", "no trip '9'"),
        ("-o x.gpx --since 2030-01-01", "no trips match"),
        ("-o x.gpx --trip 1 --since 2026-06-01", "not both"),
        ("-o lost/x.gpx", "lost/x.gpx"),
    ],
)
def test_bad_input_gets_one_line(edge, db, monkeypatch, words, cause):
    monkeypatch.chdir(box(db).parent)
    code, _, err = edge("export", "--db", db, *words.split())
    assert code == 1 and cause in err and err.count("\n") == 1


@pytest.mark.parametrize(("table", "rows"), [("seconds", 3), ("trips", 1), ("events", 2)])
def test_parquet_has_one_schema_whatever_is_unknown(export, db, table, rows):
    unknown = dict.fromkeys(("start_utc_s", "distance_m", "score", "driver"))
    store(db, trip(0), trip(1, **unknown))
    full, bare = (pq.read_table(export(f"{n}.parquet", n, "--table", table)) for n in (1, 2))
    assert full.schema == bare.schema == TABLES[table].schema
    assert full["box_id"].to_pylist() == [BOX] * rows and bare["driver"].null_count == rows
    manual = (DOCS / "export.md").read_text()
    assert [name for name in full.schema.names if f"`{name}`" not in manual] == []


def test_parquet_gives_labels_and_alerts(export, db):
    box(db, 2)
    with writing(db) as connection:
        set_label(connection, 1, "road", "urban")
        stored = queries.find_trip(connection, 1)
        set_label(
            connection, 1, "style", "aggressive", (stored["start_s"] + 1, stored["start_s"] + 2)
        )
        add_items(connection, 2, Alert, [Alert(1e6, "overspeed", "too fast", None, "High Street")])
    labels, alerts = (
        pq.read_table(export(f"{name}.parquet", "--table", name)).to_pylist()
        for name in ("labels", "alerts")
    )
    shown = itemgetter("kind", "value", "elapsed_s", "duration_s", "whole_trip")
    whole = ("road", "urban", 0, stored["duration_s"], 1)
    assert list(map(shown, labels)) == [whole, ("style", "aggressive", 1, 1, 0)]
    assert (labels[1]["trip_uuid"], labels[1]["time_utc"].timestamp()) == (
        stored["uuid"],
        UTC_S + 1,
    )
    assert (alerts[-1]["reason"], alerts[-1]["road_name"]) == ("too fast", "High Street")
    manual = (DOCS / "export.md").read_text()
    assert [name for name in labels[0] | alerts[0] if f"`{name}`" not in manual] == []

    with writing(db) as connection:
        set_purpose(connection, 2, "private")
    hidden = pq.read_table(export("alerts.parquet", 2, "--table", "alerts")).to_pylist()
    assert (hidden[-1]["reason"], hidden[-1]["road_name"]) == ("too fast", None)


@pytest.mark.parametrize(
    "words", ["trips", "trips --json", "trips --last 3 --json", "export --format geojson -o -"]
)
def test_long_lists_are_the_same_in_batches_of_any_size(edge, db, monkeypatch, words):
    store(db, *map(trip, (3, 0, 4, 1, 2)))
    _, at_once, _ = edge(*words.split(), "--db", db)
    monkeypatch.setattr(queries, "_TRIPS_IN_A_BATCH", 2)
    assert edge(*words.split(), "--db", db)[:2] == (0, at_once)
    if "--json" in words:
        listed = [each["id"] for each in json.loads(at_once)["trips"]]
        assert listed == [2, 4, 5, 1, 3][-3 if "--last" in words else 0 :]


def test_parquet_seconds_have_their_time_and_nulls(export, db):
    box(db, 1)
    first = pq.read_table(export("trip.parquet")).to_pylist()[0]
    assert (first["time_utc"].timestamp(), first["elapsed_s"]) == (UTC_S + 1, 1)
    assert (first["lat_deg"], first["speed_mps"], first["p_aggressive"]) == (LAT_DEG, 9, None)


def test_the_documented_fleet_query_on_repeated_exports(export, db, tmp_path, monkeypatch):
    words = ("fleet/trips/", "--format", "parquet", "--table", "trips")
    store(db, trip(0), trip(1, start_utc_s=None), trip(31), recording="drive.csv")
    export(*words)
    store(db, trip(1, score=None))
    with writing(db) as connection:
        set_driver(connection, 1, "driver B")
    export(*words, 2)
    export(*words, "--driver", "driver B")
    other = "00000000000b"
    car = store(tmp_path / "car.db", trip(0, other, distance_m=4000.0, score=50.0), box_id=other)
    export(*words, database=car)
    monkeypatch.chdir(tmp_path)
    view, query = re.findall(r"```sql\n(.*?)```", (DOCS / "fleet.md").read_text(), re.DOTALL)
    engine = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    engine.execute(view)
    assert engine.execute(query).fetchall() == [
        ("2026-06", other, 1, 4.0, 50.0, 50.0),
        ("2026-06", BOX, 2, 20.0, 20.0, 88.5),
        ("2026-07", BOX, 1, 10.0, 20.0, 88.5),
    ]


def test_a_folder_holds_one_table(edge, export, db):
    box(db, 1)
    folder = export("fleet/", "--format", "parquet")
    words = ("--format", "parquet", "--table", "trips", "-o", folder)
    assert "another table" in edge("export", "--db", db, *words)[2]


def test_a_foreign_file_in_the_folder_is_not_overwritten(edge, export, db):
    box(db, 1)
    (path,) = export("fleet/", "--format", "parquet").glob("*/*")
    path.write_text("notes")
    assert (
        "move it away"
        in edge("export", "--db", db, "--format", "parquet", "-o", path.parents[1])[2]
    )
    assert path.read_text() == "notes"

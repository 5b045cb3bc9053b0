import csv
import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from edge.cli import progress
from edge.simulation.vehicle import Sensors, Stretch, drive
from edge.store.database import reading
from edge.store.sql import scalar
from tests.recordings import forms
from tests.store.drives import made

PROGRAM = Path(sys.executable).with_name("edge-replay")


def other_drive(path, seed=1):
    return forms.plain(path, forms.blocks_of(forms.short_drive(seed=seed)))


def test_json_has_the_public_shape(replay, recording):
    results = replay(recording, "--json")
    facts = {"path": str(recording), "format": "plain", "imu_samples": 1780, "gps_fixes": 89}
    assert (facts | {"skipped_rows": 0}).items() <= results["recordings"][0].items()
    (trip,) = results["trips"]
    assert {"id", "duration_s", "score", "style", "road", "driver", "propensity"} <= set(trip)
    assert trip["distance_km"] == pytest.approx(forms.short_drive().distance_m / 1000, rel=0.01)
    (event,) = trip["events"]
    assert (event["kind"], event["peak_g"]) == ("harsh_brake", pytest.approx(0.56, abs=0.04))
    assert event["time_s"] == pytest.approx(56, abs=0.5)
    assert "harsh_brake" in [alert["kind"] for alert in trip["alerts"]]


def test_the_summary_says_what_was_assumed_and_stores_nothing(replay, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = forms.homemade(tmp_path / "log\x1b[2J.csv", forms.blocks_of(forms.short_drive()))
    text = replay(path)
    assert "0.95 km" in text and "harsh_brake" in text and "mirrored" in text
    assert "\x1b" not in text
    assert list(tmp_path.iterdir()) == [path]


def test_demo(replay):
    (trip,) = replay("--demo", "--json")["trips"]
    assert trip["style_seconds"]["aggressive"] > 30 and trip["alerts"]


def test_a_recording_is_stored_once_however_it_was_saved(replay, recording, tmp_path):
    database, copy = tmp_path / "trips.db", tmp_path / "copy.csv"
    copy.write_text(recording.read_text().replace(",", ";").replace(".", ","))
    trips = replay(recording, "--db", database, "--json")["trips"]
    assert "Already in" in replay(copy, "--db", database)
    assert replay("edge", "trips", "--db", database, "--json")["trips"] == trips
    assert "edge rejudge" in replay(copy, "--db", database, "--no-models")
    with reading(database) as db:
        assert scalar(db, "SELECT count(*) FROM raw_samples") > 0


def test_the_start_of_a_stored_recording_adds_no_trip(replay, recording, tmp_path):
    shorter = tmp_path / "shorter.csv"
    shorter.write_text("\n".join(recording.read_text().splitlines()[:1500]))
    trips = replay(recording, shorter, "--db", tmp_path / "trips.db", "--json")["trips"]
    assert [trip["id"] for trip in trips] == [1, 1]


def test_trace(replay, recording, tmp_path):
    replay(recording, "--trace", tmp_path / "trace.csv")
    rows = list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))
    at = {row["time_s"]: row for row in rows}
    assert len(rows) == pytest.approx(890, abs=1)
    assert float(at["10.00"]["long_mps2"]) == pytest.approx(1.7, abs=0.4)
    bend = [float(at["18.00"][name]) for name in ("speed_mps", "lat_mps2", "yaw_rps")]
    assert bend == pytest.approx([13.6, 2.0, 2.0 / 13.6], rel=0.2)
    assert (rows[0]["speed_mps"], rows[0]["style"]) == ("", "unknown")


def test_the_trace_has_the_models_probabilities(replay, tmp_path):
    replay("--demo", "--trace", tmp_path / "trace.csv")
    row = list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))[2000]
    chances = [float(row[f"p_{style}"]) for style in ("normal", "aggressive", "inattentive")]
    assert sum(chances) == pytest.approx(1, abs=1e-3)


def test_a_folder_goes_on_past_a_bad_file(replay, recording, tmp_path):
    (recording.parent / "bad.csv").write_text("a,b\n1,2\n")
    other_drive(recording.parent / "week 2" / "drive.csv")
    outputs = ("--trace", tmp_path / "traces", "--summary", tmp_path / "trips.csv")
    results = replay(recording.parent, *outputs, "--json", "--jobs", "1", code=1)
    assert [trip["id"] for trip in results["trips"]] == [1, 2]
    assert replay.errors.count("bad.csv") == 1 and "bad.csv" in results["refused"][0]["path"]
    assert len(list((tmp_path / "traces").iterdir())) == 2
    rows = list(csv.DictReader((tmp_path / "trips.csv").read_text().splitlines()))
    assert [row["harsh_brake_count"] for row in rows] == ["1", "1"]
    assert rows[0]["recording"] == str(recording)


def test_workers_give_what_one_process_gives(replay, recording, tmp_path):
    for seed in (1, 2):
        other_drive(recording.parent / f"{seed}.csv", seed)
    alone = replay(recording.parent, "--db", tmp_path / "a.db", "--json", "--jobs", "1")
    command = [PROGRAM, recording.parent, "--db", tmp_path / "b.db", "--json"]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == alone


def test_standard_input(replay, recording):
    data = gzip.compress(recording.read_bytes())
    piped = subprocess.run([PROGRAM, "-", "--json"], input=data, capture_output=True, check=True)
    (trip,) = json.loads(piped.stdout)["trips"]
    assert trip["uuid"] == replay(recording, "--json")["trips"][0]["uuid"]


def test_unrelated_logs_in_one_folder_are_replayed_apart(replay, tmp_path):
    forms.imu_and_nmea(tmp_path, forms.blocks_of(forms.short_drive()), clock_s=0)
    forms.nmea(tmp_path / "gps.log", forms.blocks_of(drive([Stretch(300)], start_speed_mps=20)))
    assert [r["format"] for r in replay(tmp_path, "--json")["recordings"]] == ["plain", "nmea"]


def test_a_name_is_not_a_formula_in_the_summary(replay, recording, monkeypatch):
    monkeypatch.chdir(recording.parent)
    replay(recording.rename("=1+1.csv"), "--summary", "trips.csv")
    assert "\n'=1+1.csv," in Path("trips.csv").read_text()


def test_report(replay, recording, tmp_path):
    replay(recording, "--report", tmp_path / "trip.html")
    assert "Harsh braking" in (tmp_path / "trip.html").read_text("utf-8")


def test_nothing_moves(replay, tmp_path):
    parked = forms.plain(
        tmp_path / "p.csv", forms.blocks_of(drive([Stretch(60)], Sensors(imu_hz=10)))
    )
    assert replay(parked, "--json", "--report", tmp_path / "trip.html")["trips"] == []
    assert "no trips" in replay.errors


@pytest.mark.parametrize(
    ("columns", "why"), [(range(7), "no GPS"), ((0, 7, 8), "no accelerometer")]
)
def test_what_cannot_be_known_is_unknown(replay, recording, columns, why):
    rows = [line.split(",") for line in recording.read_text().splitlines()]
    recording.write_text("\n".join(",".join(row[at] for at in columns) for row in rows))
    results = replay(recording, "--json")
    assert why in " ".join(results["recordings"][0]["notes"])
    assert [(trip["score"], trip["style"]) for trip in results["trips"]] == [(None, "unknown")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a recording"),
        (["nowhere.csv"], "nowhere.csv: No such file"),
        (["--demo", "--models", "nowhere"], "nowhere"),
        (["--demo", "--jobs", "0"], "--jobs"),
        (["drive.csv", "--trace", "drive.csv"], "would overwrite a recording"),
        (["drive.csv", "--db", "x", "--summary", "x"], "would overwrite another output"),
        (["drive.csv", "--report", "nowhere/trip.html"], "no folder nowhere"),
        (["--demo", "--db", "drive.csv"], "not a database"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(replay, recording, monkeypatch, words, cause):
    monkeypatch.chdir(recording.parent)
    before = recording.read_bytes()
    assert replay(*words, code=1) == ""
    assert cause in replay.errors and replay.errors.count("\n") == 1
    assert [path.read_bytes() for path in recording.parent.iterdir()] == [before]


def test_long_work_shows_progress_on_stderr(replay, recording, monkeypatch):
    monkeypatch.setattr(progress, "APPEARS_AFTER_S", 0)
    assert replay(recording, "--json")["trips"]
    assert "replaying" in replay.errors and "%" in replay.errors


@pytest.mark.parametrize("option", ["--trace", "--summary", "--report"])
@pytest.mark.parametrize("name", ["home.db", "home.db-wal", "link.csv", "torn.zip"])
def test_no_output_replaces_a_database_or_an_input(replay, recording, tmp_path, option, name):
    made(tmp_path / "home.db", 1)
    (tmp_path / "link.csv").hardlink_to(recording)
    (tmp_path / "torn.zip").write_bytes(b"PK")
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    source = tmp_path / name if name == "torn.zip" else recording
    replay(source, option, tmp_path / name, code=1)
    assert "would overwrite" in replay.errors
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_outputs_beside_the_recordings_are_not_replayed_next_time(replay, recording):
    folder = recording.parent
    words = (folder, "--trace", folder, "--summary", folder / "trips.csv", "--json")
    assert replay(*words) == replay(*words)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_no_worker_or_scratch_file_outlives_a_killed_replay(recording, tmp_path, how):
    for n in range(40):
        recording.with_stem(str(n)).hardlink_to(recording)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    command = [Path(sys.executable).with_name("edge-replay"), recording.parent]
    env = os.environ | {"TMPDIR": str(scratch), "PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        process.stdout.readline()
        process.send_signal(how)
        process.communicate(timeout=60)  # the workers hold the pipe open too
    if how == signal.SIGKILL:  # the next run clears up
        subprocess.run([command[0], recording], capture_output=True, env=env, check=True)
    # A folder that SIGKILL left empty may stay: it looks like one that is about to be used.
    assert not list(scratch.glob("*/*" if how == signal.SIGKILL else "*"))


def test_no_output_replaces_the_settings(replay, tmp_path):
    settings = tmp_path / "edge.toml"
    settings.write_text("[driving]")
    for words in (["--demo", "--summary"], ["edge", "export", "--format", "gpx", "-o"]):
        replay(*words, settings, "--config", settings, code=1)
        assert "overwrite the settings" in replay.errors

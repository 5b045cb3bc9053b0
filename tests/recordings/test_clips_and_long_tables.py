"""Drives that come in pieces: a file for each minute, or a row for each reading."""

import shutil
from datetime import UTC, datetime

import numpy as np
import pytest

from edge import api
from edge.recordings import open_recording
from edge.recordings.find import find_sources
from tests.recordings import forms


def clips(folder, form, spans_s, north_deg=0.0, name="clip"):
    """Named against the order of time."""
    folder.mkdir(exist_ok=True)
    whole, paths = forms.short_drive().samples, []
    for n, (start_s, end_s) in enumerate(spans_s):
        imu = whole.imu[(whole.imu[:, 0] >= start_s) & (whole.imu[:, 0] < end_s)]
        fixes = [
            fix._replace(lat_deg=fix.lat_deg + north_deg)
            for fix in whole.fixes
            if start_s <= fix.time_s < end_s
        ]
        part = forms.Block(imu, fixes, end_s)
        paths.append(form(folder / f"{name}{9 - n}.log", lambda part=part: [part]))
    return paths


@pytest.mark.parametrize("form", [forms.nmea, forms.gpx, forms.vbo, forms.spreadsheet])
def test_clips_give_the_samples_of_the_whole(tmp_path, blocks, form):
    paths = clips(tmp_path / "card", form, [(0, 30), (30, 60), (60, 99)])
    whole, joined = (
        open_recording(form(tmp_path / "whole", blocks)),
        open_recording(paths[0].parent),
    )
    assert (joined.imu_samples, joined.gps_fixes) == (whole.imu_samples, whole.gps_fixes)
    ours, true = (api.samples(recording).gps for recording in (joined, whole))
    assert ours["utc_s"] == pytest.approx(true["utc_s"], abs=0.7, rel=0)
    assert ours["lat_deg"].tolist() == true["lat_deg"].tolist()
    archive = shutil.make_archive(tmp_path / "card", "zip", tmp_path / "card")
    for given in ([archive], paths[::-1]):
        (source,) = find_sources(given)
        assert [file.label.name for file in source.files] == [path.name for path in paths]


@pytest.mark.parametrize(
    ("spans_s", "recordings"),
    [
        ([(0, 40), (32, 99)], 1),  # an event's clip begins before the event
        ([(0, 30), (55, 99)], 1),  # a tunnel
        ([(0, 2), (30, 99)], 2),  # it stood, and was switched off
        ([(0, 20), (0, 20)], 2),
    ],
)
def test_which_clips_continue(tmp_path, spans_s, recordings):
    assert len(find_sources(clips(tmp_path, forms.nmea, spans_s))) == recordings


def test_two_vehicles_clips_stay_apart(tmp_path):
    vans = [
        clips(tmp_path, forms.nmea, [(0, 40), (40, 99)], north_deg, name)
        for north_deg, name in ((0, "a"), (0.001, "b"))
    ]
    assert [[file.path for file in s.files] for s in find_sources([tmp_path])] == vans
    (far,) = clips(tmp_path, forms.nmea, [(40, 99)], 0.1, "c")
    assert len(find_sources([vans[0][0], far])) == 2


def readings():
    names = forms.PLAIN_HEADER.split(",")[1:]
    for time_s, *values in forms.rows_of(forms.short_drive().samples).tolist():
        for place, (name, value) in enumerate(zip(names, values, strict=True)):
            if not np.isnan(value):
                yield time_s + place / 10_000, name, value


@pytest.mark.parametrize(
    ("header", "time", "order"),
    [
        ("timestamp,signal,value (-)", lambda s: f"{forms.START_UTC_S + s:.4f}", 0),
        ("time_ms,Sensor Name,Reading", lambda s: f"{1000 * s:.1f}", 1),
        ("_time,_field,_value", lambda s: datetime.fromtimestamp(1.78e9 + s, UTC).isoformat(), 1),
        ("Time,Name,Value", lambda s: datetime.fromtimestamp(86_370 + s, UTC).time(), 0),
    ],
)
def test_a_row_for_each_reading(saved, header, time, order):
    rows = sorted(readings(), key=lambda reading: reading[order])
    recording = open_recording(saved([header, *(f"{time(s)},{n},{v}" for s, n, v in rows)]))
    imu = api.samples(recording).imu
    truth = forms.short_drive()
    assert imu["ax_mps2"] == pytest.approx(truth.samples.imu[:, 1], abs=1e-3)
    assert imu["gz_rps"] == pytest.approx(truth.samples.imu[:, 6], abs=1e-3)
    (trip,) = api.judge(recording).trips
    assert trip.summary.distance_m == pytest.approx(truth.distance_m, rel=0.02)
    assert [event.kind for event in trip.events] == ["harsh_brake"]


def test_a_row_for_each_sensor(saved):
    lines = ["time_s,sensor,x,y,z,unit"]
    for n in range(100):
        lines += [f"{n / 50},ACC,0,0.6,0.8,g", f"{n / 50 + 0.001},GYRO,0,0,0.5,rad/s"]
    imu = api.samples(open_recording(saved(lines))).imu
    assert (len(imu), imu["az_mps2"][9], imu["gz_rps"][9]) == pytest.approx((100, 7.845, 0.5), 1e-3)


def test_a_name_and_a_value_beside_a_track_make_no_long_table(saved):
    rows = [f"{t},{46 + t / 9000},2,dust,{t % 7}" for t in range(30)]
    assert open_recording(saved(["time_s,lat,lon,name,value", *rows])).format == "csv"


def test_readings_a_moment_apart_make_one_fix(saved):
    lines = ["time_s,description,value"]
    for t in range(60):
        lines += [f"{t},lat,{46 + t / 9000}", f"{t}.01,lon,2", f"{t}.02,speed,{44.5 + t % 2}"]
    gps = api.samples(open_recording(saved(lines))).gps
    assert gps["speed_mps"] * 3.6 == pytest.approx([44.5, 45.5] * 30)


def test_a_position_in_numbered_values_is_named_and_can_be_mapped(saved):
    lines = ["time_s,sensor,value1,value2,value3"]
    for n in range(100):
        lines += [f"{n / 50},ACC,0,0.6,0.8", f"{n / 50},GPS,{46 + n / 450_000},2,300"]
    assert "may be a position: GPS x, GPS y" in " ".join(open_recording(saved(lines)).notes)
    mapped = open_recording(saved(lines), ["lat=GPS x", "lon=GPS y"])
    assert api.samples(mapped).gps["lat_deg"][0] == 46


def long_lines():
    """Second `t` begins at line 2 + 5 t."""
    lines = ["time_s,signal,value,unit"]
    for t in range(40):
        lines += [f"{t},lat,{46 + t / 9000},deg", f"{t},lon,2,deg", f"{t},speed,44.5,km/h"]
        lines += [f"{t},rpm,2000", f"{t},status,OK"]
    return lines


@pytest.mark.parametrize(
    ("line", "row", "fault"),
    [
        (54, "10,speed,4x.5,km/h", "'4x.5' under speed (km/h)"),
        (55, "10,rpm,NO DATA", "'NO DATA' under rpm"),
        (54, "1o,speed,44.5,km/h", "'1o' under time_s"),
        (54, "10,speed,4", "3 cells where the header has 4"),
        (54, "10,speed,410,speed,44.5,km/h", "6 cells where the header has 4"),
        (55, '10,rpm,"20', "a quote is left open"),
    ],
)
def test_a_garbled_reading_is_skipped_and_its_line_named(saved, line, row, fault):
    lines = long_lines()
    assert open_recording(saved(lines)).skips == []
    lines[line - 1] = row
    recording = open_recording(saved(lines))
    (note,) = recording.skips
    assert f"1 row of saved.csv that could not be read, at line {line} ({fault}" in note
    assert api.samples(recording).gps["speed_mps"] * 3.6 == pytest.approx([44.5] * 40)


def test_an_impossible_reading_is_named_by_its_line_in_the_file(saved):
    lines = long_lines()
    lines[51] = "10,lat,460,deg"
    (note,) = open_recording(saved(lines)).skips
    assert note.endswith("of saved.csv with a missing or impossible value, at line 52")


def test_many_garbled_readings_are_refused(saved):
    lines = [line.replace(",2,", ",?,").replace("44.5", "?") for line in long_lines()]
    with pytest.raises(api.EdgeError, match="80 of 200 rows cannot be read, from line 3: '\\?'"):
        open_recording(saved(lines))


def test_readings_that_move_as_positions_are_named_and_can_be_mapped(saved):
    lines = ["time_s,signal,value"]
    for t in range(40):
        lines += [f"{t},Breite,{46.123456 + t / 9000:.6f}", f"{t},Laenge,2.654321"]
        lines += [f"{t},speed_kmh,44.5", f"{t},Kuehlwasser,88.5"]
    path = saved(lines)
    assert any("may be a position: Breite, Laenge;" in note for note in open_recording(path).notes)
    mapped = api.read(path, columns=["lat=Breite", "lon=Laenge"])
    assert api.samples(mapped).gps["lon_deg"] == pytest.approx([2.654321] * 40)


def test_a_refusal_lists_the_readings_that_are_not_known(saved):
    with pytest.raises(api.EdgeError, match=r"no column lat; .*'Breite \(deg\)'"):
        open_recording(saved([line.replace(",lat,", ",Breite,") for line in long_lines()]))


def test_a_mapped_sensor_keeps_its_own_rate_beside_the_gps(saved):
    names = {"ax": "IMU accel A", "ay": "IMU accel B", "az": "IMU accel C"}
    lines = long_lines()
    for step in range(400):
        for name, g in zip(names.values(), (0, 0, 1), strict=True):
            lines.append(f"{step / 10},{name},{g + step % 7 / 1000},")
    recording = api.read(saved(lines), columns=[f"{a}={name}:g" for a, name in names.items()])
    assert (recording.imu_samples, recording.gps_fixes) == (400, 40)

"""Dates and packed times: read rightly, or dropped with a word."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import api
from edge.recordings import open_recording
from edge.recordings.dates import Calendar, WrittenTimes
from tests.recordings import forms


def log(header, write, starts, seconds=100):
    moments = [start + timedelta(seconds=s) for start in starts for s in range(seconds)]
    rows = [f"{write(m)},{46 + n / 9000:.6f},2,44.5" for n, m in enumerate(moments)]
    return [f"{header},lat,lon,speed_kmh", *rows], [m.timestamp() for m in moments]


def at(month, day, hour=9, minute=30):
    return datetime(2024, month, day, hour, minute, tzinfo=UTC)


def utc_s(path):
    return api.samples(open_recording(path)).gps["utc_s"].tolist()


@pytest.mark.parametrize("pattern", ["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S", "%d/%m/%Y,%H:%M:%S"])
@pytest.mark.parametrize("days", [[(1, 31), (2, 5), (2, 9)], [(2, 5), (2, 9), (2, 13)]])
def test_one_date_anywhere_settles_the_order_of_all(saved, pattern, days):
    header = "Date,Time" if "," in pattern else "time"
    lines, true_s = log(header, lambda m: m.strftime(pattern), [at(*day) for day in days], 900)
    assert utc_s(saved(lines)) == true_s


APART = {
    "ISO": ("Date,Time", lambda m: f"{m:%Y-%m-%d,%H:%M:%S}"),
    "time first": ("Time,Date", lambda m: f"{m:%I:%M:%S %p,%d %b %Y}"),
    "a spreadsheet's": ("Date,Time", lambda m: f"{m:%Y-%m-%d 00:00:00,%H:%M:%S}"),
    "a day number": ("Date,Time", lambda m: f"{m.toordinal() - 693_594},{m:%H:%M:%S}"),
    "saved as floats": ("date,time", lambda m: f"{m:%d%m%y.0,%H%M%S}.0"),
    "all in parts": ("Year,Month,Day,Hour,Minute,Second", lambda m: f"{m:%y,%m,%d,%H,%M,%S}"),
    "all in one number": ("timestamp", lambda m: f"{m:%Y%m%d%H%M%S}"),
    "a date that turns late": (
        "date,time",
        lambda m: f"{m - timedelta(seconds=3):%d%m%y},{m:%H%M%S}",
    ),
    "a date that turns early": (
        "date,time",
        lambda m: f"{m + timedelta(seconds=3):%d%m%y},{m:%H%M%S}",
    ),
    "local time beside UTC": (
        "LOCAL DATE,LOCAL TIME,UTC DATE,UTC TIME",
        lambda m: f"{m + timedelta(hours=2):%Y/%m/%d,%H:%M:%S},{m:%Y/%m/%d,%H:%M:%S}",
    ),
    "dots": ("Datum,Uhrzeit", lambda m: f"{m:%d.%m.%Y,%H:%M:%S}"),
    "order in the header": ("Date (mm/dd/yyyy),Time", lambda m: f"{m:%m/%d/%Y,%H:%M:%S}"),
    "as NMEA": ("date,time", lambda m: f"{m:%d%m%y,%H%M%S}.00"),
    "hhmmsscc, no leading zeros": (
        "date,time",
        lambda m: f"{m.day}{m:%m%y},{int(f'{m:%H%M%S}00')}",
    ),
    "hhmmssmmm": ("GPS Date,GPS Time", lambda m: f"{m:%Y%m%d,%H%M%S}000"),
}


@pytest.mark.parametrize("form", APART)
@pytest.mark.parametrize("start", [at(5, 4), at(5, 4, 23, 59)], ids=["morning", "midnight"])
def test_a_date_in_a_column_of_its_own(saved, form, start):
    lines, true_s = log(*APART[form], [start])
    assert utc_s(saved(lines)) == true_s


def test_rows_from_before_the_gps_knew_the_date_are_left_out(saved):
    (header, *rows), true_s = log("Date,Time", lambda m: f"{m:%m/%d/%Y,%H:%M:%S}", [at(5, 14)])
    assert utc_s(saved([header, *["0/0/2000,0:0:0,0,0,0"] * 150, *rows])) == true_s


def test_a_counter_is_dated_by_the_date_and_time_beside_it(saved):
    rows = [
        f"{5000 + n * 100},2024-05-14,{at(5, 14) + timedelta(seconds=n // 10):%H:%M:%S},0,0,1,46,2"
        for n in range(300)
    ]
    first_s = utc_s(saved(["millis,Date,Time,ax_g,ay_g,az_g,lat,lon", *rows]))[0]
    assert first_s == pytest.approx(at(5, 14).timestamp(), abs=1)


def test_a_fast_log_in_hhmmss_has_no_gap_at_its_first_minute(saved):
    moments = [at(5, 14) + timedelta(seconds=n / 100) for n in range(7000)]
    path = saved(["time,ax_g,ay_g,az_g", *(f"{m:%H%M%S.%f},0,0,1" for m in moments)])
    assert np.diff(api.samples(open_recording(path)).imu["time_s"]).max() < 0.011


@pytest.mark.parametrize(
    ("header", "pattern", "said"),
    [
        ("Date,Time", "%d/%m/%Y,%H:%M:%S", "'04/05/2024' is ambiguous"),
        ("Date,Time", "%y-%m-%d,%H:%M:%S", "'24-05-04' is ambiguous"),
        ("Date,time_s", "%Y-%m-%d,%S", "'2024-05-04' has no time of day"),
    ],
)
def test_a_dropped_date_is_named(saved, header, pattern, said):
    path = saved(log(header, lambda m: m.strftime(pattern), [at(5, 4)], 50)[0])
    assert np.isnan(utc_s(path)).all()
    assert said in open_recording(path).notes[0]


@given(
    st.lists(st.dates(date(2000, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%y", "%y-%m-%d", "%Y/%m/%d", "%d%m%y"]),
)
def test_a_calendar_is_right_or_says_that_it_cannot_tell(days, pattern):
    written = [day.strftime(pattern) for day in days]
    calendar = Calendar(written)
    if calendar.order:
        assert [datetime.fromtimestamp(calendar.midnight_s(w), UTC).date() for w in written] == days
    else:
        assert "%y" in pattern or all(day.day <= 12 for day in days)


def test_a_uah_trip_is_dated_by_its_folder(tmp_path):
    folder = tmp_path / "20150701120000-1km-D9-NORMAL-SECONDARY"
    gps = api.samples(open_recording(forms.uah(folder, forms.blocks_of(forms.short_drive())))).gps
    noon_in_madrid_s = datetime(2015, 7, 1, 10, tzinfo=UTC).timestamp()
    assert gps["utc_s"] == pytest.approx(gps["time_s"] + noon_in_madrid_s, abs=1e-3)


@pytest.mark.parametrize(
    "form",
    [
        "2026-06-01T08:00:{}.{}Z",
        "2026-06-01 08:00:{},{}+02:00",
        '"01-Jun-2026 08:00:{}.{}"',
        "8:00:{}.{} PM 6/13/2026",
        "Mon Jun 01 08:00:{}.{} GMT+02:00 2026",
    ],
)
def test_a_written_time_means_the_same_whichever_came_before_it(form):
    parts = [("07", "5"), ("07", "50"), ("07", "062"), ("08", "0"), ("08", "x"), ("07", "2026")]
    cells = [form.format(*part) for part in parts]
    in_turn = list(map(WrittenTimes(cells, "time"), cells))
    alone = [WrittenTimes(cells, "time")(cell) for cell in cells]
    assert in_turn[2] - in_turn[0] == pytest.approx(0.062 - 0.5, abs=1e-6)
    assert in_turn[:4] + in_turn[5:] == alone[:4] + alone[5:]


_SHAPES = (
    "2026-06-01T08:00:{:02}.{}Z",
    ' "1 Jun 2026 9:59:{:02},{} PM CEST"',
    "1 févr. 2026 10:00:{:02}.{}",
    "23:59:{}:{}",
    "23:59:{:02}{:.0}",
    "no time {}{}",
)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(_SHAPES),
            st.integers(9, 10),
            st.lists(st.text("0159", min_size=1, max_size=11), min_size=1, max_size=6),
        ),
        min_size=1,
        max_size=5,
    )
)
def test_a_column_at_once_gives_the_same_times_as_cell_by_cell(runs):
    cells = [shape.format(second, part) for shape, second, parts in runs for part in parts]
    at_once = WrittenTimes(cells, "time").parse_all(np.array([cell.encode() for cell in cells]))
    np.testing.assert_array_equal(at_once, list(map(WrittenTimes(cells, "time"), cells)))


@pytest.mark.parametrize(
    ("above", "is_dated"),
    [
        ("# Recorded 1 June 2026 08:00:00", True),
        ("# Trip time: 00:00:30\n# Date: 2026-06-01\n# Time: 08:00", True),
        ("# start_time=1780300800", True),
        ("Log started 2026/06/01 08:00", True),
        ("// 2026-06-01 10:00:00 +02:00", True),
        ("# Firmware date: 2021-01-02 10:00:00\n# Video start: Mon, Jun 1 2026 08:00:00", True),
        ("# Export date: 2026-07-01 10:00:00", False),
        ("# End time: 2026-06-01 08:00:30", False),
        ("# Date: 2026-06-01", False),
    ],
)
def test_a_comment_gives_the_start(saved, above, is_dated):
    rows = [f"{t},{46 + t / 9000},2" for t in range(30)]
    gps = api.samples(open_recording(saved([above, "time_s,lat,lon", *rows]))).gps
    expected = forms.START_UTC_S if is_dated else float("nan")
    assert gps["utc_s"][0] == pytest.approx(expected, abs=0, nan_ok=True)


def test_a_comment_gives_the_day_to_times_of_day(saved):
    rows = [f"08:00:{t:02},{46 + t / 9000},2" for t in range(30)]
    recording = open_recording(saved(["# Date: 2026-06-01", "time,lat,lon", *rows]))
    assert api.samples(recording).gps["utc_s"][0] == forms.START_UTC_S


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("log_1772613660", "2026-03-04 08:41"),
        ("1772613660123-imu", "2026-03-04 08:41"),
        ("imu1772613660123456789", "2026-03-04 08:41"),
        ("2026-03-04 09-41-00 1772613660", "2026-03-04 08:41"),
        ("box 1500000042 2026-03-04 08-41-00", "2026-03-04 08:41"),
        ("trackLog-2026-Mar-04_08-41-00", "2026-03-04 08:41"),
        ("04-MAR-2026-08-12-00", "2026-03-04 08:12"),
        ("March 4, 2026 08.41.00 PM", "2026-03-04 20:41"),
        ("4sept2026_0841", "2026-09-04 08:41"),
        ("20260304084100", "2026-03-04 08:41"),
        ("2026-03-04T09-41-00+0100", "2026-03-04 08:41"),
        ("2026-03-04T03:41:00-05:00", "2026-03-04 08:41"),
        ("2026-03-04_08-41-00-0002", "2026-03-04 08:41"),
        ("van1_25.03.2026_10.11.00", "2026-03-25 10:11"),
        ("03-25-2026-10-11-00", "2026-03-25 10:11"),
        ("03_04_2026_08_41_00 1772613660", "2026-03-04 08:41"),
        ("van_1_13_2026_03_04_08_41_00", "2026-03-04 08:41"),
        ("2026-03-04 2026-03-05", None),
        ("2026-Feb-30_08-41-00", None),
        ("2026-Mar-04", None),  # the time of day is unknown
        ("04-market-2026_0841", None),
        ("356938035643809", None),
        ("9f1772613660c2", None),
    ],
)
def test_a_unix_time_or_a_month_in_the_name_dates_the_first_row(saved, name, start):
    rows = [f"{t},{46 + t / 9000},2" for t in range(30)]
    utc_s = api.samples(open_recording(saved(["time_s,lat,lon", *rows], f"{name}.csv"))).gps[
        "utc_s"
    ]
    true_s = datetime.fromisoformat(f"{start}Z").timestamp() if start else np.nan
    assert utc_s[0] == pytest.approx(true_s, abs=0.01, nan_ok=True)


def test_the_year_and_the_time_in_a_name_do_not_pass_for_its_date(saved):
    rows = [f"08:11:{t:02},{46 + t / 9000},2" for t in range(30)]
    recording = open_recording(saved(["time,lat,lon", *rows], "03-04-2026_08-11-00.csv"))
    assert np.isnan(api.samples(recording).gps["utc_s"]).all()
    assert "03-04-2026" in " ".join(recording.notes)


@pytest.mark.parametrize(
    "name", ["2026-Mar-04", "1772610060", "04.03.2026_08.11.00", "08-21-10-2026-03-04"]
)
def test_a_name_gives_the_day_to_rows_with_a_time_of_day(saved, name):
    rows = [f"08:41:{t:02},{46 + t / 9000},2" for t in range(30)]
    recording = open_recording(saved(["time,lat,lon", *rows], f"{name}.csv"))
    assert api.samples(recording).gps["utc_s"][0] == 1772613660
    assert "taken as UTC" in " ".join(recording.notes)

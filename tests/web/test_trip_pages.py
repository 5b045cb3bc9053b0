import json
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.incidents import pair_up
from edge.core.results import Alert
from edge.store import queries
from edge.store.database import open_to_write, reading, writing
from edge.store.edits import name_vehicle
from edge.store.labels import Label, set_label, trip_labels
from edge.store.sql import PAGE_BYTES
from tests.web.trips import BRAKE, MARKUP, START_S, add_full_trip, add_impact, add_trip, text_of

NO_LABELS = {"style": "", "road": "", "propensity": ""}


def listed(client, query=""):
    return [int(id) for id in re.findall(r'href="/trips/(\d+)"', client.get(f"/?{query}").text)]


def series(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page.text)[1])


def test_it_starts_before_the_database_exists(client, database):
    for path in ("/", "/trends", "/compare", "/week", "/impacts"):
        assert "No trips yet" in text_of(client.get(path))
    assert not database.exists()
    open_to_write(database, create=True).close()
    for path in ("/", "/trends", "/compare", "/week", "/impacts"):
        assert client.get(path).status_code == 200


def test_a_damaged_database_is_named_as_the_cause(client, database):
    database.write_text("not a database" * 100)
    assert "file is not a database" in text_of(client.get("/"))


@pytest.mark.parametrize("table", ["trips", "boxes"])
def test_a_damaged_page_gets_advice_and_leaves_live_and_settings_open(client, database, table):
    add_trip(database)
    with closing(sqlite3.connect(database)) as db:
        sql = "SELECT rootpage FROM sqlite_master WHERE tbl_name = ? AND rootpage"
        numbers = [number for (number,) in db.execute(sql, [table])]
    with database.open("r+b") as file:
        for number in numbers:
            file.seek((number - 1) * PAGE_BYTES)
            file.write(b"\xff" * PAGE_BYTES)
    page = client.get("/")
    assert page.status_code == 503 and "at its next start" in text_of(page)
    for path in ("/live", "/settings", "/settings/health"):
        assert client.get(path).status_code == 200, path


def test_an_impact_is_told_in_the_zone_of_its_trip_or_else_of_its_vehicle(client, database):
    add_trip(database, box="box0", time_zone="Europe/Berlin")
    add_trip(database, time_zone="America/New_York")
    abroad = add_trip(database, time_zone="America/Chicago", user_zone="America/Chicago")
    parked, driving = add_impact(database), add_impact(database, abroad)
    assert "23:00:00 EDT" in text_of(client.get(f"/impacts/{parked}"))
    assert "1 Jun 2026, 23:00" in text_of(client.get("/impacts"))
    page = text_of(client.get(f"/impacts/{driving}"))
    assert "22:00:00 CDT" in page and "times in America/Chicago" in page
    assert "times in America/Chicago" in text_of(client.get(f"/trips/{abroad}"))


def test_the_list_is_filtered(client, database):
    add_trip(database, "2026-06-01 08:00", driver="driver A", alert_count=2)
    add_trip(database, "2026-06-02 23:30", driver="driver B", box="box2", style="aggressive")
    add_trip(database, "2026-06-03 08:00", power_lost_count=1)
    assert listed(client) == [3, 2, 1]
    assert listed(client, "from=2026-06-02&to=2026-06-02&driver=&vehicle=") == [2]
    assert listed(client, "driver=driver A") == [1]
    assert listed(client, "driver=' OR 1 --") == []
    assert listed(client, "vehicle=box2") == [2]
    for only, trips in {
        "beeps": [1],
        "aggressive": [2],
        "unplugged": [3],
        "no-driver": [3],
    }.items():
        assert listed(client, f"only={only}") == trips


def test_days_and_times_are_the_readers(client, database):
    add_trip(database, "2026-06-02 23:30")
    client.set_cookie("edge_zone", "Europe/Paris")
    assert listed(client, "from=2026-06-03") == [1]
    assert "Wed 3 Jun 2026, 01:30–01:35" in text_of(client.get("/trips/1"))
    for nonsense in ("../../etc/passwd", "Nowhere", "Europe", "x" * 500):
        client.set_cookie("edge_zone", nonsense)
        assert "the box's own zone" in text_of(client.get("/"))


def test_pages_hold_every_trip_once_and_keep_the_filter(client, database, monkeypatch):
    monkeypatch.setattr("edge.web.pages.trips.TRIPS_A_PAGE", 2)
    for _ in range(3):
        add_trip(database, driver="A")
    assert listed(client, "page=1") + listed(client, "page=2") == [3, 2, 1]
    assert listed(client, f"page={10**30}") == [1]
    assert 'href="/?page=2&amp;driver=A"' in client.get("/?driver=A").text


@pytest.mark.parametrize("path", ["/?from=soon", "/?to=9999-12-31", "/week?of=0001-01-01"])
def test_a_bad_date_is_explained(client, database, path):
    add_trip(database)
    response = client.get(path)
    assert response.status_code == 400
    assert "must be a date such as" in response.text


def test_unplugged_stretches_are_shown(client, database):
    add_trip(database, moved_unrecorded=True, start_jump_m=12_300, power_lost_count=2)
    add_trip(database, start_jump_m=40)
    for path in ("/", "/trips/1"):
        assert "Moved 12.3 km with the box off" in text_of(client.get(path))
        assert "Lost power while moving, 2 times" in text_of(client.get(path))
    assert "Unplugged" not in text_of(client.get("/trips/2"))


def test_a_trip_is_shown_whole(client, database):
    add_impact(database, add_full_trip(database, driver="driver A"))
    text = text_of(client.get("/trips/1"))
    for words in (
        "Score 80 Score Braking 91 Acceleration 92 Cornering 93 Speed 94 Attention 95",
        "Distance 6.0 km Time 5 min Top speed 72 km/h Beeps 2",
        "Style Normal Driver driver A",
        "Road Secondary Propensity Conservative",
        "Harsh braking beeped · 08:00:50 Braked at 0.50 g from 72 km/h",
        "Swerve 08:03:20 Swerved",
        "Inattentive driving beeped · 08:04:20 Steering wander 2.4× normal for 70 s",
        "No GPS for 12 s from 08:00:20",
        "Impact at 08:02:00 A knock of 3.5 g",
    ):
        assert words in text


@pytest.mark.parametrize(
    ("lacks", "words"),
    [
        ({"gps": False, "km": None, "score": None}, "no GPS positions"),
        ({"imu": False}, "Forward and sideways g are not known"),
        ({"when": None}, "Harsh braking beeped · 0:50"),
        ({"start_utc_s": 1e18}, "date unknown"),
        ({"state": "moving"}, "has not been closed"),
        ({"raw_pruned": True}, "there is no CSV"),
        ({"seconds": 0, "summary_only": True}, "Only this trip's summary"),
        ({"driver_status": "unrecognised"}, "Driver Unrecognised"),
        ({"recognised_driver": "A", "driver_confidence": 0.87}, "A a guess"),
    ],
)
def test_what_a_trip_lacks_is_said(client, database, lacks, words):
    add_full_trip(database, **lacks)
    assert words in text_of(client.get("/trips/1"))
    for path in ("/trips/1", "/", "/trends", "/compare", "/week", "/trips/1/report"):
        response = client.get(path)
        assert response.status_code == 200
        assert not re.search(r"\bNone\b(?! were)|\bnan\b", text_of(response)), path


def test_an_unknown_score_is_not_zero(client, database):
    add_trip(database, km=None, score=None)
    text = text_of(client.get("/trips/1"))
    assert "There is no score" in text
    assert "Score" not in text and "Distance" not in text


def test_a_route_across_the_date_line_stays_in_one_piece(client, database):
    add_full_trip(database, lon_deg=180)
    longitudes = series(client.get("/trips/1"))["lon"]
    assert max(longitudes) - min(longitudes) < 0.05


@given(st.lists(st.integers(0, 60), unique=True), st.lists(st.integers(0, 60), unique=True))
def test_no_event_or_beep_is_lost_in_pairing_them(event_times_s, beep_times_s):
    events = [BRAKE._replace(time_s=time_s) for time_s in event_times_s]
    incidents = pair_up(events, [Alert(time_s, BRAKE.kind, "beep") for time_s in beep_times_s])
    assert [each.time_s for each in incidents if each.event] == sorted(event_times_s)
    assert sorted(time_s for each in incidents for time_s in each.beeps_s) == sorted(beep_times_s)


def test_driver_and_labels_are_set_and_taken_off(client, database):
    add_full_trip(database, recognised_driver="driver B")
    stretch = Label("road", "urban", START_S, START_S + 60)
    with writing(database) as db:
        set_label(db, 1, "road", "urban", stretch[2:])

    def stored():
        with reading(database) as db:
            return queries.find_trip(db, 1)["driver"], trip_labels(db, 1)

    form = NO_LABELS | {"driver": " Zoë ", "style": "aggressive"}
    page = client.post("/trips/1", data=form, follow_redirects=True)
    assert stored() == ("Zoë", [Label("style", "aggressive"), stretch])
    assert re.findall(r'value="(\w+)" selected', page.text) == ["aggressive"]
    assert "Road: urban 08:00:00–08:01:00" in text_of(page)

    refused = client.post("/trips/1", data=form | {"driver": "other", "road": "moon"})
    assert (refused.status_code, stored()[0]) == (400, "Zoë")
    client.post("/trips/1", data=NO_LABELS | {"driver": ""})
    assert stored() == ("driver B", [stretch])


def test_a_deleted_trip_leaves_no_trace_while_the_box_holds_the_database(client, database):
    add_impact(database, add_full_trip(database, driver="only here"))
    add_trip(database)
    with writing(database) as box:
        box.execute("UPDATE trips SET revision = 2")  # so that the log holds the trip too
        assert "was deleted" in client.post("/trips/1/delete", follow_redirects=True).text
        on_disk = b"".join(path.read_bytes() for path in database.parent.iterdir())
    for secret in (b"only here", BRAKE.reason.encode(), b"a knock"):
        assert secret not in on_disk
    assert listed(client) == [2]
    assert client.get("/trips/1").status_code == 404


def test_pages_neither_wait_for_the_box_nor_hold_it_up(client, database):
    add_full_trip(database)
    with writing(database) as box:
        box.execute("BEGIN IMMEDIATE")
        box.execute("UPDATE trips SET score = 12")
        assert "Score 80" in text_of(client.get("/trips/1"))
        with client.get("/trips/1/export/gpx"):  # a download that the phone has yet to read
            box.execute("COMMIT")
            is_blocked, *_ = box.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert not is_blocked


def test_parked_impacts_are_listed_shown_and_deleted(client, database):
    add_impact(database)
    add_impact(database, when=None)
    add_impact(database, add_trip(database))
    assert "2 impacts outside a trip" in text_of(client.get("/"))
    assert "1 impact outside a trip" in text_of(client.get("/week"))
    listed_text = text_of(client.get("/impacts"))
    assert "Tue 2 Jun 2026, 03:00 3.5 g Unnamed vehicle Date unknown" in listed_text
    trace = series(client.get("/impacts/1"))
    assert (trace["time_s"][0], trace["time_s"][1000], trace["x_g"][1000]) == (-10, 0, -3.5)
    client.post("/impacts/1/delete")
    assert client.get("/impacts/1").status_code == 404


def test_every_download_that_is_offered_works(client, database):
    add_full_trip(database)
    add_full_trip(database, gps=False, raw_pruned=True)

    def offered(trip_id):
        return re.findall(
            rf'href="(/trips/{trip_id}/[\w/]+)"', client.get(f"/trips/{trip_id}").text
        )

    assert set(offered(2)) <= {"/trips/2/report", "/trips/2/export/parquet"}
    files = {}
    for link in offered(1):
        with client.get(link) as response:
            assert response.status_code == 200, link
            files[response.headers["Content-Disposition"].partition("=")[2]] = response.data
    assert files["trip-1.html"].startswith(b"<!doctype html>")
    assert b"time_s,ax_g" in files["trip-1.csv"]
    assert b"<trkpt" in files["trip-1.gpx"]
    assert json.loads(files["trip-1.geojson"])["features"]
    assert "disk space" in client.get("/trips/2/export/csv").text
    assert client.get("/trips/1/export/exe").status_code == 404


def test_text_stays_text_on_every_page(client, database):
    words = dict.fromkeys(("driver", "box", "recording", "style", "road", "propensity"), MARKUP)
    add_impact(database, add_full_trip(database, **words), reason=MARKUP)
    add_impact(database, reason=MARKUP)
    with writing(database) as db:
        name_vehicle(db, "box1", MARKUP)
        db.execute("UPDATE events SET reason = ?1, kind = ?1", (MARKUP,))
        db.execute("UPDATE seconds SET style = ?", (MARKUP,))
    paths = ("/", "/trips/1", "/trips/1/report", "/trends", "/compare", "/week", "/impacts/2")
    for path in paths:
        page = client.get(path, query_string={"driver": MARKUP})
        assert MARKUP in text_of(page), path
        assert "<img src=x" not in page.text, path

import json
import re
import time
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.store import edits, filing, labels, queries
from edge.store.database import reading, writing
from edge.store.labels import Label
from edge.store.sql import select
from tests.store.drives import add_trip, errand, made, record, recorder, stored

DATABASE_PAGE = (Path(__file__).parents[2] / "docs" / "database.md").read_text


@pytest.fixture(autouse=True)
def ten_hours_behind_utc(monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Honolulu")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def ids(edge, *words):
    return [trip["id"] for trip in json.loads(edge("trips", "--json", *words))["trips"]]


def test_the_list_is_in_local_time_and_oldest_first(path, edge):
    made(path)
    header, *lines = edge("trips").splitlines()
    assert header.split()[:3] == ["id", "start", "km"]
    assert lines[0].split()[:8] == ["1", "2026-05-31", "22:00", "HST", "1.50", "0:10", "88", "1"]
    assert len(lines) == 3


def test_filters(path, edge):
    made(path)
    edge("label", 1, 3, "--driver", "driver A", "--vehicle", "van 1")
    assert ids(edge, "--since", "2026-06-01") == [2, 3]
    assert ids(edge, "--until", "2026-06-01") == [1, 2]
    assert ids(edge, "--until", "2026-06-01T21:00") == [1]
    assert ids(edge, "--driver", "driver A", "--last", 1) == [3]
    assert ids(edge, "--vehicle", "van 1") == [1, 2, 3]
    assert "no driver is named" in edge("trips", "--driver", "' OR 1 --", fails=True)
    assert ids(edge, "0001-made", "last") == [2, 3]


def test_one_trip_in_full(path, edge):
    record(path, errand()[:90])
    recorder(path, "boot 2").close()
    text = edge("trips", 1)
    assert re.search(r"Alerts\n +0:2\d +harsh_brake", text)
    assert "lost while moving" in text
    assert "unplugged" in edge("trips")
    (trip,) = json.loads(edge("trips", "--json"))["trips"]
    assert trip["distance_km"] == pytest.approx(1.5, abs=0.1)
    assert [(e["kind"], round(e["peak_g"], 1)) for e in trip["events"]] == [("harsh_brake", 0.6)]


def test_what_is_not_known_is_never_zero(path, edge):
    with writing(path, create=True) as db:
        add_trip(db, "blind", start_utc_s=None, distance_m=None, score=None, max_speed_mps=None)
    assert "no date  unknown  0:10  unknown" in edge("trips")
    assert "unknown distance" in edge("trips", 1)
    (trip,) = json.loads(edge("trips", "--json"))["trips"]
    assert trip["distance_km"] is trip["score"] is trip["driver"] is None


def test_stored_text_cannot_steer_the_terminal(path, edge):
    with writing(path, create=True) as db:
        add_trip(db, "from elsewhere", driver="\x1b[2J{0}\nZoë")
    for text in (edge("trips"), edge("trips", 1)):
        assert r"\x1b[2J{0}\nZoë" in text


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["trips", "9" * 30], "no trip"),
        (["trips", "\udcff"], "no trip"),
        (["trips", "--since", "Tuesday"], "not a date"),
        (["trips", "--since", "2026-06-03", "--until", "2026-06-01"], "is after"),
        (["trips", "--last", "0"], "--last"),
        (["trips", "1", "--since", "2026-06-01"], "not both"),
        (["label", "--style", "normal"], "name a trip"),
        (["label", "1", "--style", "normal", "--from", "1:99"], "not a time"),
        (["label", "1", "--style", "normal", "--from", "30"], "within the trip's 10 s"),
        (["label", "1", "--propensity", "normal", "--to", "5"], "whole trip"),
        (["label", "1", "--driver", "driver A", "--to", "5"], "--style or --road"),
        (["label", "1", "--style", "normal", "--driver", "x" * 81], "80 characters"),
        (["label", "1", "9", "--style", "normal"], "no trip '9'"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(path, edge, words, cause):
    before = stored(made(path))
    assert cause in edge(*words, fails=True)
    assert stored(path) == before


def test_labels_reach_training_on_the_trips_clock(path, edge):
    made(path)
    edge("label", 2, "--style", "normal", "--road", "urban", "--driver", "driver A")
    edge("label", 2, "--style", "aggressive", "--from", "0:02")
    assert "0:06-0:10   style  aggressive" in edge(
        "label", 2, "--style", "none", "--from", 4, "--to", 6
    )
    with reading(path) as db:
        ((trip, found),) = labels.labelled_trips(db)
    assert (trip["id"], trip["driver"]) == (2, "driver A")
    assert found == [
        Label("road", "urban"),
        Label("style", "normal"),
        Label("style", "aggressive", 102, 104),
        Label("style", "aggressive", 106, 110),
    ]
    assert edge("label", 2, "--clear", "--driver", "") == "Trip 2: no driver set\n  no labels\n"


stretches = st.tuples(st.sampled_from(["normal", "aggressive", None]), *[st.integers(1, 5)] * 2)


@given(st.lists(stretches, max_size=6))
def test_the_newest_label_of_a_second_is_the_one_that_holds(tmp_path_factory, changes):
    expected = {}
    with writing(tmp_path_factory.mktemp("labels") / "t.db", create=True, durable=False) as db:
        add_trip(db, "trip")
        for value, start, length in changes:
            labels.set_label(db, 1, "style", value, (100 + start, 100 + start + length))
            expected |= dict.fromkeys(range(100 + start, 100 + start + length), value)
        found = labels.trip_labels(db, 1)
    held = [
        (t, label.value) for label in found for t in range(int(label.start_s), int(label.end_s))
    ]
    assert held == sorted(item for item in expected.items() if item[1])


def test_a_corrected_trip_stops_teaching_the_wrong_driver(path, edge):
    with writing(made(path)) as db:
        signature = {"gps slow": [200, 1, 1, 1, 1, 1]}
        for name in ("driver A", "driver B"):
            edits.save_driver(db, name, json.dumps({"0000-made-trip": signature}))
        edge("label", 1, "--driver", "driver B")
        assert list(edits.driver_profiles(db)) == ["driver B"]


def test_a_new_judgement_keeps_what_the_user_said(path, edge):
    record(path, errand())
    recorder(path, "boot 2").close()
    edge("label", 1, "--style", "normal", "--driver", "driver A")
    (before,) = stored(path)
    update = [update for result in errand() for update in result.trips][-1]
    judged = replace(update.trip, score=12.0, driver="driver B", start_utc_s=None)
    with writing(path) as db:
        filing.replace_judgement(db, 1, judged, update.seconds, [], [])
        trip = queries.find_trip(db, 1)
        assert labels.trip_labels(db, 1) == [Label("style", "normal")]
    assert (trip["score"], trip["event_count"], trip["recognised_driver"]) == (12, 0, "driver B")
    assert trip["revision"] == before["revision"] + 1
    assert all(trip[key] == before[key] for key in ("uuid", "driver", "state", "start_utc_s"))


def test_a_backup_taken_on_the_road_is_one_private_file_that_restores(path, edge, tmp_path):
    box, folder = recorder(path), tmp_path / "backups"
    for result in errand()[:70]:
        box.write(result)
    folder.mkdir()
    assert "Copied 1 trip " in edge("backup", folder)
    box.close()
    (copy,) = folder.iterdir()
    assert copy.stat().st_mode & 0o077 == 0
    recorder(copy, "boot 2").close()
    assert stored(copy)[0]["end_s"] >= 69


def test_a_backup_replaces_nothing_by_accident(path, edge, tmp_path):
    other = made(tmp_path / "other.db", 1)
    assert "no such database" in edge("backup", other, "--force", fails=True)
    made(path)
    assert "--force" in edge("backup", other, fails=True)
    assert "in use" in edge("backup", path, "--force", fails=True)
    assert "no such folder" in edge("backup", tmp_path / "nowhere" / "copy.db", fails=True)
    assert len(stored(other)) == 1
    edge("backup", "-o", other, "--force")
    assert len(stored(other)) == 3
    assert sorted(file.name for file in tmp_path.iterdir()) == ["other.db", "trips.db"]


def test_the_documented_queries_run(path, edge):
    record(path, errand()[:90])
    recorder(path, "boot 2").close()
    edge("label", 1, "--driver", "driver A")
    with reading(path) as db:
        blocks = re.findall(r"```sql\n(.*?)```", DATABASE_PAGE(), re.DOTALL)
        by_driver, hardest, unplugged, by_road = (select(db, sql) for sql in blocks)
    km = stored(path)[0]["distance_m"] / 1000
    assert by_driver[0]["events_per_100_km"] == pytest.approx(100 / km, abs=0.1)
    assert hardest[0]["peak_g"] == pytest.approx(0.6, abs=0.05)
    assert [trip["id"] for trip in unplugged] == [1]
    assert sum(row["km"] for row in by_road) == pytest.approx(km, abs=0.2)


def test_every_table_and_column_is_documented(path):
    page = DATABASE_PAGE()
    with reading(made(path)) as db:
        sql = (
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c"
            " WHERE t.type = 'table' AND t.name NOT LIKE '%sqlite%'"
        )
        names = {name for pair in db.execute(sql) for name in pair}
    assert {name for name in names if f"`{name}`" not in page} == set()

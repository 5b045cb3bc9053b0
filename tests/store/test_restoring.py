"""A restore loses nothing, and leaves no copy that deleting would miss."""

import pytest

from edge.config import Config
from edge.store import deletion, history, rows
from edge.store.backup import back_up, restore
from edge.store.database import reading, writing
from edge.store.sql import scalar, select
from tests.send.boxes import box, store, trip, trip_uuid
from tests.store.drives import errand, recorder, stored


@pytest.fixture
def config(path):
    return Config.from_table({"storage": {"database": path}})


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backup.db"


def test_later_trips_stay_and_once_deleted_are_in_no_file(path, config, backup):
    box(path, 2)
    back_up(config, backup)
    store(path, trip(2), trip(3))
    with writing(path) as db:
        deletion.delete(db, [1, 4])
        db.execute("INSERT INTO drivers VALUES ('driver B', '{}')")
    restore(config, backup)
    assert [each["uuid"] for each in stored(path)] == [trip_uuid(n) for n in range(3)]
    with writing(path) as db:
        assert [rows.was_deleted(db, trip_uuid(n)) for n in (0, 3)] == [False, True]
        assert scalar(db, "SELECT name FROM drivers") == "driver B"
        deletion.delete(db, [3])
    assert list(path.parent.iterdir()) == [path]
    assert trip_uuid(2).encode() not in path.read_bytes()


def test_the_private_rules_of_both_hold_for_every_box(path, config, backup, edge):
    box(path, 1, "00000000000b")
    edge("rules", "add", "private", "--days", "sun")
    back_up(config, backup)
    path.unlink()
    box(path, 1)
    edge("rules", "add", "private", "--days", "sat")
    restore(config, backup)
    with reading(path) as db:
        rules = select(db, "SELECT * FROM purpose_rules")
        assert [rule["box_ids"] for rule in rules] == [None, None]
        assert all(history.was_edited_here(db, rule["uuid"]) for rule in rules)


@pytest.mark.parametrize("backed_up_after_s", [0, 50])
def test_a_trip_under_way_is_kept_whole_and_closed(path, config, backup, backed_up_after_s):
    recording = recorder(path)
    for second, result in enumerate(errand()[:70]):
        if second == backed_up_after_s:
            back_up(config, backup)
        recording.write(result)
    recording.close()
    restore(config, backup)
    (kept,) = stored(path)
    assert kept["end_s"] >= 69 and kept["state"] in ("parked", "power_lost")


def test_a_database_that_cannot_be_read_is_set_aside(path, config, backup):
    box(path, 2)
    back_up(config, backup)
    path.write_bytes(b"x" * 9000)
    restore(config, backup)
    assert len(stored(path)) == 2
    assert path.with_name("trips.damaged-1.db").read_bytes() == b"x" * 9000

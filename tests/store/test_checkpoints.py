"""The write-ahead log stays short, and no writer can restart it during a checkpoint."""

import sqlite3
from contextlib import closing

from edge.store import deletion, edits, sql
from edge.store.database import writing
from tests.store.drives import add_trip, made, samples, stored


def watch_checkpoints(db, path):
    """A list that says, for each checkpoint, whether another writer could have got in."""
    was_unlocked = []

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(path, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    was_unlocked.append(True)
                except sqlite3.OperationalError:
                    was_unlocked.append(False)

    db.set_trace_callback(try_to_write)
    return was_unlocked


def test_every_checkpoint_runs_under_the_write_lock(path):
    imu = samples().imu
    with writing(path, create=True) as db:
        assert sql.scalar(db, "PRAGMA wal_autocheckpoint") == 0
        was_unlocked = watch_checkpoints(db, path)
        for day in range(40):
            add_trip(db, f"trip {day}", day=day, imu=imu)
            assert sql.log_bytes(db) < 1.2 * sql.LOG_LIMIT_BYTES
        while_writing = len(was_unlocked)
        deletion.delete_trip(db, 1)
    assert 0 < while_writing < len(was_unlocked) < 10
    assert not any(was_unlocked)


def test_a_long_delete_lets_another_writer_in_between_its_trips(path, monkeypatch):
    seen = []

    def write_meanwhile(_):
        with writing(path) as other:
            edits.name_vehicle(other, "another box", "van 2")
        seen.append(len(stored(path)))

    monkeypatch.setattr(sql, "_TURN_S", 0)
    monkeypatch.setattr(sql.time, "sleep", write_meanwhile)
    with writing(made(path)) as db:
        deletion.delete(db, [1, 2, 3])
    assert seen[:2] == [2, 1]

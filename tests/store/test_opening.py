import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from edge.core.errors import EdgeError
from edge.store import schema
from edge.store.database import reading, writing
from edge.store.sql import scalar
from tests.store.drives import add_trip, later_format, made, recorder, stored

OURS = f"PRAGMA application_id = {schema.APPLICATION_ID}"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CREATE TABLE recipes (name)", "another program's"),
        (f"{OURS}; PRAGMA user_version = {schema.FORMAT + 1}", "newer"),
    ],
)
def test_a_database_that_is_not_ours_to_change_is_refused_untouched(path, edge, sql, cause):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)
    before = contents(path.parent)
    assert cause in edge("trips", fails=True)
    assert cause in edge("label", 1, "--style", "normal", fails=True)
    assert cause in recorder(path).fault
    assert contents(path.parent) == before


def test_a_missing_or_wrong_file_is_named_and_left_alone(path, edge):
    assert "no such database; name one with --db" in edge("trips", fails=True)
    assert "no such database" in edge("delete", 1, fails=True)
    assert not path.exists()
    path.write_text("time_s,ax_g\n" * 50)
    assert "not a database" in edge("delete", 1, fails=True)
    assert contents(path.parent) == {"trips.db": b"time_s,ax_g\n" * 50}


def test_an_older_format_is_read_as_it_is_and_upgraded_by_a_writer(path, monkeypatch):
    before = contents(made(path).parent)
    later_format(monkeypatch, "trips", "weather TEXT DEFAULT 'dry'")
    assert [trip["weather"] for trip in stored(path)] == ["dry"] * 3
    assert contents(path.parent) == before
    with writing(path) as db:
        assert scalar(db, "PRAGMA user_version") == schema.FORMAT


def test_a_failed_migration_changes_nothing(path, monkeypatch):
    made(path)
    with monkeypatch.context() as patch:
        later_format(patch, "trips", "weather TEXT", in_old_rows="nonsense")
        with pytest.raises(EdgeError), writing(path):
            pass
    assert ["weather" in trip for trip in stored(path)] == [False] * 3


def test_a_reader_cannot_write(path):
    with reading(made(path)) as db, pytest.raises(sqlite3.OperationalError, match="readonly"):
        db.execute("DELETE FROM trips")


@pytest.mark.parametrize("copied", [[], ["-wal"], ["-wal", "-shm"]])
def test_a_read_only_copy_can_be_listed(path, copied):
    with tempfile.TemporaryDirectory() as name, writing(made(path)) as db:
        add_trip(db, "only in the log", day=9)
        copy = Path(name) / "copy.db"
        for suffix in ("", *copied):
            Path(shutil.copy(Path(f"{path}{suffix}"), Path(f"{copy}{suffix}"))).chmod(0o444)
        copy.parent.chmod(0o555)
        # In a process of its own, which gives up root, since root may write anywhere.
        script = (
            "import os, sys, pathlib, urllib.parse\n"  # Python itself may live in root's home
            "from edge.store import database, queries\n"
            "if os.getuid() == 0: os.setuid(65534)\n"
            "with database.reading(pathlib.Path(sys.argv[1])) as db: print(queries.count_trips(db))"
        )
        count = subprocess.check_output([sys.executable, "-c", script, copy], text=True)
        assert int(count) == (4 if copied else 3)
        assert len(os.listdir(name)) == 1 + len(copied)


def test_listing_loads_no_heavy_library_and_nor_does_creating(path):
    script = (
        "import sys, pathlib\n"
        "from edge.cli.main import main\n"
        "from edge.store.database import open_to_write\n"
        "assert main(['trips', '--db', sys.argv[1]]) == 0\n"
        "assert not {'numpy', 'sqlite_utils'} & set(sys.modules)\n"
        "open_to_write(pathlib.Path(sys.argv[1] + '2'), create=True)\n"
        "assert not {'sqlite_utils', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, made(path)], check=True, capture_output=True)

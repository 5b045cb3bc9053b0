import sqlite3

from edge.cli.main import replay_main
from edge.store.writer import RecordingWriter


def test_a_disk_that_fills_at_the_last_write_is_named_and_no_part_is_stored(
    tmp_path, monkeypatch, capsys
):
    def write_until_full(writer, results):
        if any(not update.trip.is_open for update in results.trips):
            raise sqlite3.OperationalError("database or disk is full")
        write(writer, results)

    write = RecordingWriter.write
    monkeypatch.setattr(RecordingWriter, "write", write_until_full)
    assert replay_main(["--demo", "--db", str(tmp_path / "trips.db")]) == 1
    assert "0.db: database or disk is full" in capsys.readouterr().err  # the scratch file
    assert not (tmp_path / "trips.db").exists()


def test_a_full_disk_under_the_database_names_it(tmp_path, monkeypatch, capsys):
    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr("edge.replay.batch.merge", full)
    assert replay_main(["--demo", "--db", str(tmp_path / "trips.db")]) == 1
    assert "trips.db: database or disk is full" in capsys.readouterr().err

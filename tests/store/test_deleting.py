import io
import json
import random
import struct
import subprocess

import pytest

from edge.cli.main import main
from edge.core.results import Second
from edge.simulation.vehicle import Stretch
from edge.store import deletion, edits, labels, queries, raw, rows, sending
from edge.store.database import reading, writing
from edge.store.sql import scalar
from tests.store.drives import add_trip, errand, live, made, record, recorder, samples, stored


def on_disk(path):
    """Read by `cat`: closing the file in this process would drop SQLite's locks."""
    return subprocess.check_output(["cat", *path.parent.glob("trips.db*")])


def test_a_deleted_trip_is_gone_from_the_file_and_its_log(path):
    box = recorder(path)
    for result in live(samples(blow_at_s=60)):
        box.write(result)
    with writing(path) as db:
        uuid = stored(path)[0]["uuid"]
        edits.set_driver(db, 1, "a private name")
        labels.set_label(db, 1, "style", "inattentive")
        sending.save_receipts(db, {sending.Key(feed, uuid): "1" for feed in ("mqtt", "driver")})
        traces = [uuid.encode(), b"a private name", queries.events(db, 1)[0].reason.encode()]
        traces += [struct.pack(">d", second.lat_deg) for second in queries.seconds(db, 1)[9:]]
        for table, column in [
            ("raw_samples", "fixes"),
            ("impact_samples", "imu"),
            ("journal", "data"),
        ]:
            blobs = db.execute(f"SELECT {column} FROM {table} WHERE length({column}) >= 36")
            traces += [blob[20:36] for (blob,) in blobs]
        before = on_disk(path)
        assert sum(trace in before for trace in traces) > 0.95 * len(traces)  # some span two pages
        deletion.delete_trip(db, 1)
    after = on_disk(path)
    assert [trace for trace in traces if trace in after] == []
    box.close()
    assert stored(path) == []


@pytest.mark.parametrize("rounds", [1, pytest.param(6, marks=pytest.mark.long)])
def test_no_position_lingers_however_the_pages_were_shuffled(tmp_path, rounds):
    for seed in range(rounds):
        rng, path = random.Random(seed), tmp_path / str(seed) / "trips.db"
        places = {f"trip {number:03}.": rng.uniform(40, 60) for number in range(120)}
        with writing(path, create=True, durable=False) as db:
            for uuid, lat_deg in places.items():
                add_trip(db, uuid, seconds=rng.randrange(5, 200), lat_deg=lat_deg)
            for uuid in rng.sample(list(places), 100):
                trip_id = queries.find_trip(db, uuid)["id"]
                edits.set_driver(
                    db, queries.find_trip(db, "last")["id"], "x" * rng.randrange(1, 80)
                )
                moved_id = rng.choice(queries.list_trips(db))["id"]  # as by a new judgement
                rows.replace_items(db, moved_id, Second, queries.seconds(db, moved_id))
                deletion.delete_trip(db, trip_id)
                content = path.read_bytes()
                assert struct.pack(">d", places[uuid]) not in content
                assert uuid.encode() not in content
            for trip in queries.list_trips(db):  # the neighbours were blanked, and must be back
                assert {s.lat_deg for s in queries.seconds(db, trip["id"])} == {
                    places[trip["uuid"]]
                }


def test_deleting_the_trip_under_way_drops_the_rest_of_it(path):
    box = recorder(path)
    for second, result in enumerate(errand()):
        box.write(result)
        if second == 50:
            with writing(path) as db:
                deletion.delete_trip(db, 1)
    box.close()
    assert box.fault is None
    with reading(path) as db:
        for table in ("trips", "seconds", "events", "raw_samples", "journal"):
            assert scalar(db, f"SELECT count(*) FROM {table}") == 0


def test_deleting_another_trip_leaves_the_one_under_way_whole(path):
    with writing(path, create=True) as db:
        add_trip(db, "an earlier trip", imu=samples().imu)
    box = recorder(path)
    for second, result in enumerate(errand()[:70]):
        box.write(result)
        if second == 60:
            with writing(path) as db:
                deletion.delete_trip(db, 1)
    box._disconnect()
    record(path, [], "boot 2")
    (trip,) = stored(path)
    with reading(path) as db:
        assert len(queries.seconds(db, 2)) == trip["duration_s"] > 60
        assert (
            sum(len(block.imu) for block in raw.trip_blocks(db, trip)) == 100 * trip["duration_s"]
        )


def test_what_was_derived_from_a_trip_goes_with_it(path):
    with writing(made(path)) as db:
        first, second, _ = (trip["uuid"] for trip in stored(path))
        edits.save_driver(db, "driver A", json.dumps({first: [1], second: [2]}))
        edits.save_driver(db, "driver B", json.dumps({first: [3]}))
        db.execute("UPDATE trips SET previous_trip_id = 1, start_jump_m = 9 WHERE id = 2")
        deletion.delete_trip(db, 1)
        assert {n: json.loads(p) for n, p in edits.driver_profiles(db).items()} == {
            "driver A": {second: [2]}
        }
        assert queries.find_trip(db, 2)["start_jump_m"] is None


def test_a_forgotten_driver_is_gone_from_the_file(path):
    with writing(made(path)) as db:
        edits.save_driver(db, "driver A", '{"some trip": 1}')
        edits.set_driver(db, 1, "driver A")
        add_trip(db, "recognised", driver="driver A", driver_status="recognised")
        deletion.forget_driver(db, "driver A")
        assert b"driver A" not in on_disk(path)


def test_a_reader_that_holds_the_old_pages_is_reported(path, edge, monkeypatch):
    monkeypatch.setattr(deletion.time, "sleep", lambda _: None)
    with writing(made(path)):
        with reading(path):
            assert "--traces" in edge("delete", 1, fails=True)
        assert b"0000-made-trip" in on_disk(path)
        edge("delete", "--traces")
        assert b"0000-made-trip" not in on_disk(path)


def test_the_command_deletes_all_that_it_names_or_nothing(path, edge):
    record(made(path), live(samples([Stretch(30)], blow_at_s=15)))
    assert "no trip '7'" in edge("delete", 1, 7, fails=True)
    assert "no impact 2" in edge("delete", 1, "--impact", 2, fails=True)
    assert "Impacts while parked" in edge("trips")
    assert edge("delete", 1, 1, "last", "--impact", 1).count("Erased") == 3
    assert [trip["id"] for trip in stored(path)] == [2]
    assert "Impacts" not in edge("trips")


@pytest.mark.parametrize(("answer", "left"), [("y\n", 2), ("\n", 3)])
def test_at_a_terminal_it_asks_first(path, monkeypatch, answer, left):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    main(["delete", "1", "--db", str(made(path))])
    assert len(stored(path)) == left


def test_the_next_start_finishes_an_interrupted_deletion(path, monkeypatch):
    def cut(*_):
        raise KeyboardInterrupt

    record(path, errand())
    uuid = stored(path)[0]["uuid"].encode()
    with writing(path) as db:  # held open, since a power cut would not empty the log either
        edits.set_driver(db, 1, "driver A")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(deletion, "rewrite", cut)
            deletion.delete_trip(db, 1)
        assert stored(path) == [] and uuid in on_disk(path)
        recorder(path, "boot 2").close()
        assert uuid not in on_disk(path)
    assert list(path.parent.glob("*.erasing")) == []

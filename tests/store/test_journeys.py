"""The owner joins and splits trips, and says what was carried."""

import csv
import functools
import io
import json
import random
import shutil

import pytest

from edge.cli.main import main
from edge.core.results import Event, Second
from edge.simulation.vehicle import Stretch
from edge.store import rows
from edge.store.database import reading, writing
from tests.store.drives import SET_OFF, STOP, UTC_S, live, record, samples, stored

LEG = (*SET_OFF, Stretch(40), *STOP)  # a kilometre north
TWO_LEGS = (*LEG, Stretch(40), *LEG)
M_PER_DEG = 111_195


@functools.cache
def boots():
    """Two legs with a stop at 1:05, and after 4 km with the box off, a third."""
    first, second = samples(TWO_LEGS), samples(LEG, utc_s=UTC_S + 3600, north_m=6000)
    return {"boot 1": list(live(first)), "boot 2": list(live(second, "boot 2"))}


def record_day(path):
    for boot, results in boots().items():
        record(path, results, boot)
    record(path, [], "boot 3")


@pytest.fixture
def day(path, edge):
    record_day(path)
    for name, north_m in {"Home": 0, "Shop": 1000, "Quay": 2000, "Clinic": 7000}.items():
        edge("places", "add", name, "--at", f"{46 + north_m / M_PER_DEG},2")


@pytest.fixture
def book(edge):
    def read(*names):
        rows = csv.DictReader(io.StringIO(edge("logbook", "-o", "-").removeprefix("\ufeff")))
        return [tuple(row[name] for name in names) for row in rows]

    return read


def totals(path):
    names = "distance_m carried_m max_speed_mps score driving_s unplugged purpose route_hidden"
    return [[trip[name] for name in names.split()] for trip in stored(path)]


def test_a_move_with_the_box_off_can_be_marked_as_carried(day, path, edge, book):
    edge("odometer", "set", 1000, "--before", 1)
    before = book("kind", "odometer_end_km"), totals(path)
    assert stored(path)[1]["unplugged"] and float(before[0][-1][1]) == pytest.approx(1007, abs=0.1)
    edge("journey", 2, "--came-carried")
    assert [kind for (kind,) in book("kind")] == ["reading", "trip", "carried", "trip"]
    assert float(book("odometer_end_km")[-1][0]) == pytest.approx(1003, abs=0.1)
    assert "unplugged" not in edge("trips") and "box off changed" in book("edited")[-1][0]
    edge("journey", 2, "--came-carried", "--undo")
    assert (book("kind", "odometer_end_km"), totals(path)) == before


def test_rules_and_privacy_follow_the_ends_of_joined_trips(day, path, edge, book):
    edge("rules", "add", "commute", "--place", "Home", "--place", "Clinic")
    edge("label", 1, "--note", "to the ferry")
    edge("label", 2, "--note", "from it")
    edge("journey", 2, "--came-carried")
    before = book("from", "to", "purpose", "distance_km")
    edge("journey", 1, "--join", 2)
    ((start, end, purpose, km, note, edited),) = book(
        "from", "to", "purpose", "distance_km", "note", "edited"
    )
    assert (start, end, purpose) == ("Home", "Clinic", "commute")
    assert float(km) == pytest.approx(3, abs=0.05) and "joining changed" in edited
    assert "to the ferry" in note and "from it" in note
    edge("journey", 2, "--join", 1, "--undo")
    assert book("from", "to", "purpose", "distance_km") == before

    edge("journey", 2, "--join", 1)
    edge("rules", "add", "private", "--place", "Home", "--place", "Clinic")
    assert [trip["route_hidden"] for trip in stored(path)] == [1, 1]
    edge("delete", 2, "-y")
    assert [trip["route_hidden"] for trip in stored(path)] == [1]


def test_each_part_of_a_split_trip_has_its_own_line_and_purpose(day, path, edge, book):
    edge("odometer", "set", 1000, "--before", 1)
    edge("rules", "add", "business", "--place", "Shop", "--place", "Quay")
    before = book("from", "to", "purpose", "distance_km", "driving_h")
    assert "split" in edge("journey", 1, "--split", "1:10")
    lines = book("from", "to", "purpose", "distance_km", "odometer_start_km", "odometer_end_km")
    first, second = lines[1:3]
    assert (first[:3], second[:3]) == (("Home", "Shop", ""), ("Shop", "Quay", "business"))
    assert float(first[3]) == pytest.approx(1, abs=0.03) and first[5] == second[4]
    assert float(first[3]) + float(second[3]) == pytest.approx(float(before[1][3]))
    edge("journey", 1, "--split", "1:10", "--purpose", "private")
    assert book("purpose", "from", "to")[1:3] == [("", "", ""), ("private", "", "")]
    assert stored(path)[0]["route_hidden"]
    edge("journey", 1, "--split", "1:10", "--undo")
    assert book("from", "to", "purpose", "distance_km", "driving_h") == before


@pytest.mark.parametrize(("brake_mps2", "is_quiet"), [(-4, True), (-6, False)])
def test_a_corrected_trip_of_an_earlier_release_scores_as_a_new_one(
    path, edge, brake_mps2, is_quiet
):
    brake = (Stretch(2, long_mps2=brake_mps2), Stretch(8, long_mps2=-brake_mps2 / 4), Stretch(20))
    record(path, live(samples((*SET_OFF, Stretch(20), *brake * 5, *STOP, Stretch(40), *LEG))))
    record(path, [], "boot 2")
    score = stored(path)[0]["score"]
    edge("journey", 1, "--carried", "--from", "1:30")
    assert (75 <= score < 95) == is_quiet
    with writing(path) as db:
        for kind in (Second, Event):
            earlier = [item._replace(beep_due=None) for item in rows.read_items(db, 1, kind)]
            rows.replace_items(db, 1, kind, earlier)
    edge("journey", 1, "--carried", "--undo")
    assert stored(path)[0]["score"] == score


def test_a_stretch_is_corrected_and_stays_so_when_judged_again(day, path, edge, book):
    before = totals(path)
    edge("journey", 1, "--carried", "--from", "1:30")
    driven_m, carried_m, _, _, driving_s, *_ = corrected = totals(path)[0]
    assert (driven_m, carried_m, driving_s) == pytest.approx((1000, 1000, 60), abs=20)
    assert "distance changed" in book("edited")[0][0] and "Carried" in edge("trips", 1)
    edge("journey", 1, "--driven")
    assert totals(path) == before
    edge("journey", 1, "--carried", "--undo")
    assert totals(path) == before
    edge("journey", 1, "--carried", "--from", "1:30")
    edge("rejudge", 1)
    assert totals(path)[0][:3] == pytest.approx(corrected[:3], abs=5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((1, "--join", 1), "do not follow each other"),
        ((2, "--split", 30), "no stop then"),
        ((1, "--came-carried"), "not moved with the box off"),
        ((1, "--carried", "--from", "9:00"), "must start before it ends"),
        ((1, "--undo"), "say what to undo"),
    ],
)
def test_an_edit_that_cannot_be_is_refused(day, edge, words, cause):
    assert cause in edge("journey", *words, fails=True)


@pytest.mark.parametrize("seed", range(2))
def test_edits_made_apart_merge_in_any_order(day, path, edge, capsys, seed):
    def run(on, *words):
        assert main([*map(str, words), "--db", str(on)]) == 0
        return capsys.readouterr().out

    def told(of):
        rows = csv.reader(io.StringIO(run(of, "logbook", "-o", "-")))
        with reading(of, with_private=True) as db:
            count = db.execute("SELECT count(*) FROM seconds").fetchone()
        return [row[:9] for row in rows], [t[0] and round(t[0], -2) for t in totals(of)], count

    edge("rules", "add", "business", "--place", "Shop", "--place", "Clinic")
    home, office = path.with_name("home.db"), path.with_name("office.db")
    for copy in (home, office):
        run(copy, "import", path)
    at_once = shutil.copy(home, path.with_name("at-once.db"))
    edits = [
        (path, "rejudge", 1),
        (home, "journey", 1, "--carried", "--to", "1:30"),
        (office, "journey", 1, "--split", "1:30"),
        (office, "journey", 2, "--came-carried"),
        (path, "journey", 2, "--join", 1),
    ]
    for on, *words in edits:
        run(on, *words)
        run(at_once, *words)
    pairs = [(a, b) for a in (path, home, office) for b in (path, home, office) if a != b]
    random.Random(seed).shuffle(pairs)
    for into, source in pairs:
        run(into, "import", source)
    assert told(path) == told(home) == told(office) == told(path.with_name("at-once.db"))
    assert json.loads(run(home, "trips", "--json"))["trips"][0]["unplugged"] is False

    run(office, "journey", 1, "--carried", "--undo")
    run(office, "delete", 2, "-y")
    for into, source in pairs:
        run(into, "import", source)
    assert len(stored(office)) == 1
    assert [stored(each)[0]["carried_m"] for each in (path, home, office)] == [0, 0, 0]


def test_a_crossing_is_left_out_while_its_trip_is_open_and_after_a_power_cut(path):
    ferry = [Stretch(*part, shaking=0.12) for part in ((40, 0), (40, 0.15), (60, 0), (40, -0.15))]
    record(path, live(samples((*LEG, *ferry, Stretch(10), *SET_OFF))))
    (while_open,) = stored(path)
    record(path, [], "boot 2")
    (closed,) = stored(path)
    assert while_open["journal_key"] and not closed["journal_key"]
    for trip in (while_open, closed):
        assert trip["distance_m"] == pytest.approx(1100, abs=30) and trip["carried_m"] > 400

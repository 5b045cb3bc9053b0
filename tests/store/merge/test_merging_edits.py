"""No edit, on a box or at home, is lost in silence."""

import itertools
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.config.driving import DrivingSettings, Levels
from edge.replay.rejudge import rejudge
from edge.store import deletion, edits, history, labels, queries
from edge.store.database import reading, writing
from edge.store.merge.databases import merge
from tests.store.drives import errand, live, made, record, recorder, samples, stored


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home.db"


def bring(home, path):
    with writing(home, create=True, durable=False) as db, reading(path) as source:
        return merge(db, source).counts


def edit(path, change, *arguments):
    with writing(path, durable=False) as db:
        change(db, *arguments)


def name_driver(path, name):
    edit(path, edits.set_driver, 1, name)


def judge(path, brake_g):
    settings = DrivingSettings(use_models=False, log=Levels(brake_g=brake_g))
    (result,) = rejudge(path, [trip["id"] for trip in stored(path)], settings, 1)
    return result.after


@pytest.fixture
def driven(path, home):
    record(path, errand())
    recorder(path, "boot 2").close()
    bring(home, path)
    return path


def judgement(path):
    with reading(path) as db:
        trip = queries.find_trip(db, 1)
        return trip["score"], trip["judged_by"], trip["event_count"], len(queries.events(db, 1))


def test_a_judgement_made_at_home_outlasts_an_edit_on_the_box(driven, home):
    judge(home, 1.5)
    lenient = judgement(home)
    name_driver(driven, "driver A")
    assert bring(home, driven) == Counter(updated=1)
    assert judgement(home) == lenient != judgement(driven)
    assert stored(home)[0]["driver"] == "driver A"


def test_a_judgement_made_on_the_box_arrives_unless_home_has_its_own(driven, home, caplog):
    judge(driven, 1.5)
    bring(home, driven)
    assert judgement(home) == judgement(driven) and not caplog.text
    judge(home, 1.4)
    at_home = judgement(home)
    judge(driven, 0.2)
    assert bring(home, driven)["conflict"] == 1 and "trip 1: the judgement" in caplog.text
    assert judgement(home) == at_home
    assert bring(home, driven) == Counter(unchanged=1)


def test_night_driving_follows_a_trip_that_was_judged_again_and_has_grown(path, home, monkeypatch):
    monkeypatch.setenv("TZ", "Pacific/Honolulu")
    at_night = list(live(samples()))
    record(path, at_night[:60])
    bring(home, path)
    judge(home, 1.5)
    path.unlink()
    record(path, at_night)
    bring(home, path)
    assert stored(home)[0]["night_s"] == stored(path)[0]["night_s"] > 100


def test_a_trip_that_has_grown_says_that_it_loses_its_new_judgement(path, home, caplog):
    record(path, errand()[:60])
    bring(home, path)
    judge(home, 1.5)
    assert bring(home, path) == Counter(unchanged=1)
    path.unlink()
    record(path, errand())
    assert bring(home, path) == Counter(updated=1, conflict=1) and "has grown" in caplog.text
    assert judgement(home) == judgement(path)


def test_a_restored_box_is_heard_and_a_stale_backup_is_not(path, home, tmp_path, caplog):
    name_driver(made(path, 1), "driver A")
    backup = shutil.copy(path, tmp_path / "backup.db")
    for name in ("driver B", "driver C"):
        name_driver(path, name)
    bring(home, path)
    assert bring(home, backup) == Counter(unchanged=1)
    name_driver(backup, "driver D")
    assert bring(home, backup) == Counter(updated=1, conflict=1)
    assert stored(home)[0]["driver"] == "driver D" and "driver C" in caplog.text
    assert bring(home, path) == Counter(unchanged=1)


def test_labels_of_different_kinds_and_names_merge_both_ways(path, home):
    bring(home, made(path, 1))
    edit(home, labels.set_label, 1, "style", "aggressive", (102, 104))
    edit(path, labels.set_label, 1, "road", "urban")
    for name in ("van 1", "van 2"):
        edit(path, edits.name_vehicle, stored(path)[0]["box_id"], name)
        assert not bring(home, path)["conflict"] and not bring(path, home)["conflict"]
    for each in (home, path):
        with reading(each) as db:
            assert [label.value for label in labels.trip_labels(db, 1)] == ["urban", "aggressive"]
            assert queries.find_trip(db, 1)["vehicle"] == "van 2"


def test_a_forgotten_driver_does_not_come_back(path, home):
    edit(made(path, 1), lambda db: db.execute("UPDATE trips SET recognised_driver = 'driver A'"))
    bring(home, path)
    edit(home, deletion.forget_driver, "driver A")
    edit(path, labels.set_label, 1, "road", "urban")
    assert bring(home, path) == Counter(updated=1)
    assert stored(home)[0]["driver"] is None


def test_a_table_joins_by_one_declaration(path, home, monkeypatch):
    tyre = history.Editable("tyre", "tyres", ("make",))
    monkeypatch.setattr(history, "EDITABLE", (*history.EDITABLE, tyre))
    for each in (made(path, 0), made(home, 0)):
        edit(each, lambda db: db.execute("CREATE TABLE tyres (uuid TEXT PRIMARY KEY, make TEXT)"))
    for value in (["a"], ["b"], []):
        with writing(path) as db, history.editing(db, "tyres", "front"):
            history.write_row(db, tyre, "front", value)
        assert bring(home, path) == Counter()
        with reading(home) as db:
            assert [make for (make,) in db.execute("SELECT make FROM tyres")] == value


STEPS = st.sampled_from(["edit box", "edit home", "import", "back up", "restore"])


@given(steps=st.lists(STEPS, min_size=4, max_size=10))
def test_whatever_the_order_an_edit_stays_or_is_told(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("edits")
    box, home, backup = made(folder / "box.db", 1), folder / "home.db", folder / "backup.db"
    shutil.copy(box, backup)
    bring(home, box)
    names, shown, has_own_edit = (f"driver {n}" for n in itertools.count()), {None}, False
    lineage, backed_up = [None], [None]  # of the box's name
    for step in [*steps, "import"]:
        if step == "edit box":
            lineage = [*lineage, next(names)]
            name_driver(box, lineage[-1])
        elif step == "edit home":
            name_driver(home, next(names))
            has_own_edit = True
        elif step == "back up":
            backed_up, _ = lineage, shutil.copy(box, backup)
        elif step == "restore":
            lineage, _ = backed_up, shutil.copy(backup, box)
        else:
            before = stored(home)[0]["driver"]
            is_told, is_news = bring(home, box)["conflict"], lineage[-1] not in shown
            after = stored(home)[0]["driver"]
            assert after == (lineage[-1] if is_news and not has_own_edit else before)
            assert is_told == (is_news and before not in lineage)
            shown |= set(lineage)

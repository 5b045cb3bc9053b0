import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from edge import api


def test_the_api_and_the_command_agree(replay, recording):
    (expected,) = replay(recording, "--json")["trips"]
    judgement = api.judge(api.read(recording))
    (trip,) = judgement.trips
    assert (trip.summary.uuid, trip.summary.score) == (expected["uuid"], expected["score"])
    assert [event.peak_g for event in trip.events] == [e["peak_g"] for e in expected["events"]]
    assert judgement.motion["long_mps2"][565:575].mean() == pytest.approx(-5.5, abs=0.4)
    assert len(judgement.seconds) == 89


def test_the_documented_examples_run(replay, recording, monkeypatch, capsys):
    monkeypatch.chdir(recording.parent)
    replay(recording, "--db", "trips.db", "--json")
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "harsh_brake" in capsys.readouterr().out


def findings(judgement):
    (trip,) = judgement.trips
    return trip.summary.distance_m, *(event.peak_g for event in trip.events)


def by_date(frame):
    start = pd.Timestamp("2026-06-01 10:00", tz="Europe/Berlin")
    return frame.set_index(start + pd.to_timedelta(frame.pop("time_s").values, unit="s"))


TABLES = {
    "DataFrame": lambda frame: frame,
    "nullable types": lambda frame: frame.convert_dtypes(),
    "text": lambda frame: frame.astype(str),
    "time as the index": lambda frame: frame.set_index("time_s"),
    "dates as the index": by_date,
    "dict of lists": lambda frame: frame.to_dict("list"),
    "structured array": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_in_memory_is_judged_as_its_file_is(recording, form):
    judgement = api.judge(TABLES[form](pd.read_csv(recording)))
    assert findings(judgement) == pytest.approx(findings(api.judge(recording)), rel=0.01)
    if form == "dates as the index":
        assert judgement.trips[0].summary.start_utc_s == pytest.approx(1_780_300_805, abs=5)


def test_samples_go_back_in_as_they_came_out(recording):
    read = api.read(recording)
    plain = [np.array(table.tolist()) for table in api.samples(read)]
    for again in (api.from_arrays(*api.samples(read)), api.from_arrays(*plain)):
        assert again.digest() == read.digest()


def test_a_stored_trip_as_arrays(replay, recording, tmp_path):
    replay(recording, "--db", tmp_path / "trips.db", "--json")
    stored, (judged,) = api.stored_trip(tmp_path / "trips.db"), api.judge(recording).trips
    assert api.stored_trips(tmp_path / "trips.db") == [stored.summary]
    assert stored.seconds["distance_m"].sum() == pytest.approx(judged.summary.distance_m)
    assert stored.events["reason"].tolist() == [event.reason for event in judged.events]
    assert "harsh_brake" in [event.kind for event in api.judge(stored.samples).trips[0].events]


def test_a_map_names_the_roads():
    assert any(api.judge(api.demo(), map="demo").seconds["road_name"])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: api.judge(np.zeros((9, 2))), "give a DataFrame"),
        (lambda: api.judge({"time_s": [1, 2], "lat": [1]}), "columns of one length"),
        (lambda: api.judge({"time_s": [1], "colour": [1]}), "no accelerometer columns"),
        (lambda: api.judge(api.demo(), {"vehicel": "van"}), "vehicel is an unknown setting"),
        (lambda: api.judge(api.demo(), "van"), "settings must be"),
        (lambda: api.judge(api.demo(), map="no.map"), "no.map"),
        (lambda: api.stored_trip("no.db"), "^no.db: no such database$"),
        (lambda: api.judge(api.demo(), history="no.db"), "^no.db: no such database$"),
    ],
)
def test_bad_input_is_an_edge_error(call, cause):
    with pytest.raises(api.EdgeError, match=cause):
        call()

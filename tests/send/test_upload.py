import json
import re
import time
from pathlib import Path

import pytest
from jinja2 import Template

from edge.box.status import Part, Status, write_status
from edge.config.services import UploadSettings
from edge.send import outbox
from edge.send.mqtt import payloads
from edge.send.mqtt.records import BATCH
from edge.store.database import reading, writing
from edge.store.deletion import delete_trip
from edge.store.edits import name_vehicle, set_driver
from edge.store.sql import scalar
from tests.send.boxes import BOX, LAT_DEG, LON_DEG, UTC_S, box, impact, store, trip, trip_uuid
from tests.send.conftest import sender_for, wait_until


@pytest.fixture
def upload(edge, db, broker):
    return lambda *words: edge("upload", "--db", db, "--broker", broker.url, *words)


def test_each_trip_goes_once_with_its_events(upload, db, broker, listen):
    box(db)
    listener = listen(broker)
    assert upload() == (0, "Sent 3 trips.\n", "")
    assert upload() == (0, "Nothing was waiting.\n", "")
    trips = listener.payloads("trip")
    assert [t["uuid"] for t in trips] == [trip_uuid(n) for n in range(3)]
    expected = {"version": 1, "revision": 1, "box_id": BOX, "distance_km": 10, "score": 88.5}
    assert trips[0].items() >= (expected | {"provisional": False, "driver": "driver A"}).items()
    assert [(e["kind"], e["peak_g"]) for e in trips[0]["events"]] == [
        ("harsh_brake", 0.5),
        ("overspeed", None),
    ]
    sent = {(message.topic, message.qos) for message in listener.messages()}
    assert sent == {(f"edge/{BOX}/trip", 1), (f"edge/{BOX}/health", 0)}


def test_a_correction_has_a_higher_revision(upload, db, broker, listen):
    box(db)
    upload()
    with writing(db) as connection:
        set_driver(connection, 2, "driver B/#+")
    listener = listen(broker)
    upload()
    (sent,) = listener.payloads("trip")
    assert (sent["uuid"], sent["revision"], sent["driver"]) == (trip_uuid(1), 2, "driver B/#+")


def test_a_trip_is_provisional_while_standing_and_unsent_while_moving(upload, db, broker, listen):
    listener = listen(broker)
    for state in ("moving", "standing", "moving", "parked"):
        store(db, trip(0, state=state))
        upload()
    sent = [(t["revision"], t["provisional"]) for t in listener.payloads("trip")]
    assert sent == [(2, True), (4, False)]


@pytest.mark.parametrize("wanted", [False, True])
def test_positions_leave_only_on_request(upload, db, broker, listen, configure, wanted):
    store(db, trip(0, driver=None, driver_status="unrecognised"), impact(0), recording="/home/a/x")
    extra = {"send_positions": True} if wanted else {}
    configure(home_assistant=True, send_unrecognised_drivers=True, **extra)
    listener = listen(broker)
    assert upload()[1] == "Sent 1 impact, 1 driver notice, 1 trip.\n"
    everything = b" ".join(message.payload for message in listener.messages()).decode()
    assert bool(re.search(r"47\.6|8\.12|lat_|lon_", everything)) == wanted
    assert "/home" not in everything
    if wanted:
        (sent,), (blow,) = listener.payloads("trip"), listener.payloads("impact")
        assert sent["start_lat_deg"] == sent["events"][0]["lat_deg"] == blow["lat_deg"] == LAT_DEG


@pytest.mark.parametrize("ends_at_the_clinic", [False, True])
def test_positions_wait_while_a_trip_may_yet_turn_out_private(
    upload, edge, db, broker, listen, configure, monkeypatch, ends_at_the_clinic
):
    clinic, listener = (LAT_DEG + 0.1, LON_DEG), listen(broker)
    store(db, trip(0, state="standing"))
    edge("places", "add", "Clinic", "--at", "{},{}".format(*clinic), "--db", db)
    edge("rules", "add", "private", "--place", "Clinic", "--db", db)
    configure(send_positions=True)
    monkeypatch.setattr(time, "time", lambda: UTC_S + 660)
    upload()
    store(db, trip(0, **{"end_position": clinic} if ends_at_the_clinic else {}))
    upload()  # after a power cut, it may yet resume
    assert ["start_lat_deg" in sent for sent in listener.payloads("trip")] == [False]
    monkeypatch.setattr(time, "time", lambda: UTC_S + 1200)
    upload()
    last = listener.payloads("trip")[-1]
    assert not last["provisional"] and ("start_lat_deg" in last) != ends_at_the_clinic


def test_an_unrecognised_driver_is_told_once_and_only_on_request(
    upload, db, broker, listen, configure
):
    stranger = trip(1, driver=None, driver_status="unrecognised")
    store(db, trip(0), stranger)
    listener = listen(broker)
    upload()
    assert not any(b"unrecognised" in message.payload for message in listener.messages())
    configure(send_unrecognised_drivers=True)
    upload()
    store(db, stranger)
    upload()
    assert [notice["uuid"] for notice in listener.payloads("driver")] == [trip_uuid(1)]


def test_a_growing_impact_is_sent_again(upload, db, broker, listen):
    listener = listen(broker)
    for peak_g in (3.0, 5.0):
        store(db, impact(0, peak_g=peak_g))
        upload()
    assert [(i["revision"], i["peak_g"]) for i in listener.payloads("impact")] == [(1, 3), (2, 5)]


def test_health_is_retained_and_holds_no_speed(upload, db, broker, listen, tmp_path):
    box(db)
    parts = {"imu": Part("ok"), "gps": Part("failed", "silent")}
    write_status(tmp_path, Status(str(db.resolve()), parts=parts, speed_mps=13.37))
    upload()
    (health,) = listen(broker).payloads("health")
    assert health["state"] == "failed"
    assert {"name": "gps", "state": "failed", "detail": "silent"} in health["parts"]
    assert "13.37" not in json.dumps(health)


def test_a_copy_of_another_box_is_sent_without_this_computers_health(upload, db, broker, listen):
    box(db, 1, "00000000000b")
    listener = listen(broker)
    upload()
    assert [message.topic for message in listener.messages()] == ["edge/00000000000b/trip"]


def test_trips_that_nobody_heard_can_be_sent_again(upload, db, broker, listen):
    box(db)
    assert "Nobody was subscribed to 3" in upload()[2]
    listener = listen(broker)
    assert upload("--resend") == (0, "Sent 3 trips.\n", "")
    assert len(listener.payloads("trip")) == 3


def test_each_broker_has_its_own_queue(upload, edge, db, start_broker):
    box(db)
    upload()
    assert edge("upload", "--db", db, "--broker", start_broker().url)[1] == "Sent 3 trips.\n"


def test_upload_is_off_until_configured(edge, db):
    box(db)
    assert edge("upload", "--db", db, "--watch")[0] == 0
    code, _, err = edge("upload", "--db", db)
    assert code == 1 and "no broker is set" in err


def test_the_newest_trip_does_not_wait_behind_a_backlog(upload, db, broker, listen):
    box(db, BATCH + 2)
    listener = listen(broker)
    upload()
    order = [sent["uuid"] for sent in listener.payloads("trip")]
    assert order == [trip_uuid(n) for n in (BATCH + 1, *range(BATCH + 1))]


def test_a_trip_deleted_in_flight_leaves_no_record(db, broker):
    sender = sender_for(box(db, 1), broker.url)
    deliver = sender.destination.deliver

    def delete_and_deliver(messages):
        if messages[0].noun == "trip":
            with writing(db) as connection:
                delete_trip(connection, 1)
        return deliver(messages)

    sender.destination.deliver, lines = delete_and_deliver, []
    sender.send_once(lines.append)
    with reading(db) as connection:
        assert not scalar(connection, "SELECT 1 FROM receipts WHERE item = ?", [trip_uuid(0)])
    assert lines == ["Sent 1 trip."]


def test_the_service_sends_news_as_it_comes(db, broker, listen, watch, tmp_path):
    listener = listen(broker)
    watch(sender_for(db, broker.url, home_assistant=True))
    wait_until(lambda: listener.payloads("health"))
    store(db, trip(0, state="standing"))
    wait_until(lambda: listener.payloads("trip"))
    wait_until(lambda: 88.5 in [sent["score"] for sent in listener.payloads("last_trip")])
    write_status(tmp_path, Status(str(db.resolve()), parts={"imu": Part("ok")}))
    wait_until(lambda: "ok" in [health["state"] for health in listener.payloads("health")])
    assert listener.payloads("health")[0]["state"] == "stopped"
    assert [sent["provisional"] for sent in listener.payloads("trip")] == [True]
    assert [sent["score"] for sent in listener.payloads("last_trip")].count(88.5) == 1


def test_the_service_tries_a_refused_trip_again(db, start_broker, watch, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "SET_BACK", outbox.BackOff(0.1, 0.1))
    rules = box(db, 1).with_name("acl")
    rules.write_text(f"topic write edge/{BOX}/health\n")
    broker = start_broker("allow_anonymous true", f"acl_file {rules}")
    watch(sender_for(db, broker.url))
    wait_until(lambda: "trip: Not authorized" in caplog.text)
    rules.write_text("topic write #\n")
    broker.restart()
    wait_until(lambda: "working again" in caplog.text)
    with reading(db) as connection:
        assert scalar(connection, "SELECT 1 FROM receipts WHERE item = ?", [trip_uuid(0)])


def home_assistant_sensors(listener):
    """What Home Assistant would show, from what the broker has retained."""
    retained = {
        m.topic: json.loads(m.payload) for m in listener.messages() if m.payload[:1] == b"{"
    }
    discovery = re.compile(r"homeassistant/sensor/[\w-]+/[\w-]+/config", re.ASCII)
    configs = [config for topic, config in retained.items() if discovery.fullmatch(topic)]
    assert len({config["unique_id"] for config in configs}) == len(configs)
    return {
        f"{config['device']['name']} {config['name']}": Template(config["value_template"]).render(
            value_json=retained[config["state_topic"]]
        )
        for config in configs
    }


def test_home_assistant_finds_the_last_trip_and_health(upload, db, broker, listen, configure):
    store(db, trip(0), trip(1, score=61.0, driver="{{ 6 * 7 }}"))
    with writing(db) as connection:
        name_vehicle(connection, BOX, "van 1/#")
    upload()
    assert home_assistant_sensors(listen(broker)) == {}
    configure(home_assistant=True)
    upload()
    assert home_assistant_sensors(listen(broker)) == {
        "van 1/# Last trip score": "61.0",
        "van 1/# Last trip distance": "10.0",
        "van 1/# Last trip driver": "{{ 6 * 7 }} (a guess)",
        "van 1/# Box health": "stopped",
    }


def test_a_deleted_trip_leaves_home_assistant(upload, db, broker, listen, configure):
    box(db, 1)
    configure(home_assistant=True)
    upload()
    with writing(db) as connection:
        delete_trip(connection, 1)
    upload()
    assert home_assistant_sensors(listen(broker))[f"edge {BOX} Last trip driver"] == "None"


def test_every_field_and_setting_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    manual = "".join((docs / f"{page}.md").read_text() for page in ("fleet", "live", "database"))
    names = {*vars(UploadSettings()), *(key for shape in payloads.SHAPES.values() for key in shape)}
    assert [name for name in names if f"`{name}`" not in manual] == []

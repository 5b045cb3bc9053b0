"""Home Assistant's MQTT discovery: a device with the last trip and the box's health."""

from pathlib import Path

from edge import __version__
from edge.config.upload import UploadSettings
from edge.store import queries
from edge.store.database import Row, reading
from edge.upload import payloads
from edge.upload.link import Message

# Home Assistant shows a null, which its templates print as None, as unknown.
_OF_LAST_TRIP: dict[str, Row] = {
    "score": {"name": "Last trip score", "state_class": "measurement", "icon": "mdi:gauge"},
    "distance_km": {
        "name": "Last trip distance",
        "device_class": "distance",
        "unit_of_measurement": "km",
        "suggested_display_precision": 1,
    },
    "driver": {"name": "Last trip driver", "icon": "mdi:account"},
}
_OF_HEALTH = {"name": "Box health", "entity_category": "diagnostic", "icon": "mdi:heart-pulse"}


def messages(database: Path, settings: UploadSettings, own_box_id: str) -> list[Message]:
    """For each box in the database. All are retained, since a parked box cannot answer."""
    found = []
    with reading(database, with_journal=False) as db:
        for box in queries.boxes(db):
            for key, sensor in _OF_LAST_TRIP.items():
                found.append(_discovery(settings, box, "last_trip", key, sensor))
            if box["id"] == own_box_id:
                found.append(_discovery(settings, box, "health", "state", _OF_HEALTH))
            newest = queries.list_trips(db, queries.TripFilter(vehicle=box["id"]), limit=1)
            if not newest:  # or none any more: a deleted trip must not linger there
                found.append(_last_trip(settings, box, dict.fromkeys(("uuid", *_OF_LAST_TRIP))))
            elif newest[0]["state"] != "moving":
                found.append(_last_trip(settings, box, queries.trips_json(db, newest)[0]))
    return found


def _last_trip(settings: UploadSettings, box: Row, trip: Row) -> Message:
    topic = payloads.topic(settings.topic_prefix, box["id"], "last_trip")
    return Message(
        topic, payloads.encode("last_trip", trip | {"box_id": box["id"]}), retain=True, qos=0
    )


def _discovery(settings: UploadSettings, box: Row, kind: str, key: str, sensor: Row) -> Message:
    node, name = f"edge_{box['id']}", f"{kind}_{key}"
    state_topic = payloads.topic(settings.topic_prefix, box["id"], kind)
    config = sensor | {
        "unique_id": f"{node}_{name}",
        "state_topic": state_topic,
        "value_template": "{{ value_json." + key + " }}",
        "device": {
            "identifiers": [node],
            "name": box["vehicle"] or f"edge {box['id']}",
            "model": "edge",
        },
        "origin": {"name": "edge", "sw_version": __version__},
    }
    if kind == "health":
        config["json_attributes_topic"] = state_topic
        config["json_attributes_template"] = "{{ {'parts': value_json.parts} | tojson }}"
    topic = payloads.topic(f"{settings.home_assistant_prefix}/sensor", node, f"{name}/config")
    return Message(topic, payloads.compact(config), retain=True)

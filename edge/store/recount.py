"""Keeps a trip's totals in step with what the owner said was carried.

They follow from that and the stored seconds alone. So this is run after whatever may have changed
either: an edit, judging the trip again, or an import.
"""

import json

from edge.config.driving import DrivingSettings, Hours, Levels
from edge.core.results import SCORE_PARTS, STYLES, UNKNOWN, Alert, Event, Second
from edge.store import columns, rows
from edge.store.queries import find_trip
from edge.store.sql import Database, Row, update

_TOTALS = (
    *("distance_m", "estimated_distance_m", "max_speed_mps", "max_speed_estimated"),
    *("carried_m", "carried_s", "carried", "driving_s", "night_s", "standing_s"),
    *("idling_s", "fuel_l", "fuel_estimated", "car_odometer_m"),
    *("score", "score_version", "style", "road"),
    *("open_road_s", "steering_mps2", "pedals_mps2", "steering_top_mps2"),
    *(f"score_{part}" for part in SCORE_PARTS),
    *(f"{style}_s" for style in (*STYLES, UNKNOWN)),
)


def recount(db: Database, trip_id: int, *, was_corrected: bool = False) -> None:
    trip = find_trip(db, trip_id)
    if trip["came_carried"] is not None:  # nobody can say either unless the vehicle was moved
        update(db, "trips", trip_id, {"moved_unrecorded": not trip["came_carried"]})
    if (trip["corrections"] or was_corrected) and not trip["summary_only"]:
        update(db, "trips", trip_id, _totals(db, trip))


def _totals(db: Database, trip: Row) -> Row:
    from edge.judging.alerts import is_silenced
    from edge.judging.events.harsh import with_beep_due  # these need numpy
    from edge.judging.models import Models
    from edge.judging.trips.tally import Tally

    settings = _settings(trip)
    tally = Tally(trip["uuid"], trip["start_s"], settings, Models(), None)
    tally.correct(trip["corrections"])
    tally.hours.waited_s = trip["waited_s"] or 0
    # Earlier releases did not store what gave cause to beep. They kept each unmuted beep.
    has_style_beep = any(alert.kind in STYLES for alert in rows.read_items(db, trip["id"], Alert))
    for second in rows.read_items(db, trip["id"], Second):
        if second.beep_due is None:
            was_muted = is_silenced(second.style, second.utc_s, settings)
            second = second._replace(beep_due=has_style_beep or was_muted)
        tally.add_second(second)
    for event in rows.read_items(db, trip["id"], Event):
        tally.add_event(with_beep_due(event, settings))
    values = columns.summary_values(tally.summary("parked"))
    return {name: values[name] for name in _TOTALS}


def _settings(trip: Row) -> DrivingSettings:
    """Those that the totals depend on, as they were when the trip was judged."""
    stored = json.loads(json.loads(trip["judged_by"]).get("settings", "{}"))
    return DrivingSettings(
        **{name: stored[name] for name in ("vehicle", "sensitivity", "fuel") if name in stored},
        log=Levels(**stored.get("log", {})),
        beep=Levels(**stored.get("beep", {})),
        hours=Hours(**stored.get("hours", {})),
        muted=tuple(stored.get("muted", ())),
        quiet_hours=stored.get("quiet_hours"),
        time_zone=trip["zone"],
    )

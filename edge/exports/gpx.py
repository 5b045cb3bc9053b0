"""GPX 1.1: a track for each trip, and a waypoint for each event or beep."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from html import escape
from typing import BinaryIO

from edge import __version__
from edge.exports.track import placed_events, require_positions, segments, utc_text
from edge.logbook.driver_names import marked_driver
from edge.store.database import Database, Row
from edge.store.queries import map_of

require_data = require_positions

_HEAD = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    f'<gpx version="1.1" creator="edge {__version__}" xmlns="http://www.topografix.com/GPX/1/1">\n'
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(db: Database, trips: Iterable[Row], file: BinaryIO) -> None:
    file.write(_HEAD.encode())
    with tempfile.TemporaryFile() as tracks:  # the schema puts all waypoints before any track
        for trip in trips:
            file.writelines(_waypoint(trip, event).encode() for event in placed_events(db, trip))
            tracks.write(_track(db, trip).encode())
        tracks.seek(0)
        shutil.copyfileobj(tracks, file)
    file.write(b"</gpx>\n")


def _waypoint(trip: Row, event: Row) -> str:
    place = _place(trip, event["time_s"], event["lat_deg"], event["lon_deg"])
    remarks = "beeped" if event["beeped"] else "did not beep"
    remarks += "; rough place, no GPS" * event["rough_place"]
    about = _text("name", event["kind"]) + _text("cmt", remarks) + _text("desc", event["reason"])
    return f"<wpt {place}{about}{_text('type', event['kind'])}</wpt>\n"


def _track(db: Database, trip: Row) -> str:
    score = None if trip["score"] is None else f"{trip['score']:.0f}"
    facts = {"vehicle": trip["vehicle"], "driver": marked_driver(trip), "score": score}
    facts |= {"style": trip["style"], "purpose": trip["purpose"], "uuid": trip["uuid"]}
    about = ", ".join(f"{name} {value}" for name, value in facts.items() if value is not None)
    lines = [f"<trk>{_text('name', 'Trip ' + str(trip['id']))}{_text('desc', about)}"]
    if (road_map := map_of(trip)) and road_map["credit"]:
        lines.append(_text("src", f"Street names and speed limits: {road_map['credit']}"))
    for segment in segments(db, trip):
        points = (f"<trkpt {_place(trip, *point)}</trkpt>" for point in segment)
        lines += ["<trkseg>", *points, "</trkseg>"]
    return "\n".join([*lines, "</trk>\n"])


def _place(trip: Row, time_s: float, lat_deg: float, lon_deg: float) -> str:
    utc = utc_text(trip, time_s)
    return f'lat="{lat_deg:.6f}" lon="{lon_deg:.6f}">' + (f"<time>{utc}</time>" if utc else "")


def _text(tag: str, text: str) -> str:
    return f"<{tag}>{escape(_NOT_IN_XML.sub(chr(0xFFFD), text))}</{tag}>"

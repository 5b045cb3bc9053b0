"""GPX tracks. Their points become a table, whose speed and course are checked like any other's."""

import dataclasses
from collections.abc import Iterator
from datetime import UTC
from typing import TYPE_CHECKING

from edge.errors import EdgeError
from edge.recordings.files import File
from edge.recordings.reading import Reading
from edge.recordings.sensor_table import SensorTable

if TYPE_CHECKING:
    from gpxpy.gpx import GPXTrackPoint

MAX_GPX_MB = 20  # the library holds the whole file, in some twenty times its size
_HEADER = "time_s,lat,lon,speed_mps,course_deg"


def is_gpx(file: File) -> bool:
    return "<gpx" in file.start()


def open_gpx(file: File, reading: Reading) -> list[SensorTable]:
    import gpxpy.gpx

    try:
        tracks = gpxpy.parse(_text(file, reading)).tracks
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise EdgeError(f"the GPX is damaged or cut short: {str(error)[:200]!r}") from None
    points = [point for track in tracks for part in track.segments for point in part.points]
    if not points:
        raise EdgeError("the GPX holds no track; routes and waypoints are plans, not drives")
    rows = sorted(_rows(points), key=lambda row: row[0])
    if not rows:
        raise EdgeError("the GPX's points have no times, so there is no telling the speed")
    if len(rows) < len(points):
        reading.remarks.note(f"{len(points) - len(rows)} points without a time were left out")
    lines = [_HEADER, *(",".join(map(str, row)) for row in rows)]
    table = SensorTable(dataclasses.replace(file, text="\n".join(lines)))
    table.format = "gpx"
    return [table]


def _text(file: File, reading: Reading) -> str:
    pieces, characters = [], 0
    for piece in file.pieces(reading.progress, longest_line=MAX_GPX_MB * 10**6):
        pieces.append(piece)
        characters += len(piece)
        if characters > MAX_GPX_MB * 10**6:
            raise EdgeError(f"the GPX is over {MAX_GPX_MB} MB; export fewer tracks at a time")
    return "\n".join(pieces).lstrip()


def _rows(points: "list[GPXTrackPoint]") -> Iterator[tuple[float, float, float, str, str]]:
    for point in points:
        if point.time:
            # GPX 1.1 has no place for speed and course, so apps put them in extensions.
            extra = {
                str(element.tag).rpartition("}")[2]: (element.text or "").strip().replace(",", ".")
                for extension in point.extensions
                for element in extension.iter()
            }
            speed = extra.get("speed", "") if point.speed is None else str(point.speed)
            course = extra.get("course", "") if point.course is None else str(point.course)
            time = point.time.replace(tzinfo=point.time.tzinfo or UTC)
            yield time.timestamp(), point.latitude, point.longitude, speed, course

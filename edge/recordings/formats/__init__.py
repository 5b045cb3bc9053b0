"""The kinds of recording. To add one, declare it here.

A format says how to recognise it and how to open it. Opening gives the tables that the shared
code then loads and checks. A format that is no table puts its samples in the streams itself.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from edge.recordings.files import File
from edge.recordings.formats import nmea, phones, uah
from edge.recordings.reading import Reading
from edge.recordings.sensor_table import SensorTable


class TableFormat(NamedTuple):
    name: str
    header: str  # one that only this app writes, in lower case
    units: Mapping[str, str] = {}  # by quantity


class FileFormat(NamedTuple):
    name: str
    recognises: Callable[[File], bool]
    open: Callable[[File, Reading], list[SensorTable]]


class FolderFormat(NamedTuple):
    """An app that writes several files for one drive."""

    name: str
    own_files: Callable[[Sequence[File]], Sequence[File]]  # none, if it did not write these
    open: Callable[[Sequence[File], Reading], list[SensorTable]]


def _open_table(file: File, reading: Reading) -> list[SensorTable]:
    """Apps that write one table differ only in the units that their headers leave out."""
    table = SensorTable(file, reading.mappings)
    headers = {header.lower() for header in table.headers}
    if app := next((app for app in TABLE_FORMATS if app.header in headers), None):
        table.format = app.name
        table.assume_units(**app.units)
    elif phones.is_phyphox_table(file):
        table.format = "phyphox"
    return [table]


TABLE_FORMATS = (
    TableFormat("plain", "ax_g"),
    TableFormat("torque", "device time"),
    TableFormat("physics-toolbox", "gfx", {"gyro": "rad/s", "speed": "m/s"}),
    TableFormat("sensor-logger", "seconds_elapsed"),
)
# The first that recognises a file reads it.
FILE_FORMATS = (
    FileFormat("nmea", nmea.is_nmea, nmea.read_nmea),
    FileFormat("csv", lambda file: True, _open_table),
)
FOLDER_FORMATS = {
    kind.name: kind
    for kind in (
        FolderFormat("uah-driveset", uah.own_files, uah.read_uah),
        FolderFormat("sensor-logger", phones.sensor_logger_files, phones.sensor_logger_tables),
        FolderFormat("phyphox", phones.phyphox_files, phones.phyphox_tables),
    )
}


def format_of(file: File) -> FileFormat:
    return next(kind for kind in FILE_FORMATS if kind.recognises(file))

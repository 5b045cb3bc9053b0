"""From a recording's files to its samples."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.errors import EdgeError
from edge.recordings.axes import settle_axes, turning_by_gyro
from edge.recordings.columns import Mapping, how_to_map
from edge.recordings.files import Progress
from edge.recordings.find import Source, find_sources
from edge.recordings.formats import FOLDER_FORMATS, format_of
from edge.recordings.loading import Contents, load_tables
from edge.recordings.manoeuvres import find_manoeuvres
from edge.recordings.pairing import align
from edge.recordings.physics import settle_gps, settle_gyro
from edge.recordings.reading import Reading
from edge.recordings.recording import Recording
from edge.recordings.remarks import Remarks
from edge.recordings.sensor_table import SensorTable
from edge.recordings.streams import Streams


def open_recording(path: str | Path, columns: Sequence[str] = ()) -> Recording:
    """Read a file, a zip or a folder that holds one recording.

    `columns` are mappings as `--column` takes them. Raises EdgeError, which names the cause.
    """
    mappings = [Mapping.from_text(text) for text in columns]
    sources = find_sources([path], mappings)
    if len(sources) > 1:
        raise EdgeError(
            f"{path}: holds {len(sources)} recordings; name one, such as {sources[0].path}"
        )
    return read_source(sources[0], mappings)


def read_source(
    source: Source, mappings: Sequence[Mapping] = (), progress: Progress | None = None
) -> Recording:
    reading = Reading(mappings, progress)
    streams, remarks = reading.streams, reading.remarks
    try:
        if source.problem:
            raise EdgeError(source.problem)
        name, contents = _read(source, reading)
    except EdgeError as error:
        kind = type(error) if source.kind == "pair" else EdgeError  # only a pair can be parted
        raise kind(f"{source.path}: {error}") from None
    except OSError as error:
        raise EdgeError(f"{error.filename or source.path}: {error.strerror}") from None
    return Recording(
        source.path,
        name,
        streams.blocks,
        streams.span_s,
        len(streams.accel),
        len(streams.gps),
        remarks.skipped_rows,
        contents.calibration,
        remarks.notes,
    )


def _read(source: Source, reading: Reading) -> tuple[str, Contents]:
    mappings, streams, remarks = reading.mappings, reading.streams, reading.remarks
    name, tables = _open(source, reading)
    if not tables:
        return name, Contents()
    for mapping in mappings:
        if all(mapping.position(table.headers) is None for table in tables):
            example = f"{mapping.name}=HEADER"
            raise how_to_map(f"no column {mapping.header!r}", tables[0].headers, example)
    has_gps_log = source.kind == "pair" or name.endswith("+nmea")
    contents = load_tables(tables, reading, has_gps_log)
    if name in FOLDER_FORMATS and len(streams.accel):
        streams.start_s = streams.accel.next_s() - 1  # a phone first offers its last known place
    if contents.calibration is None:  # else it is an export, whose samples are known to be right
        settle_gps(streams, contents.speed, contents.course, remarks)
    if has_gps_log:
        align(streams, contents.imu_utc_offset_s, remarks)
    if source.kind == "pair":
        remarks.note(f"the GPS log is {source.files[1].label}")
    if contents.calibration is None and len(streams.accel):
        _settle_imu(streams, contents, remarks)
    return name, contents


def _open(source: Source, reading: Reading) -> tuple[str, list[SensorTable]]:
    """The name of the format, and the tables that are still to be loaded."""
    if app := FOLDER_FORMATS.get(source.kind):
        return app.name, app.open(source.files, reading)
    names, tables = [], []
    for file in source.files:
        kind = format_of(file)
        opened = kind.open(file, reading)
        names.append(opened[0].format if opened else kind.name)
        tables += opened
    return "+".join(names), tables


def _settle_imu(streams: Streams, contents: Contents, remarks: Remarks) -> None:
    seen = find_manoeuvres(streams)
    turning = turning_by_gyro(seen)
    if contents.gyro and len(streams.gyro):
        factor = None if turning is None else 1 / float(np.linalg.norm(turning))
        settle_gyro(streams, contents.gyro, factor, remarks)
    if seen:
        settle_axes(streams, seen, turning, remarks)

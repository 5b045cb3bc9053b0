"""The plain CSV: a trip's raw samples and starting calibration, which replay to the same trip."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import BinaryIO

import numpy as np

from edge.core.errors import EdgeError
from edge.core.samples import NO_IMU, TIME, Array, Block, as_rows, between, joined
from edge.core.streams import FIXES, STREAMS, Channel, SampleStream
from edge.core.units import G_MPS2, RAD_PER_DEG
from edge.judging.motion.axes import angle_deg
from edge.store import raw
from edge.store.database import Database, Row
from edge.store.privacy import require_shown

# The digits are finer than the steps in which samples are stored.
_IMU_CHANNELS = (
    Channel("time_s", decimals=6),
    *(Channel(f"a{axis}_g", decimals=5, scale=1 / G_MPS2) for axis in "xyz"),
    *(Channel(f"g{axis}_dps", decimals=3, scale=1 / RAD_PER_DEG) for axis in "xyz"),
)
_IMU, _RECORDS = slice(len(_IMU_CHANNELS)), slice(len(_IMU_CHANNELS), None)
_SAME_TIME_S = 1e-6
_FIX_SHARES_ROW_WITHIN_S = 0.06  # over half the period of an IMU at 10 Hz
_SAME_MOUNT_DEG = 5.0  # learning moves a mount by less, and a replay goes on learning
_ONE_FILE_EACH = "name a folder, as in -o trips/, to get a file for each"


def require_data(db: Database, trip: Row) -> None:
    require_shown(trip)
    try:
        raw.trip_blocks(db, trip)
    except EdgeError as error:
        others = "" if trip["summary_only"] else "; its track still exports in the other formats"
        raise EdgeError(f"{error}{others}") from None


def write(db: Database, trips: Iterable[Row], file: BinaryIO) -> None:
    """Only the streams that these trips have get columns, besides the IMU and the GPS."""
    trips = list(trips)
    _require_one_mount(trips)
    found = {type(record) for trip in trips for record in raw.trip_records(db, trip["id"])}
    streams = [stream for stream in STREAMS if stream is FIXES or stream.record in found]
    channels = _channels(streams)
    file.write("".join(f"{channel.header}," for channel in channels).encode() + b"calibration\n")
    previous = None
    for trip in trips:
        calibration = None
        if previous:
            _require_one_timeline(previous, trip)
        else:
            calibration = raw.trip_calibration(trip)
        blocks = raw.trip_blocks(db, trip)
        if origin := raw.estimated_start(trip):  # so that a replay adds the same first stretch
            blocks = chain([Block(NO_IMU, [origin], origin.time_s)], blocks)
        for rows in _rows_in_order(blocks, streams):
            rows[:, TIME] += _unix_offset_s(trip)
            text = _text(rows * [channel.scale for channel in channels], channels)
            if calibration:
                text = text.replace(b"\n", calibration.to_text().encode() + b"\n", 1)
                calibration = None
            file.write(text)
        previous = trip


def _channels(streams: Sequence[SampleStream]) -> list[Channel]:
    return [*_IMU_CHANNELS, *(c for s in streams for c in s.channels.values() if c.header)]


def _require_one_mount(trips: Sequence[Row]) -> None:
    """A replay starts from one calibration, and would judge a moved box along the wrong axes."""
    mounts = [(trip["id"], mount) for trip in trips if (mount := raw.trip_calibration(trip))]
    for trip_id, mount in mounts[1:]:
        first_id, first = mounts[0]
        turned_deg = max(angle_deg(first.forward, mount.forward), angle_deg(first.up, mount.up))
        if turned_deg > _SAME_MOUNT_DEG:
            raise EdgeError(
                f"the box was mounted differently on trips {first_id} and {trip_id}, "
                f"by {turned_deg:.0f} degrees: {_ONE_FILE_EACH}"
            )


def _require_one_timeline(earlier: Row, later: Row) -> None:
    pair = f"trips {earlier['id']} and {later['id']}"
    if earlier["box_id"] != later["box_id"]:
        raise EdgeError(f"{pair} are from different vehicles: {_ONE_FILE_EACH}")
    if earlier["start_utc_s"] is None or later["start_utc_s"] is None:
        raise EdgeError(f"{pair} cannot share a file without dates: {_ONE_FILE_EACH}")
    if later["start_s"] + _unix_offset_s(later) < earlier["end_s"] + _unix_offset_s(earlier):
        raise EdgeError(f"{pair} overlap in time: {_ONE_FILE_EACH}")


def _unix_offset_s(trip: Row) -> int:
    """Whole seconds, so that a replay cuts the drive into the same seconds and steps."""
    return 0 if trip["start_utc_s"] is None else round(trip["start_utc_s"] - trip["start_s"])


def _rows_in_order(blocks: Iterable[Block], streams: Sequence[SampleStream]) -> Iterator[Array]:
    """Rows of numbers. Samples may come early, so those wait for the next block."""
    waiting = Block(NO_IMU, (), -math.inf)
    for block in chain(blocks, [Block(NO_IMU, (), math.inf)]):
        waiting = joined([waiting, block])
        due = between(waiting, -math.inf, block.until_s)
        waiting = between(waiting, block.until_s, math.inf)
        rows = due.imu
        for stream in streams:
            rows = _with_stream(rows, stream, as_rows(stream, getattr(due, stream.name)))
        if len(rows):
            yield rows


def _with_stream(rows: Array, stream: SampleStream, samples: Array) -> Array:
    """Add its columns. A fix goes in the nearest row, if one is near. Other samples keep their own
    times, and so mostly get rows of their own."""
    within_s = _FIX_SHARES_ROW_WITHIN_S if stream is FIXES else _SAME_TIME_S
    written = [at for at, channel in enumerate(stream.channels.values(), 1) if channel.header]
    count, width = rows.shape
    wider = np.full((count + len(samples), width + len(written)), np.nan)
    wider[:count, :width] = rows
    wider[count:, TIME] = samples[:, TIME]
    places = np.arange(count, len(wider))
    if count:
        nearest = np.searchsorted((rows[:-1, TIME] + rows[1:, TIME]) / 2, samples[:, TIME])
        shares = np.abs(rows[nearest, TIME] - samples[:, TIME]) <= within_s
        shares[shares] = np.diff(nearest[shares], prepend=-1) > 0
        wider[places[shares], TIME] = np.nan
        places[shares] = nearest[shares]
    wider[places, width:] = samples[:, written]
    wider = wider[np.argsort(wider[:, TIME], kind="stable")]
    used: Array = wider[~np.isnan(wider[:, TIME])]
    return used


def _text(rows: Array, channels: Sequence[Channel]) -> bytes:
    """One format operation for all the rows is several times quicker than one for each."""
    cells = [b"%%.%df," % channel.decimals for channel in channels]
    whole_row = b"".join(cells) + b"\n"
    imu_row = b"".join(cells[_IMU]) + b"," * len(cells[_RECORDS]) + b"\n"
    has_record = ~np.isnan(rows[:, _RECORDS]).all(axis=1)
    printed = np.ones(rows.shape, bool)
    printed[~has_record, _RECORDS] = False
    layout = b"".join([whole_row if whole else imu_row for whole in has_record.tolist()])
    return (layout % tuple(rows[printed].tolist())).replace(b"nan", b"")

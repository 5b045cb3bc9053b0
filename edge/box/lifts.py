"""The last lift of the parked vehicle, on disk: a thief may cut the power before it is told."""

import logging
from pathlib import Path

import msgspec

from edge.core.errors import EdgeError
from edge.core.files import Beside, write_state

log = logging.getLogger(__name__)


class Lift(msgspec.Struct, frozen=True):
    uptime_s: float  # with the angle, it tells one lift from another
    angle_deg: float
    utc_s: float | None


def save_lift(database: Path, lift: Lift) -> None:
    try:
        write_state(Beside.LIFT.of(database), msgspec.json.encode(lift))
    except (EdgeError, OSError) as error:
        log.warning("the lift can be told only until the box restarts: %s", error)


def saved_lift(database: Path) -> Lift | None:
    try:
        return msgspec.json.decode(Beside.LIFT.of(database).read_bytes(), type=Lift)
    except (OSError, msgspec.DecodeError):
        return None

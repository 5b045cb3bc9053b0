"""What is wrong with the vehicle, by its own word: fault codes, and a weak battery.

They are kept in a small file beside the database, so they show while the car is off, and each is
news only once. A fault goes when the car says that it has gone, and never because it is silent.
"""

import uuid
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from edge.box.status import Part, Status
from edge.config import Config
from edge.core.errors import EdgeError
from edge.core.files import Beside, write_state

BATTERY = "battery"
# For each 12 V of the system, as the car measures it while it drives. A smart alternator or an
# electric car's converter may leave a good battery at 12.0 V, and the wires lose some more.
_WEAK_V, _GOOD_V = 11.5, 12.4
_READINGS = 12  # in a row: two minutes
_LEAST_V = 8.0  # no control unit runs on less, so its meter is wrong
_TRUCK_FROM_V = 18.0


class VehicleFault(msgspec.Struct, frozen=True):
    name: str  # a code such as P0301, or BATTERY
    key: str  # new each time that it comes back
    units: frozenset[str] = frozenset()  # the control units that hold the code
    volts: float = 0.0

    @property
    def title(self) -> str:
        return "weak battery" if self.name == BATTERY else f"fault code {self.name}"

    @property
    def advice(self) -> str:
        if self.name == BATTERY:
            return (
                f"Only {self.volts:.1f} V while driving. Have the battery and its charging checked."
            )
        return "The vehicle reports this. A workshop can say what it means."


def vehicle_faults(config: Config) -> list[VehicleFault]:
    """None without an adapter, since nothing could then clear them."""
    return _read(config.storage.database) if config.obd.port else []


def vehicle_parts(config: Config) -> dict[str, Part]:
    """The same, in the form in which the box's own parts are shown and sent."""
    return _as_parts(vehicle_faults(config))


def with_vehicle_parts(status: Status) -> Status:
    """For a reader that has a daemon's status, but not its settings."""
    adapter = status.parts.get("obd")
    faults = _read(Path(status.database)) if adapter and adapter.state != "off" else []
    return replace(status, parts=status.parts | _as_parts(faults))


def _as_parts(faults: list[VehicleFault]) -> dict[str, Part]:
    parts = {}
    if codes := [fault.name for fault in faults if fault.name != BATTERY]:
        noun = "fault code" if len(codes) == 1 else "fault codes"
        parts["vehicle"] = Part("warning", f"it reports {noun} {', '.join(codes)}")
    for fault in faults:
        if fault.name == BATTERY:
            parts[BATTERY] = Part("warning", fault.advice)
    return parts


class VehicleFaultRecorder:
    """It waits for the disk, and writes only what is new. If that fails, the next note retries."""

    def __init__(self, database: Path) -> None:
        self._database = database
        self._volts: deque[float] = deque(maxlen=_READINGS)

    def note_codes(self, codes: dict[str, set[str]]) -> None:
        """By control unit. One that is left out keeps its codes."""
        before = {fault.name: fault for fault in _read(self._database)}
        after = {BATTERY: before[BATTERY]} if BATTERY in before else {}
        for name in sorted(set(before).union(*codes.values()) - {BATTERY}):
            fault = before.get(name) or VehicleFault(name, uuid.uuid4().hex)
            holding = {unit for unit in codes if name in codes[unit]}
            if units := fault.units.difference(codes) | holding:
                after[name] = msgspec.structs.replace(fault, units=units)
        if after != before:
            self._save(list(after.values()))

    def note_volts(self, volts: float) -> None:
        if volts < _LEAST_V:
            return
        self._volts.append(volts / 2 if volts > _TRUCK_FROM_V else volts)
        is_weak, is_good = max(self._volts) < _WEAK_V, min(self._volts) >= _GOOD_V
        if len(self._volts) < _READINGS or not (is_weak or is_good):
            return
        faults = _read(self._database)
        others = [fault for fault in faults if fault.name != BATTERY]
        if is_weak and others == faults:
            self._save([VehicleFault(BATTERY, uuid.uuid4().hex, volts=volts), *others])
        elif is_good and others != faults:
            self._save(others)

    def _save(self, faults: list[VehicleFault]) -> None:
        with suppress(OSError, EdgeError):  # the storage part reports a bad disk
            write_state(Beside.VEHICLE_FAULTS.of(self._database), msgspec.json.encode(faults))


def _read(database: Path) -> list[VehicleFault]:
    try:
        content = Beside.VEHICLE_FAULTS.of(database).read_bytes()
        return msgspec.json.decode(content, type=list[VehicleFault])
    except (OSError, ValueError):  # a damaged list starts afresh, and the car is asked again
        return []

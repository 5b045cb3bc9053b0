"""One look at the box, from which messages are built, and the words for its times and speeds."""

import functools
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any

from edge import __version__
from edge.box.status import running_status
from edge.box.vehicle_faults import VehicleFault, vehicle_faults, vehicle_parts
from edge.config import Config
from edge.core import identity, reasons, wording
from edge.core.geo import distance_m
from edge.core.local_time import local, zone_named
from edge.core.units import DAY_S, KMH_PER_MPH
from edge.logbook.journeys import LONGEST_CUT_S, end_utc_s
from edge.logbook.places import Places
from edge.logbook.privacy import may_drive_somewhere_private
from edge.send.box_report import BoxReport, reports_at_home
from edge.send.receipts import Receipts
from edge.store import queries, sending, vehicles
from edge.store.database import Database, Row, reading
from edge.store.sending import Key, TripSecond

_TIMESYNC = Path("/run/systemd/timesync")
_TIME_FORMAT = "%a %d %b %Y %H:%M:%S %Z"
_SAME_SPOT_M = 40.0  # from where the vehicle has parked before
_GOES_ON_S = LONGEST_CUT_S + 120  # a trip opens only once the vehicle has gone some way


class Scene:
    """Its views of the database open when they are first used, and end with `close`."""

    def __init__(self, config: Config, receipts: Receipts, set_back: Collection[Key] = ()) -> None:
        self.database, self.box_id = config.storage.database, identity.box_id()
        self.settings, self.set_back = config.notify, set_back
        self._config = config
        self._receipts, self._views = receipts, ExitStack()
        self._saved: dict[Key, object] = {}  # since the views opened
        self.driving = config.driving
        self.zone = zone_named(config.driving.time_zone)
        self._is_imperial = config.web.units == "mph"
        self.distance_unit = "mi" if self._is_imperial else "km"
        self._tracks: dict[int, list[TripSecond]] = {}
        self.status = running_status(config.storage.database)
        gps_utc_s = self.status.utc_s if self.status else None
        self.now_utc_s = gps_utc_s or time.time()
        # A Pi's clock stands still while the power is off, until the network has set it.
        is_unset = _TIMESYNC.exists() and not (_TIMESYNC / "synchronized").exists()
        self.knows_the_time = bool(gps_utc_s) or not is_unset

    def close(self) -> None:
        self._views.close()

    @functools.cached_property
    def db(self) -> Database:
        """An open trip is as its revision left it."""
        return self._views.enter_context(reading(self.database, with_journal=False))

    @functools.cached_property
    def live(self) -> Database:
        """With an open trip's newest seconds and events, which costs more."""
        return self._views.enter_context(reading(self.database, with_samples=False))

    @functools.cached_property
    def uncovered(self) -> Database:
        """Without the privacy filter. Only a serious crash's place may come from here."""
        view = reading(self.database, with_journal=False, with_private=True)
        return self._views.enter_context(view)

    def receipt(self, key: Key, kind: Any) -> Any:
        return self._saved[key] if key in self._saved else self._receipts.get(self.db, key, kind)

    def save(self, receipts: Mapping[Key, object]) -> None:
        self._saved |= receipts
        self._receipts.save(receipts)

    @functools.cached_property
    def fleet(self) -> dict[str, BoxReport]:
        """The boxes whose home this is."""
        return reports_at_home(self.db)

    @property
    def health(self) -> dict[str, Any]:
        """From the daemon's status, with the vehicle's faults, which last while it is stopped.
        Speed and whereabouts are no part of it."""
        status = self.status
        parts = (status.parts if status else {}) | vehicle_parts(self._config)
        states = {part.state for part in parts.values()}
        worst = next((state for state in ("failed", "warning") if state in states), "ok")
        return {
            "state": worst if status else "stopped",
            "utc_s": status.utc_s if status else None,
            "uptime_s": round(status.uptime_s) if status else None,
            "parts": [{"name": name, **vars(part)} for name, part in parts.items()],
            "software": __version__,
        }

    @property
    def vehicle_faults(self) -> list[VehicleFault]:
        return vehicle_faults(self._config)

    @functools.cached_property
    def vehicle(self) -> str:
        if self.fleet:
            return "edge home"
        return vehicles.name_of(self.db, self.box_id) or f"edge {self.box_id}"

    @functools.cached_property
    def places(self) -> Places:
        return Places(queries.all_places(self.db))

    def track(self, trip: Row) -> list[TripSecond]:
        if trip["id"] not in self._tracks:
            self._tracks[trip["id"]] = sending.track(self.live, trip)
        return self._tracks[trip["id"]]

    @functools.cached_property
    def unsettled_trips(self) -> list[Row]:
        """The last drive's, newest first, while where it ends may yet make it private."""
        trips, rules = sending.last_drive(self.db), queries.all_rules(self.db)
        may_be_private = any(may_drive_somewhere_private(trip, rules) for trip in trips)
        return trips if may_be_private and self._may_go_on(trips[0]) else []

    @functools.cached_property
    def held_back(self) -> set[str]:
        """Of a drive that may yet turn out private: knocks, which mark its route, and the trips
        that a loss of power has closed. One that is open goes, without its route."""
        held = set()
        for trip in self.unsettled_trips:
            held |= sending.knocks_of(self.db, trip)
            if not trip["journal_key"]:
                held.add(trip["uuid"])
        return held

    def _may_go_on(self, trip: Row) -> bool:
        """A clock that is not set yet is behind, and so only makes the wait longer."""
        if trip["journal_key"]:
            return True
        was_cut = trip["state"] == "power_lost" or trip["boot_id"] != identity.boot_id()
        ended_utc_s = end_utc_s(trip)
        return was_cut and ended_utc_s is not None and self.now_utc_s < ended_utc_s + _GOES_ON_S

    def trip_that_parked_here(self, trip: Row) -> str | None:
        """The UUID of an earlier one that ended where this one stands."""
        end = trip["end_lat_deg"], trip["end_lon_deg"]
        if trip["state"] not in ("standing", "parked") or None in end:
            return None
        ends = sending.ends_before(self.db, trip).items()
        return next((uuid for uuid, spot in ends if distance_m(*end, *spot) < _SAME_SPOT_M), None)

    def local(self, utc_s: float | None) -> datetime | None:
        return local(utc_s, self.zone)

    def when(self, utc_s: float | None) -> str:
        """Such as "Tue 14 May 2024 11:32:05 CEST, 3 h 05 min ago"."""
        if utc_s is None or not (moment := self.local(utc_s)):
            now = self.local(self.now_utc_s) if self.knows_the_time else None
            bound = f"; no later than {now:{_TIME_FORMAT}}" if now else ""
            return f"unknown, as the GPS had no time yet{bound}"
        return f"{moment:{_TIME_FORMAT}}, {self._age(self.now_utc_s - utc_s)}"

    def utc_in_this_boot(self, time_s: float, *boot_ids: str | None) -> float | None:
        """For what has no GPS time, as in a garage. A real box's clock is the monotonic one."""
        is_real = self.status and not self.status.simulated and self.knows_the_time
        if is_real and set(boot_ids) == {identity.boot_id()}:
            return self.now_utc_s - (time.monotonic() - time_s)
        return None

    def speed(self, speed_mps: float | None) -> str:
        if speed_mps is None:
            return "unknown"
        return self.reason(*reasons.because(reasons.speed(speed_mps)))

    def distance(self, distance_m: float) -> str:
        km = distance_m / 1000
        return f"{km / KMH_PER_MPH:.1f} miles" if self._is_imperial else f"{km:.1f} km"

    def reason(self, text: str, parts: str | None) -> str:
        return reasons.in_imperial(text, parts) if self._is_imperial else text

    def _age(self, age_s: float) -> str:
        if age_s < -60 or (age_s < 60 and not self.knows_the_time):
            return "how long ago is unknown"
        days, rest_s = divmod(int(age_s), DAY_S)
        if days > 0:
            ago = f"{wording.count(int(days), 'day')} {rest_s // 3600:.0f} h ago"
        else:
            ago = f"{wording.duration(age_s)} ago"
        return ago if self.knows_the_time else f"at least {ago}"

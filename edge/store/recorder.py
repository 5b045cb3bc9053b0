"""The box's storage. It outlasts a full, read-only or damaged disk, and never raises for one."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import suppress

from edge.config import Config
from edge.core import identity
from edge.core.calibration import Calibration, SavedMount
from edge.core.errors import EdgeError
from edge.core.files import Beside
from edge.core.results import Results, Stint
from edge.judging.drivers.recognition import Roster
from edge.judging.models import Models
from edge.judging.style.baseline import NO_BASELINES, Baselines
from edge.judging.trips.tally import Tally
from edge.store import damage, database, drivers, edits, logbook, presses, raw, recovery, sending
from edge.store.deletion import finish_erasing
from edge.store.drivers import trip_amplitudes
from edge.store.filing import Origin
from edge.store.sql import Database, Row, checkpoint, scalar
from edge.store.writer import Writer

log = logging.getLogger(__name__)

RETRY_AFTER_S = 5
_CHECKED_UP_TO_BYTES = 10_000_000  # a larger one would delay the start; using it finds its damage
_DISK_ERRORS = (sqlite3.Error, OSError, EdgeError)


class Recorder:
    """Making one opens the database and finishes the trip that a power cut left open.

    Calls block on the disk. They may come from any one thread at a time.
    """

    def __init__(self, config: Config, models: Models, boot_id: str | None = None) -> None:
        self.drivers: Roster | None = None
        self.baselines = NO_BASELINES
        self.last_trip: Tally | None = None
        self.last_stint: Stint | None = None
        self.fault: str | None = None  # why nothing is being stored
        self.warning: str | None = None  # something to know, although storing works
        self._config, self._models = config, models
        self._origin = Origin(identity.box_id(), boot_id or identity.boot_id(), None)
        self._writer = Writer(self._origin)
        self._db: Database | None = None
        self._is_recovered = self._has_trip_ended = False
        self._version: int | None = None  # changes when another program commits
        self._profiles: dict[str, str] = {}
        self.mount: SavedMount | None = None  # the newest
        self._unsaved_mount: SavedMount | None = None
        self._seconds_to_retry = 0
        self._press_utc_s: float | None = None
        self._is_press_kept = True
        self._attempt(lambda db: None)

    @property
    def dropped_imu_samples(self) -> int:
        """How many could be neither stored nor held any longer."""
        return self._writer.dropped_imu_samples

    @property
    def has_stored_presses(self) -> bool:
        return self._is_press_kept and not self._writer.to_make_private

    def make_private(self, uuid: str) -> None:
        """With the next `write`, or with the first that holds that trip."""
        self._writer.to_make_private.add(uuid)
        self._writer.is_due = True

    def keep_press(self, utc_s: float | None) -> None:
        """With the next `write`: see `presses.keep_waiting`."""
        self._press_utc_s, self._is_press_kept = utc_s, False

    def write(
        self, results: Results, calibration: Calibration | None = None, chip: str | None = None
    ) -> None:
        """Take any results. It syncs once a second while driving, and at once for an impact."""
        self._writer.add(results)
        if any(not update.trip.is_open for update in results.trips):
            self._version = None  # so that the baselines take it in, once it is stored
            self._has_trip_ended = True
        if calibration is not None and (mount := SavedMount(calibration, chip)) != self.mount:
            self.mount = self._unsaved_mount = mount
        if self.fault:
            self._seconds_to_retry -= len(results.seconds)
            if self._seconds_to_retry <= 0:
                self._attempt(self._commit)
        elif self._writer.is_due:
            self._attempt(self._commit)
        # A press is forgotten only once the trip that it was for is private.
        if not (self._is_press_kept or self._writer.to_make_private):
            with suppress(*_DISK_ERRORS):
                presses.keep_waiting(self._config.storage.database, self._press_utc_s)
                self._is_press_kept = True
        if results.impacts and self._db:
            with suppress(*_DISK_ERRORS):
                sending.note_awaited(self._db, self._config.urls_file)

    def refresh_drivers(self) -> None:
        """Notice changes to the drivers and their baselines. It writes nothing, and is cheap."""
        with suppress(*_DISK_ERRORS):
            if self._db and (version := scalar(self._db, "PRAGMA data_version")) != self._version:
                self._load(self._db)
                self._version = version

    def close(self) -> None:
        self._attempt(lambda db: self._commit(db, file_all=True))
        self._disconnect()

    def _commit(self, db: Database, *, file_all: bool = False) -> None:
        has_grown = self._writer.commit(db, file_all=file_all)
        if not (has_grown or file_all):
            return
        if self._has_trip_ended:
            self._learn_drivers(db)
        self.refresh_drivers()
        if self._unsaved_mount:  # with a batch, so that it wears the card no more often
            calibration, chip = self._unsaved_mount
            edits.save_calibration(db, self._origin.box_id, calibration.to_text(), chip)
            self._unsaved_mount = None
        shortfall = raw.shortfall_bytes(db, self._config.storage)
        if shortfall > 0 and not raw.prune(db, shortfall):
            self.warning = "space is low and no raw samples are left to prune; delete old trips"

    def _attempt(self, work: Callable[[Database], None]) -> None:
        for is_last_try in (False, True):
            try:
                work(self._connected())
            except _DISK_ERRORS as error:
                if not is_last_try and self._mend(error):
                    continue
                self._give_up(error)
            else:
                self.fault = None
            return

    def _connected(self) -> Database:
        path = self._config.storage.database
        if self._db is None:
            is_small = path.exists() and path.stat().st_size < _CHECKED_UP_TO_BYTES
            seen = Beside.DAMAGE_SEEN.of(path)
            self._db = database.open_to_write(path, create=True, check=is_small or seen.exists())
            seen.unlink(missing_ok=True)
        if not self._is_recovered:
            self._load(self._db)
            last_trip = recovery.recover(self._db, self._origin.box_id, self._new_tally)
            self.last_stint = logbook.stint_before(
                self._db, self._config.driving, self._origin.box_id
            )
            self.last_trip = last_trip
            self._is_recovered = True
            finish_erasing(self._db)
            self._learn_drivers(self._db)
        return self._db

    def _learn_drivers(self, db: Database) -> None:
        """From trips that were named while under way, or enrolled by an older release."""
        self._has_trip_ended = False
        with suppress(*_DISK_ERRORS):  # it can wait, and storing the drive cannot
            if drivers.learn(db):
                self._load(db)

    def _load(self, db: Database) -> None:
        stored = edits.driver_profiles(db)
        if stored != self._profiles:
            self._profiles = stored
            self.drivers = Roster.from_profiles(stored) if stored else None
        self.baselines = Baselines.learn(trip_amplitudes(db, self._origin.box_id).values())
        self.mount = self.mount or edits.saved_mount(db, self._origin.box_id)

    def _new_tally(self, trip: Row) -> Tally:
        judges = self._config.driving, self._models, raw.trip_calibration(trip), self.drivers
        tally = Tally(trip["uuid"], trip["start_s"], *judges, self.baselines)
        tally.hours.waited_s = trip["waited_s"] or 0
        tally.correct(trip["corrections"])
        if origin := raw.estimated_start(trip):
            tally.start_from(origin.lat_deg, origin.lon_deg)
        return tally

    def _mend(self, error: Exception) -> bool:
        """Return whether another try is worth it."""
        with suppress(*_DISK_ERRORS):
            if damage.is_damage(error):
                # Renamed while still open, since closing would empty the log into the bad file.
                aside = recovery.set_aside(self._config.storage.database.resolve())
                self._disconnect()
                self._unsaved_mount = self.mount
                self.warning = f"the database was damaged; it is kept as {aside}"
                log.warning("%s", self.warning)
                return True
            if self._db and damage.error_code(error) == sqlite3.SQLITE_FULL:
                checkpoint(self._db)  # so that the log is reused
                return bool(raw.prune(self._db, float("inf")))
        return False

    def _give_up(self, error: Exception) -> None:
        self.fault = f"trips are not being stored: {error}"
        self._seconds_to_retry = RETRY_AFTER_S
        self._writer.shed()
        if damage.error_code(error) not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY):
            self._disconnect()
        if not self._is_recovered:  # a read-only disk still has the mount and the drivers
            with suppress(*_DISK_ERRORS), database.reading(self._config.storage.database) as db:
                self._load(db)

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = self._version = None

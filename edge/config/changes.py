"""Settings that were changed on the dashboard.

The dashboard may not write the settings file. It keeps a list of changes in a file beside the
database, which is both their record and what is laid over the settings. The file is replaced whole,
so a power cut leaves the old list or the new one.

The later word wins, without a clock to say which that is: a change notes what the settings file
said of its key, and lapses once that file says something else.
"""

import dataclasses
import functools
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from edge.config import Config
from edge.config.section import SettingError
from edge.core.errors import EdgeError
from edge.core.files import Beside, file_version, write_state
from edge.core.text import name_key

MOST_RECORDED = 200
FROM_HOME = "the home"  # in place of a browser's address

log = logging.getLogger(__name__)
_one_save_at_a_time = threading.Lock()
# A program takes seconds to start. Its follower begins here, and so misses nothing saved meanwhile.
_read_at_start: "dict[Path, list[SettingChange]]" = {}
# `driving.time_zone` as this program last read it, by database. The rules of privacy go by it, so
# the store looks here whenever it opens one, and no caller can forget to pass it on.
_zones: dict[Path, str | None] = {}
_file_tables: dict[Path, Mapping[str, Any]] = {}  # the settings file, likewise


class SettingChange(msgspec.Struct, frozen=True, omit_defaults=True):
    key: str  # a changeable setting's, or words for something that is only recorded here
    old: Any
    new: Any
    utc_s: float  # by the box's clock
    by: str  # the browser's address
    in_file: Any = None  # what the settings file said; None if it had no such line
    for_box: str | None = None  # at a home: it is sent to this box, and does not hold here


def changes_path(config: Config) -> Path:
    return Beside.SETTINGS.of(config.storage.database)


def recorded_changes(config: Config) -> list[SettingChange]:
    """Oldest first."""
    try:
        return msgspec.json.decode(changes_path(config).read_bytes(), type=list[SettingChange])
    except (FileNotFoundError, NotADirectoryError):
        return []
    except (OSError, msgspec.DecodeError) as error:
        raise EdgeError(f"{changes_path(config)}: {error}") from None


def with_changes(config: Config, file_table: Mapping[str, Any]) -> Config:
    """`file_table` is the settings file, from which `config` was made."""
    changes = _read_at_start[changes_path(config)] = readable_changes(config)
    newest = _newest(config, changes)
    in_force = {c.key: c.new for c in newest if c.in_file == _in_table(file_table, c.key)}
    _file_tables[config.storage.database] = file_table
    return _noting_zone(applied(config, in_force))


def in_settings_file(config: Config, key: str) -> Any:
    return _in_table(_file_tables.get(config.storage.database, {}), key)


def zone_set_for(database: Path) -> str | None:
    return _zones.get(database)


def _noting_zone(config: Config) -> Config:
    _zones[config.storage.database] = config.driving.time_zone
    return config


def value_of(config: Config, key: str) -> Any:
    return functools.reduce(getattr, key.split("."), config)


def save(config: Config, file_table: Mapping[str, Any], values: Mapping[str, Any], by: str) -> None:
    """Change all the `values`, or none if the settings file would not take one of them."""
    for key in values:
        if key not in config.changeable():
            raise SettingError(key, "can be changed only in the settings file")
    changed = with_values(config, values)
    differences = [(key, value_of(config, key), value_of(changed, key)) for key in values]
    append(
        config,
        [
            SettingChange(key, old, new, time.time(), by, _in_table(file_table, key))
            for key, old, new in differences
            if old != new
        ],
    )


def note(config: Config, what: str, by: str) -> None:
    """Record a change to something that is kept elsewhere, such as the map."""
    append(config, [SettingChange(what, None, None, time.time(), by)])


def forget_driver(config: Config, file_table: Mapping[str, Any], name: str, by: str) -> None:
    """Take a name out of the record, and give it to no more trips."""
    key = "driving.default_driver"

    def is_named(*values: Any) -> bool:
        return name_key(name) in [name_key(value) for value in values if isinstance(value, str)]

    with _one_save_at_a_time:
        recorded = readable_changes(config)
        kept = [c for c in recorded if c.key != key or not is_named(c.old, c.new)]
        usual = config.driving.default_driver
        if kept != recorded or is_named(usual):
            default = None if is_named(usual) else usual
            _write(
                config,
                [
                    *kept,
                    SettingChange(key, None, default, time.time(), by, _in_table(file_table, key)),
                ],
            )


def for_backup(config: Config) -> list[bytes]:
    return [msgspec.json.encode(change) for change in readable_changes(config)]


def restore(config: Config, backed_up: Iterable[bytes]) -> None:
    """Put a backup's changes before those that the box has, which are the later word."""
    with _one_save_at_a_time:
        present = readable_changes(config)
        restored = [msgspec.json.decode(each, type=SettingChange) for each in backed_up]
        _write(config, [*(change for change in restored if change not in present), *present])


class SettingsFollower:
    """For programs that keep running: the settings, with the changes made since they were read."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._path = changes_path(config)
        self._lock = threading.Lock()
        self._version: tuple[int, ...] | None = None
        seen = _read_at_start.get(self._path)
        self._seen = readable_changes(config) if seen is None else seen

    def current(self) -> Config:
        """The same object for as long as nothing changes. It costs one `stat`."""
        with self._lock:
            if (version := file_version(self._path)) != self._version:
                changes = readable_changes(self._config)
                newest = _newest(self._config, changes)
                unseen = {change.key: change.new for change in newest if change not in self._seen}
                self._config = applied(self._config, unseen)
                self._version, self._seen = version, changes
            return _noting_zone(self._config)


def readable_changes(config: Config) -> list[SettingChange]:
    try:
        return recorded_changes(config)
    except EdgeError as error:  # the box must still judge and beep
        log.warning("the dashboard's changes to the settings are left out: %s", error)
        return []


def _newest(config: Config, changes: list[SettingChange]) -> list[SettingChange]:
    """The last change of each setting."""
    own = (change for change in changes if not change.for_box)
    last = {change.key: change for change in own if change.key in config.changeable()}
    return list(last.values())


def applied(config: Config, values: Mapping[str, Any]) -> Config:
    """All together, since one may need another. Failing that, those that work alone."""
    with suppress(EdgeError):
        return with_values(config, values) if values else config
    for key, value in values.items():
        try:
            config = with_values(config, {key: value})
        except EdgeError as error:
            log.warning("a change made on the dashboard is left out: %s", error)
    return config


def with_values(section: Any, values: Mapping[str, Any]) -> Any:
    """A section checks its values whenever it is made, so this is the settings file's check."""
    own, inner = {}, defaultdict[str, dict[str, Any]](dict)
    for key, value in values.items():
        name, _, rest = key.partition(".")
        if rest:
            inner[name][rest] = value
        else:
            own[name] = value
    for name, inner_values in inner.items():
        try:
            own[name] = with_values(getattr(section, name), inner_values)
        except SettingError as error:
            raise error.within(name) from None
    return dataclasses.replace(section, **own)


def _in_table(table: Mapping[str, Any], key: str) -> Any:
    name, _, rest = key.partition(".")
    return _in_table(table.get(name, {}), rest) if rest else table.get(name)


def append(config: Config, new: list[SettingChange]) -> None:
    if new:
        with _one_save_at_a_time:
            _write(config, [*readable_changes(config), *new])


def _write(config: Config, changes: list[SettingChange]) -> None:
    path = changes_path(config)
    # What a home sent stays known on both sides, or a box would miss it or take it again.
    sent = {(c.key, c.for_box): c for c in changes if c.for_box or c.by == FROM_HOME}
    needed = [*_newest(config, changes), *sent.values()]
    kept = [c for c in changes[:-MOST_RECORDED] if c in needed] + changes[-MOST_RECORDED:]
    try:
        write_state(path, msgspec.json.format(msgspec.json.encode(kept)))
    except OSError as error:
        raise EdgeError(f"{path}: {error.strerror}") from None

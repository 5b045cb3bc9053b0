"""The box's map, which the owner may install or replace while it runs."""

import logging
import os
from math import inf
from pathlib import Path

from edge.config import Config
from edge.errors import EdgeError
from edge.maps import map_path, open_map
from edge.maps.file import RoadMap

_LOOK_EVERY_S = 5.0

log = logging.getLogger(__name__)


class MapWatch:
    def __init__(self) -> None:
        self._map: RoadMap | None = None
        self._seen: object = None
        self._looked_s = -inf

    def current(self, config: Config, now_s: float) -> RoadMap | None:
        """A bad map costs one line in the log, and the box carries on without one."""
        if now_s - self._looked_s >= _LOOK_EVERY_S:
            self._looked_s, path = now_s, map_path(config)
            version = _version(path)
            if (path, version) != self._seen:
                self._seen = path, version
                self._map = _opened(path) if version or config.driving.map else None
        return self._map


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _opened(path: Path) -> RoadMap | None:
    try:
        road_map = open_map(path)
    except EdgeError as error:
        log.warning("%s; speed limits are unknown", error)
        return None
    log.info("using the map in %s", path)
    return road_map

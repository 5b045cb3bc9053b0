"""Takes the dashboard's changes to the settings while the daemon runs."""

import threading

from edge.config import Config
from edge.config.changes import Follower

_LOOK_EVERY_S = 1.0


class SettingsWatch:
    """Keeps `config` current. It has a thread, as the sampling loop must never wait for a disk."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._follower = Follower(config)
        self._closed = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(_LOOK_EVERY_S):
            self.config = self._follower.current()

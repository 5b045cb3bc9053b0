"""Carrying on through a missing network, a broker's restart or a busy database."""

import logging
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import Event
from typing import TypeVar

from edge.errors import EdgeError

log = logging.getLogger(__name__)

Link = TypeVar("Link")

FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 15.0  # a box is in reach of the home network for a short while only
_SETTLED_AFTER_S = 60.0


def keep_connected(
    connect: Callable[[], AbstractContextManager[Link]], step: Callable[[Link], None], stop: Event
) -> None:
    """Repeat `step` until `stop`. A cause is logged once, however long it lasts."""
    pause_s, cause = FIRST_PAUSE_S, None
    while not stop.is_set():
        started_s = time.monotonic()
        try:
            with connect() as link:
                while not stop.is_set():
                    step(link)
                    if cause:
                        log.warning("working again")
                        cause = None
        except (EdgeError, OSError, sqlite3.DatabaseError) as error:
            if str(error) != cause:
                cause = str(error)
                log.warning("%s; trying again", cause)
            if time.monotonic() - started_s > _SETTLED_AFTER_S:
                pause_s = FIRST_PAUSE_S
            stop.wait(pause_s * random.uniform(0.5, 1))  # so that a fleet does not return as one
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)

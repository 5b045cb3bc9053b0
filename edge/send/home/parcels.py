"""What a box does with the parcel from home/parcels.py, and what it reports in return.

An EdgeError from either `take` is told to the user, and it is tried again later.
"""

from contextlib import closing, suppress
from pathlib import Path

import msgspec

from edge.config import Config, changes, fleet
from edge.config.changes import SettingChange
from edge.core.errors import EdgeError
from edge.maps.file import map_path
from edge.send.box_report import BoxReport, short
from edge.send.home.client import pairing_of
from edge.send.notify import crashes, notifier, urls
from edge.send.receipts import Receipts
from edge.send.scene import Scene
from edge.store import sending


def report(config: Config) -> BoxReport:
    """It goes up as JSON with each poll, so keep it small."""
    pairing, destinations = pairing_of(config.storage.database), []
    with suppress(EdgeError, OSError):  # the box then tells nobody, so the home must
        destinations = [notifier.name_of(url) for url in urls.load(config)]
    with closing(Scene(config, Receipts(config.storage.database))) as scene:
        own = sending.own_crashes(scene.db) if destinations else []
        told = {
            name: [short(crash["uuid"]) for crash in own if crashes.has_told(scene, name, crash)]
            for name in destinations
        }
        unsettled = scene.unsettled_trips
        stands_as_after = scene.trip_that_parked_here(unsettled[0]) if unsettled else None
    settings = fleet.report(changes.SettingsFollower(config).current())  # with what has just come
    return BoxReport(settings, pairing.past_crashes if pairing else [], told, stands_as_after)


def take_document(config: Config, document: bytes) -> None:
    """JSON. After a power cut the same may come again."""
    try:
        sent = msgspec.json.decode(document, type=list[SettingChange] | None)
    except msgspec.DecodeError as error:
        raise EdgeError(f"the settings from the home cannot be read: {error}") from None
    fleet.take(config, sent or [])


def take_file(config: Config, path: Path) -> None:
    """It is whole and checked, and lies beside the database."""
    from edge.maps.install import install

    install(path, map_path(config))
    changes.note(config, "A map was installed", changes.FROM_HOME)

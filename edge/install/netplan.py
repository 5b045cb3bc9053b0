"""Copies of the Wi-Fi profiles that netplan holds, in NetworkManager's own format.

On Trixie the Imager's Wi-Fi is a file in /etc/netplan. That file is rewritten as the system runs,
so a power cut can leave it empty, and the box off the network for good. Netplan also renders each
profile into /run for NetworkManager. A copy of that, under /etc, is never rewritten.
"""

import configparser
import io
import os
import uuid
from pathlib import Path

from edge.install.board import read_text
from edge.install.network import PROFILES

_RENDERED = "run/NetworkManager/system-connections"
_COPY_PREFIX = "edge-copy-"


def native_copies(root: Path) -> dict[str, str]:
    """The text that each copy should have, by its path."""
    copies = {}
    for name in _names(root / _RENDERED, "netplan-"):
        profile = configparser.ConfigParser(interpolation=None, delimiters="=", strict=False)
        profile.optionxform = str  # type: ignore[assignment, method-assign]
        profile.read_string(read_text(root, f"{_RENDERED}/{name}"))
        if profile.get("connection", "type", fallback="") not in ("wifi", "802-11-wireless"):
            continue
        connection = profile["connection"]
        connection["id"] = _COPY_PREFIX + connection.get("id", name)
        connection["uuid"] = str(uuid.uuid5(uuid.NAMESPACE_DNS, _COPY_PREFIX + name))
        # Just below the original, which is the one that the owner's edits reach.
        connection["autoconnect-priority"] = str(connection.getint("autoconnect-priority", 0) - 1)
        connection.pop("timestamp", None)
        text = io.StringIO()
        profile.write(text, space_around_delimiters=False)
        copies[f"{PROFILES}/{_COPY_PREFIX}{name}"] = text.getvalue()
    return copies


def kept_copies(root: Path) -> list[str]:
    return [f"{PROFILES}/{name}" for name in _names(root / PROFILES, _COPY_PREFIX)]


def _names(folder: Path, prefix: str) -> list[str]:
    """Not a glob, which would take a folder that it may not read for an empty one."""
    names = os.listdir(folder) if folder.is_dir() else []
    return sorted(n for n in names if n.startswith(prefix) and n.endswith(".nmconnection"))

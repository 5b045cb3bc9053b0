"""All that the dashboard can ask of root. A request and its answer are each a line of JSON.

No request names a path or a command, and no answer holds a password.
"""

import socket
from pathlib import Path
from typing import Literal

import msgspec

from edge.core.errors import EdgeError

FOLDER = "run/edge-admin"
SOCKET = f"{FOLDER}/socket"
_ANSWER_WITHIN_S = 60


class AdminRequest(msgspec.Struct, frozen=True, tag=True, forbid_unknown_fields=True):
    pass


class GetState(AdminRequest, frozen=True):
    """This and GetWifi also show that the owner can reach the box where it is now."""


class Claim(AdminRequest, frozen=True):
    """The first password, of the dashboard and of the hotspot."""

    password: str


class GetWifi(AdminRequest, frozen=True):
    pass


class SetPasswords(AdminRequest, frozen=True):
    owners: str | None = None  # None keeps it
    drivers: str | None = None


class RemoveDriverPassword(AdminRequest, frozen=True):
    pass


class SetName(AdminRequest, frozen=True):
    name: str


class SetCountry(AdminRequest, frozen=True):
    country: str


class SetHotspot(AdminRequest, frozen=True):
    ssid: str
    password: str | None = None  # None keeps it


class AddWifi(AdminRequest, frozen=True):
    ssid: str
    password: str
    is_hidden: bool = False  # the box must then call out its name wherever it goes


class ForgetWifi(AdminRequest, frozen=True):
    ssid: str


class JoinWifi(AdminRequest, frozen=True):
    """This and the next three cut the asker off, so they are answered first and done after."""

    ssid: str


class TryWifi(AdminRequest, frozen=True):
    """Join it to see that its password is right, and come back."""

    ssid: str


class SetRole(AdminRequest, frozen=True):
    is_home: bool


class RestoreBackup(AdminRequest, frozen=True):
    """The one that the dashboard has put beside the database."""


class JoinAttempt(msgspec.Struct, frozen=True):
    ssid: str
    outcome: Literal["trying", "joined", "refused", "not found", "not reached"]
    address: str | None = None  # that the box got there


class WifiState(msgspec.Struct, frozen=True):
    known: list[str]
    added: list[str]  # those of the known that edge was given, and can forget
    nearby: list[str]  # the strongest first
    joined: str | None


class AdminState(msgspec.Struct, frozen=True):
    """The answer to every request."""

    is_open: bool  # to be claimed
    was_reset: bool  # by whoever holds the card
    country: str | None
    hotspot: str | None
    attempt: JoinAttempt | None  # the last, by JoinWifi
    trial: JoinAttempt | None  # the last, by TryWifi
    wifi: WifiState | None = None  # only for GetWifi, as it takes seconds


def ask(root: Path, request: AdminRequest) -> AdminState:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_ANSWER_WITHIN_S)
            connection.connect(str(root / SOCKET))
            connection.sendall(msgspec.json.encode(request) + b"\n")
            with connection.makefile("rb") as lines:
                answer: AdminState | str = msgspec.json.decode(
                    lines.readline(), type=AdminState | str
                )
    except (OSError, msgspec.DecodeError):
        raise EdgeError("the box's set-up service does not answer; try again in a minute") from None
    if isinstance(answer, str):
        raise EdgeError(answer)
    return answer

"""The [storage], [web], [upload] and [notify] sections: where trips are kept, shown and sent."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Annotated

from edge.config.driving import VEHICLE
from edge.config.section import (
    DAILY_HOURS,
    WEEKDAYS,
    Between,
    Card,
    InBrowser,
    OneOf,
    Section,
    SettingError,
)
from edge.core.units import DAY_S

MIN_PASSWORD_CHARACTERS = 8
# The host goes into the pages' content security policy, so it may hold nothing but a name.
_TILE_URL = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/\S*")

MESSAGES = Card("notifications", "What they tell of")


@dataclass(frozen=True)
class StorageSettings(Section):
    database: Path = Path("/var/lib/edge/trips.db")
    keep_free_mb: Annotated[float, Between(10, 1e6)] = 500  # at most a tenth of the disk
    max_size_mb: Annotated[float, Between(1, 1e7)] | None = None

    @property
    def keep_free_bytes(self) -> float:
        return self.keep_free_mb * 1e6


@dataclass(frozen=True)
class WebSettings(Section):
    host: str = "127.0.0.1"  # any address but loopback needs `password_file`
    port: Annotated[int, Between(0, 65535)] = 8080  # 0 takes a free one
    password_file: Path | None = None  # the password as one line; others may not read the file
    driver_password_file: Path | None = None  # a second one, to look and to say who drove
    names: tuple[str, ...] = ()  # to answer to, besides addresses, localhost and the host name
    units: Annotated[
        str,
        OneOf({"kmh": "km/h", "mph": "mph"}),
        InBrowser(VEHICLE, "Units", "Of messages, and of these pages until a reader switches."),
    ] = "kmh"
    tile_url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"  # fetched only on request
    tile_credit: str = "© OpenStreetMap contributors"

    def check(self) -> None:
        if not _TILE_URL.fullmatch(self.tile_url):
            raise SettingError("tile_url", "must look like https://host/{z}/{x}/{y}.png")

    @property
    def tile_origin(self) -> str:
        return _TILE_URL.sub(r"\1", self.tile_url)


@dataclass(frozen=True)
class UploadSettings(Section):
    broker: str | None = None  # mqtts://host[:port] or mqtt://host[:port]; None sends nothing
    username: str | None = None
    password_file: Path | None = None  # one line; other users must not be able to read it
    ca_file: Path | None = None  # None trusts the system's certificate authorities
    certificate_file: Path | None = None  # for brokers that know clients by certificate
    key_file: Path | None = None  # its key, protected like the password
    topic_prefix: str = "edge"
    send_positions: bool = False
    send_unrecognised_drivers: bool = False
    home_assistant: bool = False
    home_assistant_prefix: str = "homeassistant"
    home_assistant_tracker: bool = False  # its live position too
    owntracks: bool = False  # live positions to the broker
    owntracks_topic: str | None = None  # None is owntracks/edge/BOX
    osmand: str | None = None  # the URL of a server for live positions; it needs no broker
    position_every_s: Annotated[float, Between(1, 3600)] = 5.0
    health_every_s: Annotated[float, Between(10, DAY_S)] = 300.0  # and when a part changes

    def check(self) -> None:
        if self.home_assistant_tracker and not self.home_assistant:
            raise SettingError("home_assistant_tracker", "needs home_assistant = true too")
        for key in ("topic_prefix", "home_assistant_prefix", "owntracks_topic"):
            if (prefix := getattr(self, key)) is None:
                continue
            is_plain = prefix.isprintable() and not set(prefix) & set("+#$")
            if not (is_plain and all(prefix.split("/")) and len(prefix) <= 200):
                raise SettingError(
                    key, f"must be a topic such as fleet/edge, without +, # or $, not {prefix!r}"
                )
        if self.password_file and not self.username:
            raise SettingError("password_file", "needs a username too")
        if bool(self.certificate_file) != bool(self.key_file):
            raise SettingError("certificate_file", "and key_file must be set together")


# A serious or possible crash is always sent. The owner may add these.
OPTIONAL_KINDS = {
    "lesser_crash": "A crash that is not serious",
    "trip_end": "A summary of each trip",
    "arriving": "Arriving at a place",
    "leaving": "Leaving a place",
    "speeding": "Sustained or severe speeding",
    "curfew": "Driving in the curfew",
    "unplugged": "Losing power while moving",
    "knock": "A knock while parked",
    "tow": "Being lifted, or moved while the box was off",
    "fault": "A lasting fault",
    "vehicle": "A new fault code or a weak battery, with an OBD-II adapter",
    "weekly": "A weekly summary",
}


@dataclass(frozen=True)
class NotifySettings(Section):
    urls_file: Path | None = None  # Apprise URLs, one a line; None is beside the database
    events: Annotated[
        tuple[str, ...], OneOf(OPTIONAL_KINDS), InBrowser(MESSAGES, "Notifications")
    ] = ()
    places: tuple[str, ...] = ()  # to tell of arriving at and leaving; none means all
    speeding_s: Annotated[
        float, Between(5, 3600), InBrowser(MESSAGES, "Seconds of speeding before a message")
    ] = 30.0
    curfew: Annotated[
        str | None, DAILY_HOURS, InBrowser(MESSAGES, "Curfew", "In the vehicle's time zone.")
    ] = None
    curfew_days: Annotated[
        str | None,
        WEEKDAYS,
        InBrowser(
            MESSAGES, "Days of the curfew", "On which it begins, such as sun-thu.", if_unset="All"
        ),
    ] = None
    least_gap_min: Annotated[float, Between(0, 1440)] = 10.0  # between messages of one kind

    def check(self) -> None:
        if "curfew" in self.events and not self.curfew:
            raise SettingError(
                "curfew", "must be set, as in 23:00-05:00, to be told of driving in it"
            )


def ip_address_of(host: str) -> IPv4Address | IPv6Address | None:
    """None for any name but localhost, since a name may lead anywhere."""
    try:
        return ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        return None

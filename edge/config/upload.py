"""The [upload] section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from edge.config.section import Section, between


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
    position_every_s: Annotated[float, between(1, 3600)] = 5.0
    health_every_s: Annotated[float, between(10, 86_400)] = 300.0  # and when a part changes

    def check(self) -> None:
        if self.home_assistant_tracker and not self.home_assistant:
            raise ValueError("home_assistant_tracker needs home_assistant = true too")
        for key in ("topic_prefix", "home_assistant_prefix", "owntracks_topic"):
            if (prefix := getattr(self, key)) is None:
                continue
            is_plain = prefix.isprintable() and not set(prefix) & set("+#$")
            if not (is_plain and all(prefix.split("/")) and len(prefix) <= 200):
                raise ValueError(
                    f"{key} must be a topic such as fleet/edge, without +, # or $, not {prefix!r}"
                )
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username too")
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file must be set together")

"""The [web] section: the dashboard and the trip report."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from edge.config.section import Section, between

MIN_PASSWORD_CHARACTERS = 8
# The host goes into the pages' content security policy, so it may hold nothing but a name.
_TILE_URL = re.compile(r"(https?://[A-Za-z0-9.-]+(?::\d+)?)/\S*")


@dataclass(frozen=True)
class WebSettings(Section):
    host: str = "127.0.0.1"  # any address but loopback needs `password_file`
    port: Annotated[int, between(0, 65535)] = 8080  # 0 takes a free one
    password_file: Path | None = None  # the password as one line; others may not read the file
    driver_password_file: Path | None = None  # a second one, to look and to say who drove
    names: tuple[str, ...] = ()  # to answer to, besides addresses, localhost and the host name
    units: Literal["kmh", "mph"] = "kmh"  # until the reader switches
    tile_url: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"  # fetched only on request
    tile_credit: str = "© OpenStreetMap contributors"

    def check(self) -> None:
        if not _TILE_URL.fullmatch(self.tile_url):
            raise ValueError("tile_url must look like https://host/{z}/{x}/{y}.png")

    @property
    def tile_origin(self) -> str:
        return _TILE_URL.sub(r"\1", self.tile_url)

"""The [storage] section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from edge.config.section import Section, between


@dataclass(frozen=True)
class StorageSettings(Section):
    database: Path = Path("/var/lib/edge/trips.db")
    keep_free_mb: Annotated[float, between(10, 1e6)] = 500  # at most a tenth of the disk
    max_size_mb: Annotated[float, between(1, 1e7)] | None = None

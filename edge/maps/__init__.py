"""The offline map: building it from OpenStreetMap, reading it, and following a drive on it."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge.config import Config
    from edge.maps.file import RoadMap

CREDIT = "© OpenStreetMap contributors"
DEMO_MAP = Path("demo")


def map_path(config: "Config") -> Path:
    """Where the box's map is, or would be."""
    return config.driving.map or config.storage.database.with_name("roads.map")


def open_map(path: Path) -> "RoadMap":
    """The map in a file, or the invented one of the demo drive. Raises EdgeError if it is bad."""
    if path == DEMO_MAP and not path.is_file():
        from edge.simulation.demo_map import demo_map

        return demo_map()
    from edge.maps.file import RoadMap

    return RoadMap(path)

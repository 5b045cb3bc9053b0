"""What a map costs to build and to follow, on an invented country of two sizes.

With extracts as arguments, it measures building those instead.
"""

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import osmium

from benchmarks.commands import EDGE
from benchmarks.replay import measure
from edge.maps.file import RoadMap
from edge.maps.follower import Follower
from edge.web.streets import streets_around
from tests.maps import towns

BLOCK_M, NODES_A_BLOCK = 120, 5
SIDES = (136, 430)  # blocks each way: 37,000 and 370,000 ways
MEMORY_CAP_BYTES = 400_000_000


def write_grid(path, side):
    """Streets in squares, with three houses' nodes for each of a street's, as in a raw extract."""
    fine = side * NODES_A_BLOCK + 1
    with osmium.SimpleWriter(path) as writer:
        for number in range(fine * fine):
            y, x = (n * BLOCK_M / NODES_A_BLOCK for n in divmod(number, fine))
            lat, lon = towns.degrees(x, y)
            writer.add_node(osmium.osm.mutable.Node(id=number + 1, location=(lon, lat)))
        for number in range(2 * side * side):
            (row, column), runs_east = divmod(number // 2, side), number % 2
            first, step = (row * fine + column) * NODES_A_BLOCK + 1, 1 if runs_east else fine
            name = f"Street {row}" if runs_east else f"Avenue {column}"
            tags = {"highway": "residential", "name": name, "maxspeed": "50"}
            nodes = [first + step * n for n in range(NODES_A_BLOCK + 1)]
            writer.add_way(osmium.osm.mutable.Way(id=number + 1, nodes=nodes, tags=tags))


def building(extract, target):
    command = [EDGE, "map", "build", extract, "-o", target]
    cost = measure(*command)
    thousands = RoadMap(target).about.ways / 1000
    capped = subprocess.run(command, capture_output=True, preexec_fn=cap_memory)
    print(
        f"build {extract.name}, {thousands:.0f},000 ways: {cost.cpu_s:.1f} s, "
        f"{cost.peak_mb:.0f} MB; per 1,000 ways {cost.cpu_s / thousands:.3f} s and "
        f"{target.stat().st_size / thousands:,.0f} bytes; "
        f"{'fails' if capped.returncode else 'works'} in 400 MB of address space"
    )


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))


def following(path):
    """An hour at 50 km/h, up and down the streets."""
    route = [
        (x * BLOCK_M, y * BLOCK_M) for y in range(0, 80, 10) for x in (1, 45)[:: (-1) ** (y // 10)]
    ]
    fixes = towns.drive(route, 50).fixes

    def follow():
        follower = Follower(RoadMap(path))
        for fix in fixes:
            follower.second(fix.time_s + 0.1, fix, fix.speed_mps, 0.0)

    started_s = time.process_time()
    follow()
    each_ms = (time.process_time() - started_s) / len(fixes) * 1000
    tracemalloc.start()
    follow()
    peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"  follow: {each_ms:.2f} ms a second, {peak_mb:.1f} MB and SQLite's 2 MB cache")
    started_s = time.process_time()
    lines = streets_around(path, [(fix.lat_deg, fix.lon_deg) for fix in fixes])["lines"]
    print(f"  {len(lines):,} streets for that hour's page: {time.process_time() - started_s:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        target = Path(scratch, "roads.map")
        for extract in sys.argv[1:]:
            building(Path(extract), target)
        for side in () if sys.argv[1:] else SIDES:
            extract = Path(scratch, f"grid-{side}.osm.pbf")
            write_grid(extract, side)
            building(extract, target)
            following(target)

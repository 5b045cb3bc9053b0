"""The drives that replay and the daemon are timed on: about an hour each, as a plain CSV.

They are laps of real recordings from the folder that EDGE_DATA names. Where that is missing, the
only drive is a simulated one, which is calmer and so cheaper to judge.
"""

import gzip
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

REAL_DATA = Path(os.environ.get("EDGE_DATA", Path(__file__).parents[2] / "shared" / "data"))
COLUMNS = 11  # those of the plain CSV, which are all that the peer takes
SAMPLE_S = 0.01

# In a process of its own: a child's peak memory starts from that of its parent.
_SIMULATE = (
    "import sys; from pathlib import Path; from tests.recordings import forms; "
    "forms.plain(Path(sys.argv[1]), forms.long_drive(float(sys.argv[2]), int(sys.argv[3])))"
)


class Drive(NamedTuple):
    name: str
    recording: str | None = None  # in REAL_DATA; None is simulated
    laps: int = 1
    extract: str | None = None  # a map of its roads, in REAL_DATA

    def __str__(self):
        source = f"{self.laps} laps of {self.recording}" if self.recording else "an invented hour"
        return f"{self.name}: {source}" + (f", with {self.extract}" if self.extract else "")

    def write(self, folder):
        path = folder / f"{self.name}.csv"
        if not self.recording:
            return write_simulated(path, 1)
        with path.open("w") as file:
            file.writelines(_laps(REAL_DATA / self.recording, self.laps))
        return path

    def build_map(self, folder):
        if not self.extract:
            return None
        path, edge = folder / f"{self.name}.map", Path(sys.executable).with_name("edge")
        command = [edge, "map", "build", REAL_DATA / self.extract, "-o", path]
        subprocess.run(command, check=True, capture_output=True)
        return path


TOWN = Drive("town", "drives/town.csv", 7)
MOTORWAY = Drive("motorway", "drives/highway.csv", 60)
MAPPED_TOWN = Drive("mapped", "maps/karlsruhe/imu/kitti05.csv.gz", 13, "maps/karlsruhe/map.osm.pbf")
SIMULATED = Drive("simulated")


def available(*drives):
    if REAL_DATA.is_dir():
        return drives
    print(f"There are no real recordings in {REAL_DATA}: set EDGE_DATA to time real driving")
    return (SIMULATED,)


def write_simulated(path, hours, seed=0):
    subprocess.run([sys.executable, "-c", _SIMULATE, path, str(hours), str(seed)], check=True)
    return path


def _laps(recording, laps):
    """The lines again and again, with time running on. Without a `calibration` column, the mount
    must be learnt, as in most people's files."""
    start_s = 0.0
    for lap in range(laps):
        with (gzip.open if recording.suffix == ".gz" else open)(recording, "rt") as lines:
            rows = (line.rstrip().split(",")[:COLUMNS] for line in lines)
            header = next(rows)
            if not lap:
                yield ",".join(header) + "\n"
            first_s = None
            for written_s, *readings in rows:
                first_s = float(written_s) if first_s is None else first_s
                time_s = start_s + float(written_s) - first_s
                yield f"{time_s:.3f},{','.join(readings)}\n"
        start_s = time_s + SAMPLE_S

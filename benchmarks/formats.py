"""Each input format, and each output, on a usual drive and on one ten times as long."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.replay import REPLAY, measure

USUAL_HOURS = 0.25
FORMATS = (
    *("plain", "gzipped", "spreadsheet", "homemade", "sensor_logger", "phyphox"),
    *("physics_toolbox", "torque", "nmea", "imu_and_nmea", "uah"),
    *("gpx", "vbo", "racechrono", "androsensor"),
)
_WRITE = (
    "import sys; from pathlib import Path; from tests.recordings import forms; "
    "getattr(forms, sys.argv[1])(Path(sys.argv[2]), forms.long_drive(float(sys.argv[3])))"
)


def costs(form, hours, folder):
    recording, database = folder / "drive", folder / "trips.db"
    subprocess.run([sys.executable, "-c", _WRITE, form, recording, str(hours)], check=True)
    yield form.replace("_", " "), measure(REPLAY, recording, "--db", database)
    if form == "plain":
        yield "plain, --trace", measure(REPLAY, recording, "--trace", folder / "trace.csv")
        yield "edge rejudge", measure(REPLAY.with_name("edge"), "rejudge", "--db", database)


if __name__ == "__main__":
    print(f"{'':<18}{f'{USUAL_HOURS * 60:.0f} minutes':>18}{'ten times that':>18}{'growth':>8}")
    for form in sys.argv[1:] or FORMATS:
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            usual = costs(form, USUAL_HOURS, Path(small))
            longer = costs(form, 10 * USUAL_HOURS, Path(large))
            for (name, one), (_, ten) in zip(usual, longer, strict=True):
                cells = [f"{cost.cpu_s:7.2f} s {cost.peak_mb:5.0f} MB" for cost in (one, ten)]
                print(f"{name:<18}{''.join(cells)}{ten.cpu_s / one.cpu_s:7.1f}×", flush=True)
    print("CPU time and peak memory of the whole process")

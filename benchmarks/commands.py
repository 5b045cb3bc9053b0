"""How quickly commands answer, and how enrolment and training grow with their input."""

import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from benchmarks.drives import write_simulated
from benchmarks.replay import REPLAY, measure

EDGE, DAEMON = (Path(sys.executable).with_name(name) for name in ("edge", "edge-daemon"))
_WRITE_FLEET = (
    "import sys; from pathlib import Path; from tests.training.fleet import write_manifest; "
    "write_manifest(Path(sys.argv[1]), [f'driver {n}' for n in range(int(sys.argv[2]))])"
)


def answers(folder):
    database = folder / "box.db"
    measure(REPLAY, "--demo", "--db", database)
    simulate = [DAEMON, "--simulate", "demo", "--db", database]
    with subprocess.Popen(simulate, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as daemon:
        time.sleep(4)
        print("Whole process, median of 9; the target is 0.25 s")
        for command in (
            *((program, "--help") for program in (EDGE, REPLAY, DAEMON)),
            (EDGE, "trips", "--db", database),
            (EDGE, "status", "--db", database),
        ):
            wall_s = statistics.median(measure(*command).wall_s for _ in range(9))
            print(f"  {command[0].name + ' ' + command[1]:<22}{wall_s:6.2f} s")
        daemon.terminate()


def enrolment(folder):
    for count in (3, 30):
        trips, database = folder / f"trips-{count}", folder / f"{count}.db"
        trips.mkdir()
        for seed in range(count):
            write_simulated(trips / f"{seed}.csv", 0.5, seed)
        measure(REPLAY, trips, "--db", database)
        ids = map(str, range(1, count + 1))
        show(
            f"enrol {count} half-hour trips", EDGE, "drivers", "enrol", "A", *ids, "--db", database
        )
        show(f"rejudge {count} half-hour trips", EDGE, "rejudge", "--db", database)


def training(folder):
    if not find_spec("tensorflow"):
        print("Training is left out: it needs the train extra")
        return
    for count in (5, 50):
        fleet = folder / f"fleet-{count}"
        fleet.mkdir()
        subprocess.run([sys.executable, "-c", _WRITE_FLEET, fleet, str(count)], check=True)
        show(
            f"train on {count} 19-minute drives",
            EDGE,
            "train",
            "--data",
            fleet,
            "-o",
            fleet / "out",
        )


def show(name, *command):
    cost = measure(*command)
    print(f"{name:<32}{cost.wall_s:7.2f} s{cost.peak_mb:6.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for benchmark in (answers, enrolment, training):
            benchmark(Path(scratch))

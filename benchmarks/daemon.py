"""The live daemon beside the peer: CPU, memory, start-up, and latency from sample to pin.

Every run is a process of its own, in real time, with every classifier on.
"""

import json
import os
import subprocess
import sys
import tempfile
from time import monotonic

from edge.simulation.chips import CHIPS

MEASURED_S = 30


def start(job, folder):
    command = [sys.executable, "-m", "benchmarks.daemon_jobs", job, folder, str(MEASURED_S)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as the edge commands set it
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=environment)


def figures(process):
    output = process.communicate()[0]
    if process.returncode:
        sys.exit(f"{process.args} failed")
    return json.loads(output)


def cpu(folder):
    jobs = [start(job, folder) for job in ("peer", "driving", "parked")]  # so all meet one load
    peer, driving, parked = map(figures, jobs)
    own_ms, parked_ms = (run["cpu_ms"] - run["simulator_ms"] for run in (driving, parked))
    print(f"CPU per second, over {MEASURED_S} s")
    print(f"  {'peer':<28}{peer['cpu_ms']:6.2f} ms")
    for name, ms, base_ms, target in (
        ("driving", own_ms, peer["cpu_ms"], "of the peer's; the target is 0.5"),
        ("driving, with the simulator", driving["cpu_ms"], peer["cpu_ms"], "of the peer's; 0.75"),
        ("parked", parked_ms, own_ms, "of driving; 0.5"),
    ):
        print(f"  {name:<28}{ms:6.2f} ms  {ms / base_ms:.2f} {target}")
    first_mb, last_mb = figures(start("memory", folder))
    print(
        f"Memory, with the simulator: {first_mb:.1f} MB, and {last_mb:.1f} MB an hour's drive "
        f"later; the target is 70 MB (peer: {peer['memory_mb']:.0f} MB)"
    )


def chips(folder):
    jobs = {chip: start(chip, folder) for chip in CHIPS}
    print("CPU per driven second by IMU, without and with the simulator")
    for chip, job in jobs.items():
        run = figures(job)
        print(f"  {chip:<28}{run['cpu_ms'] - run['simulator_ms']:6.2f} ms {run['cpu_ms']:6.2f} ms")


def latency(folder):
    print("From the first sample of a 0.1 s step to the pin; the target is 150 ms at p99")
    for name, job, hogs in (
        ("idle", "latency", 0),
        ("cores busy, disk stalled", "latency_stalled", len(os.sched_getaffinity(0))),
    ):
        busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(hogs)]
        try:
            spawned_s = monotonic()
            run = figures(start(job, folder))
        finally:
            for hog in busy:
                hog.kill()
                hog.wait()
        print(
            f"  {name:<28}p50 {run['p50_ms']:.0f} ms, p99 {run['p99_ms']:.0f} ms of {run['beeps']} "
            f"beeps; {run['lost']} samples lost"
        )
        if not hogs:
            start_s = run["first_sample_s"] - spawned_s
    print(
        f"Process start to the first sample, with the simulator: {start_s:.2f} s; the target is 1"
    )


if __name__ == "__main__":
    for benchmark in (cpu, chips, latency):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark(scratch)

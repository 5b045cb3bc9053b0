"""Show the running box: rates, fix, mount, style, drops and faults.

Exits with 1 if the daemon is not running or a part has failed.
"""

import argparse
import json
import time

from edge.box.status import Status, read_status
from edge.box.vehicle_faults import with_vehicle_parts
from edge.cli import options
from edge.cli.formatting import number, table
from edge.core.units import KMH_PER_MPS
from edge.core.wording import elapsed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_database(parser)
    parser.add_argument("--json", action="store_true", help="print it as JSON")


def run(args: argparse.Namespace) -> int:
    is_named = args.db or args.config
    status = read_status(options.config_from(args).storage.database if is_named else None)
    status = with_vehicle_parts(status)
    if args.json:
        print(json.dumps(status.to_json(), indent=2))
    else:
        print(table(_rows(status)))
    return 1 if status.faults else 0


def _rows(status: Status) -> list[tuple[str, str]]:
    uptime = elapsed(status.uptime_s)
    imu_rate, gps_rate = number(status.imu_hz, ".0f", " Hz"), number(status.gps_hz, ".1f", " Hz")
    speed_kmh = None if status.speed_mps is None else status.speed_mps * KMH_PER_MPS
    satellites = "" if status.satellites is None else f", {status.satellites} satellites"
    utc, alert = "not yet known from GPS", "none yet"
    if status.utc_s:
        utc = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(status.utc_s))
    if status.last_alert:
        alert = f"{status.last_alert}, {status.last_alert_age_s:.0f} s ago"
    drops = {
        "imu_lost": "IMU samples",
        "gps_damaged": "GPS lines",
        "beeps_dropped": "beeps",
        "writes_dropped": "writes",
    }
    return [
        ("daemon", f"{'simulating' if status.simulated else 'running'} for {uptime}"),
        ("trip", f"{status.vehicle_state}, speed {number(speed_kmh, '.0f', ' km/h')}"),
        ("style", f"{status.style} (road: {status.road})"),
        ("alert", alert),
        ("rates", f"IMU {imu_rate}, GPS {gps_rate}"),
        ("fix", ("yes" if status.has_fix else "none") + satellites),
        ("time", utc),
        ("mount", "learnt" if status.mount_ready else "not learnt yet: drive for a few minutes"),
        ("dropped", ", ".join(f"{status.counts.get(key, 0)} {drops[key]}" for key in drops)),
        *((name, f"{part.state}: {part.detail}") for name, part in status.parts.items()),
    ]

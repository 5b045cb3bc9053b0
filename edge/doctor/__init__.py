"""What `edge doctor` checks. Each finding is a `Part`: a state, and how to mend what is wrong."""

from edge.config import Config
from edge.doctor import devices, disk, system
from edge.hardware.host import Host
from edge.status import Part


def examine(config: Config, host: Host) -> dict[str, Part]:
    service, status = system.service(config, host)
    if status is not None:
        readings = devices.ask_daemon(status, config, host)
    elif system.is_service_up(host):
        readings = devices.unreachable()
    else:
        readings = devices.probe(config, host)
    findings = {
        "setup": system.setup(config, host),
        "service": service,
        "imu": readings.imu,
        "gravity": devices.gravity(readings),
        "uart": system.uart(config, host),
        "gps": readings.gps,
        "buzzer": readings.buzzer,
        "models": system.models(config),
        "disk": disk.disk(config, host),
        "database": disk.database(config),
        "clock": devices.clock(readings),
        "power": readings.power,
    }
    # The daemon runs as another user, and for longer, so it may have met faults that we did not.
    for name, daemons_name in (("models", "models"), ("database", "storage")):
        seen = status.parts.get(daemons_name) if status else None
        if seen and seen.state in ("warning", "failed") and findings[name].state != "failed":
            findings[name] = seen
    return findings

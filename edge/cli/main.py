"""The three executables. A command's module is imported only when it runs, to start quickly."""

import argparse
import importlib
import io
import logging
import os
import sqlite3
import sys
from collections.abc import Sequence

from edge import __version__
from edge.core.errors import EdgeError
from edge.core.signals import stopped_like_ctrl_c
from edge.store.damage import damage_text, is_corrupt

COMMANDS = {
    "trips": "list stored trips, or show one",
    "report": "write a trip's report as one HTML file",
    "serve": "run the dashboard",
    "export": "write trips as CSV, GPX, GeoJSON or Parquet",
    "import": "merge other boxes' trips into a database",
    "home": "run a home, which boxes report to",
    "pair": "pair a box with a home",
    "upload": "sync with the home, and send notifications, positions and MQTT",
    "logbook": "give any period's trips, with purposes and odometer",
    "hours": "give each driver's hours a day",
    "stops": "give the time on site: each stop, and totals by place",
    "reminders": "set service reminders, by distance or date",
    "places": "name places, such as Home",
    "rules": "give trips a purpose by their places and hours",
    "odometer": "set and correct odometer readings",
    "schedule": "say who drives, each week or now",
    "label": "say who drove a trip, when, why and how",
    "journey": "join or split trips, or say what a ferry carried",
    "delete": "erase a trip, an impact or a place",
    "rejudge": "judge stored trips again with new models or settings",
    "drivers": "enrol, list and forget drivers",
    "map": "fetch or build the offline map, or put one on the box",
    "backup": "copy the database safely while the box runs",
    "setup": "install the services on a Raspberry Pi",
    "doctor": "check each part of the box",
    "admin": "the service that does what the dashboard needs root for",
    "status": "show the running box",
    "beep": "play the buzzer's patterns",
    "train": "build models from labelled drives",
    "evaluate": "measure accuracy on real recordings",
    "reproduce": "print our figures beside a paper's",
}
_EXTRA_OF_MODULE = {
    "osmium": "map",
    "opening_hours": "map",
    "paho": "upload",
    "requests": "upload",
    "apprise": "notify",
    "systemd": "systemd",
    "pyarrow": "parquet",
    **dict.fromkeys(("tensorflow", "keras", "sklearn", "scipy", "matplotlib"), "train"),
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="edge",
        description="Look after an edge box and its trips. See also edge-replay and edge-daemon.",
        epilog="commands:\n" + "\n".join(f"  {name:<11}{job}" for name, job in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has its own -h")
    command = parser.parse_args(words[:1] or ["--help"]).command
    return _run(f"edge {command}", "import_" if command == "import" else command, words[1:])


def daemon_main(argv: Sequence[str] | None = None) -> int:
    return _run("edge-daemon", "daemon", argv)


def replay_main(argv: Sequence[str] | None = None) -> int:
    return _run("edge-replay", "replay", argv)


def _run(program: str, module_name: str, argv: Sequence[str] | None) -> int:
    """Run a module that has a docstring, `add_arguments(parser)` and `run(args)`."""
    # The matrices are tiny: a BLAS thread pool only costs start-up time and spins on other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow's start-up notices
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a street's name may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format=f"{program}: %(message)s")
    try:
        module = importlib.import_module(f"edge.cli.{module_name}")
        parser = argparse.ArgumentParser(prog=program, description=module.__doc__)
        module.add_arguments(parser)
        with stopped_like_ctrl_c():
            exit_code = module.run(parser.parse_intermixed_args(argv)) or 0
        sys.stdout.flush()
        return exit_code
    except BrokenPipeError:  # piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        cause = f"this needs the {extra} extra: in the checkout, run pip install '.[{extra}]'"
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except (sqlite3.DatabaseError, EdgeError) as error:
        cause = _in_words(error)
    print(f"{program}: {cause}", file=sys.stderr)
    return 1


def _in_words(error: Exception) -> str:
    from edge.store.database import NoDatabaseError

    if is_corrupt(error):
        return damage_text(error)
    if isinstance(error, NoDatabaseError):
        return f"{error}; name one with --db"
    return str(error) if isinstance(error, EdgeError) else f"database: {error}"

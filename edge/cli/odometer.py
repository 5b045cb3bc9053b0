"""List, set and correct the odometer readings that the logbook counts from."""

import argparse

from edge.cli import options
from edge.cli.formatting import print_list
from edge.cli.logbook import add_units, unit_from
from edge.core.errors import EdgeError
from edge.core.local_time import local, parse_utc_s, zone_named
from edge.core.units import M_PER_DISTANCE_UNIT
from edge.logbook.odometer import parse_distance_m
from edge.store import logbook, logbook_edits, queries
from edge.store.database import Database, reading, writing

_WORDS_AFTER = {"list": [], "set": ["READING"], "correct": ["ID", "READING"], "remove": ["ID"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=_WORDS_AFTER, default="list")
    parser.add_argument(
        "words", nargs="*", metavar="ID|READING", help="set READING; correct ID READING; remove ID"
    )
    options.add_database(parser)
    add_units(parser)
    when = parser.add_mutually_exclusive_group()
    when.add_argument("--at", metavar="TIME", help="when, in the vehicle's zone (default: now)")
    when.add_argument("--before", metavar="TRIP", help="it was read as this trip began")
    when.add_argument("--after", metavar="TRIP", help="it was read as this trip ended")
    parser.add_argument("--vehicle", metavar="NAME", help="whose, if there are several")


def run(args: argparse.Namespace) -> None:
    config = options.config_from(args)
    unit = unit_from(args, config)
    if len(args.words) != len(_WORDS_AFTER[args.action]):
        raise EdgeError(f"write: edge odometer {args.action} {' '.join(_WORDS_AFTER[args.action])}")
    _, vehicle = options.known_names(args)
    if args.action != "list":
        with writing(config.storage.database, create=args.action == "set") as db:
            zone = logbook.zone_now(db, config.driving, vehicle)
            utc_s = parse_utc_s(args.at, zone) if args.at else None
            _edit(db, args, utc_s, unit)
    with reading(config.storage.database) as db:
        zones = logbook.zone_names(db, config.driving)
        vehicle_of = queries.vehicle_by_box(db)
        lines = [
            [
                logbook_edits.short(read.uuid),
                _time_text(read.utc_s, zones.get(read.box_id)),
                zones.get(read.box_id, ""),
                vehicle_of.get(read.box_id, read.box_id),
                f"{read.reading_m / M_PER_DISTANCE_UNIT[unit]:.1f} {unit}",
                "" if read.was_m is None else "corrected",
            ]
            for read in logbook.readings(db)
            if vehicle in (None, read.box_id, vehicle_of.get(read.box_id))
        ]
    print_list(["id", "read", "zone", "vehicle", "odometer", ""], lines, "No readings yet.")


def _time_text(utc_s: float, zone: str | None) -> str:
    when = local(utc_s, zone_named(zone))
    return f"{when:%Y-%m-%d %H:%M}" if when else "no date"


def _edit(db: Database, args: argparse.Namespace, utc_s: float | None, unit: str) -> None:
    if args.action == "remove":
        logbook_edits.remove_reading(db, *args.words)
        return
    reading_m, vehicle = parse_distance_m(args.words[-1], unit), args.vehicle
    if args.action == "correct":
        logbook_edits.correct_reading(db, args.words[0], reading_m, unit)
        return
    if args.before or args.after:
        trip = queries.find_trip(db, args.before or args.after)
        vehicle = trip["box_id"]
        start_utc_s = trip["sort_utc_s"]
        # A second early, so that it is listed before the trip.
        utc_s = start_utc_s - 1 if args.before else start_utc_s + trip["duration_s"]
    logbook_edits.add_reading(db, vehicle, utc_s, reading_m, unit)

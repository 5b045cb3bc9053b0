"""List, name and erase places. Trips then read "Home to Depot", past ones too."""

import argparse
import re
import sys

from edge.cli import options
from edge.cli.formatting import plain, print_list
from edge.core.errors import EdgeError
from edge.logbook.places import parse_position, parse_radius_m
from edge.store import logbook_edits, queries
from edge.store.database import Database, reading, transaction, writing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "add", "remove"), default="list")
    parser.add_argument("name", nargs="?", metavar="NAME", help="the place to add or remove")
    options.add_database(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--end-of", metavar="TRIP", help="where this trip ended")
    where.add_argument("--start-of", metavar="TRIP", help="where this trip began")
    where.add_argument("--at", metavar="LAT,LON", help="in degrees, as 48.137,11.575")
    parser.add_argument("--radius", metavar="M", help="in metres (default: 150)")
    parser.add_argument(
        "--secret",
        action=argparse.BooleanOptionalAction,
        help="--no-secret lets other trips show it, though a private one began or ended there",
    )
    # argparse would take a southern "-33.9,18.4" for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")


def run(args: argparse.Namespace) -> None:
    path = options.config_from(args).storage.database
    if args.action != "list" and args.name is None:
        raise EdgeError(f"name the place: edge places {args.action} NAME")
    if args.action == "add":
        is_placed = args.at or args.end_of or args.start_of
        if not is_placed and (args.secret is None or args.radius):
            raise EdgeError("say where it is, with --end-of, --start-of or --at")
        position = parse_position(args.at) if args.at else None
        radius_m = None if args.radius is None else parse_radius_m(args.radius, "m")
        with writing(path, create=bool(position)) as db, transaction(db):
            if is_placed:
                position = position or _end_of_trip(db, args)
                old = logbook_edits.place_moved_by(db, args.name, position)
                logbook_edits.save_place(db, args.name, position, radius_m)
                if old:
                    moved = f"Moved {old.name}, which was at {old.lat_deg:.4f},{old.lon_deg:.4f}."
                    print(plain(moved), file=sys.stderr)
            if args.secret is not None:
                logbook_edits.set_no_secret(db, args.name, not args.secret)
    elif args.action == "remove":
        with writing(path) as db:
            logbook_edits.erase_place(db, args.name)
    with reading(path) as db:
        lines = [
            [
                place.name,
                f"{place.lat_deg:.4f},{place.lon_deg:.4f}",
                f"{place.radius_m:.0f} m",
                "no secret" if place.no_secret else "",
            ]
            for place in queries.all_places(db)
        ]
    print_list(["place", "position", "radius", ""], lines, "No places are named.")


def _end_of_trip(db: Database, args: argparse.Namespace) -> tuple[float, float]:
    trip = queries.find_trip(db, args.end_of or args.start_of)
    return logbook_edits.position_of(trip, "end" if args.end_of else "start")

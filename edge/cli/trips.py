"""List stored trips, oldest first, or show the ones named in full."""

import argparse
import datetime
import gc
import json
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from edge.cli import options
from edge.cli.formatting import (
    crash_text,
    driver_text,
    impacts_table,
    local_time,
    name_streets,
    number,
    table,
    trip_summary,
    without_column,
)
from edge.config.driving import DrivingSettings
from edge.core.errors import EdgeError
from edge.core.local_time import Zone
from edge.core.wording import elapsed
from edge.logbook.places import from_to
from edge.store import logbook, queries
from edge.store.database import Database, Row, reading

TRIP_HELP = "a trip's id, its UUID, or `last`"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_trips(parser)
    options.add_database(parser)
    add_filter(parser)
    parser.add_argument("--last", type=int, metavar="N", help="only the newest N")
    parser.add_argument("--json", action="store_true", help="print JSON, with events and alerts")


def add_trips(parser: argparse.ArgumentParser) -> None:
    """The arguments that `trips_from` reads."""
    parser.add_argument("trips", nargs="*", metavar="TRIP", help=TRIP_HELP)
    parser.add_argument(
        "--trip", dest="named_trips", action="append", default=[], metavar="TRIP", help="the same"
    )


def trips_from(db: Database, args: argparse.Namespace) -> list[Row]:
    found = (queries.find_trip(db, reference) for reference in args.trips + args.named_trips)
    return list({trip["id"]: trip for trip in found}.values())


def add_filter(parser: argparse.ArgumentParser) -> None:
    """The options that `filter_from` reads."""
    parser.add_argument(
        "--since", "--from", metavar="DATE", help="from this date or time, in the vehicle's zone"
    )
    parser.add_argument("--until", "--to", metavar="DATE", help="up to and including this date")
    parser.add_argument("--driver", metavar="NAME", help="only this driver's")
    parser.add_argument("--vehicle", metavar="NAME", help="only this vehicle's; a box id will do")


def filter_from(args: argparse.Namespace) -> queries.TripFilter:
    zone, (driver, vehicle) = None, options.known_names(args)
    if args.since or args.until:
        config = options.config_from(args)
        with reading(config.storage.database, with_journal=False) as db:
            zone = logbook.zone_now(db, config.driving, vehicle)
    which = queries.TripFilter(
        None if args.since is None else _utc_s(args.since, zone, whole_day=False),
        None if args.until is None else _utc_s(args.until, zone, whole_day=True),
        driver,
        vehicle,
    )
    since_s, until_s = which[:2]
    if since_s is not None and until_s is not None and since_s >= until_s:
        raise EdgeError(f"--since {args.since} is after --until {args.until}")
    return which


def run(args: argparse.Namespace) -> None:
    which, in_full = filter_from(args), args.trips or args.named_trips
    if args.last is not None and not 0 < args.last < 10**9:
        raise EdgeError(f"--last must be between 1 and a billion, not {args.last}")
    if in_full and (args.last or which != queries.ALL_TRIPS):
        raise EdgeError("name a trip or give filters, not both")
    gc.set_threshold(200_000)  # thousands of trips are many dicts, and no cycles
    config = options.config_from(args)
    database = config.storage.database
    with reading(database) as db:
        if in_full:
            ids, impacts = [trip["id"] for trip in trips_from(db, args)], []
        else:
            ids = queries.trip_ids(db, which, limit=args.last)
            impacts = queries.parked_impacts(db, which, limit=args.last)
    if args.json:
        _print_json(_batches(database, ids, queries.trips_json), impacts)
    elif in_full:
        batches = _batches(database, ids, partial(_in_full, config.driving))
        print("\n\n".join(map(trip_summary, chain.from_iterable(batches))))
    else:
        trips = chain.from_iterable(_batches(database, ids, _with_ends))
        _print_lists(trips, impacts, is_filtered=which != queries.ALL_TRIPS)


def _batches(
    database: Path, ids: list[int], completed: Callable[[Database, list[Row]], list[Row]]
) -> Iterator[list[Row]]:
    """The database is closed between them, so that a pager that waits does not hold up the box."""
    for batch in queries.in_batches(ids):
        with reading(database, with_samples=False) as db:
            trips = completed(db, list(queries.each_trip(db, batch)))
        yield trips


def _in_full(settings: DrivingSettings, db: Database, trips: list[Row]) -> list[Row]:
    return [
        trip | {"driven_that_day_s": logbook.driven_that_day_s(db, settings, trip)}
        for trip in queries.trips_json(db, trips)
    ]


def _with_ends(db: Database, trips: list[Row]) -> list[Row]:
    queries.name_ends(db, trips)
    return trips


def _print_json(batches: Iterable[list[Row]], impacts: list[Row]) -> None:
    """One object, written a batch of trips at a time."""
    print('{"trips": [', end="")
    for count, trips in enumerate(filter(None, batches)):
        items = json.dumps(name_streets(trips), check_circular=False)[1:-1]
        print(", " if count else "", items, sep="", end="")
    print(f'], "parked_impacts": {json.dumps(impacts)}}}')


def _print_lists(trips: Iterable[Row], impacts: list[Row], *, is_filtered: bool) -> None:
    heads = ["id", "start", "km", "time", "score", "events", "style", "road", "propensity"]
    lines, vehicles, box_id = [[*heads, "driver", "vehicle", "note"]], set(), None
    for trip in trips:
        lines.append(list(map(sys.intern, _line(trip))))  # most cells repeat
        vehicles.add(trip["vehicle"])
        box_id = box_id or trip["box_id"]
    if vehicles:
        if vehicles == {box_id}:  # one, and unnamed
            lines = without_column(lines, "vehicle")
        print(table(lines, right=[0, 2, 3, 4, 5]))
    else:
        print("No trips match." if is_filtered else "No trips yet.", file=sys.stderr)
    if impacts:
        print("\n" + impacts_table(impacts, with_vehicle=True))


def _line(trip: Row) -> list[str]:
    notes = {
        "open": trip["state"] in ("moving", "standing"),
        "impact": trip["impact_count"],
        "unplugged": trip["unplugged"],
        "night": trip["night_s"],
        "carried": trip["carried"],
        "joined": trip["joined_to"],
        "split": trip["splits"],
    }
    flags = [note for note, applies in notes.items() if applies]
    return [
        str(trip["id"]),
        local_time(trip["start_utc_s"], trip["zone"]),
        number(None if trip["distance_m"] is None else trip["distance_m"] / 1e3, ".2f"),
        elapsed(trip["duration_s"]),
        number(trip["score"], ".0f"),
        str(trip["event_count"]),
        crash_text(trip["crash"]) if trip["crash"] else trip["style"],
        trip["road"],
        "withheld" if trip["crash"] else trip["propensity"],
        driver_text(trip),
        trip["vehicle"],
        ", ".join(filter(None, [from_to(trip), trip["purpose"], *flags])),
    ]


def _utc_s(text: str, zone: Zone, *, whole_day: bool) -> float:
    try:
        moment = datetime.datetime.fromisoformat(text)
        if whole_day and len(text) <= len("2026-06-01"):
            moment += datetime.timedelta(days=1)
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError):
        raise EdgeError(f"not a date such as 2026-06-01 or 2026-06-01T08:30: {text!r}") from None

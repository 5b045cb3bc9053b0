"""The logbook of any period, with totals by purpose: as a table, as CSV or as a page to print."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from edge.cli import options
from edge.cli.formatting import table, without_column
from edge.config import Config
from edge.core.errors import EdgeError
from edge.core.files import require_not_settings, written_whole
from edge.core.local_time import parse_day
from edge.exports.logbook import logbook_csv
from edge.logbook.book import Entry, Totals
from edge.logbook.hours import Period
from edge.store import logbook, queries
from edge.store.database import reading

_UNITS = {"km": "km", "mi": "mi", "miles": "mi"}
_PAGE = (".html", ".htm")
_NOT_CSV = (*_PAGE, ".pdf", ".xlsx", ".xls", ".ods", ".json", ".parquet")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_period(parser)
    add_units(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .csv, a .html to print, or - for CSV on stdout"
    )


def add_period(parser: argparse.ArgumentParser) -> None:
    options.add_database(parser)
    parser.add_argument("--since", "--from", metavar="DATE", help="from this day")
    parser.add_argument("--until", "--to", metavar="DATE", help="up to and including this day")
    parser.add_argument("--driver", metavar="NAME", help="only this driver's")
    parser.add_argument("--vehicle", metavar="NAME", help="only this vehicle's; a box id will do")


def period_from(args: argparse.Namespace) -> Period:
    first, last = (parse_day(text) if text else None for text in (args.since, args.until))
    if first and last and first > last:
        raise EdgeError(f"--since {first} is after --until {last}")
    return Period(first, last, *options.known_names(args))


def add_units(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--units", choices=_UNITS, help="default: as web.units")


def unit_from(args: argparse.Namespace, config: Config) -> str:
    if args.units:
        return _UNITS[args.units]
    return "mi" if config.web.units == "mph" else "km"


def wants_page(args: argparse.Namespace) -> bool:
    return bool(args.output and args.output.lower().endswith(_PAGE))


def write_output(args: argparse.Namespace, content: bytes, *, is_page: bool = False) -> None:
    if not is_page and args.output.lower().endswith(_NOT_CSV):
        raise EdgeError(f"{args.output}: this would be CSV, so give it a name that ends in .csv")
    if args.output == "-":
        sys.stdout.buffer.write(content)
        return
    require_not_settings(args.config, args.output)
    with written_whole(Path(args.output)) as file:
        file.write(content)


def run(args: argparse.Namespace) -> None:
    config, period = options.config_from(args), period_from(args)
    unit = unit_from(args, config)
    sums, lines = Totals(), ""
    with reading(config.storage.database) as db:  # closed before a pager can hold it up
        book = sums.counting(logbook.entries(db, config.driving, period, unit))
        if args.output is None:
            lines = _table(book, unit)
        elif wants_page(args):
            from edge.web.logbook_file import logbook_page  # it needs Jinja

            content = logbook_page(book, sums, period, unit, queries.boxes(db), config.web)
        else:
            content = logbook_csv(book, unit)
    if args.output is not None:
        write_output(args, content, is_page=wants_page(args))
    if not sums.lines:
        print("No trips in this period.", file=sys.stderr)
    elif args.output != "-":
        if lines:
            print(lines, end="\n\n")
        sums["all"] = sum(sums.values())
        print(table([[name, f"{total:.2f} {unit}"] for name, total in sums.items()], right=[1]))


def _table(book: Iterable[Entry], unit: str) -> str:
    heads = ["vehicle", "date", "time", "from", "to", "purpose", "driver", unit, "odometer", "note"]
    rows = [heads, *map(_line, book)]
    if len({row[0] for row in rows[1:]}) == 1:
        rows = without_column(rows, "vehicle")
    return table(rows, right=[rows[0].index(unit), rows[0].index("odometer")])


def _line(entry: Entry) -> list[str]:
    trip, dated = entry.trip or {}, entry.start or entry.end
    edited = f"({entry.edited})" if entry.edited else None
    cells = [
        entry.vehicle,
        f"{dated:%Y-%m-%d}" if dated else "no date",
        "-".join(f"{time:%H:%M}" for time in (entry.start, entry.end) if time)
        + (f" {dated:%Z}" if dated else ""),
        entry.start_place,
        entry.end_place,
        trip["purpose"] if trip else entry.kind,
        trip.get("driver"),
        *(None if n is None else f"{n:.2f}" for n in (entry.distance, entry.odometer_end)),
        " ".join(filter(None, [entry.note, edited])),
    ]
    return [sys.intern(cell or "") for cell in cells]  # most come up again and again

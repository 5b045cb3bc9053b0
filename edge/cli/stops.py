"""Time on site: each stop between journeys, and the totals by place."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

from edge.cli import options
from edge.cli.formatting import table, without_column
from edge.cli.logbook import add_period, period_from, wants_page, write_output
from edge.core import wording
from edge.core.results import UNKNOWN
from edge.exports.logbook import place_totals_csv, stops_csv
from edge.logbook.stops import PlaceTotal, Stop, by_place
from edge.store import queries, stops
from edge.store.database import reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_period(parser)
    parser.add_argument("--by-place", action="store_true", help="only the totals by place")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .csv, a .html to print, or - for CSV on stdout"
    )


def run(args: argparse.Namespace) -> None:
    config, period = options.config_from(args), period_from(args)
    with reading(config.storage.database) as db:
        found = stops.in_period(db, config.driving, period)
        if args.output is None:
            text = _tables(found, only_totals=args.by_place)
        elif wants_page(args):
            from edge.web.logbook_file import stops_page  # it needs Jinja

            each = list(found)
            listed, boxes = [] if args.by_place else each, queries.boxes(db)
            content = stops_page(listed, by_place(each), period, boxes, config.web)
        else:
            content = place_totals_csv(by_place(found)) if args.by_place else stops_csv(found)
    if args.output is not None:
        write_output(args, content, is_page=wants_page(args))
    elif text:
        print(text)
    else:
        print("No stops in this period.", file=sys.stderr)


def _tables(found: Iterable[Stop], *, only_totals: bool) -> str:
    """Of years of stops, only their lines are kept."""
    lines = []

    def listing() -> Iterator[Stop]:
        for stop in found:
            lines.append(_line(stop))
            yield stop

    if not (totals := by_place(found if only_totals else listing())):
        return ""
    heads = ["vehicle", "place", "stops", "of unknown length", "in the period"]
    text = _table(heads, list(map(_total_line, totals)), heads[2:])
    heads = ["vehicle", "arrived", "left", "place", "length", "remark"]
    return f"{_table(heads, lines, ['length'])}\n\n{text}" if lines else text


def _table(heads: list[str], lines: list[list[str]], right: list[str]) -> str:
    rows = [heads, *lines]
    if len({line[0] for line in lines}) == 1:
        rows = without_column(rows, "vehicle")
    return table(rows, right=[rows[0].index(head) for head in right])


def _line(stop: Stop) -> list[str]:
    times = map(_time, (stop.arrived, stop.left))
    return [stop.vehicle, *times, stop.place or UNKNOWN, _span(stop.length_s), stop.remark or ""]


def _total_line(total: PlaceTotal) -> list[str]:
    counts = str(total.stops), str(total.unmeasured)
    return [total.vehicle, total.place or UNKNOWN, *counts, _span(total.total_s)]


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M %Z}" if moment else ""


def _span(span_s: float | None) -> str:
    return UNKNOWN if span_s is None else wording.duration(span_s)

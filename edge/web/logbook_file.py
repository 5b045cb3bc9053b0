"""The logbook, or the stops, as one HTML file to print. It has no scripts."""

import io
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader

from edge.config.services import WebSettings
from edge.logbook.book import Entry, Totals
from edge.logbook.hours import Period
from edge.logbook.stops import PlaceTotal, Stop
from edge.store.database import Row
from edge.web import templating
from edge.web.report import digest_source, static_text
from edge.web.templating import content_policy
from edge.web.wording import vehicle_titles


def by_vehicle(book: Iterable[Entry]) -> Iterable[tuple[str, Iterable[Entry]]]:
    """Jinja's own grouping would hold all the lines at once."""
    return groupby(book, key=lambda entry: entry.vehicle)


def logbook_page(
    book: Iterable[Entry],
    totals: Totals,
    period: Period,
    unit: str,
    boxes: list[Row],
    settings: WebSettings,
) -> bytes:
    """`totals` is counting the book, and so is printed after it."""
    values = {"books": by_vehicle(book), "totals": totals, "period": period, "unit": unit}
    return _render("logbook_file.html", boxes, settings, **values)


def stops_page(
    stops: list[Stop],
    totals: list[PlaceTotal],
    period: Period,
    boxes: list[Row],
    settings: WebSettings,
) -> bytes:
    return _render("stops_file.html", boxes, settings, stops=stops, totals=totals, period=period)


def _render(template: str, boxes: list[Row], settings: WebSettings, **values: Any) -> bytes:
    environment = Environment(loader=PackageLoader("edge.web"))
    templating.prepare(environment, settings, None)
    style = static_text(["edge.css"])
    policy = content_policy(settings, "'none'", digest_source(style))
    page = environment.get_template(template)
    pieces = page.generate(values, titles=vehicle_titles(boxes), style=style, policy=policy)
    content = io.BytesIO()
    content.writelines(piece.encode() for piece in pieces)  # a join would first hold them all
    return content.getvalue()

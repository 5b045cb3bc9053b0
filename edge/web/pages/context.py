"""What every page takes from its request: the database, the time zone and the filters."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from time import time as clock_utc_s
from typing import Any, Literal
from urllib.parse import urlencode

from flask import abort, current_app, g, redirect, request
from flask.typing import ResponseReturnValue

from edge.box.admin.protocol import AdminRequest, AdminState, ask
from edge.box.status import running_status
from edge.config import Config, changes
from edge.core.errors import EdgeError
from edge.core.local_time import LATEST_UTC_S, YEARS, Zone, local, midnight_utc_s, zone_named
from edge.core.results import OPEN_STATES
from edge.store import links, listing, logbook, queries
from edge.store.database import Database, Row, explained, reading, writing
from edge.store.queries import TripFilter
from edge.web.wording import vehicle_titles

one_deletion_at_a_time = threading.Lock()


class NoTripsYet(Exception):
    """The dashboard may start before the daemon has made the database."""


def config() -> Config:
    """As the settings are now."""
    settings: changes.SettingsFollower = current_app.config["EDGE"]
    return settings.current()


def is_home() -> bool:
    return current_app.config["EDGE_LINK_PORT"] is not None


def system_root() -> Path:
    """For the pages that only an installed Pi has."""
    root: Path = current_app.config["EDGE_SYSTEM_ROOT"]
    return root


def ask_admin(wish: AdminRequest) -> AdminState:
    return ask(system_root(), wish)


def is_guide() -> bool:
    """Some pages of Settings are steps of the set-up guide too, at a second address."""
    return request.path.startswith("/setup/")


def settings_file() -> Mapping[str, Any]:
    table: Mapping[str, Any] = current_app.config["EDGE_FILE"]
    return table


def note_change(what: str) -> None:
    """Put a line in the record of changes, for something that is not in the settings file."""
    changes.note(config(), what, request.remote_addr or "")


@contextmanager
def read_database(*, with_journal: bool = True) -> Iterator[Database]:
    """Opened for each request, so that the daemon never waits for a page that is left open."""
    try:
        config().storage.database.stat()
    except FileNotFoundError:
        raise NoTripsYet from None
    except PermissionError:
        pass  # `reading` says how to mend it
    path = config().storage.database
    with reading(path, with_journal=with_journal) as db, explained(path):
        yield db


def write_database() -> AbstractContextManager[Database]:
    return writing(config().storage.database)


def reader_zone() -> Zone:
    """The browser's, which zone.js reports."""
    return zone_named(request.cookies.get("edge_zone", ""))


def vehicle_zone() -> Zone:
    """The one that a page's times are in. The browser's stands in until a vehicle has one."""
    if "zone" not in g:
        g.zone = zone_named(config().driving.time_zone)
        if not g.zone:
            with suppress(NoTripsYet, EdgeError), read_database(with_journal=False) as db:
                g.zone = logbook.zone_now(db, config().driving, request.args.get("vehicle") or None)
    zone: Zone = g.zone or reader_zone()
    return zone


def zone_of(row: Row) -> Zone:
    """A trip's or an impact's own."""
    return zone_named(row.get("zone")) or vehicle_zone()


def reader_units() -> Literal["kmh", "mph"]:
    """As the switch at the top of the page stands."""
    return "mph" if request.cookies.get("edge_units", config().web.units) == "mph" else "kmh"


def now_utc_s() -> float:
    """A box without a network may be months behind, so zone.js reports the browser's clock too."""
    now_s = max(clock_utc_s(), request.cookies.get("edge_now", 0, type=int))
    return min(now_s, LATEST_UTC_S)


def future_from_utc_s() -> float:
    return now_utc_s() + timedelta(days=1).total_seconds()


def future_trips(db: Database) -> Row | None:
    """A receiver's fault can date a trip years ahead. It must not drag the pages along."""
    future = listing.size(db, TripFilter(since_utc_s=future_from_utc_s()))
    first = local(future["first_utc_s"], vehicle_zone())
    return future | {"first_day": first.date()} if first else None


def dated(trips: list[Row]) -> list[Row]:
    """The trips, each with its `start` in its vehicle's zone."""
    return [trip | {"start": local(trip["start_utc_s"], zone_of(trip))} for trip in trips]


def trips_under_way(db: Database) -> set[int]:
    """Their ids. A trip that is open is not enough: it stays so while its box is switched off."""
    is_recording = running_status(config().storage.database) is not None
    own = {trip["id"] for trip in queries.open_trips(db)} if is_recording else set()
    reporting = (box.whereabouts for box in links.fleet(db) if box.is_recording)
    return own | {last.trip_id for last in reporting if last and last.state in OPEN_STATES}


def referring_page() -> str:
    """The dashboard's page from which the request came, or else its first."""
    referrer = request.referrer or ""
    is_own = referrer.partition("://")[2].startswith(f"{request.host}/")
    return "/" + referrer.partition(f"{request.host}/")[2].lstrip("/\\") if is_own else "/"


def changed_fields() -> dict[str, str]:
    """The form's fields that the user changed.

    A form says in `was:NAME` what each field held when the page was made. The others are left
    alone, so an old page does not undo what was saved from another one meanwhile.
    """
    return {
        name: value.strip()
        for name, value in request.form.items()
        if not name.startswith("was:") and value != request.form.get(f"was:{name}")
    }


def day_argument(name: str) -> date | None:
    text = request.args.get(name)
    if not text:
        return None
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.min
    if day.year not in YEARS:
        abort(400, f"{name} must be a date such as 2026-06-01, not {text[:40]!r}")
    return day


def put_dates_in_order() -> ResponseReturnValue | None:
    """Before any page. Dates that were given the wrong way round mean the days between them."""
    if request.method == "GET" and request.endpoint:
        first, last = day_argument("from"), day_argument("to")
        if first and last and first > last:
            return redirect(with_arguments(request.path, **{"from": last, "to": first}))
    return None


def with_arguments(path: str, **changed: object) -> str:
    """An address with the request's own arguments."""
    return f"{path}?{urlencode(request.args.to_dict() | changed)}".removesuffix("?")


def trip_filter() -> TripFilter:
    first, last, zone = day_argument("from"), day_argument("to"), vehicle_zone()
    return TripFilter(
        since_utc_s=midnight_utc_s(first, zone) if first else None,
        until_utc_s=midnight_utc_s(last + timedelta(days=1), zone) if last else None,
        driver=request.args.get("driver") or None,
        vehicle=request.args.get("vehicle") or None,
    )


def given(*names: str) -> dict[str, str]:
    """Those of the request's arguments that are filled in, for links to carry on."""
    return {name: request.args[name] for name in names if request.args.get(name)}


def vehicle_title(vehicle: str) -> str:
    """What a page calls a vehicle, which the database knows by its name or else its box's id."""
    return _titles().get(vehicle, vehicle)


def _titles() -> dict[str, str]:
    """By box id. They are read once for a request."""
    if "titles" not in g:
        with read_database(with_journal=False) as db:
            g.titles = vehicle_titles(queries.boxes(db))
    titles: dict[str, str] = g.titles
    return titles


def filter_choices(db: Database) -> dict[str, Any]:
    g.titles = vehicle_titles(queries.boxes(db))  # which saves opening the database again
    vehicles = queries.vehicle_by_box(db).values()
    return {
        "driver_names": queries.driver_names(db),
        "vehicle_names": {vehicle: vehicle_title(vehicle) for vehicle in vehicles},
        "shared_names": listing.shared_vehicle_names(db),
    }


def vehicle_by_box() -> dict[str, str]:
    """Empty on a box, whose settings pages must show even while the database cannot be read."""
    return _titles() if is_home() else {}

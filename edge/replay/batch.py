"""Replaying many recordings side by side, and bringing their trips together."""

import functools
import os
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path, PurePath

from edge.config import Config
from edge.core.errors import EdgeError
from edge.core.files import (
    Beside,
    require_no_database,
    scratch_folder,
)
from edge.core.identity import box_id
from edge.judging.style.baseline import NO_BASELINES, Baselines
from edge.recordings.columns import Mapping
from edge.recordings.find import STDIN, Source, find_sources
from edge.replay.job import DEMO, Advance, Job, Outcome, run_job
from edge.replay.workers import in_order
from edge.store import queries
from edge.store.database import Database, Row, explained, reading, writing
from edge.store.drivers import current, trip_amplitudes
from edge.store.merge.databases import Merged, merge

# From a database, the UUIDs of trips in it, and those of impacts outside a trip.
WriteReport = Callable[[Path, list[str], list[str]], None]


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    config: Config
    demo: bool = False
    columns: Sequence[str] = ()
    database: Path | None = None
    trace: str | None = None  # a file, or a folder
    report: Path | None = None
    summary: Path | None = None
    workers: int = 1


def replay(
    request: Request, advance: Advance, write_report: WriteReport
) -> Generator[Outcome, None, None]:
    """Yield each recording's outcome in order, once it is stored. The report is written last."""
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        jobs = _jobs(request, scratch)
        is_parallel = min(request.workers, len(jobs)) > 1
        work = functools.partial(run_job, advance=lambda share: advance(share / len(jobs)))
        finished = in_order(run_job if is_parallel else work, jobs, request.workers, len(jobs))
        together = request.database or (scratch / "all.db" if request.report else None)
        db = None
        uuids: list[str] = []
        impacts: list[str] = []  # the UUIDs of those outside a trip
        for outcomes in stack.enter_context(closing(finished)):
            advance(is_parallel / len(jobs))
            for outcome in outcomes:
                if outcome.database:
                    # Opened only now: a connection must not be inherited by the workers.
                    if together and not db:
                        durable = bool(request.database)
                        db = stack.enter_context(writing(together, create=True, durable=durable))
                    with explained(together or outcome.database):
                        _collect(outcome, outcome.database, db, len(uuids), bool(request.database))
                    uuids += [trip["uuid"] for trip in outcome.trips]
                    _number_impacts(outcome, db if request.database else None, len(impacts))
                    impacts += [impact["uuid"] for impact in outcome.parked_impacts]
                yield outcome
        if request.report and together and (uuids or impacts):
            write_report(together, list(dict.fromkeys(uuids)), impacts)


def _jobs(request: Request, scratch: Path) -> list[Job]:
    mappings = [Mapping.from_text(text) for text in request.columns]
    sources = [DEMO] * request.demo + find_sources(request.paths, mappings, scratch)
    traces = _trace_paths(request.trace, sources)
    _check_outputs(request, traces, sources)
    drivers, baselines = {}, NO_BASELINES
    if request.database and request.database.exists():
        with reading(request.database) as db:
            drivers = current(db)
            baselines = Baselines.learn(trip_amplitudes(db, box_id()).values())
    shared = (mappings, request.config.driving, drivers, bool(request.database), baselines)
    return [
        Job(source, scratch / f"{n}.db", trace, *shared)
        for n, (source, trace) in enumerate(zip(sources, traces, strict=True))
    ]


def _trace_paths(target: str | None, sources: Sequence[Source]) -> list[Path | None]:
    if target is None:
        return [None] * len(sources)
    path = Path(target)
    is_folder = path.is_dir() or target.endswith("/") or (len(sources) > 1 and not path.suffix)
    if is_folder:
        path.mkdir(parents=True, exist_ok=True)
    elif len(sources) == 1:
        return [path]
    names: dict[str, str] = {}
    for source in sources:
        stem = re.sub(r"(?i)(\.[a-z]{2,4})?(\.gz)?$", "", PurePath(source.path).name)[:100]
        name = stem = stem.strip("-") or "recording"
        while name.lower() in names:
            name = f"{stem}-{len(names) + 1}" if name == stem else f"{name}+"
        names[name.lower()] = name
    if is_folder:
        return [path / f"{name}.trace.csv" for name in names.values()]
    return [path.with_stem(f"{path.stem}-{name}") for name in names.values()]


def _check_outputs(request: Request, traces: list[Path | None], sources: Sequence[Source]) -> None:
    """Before any work is done, and so that a slip of the hand cannot overwrite a recording."""
    inputs = [file.path for source in sources for file in source.files]
    inputs += [Path("/dev/stdin" if s.path == STDIN else s.path) for s in sources if s != DEMO]
    taken = dict.fromkeys(map(_identity, inputs), "a recording")
    others = [request.report, request.summary, *traces]
    if request.database:
        logs = [log.of(request.database.resolve()) for log in (Beside.WAL, Beside.SHM)]
        taken |= dict.fromkeys(map(_identity, logs), "a database")
    for path in filter(None, [request.database, *others]):
        if path.exists() and not path.is_file() and not path.is_dir():  # such as /dev/stdout
            continue
        if _identity(path) in taken:
            raise EdgeError(f"{path}: writing this would overwrite {taken[_identity(path)]}")
        if path.is_dir():
            raise EdgeError(f"{path}: this is a folder; name a file")
        taken[_identity(path)] = "another output"
    for path in filter(None, others):
        require_no_database(path)
        if not path.parent.is_dir():
            raise EdgeError(f"{path}: there is no folder {path.parent}")


def _identity(path: Path) -> object:
    """The same for each name of a file, also where letter case does not count."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _collect(
    outcome: Outcome, scratch: Path, db: Database | None, trips_before: int, is_kept: bool
) -> None:
    """Take a job's trips from its scratch database, and merge them into `db`."""
    with reading(scratch) as source:
        rows = sorted(queries.list_trips(source), key=lambda row: row["id"])
        outcome.trips = queries.trips_json(source, rows)
        outcome.parked_impacts = queries.parked_impacts(source)
        merged = merge(db, source, revive=True, by_samples=is_kept) if db else Merged()
    scratch.unlink()
    for n, (row, trip) in enumerate(zip(rows, outcome.trips, strict=True), start=1):
        if db and is_kept:
            stored = queries.find_trip(db, merged.stored_as.get(row["uuid"]) or row["uuid"])
            trip |= _as_stored(db, row, stored, outcome.recording["notes"])
        else:
            trip["id"] = trips_before + n
    outcome.recording["trips"] = [trip["id"] for trip in outcome.trips]
    outcome.recording["newly_stored"] = is_kept * (
        merged.counts["added"] + merged.counts["updated"]
    )
    outcome.recording["notes"] += merged.notes


def _number_impacts(outcome: Outcome, db: Database | None, impacts_before: int) -> None:
    """As they are stored in `db`, or else counting on through the recordings."""
    stored = (
        {row["uuid"]: row for row in queries.parked_impacts(db)}
        if db and outcome.parked_impacts
        else {}
    )
    for n, impact in enumerate(outcome.parked_impacts, start=impacts_before + 1):
        impact |= stored.get(impact["uuid"], {"id": n})


def _as_stored(db: Database, fresh: Row, stored: Row, notes: list[str]) -> Row:
    if stored["uuid"] != fresh["uuid"]:
        is_as_replayed = (stored["recording"], stored["end_s"]) == (
            fresh["recording"],
            fresh["end_s"],
        )
        outcome = "now holds all that this recording has of it" if is_as_replayed else "stays"
        notes.append(f"this drive was stored before, as trip {stored['id']}, which {outcome}")
    if stored["judged_by"] == fresh["judged_by"]:
        return queries.trips_json(db, [stored])[0]
    notes.append(
        f"trip {stored['id']} stays stored as another release, models or settings judged it; "
        "`edge rejudge` changes that"
    )
    return {"id": stored["id"], "uuid": stored["uuid"]}

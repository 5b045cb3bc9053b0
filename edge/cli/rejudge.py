"""Judge stored trips again with new models or settings. Labels and named drivers are kept."""

import argparse

from edge.cli import options
from edge.cli.formatting import number
from edge.cli.progress import ProgressBar
from edge.cli.replay import add_jobs, workers_from
from edge.cli.trips import TRIP_HELP, add_filter, filter_from
from edge.core.errors import EdgeError
from edge.core.results import SCORE_VERSION
from edge.store import queries
from edge.store.database import Row, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trips", nargs="*", metavar="TRIP", help=f"{TRIP_HELP} (default: all)")
    options.add_database(parser)
    options.add_models(parser)
    options.add_map(parser)
    add_filter(parser)
    add_jobs(parser)


def run(args: argparse.Namespace) -> int:
    from edge.replay.judging import models_for
    from edge.replay.rejudge import rejudge

    config = options.with_map(options.config_from(args))
    which, workers = filter_from(args), workers_from(args)
    if args.trips and which != queries.ALL_TRIPS:
        raise EdgeError("name trips or give filters, not both")
    if problems := models_for(config.driving).problems:
        raise EdgeError(f"{problems[0]}; to judge by rules alone, add --no-models")
    database = config.storage.database
    with reading(database, with_private=True) as db:
        named = [queries.find_trip(db, reference)["id"] for reference in args.trips]
        trips = list(dict.fromkeys(named)) or queries.trip_ids(db, which)
        # An older release stored no range of steering. One pass stores them, so that the next can
        # hold each trip against the others.
        rows = queries.each_trip(db, trips)
        older = [trip["id"] for trip in rows if trip["score_version"] < SCORE_VERSION]
    first_verdicts = {}
    if older and len(trips) > 1:
        with ProgressBar("learning") as progress:
            for before, _, _ in rejudge(database, older, config.driving, workers):
                first_verdicts[before["id"]] = _verdicts(before)
                progress.advance(1 / len(older))
    left = len(trips)
    with ProgressBar("judging") as progress:
        for before, after, problem in rejudge(database, trips, config.driving, workers):
            progress.advance(1 / len(trips))
            if after:
                old = first_verdicts.get(before["id"]) or _verdicts(before)
                progress.say(f"Trip {before['id']}: {_changes(old, _verdicts(after))}")
                left -= 1
            else:
                progress.warn(f"edge rejudge: {problem}")
    print(f"Judged {len(trips) - left} of {len(trips)} again.")
    # Among all trips, old ones without samples are to be expected.
    return 1 if left and (args.trips or left == len(trips)) else 0


def _changes(old: Row, new: Row) -> str:
    changes = [f"{name} {old[name]} -> {new[name]}" for name in old if old[name] != new[name]]
    return ", ".join(changes) or "the same verdict"


def _verdicts(trip: Row) -> Row:
    counts = {"events": trip["event_count"], "alerts": trip["alert_count"]}
    words = {name: trip[name] for name in ("style", "road", "propensity")}
    return {"score": number(trip["score"], ".0f")} | words | counts

"""List and set service reminders, by distance or date, and mark them done."""

import argparse

from edge.cli import options
from edge.cli.formatting import print_list
from edge.cli.logbook import add_units, unit_from
from edge.core.errors import EdgeError
from edge.store import amendments, logbook_edits, reminder_edits, reminders
from edge.store.database import reading, writing

_WORDS_AFTER = {"list": [], "set": ["NAME"], "done": ["ID"], "remove": ["ID"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=_WORDS_AFTER, default="list")
    add("words", nargs="*", metavar="NAME|ID", help="set NAME; done ID; remove ID")
    options.add_database(parser)
    add_units(parser)
    add("--at", metavar="READING", help="due when the odometer shows this")
    add("--in", dest="after", metavar="DISTANCE", help="due this far from now")
    add("--on", metavar="DATE", help="due on this day")
    add("--every", metavar="DISTANCE", help="due again this far after it is done")
    add("--every-months", metavar="N", help="due again this long after it is done")
    add("--vehicle", metavar="NAME", help="whose, if there are several")


def run(args: argparse.Namespace) -> None:
    config = options.config_from(args)
    unit, settings = unit_from(args, config), config.driving
    plan = reminder_edits.Plan(unit, args.at, args.after, args.on, args.every, args.every_months)
    if len(args.words) != len(_WORDS_AFTER[args.action]):
        usage = " ".join([args.action, *_WORDS_AFTER[args.action]])
        raise EdgeError(f"write: edge reminders {usage}")
    if args.action != "set" and plan != reminder_edits.Plan(unit):
        raise EdgeError("a distance or a date goes only with: edge reminders set NAME")
    if args.action != "list":
        with writing(config.storage.database, create=args.action == "set") as db:
            (word,), now_utc_s = args.words, amendments.now_utc_s(db)
            if args.action == "set":
                reminder_edits.set_reminder(db, settings, args.vehicle, word, plan, now_utc_s)
            elif args.action == "done":
                reminder_edits.mark_done(db, settings, word, now_utc_s)
            else:
                reminder_edits.remove(db, word, now_utc_s)
    _, vehicle = options.known_names(args)
    with reading(config.storage.database) as db:
        lines = [
            [
                logbook_edits.short(each.reminder.uuid),
                *(each.vehicle, each.reminder.name, each.state),
                *(each.left_text(unit), each.plan_text(unit)),
            ]
            for each in reminders.outlooks(db, settings, amendments.now_utc_s(db))
            if vehicle in (None, each.vehicle, each.reminder.box_id)
        ]
    print_list(["id", "vehicle", "name", "state", "when", "set"], lines, "No reminders yet.")

"""Options that several commands share."""

import argparse
import dataclasses
import os
from pathlib import Path

from edge.config import Config, load_config, read_table
from edge.config.changes import with_changes
from edge.core import identity
from edge.core.errors import EdgeError
from edge.core.text import checked_name
from edge.maps.file import map_path, open_map
from edge.store import edits, queries, vehicles
from edge.store.database import reading


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="F", help="settings (default: /etc/edge/edge.toml, if any)"
    )


def add_database(parser: argparse.ArgumentParser) -> None:
    """Add --db, and --config, which names the default one."""
    add_config(parser)
    parser.add_argument("--db", type=Path, metavar="F", help="trip database (default: the box's)")


def add_models(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--models", type=Path, metavar="DIR", help="a folder from `edge train`")
    choice.add_argument("--no-models", action="store_true", help="judge by rules alone")


def add_map(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--map", type=Path, metavar="F", help="a map from `edge map build` (default: the box's)"
    )


def config_from(args: argparse.Namespace) -> Config:
    """The settings file, with the command's options and the dashboard's changes laid over it."""
    config = load_config(args.config)
    driving, storage = config.driving, config.storage
    if getattr(args, "db", None):
        storage = dataclasses.replace(storage, database=args.db)
    if getattr(args, "map", None):
        driving = dataclasses.replace(driving, map=args.map)
    if getattr(args, "models", None):
        driving = dataclasses.replace(driving, models=args.models, use_models=True)
    if getattr(args, "no_models", False):
        driving = dataclasses.replace(driving, use_models=False)
    config = dataclasses.replace(config, driving=driving, storage=storage)
    identity.act_for(storage.database)
    return with_changes(config, read_table(args.config))


def known_names(args: argparse.Namespace) -> tuple[str | None, str | None]:
    """--driver and --vehicle as they are stored. A mistyped one would seem to have no trips."""
    driver, vehicle = getattr(args, "driver", None), args.vehicle
    if driver is None and vehicle is None:
        return None, None
    with reading(config_from(args).storage.database, with_samples=False) as db:
        if driver is not None:
            driver, names = edits.known_spelling(db, checked_name(driver)), queries.driver_names(db)
            if driver not in names:
                choices = f"choose from {', '.join(names)}" if names else "there is none yet"
                raise EdgeError(f"no driver is named {driver!r}: {choices}")
        return driver, None if vehicle is None else vehicles.known(db, vehicle)


def with_map(config: Config) -> Config:
    """The settings with `driving.map` naming the map to use, if any. One that is bad is refused."""
    path = map_path(config)
    if config.driving.map is None and not os.path.isfile(path):
        return config
    open_map(path).close()
    return dataclasses.replace(config, driving=dataclasses.replace(config.driving, map=path))

"""Bringing a database of an older format up to the tables of schema.py.

A new format only ever adds tables, columns and indexes. So the migration is whatever the file
lacks beside a new database. A writer adds that for good. A reader must leave the file alone, and
gets temporary views that supply the same columns, which costs the same however large the file is.
"""

from contextlib import closing
from typing import NamedTuple

from edge.store import schema
from edge.store.sql import Database, connect, scalar, select, tables, transaction


class _NewColumn(NamedTuple):
    table: str
    name: str
    type: str
    default: object

    @property
    def in_old_rows(self) -> str | None:
        return schema.IN_OLD_ROWS.get(f"{self.table}.{self.name}")


def migrate(db: Database) -> None:
    """Create or upgrade the tables, whole or not at all."""
    with transaction(db):
        version = scalar(db, "PRAGMA user_version")  # another program may have come first
        if version >= schema.FORMAT:
            return
        if version:
            tables(db).table("_sqlite_migrations").drop(ignore=True)  # format 1 kept two records
            for column in _new_columns(db):
                table = tables(db).table(column.table)
                table.add_column(column.name, column.type, not_null_default=column.default)
                if column.in_old_rows:
                    db.execute(f"UPDATE {column.table} SET {column.name} = {column.in_old_rows}")
        new_tables = _new_tables(db) if version else set()
        schema.create_missing(db)
        for name in new_tables & schema.IN_NEW_TABLES.keys():
            db.execute(f"INSERT INTO {name} {schema.IN_NEW_TABLES[name]}")
        db.execute(f"PRAGMA user_version = {schema.FORMAT}")
        db.execute(f"PRAGMA application_id = {schema.APPLICATION_ID}")


def stand_in(db: Database) -> dict[str, str]:
    """Make the missing tables as empty temporary ones. Return a SELECT for each outdated table."""
    new_tables = _new_tables(db)
    is_empty = "trips" in new_tables
    selects = {
        t: sql for t, sql in schema.IN_NEW_TABLES.items() if t in new_tables and not is_empty
    }
    for table in new_tables - selects.keys():
        db.execute(f"CREATE TEMP TABLE {table} {schema.TABLES[table]}")
    added: dict[str, str] = {}
    for column in _new_columns(db):
        value = column.in_old_rows or scalar(db, "SELECT quote(?)", [column.default])
        added[column.table] = added.get(column.table, "") + f", {value} AS {column.name}"
    return selects | {table: f"SELECT *{new} FROM main.{table}" for table, new in added.items()}


def _new_tables(db: Database) -> set[str]:
    return schema.TABLES.keys() - {n for (n,) in db.execute("SELECT name FROM main.sqlite_master")}


def _new_columns(db: Database) -> list[_NewColumn]:
    """Those that the file's tables lack."""
    missing = []
    with closing(connect(":memory:")) as new:
        schema.create_missing(new)
        for table in schema.TABLES:
            sql = f"PRAGMA main.table_info({table})"
            present = {column["name"] for column in select(db, sql)}
            for column in select(new, sql):
                if present and column["name"] not in present:
                    default = scalar(new, f"SELECT {column['dflt_value'] or 'NULL'}")
                    missing.append(_NewColumn(table, column["name"], column["type"], default))
    return missing

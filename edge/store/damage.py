"""Telling a damaged database from other errors. It needs only the standard library."""

import sqlite3

from edge.core.errors import EdgeError

AFTER_DAMAGE = (
    "a box keeps all that can still be read at its next start; elsewhere, restore a backup"
)


class DamagedError(EdgeError):
    """The file is corrupt, or is no SQLite database at all."""


def damage_text(error: BaseException) -> str:
    return f"the database is damaged, perhaps by a worn card ({error}): {AFTER_DAMAGE}"


def is_damage(error: BaseException) -> bool:
    damage = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
    return isinstance(error, DamagedError) or error_code(error) in damage


def is_corrupt(error: BaseException) -> bool:
    """Damage to what is clearly a database, and not some other file that was named as one."""
    return is_damage(error) and error_code(error.__cause__ or error) != sqlite3.SQLITE_NOTADB


def error_code(error: BaseException) -> int:
    """SQLite's primary result code, or 0 for another kind of error."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF

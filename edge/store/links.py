"""What a home keeps of its boxes: offers to pair, secrets, last reports, and requests."""

import hashlib
import json
import secrets
import time
from typing import Any, NamedTuple

from edge.core.errors import EdgeError
from edge.store import change_log, queries, rows
from edge.store.sql import Database, Row, first_row, scalar, transaction

OFFER_HOLDS_S = 900
_IN_TOUCH_S = 300  # a box that is on and in reach reports several times in this long


class Whereabouts(NamedTuple):
    """A vehicle's newest trip, and when that was last heard of."""

    trip_id: int
    state: str
    utc_s: float | None


class FleetBox(NamedTuple):
    box_id: str
    vehicle: str  # its name, or else the id
    is_paired: bool  # not if it was revoked, or only ever imported
    seen_utc_s: float | None  # by the home's clock
    health: dict[str, Any] | None  # as MQTT's `health`: state, software, uptime_s and faulty parts
    whereabouts: Whereabouts | None

    @property
    def is_recording(self) -> bool:
        """As far as is known: it said so a moment ago."""
        is_in_touch = time.time() - (self.seen_utc_s or 0) < _IN_TOUCH_S
        return is_in_touch and (self.health or {}).get("state") != "stopped"


def fleet(db: Database) -> list[FleetBox]:
    """Every box that is paired, has reported or has trips here, by name."""
    sql = (
        f"SELECT id, {queries.VEHICLE}, box_id NOTNULL, seen_utc_s, health"
        " FROM boxes LEFT JOIN links ON box_id = id WHERE box_id NOTNULL OR seen_utc_s NOTNULL"
        " OR EXISTS (SELECT 1 FROM trips WHERE trips.box_id = boxes.id) ORDER BY 2, 1"
    )
    return [
        FleetBox(
            box_id,
            vehicle,
            bool(is_paired),
            seen_utc_s,
            json.loads(health or "null"),
            _whereabouts(db, box_id),
        )
        for box_id, vehicle, is_paired, seen_utc_s, health in db.execute(sql).fetchall()
    ]


def reports(db: Database) -> dict[str, str | None]:
    """Each paired box's last, as JSON and unchecked."""
    return dict(db.execute("SELECT box_id, report FROM links").fetchall())


def _whereabouts(db: Database, box_id: str) -> Whereabouts | None:
    sql = (
        "SELECT id, state, start_utc_s + duration_s FROM trips"
        " WHERE box_id = ? ORDER BY sort_utc_s DESC, id DESC LIMIT 1"
    )
    return next(map(Whereabouts._make, db.execute(sql, [box_id]).fetchall()), None)


def note_seen(db: Database, box_id: str, health: str, report: str) -> None:
    sql = "UPDATE boxes SET health = ?, seen_utc_s = ? WHERE id = ?"
    db.execute(sql, (health, time.time(), box_id))
    db.execute("UPDATE links SET report = ? WHERE box_id = ?", (report, box_id))


# Pairing


def add_offer(db: Database, token: str) -> None:
    with transaction(db):
        db.execute("DELETE FROM offers WHERE until_utc_s < ?", [time.time()])
        db.execute("INSERT INTO offers VALUES (?, ?)", (_hash(token), time.time() + OFFER_HOLDS_S))


def take_offer(db: Database, token: str) -> bool:
    sql = "DELETE FROM offers WHERE token_sha256 = ? AND until_utc_s >= ?"
    return bool(db.execute(sql, (_hash(token), time.time())).rowcount)


def admit(db: Database, box_id: str, *, may_rename: bool) -> tuple[str, str]:
    """Return the box's id at this home, and its secret. No code takes a paired box's place."""
    if scalar(db, "SELECT 1 FROM links WHERE box_id = ?", [box_id]):
        if not may_rename:
            raise EdgeError(f"box {box_id} is paired already: revoke it at the home first")
        box_id = secrets.token_hex(6)
    secret = secrets.token_urlsafe(24)
    rows.add_box(db, box_id)
    db.execute("INSERT INTO links (box_id, secret_sha256) VALUES (?, ?)", (box_id, _hash(secret)))
    return box_id, secret


def link_of(db: Database, secret: str) -> Row | None:
    return first_row(db, "SELECT * FROM links WHERE secret_sha256 = ?", [_hash(secret)])


def revoke(db: Database, vehicle: str) -> None:
    """By a box's id or its vehicle's name. It is refused from now on, and its trips stay."""
    named = "SELECT id FROM boxes WHERE ? IN (id, vehicle)"
    with transaction(db):
        if not db.execute(f"DELETE FROM links WHERE box_id IN ({named})", [vehicle]).rowcount:
            raise EdgeError(f"no paired box is named {vehicle[:90]!r}")


def keep_pairings(restored: Database, present: Database) -> None:
    """A restore undoes no pairing and no revoking. Without its steps, each box starts afresh."""
    restored.executemany(
        "DELETE FROM links WHERE box_id = ?", present.execute("SELECT id FROM boxes")
    )
    for link in present.execute("SELECT box_id, secret_sha256, report FROM links").fetchall():
        restored.execute("INSERT INTO links (box_id, secret_sha256, report) VALUES (?, ?, ?)", link)
        change_log.note_all(restored, link[0], (change_log.TRIP,))


def take_step(db: Database, box_id: str, told_number: int = 0) -> int:
    """Count something that the box will rely on. If it has counted more, the home was restored."""
    sql = "UPDATE links SET steps = steps + 1, told_number = max(told_number, ?) WHERE box_id = ?"
    db.execute(sql, (told_number, box_id))
    return int(scalar(db, "SELECT steps FROM links WHERE box_id = ?", [box_id]))


def _hash(secret: str) -> str:
    """Secrets are long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


# Raw samples


def ask_for_samples(db: Database, trip_id: int) -> None:
    """The box sends them at its next sync after the trip has ended."""
    with transaction(db):
        trip = queries.find_trip(db, trip_id)
        if not scalar(db, "SELECT 1 FROM links WHERE box_id = ?", [trip["box_id"]]):
            raise EdgeError(f"trip {trip['id']} is not from a paired box")
        db.execute("INSERT OR REPLACE INTO sample_requests VALUES (?, 0)", [trip["id"]])


def samples_request(db: Database, trip_id: int) -> str | None:
    """Either "waiting", or "refused" as they are pruned or private. None once they have come."""
    sql = "SELECT iif(was_refused, 'refused', 'waiting') FROM sample_requests WHERE trip_id = ?"
    state: str | None = scalar(db, sql, [trip_id])
    return state


def samples_wanted(db: Database, box_id: str) -> list[str]:
    sql = (
        "SELECT uuid FROM sample_requests CROSS JOIN trips ON id = trip_id"
        " WHERE box_id = ? AND NOT was_refused LIMIT 10"
    )
    return [uuid for (uuid,) in db.execute(sql, [box_id])]


def close_request(db: Database, box_id: str, uuid: str) -> None:
    trip = "trip_id = (SELECT id FROM trips WHERE box_id = ? AND uuid = ? AND {})"
    db.execute(f"DELETE FROM sample_requests WHERE {trip.format('NOT raw_pruned')}", (box_id, uuid))
    db.execute(f"UPDATE sample_requests SET was_refused = 1 WHERE {trip.format(1)}", (box_id, uuid))

"""Giving a stored trip another date or time zone, as a log with no clock or a wrong one needs."""

from edge.errors import EdgeError
from edge.store import amendments, history, purposes, queries, rows
from edge.store.scrubbing import update_seconds
from edge.store.sql import Database, Row, transaction


def set_date(
    db: Database, trip_id: int, start_utc_s: float | None, zone: str | None, night_s: int | None
) -> None:
    """All that follows from the date follows this one: seconds, impacts, night and purpose."""
    with transaction(db):
        trip = queries.find_trip(db, trip_id)
        if trip["journal_key"]:
            raise EdgeError(f"trip {trip_id} is still being recorded")
        values: Row = {"start_utc_s": start_utc_s, "time_zone": zone}
        if values.items() <= trip.items():
            return
        values["night_s"] = night_s
        with history.editing(db, "trips", trip["uuid"]):
            rows.revise(db, trip_id, values)
        if start_utc_s is not None:
            ahead_s = start_utc_s - trip["start_s"]
            update_seconds(db, trip_id, "utc_s = time_s + ?", ahead_s)
            db.execute(
                "UPDATE impacts SET utc_s = time_s + ?, revision = revision + 1"
                " WHERE trip_uuid = ?",
                (ahead_s, trip["uuid"]),
            )
        purposes.renew(db, trip_id, afresh=False)
        old, new = (None if s is None else str(s) for s in (trip["start_utc_s"], start_utc_s))
        amendments.note(db, trip_id, "date", old, new)

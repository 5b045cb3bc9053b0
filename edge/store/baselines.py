"""Reads the trips from which a vehicle's baselines are learnt."""

from edge.behaviour.baseline import TripAmplitudes
from edge.store.sql import Database

_NEWEST_TRIPS = 1000


def trip_amplitudes(db: Database, box_id: str) -> dict[int, TripAmplitudes]:
    """By trip id, newest first: of this box, and of any other with the same vehicle's name."""
    # Amplitudes may have come from another box, so those that cannot be true are passed over.
    sql = """
        SELECT id, driver, open_road_s, steering_mps2, pedals_mps2 FROM trips
        WHERE open_road_s > 0
            AND steering_mps2 BETWEEN 0.01 AND 10 AND pedals_mps2 BETWEEN 0.01 AND 10
            AND box_id IN (
                SELECT id FROM boxes
                WHERE id = ?1 OR vehicle = (SELECT vehicle FROM boxes WHERE id = ?1)
            )
        ORDER BY sort_utc_s DESC, id DESC LIMIT ?2
    """
    rows = db.execute(sql, (box_id, _NEWEST_TRIPS))
    return {trip_id: TripAmplitudes(*amplitudes) for trip_id, *amplitudes in rows}

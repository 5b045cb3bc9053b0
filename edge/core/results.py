"""What comes out of the pipeline.

Vehicle axes are x forward, y left and z up. An unknown number is NaN in the time series and None
in a trip's summary; an unknown word is "unknown".

These declarations are the only list of each record's fields: the database, the journal, JSON, MQTT
and Parquet follow them (see fields.py). Add a field at the end of its record, with a default, which
is then its value in all that was stored before.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import nan
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from edge.core.fields import Located

if TYPE_CHECKING:  # commands that only list trips start faster without numpy
    from edge.core.calibration import Calibration
    from edge.core.samples import Array, Features
    from edge.core.streams import Record

UNKNOWN = "unknown"
STYLES = ("normal", "aggressive", "inattentive")
ROADS = ("motorway", "secondary", "urban")
PROPENSITIES = ("aggressive", "normal", "conservative")
EVENT_KINDS = ("harsh_brake", "harsh_acceleration", "harsh_corner", "swerve", "overspeed", "impact")
ALERT_KINDS = (*EVENT_KINDS, "bend", "aggressive", "inattentive", "break_due")
NEAR_MISS = "near_miss"  # the severity of a harsh event that was an emergency
FAR_OVER = "far_over"  # the severity of a spell of speeding that went far over the limit
# A crash is possible if it was still in doubt when the power or the recording ended.
KNOCK, POSSIBLE, CRASH, SERIOUS = IMPACT_SEVERITIES = ("knock", "possible", "crash", "serious")
CRASHES = POSSIBLE, CRASH, SERIOUS  # the least first
SCORE_PARTS = ("braking", "acceleration", "cornering", "speed", "attention", "calmness")
SCORE_VERSION = 3  # raise it when scores can no longer be compared with earlier ones

OPEN_STATES = ("moving", "standing")  # of a trip
TRIP_ENDS_AFTER_S = 180  # of standing, whether or not the box has power meanwhile
LONGEST_TUNNEL_S = 1800  # for which a trip that lost the GPS at speed waits for it


class Motion(NamedTuple):
    """The tenth of a second that ends at `time_s`."""

    time_s: float
    speed_mps: float
    long_mps2: float  # positive when speeding up; road slope is taken out
    lat_mps2: float  # positive in a left turn
    yaw_rps: float  # positive in a left turn
    forward_force_mps2: float  # as the accelerometer feels it, slope included; NaN without an IMU
    up_force_mps2: float  # less gravity


class Second(NamedTuple):
    """The second that ends at `time_s`. A trip's summary follows from these and its events."""

    time_s: float
    utc_s: float
    lat_deg: Located[float]
    lon_deg: Located[float]
    speed_mps: float
    distance_m: float  # covered in this second, or since the last fix when it ends a GPS gap
    long_mps2: float  # means over the second
    lat_mps2: float
    yaw_rps: float
    vibration_mps2: float  # standard deviation of the vertical force at 10 Hz
    sway_mps2: float  # the same of the side force
    surge_mps2: float  # and of the forward force
    style: str = UNKNOWN
    style_source: str = "none"  # or "model" or "rule"
    p_aggressive: float = nan  # NaN unless the model spoke; normal is the remainder
    p_inattentive: float = nan
    road: str = UNKNOWN
    estimated: bool = False  # speed and distance are dead-reckoned, or filled in across a GPS gap
    speed_from_positions: bool = False  # the GPS gave no speed of its own
    road_name: Located[str | None] = None  # from the map, like `locality`
    locality: Located[str | None] = None  # the village, town or district
    limit_kmh: float = nan  # infinite where there is no limit
    limit_source: str = "none"  # or "tagged", "owner" or "assumed"
    steering_mps2: float = nan  # amplitudes to learn baselines from; NaN off the open road
    pedals_mps2: float = nan
    outage_top_mps: float = nan  # estimated: the top speed within a GPS outage that just ended
    beep_due: bool | None = None  # for its style, muted or not; None from an earlier release
    # The car's newest readings, as it gave them: see `CarReading` in streams.py.
    car_speed_mps: float = nan
    rpm: float = nan
    air_flow_gps: float = nan
    fuel_rate_lph: float = nan
    fuel_type: float = nan
    odometer_km: float = nan  # only in a second in which it was read


class Event(NamedTuple):
    """Reported when it starts and again as it grows; see `latest`."""

    time_s: float
    kind: str
    peak_g: float  # positive; NaN for overspeed
    duration_s: float
    speed_mps: float  # at the start; the highest for overspeed
    lat_deg: Located[float]
    lon_deg: Located[float]
    reason: str
    reason_parts: str | None = None  # its numbers as data: see reasons.py
    severity: str | None = None  # one of IMPACT_SEVERITIES, NEAR_MISS or FAR_OVER
    delta_v_mps: float | None = None  # these three are an impact's; None is unknown
    direction: str | None = None  # where the worst blow came from
    overturned: bool | None = None
    address: Located[str | None] = None  # from the map, as "Wiesenstraße, Neureut"
    road_name: Located[str | None] = None  # that `reason` is about; see reasons.with_street
    speed_estimated: bool = False  # `speed_mps` is dead-reckoned
    drove_on: bool | None = None  # true once the vehicle has driven on after an impact
    position_estimated: bool = False  # an impact's, in a GPS gap: carried on from the last fix
    beep_due: bool | None = None  # a harsh event gave cause to beep, muted or not


class Alert(NamedTuple):
    """A beep."""

    time_s: float
    kind: str
    reason: str
    reason_parts: str | None = None
    road_name: Located[str | None] = None


class Gap(NamedTuple):
    """A stretch without a sensor. Like an event, it is replaced as it grows."""

    time_s: float
    device: str  # "imu" or "gps"
    duration_s: float


Report = TypeVar("Report", Event, Gap)


def latest(reports: Iterable[Report]) -> list[Report]:
    """The last report of each event or gap, in time order. It is known by its start and kind."""
    last = {(r.time_s, r.kind if isinstance(r, Event) else r.device): r for r in reports}
    return [last[key] for key in sorted(last)]


@dataclass(frozen=True)
class Trip:
    """A trip's summary. Its times are on the clock of the boot or recording in which it began."""

    uuid: str
    # "moving" and "standing" are open. The rest say how it ended: "parked" (also by a power cut at
    # standstill), "power_lost" (while moving) or "input_ended" (a recording or a shutdown).
    state: str
    start_s: float
    end_s: float
    start_utc_s: float | None
    start_position: tuple[float, float] | None  # latitude, longitude
    end_position: tuple[float, float] | None
    distance_m: float | None
    max_speed_mps: float | None
    score: float | None
    score_parts: dict[str, float | None]  # keyed by SCORE_PARTS
    style: str
    style_seconds: dict[str, int]  # keyed by STYLES and UNKNOWN
    road: str
    driver: str | None  # an enrolled name, if one was recognised
    driver_confidence: float | None
    driver_status: str  # "recognised", "unrecognised", "indistinct", "default" or "unknown"
    propensity: str
    calibration: "Calibration | None"  # what the pipeline held when the trip began
    judged_by: dict[str, str]  # "version"; digests "models", "map"; JSON "settings", "baseline"
    estimated_distance_m: float | None = None  # the part of `distance_m` that was not measured
    start_estimated: bool = False  # the GPS was cold: it starts where the vehicle was last seen
    start_address: Located[str | None] = None  # from the map, as "Wiesenstraße, Neureut"
    end_address: Located[str | None] = None
    score_version: int = 1  # scores of different versions cannot be compared
    open_road_s: int = 0  # with the next three, this trip's share in its driver's baseline
    steering_mps2: float | None = None
    pedals_mps2: float | None = None
    steering_top_mps2: float | None = None
    time_zone: str | None = None  # the vehicle's, such as "Europe/Berlin"
    driving_s: int | None = None
    night_s: int | None = None  # of the driving
    standing_s: int | None = None  # with the box on: at stops, and the wait before the trip
    waited_s: int | None = None  # that wait, since the box started or the last trip; 0 over 1 h
    max_speed_estimated: bool = False  # it was reached while the GPS was out
    carried_m: float | None = None  # on a ferry or a train, and so no part of `distance_m`
    carried_s: int = 0
    carried: str | None = None  # when, as JSON: see judging/trips/carried.py
    idling_s: int | None = None  # at rest with the engine running, between the start and the end
    fuel_l: float | None = None
    fuel_estimated: bool = False  # from the air that the engine took in
    car_odometer_m: float | None = None  # at the end, by the car's own count

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES


class Stint(NamedTuple):
    """Trips with no break between them."""

    driven_s: float
    end_utc_s: float


@dataclass
class TripUpdate:
    """What to add to a trip, all on the trip's clock.

    The first update holds everything since the vehicle began to move. Seconds spent standing are
    held back until it moves on, so nothing stored ever has to be taken back.
    """

    trip: Trip  # renewed when its state changes and every 30 s; the same object in between
    clock_offset_s: float  # trip's clock minus this boot's: not 0 once a trip is resumed
    imu: "Array"
    records: list["Record"] = field(default_factory=list)  # the fixes, and every other stream
    seconds: list[Second] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)


class ImpactTrace(NamedTuple):
    """A piece of an impact's raw trace: first the 10 s before, then the 5 s after as they come."""

    uuid: str  # shared by the pieces
    trip_uuid: str | None  # None while parked
    event: Event  # on the trip's clock, like `imu`; the last piece has the final verdict
    utc_s: float
    imu: "Array"
    sure: bool = True  # False while the box waits to see what the vehicle does next


@dataclass
class Results:
    """All that one block gave. `motion`, `seconds` and `alerts` are on the block's clock and
    cover parked time too; `trips` and `impacts` are what to store."""

    motion: list[Motion] = field(default_factory=list)
    seconds: list[Second] = field(default_factory=list)
    features: list["Features | None"] = field(default_factory=list)  # the models' input, a second
    alerts: list[Alert] = field(default_factory=list)
    trips: list[TripUpdate] = field(default_factory=list)
    impacts: list[ImpactTrace] = field(default_factory=list)

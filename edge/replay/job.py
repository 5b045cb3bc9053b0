"""One recording, from its files to a scratch database of its own."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from edge.config.driving import DrivingSettings
from edge.core.errors import EdgeError
from edge.core.files import written_whole
from edge.core.samples import NO_IMU
from edge.judging.drivers.recognition import Roster
from edge.judging.pipeline import Knowledge
from edge.judging.style.baseline import NO_BASELINES, Baselines
from edge.recordings import Recording
from edge.recordings.columns import Mapping
from edge.recordings.find import Source
from edge.recordings.pairing import UnrelatedError
from edge.recordings.reader import read_source
from edge.replay import judging
from edge.replay.tables import TraceWriter
from edge.store.database import Row, explained, transaction, writing
from edge.store.writer import RecordingWriter

DEMO = Source("demo", "demo")
_READING_SHARE = 0.3  # of the time, roughly

Advance = Callable[[float], object]  # is told each further share of the job that is done


@dataclass(frozen=True)
class Job:
    source: Source
    database: Path
    trace: Path | None
    mappings: list[Mapping]
    settings: DrivingSettings
    profiles: dict[str, str]  # of the enrolled drivers
    keeps_samples: bool
    baselines: Baselines = NO_BASELINES


@dataclass
class Outcome:
    path: str
    error: str | None = None
    recording: Row = field(default_factory=dict)  # as in `--json`
    database: Path | None = None
    skips: list[str] = field(default_factory=list)  # the notes that tell of skipped rows
    trips: list[Row] = field(default_factory=list)
    parked_impacts: list[Row] = field(default_factory=list)


def run_job(job: Job, advance: Advance = lambda _: None) -> list[Outcome]:
    """One outcome, or two if a pair of files turns out to be two recordings."""
    try:
        return [_replay(job, job.source, job.database, job.trace, advance)]
    except UnrelatedError as error:
        imu_log, gps_log = job.source.apart()
        gps_trace = _for_gps(job.trace) if job.trace else None
        apart = [
            _replay(job, imu_log, job.database, job.trace, advance),
            _replay(job, gps_log, _for_gps(job.database), gps_trace, advance),
        ]
        for outcome in apart:
            outcome.recording.get("notes", []).insert(0, f"replayed alone: {error.__cause__}")
        return apart


def _replay(
    job: Job, source: Source, database: Path, trace: Path | None, advance: Advance
) -> Outcome:
    share_per_byte = _READING_SHARE / max(source.size_bytes(), 1)
    try:
        if source == DEMO:
            recording = judging.demo_recording()
        else:
            recording = read_source(source, job.mappings, lambda n: advance(n * share_per_byte))
    except UnrelatedError:
        raise
    except EdgeError as error:
        return Outcome(source.path, str(error))
    notes = _judge(job, recording, database, trace, advance)
    facts = ("path", "format", "imu_samples", "gps_fixes", "skipped_rows")
    details = {"notes": recording.notes + notes, "trace": str(trace) if trace else None}
    row = {fact: getattr(recording, fact) for fact in facts} | details
    return Outcome(source.path, None, row, database, recording.skips)


def _judge(
    job: Job, recording: Recording, database: Path, trace: Path | None, advance: Advance
) -> list[str]:
    roster = Roster.from_profiles(job.profiles) if job.profiles else None
    known = Knowledge(recording.calibration, judging.map_for(job.settings), roster, job.baselines)
    pipeline, all_results = judging.start(
        recording.blocks(), known, recording.digest(), job.settings
    )
    reached_s, end_s = recording.span_s
    share_per_s = (1 - _READING_SHARE) / max(end_s - reached_s, 1)
    with (
        explained(database),
        writing(database, create=True, durable=False) as db,
        transaction(db),  # one for all, since nothing reads the file before it is whole
        ExitStack() as stack,
    ):
        writer = RecordingWriter(db, recording.path)
        tracer = TraceWriter(stack.enter_context(written_whole(trace))) if trace else None
        for results in all_results:
            if not job.keeps_samples:
                for update in results.trips:
                    update.imu, update.records = NO_IMU, []
            writer.write(results)
            if tracer:
                tracer.write(results)
            if results.motion:
                advance((results.motion[-1].time_s - reached_s) * share_per_s)
                reached_s = results.motion[-1].time_s
    return pipeline.notes


def _for_gps(path: Path) -> Path:
    return path.with_stem(f"{path.stem}-gps")

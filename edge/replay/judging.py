"""Starting the pipeline on samples that are all there already."""

import functools
from collections.abc import Iterable, Iterator

from edge.behaviour.baseline import NO_BASELINES, Baselines
from edge.behaviour.driver import Roster
from edge.behaviour.models import Models, load_models
from edge.calibration import Calibration
from edge.config.driving import DrivingSettings
from edge.errors import EdgeError
from edge.maps import open_map
from edge.pipeline import Pipeline, look_ahead
from edge.recordings import Recording
from edge.results import Results
from edge.samples import Block


@functools.lru_cache(maxsize=1)
def models_for(settings: DrivingSettings) -> Models:
    """The box carries on without a model. Here, whoever names a folder wants it used."""
    models = load_models(settings)
    if settings.models and models.problems:
        raise EdgeError(models.problems[0].removesuffix(", so rules alone judge"))
    return models


def start(
    blocks: Iterable[Block],
    calibration: Calibration | None,
    source_id: str,
    settings: DrivingSettings,
    drivers: Roster | None = None,
    baselines: Baselines = NO_BASELINES,
) -> tuple[Pipeline, Iterator[Results]]:
    """Without a calibration, a first look at the samples gives one."""
    if calibration is None:
        calibration, blocks = look_ahead(blocks)
    road_map = open_map(settings.map) if settings.map else None
    pipeline = Pipeline(settings, models_for(settings), calibration, source_id, drivers, road_map)
    pipeline.baselines = baselines
    return pipeline, pipeline.run(blocks)


def demo_recording() -> Recording:
    from edge.simulation.demo import demo_drive

    return Recording.from_block("demo", demo_drive().samples)

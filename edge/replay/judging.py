"""Starting the pipeline on samples that are all there already."""

import functools
from collections.abc import Iterable, Iterator

from edge.config.driving import DrivingSettings
from edge.core.errors import EdgeError
from edge.core.results import Results
from edge.core.samples import Block
from edge.judging.models import SHIPPED_MODELS, Models, load_models
from edge.judging.motion.fusion import look_ahead
from edge.judging.pipeline import Knowledge, Pipeline
from edge.maps.file import RoadMap, open_map
from edge.recordings import Recording


@functools.lru_cache(maxsize=1)
def models_for(settings: DrivingSettings) -> Models:
    """The box carries on without a model. Here, whoever names a folder wants it used."""
    models = load_models(settings)
    if settings.models and models.problems:
        if any((settings.models / file.name).exists() for file in SHIPPED_MODELS.glob("*.json")):
            raise EdgeError(models.problems[0])
        raise EdgeError(f"there are no models in {settings.models}")
    return models


def map_for(settings: DrivingSettings) -> RoadMap | None:
    return open_map(settings.map) if settings.map else None


def start(
    blocks: Iterable[Block],
    known: Knowledge,
    source_id: str,
    settings: DrivingSettings,
    may_look_ahead: bool = True,
) -> tuple[Pipeline, Iterator[Results]]:
    """Without a calibration, a first look at the samples gives one."""
    if known.calibration is None and may_look_ahead:
        calibration, blocks = look_ahead(blocks)
        known = known._replace(calibration=calibration)
    pipeline = Pipeline(settings, models_for(settings), known, source_id)
    return pipeline, pipeline.run(blocks)


def demo_recording() -> Recording:
    from edge.simulation.demo import demo_drive

    return Recording.from_block("demo", demo_drive().samples)

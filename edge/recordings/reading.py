"""What the steps of reading one recording share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from edge.recordings.columns import Mapping
from edge.recordings.files import Progress
from edge.recordings.remarks import Remarks
from edge.recordings.streams import Streams


@dataclass(frozen=True)
class Reading:
    mappings: Sequence[Mapping] = ()  # the user's `--column` options
    progress: Progress | None = None
    streams: Streams = field(default_factory=Streams)  # the samples so far
    remarks: Remarks = field(default_factory=Remarks)

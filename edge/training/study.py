"""What one run of `edge evaluate` measures on.

Each group of figures is a module of this package with a function `figures(study)`, which yields
the lines to print, or raises EdgeError if the study lacks its recordings. cli/evaluate.py lists
the modules.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from edge.errors import EdgeError

if TYPE_CHECKING:
    from edge.training.dataset import Drive


@dataclass
class Study:
    paths: list[Path]  # given with --data
    seed: int = 0
    seeds: int = 1
    steps: int = 500
    ablation: bool = False
    buses: bool = False

    @cached_property
    def drives(self) -> list[Drive]:
        """The labelled drives, run through the pipeline once for all who ask."""
        from edge.training.dataset import load_drives

        return load_drives(*self.paths)

    def folder(self, name: str) -> Path:
        """A public data set's folder: a --data path of that name, or one directly inside it."""
        for path in self.paths:
            for folder in (path, path / name):
                if folder.resolve().name == name and folder.is_dir():
                    return folder
        raise EdgeError(f"there is no folder {name}/ in --data")

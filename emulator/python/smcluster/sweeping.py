"""`smcluster sweep`."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from smcluster import program
from smcluster.results import Run, build


@dataclass(frozen=True)
class Trial:
    condition: str
    result: str
    reason: str
    replay: str
    folder: Path = field(repr=False)

    @property
    def run(self) -> Run:
        return Run.read(self.folder)


@dataclass(frozen=True)
class Sweep:
    trials: list[Trial]

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.result == "failed"]


def sweep(job: str | os.PathLike[str], **options: Any) -> Sweep:
    """Runs a job under each condition that AWS may give it. Failures are returned."""
    folder = Path(options.pop("out", None) or program.new_folder("sweep")).absolute()
    program.call("sweep", job, {**options, "out": folder}, accepts_failure=True)
    trials = json.loads((folder / "sweep.json").read_bytes())["trials"]
    return Sweep([build(Trial, each, folder=folder / each["condition"]) for each in trials])

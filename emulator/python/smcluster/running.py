"""`smcluster run`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from smcluster import program
from smcluster.results import Run


def run(job: str | os.PathLike[str], **options: Any) -> Run:
    """Runs a script or a job file. Each option is the program's, with _ for -.

    A job that fails is returned like any other, unless `expect` or `strict` was given.
    """
    folder = Path(options.pop("out", None) or program.new_folder("run")).absolute()
    is_checked = options.get("expect") or options.get("strict")
    program.call("run", job, {**options, "out": folder}, accepts_failure=not is_checked)
    return Run.read(folder)

"""`smcluster run`."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Any

from smcluster import program
from smcluster.results import Run


def run(job: str | os.PathLike[str], **options: Any) -> Run:
    """Runs a script or a job file. Each option is the program's, with _ for -.

    A job that fails is returned like any other, unless `expect` or `strict` was given.
    """
    folder = Path(options.pop("out", None) or program.new_folder("run")).absolute()
    words = [
        program.find(),
        "run",
        *program.flags({**options, "out": folder}),
        "--",
        os.fspath(job),
    ]
    last_lines: list[str] = []
    with subprocess.Popen(
        words,
        env=program.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        assert process.stdout is not None
        try:
            program.relay(process.stdout, "stdout", last_lines)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    if process.returncode != 1 or options.get("expect") or options.get("strict"):
        program.raise_for(process.returncode, last_lines)
    return Run.read(folder)

"""Finds the program, spells its options, and turns its exit status into an exception."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import IO, Any


class CheckFailed(AssertionError):
    """An expectation or `strict` was not met, or a job failed that nobody waited for."""


class InputError(ValueError):
    """The job or an option is wrong."""


class MachineError(RuntimeError):
    """This machine or smcluster failed, or the job met one of smcluster's limits."""


def find() -> str:
    """The one that pip installed with this package; without pip, the one on PATH."""
    for distribution in metadata.distributions(name="smcluster"):
        for file in distribution.files or ():
            if file.parts[-2:] == ("bin", "smcluster"):
                return str(file.locate())
    return "smcluster"


def environment() -> dict[str, str]:
    """Hosts get this Python, even where a notebook or an editor has not activated it."""
    path = os.environ.get("PATH", os.defpath)
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{path}"}


def values_of(name: str, value: Any) -> list[str]:
    if name == "hp":  # As the SDK encodes them.
        return [f"{key}={json.dumps(each)}" for key, each in value.items()]
    if isinstance(value, Mapping):
        pairs = [f"{key}={each}" for key, each in value.items()]
        return [json.dumps(value)] if name == "distribution" else pairs
    if isinstance(value, (list, tuple)):
        words = [str(each) for each in value]
        return [",".join(words)] if name == "host_order" else words
    return [str(value)]


def flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [f"{flag}={each}" for each in values_of(name, value)]
    return words


def new_folder(prefix: str) -> Path:
    parent = Path("smcluster-runs").absolute()
    parent.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=parent))


def relay(lines: IO[str], name_of_stream: str, kept: list[str]) -> None:
    """Through Python's own stream, which is what a notebook and pytest show."""
    for line in lines:
        getattr(sys, name_of_stream).write(line)
        kept[:] = [*kept[-40:], line]


def raise_for(exit_status: int, last_lines: list[str]) -> None:
    if exit_status != 0:
        kind = {1: CheckFailed, 2: InputError}.get(exit_status, MachineError)
        raise kind("".join(last_lines).strip() or f"smcluster exited with {exit_status}")


def call(
    command: str, job: str | os.PathLike[str], options: Mapping[str, Any], accepts_failure: bool
) -> None:
    last_lines: list[str] = []
    with subprocess.Popen(
        [find(), command, *flags(options), "--", os.fspath(job)],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        start_new_session=True,
    ) as process:
        assert process.stdout is not None
        try:
            relay(process.stdout, "stdout", last_lines)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    if process.returncode != 1 or not accepts_failure:
        raise_for(process.returncode, last_lines)

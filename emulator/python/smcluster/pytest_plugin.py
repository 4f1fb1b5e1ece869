"""The fixtures smcluster_run and smcluster_endpoint."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

import smcluster

FOLDER = pytest.StashKey[Path]()
HAS_FAILED = pytest.StashKey[bool]()


class Abandoned(Exception):
    """Leaves the endpoint's block without waiting for its jobs."""


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "smcluster(**options): options for smcluster's fixtures")


def marked_options(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The nearest marker wins."""
    markers = reversed(list(request.node.iter_markers("smcluster")))
    return {name: value for marker in markers for name, value in marker.kwargs.items()}


def folder_for(request: pytest.FixtureRequest, tmp_path: Path) -> Path:
    folder: Path = request.node.stash.setdefault(FOLDER, tmp_path / "smcluster-runs")
    return folder


@pytest.fixture
def smcluster_run(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., smcluster.Run]:
    """smcluster.run, with each run's folder in tmp_path."""
    folders = (folder_for(request, tmp_path) / f"run_{number}" for number in itertools.count(1))

    def run(job: str | os.PathLike[str], **options: Any) -> smcluster.Run:
        return smcluster.run(job, **{"out": next(folders), **marked_options(request), **options})

    return run


@pytest.fixture
def smcluster_endpoint(
    request: pytest.FixtureRequest, tmp_path: Path
) -> Iterator[smcluster.Endpoint]:
    """smcluster.serve around the test, with the options of its `smcluster` marker."""
    options = {"out": folder_for(request, tmp_path), **marked_options(request)}
    with contextlib.suppress(Abandoned), smcluster.serve(**options) as endpoint:
        yield endpoint
        if request.node.stash.get(HAS_FAILED, False):
            raise Abandoned


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not report.failed or FOLDER not in item.stash:
        return
    item.stash[HAS_FAILED] = True
    for record in sorted(item.stash[FOLDER].glob("*/record.json")):
        run = smcluster.Run.read(record.parent)
        report.sections.append((f"smcluster: {run.job}", f"{run.summary}Run folder: {run.folder}"))

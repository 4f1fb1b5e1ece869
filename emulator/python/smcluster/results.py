"""A run's record, as typed objects. docs/record.md says what each field means."""

from __future__ import annotations

import dataclasses
import html
import json
import os
import shlex
import subprocess
import tarfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from smcluster import program

Kind = TypeVar("Kind")


def build(kind: type[Kind], members: dict[str, Any], **converted: Any) -> Kind:
    """A record of an earlier release lacks some fields, and that of a later one has more."""
    names = [each.name for each in dataclasses.fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: {**members, **converted}.get(name) for name in names})


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        texts = (html.escape("" if cell is None else str(cell)) for cell in cells)
        return (
            "<tr>" + "".join(f'<{tag} style="text-align:left">{t}</{tag}>' for t in texts) + "</tr>"
        )

    body = "".join(row("td", cells) for cells in rows)
    return f"<table>{row('th', headings)}{body}</table>" if rows else ""


@dataclass(frozen=True)
class Finding:
    id: str
    severity: str
    hosts: list[str]
    message: str


@dataclass(frozen=True)
class Runner:
    kind: str
    argv: list[str] | None
    env: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class Rank:
    argv: list[str]
    env: dict[str, str]
    devices: list[int] | None
    peak_gpu_memory: int | None


@dataclass(frozen=True)
class Host:
    name: str
    instance_type: str
    exit_code: int | None
    error: str | None
    runner: Runner | None
    ranks: list[Rank] = field(repr=False)
    channels: dict[str, dict[str, Any]] = field(repr=False)
    log_file: Path = field(repr=False)

    @property
    def log(self) -> str:
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""


@dataclass(frozen=True)
class Run:
    job: str
    status: str
    failure_reason: str | None
    findings: list[Finding]
    metrics: dict[str, float]
    folder: Path
    hosts: list[Host] = field(repr=False)
    record: dict[str, Any] = field(repr=False)

    @staticmethod
    def read(folder: str | os.PathLike[str]) -> Run:
        folder = Path(folder).absolute()
        record = json.loads((folder / "record.json").read_bytes())
        hosts = [
            build(
                Host,
                host,
                runner=host["runner"] and build(Runner, host["runner"]),
                ranks=[build(Rank, rank) for rank in host["ranks"]],
                log_file=folder / "logs" / f"{host['name']}.log",
            )
            for host in record["hosts"]
        ]
        return build(
            Run,
            record,
            findings=[build(Finding, finding) for finding in record["findings"]],
            metrics={name: last["value"] for name, last in record.get("metrics", {}).items()},
            folder=folder,
            hosts=hosts,
            record=record,
        )

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "warning"]

    @property
    def model_files(self) -> list[str]:
        if not self.record.get("model"):
            return []
        model = self.folder / self.record["model"]
        if model.is_dir():
            return sorted(str(p.relative_to(model)) for p in model.rglob("*") if not p.is_dir())
        with tarfile.open(model) as archive:
            return sorted(member.name for member in archive if not member.isdir())

    @property
    def summary(self) -> str:
        """What `smcluster show` prints."""
        return subprocess.check_output([program.find(), "show", self.folder], errors="replace")

    def _repr_html_(self) -> str:
        hosts = []
        for host in self.hosts:
            runner = host.runner or Runner(kind="", argv=None, env={})
            command = shlex.join(runner.argv or [])
            hosts.append([host.name, host.exit_code, runner.kind, command, host.error])
        findings = [[f.severity, f.id, ", ".join(f.hosts), f.message] for f in self.findings]
        return (
            f"<p><b>{html.escape(self.status)}</b>: {html.escape(self.job)}</p>"
            + table(["host", "exit", "runner", "command", "error"], hosts)
            + table(["metric", "last value"], list(self.metrics.items()))
            + table(["severity", "finding", "hosts", "message"], findings)
        )

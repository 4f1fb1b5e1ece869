"""Runs the built smcluster as a user would."""

import json
import os
import signal
import subprocess
import sys
import tarfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
PROGRAM = Path(os.environ.get("SMCLUSTER", ROOT / "build/bin/smcluster"))
PATIENCE = int(os.environ.get("SMCLUSTER_TEST_PATIENCE", 180))

PRELUDE = """\
import json, os, signal, socket, subprocess, sys, time
from pathlib import Path
HOST = socket.gethostname()

def report(value):
    Path(f"/opt/ml/output/data/{HOST}.json").write_text(json.dumps(value))

def connect(host, port):
    while True:
        try:
            return socket.create_connection((host, port))
        except ConnectionRefusedError:
            time.sleep(0.01)

def meet(port=7000):
    "Returns once every host has called it."
    hosts = json.loads(Path("/opt/ml/input/config/resourceconfig.json").read_text())["hosts"]
    if HOST != hosts[0]:
        connect(hosts[0], port).recv(1)
        return
    with socket.create_server(("", port)) as server:
        for peer in [server.accept()[0] for _ in hosts[1:]]:
            peer.close()

"""


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def test_environment(name):
    folder = Path(os.environ.get("SMCLUSTER_TEST_CACHE", "/nonexistent"), name)
    require(folder.exists(), f"needs the environment {name}, which scripts/test makes")
    return folder


test_environment.__test__ = False


def eventually(condition):
    """Polls for what no event announces, such as the end of a process that is not our child."""
    deadline = time.monotonic() + PATIENCE / 5
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def processes_with(text):
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if text.encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
        except OSError:
            continue
    return found


def states_of(pids):
    return {Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] for pid in pids}


def snapshot(folder):
    return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}


def s3_channel(name, uri, data_type="S3Prefix", source=None, **fields):
    s3 = {"S3DataType": data_type, "S3Uri": uri, **(source or {})}
    return {"ChannelName": name, "DataSource": {"S3DataSource": s3}, **fields}


def assert_trained_together(result, ranks, own_losses=True):
    reports = list(result.reports.values())
    assert len(reports) == ranks
    assert all(report["losses"][-1] < report["losses"][0] / 2 for report in reports)
    assert all(report["weights"] == reports[0]["weights"] for report in reports)
    assert (reports[0]["losses"] != reports[1]["losses"]) == own_losses
    assert result.warnings == []


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def record(self):
        return json.loads((self.out / "record.json").read_text())

    @property
    def hosts(self):
        return {host["name"]: host for host in self.record["hosts"]}

    @property
    def reports(self):
        """What each host passed to report()."""
        return {Path(name).stem: json.loads(data) for name, data in self.archive("output").items()}

    def archive(self, name):
        with tarfile.open(self.out / f"{name}.tar.gz") as tar:
            return {m.name: tar.extractfile(m).read() for m in tar if m.isfile()}

    def findings(self, name):
        return [finding for finding in self.record["findings"] if finding["id"] == name]

    @property
    def warnings(self):
        return [f["id"] for f in self.record["findings"] if f["severity"] == "warning"]


class Running:
    def __init__(self, process, out):
        self.process, self.out, self.seen = process, out, ""

    def read_until(self, text, count=1):
        while self.seen.count(text) < count:
            line = self.process.stdout.readline()
            assert line, f"the output ended without {text!r}:\n{self.seen}"
            self.seen += line

    def finish(self, code=0):
        self.seen += self.process.stdout.read()
        _, stderr = self.process.communicate(timeout=PATIENCE)
        result = Result(self.process.returncode, self.seen, stderr, self.out)
        assert code is None or result.code == code, result.stdout[-4000:] + result.stderr
        return result


class Cluster:
    def __init__(self, folder, isolation):
        self.folder, self.isolation, self.started = folder, isolation, []
        self.home, self.scratch, self.storage = (folder / name for name in ("home", "tmp", "s3"))
        for each in (self.home, self.scratch, self.storage):
            each.mkdir()
        self.env = {
            "PATH": f"{PROGRAM.parent}:{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self.scratch),
            "LANG": "C.UTF-8",
            "AWS_EC2_METADATA_DISABLED": "true",
        } | {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}

    def activate(self, environment):
        self.env["PATH"] = f"{environment}/bin:{self.env['PATH']}"

    def write(self, name, content=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, body="", name="train.py"):
        prelude = PRELUDE if name.endswith(".py") else "#!/bin/sh\nset -e\n"
        return self.write(f"src/{name}", prelude + textwrap.dedent(body))

    def job(self, hosts=1, **fields):
        """A job file for src/train.py."""
        request = {
            "TrainingJobName": "job",
            "AlgorithmSpecification": {"TrainingImage": "pytorch-training:2.3"},
            "ResourceConfig": {"InstanceType": "ml.c5.xlarge", "InstanceCount": hosts},
            **fields,
            "HyperParameters": {
                "sagemaker_program": "train.py",
                "sagemaker_submit_directory": "src",
            }
            | fields.get("HyperParameters", {}),
        }
        return self.write("job.json", json.dumps(request))

    def entrypoint_job(self, *command, hosts=1, **fields):
        return self.job(hosts, AlgorithmSpecification={"ContainerEntrypoint": command}, **fields)

    def spawn(self, *words, out=None, **options):
        defaults = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        process = subprocess.Popen(
            [str(word) for word in words], env=self.env, errors="replace", **defaults | options
        )
        self.started.append(process)
        return Running(process, out)

    def command(self, *words, code=0):
        return self.spawn(PROGRAM, *words).finish(code)

    def start(self, target, *flags, out=None, **options):
        out = out or self.folder / "runs" / str(len(self.started))
        # A job that hangs by mistake then fails its test, with smcluster's own explanation.
        common = ["--isolation", self.isolation, "--storage", self.storage, "--out", out]
        common += ["--timeout", PATIENCE] if "--own-timeout" not in flags else []
        flags = [flag for flag in flags if flag != "--own-timeout"]
        words = [PROGRAM, "run", target, *common, "--grace", "200ms", *flags]
        return self.spawn(*words, out=out, **options)

    def run(self, target, *flags, code=0, **options):
        return self.start(target, *flags, **options).finish(code)

    def refusal(self, target, *flags, code=2):
        """The message of a run that must start nothing."""
        result = self.run(target, *flags, code=code)
        assert not result.out.exists()
        return result.stderr

    @staticmethod
    def remove(*paths):
        subprocess.run(["rm", "-rf", "--", *paths], check=True)

    def close(self):
        for process in self.started:
            if process.poll() is None:
                process.send_signal(signal.SIGKILL)
                process.wait()
        eventually(lambda: not list(self.scratch.glob("smcluster-*")))

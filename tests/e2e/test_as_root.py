"""The real root, as in most CI containers."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import FIXTURES, PROGRAM

pytestmark = pytest.mark.root


@pytest.mark.parametrize("kind", ["namespaces", "loopback"])
def test_mpi_leaves_the_machine_as_found(frameworks, kind):
    before = (
        Path("/etc/environment").read_bytes(),
        Path("/opt/ml").exists(),
        Path("/proc/mounts").read_text(),
    )
    result = frameworks.run(
        FIXTURES / "mpi_allreduce/train.py",
        "--hosts",
        2,
        "--distribution",
        "mpi",
        "--isolation",
        kind,
    )
    assert [report["sum"] for report in json.loads(result.archive("model")["reports.json"])] == [
        3,
        3,
    ]
    assert before == (
        Path("/etc/environment").read_bytes(),
        Path("/opt/ml").exists(),
        Path("/proc/mounts").read_text(),
    )


def test_roots_expectation_holds_for_another_user_elsewhere(cluster):
    flags = ["--hosts", 2, "--expect", "expected.json"]
    cluster.run(FIXTURES / "hello/train.py", *flags, "--update", "--isolation", "namespaces")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cluster.spawn(
            "cmake", "--install", PROGRAM.parents[1], "--prefix", folder / "install"
        ).finish()
        shutil.copytree(FIXTURES / "hello", folder / "code")
        shutil.copy(cluster.folder / "expected.json", folder)
        folder.chmod(0o777)
        nobody = [
            "setpriv",
            "--reuid=65534",
            "--regid=65534",
            "--clear-groups",
            "env",
            "-i",
            "PATH=/usr/bin:/bin",
        ]
        run = ["install/bin/smcluster", "run", "code/train.py", *flags, "--isolation", "loopback"]
        assert "As expected" in cluster.spawn(*nobody, *run, cwd=folder).finish().stdout

"""Machines and programs that differ from the usual ones."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, PROGRAM, eventually, processes_with, states_of

MPI = [FIXTURES / "mpi_allreduce/train.py", "--hosts", 2, "--distribution", "mpi"]
KINDS = pytest.mark.parametrize("kind", ["namespaces", "loopback"])


def build(cluster, name, folder="src"):
    source = Path(__file__).with_name("programs") / f"{name}.cpp"
    program = cluster.write(f"{folder}/{name}")
    subprocess.run(["g++", source, "-o", program], check=True, timeout=120)
    return program


@pytest.mark.namespaces
@KINDS
def test_an_id_without_an_account_runs_every_job(frameworks, kind):
    del frameworks.env["HOME"]
    stranger = ["unshare", "-U", "--map-user=23456", "--map-group=23456", PROGRAM, "run"]
    frameworks.script("import getpass; print(getpass.getuser()); (Path.home() / 'f').touch()")
    for job in (MPI, [frameworks.entrypoint_job("python3", "train.py")]):
        frameworks.spawn(*stranger, *job, "--isolation", kind, "--timeout", 60).finish()


def test_spaces_in_the_prefix_and_the_temporary_folder(frameworks):
    prefix = frameworks.folder / "my tools"
    frameworks.spawn(
        "cp",
        "-r",
        PROGRAM.parent,
        PROGRAM.parents[1] / "libexec",
        frameworks.write("my tools/x").parent,
    ).finish()
    frameworks.env["TMPDIR"] = str(frameworks.write("t: p/x").parent)
    flags = ["--isolation", frameworks.isolation, "--out", "a run", "--strict", "--timeout", 60]
    frameworks.spawn(prefix / "bin/smcluster", "run", *MPI, *flags).finish()
    record = json.loads((frameworks.folder / "a run/record.json").read_text())
    assert [len(host["ranks"]) for host in record["hosts"]] == [1, 1]


def test_ctrl_z_pauses_the_hosts_too(cluster):
    gate, mark = cluster.home / "gate", f"paused-{cluster.folder.name}"
    script = cluster.script(f"""
        child = "import os, time\\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.02)"
        process = subprocess.Popen([sys.executable, "-c", child, {mark!r}], start_new_session=True)
        print("up")
        process.wait()
    """)
    job = cluster.start(script, "--hosts", 2, start_new_session=True)
    job.read_until("up", 2)
    children = processes_with(f"\0{mark}\0")
    assert len(children) == 2
    job.process.send_signal(signal.SIGTSTP)
    eventually(lambda: states_of([job.process.pid, *children]) == {"T"})
    gate.touch()
    job.process.send_signal(signal.SIGCONT)
    job.finish()


def test_libc_functions_that_work_inside_libc(cluster):
    result = cluster.run(build(cluster, "libc_calls"), "--hosts", 2)
    tree = ["/opt/ml/model/a", "/opt/ml/model/a/one", "/opt/ml/model/a/two"]
    assert (result.out / "logs/algo-1.log").read_text().splitlines() == [
        "fts " + " ".join(tree),
        "nftw " + " ".join(sorted(f"{path}={Path(path).name}" for path in tree)),
        f"wordexp {tree[1]} {tree[2]} /opt/ml/model/* /opt/ml/no* {tree[2]} 6",
        f"getaddrinfo_a {result.hosts['algo-2']['address']}",
        "execveat algo-1",
    ]


@pytest.mark.loopback
def test_without_a_seccomp_listener_a_raw_rename_is_smclusters_failure(frameworks):
    def run(text, code):
        words = [PROGRAM, "run", frameworks.script(text), "--isolation", "loopback"]
        return frameworks.spawn(forbidding, *words).finish(code)

    forbidding = build(frameworks, "without_seccomp", "bin")
    run("Path('/opt/ml/model/a').touch(); os.rename('/opt/ml/model/a', '/opt/ml/model/b')", 0)
    run("raise KeyError", 1)
    save = (
        "import numpy, safetensors.numpy as s; s.save_file({'w': numpy.ones(1)}, '/opt/ml/model/w')"
    )
    assert "no seccomp listener" in run(save, 3).stderr

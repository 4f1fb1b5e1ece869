"""The same jobs under AWS's own launcher."""

import json

import pytest
from harness import FIXTURES

pytestmark = pytest.mark.slow

JOBS = {
    "torchrun": [
        "pytorch_ddp",
        "--distribution",
        "torch_distributed",
        "--instance-type",
        "ml.g5.xlarge",
    ],
    "mirrored": ["tensorflow_mirrored", "--distribution", "multi_worker_mirrored_strategy"],
}


def run_under_both(cluster, script, *flags):
    ours = cluster.run(script, "--hosts", 2, *flags)
    theirs = cluster.run(script, "--hosts", 2, *flags, "--launcher", "train")
    assert "sagemaker-training-toolkit" in theirs.stdout
    assert cluster.command("diff", ours.out, theirs.out).stdout == "no differences\n"
    return theirs


@pytest.mark.parametrize("name", JOBS)
def test_training_is_the_same_under_both_launchers(frameworks, name):
    fixture, *flags = JOBS[name]
    result = run_under_both(frameworks, FIXTURES / fixture / "train.py", *flags)
    assert len(result.reports) == 2
    assert [len(host["ranks"]) for host in result.hosts.values()] == [1, 1]


@pytest.mark.namespaces
def test_mpi_is_the_same_under_both_launchers(frameworks):
    # AWS's worker looks for MPI's daemon once a second, and waits 20 minutes if it misses it.
    text = (FIXTURES / "mpi_allreduce/train.py").read_text() + "import time; time.sleep(3)"
    result = run_under_both(
        frameworks, frameworks.write("src/train.py", text), "--distribution", "mpi"
    )
    assert result.hosts["algo-2"]["runner"]["kind"] == "mpi-worker"
    assert result.hosts["algo-2"]["ranks"][0]["env"]["SM_CURRENT_HOST"] == "algo-1"
    assert not (frameworks.home / ".ssh").exists()


@pytest.mark.parametrize("distribution", ["torch_distributed", "mpi"])
def test_a_dry_run_stops_them_at_the_runner(frameworks, distribution):
    script = frameworks.script(f"Path('{frameworks.home}/ran').touch()")
    frameworks.write("src/requirements.txt", "no-such-package")
    instance_type = "ml.p4d.24xlarge" if distribution == "mpi" else "ml.trn1.32xlarge"
    flags = [
        "--distribution",
        distribution,
        "--instance-type",
        instance_type,
        "--hp",
        "note=a b",
        "--dry-run",
    ]
    result = run_under_both(frameworks, script, *flags)
    assert result.hosts["algo-1"]["runner"]["argv"][-3:] == ["--note", "a", "b"]
    assert not (frameworks.home / "ran").exists()


@pytest.mark.parametrize("launcher", [[], ["--launcher", "train"]])
def test_secrets_reach_the_script_and_nothing_else(frameworks, launcher):
    secrets = ["hf_Zq81xW", 'pä"ss\\wØrd9', "t0k3n-ABC"]
    frameworks.script("""
        given = [os.environ["HF_TOKEN"], os.environ["DB_PASSWORD"], sys.argv[2], sys.argv[4]]
        print(given, json.dumps(given), dict(os.environ), os.cpu_count())
        os.write(1, b"x" * 65530 + given[0].encode() * 3000 + b"\\n")
        Path.home().joinpath("seen").write_text(json.dumps(given))
        raise RuntimeError(given[2])
    """)
    job = frameworks.job(HyperParameters={"hub_token": secrets[2], "max_tokens": "4096"})
    flags = ["--env", f"HF_TOKEN={secrets[0]}", "--env", f"DB_PASSWORD={secrets[1]}", "--seed", 1]
    flags += ["--share", frameworks.home]
    result = frameworks.run(job, *flags, *launcher, "--junit", "home/junit.xml", code=1)
    assert json.loads((frameworks.home / "seen").read_text()) == [*secrets, "4096"]
    files = [*result.out.rglob("*"), frameworks.home / "junit.xml"]
    everything = (
        result.stdout
        + result.stderr
        + "".join(p.read_text(errors="replace") for p in files if p.is_file())
    )
    assert not [part for part in ("Zq81", "rd9", "t0k3n") if part in everything]
    assert result.hosts["algo-1"]["runner"]["argv"][-4:] == [
        "--hub_token",
        "***",
        "--max_tokens",
        "4096",
    ]


@pytest.mark.once
def test_diff_shows_what_changed(cluster):
    script = cluster.script()
    first = cluster.run(script, "--hosts", 2, "--hp", "lr=1")
    second = cluster.run(script, "--hosts", 3, "--hp", "lr=2", "--isolation", "loopback")
    output = cluster.command("diff", first.out, second.out, code=1).stdout
    assert "algo-2 runner.argv\n  - python train.py --lr 1\n  + python train.py --lr 2\n" in output
    assert "algo-3 is only in the second run" in output

"""Whatever a job or its flags do, the user's files stay as they are."""

import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PROGRAM, s3_channel, snapshot

WRECK = "rm -rf /opt/ml/checkpoints/*; echo new > /opt/ml/model/m"


def with_mount(cluster, folder, *words):
    """Runs a command with a file system of its own at `folder`, which holds a file."""
    steps = 'mount -t tmpfs t "$0" && echo mounted > "$0/f" && setpriv --ambient-caps=-all --inh-caps=-all "$@" && cat "$0/f"'
    return cluster.spawn(
        "unshare", "-Umc", "--keep-caps", "sh", "-c", steps, folder, *words
    ).finish()


@pytest.mark.namespaces
@pytest.mark.parametrize("has_mount", [False, True])
@pytest.mark.parametrize("home", [None, "/tmp/"])
def test_tmp_shows_the_machines_files_and_keeps_writes_private(cluster, has_mount, home):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        shared = Path(name)
        (shared / "deep/mount point").mkdir(parents=True)
        (shared / "data").mkdir()
        for file, size in (("data/f", 4), ("small", 4), ("large", 2_000_000)):
            (shared / file).write_text("x" * size)
        before = snapshot(shared)
        script = cluster.script(
            f"""
            cd {shared}
            cat data/f small; echo; wc -c < large; cat deep/*/f || true
            echo own > data/new; cat data/new
            for file in small large data/f deep/*/f; do (echo changed > "$file") || true; done
            rm -rf {shared} || true
            """,
            "train.sh",
        )
        cluster.env["HOME"] = home or cluster.env["HOME"]
        words = [PROGRAM, "run", script, "--isolation", "namespaces"]
        mount_point = shared / "deep/mount point" if has_mount else "/mnt"
        output = with_mount(cluster, mount_point, *words).stdout
        assert snapshot(shared) == before
    for line in ("xxxxxxxx", "2000000", "own", *["mounted"] * has_mount):
        assert f"algo-1 | {line}\n" in output
    assert output.endswith("\nmounted\n")


@pytest.mark.namespaces
def test_a_channel_with_a_mount_in_it_is_whole(cluster):
    data = cluster.write("data/large", "x" * 1_000_000).parent
    (data / "more").mkdir()
    script = cluster.script("cd $SM_CHANNEL_D; cat more/f; rm -r *", "train.sh")
    output = with_mount(
        cluster, data / "more", PROGRAM, "run", script, "--channel", "d=data"
    ).stdout
    assert "algo-1 | mounted" in output and output.endswith("\nmounted\n")


@pytest.mark.once
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--checkpoints", "src"], ["the source", "CheckpointConfig"]),
        (["--checkpoints", "."], ["CheckpointConfig"]),
        (["--checkpoints", "link-to-src"], ["the source"]),
        (["--checkpoints", "src/lib"], ["lib/util.py"]),
        (["--checkpoints", "src/.git"], ["repository"]),
        (["--checkpoints", "linked"], ["a file of the source", "weights"]),
        (["--checkpoints", "store-with-link"], ["the source"]),
        (["--checkpoints", "home"], ["the home folder"]),
        (["--checkpoints", "s3"], ["the storage"]),
        (["--checkpoints", "data", "--channel", "d=data"], ["channel d"]),
        (["--checkpoints", "data/new", "--channel", "d=data"], ["channel d"]),
        (["--checkpoints", "data", "--channel", "d=links"], ["a file of channel d"]),
        (["--checkpoints", "expect", "--expect", "expect/e.json"], ["--expect"]),
        (["--checkpoints", "new", "--out", "new/run"], ["--out"]),
        (["--checkpoints", "new", "--junit", "new/j.xml"], ["--junit"]),
        (["--output-path", "data", "--channel", "d=data"], ["S3OutputPath", "channel d"]),
        (["--output-path", "out", "--channel", "d=out/train/output/model.tar.gz"], ["channel d"]),
        (["--junit", "src/train.sh"], ["--junit", "the source"]),
        (["--junit", "link-to-src/lib/util.py"], ["--junit", "the source"]),
        (["--junit", "data/a.csv", "--channel", "d=data"], ["--junit", "channel d"]),
        (["--junit", "expect/e.json", "--expect", "expect/e.json"], ["--junit", "--expect"]),
        (["--junit", "x.json", "--expect", "x.json", "--update"], ["--junit", "--expect"]),
        (["--expect", "src/lib/util.py", "--update"], ["--expect", "the source"]),
    ],
)
def test_an_overlap_is_refused_before_anything_changes(cluster, flags, words):
    script = cluster.script(WRECK, "train.sh")
    for name in ("src/lib/util.py", "src/.git/HEAD", "data/a.csv", "linked/weights"):
        cluster.write(name)
    cluster.write("out/train/output/model.tar.gz", "old")
    cluster.write("expect/e.json", "{}")
    links = {
        "link-to-src": "src",
        "src/weights": "../linked/weights",
        "store-with-link/code": "../src",
        "links/a.csv": "../data/a.csv",
    }
    for name, target in links.items():
        (cluster.folder / name).parent.mkdir(exist_ok=True)
        (cluster.folder / name).symlink_to(target)
    before = snapshot(cluster.folder)
    for check in ([], ["--check"]):
        message = cluster.refusal(script, *flags, *check)
        assert all(word in message for word in words), message
    assert snapshot(cluster.folder) == before


def test_results_may_lie_beside_the_script_run_after_run(cluster):
    cluster.write("src/data/a.csv", "1")
    script = cluster.script("""
        Path("/opt/ml/checkpoints/zero_to_fp32.py").touch()
        Path("/opt/ml/model/m").touch()
        report([name for name in ("saved", "out", "data") if Path(name).exists()])
    """)
    flags = ["--checkpoints", "src/saved", "--output-path", "src/out", "--channel", "d=src/data"]
    flags += ["--junit", "src/j.xml", "--expect", "src/e.json", "--update"]
    for _ in range(2):
        result = cluster.run(script, *flags)
        assert (result.reports, result.record["findings"]) == ({"algo-1": []}, [])
        assert "/opt/ml/code leaves out the data in data (channel d)\n" in result.stdout


def test_the_output_may_share_a_channels_prefix_as_on_aws(cluster):
    cluster.script("Path('/opt/ml/model/m').touch()")
    cluster.write("s3/b/project/a.csv", "1")
    job = cluster.job(
        InputDataConfig=[s3_channel("d", "s3://b/project")],
        OutputDataConfig={"S3OutputPath": "s3://b/project"},
    )
    for _ in range(2):
        assert cluster.run(job).record["findings"] == []


@pytest.mark.parametrize("compression", ["GZIP", "NONE"])
def test_only_a_completed_job_replaces_an_artifact_and_only_smclusters(cluster, compression):
    job = cluster.job(OutputDataConfig={"S3OutputPath": "s3://b/o", "CompressionType": compression})
    stored = cluster.storage / "b/o/job/output"

    def run(name, code):
        cluster.script(f"Path('/opt/ml/model/{name}').write_text('{name}'); sys.exit({code})")
        before = snapshot(stored)
        result = cluster.run(job, code=code)
        assert (result.out / result.record["model"]).exists()
        assert bool(result.findings("artifact-kept")) == (snapshot(stored) == before)
        return snapshot(stored) != before

    assert run("first", 1)
    assert run("second", 0)
    assert not run("third", 1)
    (file,) = [path for path in stored.rglob("*") if path.is_file()]
    file.write_bytes(file.read_bytes())  # As a download over it does.
    assert not run("fourth", 0)


def failures(text):
    return int(ElementTree.fromstring(text)[0].get("failures"))


@pytest.mark.once
def test_junit_is_written_through_links_pipes_and_descriptors(cluster):
    script = cluster.script()
    link, fifo, log = (cluster.folder / name for name in ("link.xml", "fifo", "log"))
    link.symlink_to("real.xml")
    cluster.run(script, "--junit", link)
    assert link.is_symlink() and failures((cluster.folder / "real.xml").read_text()) == 0

    os.mkfifo(fifo)
    for flags, code in (([], 0), (["--hosts", 0], 2)):
        reader = cluster.spawn("cat", fifo)
        cluster.run(script, "--junit", fifo, *flags, code=code)
        assert failures(reader.finish().stdout) == bool(code) and fifo.is_fifo()

    with log.open("w") as file:
        subprocess.run(
            [PROGRAM, "run", script, "--junit", "/dev/stdout"],
            stdout=file,
            cwd=cluster.folder,
            env=cluster.env,
            timeout=60,
            check=True,
        )
    summary, report = log.read_text().split("<?xml")
    assert "Completed" in summary and failures("<?xml" + report) == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--hosts", 0], "InstanceCount"),
        (["--no-such-flag"], "is unknown"),
        (["--expect", ""], "is empty"),
        (None, None),
    ],
)
def test_a_job_without_a_result_leaves_no_green_report(cluster, flags, reason):
    cluster.run(cluster.script(), "--junit", "j.xml")
    if flags:
        assert reason in cluster.refusal(cluster.script(), *flags, "--junit", "j.xml")
    else:
        job = cluster.start(cluster.script("print('up'); signal.pause()"), "--junit", "j.xml")
        job.read_until("up")
        job.process.kill()
    assert failures((cluster.folder / "j.xml").read_text()) == 1

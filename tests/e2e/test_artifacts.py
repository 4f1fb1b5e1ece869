"""Models, outputs and checkpoints."""

import signal
import tarfile

import pytest
from harness import eventually

OUTPUT = {"S3OutputPath": "s3://bucket/out"}
SAVE = """
    Path("/opt/ml/model/sub").mkdir()
    Path("/opt/ml/model/sub", HOST + "-é" + "x" * 120).write_text(HOST)
    Path("/opt/ml/model/same").write_text("same")
    Path("/opt/ml/model/link").symlink_to("same")
    Path("/opt/ml/output/data", HOST).write_text("data")
    Path("/opt/ml/output/loose").write_text("not collected")
    meet()
"""


def test_hosts_trees_merge_and_reach_the_output_path(cluster):
    cluster.script(SAVE)
    result = cluster.run(cluster.job(2, OutputDataConfig=OUTPUT), "--strict")
    own = {f"sub/{host}-é{'x' * 120}": host.encode() for host in result.hosts}
    assert result.archive("model") == own | {"same": b"same"}
    assert set(result.archive("output")) == {"algo-1", "algo-2"}
    with tarfile.open(result.out / "model.tar.gz") as tar:
        assert tar.getmember("link").linkname == "same"
    for name in ("model.tar.gz", "output.tar.gz"):
        assert (cluster.storage / "bucket/out/job/output" / name).read_bytes() == (
            result.out / name
        ).read_bytes()


def test_compression_none_leaves_loose_files(cluster):
    cluster.script(SAVE)
    result = cluster.run(cluster.job(2, OutputDataConfig=OUTPUT | {"CompressionType": "NONE"}))
    stored = cluster.storage / "bucket/out/job/output"
    assert (stored / "model/link").is_symlink() and (stored / "model/link").read_text() == "same"
    assert (stored / "data/algo-2").exists() and not list(result.out.glob("*.tar.gz"))


def test_a_clash_is_reported_and_both_versions_stay(cluster):
    script = cluster.script("Path('/opt/ml/model/weights').write_text(HOST); meet()")
    result = cluster.run(script, "--hosts", 2)
    (finding,) = result.findings("model-clash")
    assert "/opt/ml/model/weights" in finding["message"] and finding["hosts"] == [
        "algo-1",
        "algo-2",
    ]
    assert result.archive("model") == {"weights": b"algo-1"}
    assert (result.out / "hosts/algo-2/model/weights").read_text() == "algo-2"


def test_a_full_disk_leaves_no_half_archive(cluster, small_disk):
    script = cluster.script("Path('/opt/ml/model/weights').write_bytes(os.urandom(20_000_000))")
    result = cluster.run(script, out=small_disk / "run", code=3)
    assert "No space left" in result.stderr and "kept" in result.stderr
    assert {path.name for path in result.out.iterdir()} == {
        ".smcluster-run",
        "hosts",
        "logs",
        "record.json",
    }
    assert (result.out / "hosts/algo-1/model/weights").stat().st_size == 20_000_000
    assert result.record["failure_reason"].startswith("InternalServerError")


def test_a_full_disk_under_the_logs_ends_the_job(cluster, small_disk):
    result = cluster.run(cluster.script("yes", "train.sh"), out=small_disk / "run", code=3)
    assert "No space left" in result.stderr


def test_slow_packing_shows_progress_and_can_be_interrupted(cluster):
    job = cluster.start(cluster.script("truncate -s 2T /opt/ml/model/huge", "train.sh"))
    job.read_until("packing model.tar.gz")
    job.process.send_signal(signal.SIGINT)
    result = job.finish(130)
    assert (result.record["status"], list(result.out.glob("*.tar.gz"))) == ("Stopped", [])


@pytest.mark.parametrize("path", ["/opt/ml/checkpoints", "/nonexistent/deep/checkpoints"])
def test_checkpoints_are_restored_synced_and_private(cluster, path):
    store = cluster.write("s3/bucket/saved/old/state", "old").parents[1]
    gate = cluster.home / "gate"
    cluster.script(f"""
        folder = Path({path!r})
        folder.mkdir(parents=True, exist_ok=True)
        restored = (folder / "old/state").read_text()
        (folder / HOST).write_text("new")
        while not Path({str(gate)!r}).exists():
            time.sleep(0.02)
        report([restored, sorted(os.listdir(folder))])
        (folder / "old/state").unlink()
        (folder / "last").touch()
    """)
    job = cluster.start(
        cluster.job(2, CheckpointConfig={"S3Uri": "s3://bucket/saved", "LocalPath": path})
    )
    eventually(lambda: (store / "algo-1").exists() and (store / "algo-2").exists())
    gate.touch()
    assert job.finish().reports == {host: ["old", [host, "old"]] for host in ("algo-1", "algo-2")}
    assert sorted(entry.name for entry in store.iterdir()) == ["algo-1", "algo-2", "last"]


def test_checkpoint_sync_follows_links_and_changes_of_type(cluster):
    kept = cluster.write("kept/w", "old")
    store = cluster.write("saved/last", "a file").parent
    (store / "linked").symlink_to("../kept")
    script = cluster.script(
        "cd /opt/ml/checkpoints; rm -r linked last; mkdir last; echo new > last/x; ln -s $PWD/last latest",
        "train.sh",
    )
    cluster.run(script, "--checkpoints", store)
    assert kept.read_text() == "old"
    assert sorted(str(path.relative_to(store)) for path in store.rglob("*")) == [
        "last",
        "last/x",
        "latest",
        "latest/x",
    ]


def test_write_protection_holds(cluster):
    protected = cluster.write("saved/gold/a", "old").parent
    protected.chmod(0o555)
    script = cluster.script("echo new > /opt/ml/checkpoints/gold/a", "train.sh")
    assert "S3OutputPath" in cluster.refusal(script, "--output-path", protected)
    assert "CheckpointConfig" in cluster.refusal(script, "--checkpoints", protected / "a")
    assert "Permission denied" in cluster.run(script, "--checkpoints", "saved", code=3).stderr
    assert (protected / "a").read_text() == "old"


@pytest.mark.parametrize(
    ("target", "packed"),
    [("/opt/ml/best", True), ("best", True), ("$(mktemp -d)/best", True), ("$HOME/best", False)],
)
def test_a_link_in_place_of_the_model_folder_is_packed_or_reported(cluster, target, packed):
    script = cluster.script(
        f"cd /opt/ml; to={target}; mkdir $to; echo w > $to/m.pt; rmdir model; ln -s $to model",
        "train.sh",
    )
    result = cluster.run(script)
    assert result.warnings == ([] if packed else ["no-model"])
    assert result.archive("model") == {"m.pt": b"w\n"} if packed else not result.record["model"]


def test_what_the_script_made_unreadable_is_packed_and_masked(cluster):
    script = cluster.script("""
        os.makedirs("/opt/ml/model/locked")
        Path("/opt/ml/model/locked/weights").write_text("w")
        for path in ("model/locked/weights", "model/locked", "model", "output", "input"):
            os.chmod(f"/opt/ml/{path}", 0)
        os._exit(0)
    """)
    job = cluster.entrypoint_job("python3", script.name, HyperParameters={"hf_token": "hunter2"})
    result = cluster.run(job, "--source-dir", "src", "--hosts", 2)
    assert result.archive("model") == {"locked/weights": b"w"}
    for host in ("algo-1", "algo-2"):
        config = result.out / "hosts" / host / "input/config/hyperparameters.json"
        assert "hunter2" not in config.read_text()

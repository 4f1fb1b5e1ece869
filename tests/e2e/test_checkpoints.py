"""What reaches the checkpoint store when hosts disagree, die, or are slow."""

import signal
from pathlib import Path

import pytest
from harness import eventually, snapshot

HALF_SAVE = """
    folder = Path("/opt/ml/checkpoints")
    file = (folder / "last.pt").open("w")
    file.write("HALF")
    file.flush()
    (folder / "whole").write_text("whole")
"""


def test_a_host_removes_only_the_version_that_it_held(cluster):
    last = cluster.write("home/saved/last.pt", "old")
    script = cluster.script(f"""
        if HOST == "algo-1":
            Path("/opt/ml/checkpoints/last.pt").write_text("new")
        while Path({str(last)!r}).read_text() != "new":
            time.sleep(0.02)
        if HOST == "algo-2":
            os.remove("/opt/ml/checkpoints/last.pt")
    """)
    cluster.run(script, "--hosts", 2, "--checkpoints", "home/saved")
    assert last.read_text() == "new"


@pytest.mark.parametrize("ending", ["fault", "stop", "own kill"])
def test_a_half_written_file_never_replaces_a_good_one(cluster, ending):
    last = cluster.write("home/saved/last.pt", "GOOD")
    script = cluster.script(f"""{HALF_SAVE}
    while not Path({str(last.with_name("whole"))!r}).exists():
        time.sleep(0.02)
    print("a round has passed")
    os.kill(os.getpid(), 9) if {ending == "own kill"} else signal.pause()
    """)
    flags = ["--fault", "kill@log:has passed"] if ending == "fault" else []
    job = cluster.start(script, "--checkpoints", "home/saved", *flags)
    job.read_until("has passed")
    if ending == "stop":
        job.process.terminate()
    job.finish(143 if ending == "stop" else 1)
    assert last.read_text() == "GOOD"


def test_one_signal_during_a_grace_period_costs_no_checkpoint(cluster):
    gate = cluster.home / "gate"
    script = cluster.script(f"""
        def save(*_):
            print("told")
            while not os.path.exists({str(gate)!r}):
                time.sleep(0.01)
            Path("/opt/ml/checkpoints/last").write_text("saved")
            sys.exit()
        signal.signal(signal.SIGTERM, save)
        print("ready")
        signal.pause()
    """)
    flags = ["--checkpoints", "saved", "--fault", "spot@log:ready", "--grace", "1h"]
    job = cluster.start(
        cluster.entrypoint_job("python3", script.name), "--source-dir", "src", *flags
    )
    job.read_until("told")
    job.process.terminate()
    job.read_until("stopping the job")
    gate.touch()
    job.finish(143)
    assert (cluster.folder / "saved/last").read_text() == "saved"


def test_a_stopped_host_keeps_what_was_whole_and_one_that_ends_keeps_all(cluster):
    script = cluster.script(f"{HALF_SAVE}\n    print('saved'); signal.pause()")
    job = cluster.start(script, "--checkpoints", "stopped", "--grace", "0s")
    job.read_until("saved")
    job.process.terminate()
    job.finish(143)
    assert [path.name for path in (cluster.folder / "stopped").iterdir()] == ["whole"]
    cluster.run(cluster.script(HALF_SAVE), "--checkpoints", "ended")
    assert (cluster.folder / "ended/last.pt").read_text() == "HALF"


@pytest.mark.parametrize(("folder", "mode"), [("step", 0), ("step", 0o400), ("", 0o300)])
def test_an_unreadable_folder_is_not_an_empty_one(cluster, folder, mode):
    old = cluster.write("home/saved/step/old", "old")
    script = cluster.script(f"""
        root = Path("/opt/ml/checkpoints")
        if HOST == "algo-1":
            (root / "step/new").write_text("new")
            (root / {folder!r}).chmod({mode})
        meet()
        if HOST == "algo-2":
            (root / "mark").touch()
        while not Path({str(old.parents[1] / "mark")!r}).exists():
            time.sleep(0.02)
        report(Path({str(old)!r}).exists())
    """)
    result = cluster.run(script, "--hosts", 2, "--checkpoints", "home/saved")
    assert result.reports["algo-1"] and old.exists() and old.with_name("new").exists()


def test_a_long_copy_holds_up_neither_logs_nor_signals(cluster):
    store = cluster.write("saved/old", "old").parent
    before = snapshot(store)
    script = cluster.script(
        "truncate -s 8G /opt/ml/checkpoints/huge; while sleep 0.02; do echo tick; done", "train.sh"
    )
    job = cluster.start(script, "--checkpoints", store)

    def is_copying():
        descriptors = list(Path(f"/proc/{job.process.pid}/fd").iterdir())
        return any(str(path.resolve()).endswith("checkpoints/huge") for path in descriptors)

    eventually(is_copying)
    job.process.send_signal(signal.SIGINT)
    job.read_until("stopping the job")
    job.process.send_signal(signal.SIGINT)
    assert "checkpoints were not stored" in job.finish(130).stdout
    assert snapshot(store) == before


def test_a_library_that_renames_by_itself_reaches_any_checkpoint_path(frameworks):
    frameworks.script("""
        import numpy, safetensors.numpy
        safetensors.numpy.save_file({"w": numpy.ones(2)}, "/nonexistent/saved/w.safetensors")
    """)
    config = {"S3Uri": "s3://b/saved", "LocalPath": "/nonexistent/saved"}
    frameworks.run(frameworks.job(CheckpointConfig=config))
    assert [path.name for path in (frameworks.storage / "b/saved").iterdir()] == ["w.safetensors"]

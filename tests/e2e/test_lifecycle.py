"""How jobs end, and what their logs and records then say."""

import os
import pty
import signal
import subprocess

import pytest
from harness import PROGRAM, eventually


def statuses(result):
    return [transition["status"] for transition in result.record["transitions"]]


def test_a_host_that_exits_zero_leaves_the_others_running(cluster):
    script = cluster.script("""
        if HOST == "algo-1":
            connection = socket.create_server(("", 7000)).accept()[0]
            connection.sendall(b"x" * 100_000)
        else:
            data = connect("algo-1", 7000).makefile("rb").read()
            while socket.socket().connect_ex(("algo-1", 7000)) == 0:
                pass
            report(len(data))
    """)
    result = cluster.run(script, "--hosts", 2)
    assert result.reports == {"algo-2": 100_000}
    assert statuses(result) == ["Starting", "Downloading", "Training", "Uploading", "Completed"]
    assert (result.out / "hosts/algo-1/output/success").exists()


@pytest.mark.parametrize("framework", ["pytorch", "generic"])
def test_the_first_failure_ends_all_hosts(cluster, framework):
    script = cluster.script("""
        Path("/opt/ml/model", HOST).touch()
        meet()
        if HOST == "algo-2":
            raise ValueError("the real cause")
        signal.pause()
    """)
    result = cluster.run(script, "--hosts", 3, "--framework", framework, code=1)
    record = result.record
    assert (record["status"], record["failed_host"]) == ("Failed", "algo-2")
    assert record["failure_reason"].startswith(
        "AlgorithmError: ExecuteUserScriptError:\nExitCode 1"
    )
    assert record["failure_reason"].endswith(", exit code: 1")
    assert ("ValueError: the real cause" in record["failure_reason"]) == (framework == "pytorch")
    assert "ValueError: the real cause" in result.stdout.split("algo-2 failed first")[1]
    assert [host["exit_code"] for host in record["hosts"]] == [137, 1, 137]
    assert statuses(result)[-2:] == ["Uploading", "Failed"]
    assert set(result.archive("model")) == {"algo-1", "algo-2", "algo-3"}


def test_the_scripts_own_failure_file_is_kept_and_cut(cluster):
    script = cluster.script("Path('/opt/ml/output/failure').write_text('é' * 2000); sys.exit(3)")
    reason = cluster.run(script, code=1).record["failure_reason"]
    assert reason == ("AlgorithmError: " + "é" * 2000)[:1024]


def test_a_container_entrypoint_replaces_the_launcher(cluster):
    cluster.script()
    algorithm = {
        "ContainerEntrypoint": ["sh", "-c"],
        "ContainerArguments": ['echo "[$SM_HOSTS]"; kill -SEGV $$'],
    }
    job = cluster.job(AlgorithmSpecification=algorithm)
    result = cluster.run(job, code=1)
    assert "algo-1 | []\n" in result.stdout
    assert result.record["failure_reason"] == "AlgorithmError: , exit code: 139"
    assert result.hosts["algo-1"]["runner"]["argv"][:2] == ["sh", "-c"]
    assert cluster.run(job, "--dry-run").hosts["algo-1"]["ranks"] == []


@pytest.mark.parametrize("flags", [["--timeout", "1s"], ["--own-timeout"]])
def test_the_time_limit_stops_the_job(cluster, flags):
    cluster.script("touch /opt/ml/model/partial; exec sleep 1000", "train.sh")
    job = cluster.job(
        HyperParameters={"sagemaker_program": "train.sh"},
        StoppingCondition={"MaxRuntimeInSeconds": 1},
    )
    result = cluster.run(job, *flags, code=1)
    assert (result.record["status"], result.record["failure_reason"]) == ("Stopped", None)
    assert statuses(result)[-3:] == ["Stopping", "Uploading", "MaxRuntimeExceeded"]
    assert set(result.archive("model")) == {"partial"}


HANDLES_SIGTERM = """
    def save(*_):
        Path("/opt/ml/model/saved").touch()
        sys.exit(0)
    signal.signal(signal.SIGTERM, save)
    print("training")
    while True:
        time.sleep(0.05)
"""


def stop(cluster, target, *flags):
    job = cluster.start(target, *flags)
    job.read_until("training")
    job.process.terminate()
    return job.finish(143)


def test_a_stop_reaches_the_first_program_and_keeps_what_it_saves(cluster):
    cluster.script(HANDLES_SIGTERM)
    result = stop(cluster, cluster.entrypoint_job("python3", "train.py"), "--grace", "1m")
    assert (result.record["status"], result.warnings) == ("Stopped", [])
    assert set(result.archive("model")) == {"saved"}


def test_the_launcher_does_not_pass_a_stop_on(cluster):
    result = stop(cluster, cluster.script(HANDLES_SIGTERM))
    assert (result.record["model"], result.warnings) == (None, ["sigterm-not-delivered"])


def test_a_wrapper_that_forwards_the_stop_raises_nothing(cluster):
    cluster.script(HANDLES_SIGTERM.replace("exit(0)", "exit(1)"))
    wrapper = "python3 train.py & trap 'kill $!' TERM; wait; wait; exit 1"
    assert (
        stop(cluster, cluster.entrypoint_job("sh", "-c", wrapper), "--grace", "1m").warnings == []
    )


def test_a_second_signal_skips_the_grace_period(cluster):
    job = cluster.start(cluster.script(HANDLES_SIGTERM), "--grace", "10h")
    job.read_until("training")
    job.process.send_signal(signal.SIGINT)
    job.read_until("stopping the job")
    job.process.send_signal(signal.SIGINT)
    assert job.finish(130).hosts["algo-1"]["exit_code"] == 137


def test_metrics_keep_their_final_values(cluster):
    cluster.script("""
        print("loss=0.5\\nloss=2.5e-1 acc=1\\nloss=oops")
        print("\\rstep 1\\rstep 2", file=sys.stderr)
    """)
    names = {"loss": r"loss=(\S+)", "step": r"step (\d+)", "never": "x(.)y", "broken": "no group"}
    definitions = [{"Name": name, "Regex": regex} for name, regex in names.items()]
    result = cluster.run(cluster.job(AlgorithmSpecification={"MetricDefinitions": definitions}))
    assert {name: m["value"] for name, m in result.record["metrics"].items()} == {
        "loss": 0.25,
        "step": 2,
    }
    assert result.warnings == ["metric-ignored"]


def test_logs_come_in_whole_lines(cluster):
    script = cluster.script("""
        meet()
        for line in range(200):
            for piece in (HOST, " ", str(line), "\\n"):
                os.write(1, piece.encode())
        os.write(1, b"".join(b"\\r%d%%" % n for n in range(101)) + b"\\n")
        os.write(1, b"windows\\r\\n\\xff\\x00 no end")
    """)
    result = cluster.run(script, "--hosts", 2)
    for host in result.hosts:
        lines = [
            x.split(" | ")[1] for x in result.stdout.splitlines() if x.startswith(f"{host} | ")
        ]
        assert lines[:200] == [f"{host} {line}" for line in range(200)]
        assert lines[-3:] == ["100%", "windows", "\ufffd\0 no end"]
        assert len(lines) < 210
        assert (
            (result.out / f"logs/{host}.log")
            .read_bytes()
            .endswith(b"\r100%\nwindows\r\n\xff\0 no end")
        )


def test_a_terminal_gets_colour(cluster):
    leader, follower = pty.openpty()
    cluster.start(cluster.script("print('hi')"), stdout=follower).process.wait()
    assert b"\x1b[32malgo-1 |\x1b[0m hi" in os.read(leader, 4096)


FLOOD = "head -c 30000000 /dev/zero | tr '\\0' x; touch /opt/ml/model/done"


def test_a_closed_output_loses_nothing(cluster):
    job = cluster.start(cluster.script(FLOOD, "train.sh"))
    job.process.stdout.close()
    assert job.process.wait() == 0
    assert (job.out / "logs/algo-1.log").stat().st_size == 30_000_000


def test_a_stuck_output_does_not_block_a_stop(cluster):
    job = cluster.start(cluster.script(FLOOD, "train.sh"))
    log = job.out / "logs/algo-1.log"
    eventually(lambda: log.exists() and log.stat().st_size > 500_000)
    job.process.terminate()
    assert job.process.wait() == 143
    assert (job.out / "record.json").exists()


def test_too_few_open_files_is_the_machines_fault(cluster):
    words = [
        PROGRAM,
        "run",
        cluster.script(name="t.sh"),
        "--hosts",
        40,
        "--isolation",
        cluster.isolation,
    ]
    assert "ulimit" in cluster.spawn("prlimit", "--nofile=64:64", *words).finish(3).stderr
    cluster.script("ulimit -n", "t.sh")
    assert "algo-40 | 64\n" in cluster.spawn("prlimit", "--nofile=64:1000", *words).finish().stdout


@pytest.mark.once
def test_the_launcher_asks_the_machine_when_no_variable_tells(cluster):
    cluster.script("report([os.environ[f'SM_NUM_{kind}'] for kind in ('CPUS', 'GPUS', 'NEURONS')])")
    cluster.write("bin/nvidia-smi", "#!/bin/sh\necho 'GPU 0: a'; echo 'GPU 1: b'").chmod(0o755)
    cluster.write("bin/neuron-ls", '#!/bin/sh\necho \'[{"nc_count": 2}, {"nc_count": 4}]\'').chmod(
        0o755
    )
    cluster.activate(cluster.folder)
    launcher = PROGRAM.parents[1] / "libexec/smcluster/smcluster-launcher"
    unset = [f"-uSMCLUSTER_NUM_{kind}" for kind in ("CPUS", "GPUS", "NEURONS")]
    result = cluster.run(cluster.entrypoint_job("env", *unset, str(launcher)))
    assert result.reports == {"algo-1": [str(os.cpu_count()), "2", "6"]}
    libraries = subprocess.check_output(
        ["ldd", launcher, launcher.with_name("libsmcluster-preload.so")], text=True
    )
    assert "libstdc++" not in libraries

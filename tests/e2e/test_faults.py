"""Faults, and seeds."""

import pytest
from harness import FIXTURES

HELLO = FIXTURES / "hello/train.py"


@pytest.mark.parametrize("when", ["300ms", "log:epoch 1$"])
def test_kill(cluster, when):
    script = cluster.script("print('epoch 0'); print('epoch 1'); signal.pause()")
    result = cluster.run(script, "--hosts", 2, "--fault", f"kill:algo-2@{when}", code=1)
    assert result.record["failure_reason"] == "AlgorithmError: , exit code: 137"
    assert result.record["failed_host"] == "algo-2"
    assert "Replay with: smcluster run" in result.stdout


def test_a_fault_that_never_happens_is_reported(cluster):
    assert cluster.run(cluster.script(), "--fault", "kill@log:never").warnings == [
        "fault-not-fired"
    ]


def test_late_start(cluster):
    hosts = cluster.run(HELLO, "--hosts", 3, "--fault", "late-start:algo-1=300ms", "--strict").hosts
    assert hosts["algo-1"]["start_time"] > hosts["algo-3"]["start_time"]
    never = cluster.run(
        cluster.script("sys.exit(1)"), "--hosts", 2, "--fault", "late-start:algo-2=1h", code=1
    )
    assert never.hosts["algo-2"]["exit_code"] is None


def test_the_launcher_waits_for_late_dns_except_in_studio(cluster):
    script = cluster.script("socket.gethostbyname('algo-2')")
    waited = cluster.run(script, "--hosts", 2, "--fault", "late-dns:algo-2=1s")
    assert "algo-1 | launcher: waiting for the name algo-2" in waited.stdout
    assert waited.hosts["algo-1"]["dns_check"] == "passed"
    skipped = cluster.run(script, "--hosts", 2, "--fault", "late-dns:algo-2=1h", "--studio", code=1)
    assert "gaierror" in skipped.record["failure_reason"]


@pytest.mark.namespaces
def test_cut_takes_a_host_off_the_network_and_back(cluster):
    script = cluster.script("""
        if HOST == "algo-2":
            server = socket.create_server(("", 7777))
            while server.accept()[0].recv(1) != b"q":
                pass
            sys.exit()
        def reachable():
            with socket.socket() as probe:
                probe.settimeout(0.2)
                time.sleep(0.02)
                return probe.connect_ex(("algo-2", 7777)) == 0
        connect("algo-2", 7777).close()
        print("connected")
        while reachable():
            pass
        while not reachable():
            pass
        connect("algo-2", 7777).send(b"q")
    """)
    cluster.run(script, "--hosts", 2, "--fault", "cut:algo-2=1s@log:connected", "--strict")


@pytest.mark.loopback
def test_loopback_refuses_to_cut(cluster):
    assert "--isolation namespaces" in cluster.refusal(
        HELLO, "--hosts", 2, "--fault", "cut:algo-2=1s"
    )


def test_spot_restarts_on_fresh_disks_with_checkpoints(cluster):
    script = cluster.script("""
        checkpoint = Path("/opt/ml/checkpoints", HOST)
        if not checkpoint.exists():
            checkpoint.touch()
            Path("/opt/ml/model/lost").touch()
            meet()
            print("saved")
            signal.pause()
        meet()
        report([sorted(os.listdir("/opt/ml/checkpoints")), os.listdir("/opt/ml/model")])
    """)
    result = cluster.run(
        script, "--hosts", 2, "--checkpoints", "saved", "--fault", "spot@log:saved"
    )
    assert result.reports["algo-2"] == [["algo-1", "algo-2"], []]
    (attempt,) = result.record["attempts"]
    assert [(host["exit_code"], len(host["ranks"])) for host in attempt["hosts"]] == [(137, 1)] * 2
    assert (result.out / "attempts/1/algo-1/model/lost").exists()
    statuses = [transition["status"] for transition in result.record["transitions"]]
    assert statuses[2:6] == ["Training", "Interrupted", "Starting", "Downloading"]


def test_a_seed_repeats_its_order(cluster):
    def order(seed):
        result = cluster.run(HELLO, "--hosts", 5, "--seed", seed, "--strict")
        return result.hosts["algo-1"]["resource_config"]["instance_groups"][0]["hosts"]

    assert order(1) == order(1) != order(2)


@pytest.mark.parametrize(
    "flags",
    [
        ["--hosts", 2, "--fault", "late-start=0s"],
        ["--fault", "late-start=10ms"],
        ["--hosts", 2, "--studio", "--fault", "late-dns=1h"],
        pytest.param(["--hosts", 2, "--fault", "cut"], marks=pytest.mark.namespaces),
    ],
)
def test_a_fault_that_changed_nothing_has_not_fired(cluster, flags):
    (finding,) = cluster.run(cluster.script(), *flags).findings("fault-not-fired")
    assert "changed nothing" in finding["message"]


def test_a_host_that_never_started_has_no_start_time(cluster):
    faults = ["--fault", "late-start:algo-2=1h", "--fault", "kill:algo-2@log:up"]
    script = cluster.script("print('up'); signal.pause()")
    host = cluster.run(script, "--hosts", 2, *faults, code=1).hosts["algo-2"]
    assert (host["start_time"], host["end_time"], host["exit_code"]) == (None, None, 137)

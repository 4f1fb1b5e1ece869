"""What a script finds on its host, and what the machine looks like afterwards."""

import json
import os
import signal
import uuid
from pathlib import Path

import pytest
from harness import FIXTURES, eventually, processes_with, snapshot


def test_the_readme_example(cluster):
    result = cluster.run(FIXTURES / "hello/train.py", "--hosts", 2, "--strict")
    assert "algo-2 | I sent 2, and the sum over 2 hosts is 3\n" in result.stdout
    assert "MASTER_ADDR=algo-1 MASTER_PORT=7777" in result.stdout
    assert result.archive("model") == {"sum.txt": b"3\n"}
    record = result.record
    assert (record["format"], record["status"], record["findings"]) == (1, "Completed", [])
    assert record["isolation"] == cluster.isolation
    assert result.out.stat().st_mode & 0o777 == 0o700
    assert {path.lstat().st_uid for path in result.out.rglob("*")} == {os.getuid()}


def test_each_host_has_its_own_identity(cluster):
    script = cluster.script("""
        import fcntl, struct
        address = socket.gethostbyname(HOST)
        eth0 = fcntl.ioctl(socket.socket(), 0x8915, struct.pack("256s", b"eth0"))[20:24]
        report({
            "config": json.load(open("/opt/ml/input/config/resourceconfig.json")),
            "files": sorted(os.listdir("/opt/ml/input/config")),
            "names": [os.uname().nodename, socket.gethostbyaddr(address)[0], socket.getfqdn(),
                      socket.getnameinfo((address, 0), 0)[0], os.environ["SM_CURRENT_HOST"]],
            "addresses": [address, socket.inet_ntoa(eth0), socket.getaddrinfo(HOST, 1)[0][4][0]],
            "interfaces": [name for _, name in socket.if_nameindex()],
        })
    """)
    result = cluster.run(script, "--hosts", 3)
    assert len({host["address"] for host in result.hosts.values()}) == 3
    for name, host in result.hosts.items():
        seen = result.reports[name]
        assert seen["config"] == host["resource_config"]
        assert seen["config"]["hosts"] == ["algo-1", "algo-2", "algo-3"]
        assert seen["files"] == [
            "hyperparameters.json",
            "inputdataconfig.json",
            "resourceconfig.json",
        ]
        assert set(seen["names"]) == {name}
        assert set(seen["addresses"]) == {host["address"]}
        assert seen["interfaces"] == ["lo", "eth0"]


RING = """
    hosts = json.loads(os.environ["SM_HOSTS"])
    port = int(sys.argv[2])
    family = socket.AF_INET6 if sys.argv[4] == "dual" else socket.AF_INET
    server = socket.create_server(("", port), family=family, dualstack_ipv6=sys.argv[4] == "dual")
    outgoing = [connect(peer, port) for peer in [*hosts, "localhost"]]
    for connection in outgoing:
        connection.sendall(f"{os.environ['TRAINING_JOB_NAME']} {HOST}\\n".encode())
    heard = sorted(server.accept()[0].makefile().readline().strip() for _ in outgoing)
    report({"heard": heard, "port": server.getsockname()[1]})
"""


@pytest.mark.parametrize(("port", "stack"), [(7777, "ipv4"), (22, "ipv4"), (7777, "dual")])
def test_three_hosts_listen_on_one_port(cluster, port, stack):
    flags = ["--hosts", 3, "--hp", f"port={port}", "--hp", f"stack={stack}"]
    for name, seen in cluster.run(cluster.script(RING), *flags).reports.items():
        assert seen["heard"] == sorted(f"train {h}" for h in ["algo-1", "algo-2", "algo-3", name])
        assert seen["port"] == port


def test_eight_jobs_at_once_never_meet(cluster):
    gate = cluster.home / "gate"
    script = cluster.script(f"""{RING}
    print("listening")
    while not Path({str(gate)!r}).exists():
        time.sleep(0.02)
    """)
    flags = ["--hosts", 2, "--hp", "port=7777", "--hp", "stack=ipv4"]
    jobs = [cluster.start(script, *flags, "--name", f"job{i}") for i in range(8)]
    for job in jobs:
        job.read_until("listening", 2)
    gate.touch()
    for i, job in enumerate(jobs):
        heard = job.finish().reports["algo-1"]["heard"]
        assert heard == [f"job{i} algo-1", f"job{i} algo-1", f"job{i} algo-2"]


def test_forty_hosts_all_reach_each_other(cluster):
    flags = ["--hosts", 40, "--hp", "port=7777", "--hp", "stack=ipv4"]
    reports = cluster.run(cluster.script(RING), *flags).reports
    assert [len(seen["heard"]) for seen in reports.values()] == [41] * 40


@pytest.mark.namespaces
def test_a_host_needs_one_permanent_neighbour_whatever_the_clusters_size(cluster):
    script = cluster.script("meet(); report(Path('/proc/net/arp').read_text().splitlines()[1:])")
    (entry,) = cluster.run(script, "--hosts", 5).reports["algo-1"]
    assert entry.split()[2] == "0x6"  # ATF_COM | ATF_PERM


def test_temporary_files_are_private(cluster):
    script = cluster.script("""
        import tempfile
        folder = Path(tempfile.gettempdir())
        (folder / f"mark-{HOST}").touch()
        meet()
        report([path.name for path in folder.glob("mark-algo-*")])
    """)
    reports = cluster.run(script, "--hosts", 2).reports
    assert reports == {"algo-1": ["mark-algo-1"], "algo-2": ["mark-algo-2"]}
    assert not Path("/tmp/mark-algo-1").exists()


@pytest.mark.namespaces
def test_the_kernel_separates_processes_and_shared_memory(cluster):
    outside = cluster.write("outside.txt", "original")
    script = cluster.script(f"""
        Path("/dev/shm", f"mark-{{HOST}}").touch()
        before = Path({str(outside)!r}).read_text()
        meet()
        commands = [p.read_bytes() for p in Path("/proc").glob("[0-9]*/cmdline")]
        report([os.listdir("/dev/shm"), before, sum(b"python" in c[:200].split(b"\\0")[0] for c in commands),
                sorted(os.listdir("/sys/class/net")), sorted(os.listdir("/opt"))])
    """)
    opt = sorted({*os.listdir("/opt"), "ml"})
    seen = cluster.run(script, "--hosts", 2).reports["algo-2"]
    assert seen == [["mark-algo-2"], "original", 1, ["eth0", "lo"], opt]


def test_a_virtual_environment_in_the_temporary_folder_works(cluster):
    cluster.spawn("python3", "-m", "venv", "--without-pip", "venv").finish()
    (packages,) = cluster.folder.glob("venv/lib/*/site-packages")
    (packages / "only_here.py").write_text("VALUE = 7")
    cluster.activate(cluster.folder / "venv")
    result = cluster.run(cluster.script("import only_here; report(only_here.VALUE)"))
    assert result.reports == {"algo-1": 7}
    assert not (packages / "__pycache__").exists()


def test_hosts_start_from_a_clean_environment(cluster):
    cluster.env |= {"STRAY": "1", "https_proxy": "http://proxy.invalid:1", "no_proxy": "inner"}
    script = cluster.script("report(dict(os.environ))")
    result = cluster.run(
        script, "--hosts", 2, "--env", "GIVEN=a b", "--instance-type", "ml.g5.xlarge"
    )
    seen = result.reports["algo-1"]
    assert "STRAY" not in seen
    assert seen["GIVEN"] == "a b" and seen["HOME"].endswith("/algo-1/home")
    assert {"inner", "algo-1", "algo-2"} <= set(seen["no_proxy"].split(","))
    assert (seen["SM_NUM_GPUS"], seen.get("CUDA_VISIBLE_DEVICES")) == ("1", None)
    assert int(seen["OMP_NUM_THREADS"]) == max(1, len(os.sched_getaffinity(0)) // 2)
    recorded = result.hosts["algo-1"]["runner"]["env"]
    assert {"GIVEN", "TRAINING_JOB_ARN", "SM_HOSTS"} <= recorded.keys()
    assert not {"PATH", "HOME", "https_proxy", "LD_PRELOAD"} & recorded.keys()
    assert str(cluster.folder) not in json.dumps(recorded)


def test_no_client_finds_the_callers_account(frameworks):
    keys = "aws_access_key_id = FROMFILE\naws_secret_access_key = file-secret\n"
    frameworks.write("home/.aws/credentials", "[default]\n" + keys)
    frameworks.write("home/.aws/config", "[default]\n" + keys)
    frameworks.write("home/.boto", "[Credentials]\n" + keys)
    frameworks.env |= {"AWS_ACCESS_KEY_ID": "FROMENV", "AWS_SECRET_ACCESS_KEY": "env-secret"}
    script = frameworks.script("""
        import boto3
        found = boto3.Session().get_credentials()
        report(found and found.access_key)
    """)
    assert frameworks.run(script).reports == {"algo-1": None}
    assert frameworks.run(script, "--aws-credentials").reports == {"algo-1": "FROMENV"}


def test_opt_ml_works_from_shells_and_tools(cluster):
    script = cluster.script(
        """
        mkdir -p /opt/ml/model/a/b
        cd /opt/ml/model/a
        echo one > b/file
        cp -r /opt/ml/model/a /opt/ml/model/copy
        ln -s /opt/ml/model/a/b/file link
        tar czf /opt/ml/output/x.tgz -C /opt/ml/model copy
        mkdir //opt/./ml/output/x && tar xzf /opt/ml/output/x.tgz -C /opt/ml/output/x
        mv /opt/ml/output/x/copy/b/file /opt/ml/model/moved
        sed -i s/one/two/ /opt/ml/model/moved
        rm -r /opt/ml/model/copy
        /bin/pwd; realpath link; readlink link; cat link
        (cd /opt && cat ml/model/moved)
        find /opt/ml/model -name file
        echo /opt/ml/model/m*
        dirname "$(mktemp /opt/ml/output/tmpXXXXXX)"
        env -i /bin/cat /opt/ml/model/moved
        env -i LD_PRELOAD=libm.so.6 /bin/sh -c 'uname -n'
        """,
        "train.sh",
    )
    result = cluster.run(script)
    file = "/opt/ml/model/a/b/file"
    assert (result.out / "logs/algo-1.log").read_text().split() == [
        *["/opt/ml/model/a", file, file, "one", "two", file],
        *["/opt/ml/model/moved", "/opt/ml/output", "two", "algo-1"],
    ]
    assert os.readlink(result.out / "hosts/algo-1/model/a/link") == file


def test_opt_ml_works_from_python_threads_and_forks(cluster):
    script = cluster.script("""
        import concurrent.futures, ctypes, multiprocessing, shutil, sqlite3, _ctypes
        def write(name):
            Path("/opt/ml/model", str(name)).write_text(HOST)
        with multiprocessing.Pool(2) as forks, concurrent.futures.ThreadPoolExecutor(8) as threads:
            list(threads.map(write, range(100)))
            forks.map(write, range(100, 110))
        shutil.copy(_ctypes.__file__, "/opt/ml/code/library.so")
        os.environ.clear()
        assert os.system("/bin/cat /opt/ml/model/0 >/dev/null") == 0
        sqlite3.connect("/opt/ml/output/db").execute("create table t (a)").connection.commit()
        report([os.getcwd(), os.path.realpath("."), __file__, len(os.listdir("../model"))])
    """)
    expected = ["/opt/ml/code", "/opt/ml/code", "/opt/ml/code/train.py", 110]
    assert cluster.run(script).reports == {"algo-1": expected}


@pytest.mark.parametrize("ending", ["exit", signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_job(cluster, ending):
    mark = f"straggler-{uuid.uuid4()}"
    script = cluster.script(f"""
        stubborn = "import signal, os; signal.signal(15, signal.SIG_IGN); print(flush=True); signal.pause()"
        daemon = subprocess.Popen(["setsid", "-f", sys.executable, "-c", stubborn, {mark!r}], stdout=-1)
        daemon.stdout.readline()
        print("daemon started")
        {"pass" if ending == "exit" else "signal.pause()"}
    """)
    before = snapshot(script.parent)
    job = cluster.start(
        script, "--hosts", 2, "--env", "HF_TOKEN=hunter2", "--hp", "hub_token=hunter2"
    )
    if ending != "exit":
        job.read_until("daemon started", 2)
        assert len(processes_with(mark)) == 2
        job.process.send_signal(ending)
    result = job.finish({"exit": 0, signal.SIGINT: 130, signal.SIGTERM: 143}.get(ending, -9))
    if ending == signal.SIGKILL:
        eventually(lambda: (result.out / "record.json").exists())
    assert not processes_with(mark)
    assert result.record["status"] == ("Completed" if ending == "exit" else "Stopped")
    assert (
        "hunter2" not in (result.out / "hosts/algo-1/input/config/hyperparameters.json").read_text()
    )
    assert snapshot(script.parent) == before
    assert not list(cluster.scratch.iterdir())


def test_studio_names_its_one_host_and_skips_the_dns_wait(cluster):
    script = cluster.script("""
        try:
            report(socket.gethostbyname(HOST))
        except socket.gaierror:
            report("unknown")
    """)
    result = cluster.run(script, "--studio")
    assert result.reports == {"sagemaker-local": "unknown"}
    assert (result.hosts["sagemaker-local"]["dns_check"], result.warnings) == ("bypassed", [])
    several = cluster.run(FIXTURES / "hello/train.py", "--studio", "--hosts", 2)
    assert several.warnings == ["studio-single-host"]
    assert [host["dns_check"] for host in several.hosts.values()] == ["bypassed"] * 2


def test_the_jobs_own_preload_is_added_to_smclusters(cluster):
    script = cluster.script("report(os.environ['LD_PRELOAD'].split(':')[-1])")
    result = cluster.run(script, "--env", "LD_PRELOAD=libm.so.6")
    host = result.hosts["algo-1"]
    assert result.reports == {"algo-1": "libm.so.6"}
    assert (host["runner"]["env"]["LD_PRELOAD"], len(host["ranks"])) == ("libm.so.6", 1)

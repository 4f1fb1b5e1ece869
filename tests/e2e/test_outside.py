"""The way out of the cluster, and what is installed through it."""

import functools
import http.server
import subprocess
import threading
import zipfile

import pytest
from harness import snapshot

MACHINE = "host.smcluster.internal"


@pytest.fixture
def web(cluster):
    """Serves the folder `www` on the machine's loopback, and lists the paths that were asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.paths.append(self.path)

    folder = cluster.write("www/hello", "hello" * 1_000_000).parent
    server = http.server.ThreadingHTTPServer(
        ("0.0.0.0", 0), functools.partial(Handler, directory=folder)
    )
    server.paths = []
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


FETCH = """
    import urllib.request
    meet()
    try:
        report(len(urllib.request.urlopen({url!r}).read()))
    except OSError as error:
        report(type(error).__name__)
"""


def fetch(cluster, url, **fields):
    cluster.script(FETCH.format(url=url))
    return cluster.run(cluster.job(2, **fields)).reports["algo-2"]


def test_hosts_reach_the_machine_by_name_and_not_as_localhost(cluster, offline, web):
    assert fetch(cluster, f"http://{MACHINE}:{web.server_port}/hello") == 5_000_000
    if cluster.isolation == "namespaces":
        assert fetch(cluster, f"http://localhost:{web.server_port}/hello") == "URLError"


def test_hosts_reach_other_addresses_unless_isolated(cluster, offline, web):
    # scripts/offline gives the machine this address, which stands for the internet here.
    for host in ("192.0.2.1", MACHINE):
        url = f"http://{host}:{web.server_port}/hello"
        assert fetch(cluster, url, EnableNetworkIsolation=True) == "URLError"
        assert web.paths == []
    assert fetch(cluster, f"http://192.0.2.1:{web.server_port}/hello") == 5_000_000


def test_a_proxy_on_the_loopback_stays_reachable(cluster, offline, web):
    cluster.env["http_proxy"] = f"http://127.0.0.1:{web.server_port}"
    assert fetch(cluster, "http://example.invalid/page") == "HTTPError"
    assert "http://example.invalid/page" in web.paths


def publish(cluster, name, version):
    path = cluster.write(f"www/simple/{name}/{name}-{version}-py3-none-any.whl")
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{name}.py", f"VERSION = {version!r}\ndef main(): print('command', VERSION)"
        )
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{name} = {name}:main\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.fixture
def users_environment(cluster, offline, web):
    """An active virtual environment that has tiny 1.0, and an index that also has 2.0."""
    cluster.spawn("python3", "-m", "venv", "venv").finish()
    cluster.activate(cluster.folder / "venv")
    cluster.spawn("pip", "install", "--no-index", publish(cluster, "tiny", "1.0")).finish()
    publish(cluster, "tiny", "2.0")
    cluster.env |= {
        "PIP_INDEX_URL": f"http://127.0.0.1:{web.server_port}/simple",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    before = snapshot(cluster.folder / "venv")
    yield
    assert snapshot(cluster.folder / "venv") == before


def test_requirements_install_once_and_are_cached(cluster, web, users_environment):
    script = cluster.script("import tiny; report([tiny.VERSION, subprocess.getoutput('tiny')])")
    cluster.write("src/requirements.txt", "tiny==2.0\n")
    for installs in (1, 0):
        result = cluster.run(script, "--hosts", 3)
        assert list(result.reports.values()) == [["2.0", "command 2.0"]] * 3
        assert result.stdout.count("launcher: installing") == installs
    assert sum(path.endswith(".whl") for path in web.paths) == 1
    cluster.write("src/requirements.txt", "tiny==3.0\n")
    assert "InstallRequirementsError" in cluster.run(script, code=1).record["failure_reason"]


def test_a_scripts_own_pip_leaves_the_users_environment_alone(cluster, users_environment):
    script = cluster.script("""
        subprocess.check_call([sys.executable, "-m", "pip", "install", "tiny==2.0"])
        import tiny
        report(tiny.VERSION)
    """)
    assert cluster.run(script).reports == {"algo-1": "2.0"}


def test_a_package_entry_point_is_installed_and_follows_its_source(frameworks):
    frameworks.env["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads this backwards.
    frameworks.write(
        "src/setup.py",
        "from setuptools import setup\nsetup(name='p', package_dir={'': 'lib'}, py_modules=['inner'])",
    )
    script = frameworks.script("import inner; report(inner.VALUE)")
    for value, installs in ((1, 1), (1, 0), (2, 1)):
        frameworks.write("src/lib/inner.py", f"VALUE = {value}")
        result = frameworks.run(script, "--hosts", 2)
        assert result.reports == {"algo-1": value, "algo-2": value}
        assert result.stdout.count("launcher: installing") == installs
    assert result.hosts["algo-2"]["ranks"][0]["argv"][1:] == ["-m", "train"]
    assert (
        subprocess.run(
            ["python3", "-c", "import inner"], env=frameworks.env, capture_output=True
        ).returncode
        == 1
    )

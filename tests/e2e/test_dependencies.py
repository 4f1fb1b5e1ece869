"""What a job installs behaves as in the environment itself, and the cache never serves stale."""

import re
import shutil
import sys
import zipfile

import pytest
from harness import snapshot

pytestmark = pytest.mark.slow

SHOW = "import foo; report(foo.V)"


def wheel(cluster, name, version, files=None):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(cluster.write(f"wheels/{name}-{version}-py3-none-any.whl"), "w") as file:
        for path, text in (files or {f"{name}.py": f"V = {version}"}).items():
            file.writestr(path, text)
        file.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"
        )
        file.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any"
        )
        file.writestr(f"{info}/RECORD", "")


def project(cluster, folder, value):
    cluster.write(f"{folder}/pyproject.toml", '[project]\nname = "foo"\nversion = "1"')
    return cluster.write(f"{folder}/src/foo/__init__.py", f"V = {value}").parents[2]


@pytest.fixture
def pip(frameworks):
    """The cluster, whose pip finds foo 1 and foo 2 and nothing else."""
    frameworks.env |= {
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(frameworks.folder / "wheels"),
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this backwards.
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    wheel(frameworks, "foo", 1)
    wheel(frameworks, "foo", 2)
    return frameworks


def installs(result):
    return result.stdout.count("launcher: installing")


def bare_environment(cluster, name):
    """Like one that uv makes, it has no pip. Returns its folder of packages."""
    cluster.spawn(sys.executable, "-m", "venv", "--without-pip", name).finish()
    (packages,) = cluster.folder.glob(f"{name}/lib/*/site-packages")
    return packages


def test_pth_files_work_and_the_standard_library_comes_first(pip):
    files = {
        "foo.pth": "import os; os.environ['PTH'] = 'ran'",
        "colorsys.py": "raise SystemExit(9)",
    }
    wheel(pip, "backport", 1, files)
    pip.write("src/requirements.txt", "backport")
    script = pip.script("import colorsys; report(os.environ['PTH'])")
    assert pip.run(script).reports == {"algo-1": "ran"}


def test_an_editable_package_and_what_its_build_wrote_reach_every_host(pip):
    pip.write("src/lib/foo/__init__.py", "from foo.built import V")
    pip.write(
        "src/lib/setup.py",
        "import setuptools\nopen('foo/built.py', 'w').write('V = 7')\nsetuptools.setup(name='foo', packages=['foo'])",
    )
    pip.write("src/requirements.txt", "-e ./lib")
    for edit, expected in (("", 1), ("# edited", 0)):
        result = pip.run(pip.script(f"meet(); {SHOW} {edit}"), "--hosts", 2, "--strict")
        assert (result.reports, installs(result)) == ({"algo-1": 7, "algo-2": 7}, expected)


def test_the_hook_survives_the_jobs_pythonpath_and_chains(pip):
    pip.write("src/requirements.txt", "foo==2")
    pip.write("src/extra/sitecustomize.py", "import foo; MINE = foo.V")
    pip.write("src/inner.py", "import sitecustomize, sys; print(sitecustomize.MINE, *sys.modules)")
    script = pip.script("report(subprocess.getoutput('PYTHONPATH=extra python3 inner.py').split())")
    value, *modules = pip.run(script, "--env", "PYTHONPATH=/nowhere").reports["algo-1"]
    assert value == "2"
    assert not {"json", "re", "typing", "pathlib", "sysconfig"} & set(modules)


def test_ranks_under_another_pythons_torchrun_get_the_requirements(pip):
    # The active environment already has foo, so an install for it would add nothing.
    packages = bare_environment(pip, "active")
    with zipfile.ZipFile(pip.folder / "wheels/foo-2-py3-none-any.whl") as file:
        file.extractall(packages)
    pip.activate(pip.folder / "active")
    pip.write("src/requirements.txt", "foo==2")
    result = pip.run(pip.script(SHOW), "--distribution", "torch_distributed")
    assert result.reports == {"algo-1": 2}


@pytest.mark.parametrize("command", ["-m pip install", "-m pip install --user"])
def test_an_environment_without_pip_installs_and_stays_unchanged(pip, command):
    bare_environment(pip, "bare")
    pip.activate(pip.folder / "bare")
    pip.write("src/requirements.txt", "foo==1")
    before = snapshot(pip.folder / "bare")
    script = pip.script(
        f"subprocess.check_call([sys.executable, *{command.split()}, 'foo==2']); {SHOW}"
    )
    assert pip.run(script).reports == {"algo-1": 2}
    assert pip.run(pip.script(SHOW)).reports == {"algo-1": 1}
    assert snapshot(pip.folder / "bare") == before and not (pip.home / ".local").exists()


def test_an_isolated_pip_and_an_environment_of_the_jobs_own(pip):
    pip.spawn(sys.executable, "-m", "venv", "home/venv").finish()
    pip.activate(pip.home / "venv")
    before = snapshot(pip.home / "venv")
    script = pip.script(
        """
        python3 -I -m pip install -q foo==1
        python3 -m venv own
        own/bin/python -m pip install -q foo==2
        for python in python3 own/bin/python; do $python -c 'import foo; print(foo.V, foo.__file__)'; done
        """,
        "train.sh",
    )
    output = pip.run(script).stdout
    assert "algo-1 | 1 " in output and "algo-1 | 2 /opt/ml/code/own/lib/" in output
    assert snapshot(pip.home / "venv") == before


@pytest.mark.once
@pytest.mark.parametrize(
    "change", ["variable", "include", "constraint", "folder", "stock", "patch"]
)
def test_the_cache_follows_all_that_pip_reads(pip, change):
    def run(version):
        if change == "variable":
            pip.write("src/requirements.txt", "foo==${FOO}")
        elif change == "include":
            pip.write("src/requirements.txt", "-r more/a.txt\r\n".encode("utf-16"))
            pip.write("src/more/a.txt", "\ufeff-r b.txt")
            pip.write("src/more/b.txt", f"foo=={version}")
        elif change == "constraint":
            pip.write("src/requirements.txt", "foo")
            pip.env["PIP_CONSTRAINT"] = str(pip.write("limits.txt", f"foo=={version}"))
        elif change == "folder":
            shutil.rmtree(pip.home / "foo", ignore_errors=True)
            pip.write("src/requirements.txt", str(project(pip, "home/foo", version)))
        else:
            pip.write("src/requirements.txt", "foo==1")
        if change == "stock":
            wheel(pip, "foo", 1, {"foo.py": f"V = {version}"})
        patch = "Path(foo.__file__).write_text('V = 9')" if change == "patch" else ""
        flags = ["--env", f"FOO={version}"] if change == "variable" else []
        return pip.run(pip.script(f"{SHOW}; {patch}"), *flags).reports["algo-1"]

    assert [run(1), run(2)] == [1, 1 if change == "patch" else 2]


@pytest.mark.once
def test_the_cache_is_listed_bounded_and_cleared(pip):
    pip.env["XDG_CACHE_HOME"] = ""

    def run(version, edit=""):
        pip.write("src/requirements.txt", f"--extra-index-url https://h.invalid/w\nfoo=={version}")
        return installs(pip.run(pip.script(f"{SHOW} # {edit}")))

    def listed():
        return re.findall(r"foo-\d", pip.command("cache").stdout)

    assert [run(1), run(1, "edited"), run(2), run(1)] == [1, 0, 1, 0]
    assert listed() == ["foo-1", "foo-2"]
    assert f"of at most 10.0 GB, in {pip.home}/.cache/smcluster" in pip.command("cache").stdout
    pip.env["SMCLUSTER_CACHE_SIZE"] = "1K"
    assert (run(2), listed()) == (0, ["foo-2"])

    running = pip.start(pip.script("print('up'); signal.pause()"))
    running.read_until("up")
    assert "Running jobs hold" in pip.command("cache", "clear").stdout
    running.process.terminate()
    running.finish(143)
    assert "Removed 1 entry" in pip.command("cache", "clear").stdout
    assert listed() == []
    pip.env["SMCLUSTER_CACHE_SIZE"] = "plenty"
    assert "like 500M" in pip.command("cache", code=2).stderr


def test_what_pip_and_a_bootstrap_write_is_no_lost_model(pip):
    project(pip, "src/lib", 1)
    steps = "subprocess.check_call('pip install -q ./lib; pip download -q -d got foo', shell=True)"
    assert pip.run(pip.script(steps)).warnings == []
    assert pip.run(pip.script(f"{steps}; Path('m.pt').touch()")).warnings == ["no-model"]
    pip.script()
    bootstrap = "echo x > unpacked.cfg; python3 train.py"
    assert pip.run(pip.entrypoint_job("sh", "-c", bootstrap)).warnings == []


def test_requirements_replaces_the_sources_file(pip):
    script = pip.script(
        "import importlib.util; report(importlib.util.find_spec('foo') and __import__('foo').V)"
    )
    pip.write("src/requirements.txt", "foo==1")
    other = pip.write("ci.txt", "foo==2")
    assert pip.run(script).reports["algo-1"] == 1
    assert pip.run(script, "--requirements", "ci.txt").reports["algo-1"] == 2
    other.write_text("foo<2")
    assert pip.run(script, "--requirements", "ci.txt").reports["algo-1"] == 1
    assert pip.run(script, "--requirements", "none").reports["algo-1"] is None
    assert "or the word none" in pip.refusal(script, "--requirements", "missing.txt")

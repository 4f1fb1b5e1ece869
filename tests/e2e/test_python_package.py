"""`import smcluster`, from the checkout. scripts/check-packages tries it from a wheel."""

import textwrap

import pytest
from harness import FIXTURES, ROOT, test_environment

pytestmark = pytest.mark.once


@pytest.fixture
def python(frameworks):
    frameworks.env["PYTHONPATH"] = str(ROOT / "emulator/python")

    def run(code, environment="frameworks"):
        program = frameworks.write(
            "use.py", "import os, pytest, smcluster\n" + textwrap.dedent(code)
        )
        return frameworks.spawn(test_environment(environment) / "bin/python", program).finish()

    return run


def test_run_gives_a_typed_result(frameworks, python):
    frameworks.script("""
        print(sys.argv[1:])
        Path("/opt/ml/model", HOST).touch()
        assert "<b>" not in os.environ.get("TEXT", ""), os.environ["TEXT"]
    """)
    shown = python("""
        run = smcluster.run("src/train.py", hosts=2, hp={"version": "1.10", "on": True}, fault=["late-start=1ms"])
        assert (run.status, run.model_files) == ("Completed", ["algo-1", "algo-2"])
        assert [finding.id for finding in run.warnings] == ["no-distribution"]
        assert run.hosts[1].runner.env["SM_CURRENT_HOST"] == "algo-2"
        assert "['--on', 'True', '--version', '1.10']" in run.hosts[1].log
        failed = smcluster.run("src/train.py", env={"TEXT": "<b>"})
        assert failed.status == "Failed" and "AssertionError: &lt;b&gt;" in failed._repr_html_()
        with pytest.raises(smcluster.CheckFailed, match="forbids the warning"):
            smcluster.run("src/train.py", hosts=2, strict=True)
        with pytest.raises(smcluster.InputError, match="did you mean --hosts"):
            smcluster.run("src/train.py", host=2)
    """)
    assert "algo-2 | ['--on'" in shown.stdout


def test_stored_runs_open(python):
    python(f"""
        for name, status in (("failed", "Failed"), ("killed", "Stopped"), ("spot", "Completed")):
            assert smcluster.Run.read("{ROOT}/tests/stored/format-1/" + name).status == status
    """)


@pytest.mark.slow
def test_serve_redirects_clients_and_restores_them(frameworks, python):
    frameworks.script("exit(1)")
    frameworks.env |= {"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own", "AWS_DEFAULT_REGION": "eu-west-1"}  # fmt: skip
    python("""
        import boto3
        from sagemaker.pytorch import PyTorch
        estimator = PyTorch("train.py", "2.3.0", "py311", "src", role="arn:aws:iam::000000000000:role/any",
                            instance_type="ml.c5.xlarge", instance_count=1)
        before = dict(os.environ)
        with pytest.raises(smcluster.CheckFailed, match="never saw it end"), smcluster.serve() as endpoint:
            estimator.fit(wait=False)
            assert boto3.client("s3").list_buckets()["Buckets"][0]["Name"] == "sagemaker-eu-west-1-000000000000"
        assert [run.status for run in endpoint.runs] == ["Failed"] and dict(os.environ) == before
        with smcluster.serve(dry_run=True) as endpoint:
            estimator.fit()
        assert [run.status for run in endpoint.runs] == ["Completed"]
        url = boto3.client("s3").generate_presigned_url("get_object", {"Bucket": "data", "Key": "k"})
        assert "amazonaws.com" in url and "=own" in url
        with pytest.raises(smcluster.InputError, match="must be a whole number"), smcluster.serve(gpus=-1):
            pass
    """, "sdk2")  # fmt: skip


def pytest_in(cluster, environment, *words, code=0):
    cluster.env["PYTHONPATH"] = str(ROOT / "emulator/python")
    command = [test_environment(environment) / "bin/python", "-B", "-m", "pytest", "-n", 2]
    options = ["-p", "smcluster.pytest_plugin", "-c", "/dev/null", "-p", "no:cacheprovider"]
    return cluster.spawn(*command, *options, *words).finish(code)


def test_a_failed_test_shows_its_runs(frameworks):
    frameworks.script()
    frameworks.write("test_job.py", textwrap.dedent("""
        import pytest
        pytestmark = pytest.mark.smcluster(hosts=2)

        def test_job(smcluster_run, tmp_path):
            run = smcluster_run("src/train.py")
            assert not run.folder.is_relative_to(tmp_path)
    """))  # fmt: skip
    shown = pytest_in(frameworks, "frameworks", "test_job.py", code=1).stdout
    assert "warning no-distribution (algo-1, algo-2)" in shown.partition("smcluster: train")[2]
    assert not (frameworks.folder / "smcluster-runs").exists()


@pytest.mark.slow
def test_the_example_suite_tests_unedited_launch_code(frameworks):
    assert "2 passed" in pytest_in(frameworks, "sdk2", FIXTURES / "sdk_submit").stdout

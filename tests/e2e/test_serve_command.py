"""`smcluster serve -- COMMAND`: where the command's clients go, and what the server's status says."""

import json
import textwrap
from xml.etree import ElementTree

import pytest

pytestmark = pytest.mark.once

SUBMIT = """
import boto3, json, os, sys, time

def submit(name, command, region=None):
    client = boto3.client("sagemaker", region)
    client.create_training_job(
        TrainingJobName=name, RoleArn="arn:aws:iam::000000000000:role/any",
        AlgorithmSpecification={"TrainingInputMode": "File", "ContainerEntrypoint": ["sh", "-c", command]},
        ResourceConfig={"InstanceType": "ml.c5.xlarge", "InstanceCount": 1, "VolumeSizeInGB": 1},
        OutputDataConfig={"S3OutputPath": "s3://bucket/out"})
    return client

def wait(client, name):
    # Unless the endpoint cuts this short, it outlasts the test.
    waiter = client.get_waiter("training_job_completed_or_stopped")
    try:
        waiter.wait(TrainingJobName=name, WaiterConfig={"Delay": 3600, "MaxAttempts": 2})
    except Exception as error:
        assert "terminal failure" in str(error)
    return client.describe_training_job(TrainingJobName=name)
"""


@pytest.fixture
def serve(frameworks):
    def run(code, *flags, exit_code=0):
        program = frameworks.write("submit.py", SUBMIT + textwrap.dedent(code))
        words = [
            "serve",
            "--isolation",
            frameworks.isolation,
            "--out",
            f"runs-{len(frameworks.started)}",
        ]
        return frameworks.command(*words, *flags, "--", "python3", program, code=exit_code)

    return run


def test_clients_stay_local_however_they_were_made(frameworks, serve):
    frameworks.env |= {"HTTP_PROXY": "http://127.0.0.1:9", "HTTPS_PROXY": "http://127.0.0.1:9"}
    serve("""
        import urllib.request, botocore.config
        assert "SAGEMAKER_USER_CONFIG_OVERRIDE" not in os.environ
        os.environ["AWS_SECRET_ACCESS_KEY"] = "changed"
        sts = boto3.Session(profile_name="authors").client("sts", endpoint_url="https://sts.invalid")
        assert sts.get_caller_identity()["Account"] == "000000000000"
        virtual = botocore.config.Config(s3={"addressing_style": "virtual"})
        s3 = boto3.client("s3", endpoint_url="https://s3.invalid", config=virtual, aws_access_key_id="a", aws_secret_access_key="b")
        s3.put_object(Bucket="data", Key="a/b", Body=b"kept")
        assert s3.list_objects_v2(Bucket="data")["KeyCount"] == 1
        url = s3.generate_presigned_url("get_object", {"Bucket": "data", "Key": "a/b"})
        assert urllib.request.urlopen(url).read() == b"kept"
        assert time.sleep.__module__ == "time"
    """)


def test_hosts_get_the_clients_region_and_the_hook(serve):
    serve("""
        check = "import boto3; s = boto3.client('sts', endpoint_url='https://sts.invalid'); s.get_caller_identity(); exit(s.meta.region_name != 'eu-west-1')"
        arn = "test $TRAINING_JOB_ARN = arn:aws:sagemaker:$AWS_REGION:000000000000:training-job/job"
        open("check.sh", "w").write(f'{arn} && test $AWS_REGION = eu-west-1 && python3 -c "{check}"')
        client = submit("job", f"sh {os.path.abspath('check.sh')}", "eu-west-1")
        assert wait(client, "job")["TrainingJobStatus"] == "Completed"
    """)


def test_the_server_answers_for_failures_that_the_command_never_saw(serve):
    serve('wait(submit("seen", "false"), "seen")')
    late = serve(
        """submit("late", f"while [ -d /proc/{os.getpid()} ]; do sleep 0.02; done; false")""",
        exit_code=1,
    )
    assert "late did not complete, and the command never saw it end" in late.stderr
    assert "[fine] Completed" in serve('submit("fine", "sleep 0.2")').stderr
    serve(
        'submit("endless", "sleep 9999"); os.kill(os.getpid(), 15)', "--grace", "0s", exit_code=143
    )


def test_runs_options_shrink_and_check_each_job(frameworks, serve):
    code = """
        command = 'test "$A$B" = 12 && grep -q epochs /opt/ml/input/config/hyperparameters.json'
        for name in ("one", "two"):
            assert wait(submit(name, command), name)["ResourceConfig"]["InstanceCount"] == 2
    """
    frameworks.write("expected.json", json.dumps({"hosts": [{"name": "algo-2", "exit_code": 0}]}))
    flags = ["--hosts", 2, "--hp", "epochs=1", "--env", "A=1", "--junit", "report.xml"]

    def failures():
        suites = ElementTree.parse(frameworks.folder / "report.xml").getroot()
        return {suite.get("name"): int(suite.get("failures")) > 0 for suite in suites}

    serve(code, *flags, "--env", "B=2", "--expect", "expected.json")
    assert failures() == {"smcluster": False, "one": False, "two": False}
    serve(code, *flags, "--expect", "expected.json", exit_code=1)
    assert failures() == {"smcluster": True, "one": True, "two": True}
    strict = serve(code, *flags, "--env", "B=2", "--strict", exit_code=1).stderr
    assert "no-distribution" in strict and max(map(len, strict.splitlines())) <= 106
    assert "started no job" in serve("", "--strict", exit_code=1).stderr
    assert "is not a report" in serve("", "--junit", "submit.py", exit_code=2).stderr

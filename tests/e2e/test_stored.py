"""What the first release wrote still opens."""

import json
import shutil

import pytest
from harness import FIXTURES, ROOT
from test_serve import Server

pytestmark = pytest.mark.once


@pytest.fixture
def stored(cluster):
    return shutil.copytree(ROOT / "tests/stored/format-1", cluster.folder / "stored")


def test_runs_are_shown_compared_and_replaced(cluster, stored):
    for run, line in (
        ("spot", "metric loss = 0.25\nCompleted: spot on 2 hosts (namespaces)"),
        ("failed", "KeyError: 'cause'"),
        ("killed", "Stopped: spot on 0 hosts (killed)"),
    ):
        assert line in cluster.command("show", stored / run).stdout
        shown = cluster.command("show", stored / run, "--json").stdout
        assert json.loads(shown) == json.loads((stored / run / "record.json").read_text())
    differences = cluster.command("diff", stored / "spot", stored / "failed", code=1).stdout
    assert "algo-1 runner.argv" in differences and "algo-2 is only in the first" in differences
    assert cluster.run(cluster.script(), out=stored / "spot").record["job"] == "train"


def test_an_expectation_still_holds(cluster, stored):
    expect = ["--expect", stored / "expected.json"]
    cluster.run(FIXTURES / "hello/job.json", *expect)
    cluster.run(FIXTURES / "hello/job.json", *expect, "--host-order", "2,1", code=1)


def test_a_servers_jobs_logs_and_objects(frameworks, stored):
    frameworks.storage = stored / "served/_s3"
    server = Server(frameworks, "--out", stored / "served")
    assert server.describe("done")["TrainingJobStatus"] == "Completed"
    assert server.describe("failed")["FailureReason"] == "AlgorithmError: , exit code: 3"
    assert (
        server.s3.get_object(Bucket="sagemaker-smcluster", Key="a/key")["Body"].read() == b"stored"
    )
    logs, group = server.client("logs"), {"logGroupName": "/aws/sagemaker/TrainingJobs"}
    (stream,) = logs.describe_log_streams(**group, logStreamNamePrefix="done/")["logStreams"]
    events = logs.get_log_events(**group, logStreamName=stream["logStreamName"])["events"]
    assert [event["message"] for event in events] == ["hello"]

"""The endpoint, through boto3 and raw sockets."""

import json
import re
import signal
import socket

import pytest
from endpoint import ROLE, Server, error_of
from harness import eventually, processes_with, s3_channel, states_of


def test_a_job_reads_and_writes_the_same_s3(server):
    server.s3.put_object(Bucket="bucket", Key="in", Body=b"data")
    copy = "import boto3; s = boto3.client('s3'); s.download_file('bucket', 'in', '/opt/ml/model/m'); s.upload_file('/opt/ml/model/m', 'bucket', 'copy')"
    server.create("job", f'python3 -c "{copy}"')
    job = server.wait("job")
    assert (job["TrainingJobStatus"], job["RoleArn"]) == ("Completed", ROLE)
    assert job["ModelArtifacts"]["S3ModelArtifacts"] == "s3://bucket/out/job/output/model.tar.gz"
    assert server.s3.get_object(Bucket="bucket", Key="copy")["Body"].read() == b"data"
    assert (
        server.s3.head_object(Bucket="bucket", Key="out/job/output/model.tar.gz")["ContentLength"]
        > 0
    )


def test_jobs_run_side_by_side_and_stop(server):
    for name in ("a", "b", "c"):
        server.create(name, "exec sleep 1000")
    eventually(
        lambda: all(server.describe(name)["SecondaryStatus"] == "Training" for name in "abc")
    )
    server.sagemaker.stop_training_job(TrainingJobName="b")
    assert server.wait("b")["TrainingJobStatus"] == "Stopped"
    pages = server.sagemaker.get_paginator("list_training_jobs").paginate(
        StatusEquals="InProgress", PaginationConfig={"PageSize": 2}
    )
    assert [[job["TrainingJobName"] for job in page["TrainingJobSummaries"]] for page in pages] == [
        ["a"],
        ["c"],
    ]
    assert error_of(server.sagemaker.stop_training_job, TrainingJobName="b").endswith(
        "in status Stopped."
    )


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_jobs_are_described_after_a_restart(frameworks, server, ending):
    server.create("done", Environment={"HF_TOKEN": "hunter2"})
    server.create("running", "exec sleep 1000")
    assert server.wait("done")["Environment"] == {"HF_TOKEN": "hunter2"}
    server.running.process.send_signal(ending)
    server.running.process.wait()
    restarted = Server(frameworks)
    assert [restarted.describe(name)["TrainingJobStatus"] for name in ("done", "running")] == [
        "Completed",
        "Failed",
    ]
    assert error_of(restarted.create, "done").startswith("ResourceInUse")
    state = (frameworks.folder / "smcluster-runs/_server").rglob("*.json")
    assert not [path for path in state if "hunter2" in path.read_text()]


def test_a_running_job_shows_the_statuses_that_its_run_entered(server):
    server.create("job", "echo 'looks like a report'; exec sleep 1000")
    eventually(lambda: server.describe("job")["SecondaryStatus"] == "Training")
    transitions = server.describe("job")["SecondaryStatusTransitions"]
    assert [each["Status"] for each in transitions] == ["Starting", "Downloading", "Training"]
    server.sagemaker.stop_training_job(TrainingJobName="job")
    server.wait("job")
    server.running.process.terminate()
    shown = server.running.finish(143).stderr
    assert "[job] smcluster: stopping the job\n" in shown and "[job] Stopped: job on 1" in shown
    assert "| looks like" not in shown


def test_an_ending_server_grants_the_grace_period_until_another_signal(frameworks):
    server = Server(frameworks, "--grace", "1h")
    log, gate = (
        frameworks.folder / "smcluster-runs/polite/logs/algo-1.log",
        frameworks.home / "gate",
    )
    waits = "echo up; while :; do sleep 0.02; done"
    server.create(
        "polite", f"trap 'until [ -e {gate} ]; do sleep 0.02; done; echo saved; exit' TERM; {waits}"
    )
    server.create("deaf", f"trap 'echo told' TERM; {waits}")
    deaf_log = log.parents[2] / "deaf/logs/algo-1.log"
    eventually(lambda: log.exists() and deaf_log.exists())
    server.sagemaker.stop_training_job(TrainingJobName="polite")
    server.running.process.terminate()
    eventually(lambda: "told" in deaf_log.read_text())
    gate.touch()
    eventually(lambda: "saved" in log.read_text())
    server.running.process.terminate()
    server.running.finish(143)


def test_a_refused_job_leaves_its_name_free(server):
    channel = s3_channel("c", "s3://bucket/none")
    assert "No S3 objects found" in error_of(server.create, "job", InputDataConfig=[channel])
    assert server.sagemaker.list_training_jobs()["TrainingJobSummaries"] == []
    server.create("job")
    assert server.wait("job")["TrainingJobStatus"] == "Completed"


def test_ctrl_z_pauses_the_servers_jobs(frameworks, server):
    gate, mark = frameworks.home / "gate", f"waiter-{frameworks.folder.name}-{server.port}"
    frameworks.write("home/wait.py", f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.01)")  # fmt: skip
    server.create("job", f"exec python3 {frameworks.home}/wait.py {mark}")
    waiters = eventually(lambda: processes_with(f"\0{mark}\0"))
    server.running.process.send_signal(signal.SIGTSTP)
    eventually(lambda: states_of([server.running.process.pid, *waiters]) == {"T"})
    gate.touch()
    server.running.process.send_signal(signal.SIGCONT)
    assert server.wait("job")["TrainingJobStatus"] == "Completed"


def test_serve_passes_its_options_to_each_job(frameworks):
    server = Server(frameworks, "--fault", "kill@0s")
    server.create("job", "exec sleep 1000")
    assert server.wait("job")["FailureReason"] == "AlgorithmError: , exit code: 137"


@pytest.mark.once
def test_errors_have_awss_shapes(server):
    assert error_of(server.create, "a_b") == (
        "ValidationException: 1 validation error detected: Value 'a_b' at 'trainingJobName' failed to satisfy "
        "constraint: Member must satisfy regular expression pattern: [a-zA-Z0-9](-*[a-zA-Z0-9]){0,62}"
    )
    assert "2 validation errors" in error_of(
        server.create, "a" * 64, OutputDataConfig={"S3OutputPath": "/etc"}
    )
    channel = {
        "ChannelName": "c",
        "DataSource": {"S3DataSource": {"S3DataType": "S3Prefix", "S3Uri": "s3://bucket/none"}},
    }
    assert "No S3 objects found" in error_of(server.create, "a", InputDataConfig=[channel])
    assert (
        error_of(server.describe, "../jobs") == "ValidationException: Requested resource not found."
    )
    assert "ListEndpoints" in error_of(server.sagemaker.list_endpoints)
    assert "GetSessionToken" in error_of(server.client("sts").get_session_token)
    assert "GetBucketTagging" in error_of(server.s3.get_bucket_tagging, Bucket="bucket")
    assert "DescribeLogGroups" in error_of(server.client("logs").describe_log_groups)
    assert server.client("sts").get_caller_identity()["Account"] == "000000000000"


@pytest.mark.once
def test_logs_come_in_pages(server):
    server.create("job", "seq 25000")
    server.wait("job")
    logs, group = server.client("logs"), "/aws/sagemaker/TrainingJobs"
    (stream,) = logs.describe_log_streams(logGroupName=group, logStreamNamePrefix="job/")[
        "logStreams"
    ]
    assert re.fullmatch(r"job/algo-1-\d+", stream["logStreamName"])
    lines, token = [], {}
    while (
        page := logs.get_log_events(
            logGroupName=group, logStreamName=stream["logStreamName"], startFromHead=True, **token
        )
    )["events"]:
        lines += [event["message"] for event in page["events"]]
        token = {"nextToken": page["nextForwardToken"]}
    assert lines == [str(number) for number in range(1, 25001)]


@pytest.mark.once
def test_bad_requests_are_refused_and_the_server_goes_on(server):
    wrong = {"aws_access_key_id": server.env["AWS_ACCESS_KEY_ID"], "aws_secret_access_key": "guess"}
    assert "SignatureDoesNotMatch" in error_of(server.client("s3", **wrong).list_buckets)
    assert "SignatureDoesNotMatch" in error_of(
        server.client("sagemaker", **wrong).list_training_jobs
    )
    target = {"service": "sagemaker", "X_Amz_Target": "SageMaker.CreateTrainingJob"}
    for status, request in (
        (403, b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"),
        (400, b"\x00\x01 nonsense\r\n\r\n"),
        (431, b"GET / HTTP/1.1\r\nX: " + b"x" * 100_000 + b"\r\n\r\n"),
        (413, server.signed("POST", "/", Content_Length="999999999", **target)),
        (400, server.signed("PUT", "/bucket/k", Content_Length=str(6 << 30))),
        (400, server.signed("POST", "/", body=b"[" * 100_000, **target)),
        (400, server.signed("POST", "/bucket?delete", body=b"<a><b>")),
        (400, server.signed("GET", "/bucket/%zz")),
    ):
        assert server.raw(request).startswith(b"HTTP/1.1 %d " % status), request[:80]
    idle = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(300)]
    assert idle[-1].recv(100).startswith(b"HTTP/1.1 503")
    for connection in idle:
        connection.close()
    eventually(lambda: server.raw(server.signed("GET", "/")).startswith(b"HTTP/1.1 200"))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))


@pytest.mark.once
def test_the_wrapped_command_gets_no_real_account(cluster):
    cluster.env |= {
        "AWS_PROFILE": "real",
        "AWS_SESSION_TOKEN": "real",
        "AWS_ENDPOINT_URL_S3": "real",
    }
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ)])); sys.exit(7)"
    arguments, env = json.loads(
        cluster.command("serve", "--", "python3", "-c", show, "[a,b]", "--", code=7).stdout
    )
    assert arguments == ["[a,b]", "--"] and "real" not in env.values()
    with open(env["AWS_SHARED_CREDENTIALS_FILE"]) as file:
        assert file.read() == ""


@pytest.mark.once
def test_the_wrapped_command_keeps_the_callers_descriptors(cluster):
    shown = cluster.spawn("bash", "-c", "smcluster serve -- cat <(echo piped)").finish().stdout
    assert shown == "piped\n"
    assert "cannot start ./none: No such" in cluster.command("serve", "--", "./none", code=2).stderr


@pytest.mark.once
def test_logs_are_filtered(server):
    resources = {"InstanceType": "ml.c5.xlarge", "InstanceCount": 2, "VolumeSizeInGB": 1}
    server.create(
        "job",
        'echo "ERROR on $HOSTNAME"; echo "ERROR, ignored"; echo fine',
        ResourceConfig=resources,
    )
    server.wait("job")

    def found(**options):
        pages = server.client("logs").get_paginator("filter_log_events")
        events = pages.paginate(logGroupName="/aws/sagemaker/TrainingJobs", **options).search(
            "events[]"
        )
        return [event["message"] for event in events]

    assert found(filterPattern="ERROR -ignored", limit=1) == ["ERROR on algo-1", "ERROR on algo-2"]
    assert found(filterPattern='?fine ?"on algo"', logStreamNamePrefix="job/algo-2") == [
        "ERROR on algo-2",
        "fine",
    ]
    assert found(filterPattern="%-2$%") == ["ERROR on algo-2"]
    assert len(found()) == 6 and found(endTime=1) == []
    assert "InvalidParameter" in error_of(found, filterPattern="{ $.level = 1 }")


@pytest.mark.once
def test_tags_change_while_a_job_runs(server):
    first = [{"Key": "team", "Value": "a"}, {"Key": "old", "Value": ""}]
    job = {"ResourceArn": server.create("job", "exec sleep 1000", Tags=first)["TrainingJobArn"]}
    assert server.sagemaker.list_tags(**job)["Tags"] == first
    server.sagemaker.add_tags(**job, Tags=[{"Key": "team", "Value": "b"}])
    server.sagemaker.delete_tags(**job, TagKeys=["old"])
    server.sagemaker.stop_training_job(TrainingJobName="job")
    server.wait("job")
    assert server.sagemaker.list_tags(**job)["Tags"] == [{"Key": "team", "Value": "b"}]


@pytest.mark.once
@pytest.mark.parametrize("protocol", ["json", "query"])
def test_metric_statistics(server, monkeypatch, protocol):
    monkeypatch.setattr("botocore.model.PRIORITY_ORDERED_SUPPORTED_PROTOCOLS", (protocol, "json"))
    algorithm = {
        "TrainingInputMode": "File",
        "ContainerEntrypoint": ["printf", "loss=%s\\n", "3", "1", "2"],
    }
    algorithm["MetricDefinitions"] = [{"Name": "loss", "Regex": "loss=(.*)"}]
    server.create("job", AlgorithmSpecification=algorithm)
    job = server.wait("job")
    client = server.client("cloudwatch")
    assert client.meta.service_model.resolved_protocol == protocol
    (point,) = client.get_metric_statistics(
        Namespace="/aws/sagemaker/TrainingJobs", MetricName="loss", Statistics=["Average", "Maximum"], Period=3600,
        Dimensions=[{"Name": "TrainingJobName", "Value": "job"}], StartTime=job["TrainingStartTime"], EndTime="2200-01-01",
    )["Datapoints"]  # fmt: skip
    assert (point["Average"], point["Maximum"]) == (2, 3) and point["Timestamp"] <= job[
        "TrainingEndTime"
    ]


@pytest.mark.once
def test_roles(server):
    role = server.client("iam").get_role(RoleName="a<b")["Role"]
    assert role["Arn"] == "arn:aws:iam::000000000000:role/a<b"
    assert role["AssumeRolePolicyDocument"]["Statement"][0]["Principal"] == {
        "Service": "sagemaker.amazonaws.com"
    }
    keys = server.client("sts").assume_role(RoleArn=ROLE, RoleSessionName="ci")["Credentials"]
    assert keys["SecretAccessKey"] == server.env["AWS_SECRET_ACCESS_KEY"]
    assert "ListUsers" in error_of(server.client("iam").list_users)

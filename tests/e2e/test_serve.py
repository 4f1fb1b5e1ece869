"""The endpoint, through boto3 and raw sockets."""

import hashlib
import json
import re
import shlex
import signal
import socket
import zlib
from base64 import b64encode

import pytest
from harness import PROGRAM, eventually, processes_with, s3_channel, states_of

ROLE = "arn:aws:iam::000000000000:role/any"


class Server:
    def __init__(self, cluster, *flags):
        import boto3
        import botocore.config

        words = [
            PROGRAM,
            "serve",
            "--storage",
            cluster.storage,
            "--isolation",
            cluster.isolation,
            "--grace",
            "100ms",
        ]
        self.running = cluster.spawn(*words, *flags)
        self.running.read_until("# Serving")
        lines = [
            shlex.split(line)[1]
            for line in self.running.seen.splitlines()
            if line.startswith("export")
        ]
        self.env = dict(line.split("=", 1) for line in lines)
        self.port = int(self.env["AWS_ENDPOINT_URL"].rsplit(":", 1)[1])
        self.session = boto3.Session(
            self.env["AWS_ACCESS_KEY_ID"],
            self.env["AWS_SECRET_ACCESS_KEY"],
            region_name="us-east-1",
        )
        self.config = botocore.config.Config(
            retries={"total_max_attempts": 1}, parameter_validation=False
        )
        self.s3, self.sagemaker = self.client("s3"), self.client("sagemaker")

    def client(self, service, **options):
        return self.session.client(
            service, endpoint_url=self.env["AWS_ENDPOINT_URL"], config=self.config, **options
        )

    def create(self, name, command="true", **fields):
        request = {
            "TrainingJobName": name,
            "RoleArn": ROLE,
            "AlgorithmSpecification": {
                "TrainingImage": "any",
                "TrainingInputMode": "File",
                "ContainerEntrypoint": ["sh", "-c", command],
            },
            "ResourceConfig": {
                "InstanceType": "ml.c5.xlarge",
                "InstanceCount": 1,
                "VolumeSizeInGB": 1,
            },
            "OutputDataConfig": {"S3OutputPath": "s3://bucket/out"},
        }
        return self.sagemaker.create_training_job(**request | fields)

    def describe(self, name):
        return self.sagemaker.describe_training_job(TrainingJobName=name)

    def wait(self, name):
        eventually(
            lambda: self.describe(name)["TrainingJobStatus"] not in ("InProgress", "Stopping")
        )
        return self.describe(name)

    def raw(self, data):
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(data)
            return connection.recv(65536)

    def signed(self, method, path, service="s3", body=b"", **headers):
        """A signed request's bytes, for what boto3 would never send."""
        from botocore.auth import S3SigV4Auth, SigV4Auth
        from botocore.awsrequest import AWSRequest

        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        request = AWSRequest(
            method,
            self.env["AWS_ENDPOINT_URL"] + path,
            {"Content-Length": str(len(body))} | headers,
            body,
        )
        signer = (
            S3SigV4Auth if service == "s3" and "X-Amz-Content-SHA256" not in headers else SigV4Auth
        )
        signer(self.session.get_credentials(), service, "us-east-1").add_auth(request)
        fields = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        return (
            f"{method} {path} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n{fields}\r\n".encode()
            + body
        )


@pytest.fixture
def server(frameworks):
    server = Server(frameworks)
    server.s3.create_bucket(Bucket="bucket")
    return server


def error_of(call, *arguments, **options):
    from botocore.exceptions import ClientError

    with pytest.raises(ClientError) as caught:
        call(*arguments, **options)
    return "{Code}: {Message}".format(**caught.value.response["Error"])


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
def test_objects(server):
    s3, key = server.s3, "a b/ü+%&<.txt"
    put = s3.put_object(
        Bucket="bucket", Key=key, Body=b"0123456789", ContentType="text/x", Metadata={"m": "1"}
    )
    head = s3.head_object(Bucket="bucket", Key=key)
    assert put["ETag"] == head["ETag"] == f'"{hashlib.md5(b"0123456789").hexdigest()}"'
    assert (head["ContentType"], head["Metadata"]) == ("text/x", {"m": "1"})
    for asked, part in (("2-4", b"234"), ("7-", b"789"), ("-2", b"89"), ("8-99", b"89")):
        assert (
            s3.get_object(Bucket="bucket", Key=key, Range=f"bytes={asked}")["Body"].read() == part
        )
    assert "InvalidRange" in error_of(s3.get_object, Bucket="bucket", Key=key, Range="bytes=10-")
    s3.copy_object(Bucket="bucket", Key="copy", CopySource={"Bucket": "bucket", "Key": key})
    assert s3.get_object(Bucket="bucket", Key="copy")["Body"].read() == b"0123456789"
    assert "BadDigest" in error_of(
        s3.put_object, Bucket="bucket", Key="bad", Body=b"x", ChecksumCRC32="AAAAAA=="
    )
    assert "NoSuchKey" in error_of(s3.get_object, Bucket="bucket", Key="bad")
    assert "BucketNotEmpty" in error_of(s3.delete_bucket, Bucket="bucket")
    s3.delete_objects(Bucket="bucket", Delete={"Objects": [{"Key": key}, {"Key": "copy"}]})
    s3.delete_bucket(Bucket="bucket")
    assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == ["sagemaker-smcluster"]


@pytest.mark.once
def test_chunked_uploads_with_a_trailing_checksum(server):
    def put(checksum):
        body = b"3\r\nabc\r\n2\r\nde\r\n0\r\nx-amz-checksum-crc32:" + checksum + b"\r\n\r\n"
        streaming = {
            "X_Amz_Content_SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
            "X_Amz_Trailer": "x-amz-checksum-crc32",
        }
        return server.raw(server.signed("PUT", "/bucket/k", body=body, **streaming))

    assert b" 400 " in put(b"AAAAAA==")
    assert b" 200 " in put(b64encode(zlib.crc32(b"abcde").to_bytes(4, "big")))
    assert server.s3.get_object(Bucket="bucket", Key="k")["Body"].read() == b"abcde"


@pytest.mark.once
@pytest.mark.parametrize("operation", ["list_objects", "list_objects_v2"])
def test_listing_pages(frameworks, server, operation):
    keys = sorted(["a-b", "a.b", "a/b", "a/c/d", "a/c/e", "a0", "b/x y", "b/é+"])
    for key in keys:
        frameworks.write(f"s3/bucket/{key}")

    def listed(**options):
        pages = server.s3.get_paginator(operation).paginate(
            Bucket="bucket", PaginationConfig={"PageSize": 1}, **options
        )
        return [
            item.get("Key") or item["Prefix"]
            for page in pages
            for item in page.get("Contents", []) + page.get("CommonPrefixes", [])
        ]

    assert listed() == keys
    assert listed(Delimiter="/") == ["a-b", "a.b", "a/", "a0", "b/"]
    assert listed(Prefix="a/", Delimiter="/") == ["a/b", "a/c/"]
    assert listed(Prefix="a/c") == ["a/c/d", "a/c/e"]


@pytest.mark.once
def test_no_key_or_link_leads_outside(frameworks, server):
    secret = frameworks.write("private/secret", "secret")
    (frameworks.storage / "bucket/folder").symlink_to(secret.parent)
    (frameworks.storage / "bucket/file").symlink_to(secret)
    (frameworks.storage / "linked").symlink_to(secret.parent)
    for path in ("/bucket/../../private/secret", "/bucket/%2E%2E/%2E%2E/private/secret", "/../private/secret",
                 "/bucket/folder/secret", "/bucket/file", "/linked/secret", f"/bucket/{secret}", "/bucket/folder/new"):  # fmt: skip
        for method in ("GET", "PUT", "DELETE"):
            assert re.match(rb"HTTP/1.1 40[03] ", server.raw(server.signed(method, path))), (
                method,
                path,
            )
    assert "Contents" not in server.s3.list_objects_v2(Bucket="bucket")
    assert [path.read_text() for path in secret.parent.iterdir()] == ["secret"]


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
def test_large_copies_and_folder_markers(frameworks, server):
    data = frameworks.write("s3/bucket/large", bytes(range(251)) * 40_000).read_bytes()
    server.s3.copy({"Bucket": "bucket", "Key": "large"}, "bucket", "copy")
    assert (frameworks.storage / "bucket/copy").read_bytes() == data
    marker = server.s3.put_object(Bucket="bucket", Key="folder/")
    assert server.s3.head_object(Bucket="bucket", Key="folder/")["ETag"] == marker["ETag"]

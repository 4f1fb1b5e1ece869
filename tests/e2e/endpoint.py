"""A running `smcluster serve`, and clients for it."""

import shlex
import socket

import pytest
from harness import PROGRAM, eventually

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


def error_of(call, *arguments, **options):
    from botocore.exceptions import ClientError

    with pytest.raises(ClientError) as caught:
        call(*arguments, **options)
    return "{Code}: {Message}".format(**caught.value.response["Error"])

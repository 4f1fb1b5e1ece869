"""Unchanged SDK and CLI code, under `smcluster serve`."""

import filecmp
import json
import os
import textwrap

import pytest
from harness import FIXTURES, Result, test_environment

pytestmark = pytest.mark.slow

V2 = f"""
import io, tarfile, boto3, sagemaker
from sagemaker.pytorch import PyTorch
from sagemaker.tensorflow import TensorFlow
from sagemaker.huggingface import HuggingFace, TrainingCompilerConfig
FIXTURES = {str(FIXTURES)!r}
COMMON = dict(entry_point="train.py", role="arn:aws:iam::000000000000:role/any", instance_count=2)

def show_model(estimator):
    bucket, key = estimator.model_data[5:].split("/", 1)
    data = boto3.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
    print("model holds", tarfile.open(fileobj=io.BytesIO(data)).getnames())
"""


def serve(cluster, *command, flags=()):
    return cluster.command(
        "serve", "--isolation", cluster.isolation, "--out", "runs", *flags, "--", *command
    )


def submit(cluster, sdk, code, flags=()):
    """Returns what the program printed, with the folder of its one job."""
    program = cluster.write("submit.py", (V2 if sdk == "sdk2" else "") + textwrap.dedent(code))
    result = serve(cluster, test_environment(sdk) / "bin/python", program, flags=flags)
    (record,) = (cluster.folder / "runs").glob("*/record.json")
    return Result(0, result.stdout + result.stderr, "", record.parent)


def test_v2_pytorch(frameworks):
    result = submit(frameworks, "sdk2", """
        estimator = PyTorch(**COMMON, source_dir=FIXTURES + "/pytorch_ddp", instance_type="ml.g5.xlarge",
                            framework_version="2.3.0", py_version="py311", hyperparameters={"epochs": 5},
                            distribution={"torch_distributed": {"enabled": True}})
        estimator.fit(sagemaker.Session().upload_data("submit.py"))
        show_model(estimator)
    """)  # fmt: skip
    assert [result.stdout.count(f"rank {rank} loss=") for rank in (0, 1)] == [1, 1]
    assert "model holds ['model.pt']" in result.stdout
    assert result.hosts["algo-2"]["channels"]["training"]["objects"] == 1


def test_v2_tensorflow(frameworks):
    result = submit(frameworks, "sdk2", """
        estimator = TensorFlow(**COMMON, source_dir=FIXTURES + "/tensorflow_mirrored", instance_type="ml.c5.xlarge",
                               framework_version="2.16", py_version="py310",
                               distribution={"multi_worker_mirrored_strategy": {"enabled": True}})
        estimator.fit()
        show_model(estimator)
    """)  # fmt: skip
    assert "worker 1 loss=" in result.stdout and "model holds ['weights.json']" in result.stdout


@pytest.mark.once
def test_v2_failure(frameworks):
    frameworks.script("raise ValueError('the real cause')")
    result = submit(frameworks, "sdk2", """
        try:
            PyTorch(**COMMON, source_dir="src", instance_type="ml.c5.xlarge", framework_version="2.3.0",
                    py_version="py311").fit(logs="None")
        except sagemaker.exceptions.UnexpectedStatusException as error:
            print("caught:", repr(str(error)))
    """)  # fmt: skip
    assert "ValueError: the real cause" in result.stdout.split("caught:")[1].splitlines()[0]


@pytest.mark.once
def test_v2_training_compiler(frameworks):
    frameworks.script()
    result = submit(frameworks, "sdk2", """
        HuggingFace(**COMMON, source_dir="src", instance_type="ml.g5.12xlarge", transformers_version="4.21.1",
                    pytorch_version="1.11.0", py_version="py38", compiler_config=TrainingCompilerConfig(),
                    distribution={"pytorchxla": {"enabled": True}}).fit(logs="None")
    """, ["--dry-run"])  # fmt: skip
    for ordinal, host in enumerate(result.hosts.values()):
        assert host["runner"]["argv"][1:] == [
            "-m",
            "torch_xla.distributed.xla_spawn",
            "--num_gpus",
            "4",
            "train.py",
        ]
        assert host["runner"]["env"]["XRT_HOST_ORDINAL"] == str(ordinal)
    assert len(result.hosts) == 2


def test_v3_model_trainer(frameworks):
    result = submit(frameworks, "sdk3", f"""
        from sagemaker.train import ModelTrainer
        from sagemaker.train.configs import Compute, SourceCode
        from sagemaker.train.distributed import Torchrun
        ModelTrainer(
            training_image="any", role="arn:aws:iam::000000000000:role/any", distributed=Torchrun(),
            source_code=SourceCode(source_dir={str(FIXTURES / "pytorch_ddp")!r}, entry_script="train.py"),
            compute=Compute(instance_type="ml.c5.xlarge", instance_count=2),
        ).train()
    """)  # fmt: skip
    assert result.reports["rank-0"]["weights"] == result.reports["rank-1"]["weights"]
    assert [host["runner"]["kind"] for host in result.hosts.values()] == ["torchrun"] * 2
    assert [[rank["env"]["RANK"] for rank in host["ranks"]] for host in result.hosts.values()] == [
        ["0"],
        ["1"],
    ]
    assert result.hosts["algo-1"]["runner"]["env"]["SM_NUM_CPUS"] == "4"


@pytest.mark.once
def test_the_cli_creates_lists_stops_and_waits(cluster, offline):
    cluster.activate(test_environment("awscli"))
    flags = [
        "--role",
        "arn:aws:iam::000000000000:role/any",
        "--image",
        "any",
        "--output-path",
        "s3://bucket/out",
    ]
    printed = cluster.run(
        cluster.script("signal.pause()"), *flags, "--instance-type", "ml.c5.xlarge", "--print-job"
    )
    cluster.write("job.json", printed.stdout)
    script = """
        aws sagemaker create-training-job --cli-input-json file://job.json >&2
        aws sagemaker list-training-jobs > running.json
        aws sagemaker stop-training-job --training-job-name train
        aws sagemaker wait training-job-completed-or-stopped --training-job-name train
        aws sagemaker describe-training-job --training-job-name train > described.json
    """
    serve(cluster, "sh", "-ec", script, flags=["--grace", "0s"])
    (listed,) = json.loads((cluster.folder / "running.json").read_text())["TrainingJobSummaries"]
    assert listed["TrainingJobStatus"] == "InProgress"
    assert (
        json.loads((cluster.folder / "described.json").read_text())["TrainingJobStatus"]
        == "Stopped"
    )
    assert cluster.run("described.json", "--dry-run").record["job"] == "train"


@pytest.mark.once
def test_s3_sync_moves_files_both_ways_in_bounded_memory(cluster, offline):
    cluster.activate(test_environment("awscli"))
    names = [f"{i % 10}/file {i}" for i in range(2000)]
    for name in names:
        cluster.write(f"up/{name}", os.urandom(100))
    with cluster.write("up/large").open("wb") as large:
        for _ in range(1024):
            large.write(os.urandom(1 << 20))
    script = """
        aws s3 mb s3://bucket >&2
        aws s3 sync --quiet up s3://bucket/data
        aws s3 sync --quiet s3://bucket/data down
        aws s3 sync up s3://bucket/data
        grep VmHWM /proc/$PPID/status
    """
    label, kilobytes, _ = serve(cluster, "sh", "-ec", script).stdout.split()
    assert label == "VmHWM:" and int(kilobytes) < 100_000
    _, different, missing = filecmp.cmpfiles(
        cluster.folder / "up", cluster.folder / "down", [*names, "large"], shallow=False
    )
    assert different + missing == []
    cluster.remove(*(cluster.folder / name for name in ("up", "down", "runs")))

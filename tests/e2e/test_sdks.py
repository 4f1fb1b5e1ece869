"""Unchanged SDK and CLI code, under `smcluster serve`."""

import filecmp
import json
import os
import textwrap

import pytest
from harness import FIXTURES, PROGRAM, Result, test_environment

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


def serve(cluster, *command, flags=(), code=0):
    return cluster.command(
        "serve",
        "--isolation",
        cluster.isolation,
        "--out",
        "runs",
        *flags,
        "--",
        *command,
        code=code,
    )


def submit(cluster, sdk, text, flags=(), code=0):
    """Returns what the program printed, with the folder of its one job."""
    program = cluster.write("submit.py", (V2 if sdk == "sdk2" else "") + textwrap.dedent(text))
    result = serve(cluster, test_environment(sdk) / "bin/python", program, flags=flags, code=code)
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


@pytest.mark.once
def test_v2_notebook_calls(frameworks):
    frameworks.write("train.py", "print('loss=1\\nloss=3')")
    frameworks.write("earlier/run/.smcluster-run")
    frameworks.write("home/.config/sagemaker/config.yaml", "SchemaVersion: '1.0'\nSageMaker: {PythonSDK: {Modules: {Session: {DefaultS3Bucket: own}}}}")  # fmt: skip
    frameworks.spawn("mv", "home", "tmp", "s3", "earlier/run").finish()
    frameworks.env |= {"HOME": f"{frameworks.folder}/earlier/run/home", "TMPDIR": f"{frameworks.folder}/earlier/run/tmp"}  # fmt: skip
    submit(frameworks, "sdk2", """
        import socket
        look_up, outside = socket.getaddrinfo, []
        socket.getaddrinfo = lambda host, *rest: look_up(host, *rest) if host == "127.0.0.1" else outside.append(host)
        assert sagemaker.get_execution_role().endswith(":role/smcluster")
        first = PyTorch(**COMMON | {"role": "ByName"}, source_dir=".", instance_type="ml.c5.xlarge",
                        framework_version="2.3.0", py_version="py311", tags=[{"Key": "team", "Value": "a"}],
                        metric_definitions=[{"Name": "loss", "Regex": "loss=(.*)"}])
        first.fit(wait=False)
        first.sagemaker_session.logs_for_job(first.latest_training_job.name, wait=True, poll=3600, timeout=9999)
        again = PyTorch.attach(first.latest_training_job.name)
        assert (again.role, again.tags) == ("arn:aws:iam::000000000000:role/ByName", first.tags)
        assert 1 <= again.training_job_analytics.dataframe().value.mean() <= 3
        code = boto3.client("s3").get_object(Bucket="own", Key=first.uploaded_code.s3_prefix[9:])["Body"].read()
        names = tarfile.open(fileobj=io.BytesIO(code)).getnames()
        assert sorted(names) == ["earlier", "runs", "submit.py", "train.py"], names
        assert outside == []
    """)  # fmt: skip


@pytest.mark.once
def test_hp_gives_the_words_that_the_sdk_gives(frameworks):
    script = frameworks.script()
    typed = {"a": "True", "b": "1e-3", "c": "[1, 2]", "d": "text", "e": '"1.10"', "f": "null", "g": '{"k": 1}'}  # fmt: skip
    sdk = submit(frameworks, "sdk2", """
        values = dict(a=True, b=1e-3, c=[1, 2], d="text", e="1.10", f=None, g={"k": 1})
        PyTorch(**COMMON, source_dir="src", instance_type="ml.c5.xlarge", framework_version="2.3.0",
                py_version="py311", hyperparameters=values).fit()
    """, ["--dry-run"])  # fmt: skip
    own = frameworks.run(
        script, "--dry-run", *(f"--hp={key}={value}" for key, value in typed.items())
    )
    assert own.hosts["algo-1"]["runner"]["argv"] == sdk.hosts["algo-1"]["runner"]["argv"]


def test_v2_remote_function(cluster, offline):
    cluster.write("bin/sudo", "#!/bin/sh\nexit 1\n").chmod(0o755)
    for environment in (test_environment("frameworks"), test_environment("sdk2"), cluster.folder):
        cluster.activate(environment)
    result = submit(cluster, "sdk2", """
        from sagemaker.remote_function import remote

        @remote(instance_type="ml.m5.large", image_uri="any")
        def where(number):
            import socket
            return f"{socket.gethostname()} got {number}"

        print("result:", where(7))
    """)  # fmt: skip
    assert "result: algo-1 got 7" in result.stdout and result.warnings == []


V3 = """
    from sagemaker.train import ModelTrainer
    from sagemaker.train.configs import Compute, SourceCode
    from sagemaker.train.distributed import MPI, Torchrun
    ModelTrainer(
        training_image="any", distributed={driver}(process_count_per_node=4), hyperparameters={{"epochs": 1}},
        source_code=SourceCode(source_dir="src", entry_script="train.py", requirements="requirements.txt"),
        compute=Compute(instance_type="ml.g5.12xlarge", instance_count=2),
    ).train()
"""


@pytest.mark.once
@pytest.mark.parametrize(("driver", "kinds", "words"), [
    ("Torchrun", ["torchrun"] * 2, "--nproc_per_node=4 --master_addr=algo-1"),
    ("MPI", ["mpi", "mpi-worker"], "mpirun --host algo-1:4,algo-2:4"),
])  # fmt: skip
def test_v3_dry_run_shows_the_runner_without_a_framework(cluster, offline, driver, kinds, words):
    cluster.env["PATH"] = f"{PROGRAM.parent}:/usr/bin:/bin"
    cluster.script("exit(1)")
    cluster.write("src/requirements.txt", "no-such-package")
    result = submit(cluster, "sdk3", V3.format(driver=driver), ["--dry-run"])
    assert [host["runner"]["kind"] for host in result.hosts.values()] == kinds
    line = " ".join(result.hosts["algo-1"]["runner"]["argv"])
    assert words in line and line.endswith("train.py --epochs 1")


@pytest.mark.parametrize("driver", ["Torchrun", "MPI"])
def test_v3_shrunk_job_shows_the_scripts_own_error(frameworks, driver):
    frameworks.script("raise KeyError(f'own error, given {sys.argv[1:]}')")
    frameworks.write("src/requirements.txt", "no-such-package")
    flags = ["--procs-per-host", 1, "--requirements", "none"]
    result = submit(frameworks, "sdk3", V3.format(driver=driver), flags, code=1)
    own = "KeyError: \"own error, given ['--epochs', '1']\""
    failed = result.hosts[result.record["failed_host"]]
    assert failed["error"].endswith(own) and len(failed["ranks"]) == 1
    assert any(
        line.startswith("[any") and line.endswith(own) for line in result.stdout.splitlines()
    )


@pytest.mark.once
def test_s3fs_and_pyarrow(cluster, offline):
    program = cluster.write("use.py", textwrap.dedent("""
        import os, s3fs, pyarrow, pyarrow.dataset, pyarrow.fs
        files, data = s3fs.S3FileSystem(endpoint_url="https://s3.invalid"), os.urandom(12 << 20)
        with files.open("data/a/large", "wb", block_size=5 << 20) as file:
            file.write(data)
        files.touch("data/a/b/empty")
        files.copy("data/a", "data/moved", recursive=True)
        files.rm("data/a", recursive=True)
        assert files.find("data") == ["data/moved/b/empty", "data/moved/large"]
        assert files.isdir("data/moved/b") and files.cat("data/moved/large", start=-9) == data[-9:]
        files.rm("data/moved", recursive=True)
        arrow, table = pyarrow.fs.S3FileSystem(), pyarrow.table({"part": [1, 2], "x": [3, 4]})
        pyarrow.dataset.write_dataset(table, "data/set", filesystem=arrow, format="parquet", partitioning=["part"])
        assert pyarrow.dataset.dataset("data/set", filesystem=arrow).to_table()["x"].to_pylist() == [3, 4]
        arrow.delete_dir("data/set")
        assert arrow.get_file_info(pyarrow.fs.FileSelector("data", recursive=True)) == []
    """))  # fmt: skip
    serve(cluster, test_environment("sdk2") / "bin/python", program)


@pytest.mark.once
def test_the_crt_moves_empty_objects(cluster, offline):
    cluster.activate(test_environment("sdk2"))
    program = cluster.write("use.py", textwrap.dedent("""
        import os, botocore.session
        from s3transfer import crt
        session = botocore.session.get_session()
        keys = crt.BotocoreCRTCredentialsWrapper(session.get_credentials()).to_crt_credentials_provider()
        client = crt.create_s3_crt_client("us-east-1", keys, use_ssl=False)
        with crt.CRTTransferManager(client, crt.BotocoreCRTRequestSerializer(session)) as manager:
            for data in (b"", os.urandom(20 << 20)):
                open("up", "wb").write(data)
                manager.upload("up", "bucket", "k").result()
                manager.download("bucket", "k", "down").result()
                assert open("down", "rb").read() == data
    """))  # fmt: skip
    serve(cluster, "python", program)

"""Job files and flags, good and bad."""

import io
import json
import re
import tarfile

import pytest
from harness import FIXTURES, s3_channel

pytestmark = pytest.mark.once


def test_a_dry_run_needs_no_framework(cluster):
    cluster.env["PATH"] = "/nonexistent"
    script = cluster.script("raise SystemExit('must not run')")
    cluster.write("src/requirements.txt", "no-such-package")
    flags = ["--hosts", 4, "--instance-type", "ml.p4d.24xlarge", "--dry-run", "--distribution"]
    output = cluster.run(script, *flags, "torch_distributed").stdout
    for rank in range(4):
        line = "torchrun --nnodes 4 --nproc_per_node 8 --master_addr algo-1 --master_port 7777"
        assert f"{line} --node_rank {rank} train.py\n" in output
    assert "mpirun --host algo-1:8," in cluster.run(script, *flags, "mpi").stdout


@pytest.mark.parametrize("program", ["train.py", "train.sh"])
@pytest.mark.parametrize(
    "flags",
    [
        ["--hp", "x=$(touch ~/f)"],
        ["--hp", "x=`touch ~/f`"],
        ["--hp", 'x=a"; touch ~/f; "b\';touch ~/f'],
        ["--hp", "x$(touch ~/f)=1"],
        ["--launcher", "true; touch ~/f"],
        ["--distribution", '{"mpi": {"enabled": true, "custom_mpi_options": "-v; touch ~/f"}}'],
    ],
)
def test_text_is_never_executed(cluster, program, flags):
    message = cluster.refusal(cluster.script(name=program), *flags)
    assert ("--launcher" if flags[0] == "--launcher" else "hyperparameter") in message
    assert not (cluster.home / "f").exists()


def test_quoted_text_arrives_as_text(cluster):
    script = cluster.script("report([sys.argv[1:], os.environ['SM_HP_B']])")
    result = cluster.run(script, "--hp", "a='$(touch f); x'", "--hp", "b=$SM_MODEL_DIR/m")
    assert result.reports["algo-1"] == [
        ["-a", "$(touch f); x", "-b", "/opt/ml/model/m"],
        "$SM_MODEL_DIR/m",
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"HyperParams": {}}, ["job.json", "HyperParams", "HyperParameters?"]),
        ({"InstanceCount": 2}, ["ResourceConfig.InstanceCount?"]),
        ({"TrainingJobName": "a_b"}, ["TrainingJobName", "hyphens"]),
        ({"HyperParameters": {"x": "y" * 2501}}, ["HyperParameters.x", "2500"]),
        ({"HyperParameters": {"sagemaker_program": "trian.py"}}, ["trian.py", "train.py?"]),
        ({"Environment": {"1X": ""}}, ["Environment", "1X"]),
        ({"ResourceConfig": {"InstanceType": "ml.p4d.24xlarg"}}, ["ml.p4d.24xlarge", "--gpus"]),
        ({"ResourceConfig": {"InstanceCount": 10**9}}, ["limit is 2000"]),
        ({"InputDataConfig": [s3_channel("..", "s3://b/k")]}, ["channel ..", "ChannelName"]),
        ({"InputDataConfig": [s3_channel("a", "s3://b/../x")]}, ["channel a", ".."]),
        ({"InputDataConfig": [s3_channel("a", "s3://b/k")]}, ["s3/b/k", "aws s3 sync s3://b/k"]),
    ],
)
def test_bad_fields_are_named_with_a_remedy(cluster, fields, words):
    cluster.script()
    message = cluster.refusal(cluster.job(**fields))
    assert all(word in message for word in words), message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"a": 1,\n}', "line 3"),
        ('{"Tags": [], "Tags": []}', "twice"),
        ("[" * 100_000, "nested deeper"),
        ("[" + "0," * 1_000_000 + "0]", "too many values"),
        (" " * 5_000_000, "limit of 4 MB"),
        ("{}".encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_broken_files_are_refused_in_little_memory(cluster, text, cause):
    job = cluster.write("job.json", text)
    capped = cluster.spawn("prlimit", "--data=50000000", "smcluster", "run", job).finish(2)
    assert "job.json" in capped.stderr and cause in capped.stderr


def test_bad_flags(cluster):
    script = cluster.script()
    assert "missing.py" in cluster.refusal("missing.py")
    assert "did you mean --hosts?" in cluster.refusal(script, "--hots", 2)
    assert "KEY=VALUE" in cluster.refusal(script, "--hp", "x")
    assert "1 to 2" in cluster.refusal(script, "--hosts", 2, "--host-order", "1,1")
    assert "torch_distributed?" in cluster.refusal(script, "--distribution", "torch-distributed")
    message = cluster.refusal(script, "--hosts", 2000, "--distribution", "mpi", "--dry-run")
    assert "SM_TRAINING_ENV" in message and "131072" in message


def test_files_as_people_save_them(cluster):
    cluster.script("report(json.loads(os.environ['SM_HPS']))")
    values = {"lr": 1e-5, "epochs": 3, "amp": True, "layers": [1, 2]}
    text = json.dumps(json.loads(cluster.job("2", HyperParameters=values).read_text()), indent=2)
    job = cluster.write("job.json", "\ufeff" + text.replace("\n", "\r\n"))
    assert cluster.run(job).reports == {"algo-1": values, "algo-2": values}


def test_an_unknown_type_runs_with_given_counts(cluster):
    flags = ["--instance-type", "ml.p9.huge", "--gpus", 3, "--cpus", 5, "--dry-run"]
    env = cluster.run(cluster.script(), *flags).hosts["algo-1"]["runner"]["env"]
    assert (env["SM_NUM_GPUS"], env["SM_NUM_CPUS"]) == ("3", "5")


def test_a_described_job_replays_from_its_archive(cluster):
    archive = cluster.write("s3/bucket/source/sourcedir.tar.gz")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(FIXTURES / "hello/train.py", "train.py")
    job = cluster.job(
        2,
        HyperParameters={"sagemaker_submit_directory": '"s3://bucket/source/sourcedir.tar.gz"'},
        TrainingJobArn="arn:aws:sagemaker:us-east-1:000000000000:training-job/job",
        TrainingJobStatus="Failed",
        FailureReason="AlgorithmError",
        FieldOfTheFuture={},
    )
    assert cluster.run(job).archive("model") == {"sum.txt": b"3\n"}


@pytest.mark.parametrize("kind", ["parent", "absolute", "link"])
def test_an_archive_cannot_write_outside_its_folder(cluster, kind):
    target = cluster.scratch / "escaped"
    name = {"parent": "../../escaped", "absolute": str(target), "link": "out/escaped"}[kind]
    with tarfile.open(cluster.write("source.tar.gz"), "w:gz") as tar:
        link = tarfile.TarInfo("out")
        link.type, link.linkname = tarfile.SYMTYPE, str(cluster.scratch)
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(name), io.BytesIO())
    assert "source.tar.gz" in cluster.refusal("train.py", "--source-dir", "source.tar.gz")
    assert not target.exists()


def test_a_printed_job_runs_like_its_flags(cluster):
    flags = ["--hosts", 2, "--distribution", "multi_worker_mirrored_strategy", "--hp", "a=1"]
    printed = cluster.run(cluster.script(), *flags, "--print-job")
    assert not printed.out.exists()
    from_file = cluster.run(cluster.write("elsewhere/job.json", printed.stdout), "--dry-run")
    from_flags = cluster.run(cluster.script(), *flags, "--dry-run")
    assert "TF_CONFIG" in from_file.hosts["algo-2"]["runner"]["env"]
    cluster.command("diff", from_file.out, from_flags.out)


def test_flags_override_a_file(cluster):
    cluster.script()
    job = cluster.job(1, HyperParameters={"a": "1", "sagemaker_mpi_enabled": "true"})
    result = cluster.run(
        job, "--hosts", 2, "--hp", "a=2", "--distribution", "torch_distributed", "--dry-run"
    )
    argv = result.hosts["algo-2"]["runner"]["argv"]
    assert (argv[0], argv[-2:]) == ("torchrun", ["-a", "2"])


def test_the_source_never_includes_runs(cluster):
    script = cluster.script("report(sorted(os.listdir('.')))")
    for out in ("first", "second", "second"):
        assert cluster.run(script, out=script.parent / out).reports == {"algo-1": ["train.py"]}


def test_out_replaces_only_an_earlier_run(cluster):
    precious = cluster.write("mine/record.json", "precious")
    for out in (precious, precious.parent):
        assert "not an earlier run" in cluster.run(cluster.script(), out=out, code=2).stderr
    assert precious.read_text() == "precious"

    first = cluster.run(cluster.script("Path('/opt/ml/model/m').touch()"))
    (first.out / "notes.txt").write_text("mine")
    reused = ["--channel", f"old={first.out}/hosts/algo-1/model"]
    assert "lies in --out" in cluster.run(cluster.script(), *reused, out=first.out, code=2).stderr
    running = cluster.start(cluster.script("print('up'); signal.pause()"), out=first.out)
    running.read_until("up")
    assert not (first.out / "model.tar.gz").exists()
    assert (first.out / "notes.txt").read_text() == "mine"
    assert "in use" in cluster.run(cluster.script(), out=first.out, code=2).stderr


def test_training_compiler_rules_refuse_flags_and_only_warn_for_a_file(cluster):
    script = cluster.script()
    assert "ml.c5.xlarge is not supported" in cluster.refusal(
        script, "--training-compiler", "--instance-type", "ml.c5.xlarge"
    )
    job = cluster.job(HyperParameters={"sagemaker_training_compiler_enabled": "true"})
    assert cluster.run(job).warnings == ["training-compiler"]
    xla = [
        "--training-compiler",
        "--instance-type",
        "ml.p4d.24xlarge",
        "--distribution",
        "pytorchxla",
        "--dry-run",
    ]
    image = "huggingface-pytorch-trcomp-training:{}-transformers4.21.1-gpu-py38"
    assert cluster.run(script, *xla, "--image", image.format("1.11.0")).warnings == []
    assert "1.11" in cluster.refusal(script, *xla, "--image", image.format("1.10.2"))
    assert "1.11" in cluster.refusal(script, *xla, "--framework-version", "1.9")


def test_help_version_json_and_show(cluster):
    assert "Examples:" in cluster.command("run", "--help").stdout
    assert cluster.command("--version").stdout.startswith("smcluster 0.")
    result = cluster.run(FIXTURES / "hello/job.json", "--json")
    assert json.loads(result.stdout) == result.record
    assert "algo-1 | I sent 1" in result.stderr
    assert "MASTER_ADDR=algo-1" in cluster.command("show", result.out).stdout
    assert "record.json" in cluster.command("show", cluster.home, code=2).stderr


def test_completion_offers_every_flag(cluster):
    completion = FIXTURES.parent / "packaging/smcluster.bash"
    ask = f'. "{completion}"; COMP_WORDS=(smcluster run --is); COMP_CWORD=2; _smcluster; echo "${{COMPREPLY[@]}}"'
    assert cluster.spawn("bash", "-c", ask).finish().stdout == "--isolation\n"


def test_implied_source_holds_what_the_job_needs(cluster):
    cluster.script("import loader; report(sorted(os.listdir()))")
    cluster.write("src/loader/__init__.py")
    cluster.write("src/images/1.png")
    job = cluster.write(
        "src/job.json",
        '{"AlgorithmSpecification": {"ContainerEntrypoint": ["python3", "train.py"]}}',
    )
    result = cluster.run(job, "--channel", "a=src/loader", "--channel", "b=src/images")
    assert result.reports == {"algo-1": ["job.json", "loader", "train.py"]}


def test_entry_points_that_break_on_aws_are_explained(cluster):
    assert cluster.run(cluster.write("src/t.sh", "#!/bin/sh\r\n"), code=1).warnings == [
        "crlf-script"
    ]
    assert cluster.run(cluster.script(name="t r.py"), code=1).warnings == ["argument-changed"]


def test_secrets_leave_no_trace_by_other_ways(cluster):
    cluster.script("print(sys.argv)")
    cluster.write("src/.env", "KEY=dotenv-secret")
    job = cluster.write(
        "src/job.json",
        '{"HyperParameters": {"sagemaker_program": "train.py", "hub_token": "filed-secret"}}',
    )
    flags = [
        "--hp",
        "hub_token=algo",
        "--hp",
        "password=a$$expanded-secret",
        "--env",
        "INDEX=https://u:url-secret@host",
    ]
    result = cluster.run(job, *flags, "--framework", "pytorch")
    assert not [
        path for path in result.out.rglob("*") if path.is_file() and "-secret" in path.read_text()
    ]
    assert (list(result.hosts), result.warnings) == (["algo-1"], ["argument-changed"])


def test_an_empty_value_is_refused_for_every_option(cluster):
    script = cluster.script()
    options = re.findall(r"^  (--[a-z-]+) [A-Z\d]", cluster.command("run", "--help").stdout, re.M)
    assert len(options) > 25
    for option in options:
        for flags in ([option, ""], [f"{option}="]):
            assert f"{option} is empty" in cluster.refusal(script, *flags, "--strict")
    assert "--out is empty" in cluster.command("serve", "--out", "", "--", "true", code=2).stderr


def test_code_below_a_folder_of_data_is_kept(cluster):
    script = cluster.script("import data.loaders.csv, out.tools.fix; report(os.listdir('data'))")
    for name in ("data/loaders/csv.py", "data/a.csv", "out/tools/fix.py"):
        cluster.write(f"src/{name}")
    (script.parent / "gone.py").symlink_to("nowhere")
    result = cluster.run(script, "--channel", "d=src/data", "--output-path", "src/out")
    assert result.reports == {"algo-1": ["loaders"]}
    assert "leaves out the data in data (channel d), gone.py (a broken link)" in result.stdout


def test_a_module_as_entry_point_brings_its_folder(cluster):
    cluster.script("report(1)", "tool/main.py")
    job = {"AlgorithmSpecification": {"ContainerEntrypoint": ["python3", "-m", "tool.main"]}}
    assert cluster.run(cluster.write("src/job.json", json.dumps(job))).reports == {"algo-1": 1}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--out", "src"], "not an earlier run"),
        (["--out", "locked/run"], "not a folder that you can write"),
        (["--junit", "locked/j.xml"], "not a folder that you can write"),
        (["--isolation", "loopback", "--fault", "cut"], "cannot take a host off"),
        (["--channel", "d=secret"], "make it readable"),
        (["--checkpoints", "secret"], "make it readable"),
    ],
)
def test_check_refuses_all_that_a_run_refuses(cluster, flags, cause):
    cluster.write("locked/f").parent.chmod(0o555)
    cluster.write("secret/f").chmod(0)
    for check in ([], ["--check"]):
        assert cause in cluster.refusal(cluster.script(), *flags, *check)
    assert not cluster.run(cluster.script(), "--check").out.exists()

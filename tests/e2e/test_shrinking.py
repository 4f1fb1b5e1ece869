"""Options that make a production job small enough for a test."""

import json


def test_until_ends_the_job_as_a_success(cluster):
    script = cluster.script("""
        meet()
        Path("/opt/ml/model", HOST).touch()
        meet(7001)
        print("step 1\\nstep 2")
        signal.pause()
    """)
    flags = ["--hosts", 2, "--until", "log:step [2-9]", "--grace", "1h", "--strict"]
    result = cluster.run(script, *flags, "--expect", "expected.json", "--update")
    assert (result.record["status"], result.record["ended_by"]) == ("Completed", "log:step [2-9]")
    assert sorted(result.archive("model")) == ["algo-1", "algo-2"]
    assert "exit_code" not in (cluster.folder / "expected.json").read_text()


def test_until_hides_no_failure_and_no_silence(cluster):
    assert (
        cluster.run(cluster.script("exit(3)"), "--until", "log:step", code=1).record["ended_by"]
        is None
    )
    assert cluster.run(cluster.script(), "--until", "log:step").warnings == ["until-not-reached"]
    assert "write log:REGEX" in cluster.refusal(cluster.script(), "--until", "step")


def test_an_image_of_ones_own_takes_its_framework_from_the_switches(cluster):
    cluster.script()
    for switch, more, framework in (
        ("torch_distributed", {}, "pytorch"),
        ("distributed_dataparallel", {"model_dir": "/opt/ml/model"}, "tensorflow"),
        ("mpi", {}, "generic"),
    ):
        values = {f"sagemaker_{switch}_enabled": "true", **more}
        arn = "arn:aws:sagemaker:us-east-1:000000000000:training-job/job"
        image = {"TrainingImage": "team:1"}
        job = cluster.job(AlgorithmSpecification=image, HyperParameters=values, TrainingJobArn=arn)
        assert cluster.run(job, "--dry-run").record["framework"] == framework


def test_every_value_of_a_metric_is_kept(cluster):
    cluster.script("print('loss=2\\nloss=1')")
    algorithm = {
        "TrainingImage": "any",
        "MetricDefinitions": [{"Name": "loss", "Regex": "loss=(.*)"}],
    }
    lines = (
        cluster.run(cluster.job(AlgorithmSpecification=algorithm)).out / "metrics.jsonl"
    ).read_text()
    assert [json.loads(line)["value"] for line in lines.splitlines()] == [2, 1]

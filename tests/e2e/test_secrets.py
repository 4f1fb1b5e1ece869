"""Nothing in a run's folder holds a secret, and masking changes no result."""

import json
import re
import signal

import pytest
from harness import eventually


def leaks(result):
    files = [path for path in result.out.rglob("*") if path.is_file()]
    texts = [path.read_text(errors="replace") for path in files] + [result.stdout]
    return {found for text in texts for found in re.findall(r"SEKRET_\w+", text)}


def test_secrets_of_every_form_stay_out_of_the_runs_folder(cluster):
    cluster.write("src/secrets.env", "export WANDB_API_KEY='SEKRET_a' # mine\r\n")
    cluster.write("src/config/key.pem", "SEKRET_b")
    script = cluster.script("""
        print(os.environ, sys.argv, Path("secrets.env").read_text())
        Path("notes").write_text(os.environ["HF_KEY"])
        os.rename("config/key.pem", "moved.pem")
    """)
    variables = [
        "REPO=https://SEKRET_c@github.com/a/b",
        "HF_KEY=SEKRET_d",
        "API_KEY_WANDB=SEKRET_e",
        "CONN=Server=x;Password=SEKRET_f;Port=1",
        "DATA=https://host/file?version=1&token=SEKRET_g",
        "HEADER=Authorization: Bearer SEKRET_h",
        'SETTINGS={"db": {"password": "SEKRET_i"}}',
    ]
    flags = [word for each in variables for word in ("--env", each)]
    result = cluster.run(script, *flags, "--hp", "sort_key=length", "--hp", "pad_token=PADDING")
    assert leaks(result) == set()
    assert "'--pad_token', 'PADDING', '--sort_key', 'length'" in result.stdout


def test_the_run_keeps_only_the_code_that_the_job_wrote_or_changed(cluster):
    cluster.write("src/deep/kept-out.txt", "same")
    cluster.write("src/edited.txt", "before")
    script = cluster.script("Path('edited.txt').write_text('after!'); Path('new.log').touch()")
    code = cluster.run(script).out / "hosts/algo-1/code"
    assert sorted(path.name for path in code.rglob("*")) == ["edited.txt", "new.log"]


def test_inherited_secrets_are_masked_after_sigkill(cluster):
    cluster.env["PIP_INDEX_URL"] = "https://user:SEKRET_a@index.invalid/simple"
    cluster.write("src/.env.local", "ANYTHING=SEKRET_b")
    script = cluster.script("env > /opt/ml/output/env; echo up; exec sleep 1000", "train.sh")
    job = cluster.start(script)
    job.read_until("up")
    job.process.send_signal(signal.SIGKILL)
    result = job.finish(-9)
    eventually((result.out / "record.json").exists)
    assert leaks(result) == set()


@pytest.mark.once
def test_metrics_triggers_and_findings_read_the_unmasked_text(cluster):
    secret = ["--env", "DB_PASSWORD=1234"]
    cluster.script("print('loss=0.12345')")
    job = cluster.job(
        AlgorithmSpecification={"MetricDefinitions": [{"Name": "loss", "Regex": "loss=([0-9.]+)"}]}
    )
    expected = cluster.write(
        "e.json", json.dumps({"metrics": {"loss": {"value": {"$below": 0.1}}}})
    )
    result = cluster.run(job, *secret, "--expect", expected, code=1)
    assert result.record["metrics"]["loss"]["value"] == 0.12345
    assert "loss=0.***5" in result.stdout

    waits = cluster.script("print('step 12345'); signal.pause()")
    assert cluster.run(waits, *secret, "--fault", r"kill@log:step \d{5}", code=1).warnings == []

    reads = cluster.script("HOST == 'algo-1' and Path('f1234').touch(); meet(); open('f1234')")
    (finding,) = cluster.run(reads, *secret, "--hosts", 2, code=1).findings("file-on-other-host")
    assert "/opt/ml/code/f*** is on algo-1" in finding["message"]

"""The stand-in gives a real GPU's answers, under the oldest PyTorch, a CPU build and the newest."""

import json

import pytest
from harness import ROOT, test_environment

PROBES = ROOT / "tests/gpu_probes"


def expected_answer(probe, torch_version):
    release = tuple(map(int, torch_version.split(".")[:2]))
    if probe.get("error") == "AcceleratorError" and release < (2, 8):
        return "RuntimeError"  # Its base class.
    return probe.get("value") or probe["error"]


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("environment", ["oldtorch", "frameworks", "cuda"])
def test_answers(cluster, offline, environment, ranks):
    cluster.activate(test_environment(environment))
    text = "".join(path.read_text() for path in sorted(PROBES.glob("*.jsonl")))
    probes = [probe for probe in map(json.loads, text.splitlines()) if probe["ranks"] == ranks]
    assert len({probe["name"] for probe in probes}) == len(probes)
    flags = ["--hosts", ranks, "--instance-type", "ml.p5en.48xlarge", "--gpus", 1]
    flags += ["--distribution", "torch_distributed"]
    flags += ["--hp", f"probes={cluster.write('probes.jsonl', text)}"]
    result = cluster.run(PROBES / "ask.py", *flags)
    report = result.reports[f"rank-{ranks - 1}"]
    expected = {probe["name"]: expected_answer(probe, report["torch"]) for probe in probes}
    assert report["answers"] == expected, result.stdout

"""What AWS's launchers were recorded to start for 56 jobs."""

import gzip
import json
import re

import pytest
from harness import ROOT

with gzip.open(ROOT / "tests/launcher-vectors.jsonl.gz") as lines:
    VECTORS = [json.loads(line) for line in lines]


def with_placeholders(word):
    word = re.sub(r"^/.*/python[\d.]*$", "{python}", word)
    return "LD_PRELOAD={library}" if word.startswith("LD_PRELOAD=") else word


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
def test_vector(cluster, vector):
    for name in vector["files"]:
        cluster.write(f"src/{name}")
    for channel in vector["job"].get("InputDataConfig", []):
        cluster.write(f"s3/bucket/{channel['ChannelName']}/part")
    flags = [
        cluster.write("job.json", json.dumps(vector["job"])),
        "--dry-run",
        "--source-dir",
        "src",
    ]
    if vector["host_order"]:
        flags += ["--host-order", ",".join(map(str, vector["host_order"]))]
    if any("fails" in host for host in vector["hosts"].values()):
        reason = {"xla-without-gpus": "GPU", "torchrun-shell-entry": "a .py entry point"}[
            vector["name"]
        ]
        assert reason in cluster.refusal(*flags)
        return

    hosts = cluster.run(*flags).hosts
    for name, wanted in vector["hosts"].items():
        runner = hosts[name]["runner"]
        argv = runner["argv"] and [with_placeholders(word) for word in runner["argv"]]
        assert (runner["kind"], argv) == (wanted["kind"], wanted["argv"])
        assert {variable: runner["env"].get(variable) for variable in wanted["env"]} == wanted[
            "env"
        ]
        extra = (
            runner["env"].keys()
            - wanted["env"].keys()
            - vector["job"].get("Environment", {}).keys()
        )
        assert not [
            x
            for x in extra - {"SM_DLC_TORCH_VERSION"}
            if re.match("SM_|TF_|MASTER_|NCCL_|XRT_|FI_", x)
        ]

"""Times `docker compose up` for 2 and 16 hosts, and SDK Local Mode's fit(), and prints the seconds.

It starts an engine of its own, so it needs root and new network and mount namespaces.
"""

import contextlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import sdk
from measure import medians, seconds, write

QUIET = subprocess.DEVNULL


def import_image() -> None:
    libraries = re.findall(r"/\S+", subprocess.check_output(["ldd", "/bin/true"], text=True))
    write("bin/train", Path("/bin/true").read_bytes()).chmod(0o755)
    seconds(["tar", "chf", "image.tar", "/bin/true", "bin/train", *libraries], stderr=QUIET)
    seconds(["docker", "import", "image.tar", "empty"])


def up(hosts: int) -> float:
    names = [f"algo-{number + 1}" for number in range(hosts)]
    services = {
        name: {
            "image": "empty",
            "command": "/bin/true",
            "networks": {"local": {"aliases": [name]}},
            "volumes": [f"./{name}:/opt/ml"],
        }
        for name in names
    }
    write(
        "compose.json", json.dumps({"services": services, "networks": {"local": {"name": "local"}}})
    )
    compose = ["docker-compose", "-p", "job", "-f", "compose.json"]
    duration = seconds([*compose, "up", "--abort-on-container-exit"], stderr=QUIET)
    seconds([*compose, "rm", "-f"], stderr=QUIET)
    return duration


with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, contextlib.chdir(folder):
    # The engine and containerd keep files in these, whatever they are told.
    for covered in ("/run", "/opt", "/etc/docker"):
        if Path(covered).exists():
            seconds(["mount", "-t", "tmpfs", "tmpfs", covered])
    seconds(["ip", "link", "set", "lo", "up"])
    os.environ["DOCKER_HOST"] = f"unix://{folder}/socket"
    settings = {
        "iptables": False,
        "data-root": f"{folder}/data",
        "deprecated-key-path": f"{folder}/key.json",
    }
    words = [
        "dockerd",
        "--config-file",
        str(write("daemon.json", json.dumps(settings))),
        "-H",
        os.environ["DOCKER_HOST"],
    ]
    with open("engine.log", "w") as log, subprocess.Popen(words, stdout=log, stderr=log) as engine:
        try:
            while subprocess.run(["docker", "info"], stdout=QUIET, stderr=QUIET).returncode != 0:
                assert engine.poll() is None, Path("engine.log").read_text()
            import_image()
            up(1)
            small, large = medians(5, lambda: up(2), lambda: up(16))
            (fit,) = medians(5, lambda: sdk.time_in_process([], "v2-local", 0)["call"])
            print(json.dumps({"2": small, "16": large, "fit": fit}))
        finally:
            engine.terminate()

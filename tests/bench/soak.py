"""Runs many unruly jobs at once, kills some at random moments, and checks what is left."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import KINDS, PROGRAM

SCRIPTS = {
    "quiet": "true",
    "fails": "echo failing >&2; exit 3",
    "saves": "head -c 3000000 /dev/urandom > /opt/ml/model/$HOSTNAME",
    "daemonises": "setsid -f sh -c 'trap \"\" TERM HUP; while sleep 1; do :; done'",
    "forks": "for i in 1 2 3 4 5 6 7 8; do (setsid -f sleep 600 &); done; sleep 0.1",
    "ignores-signals": "trap '' TERM INT HUP; sleep 600",
    "binary": "head -c 2000000 /dev/urandom",
    "endless-line": "while printf %01000d 0; do :; done",
    "wrecks-input": "cd /opt/ml/input/data/c; echo x >> large; rm small; mkdir -m 0 locked",
    "fills-disk": "head -c 40000000 /dev/zero > /opt/ml/model/large",
}
ENDLESS = ("ignores-signals", "endless-line")
SIGNALS = (None, signal.SIGINT, signal.SIGTERM, signal.SIGKILL)


def run_job(folder: Path, small_disk: Path, seed: int) -> str:
    """Returns how the job ended; raises if smcluster misbehaved."""
    rng = random.Random(seed)
    name = rng.choice(list(SCRIPTS))
    reader = rng.choice(["reads", "reads", "closes", "is stuck"])
    sent = rng.choice(SIGNALS[1:] if reader == "is stuck" else SIGNALS)
    out = (small_disk if name == "fills-disk" else folder / "runs") / str(seed)
    words = [
        PROGRAM,
        "run",
        folder / f"in/src/{name}.sh",
        "--out",
        out,
        "--channel",
        f"c={folder}/in/data",
    ]
    words += ["--hosts", rng.randint(1, 4), "--isolation", rng.choice(KINDS), "--grace", "50ms"]
    words += ["--timeout", "300ms" if name in ENDLESS else "60s"]
    few_files = rng.random() < 0.1
    if few_files:
        words = ["prlimit", f"--nofile={rng.randint(8, 80)}", *words]
    process = subprocess.Popen(
        [str(word) for word in words],
        stdout=subprocess.DEVNULL if reader == "reads" else subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={"PATH": "/usr/bin:/bin", "TMPDIR": f"{folder}/tmp", "LC_SOAK": str(folder)},
        start_new_session=True,
    )
    with process:
        if process.stdout and reader == "closes":
            process.stdout.close()
        if sent:
            time.sleep(rng.random() ** 2 * 0.4)
            rng.choice([os.kill, os.killpg])(process.pid, sent)
        try:
            code = process.wait(timeout=120)
        finally:
            process.kill()
        errors = process.stderr.read() if process.stderr else b""
    allowed = {1} if name in ("fails", *ENDLESS) else {0}
    allowed |= {1, 3} if name == "fills-disk" or few_files else set()
    allowed |= {128 + sent, -sent} if sent else set()
    assert code in allowed, (
        f"seed {seed}: {name}, reader {reader}, sent {sent}: exit {code} {errors!r}"
    )
    if name == "fills-disk":
        subprocess.run(["rm", "-rf", out / "hosts"], stderr=subprocess.DEVNULL)
    elif code in (0, 1, 130, 143):
        assert (out / "record.json").exists(), f"seed {seed} left no record"
    return f"exit {code}"


def leftovers(folder: Path, small_disk: Path) -> list[str]:
    found = [str(path) for path in (folder / "tmp").iterdir()]
    found += [
        str(path)
        for root in (folder / "runs", small_disk)
        for path in root.glob("*/.smcluster-part-*")
    ]
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"LC_SOAK={folder}".encode() in (process / "environ").read_bytes():
                found.append(f"process {process.name}: {(process / 'cmdline').read_bytes()!r}")
        except OSError:
            continue
    return found


def state_of_machine(folder: Path) -> object:
    inputs = {
        path: (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in folder.glob("in/**/*")
    }
    return inputs, Path("/proc/mounts").read_text(), Path("/opt/ml").exists()


def soak(folder: Path, jobs: int, seed: int) -> None:
    small_disk = Path(os.environ["SMCLUSTER_SMALL_DISK"])
    for each in ("in/src", "in/data", "tmp"):
        (folder / each).mkdir(parents=True)
    for name, text in SCRIPTS.items():
        (folder / f"in/src/{name}.sh").write_text(text)
    (folder / "in/data/small").write_text("small")
    (folder / "in/data/large").write_bytes(random.Random(seed).randbytes(1_000_000))
    before = state_of_machine(folder)

    with ThreadPoolExecutor(8) as pool:
        endings = Counter(
            pool.map(lambda n: run_job(folder, small_disk, seed * 100_000 + n), range(jobs))
        )
    # After SIGKILL, a run's last process tidies up by itself.
    deadline = time.monotonic() + 20
    while (left := leftovers(folder, small_disk)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert not left, left
    records = [
        json.loads(path.read_text())
        for root in (folder / "runs", small_disk)
        for path in root.glob("*/record.json")
    ]
    assert state_of_machine(folder) == before, "the inputs or the mounts changed"
    print(f"{jobs} jobs ended as {dict(sorted(endings.items()))}")
    print(f"{len(records)} whole records, and nothing left behind")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args(sys.argv[1:])
    # In the background SIGINT is ignored, which jobs would inherit for their first moments.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as temporary:
        soak(Path(temporary), options.jobs, options.seed)

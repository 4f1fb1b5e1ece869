"""`smcluster serve`, around a block of this process's code."""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from smcluster import program
from smcluster.redirection import redirected
from smcluster.results import Run

# The server's command. It tells its environment, and ends as the block did, or when we die.
DEPUTY = """
import json, os, sys
print(json.dumps(dict(os.environ)), flush=True)
sys.exit(int(sys.stdin.read() or 143))
"""


class Endpoint:
    def __init__(self, url: str, folder: Path) -> None:
        self.url = url
        self.folder = folder
        self._earlier = set(folder.glob("*/record.json"))

    @property
    def runs(self) -> list[Run]:
        """The jobs that have ended, in the order in which they started."""
        records = set(self.folder.glob("*/record.json")) - self._earlier
        runs = [Run.read(record.parent) for record in records]
        return sorted(runs, key=lambda run: run.record.get("start_time") or "")


@contextlib.contextmanager
def serve(**options: Any) -> Iterator[Endpoint]:
    """Every AWS client of this process and its children goes to a local endpoint meanwhile.

    Each option is the program's, with _ for -. The block's end waits for the jobs; an exception
    stops them.
    """
    folder = Path(options.pop("out", None) or program.new_folder("serve")).absolute()
    words = [program.find(), "serve", *program.flags({**options, "out": folder})]
    given = program.environment()
    last_lines: list[str] = []
    with subprocess.Popen(
        [*words, "--", sys.executable, "-I", "-c", DEPUTY],
        env=given,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as server:
        assert server.stdin is not None and server.stdout is not None
        relay = threading.Thread(target=program.relay, args=(server.stderr, "stderr", last_lines))
        relay.start()
        try:
            served = json.loads(server.stdout.readline() or "{}")
            if served:
                with redirected(given, served):
                    yield Endpoint(served["AWS_ENDPOINT_URL"], folder)
                server.stdin.write("0")
            server.stdin.close()
            server.wait()
        finally:
            server.terminate()
            relay.join()
    program.raise_for(server.returncode, last_lines)

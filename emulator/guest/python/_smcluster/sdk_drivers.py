"""Adapts the programs that the SDKs put into a host: ModelTrainer's drivers, and @remote's."""

import json
import os
import sys
import time
import types

from _smcluster import journal
from _smcluster.imports import after_import

MPI_HANDSHAKE = "distributed_drivers.mpi_utils"


def poll_often(module_name: str) -> None:
    """A worker would look for the master's end only every 30 seconds."""

    def sleep(seconds: float) -> None:
        time.sleep(min(seconds, 0.05))

    vars(sys.modules[module_name])["time"] = types.SimpleNamespace(time=time.time, sleep=sleep)


def report_command() -> None:
    def report(command: "list[str]") -> "tuple[int, str]":
        journal.write("launch", argv=command, environment=os.environ)
        return 0, ""

    vars(sys.modules["common.utils"])["execute_commands"] = report


def skip_mpi_handshake() -> None:
    steps = vars(sys.modules[MPI_HANDSHAKE])
    for name in ("write_env_vars_to_file", "start_sshd_daemon", "bootstrap_master_node"):
        steps[name] = lambda *hosts: None
    steps["write_status_file_to_workers"] = lambda hosts: None
    steps["bootstrap_worker_node"] = lambda master: journal.write("sshd", environment=os.environ)


def stop_at_runner() -> None:
    """A dry run needs no framework. Drivers import these only to choose torchrun, and to log in."""
    torch, paramiko = types.ModuleType("torch"), types.ModuleType("paramiko")
    vars(torch)["__version__"] = "2.0"
    vars(paramiko)["client"] = types.SimpleNamespace(MissingHostKeyPolicy=object)
    sys.modules.update(torch=torch, paramiko=paramiko)
    after_import("common.utils", report_command)
    after_import(MPI_HANDSHAKE, skip_mpi_handshake)


def adapt_driver() -> None:
    ranks = os.environ.get("SMCLUSTER_PROCS_PER_HOST")
    settings = json.loads(os.environ.get("SM_DISTRIBUTED_CONFIG", "{}"))
    if ranks is not None and "process_count_per_node" in settings:
        settings["process_count_per_node"] = int(ranks)
        os.environ["SM_DISTRIBUTED_CONFIG"] = json.dumps(settings)
    if "SMCLUSTER_DRY_RUN" in os.environ:
        stop_at_runner()
    else:
        after_import(MPI_HANDSHAKE, lambda: poll_often(MPI_HANDSHAKE))


def adapt_installer() -> None:
    replacement = os.environ.get("SMCLUSTER_REQUIREMENTS")
    if replacement == "none":
        os._exit(0)
    if replacement is not None:
        sys.argv[1:] = [replacement]


def adapt_remote_bootstrap() -> None:
    """Unless it is root, as on AWS, it opens the job's folders with sudo."""
    import getpass

    getpass.getuser = lambda: "root"


def activate(script: str) -> None:
    if "/sm_drivers/distributed_drivers/" in script:
        adapt_driver()
    elif script.endswith("/sm_drivers/scripts/install_requirements.py"):
        adapt_installer()
    elif script.endswith("/bootstrap_runtime_environment.py"):
        adapt_remote_bootstrap()

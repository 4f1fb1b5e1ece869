"""Runs SageMaker training jobs on emulated hosts, by calling the program of the same name."""

from smcluster.endpoint import Endpoint, serve
from smcluster.program import CheckFailed, InputError, MachineError
from smcluster.results import Finding, Host, Rank, Run, Runner
from smcluster.running import run
from smcluster.sweeping import Sweep, Trial, sweep

__all__ = [
    "CheckFailed",
    "Endpoint",
    "Finding",
    "Host",
    "InputError",
    "MachineError",
    "Rank",
    "Run",
    "Runner",
    "Sweep",
    "Trial",
    "run",
    "serve",
    "sweep",
]

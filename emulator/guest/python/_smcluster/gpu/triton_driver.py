"""Lets libraries define Triton kernels at their import. Starting one is a limit."""

from __future__ import annotations

import sys
from typing import Any

from _smcluster.gpu import hardware, runtime
from _smcluster.gpu.limits import refusal
from _smcluster.imports import after_import

refuse_kernel = refusal("run a Triton kernel", "Choose PyTorch's own operations for this run")


class Driver:
    def get_current_device(self) -> int:
        return runtime.thread.device

    def get_active_torch_device(self) -> Any:
        return runtime.DEVICES[runtime.thread.device]

    def get_current_target(self) -> Any:
        major, minor = hardware.CAPABILITY
        return sys.modules["triton.backends.compiler"].GPUTarget("cuda", 10 * major + minor, 32)

    def get_benchmarker(self) -> Any:
        return refuse_kernel

    def __getattr__(self, name: str) -> Any:
        return refuse_kernel


def activate() -> None:
    sys.modules["triton.runtime.driver"].driver.set_active(Driver())


def install() -> None:
    after_import("triton.runtime.driver", activate)

"""Tells the record which GPUs a process has used."""

import atexit
import os
import sys

from _smcluster import journal


def report(index_on_host: int, peak_bytes: "int | None" = None) -> None:
    peak = "" if peak_bytes is None else peak_bytes
    journal.write("gpu", os.getpid(), os.getppid(), index_on_host, peak)


def report_real_peaks() -> None:
    cuda = sys.modules["torch"].cuda
    if not cuda.is_initialized():
        return
    for index in range(cuda.device_count()):
        peak = cuda.max_memory_allocated(index)
        if peak > 0:
            report(index, peak)


def watch_real_gpus() -> None:
    atexit.register(report_real_peaks)

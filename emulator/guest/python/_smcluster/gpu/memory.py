"""Counts each GPU's memory, and tells the record."""

from __future__ import annotations

import atexit

import torch

from _smcluster import gpu_use
from _smcluster.gpu import hardware, runtime

BLOCK = 512  # PyTorch's allocator rounds each size up to this.


class Gpu:
    def __init__(self, index: int) -> None:
        self.index = index
        self.capacity = hardware.MEMORY
        self.allocated = 0
        self.peak = 0  # The script may reset this one.
        self.highest = 0
        self.reported = -1

    def require_room(self, size: int) -> None:
        if self.allocated + size <= self.capacity:
            return
        raise torch.cuda.OutOfMemoryError(
            f"CUDA out of memory. Tried to allocate {in_units(size)}. GPU {self.index} has a total "
            f"capacity of {in_units(hardware.MEMORY)} of which "
            f"{in_units(self.capacity - self.allocated)} is free."
        )

    def take(self, size: int) -> None:
        if self.allocated + size > self.peak or self.reported < 0:
            self.require_room(size)
            self.peak = self.allocated + size
            self.highest = max(self.highest, self.peak)
            # Often enough for a rank that is killed, and seldom enough for the journal.
            if self.highest > self.reported * 1.1:
                self.report()
        self.allocated += size

    def report(self) -> None:
        self.reported = self.highest
        gpu_use.report(runtime.initialize()[self.index], self.highest)


GPUS = [Gpu(index) for index in range(hardware.COUNT)]


class Allocation:
    """The label of a storage on a GPU. It gives the memory back when the storage goes."""

    __slots__ = ("gpu", "index", "size")

    def __init__(self, index: int, size: int) -> None:
        self.index, self.gpu, self.size = index, GPUS[index], 0
        self.resize(size)

    def resize(self, size: int) -> None:
        size = -(-size // BLOCK) * BLOCK
        self.gpu.take(size - self.size)
        self.size = size

    def __del__(self) -> None:
        self.gpu.allocated -= self.size


def in_units(size: int) -> str:
    return f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.2f} MiB"


@atexit.register
def report_peaks() -> None:
    for gpu in GPUS:
        if 0 <= gpu.reported < gpu.highest and runtime.is_initialized():
            gpu.report()

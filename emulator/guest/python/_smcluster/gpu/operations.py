"""Runs an ordinary operation on the processor, as if on the device of its arguments."""

from __future__ import annotations

import math
import re
from typing import Any, Sequence

import torch
from torch import Tensor

from _smcluster.gpu import memory, mixing, precision, randomness, runtime
from _smcluster.gpu.limits import limit
from _smcluster.gpu.placement import PINNED, index_of, place, storage_of
from _smcluster.gpu.runtime import CPU, HOST, process
from _smcluster.patching import Function

# Their tensor arguments are only numbers.
FACTORIES = frozenset(
    """arange empty empty_strided eye full linspace logspace ones rand randint randn randperm
    scalar_tensor zeros""".split()
)
FROM_DATA = frozenset({"tensor", "as_tensor", "asarray"})
SIZED_FACTORIES = frozenset({"empty", "full", "ones", "rand", "randn", "zeros"})


def of_nothing(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    out = kwargs.get("out")
    return HOST if out is None else index_of(out)


def of_data(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    return index_of(args[0]) if args and isinstance(args[0], Tensor) else HOST


def require_room(index: int, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
    """Before the processor fills what no GPU could hold."""
    shape = kwargs.get("size") or (args[0] if args and isinstance(args[0], (list, tuple)) else args)
    if all(isinstance(length, int) for length in shape):
        dtype = kwargs.get("dtype") or torch.get_default_dtype()
        memory.GPUS[index].require_room(math.prod(shape) * getattr(dtype, "itemsize", 1))


def recover(error: RuntimeError, index: int, name: str, kernel: Function) -> Function:
    """Another way to run what the processor could not."""
    wanted = re.search(r"DefaultCPUAllocator: .* allocate (\d+) bytes", str(error))
    if wanted:
        memory.GPUS[index].require_room(int(wanted[1]))
        size = memory.in_units(int(wanted[1]))
        way_round = "Use a smaller model or batch for this run"
        raise limit(f"find {size} more of this machine's memory", way_round) from error
    if re.search("not implemented for '(Half|BFloat16)'", str(error)) and not name.endswith("_"):
        return precision.in_float32(kernel)
    raise error


def operation(function: Function, name: str, locate: mixing.Locate | None = None) -> Function:
    is_factory = name in FACTORIES or name in FROM_DATA
    if is_factory:
        locate = of_data if name in FROM_DATA else of_nothing
    find_device = locate or mixing.locator_for(name)
    kernel = precision.as_on_gpu(name, function)
    is_random = randomness.is_random(name)

    def run_on(index: int, args: Any, kwargs: dict[str, Any]) -> Any:
        runtime.thread.operating_on = index
        if index == HOST:
            if is_random:
                randomness.require_host_generator(kwargs)
            return function(*args, **kwargs)
        if process.is_bad_fork:
            raise runtime.CudaError("CUDA error: initialization error")
        try:
            if is_random:
                return randomness.draw(index, kernel, args, kwargs)
            return kernel(*args, **kwargs)
        except RuntimeError as error:
            return recover(error, index, name, function)(*args, **kwargs)

    def create(args: Any, kwargs: dict[str, Any]) -> Any:
        device, pins = kwargs.get("device"), kwargs.pop("pin_memory", False)
        index = find_device(args, kwargs) if device is None else runtime.gpu_named(device)
        if index != HOST and device is not None:
            kwargs["device"] = CPU
        if index != HOST and name in SIZED_FACTORIES:
            require_room(index, args, kwargs)
        result = run_on(index, args, kwargs)
        if name in FROM_DATA and index != of_data(args, kwargs):
            result = (
                result.clone() if name != "tensor" else result
            )  # It may share the data's memory.
        if pins and index != HOST:
            raise RuntimeError("Only dense CPU tensors can be pinned")
        if pins:
            storage_of(result).smcluster_label = PINNED
        return place(result, index)

    def handle(*args: Any, **kwargs: Any) -> Any:
        if kwargs and ("device" in kwargs or "pin_memory" in kwargs):
            return create(args, kwargs)
        index = find_device(args, kwargs)
        return place(run_on(index, args, kwargs), index)

    return handle


def view(function: Function) -> Function:
    """It shares its tensor's label, unless that is a DTensor, which may have to copy."""

    def handle(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return result if type(result) is Tensor else place(result, mixing.of_first(args, kwargs))

    return handle


def over_lists(function: Function, name: str) -> Function:
    """For _foreach_ and _fused_ operations, where each place in the lists has its own device."""

    def handle(*args: Any, **kwargs: Any) -> Any:
        lists = [
            each
            for each in args
            if isinstance(each, (list, tuple)) and each and isinstance(each[0], Tensor)
        ]
        if name == "_foreach_copy_":
            return function(*args, **kwargs)
        indices = [mixing.common_device(together) for together in zip(*lists)]
        results = function(*args, **kwargs)
        if isinstance(results, (list, tuple)) and not name.endswith("_"):
            for result, index in zip(results, indices):
                place(result, index)
        return results

    return handle


def group_by_device_and_dtype(lists: Any, with_indices: bool = False) -> Any:
    """PyTorch's own would see only the processor."""
    groups: dict[Any, tuple[list[list[Any]], list[int]]] = {}
    with torch._C.DisableTorchFunction():
        for position, first in enumerate(lists[0]):
            index = index_of(first)
            key = (first.device if index == HOST else runtime.DEVICES[index], first.dtype)
            if key not in groups:
                groups[key] = ([[] for _ in lists], [])
            members, positions = groups[key]
            for member, tensors in zip(members, lists):
                if tensors:
                    member.append(tensors[position])
            if with_indices:
                positions.append(position)
    return groups

"""The rest of torch.cuda, torch.accelerator and torch.backends."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
from typing import Any

import torch

from _smcluster.gpu import hardware, memory, runtime, streams
from _smcluster.gpu.limits import refusal
from _smcluster.patching import Function, constant, replace, wraps

# For a build without CUDA: those of PyTorch 2.9 on PyPI.
CUDA_VERSION, CUDNN_VERSION, NCCL_VERSION = "12.8", 91002, (2, 27, 5)
LEGACY_TYPES = (
    "BFloat16",
    "Bool",
    "Byte",
    "Char",
    "Double",
    "Float",
    "Half",
    "Int",
    "Long",
    "Short",
)


@dataclasses.dataclass(frozen=True)
class DeviceProperties:
    uuid: str
    name: str = hardware.NAME
    major: int = hardware.CAPABILITY[0]
    minor: int = hardware.CAPABILITY[1]
    total_memory: int = hardware.MEMORY
    multi_processor_count: int = hardware.PROCESSORS
    warp_size: int = 32
    is_integrated: int = 0
    is_multi_gpu_board: int = 0


def get_device_properties(device: Any = None) -> DeviceProperties:
    gpus, index = runtime.initialize(), runtime.index_in(device)
    if not 0 <= index < len(gpus):
        raise AssertionError("Invalid device id")
    return DeviceProperties(uuid=f"00000000-0000-0000-0000-{gpus[index]:012}")


def set_device(device: Any) -> None:
    if isinstance(device, (str, torch.device)) and torch.device(device).index is None:
        raise ValueError(
            f"Expected a torch.device with a specified index or an integer, but got:{device}"
        )
    runtime.exchange_device(runtime.index_in(device))


def synchronize(device: Any = None) -> None:
    runtime.checked(runtime.index_in(device))


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return including_emulation or hardware.CAPABILITY >= (8, 0)


def gpu_at(device: Any = None) -> memory.Gpu:
    return memory.GPUS[runtime.checked(runtime.index_in(device))]


def memory_stats(device: Any = None) -> dict[str, int]:
    """PyTorch's other questions about memory go through this one."""
    stats: dict[str, int] = collections.defaultdict(int)
    if runtime.is_initialized():
        gpu = gpu_at(device)
        for kind in ("allocated", "reserved", "active", "requested"):
            stats[f"{kind}_bytes.all.current"] = gpu.allocated
            stats[f"{kind}_bytes.all.peak"] = gpu.peak
    return stats


def mem_get_info(device: Any = None) -> tuple[int, int]:
    return hardware.MEMORY - gpu_at(device).allocated, hardware.MEMORY


def reset_peak_memory_stats(device: Any = None) -> None:
    gpu = gpu_at(device)
    gpu.peak = gpu.allocated


def set_per_process_memory_fraction(fraction: float, device: Any = None) -> None:
    gpu = gpu_at(device)
    gpu.capacity = int(fraction * hardware.MEMORY)
    gpu.peak = min(gpu.peak, gpu.capacity)


def memory_summary(device: Any = None, abbreviated: bool = False) -> str:
    gpu = gpu_at(device)
    return f"Allocated: {memory.in_units(gpu.allocated)}, peak: {memory.in_units(gpu.peak)}\n"


class LegacyType(type):
    """torch.cuda.FloatTensor and its kin."""

    on_host: Any

    def __call__(cls, *args: Any, device: Any = None) -> Any:
        args = tuple(each.cpu() if isinstance(each, torch.Tensor) else each for each in args)
        return cls.on_host(*args).cuda(device)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, cls.on_host) and value.is_cuda


def set_default_tensor_type(original: Function, kind: Any) -> None:
    name = kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}"
    original(name.replace(".cuda.", ".") if ".cuda." in name else kind)
    torch.set_default_device("cuda" if ".cuda." in name else None)


def install_legacy_types() -> None:
    for name in (f"{kind}Tensor" for kind in LEGACY_TYPES):
        on_host = getattr(torch, name)
        fields = {"__module__": "torch.cuda", "on_host": on_host, "dtype": on_host.dtype}
        setattr(torch.cuda, name, LegacyType(name, (), {**fields, "is_cuda": True}))
    wraps(torch, "set_default_tensor_type")(set_default_tensor_type)


MEMORY_CALLS = {
    "memory_stats": memory_stats,
    "mem_get_info": mem_get_info,
    "get_memory_info": mem_get_info,
    "reset_peak_memory_stats": reset_peak_memory_stats,
    "reset_accumulated_memory_stats": constant(None),
    "empty_cache": constant(None),
}


def install_cuda() -> None:
    replace(
        [torch.cuda, torch.cuda.memory, torch.cuda.random],
        {
            **MEMORY_CALLS,
            "is_available": runtime.is_available,
            "is_initialized": runtime.is_initialized,
            "device_count": runtime.device_count,
            "current_device": runtime.current_device,
            "set_device": set_device,
            "synchronize": synchronize,
            "get_device_properties": get_device_properties,
            "is_bf16_supported": is_bf16_supported,
            "memory_summary": memory_summary,
            "set_per_process_memory_fraction": set_per_process_memory_fraction,
            "is_current_stream_capturing": constant(False),
            "can_device_access_peer": constant(True),
            "get_arch_list": lambda: ["sm_{}{}".format(*hardware.CAPABILITY)],
            "ipc_collect": constant(None),
            "utilization": constant(0),
            "_lazy_init": runtime.initialize,
            "_is_in_bad_fork": lambda: runtime.process.is_bad_fork,
            "_exchange_device": runtime.exchange_device,
            "_maybe_exchange_device": runtime.exchange_device,
        },
    )
    no_graphs = refusal("capture a CUDA graph", "Turn graphs off for this run")
    replace([torch.cuda], {"graph_pool_handle": no_graphs, "make_graphed_callables": no_graphs})
    torch.cuda.CUDAGraph.__new__ = no_graphs
    replace([torch.cuda.nccl], {"version": constant(NCCL_VERSION), "is_available": constant(False)})
    markers = ("range_push", "range_pop", "range_start", "range_end", "mark")
    replace([torch.cuda.nvtx], dict.fromkeys(markers, constant(0)))
    replace([torch.cuda.profiler], dict.fromkeys(("start", "stop"), constant(None)))
    torch.cuda.nvtx.range = contextlib.contextmanager(lambda *args, **kwargs: iter([None]))


def install_accelerator() -> None:
    cuda = torch.device("cuda")
    torch._C._get_accelerator = constant(cuda)
    if not hasattr(torch, "accelerator"):  # Before 2.6.
        return
    replace(
        [torch._C],
        {
            "_accelerator_getAccelerator": constant(cuda),
            "_accelerator_deviceCount": runtime.device_count,
            "_accelerator_getDeviceIndex": runtime.current_device,
            "_accelerator_setDeviceIndex": runtime.exchange_device,
            "_accelerator_exchangeDevice": runtime.exchange_device,
            "_accelerator_maybeExchangeDevice": runtime.exchange_device,
            "_accelerator_getStream": streams.current_stream,
            "_accelerator_setStream": streams.set_stream,
            "_accelerator_synchronizeDevice": synchronize,
        },
    )
    if hasattr(torch.accelerator, "memory"):
        replace([torch.accelerator, torch.accelerator.memory], MEMORY_CALLS)


def install_backends() -> None:
    torch.version.cuda = torch.version.cuda or CUDA_VERSION
    torch.backends.cuda.is_built = constant(True)
    # The module hides behind an object that guards its flags.
    replace(
        [torch.backends.cudnn.m],
        {
            "is_available": constant(True),
            "version": constant(CUDNN_VERSION),
            "is_acceptable": constant(False),
        },
    )


def install() -> None:
    install_cuda()
    install_legacy_types()
    install_accelerator()
    install_backends()

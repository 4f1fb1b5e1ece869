"""Process groups that were asked of NCCL, are made with gloo, and keep the name that was asked."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import datetime
import functools
import inspect
import os
import re
import time
import types
import warnings
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from _smcluster.gpu import runtime
from _smcluster.patching import Function, constant, replace, wraps


@dataclasses.dataclass
class NcclGroup:
    takes_host_tensors: bool
    is_connected: bool = False


nccl_groups: dict[Any, NcclGroup] = {}


def gpu_backends() -> list[str]:
    return ["nccl", "smddp"] if "smddp" in dist.Backend.backend_list else ["nccl"]


def make_group(original: Function, *args: Any, **kwargs: Any) -> Any:
    call = inspect.signature(original).bind(*args, **kwargs)
    asked = call.arguments["backend"]
    parts = str(asked).lower().split(",")
    is_default = parts == ["undefined"] and runtime.device_count() > 0
    if not is_default and not any(part.split(":")[-1] in gpu_backends() for part in parts):
        call.arguments["device_id"] = None
        return original(*call.args, **call.kwargs)
    if runtime.device_count() == 0:
        raise ValueError("ProcessGroupNCCL is only supported with GPUs, no GPUs found!")
    if parts == ["smddp"] and "LOCAL_RANK" in os.environ:
        # AWS's examples count on this: they build DDP before they choose a device.
        runtime.exchange_device(int(os.environ["LOCAL_RANK"]))
    device = call.arguments.get("device_id")
    # A good one leaves CUDA uninitialized, so that DeviceMesh still chooses by LOCAL_RANK.
    if device is not None and runtime.index_in(device) >= runtime.device_count():
        runtime.gpu_named(device)
    for name in {"device_id", "pg_options", "backend_options"} & call.arguments.keys():
        call.arguments[name] = None
    call.arguments["backend"] = dist.Backend("gloo")
    group, store = original(*call.args, **call.kwargs)
    if isinstance(group, dist.ProcessGroup):
        config = "cpu:gloo,cuda:nccl" if is_default else str(c10d.BackendConfig(asked))
        c10d._world.pg_map[group] = (asked, store)
        c10d._world.pg_backend_config[group] = config
        nccl_groups[group] = NcclGroup(takes_host_tensors="cpu:" in config)
    return group, store


def device_types(original: Any, group: Any) -> Any:
    """By these PyTorch chooses where to put the objects that it sends."""
    is_gpu_only = group in nccl_groups and not nccl_groups[group].takes_host_tensors
    return [torch.device("cuda")] if is_gpu_only else original.__get__(group)


def backend_name(original: Function, group: Any) -> Any:
    return "nccl" if group in nccl_groups else original(group)


def batch_isend_irecv(operations: Any) -> Any:
    """Gloo cannot start them as one, and has no need to."""
    c10d._check_p2p_op_list(operations)
    return [each.op(each.tensor, each.peer, each.group, each.tag) for each in operations]


def forget_group(original: Function, group: Any = None) -> None:
    is_world = group is None or group is dist.GroupMember.WORLD
    original(group)
    if is_world:
        nccl_groups.clear()
    nccl_groups.pop(group, None)


def is_gloo_running() -> bool:
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            if re.match(r"\d+ \(pt_gloo_runloop\) R", (thread / "stat").read_text()):
                return True
    return False


@atexit.register
def close_groups() -> None:
    """Gloo's threads abort the process if they still let go of tensors while Python shuts down."""
    if not runtime.is_initialized():
        return
    if nccl_groups and dist.is_initialized():
        dist.destroy_process_group()
    for _ in range(200):
        time.sleep(0.005)  # They need the interpreter's lock.
        if not is_gloo_running():
            return


class ProcessGroupNCCL:
    """For a build without it: scripts fill in its options."""

    class Options:
        def __init__(self, is_high_priority_stream: bool = False) -> None:
            self.is_high_priority_stream = is_high_priority_stream
            self.config = types.SimpleNamespace()


def install() -> None:
    wraps(c10d, "_new_process_group_helper")(make_group)
    own_types = dist.ProcessGroup._device_types
    dist.ProcessGroup._device_types = property(functools.partial(device_types, own_types))
    c10d.default_pg_nccl_timeout = datetime.timedelta(minutes=10)
    # It asks for a device_id, which the script may have given.
    warnings.filterwarnings("ignore", r"barrier\(\): using the device|No device id is provided")
    wraps(c10d, "destroy_process_group")(forget_group)
    wraps(dist.ProcessGroup, "_get_backend_name")(backend_name)
    replace(
        [dist, c10d],
        {
            "batch_isend_irecv": batch_isend_irecv,
            "destroy_process_group": c10d.destroy_process_group,
        },
    )
    dist.is_nccl_available = constant(True)
    if not hasattr(dist, "ProcessGroupNCCL"):
        dist.ProcessGroupNCCL = ProcessGroupNCCL

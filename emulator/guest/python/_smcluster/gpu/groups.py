"""Process groups that were asked of NCCL, are made with gloo, and keep the name that was asked."""

from __future__ import annotations

import atexit
import dataclasses
import datetime
import functools
import inspect
import types
import warnings
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d as c10d

from _smcluster.gpu import runtime
from _smcluster.gpu.patching import Function, constant, replace, wraps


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
    if call.arguments.get("device_id") is not None:
        runtime.gpu_named(call.arguments["device_id"])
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


@atexit.register
def close_groups() -> None:
    """NCCL only warns of a group that is left open, where gloo's threads may abort the process."""
    if nccl_groups and dist.is_initialized() and not runtime.process.is_bad_fork:
        dist.destroy_process_group()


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

"""NCCL's collectives on gloo: what NCCL refuses is refused, and what gloo lacks is made up.

These are the methods of ProcessGroup, which every function of torch.distributed ends in.
"""

from __future__ import annotations

import socket
import zlib
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed import ReduceOp

from _smcluster.gpu import runtime
from _smcluster.gpu.groups import nccl_groups
from _smcluster.gpu.placement import index_of, unobserved
from _smcluster.patching import Function, wraps

Group = dist.ProcessGroup
gloo_allreduce, gloo_allgather, gloo_broadcast = Group.allreduce, Group.allgather, Group.broadcast
gloo_alltoall = getattr(Group, "all_to_all_single", None) or Group.alltoall_base
POINT_TO_POINT = ("send", "recv")
BITWISE = {"BAND": ReduceOp.BAND, "BOR": ReduceOp.BOR, "BXOR": ReduceOp.BXOR}


def tensors_in(value: Any) -> list[Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, Tensor) else []


def is_dense(tensor: Tensor) -> bool:
    formats = (torch.contiguous_format, torch.channels_last, torch.channels_last_3d)
    return tensor.is_sparse or any(tensor.is_contiguous(memory_format=each) for each in formats)


def connect(group: Any, index: int) -> None:
    """NCCL meets the other ranks at the first collective, and finds out then who shares a GPU."""
    if nccl_groups[group].is_connected:
        return
    own = torch.tensor([zlib.crc32(socket.gethostname().encode()), runtime.initialize()[index]])
    everyone = [torch.empty_like(own) for _ in range(group.size())]
    gloo_allgather(group, [everyone], [own]).wait()
    ranks: dict[tuple[int, ...], int] = {}
    for rank, gpu in enumerate(tuple(each.tolist()) for each in everyone):
        if gpu in ranks:
            raise dist.DistBackendError(
                "NCCL error: invalid usage\nLast error:\nDuplicate GPU detected : "
                f"rank {ranks[gpu]} and rank {rank} both on CUDA device {gpu[1]}"
            )
        ranks[gpu] = rank
    nccl_groups[group].is_connected = True


def admit(group: Any, tensors: list[Tensor], is_collective: bool) -> bool:
    """Whether NCCL would be the one to move these."""
    indices = [index_of(tensor) for tensor in tensors]
    if runtime.HOST in indices:
        if nccl_groups[group].takes_host_tensors and max(indices) == runtime.HOST:
            return False
        raise RuntimeError("No backend type associated with device type cpu")
    if any(tensor.dtype == torch.int16 for tensor in tensors):
        raise TypeError("Input tensor data type is not supported for NCCL process group: Short")
    if indices and is_collective:
        connect(group, indices[0])
    return True


def require_dense(tensors: Any) -> None:
    if not all(map(is_dense, tensors_in(tensors))):
        raise ValueError("Tensors must be contiguous")


def divide(total: Tensor, count: int) -> None:
    total.detach().div_(count, rounding_mode=None if total.is_floating_point() else "trunc")


def reduce_with(run: Function, tensors: list[Tensor], options: Any, size: int) -> Any:
    """Gloo lacks the average, the scaled sum, and NCCL's sum of booleans."""
    operation = options.reduceOp
    for name, bitwise in BITWISE.items():
        if operation == bitwise:
            raise ValueError(f"Cannot use ReduceOp.{name} with NCCL")
    averages = operation == ReduceOp.AVG
    if operation == ReduceOp.RedOpType.PREMUL_SUM:
        for tensor in tensors:
            tensor.detach().mul_(operation.__getstate__()[1])
        options.reduceOp = ReduceOp.SUM
    elif averages:
        options.reduceOp = ReduceOp.SUM
    elif operation == ReduceOp.SUM and tensors[0].dtype == torch.bool:
        options.reduceOp = ReduceOp.MAX
    work = run(tensors, options)
    if averages:
        work.wait()
        for tensor in tensors:
            divide(tensor, size)
    return work


def reduce(original: Function, group: Any, tensors: Any, *rest: Any, **named: Any) -> Any:
    require_dense(tensors)
    options = rest[0] if rest else named.get("opts")
    if not hasattr(options, "reduceOp"):
        return original(group, tensors, *rest, **named)
    return reduce_with(lambda *args: original(group, *args), tensors, options, group.size())


def reduce_scatter_flat(
    original: Function, group: Any, output: Tensor, whole: Tensor, options: Any
) -> Any:
    require_dense([output, whole])
    if whole.numel() != output.numel() * group.size():
        raise ValueError("input tensor must be the same size as output size times world size")
    return reduce_scatter(original, group, [output], [whole.reshape(group.size(), -1)], options)


def reduce_scatter(original: Function, group: Any, outputs: Any, inputs: Any, options: Any) -> Any:
    parts = [part.detach().flatten() for part in inputs[0]]
    whole, everywhere = torch.cat(parts), dist.AllreduceOptions()
    everywhere.reduceOp = options.reduceOp
    work = reduce_with(
        lambda *args: gloo_allreduce(group, *args), [whole], everywhere, group.size()
    )
    work.wait()
    own = whole.split([part.numel() for part in parts])[group.rank()]
    outputs[0].detach().copy_(own.view_as(outputs[0]))
    return work


def all_gather_flat(original: Function, group: Any, whole: Tensor, own: Tensor, *rest: Any) -> Any:
    """NCCL counts the numbers, where gloo compares shapes."""
    require_dense([whole, own])
    if whole.dtype != own.dtype:
        raise TypeError("output tensor must have the same type as input tensor")
    if whole.numel() != own.numel() * group.size():
        raise ValueError("output tensor size must be equal to world_size times input tensor size")
    # Through `.data`, as NCCL does not count its write as a change to what autograd has saved.
    return original(group, whole.data.view(-1), own.data.reshape(-1), *rest)


def all_gather(original: Function, group: Any, outputs: Any, inputs: Any, *rest: Any) -> Any:
    if not isinstance(inputs, list) or all(each.shape == inputs[0].shape for each in outputs[0]):
        return original(group, outputs, inputs, *rest)
    for rank, output in enumerate(outputs[0]):
        is_own = rank == group.rank()
        part = inputs[0].detach().flatten() if is_own else output.new_empty(output.numel())
        options = dist.BroadcastOptions()
        options.rootRank = rank
        work = gloo_broadcast(group, [part], options)
        work.wait()
        output.detach().copy_(part.view_as(output))
    return work


def all_to_all(original: Function, group: Any, outputs: Any, inputs: Any, *rest: Any) -> Any:
    sent, received = ([each.numel() for each in side] for side in (inputs, outputs))
    whole = outputs[0].new_empty(sum(received))
    flat = torch.cat([each.detach().flatten() for each in inputs])
    work = gloo_alltoall(group, whole, flat, received, sent, dist.AllToAllOptions())
    work.wait()
    for output, part in zip(outputs, whole.split(received)):
        output.detach().copy_(part.view_as(output))
    return work


def move_dense(original: Function, group: Any, *args: Any, **kwargs: Any) -> Any:
    require_dense(args)
    return original(group, *args, **kwargs)


def move(original: Function, group: Any, *args: Any, **kwargs: Any) -> Any:
    return original(group, *args, **kwargs)


# Later releases call the flat ones `_single`.
METHODS: list[tuple[Function, list[str]]] = [
    (reduce, ["allreduce", "allreduce_coalesced", "reduce"]),
    (reduce_scatter, ["reduce_scatter"]),
    (reduce_scatter_flat, ["_reduce_scatter_base", "reduce_scatter_single"]),
    (all_gather, ["allgather"]),
    (all_gather_flat, ["_allgather_base", "all_gather_single"]),
    (all_to_all, ["alltoall"]),
    (move_dense, ["broadcast", "alltoall_base", "all_to_all_single"]),
    (move, ["gather", "scatter", *POINT_TO_POINT]),
]


def as_nccl(name: str, method: Function) -> Function:
    def call(original: Function, group: Any, *args: Any, **kwargs: Any) -> Any:
        with unobserved():
            is_nccls = group in nccl_groups and admit(
                group, tensors_in(args), name not in POINT_TO_POINT
            )
            if is_nccls:
                return method(original, group, *args, **kwargs)
            return original(group, *args, **kwargs)

    return call


def barrier(original: Function, group: Any, opts: Any = None) -> Any:
    """On any group, since PyTorch would make its token on the accelerator."""
    options = opts or dist.BarrierOptions()
    if group in nccl_groups and options.device_ids:
        runtime.checked(options.device_ids[0])
    options.device, options.device_ids = runtime.CPU, []
    return original(group, options)


def start_ddp(original: Function, group: Any, parameters: Any, *args: Any, **kwargs: Any) -> Any:
    """Its collectives start in C++, so its parameters are looked at when it is built."""
    if group in nccl_groups:
        with unobserved():
            admit(group, parameters, is_collective=True)
    return original(group, parameters, *args, **kwargs)


def install() -> None:
    for method, names in METHODS:
        for name in names:
            wraps(Group, name)(as_nccl(name, method))
    wraps(Group, "barrier")(barrier)
    wraps(dist, "_verify_params_across_processes")(start_ddp)

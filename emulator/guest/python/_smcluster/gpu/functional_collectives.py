"""The collectives that DTensor uses. They are operators, and reach the group from C++."""

from __future__ import annotations

from typing import Any

import torch
import torch.distributed as dist

from _smcluster.gpu import collectives, mixing
from _smcluster.gpu.groups import nccl_groups
from _smcluster.gpu.placement import place
from _smcluster.patching import Function

NAMESPACE = "_c10d_functional"


def group_in(args: Any) -> Any:
    """It comes last, as itself or by name."""
    last = args[-1]
    return (
        torch._C._distributed_c10d._resolve_process_group(last) if isinstance(last, str) else last
    )


def as_nccl(operator: Function) -> Function:
    def call(*args: Any, **kwargs: Any) -> Any:
        index = mixing.of_any_gpu(args, kwargs)
        group = group_in(args)
        is_nccls = isinstance(group, dist.ProcessGroup) and group in nccl_groups
        if is_nccls:
            collectives.admit(group, collectives.tensors_in(args), is_collective=True)
        if not (is_nccls and isinstance(args[1], str) and args[1] == "avg"):
            return place(operator(*args, **kwargs), index)
        sums = operator(args[0], "sum", *args[2:], **kwargs)
        for tensor in collectives.tensors_in(sums):
            collectives.divide(torch.ops._c10d_functional.wait_tensor(tensor), group.size())
        return place(sums, index)

    return call

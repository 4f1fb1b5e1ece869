"""What PyTorch computes only on a GPU: SyncBatchNorm's steps, and a chosen attention kernel."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from _smcluster.patching import Function


def other_than_channels(batch: Tensor) -> list[int]:
    return [0, *range(2, batch.dim())]


def by_channel(values: Tensor, batch: Tensor) -> Any:
    return values.view(1, -1, *[1] * (batch.dim() - 2))


def wide(tensor: Tensor) -> Any:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def batch_norm_stats(batch: Tensor, eps: float) -> Any:
    variance, mean = torch.var_mean(wide(batch), other_than_channels(batch), correction=0)
    return mean, (variance + eps).rsqrt()


def batch_norm_gather_stats_with_counts(
    batch: Tensor,
    means: Tensor,
    inverse_deviations: Tensor,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    momentum: float,
    eps: float,
    counts: Tensor,
) -> Any:
    total = wide(counts).sum()
    shares = (counts / total)[:, None]
    mean = (shares * means).sum(0)
    variance = (shares * (inverse_deviations**-2 - eps + (means - mean) ** 2)).sum(0)
    if running_mean is not None:
        running_mean.data.mul_(1 - momentum).add_(momentum * mean)
    if running_variance is not None:
        running_variance.data.mul_(1 - momentum).add_(momentum * variance * total / (total - 1))
    return mean, (variance + eps).rsqrt()


def batch_norm_elemt(
    batch: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    inverse_deviation: Tensor,
    eps: float,
) -> Any:
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    result = (batch - by_channel(mean, batch)) * by_channel(scale, batch)
    return (result if bias is None else result + by_channel(bias, batch)).to(batch.dtype)


def batch_norm_backward_reduce(
    gradient: Tensor,
    batch: Tensor,
    mean: Tensor,
    inverse_deviation: Tensor,
    weight: Tensor | None,
    *wanted: bool,
) -> Any:
    total = wide(gradient).sum(other_than_channels(batch))
    centred_total = (gradient * (batch - by_channel(mean, batch))).sum(other_than_channels(batch))
    dtype = mean.dtype if weight is None else weight.dtype
    return (
        total,
        centred_total,
        (centred_total * inverse_deviation).to(dtype),
        total.to(dtype, copy=True),
    )


def batch_norm_backward_elemt(
    gradient: Tensor,
    batch: Tensor,
    mean: Tensor,
    inverse_deviation: Tensor,
    weight: Tensor | None,
    total: Tensor,
    centred_total: Tensor,
    counts: Tensor,
) -> Any:
    count = counts.sum()
    slope = by_channel(inverse_deviation**2 * centred_total / count, batch)
    centred = (
        gradient - by_channel(total / count, batch) - (batch - by_channel(mean, batch)) * slope
    )
    scale = inverse_deviation if weight is None else inverse_deviation * weight
    return (centred * by_channel(scale, batch)).to(batch.dtype)


def attention(*args: Any, **kwargs: Any) -> Any:
    """A script may allow only kernels that the processor lacks."""
    was_allowed = torch.backends.cuda.math_sdp_enabled()
    torch.backends.cuda.enable_math_sdp(True)
    try:
        return torch._C._nn.scaled_dot_product_attention(*args, **kwargs)
    finally:
        torch.backends.cuda.enable_math_sdp(was_allowed)


def attention_on_shards(attend: Function, query: Any, *args: Any, **kwargs: Any) -> Any:
    """DTensor can spread only CUDA's kernels over ranks: by batch or by head."""
    from torch.distributed._tensor import DTensor, Replicate

    mesh = query.device_mesh
    layout = [p if p.is_shard(0) or p.is_shard(1) else Replicate() for p in query.placements]

    def local(value: Any) -> Any:
        if not isinstance(value, DTensor):
            return value
        is_broadcast = [p.is_shard() and value.size(p.dim) == 1 for p in layout]
        own = [Replicate() if whole else p for p, whole in zip(layout, is_broadcast)]
        return value.redistribute(mesh, own).to_local()

    kwargs = {name: local(value) for name, value in kwargs.items()}
    return DTensor.from_local(attend(local(query), *map(local, args), **kwargs), mesh, layout)


KERNELS: dict[str, Function] = {
    "batch_norm_stats": batch_norm_stats,
    "batch_norm_gather_stats_with_counts": batch_norm_gather_stats_with_counts,
    "batch_norm_elemt": batch_norm_elemt,
    "batch_norm_backward_reduce": batch_norm_backward_reduce,
    "batch_norm_backward_elemt": batch_norm_backward_elemt,
    "scaled_dot_product_attention": attention,
}

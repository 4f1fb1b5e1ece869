"""DeepSpeed without nvcc: it can be imported, and has the fused Adam that most of its jobs use."""

from __future__ import annotations

import sys
import types
from typing import Any

import torch

from _smcluster.imports import after_import
from _smcluster.patching import Function, constant, wraps


def multi_tensor_adam(
    chunk_size: int,
    overflow: Any,
    tensors: Any,
    rate: float,
    beta1: float,
    beta2: float,
    eps: float,
    step: int,
    decouples_decay: int,
    corrects_bias: int,
    decay: float,
) -> None:
    first_bias, second_bias = (1 - beta**step if corrects_bias else 1 for beta in (beta1, beta2))
    for group in zip(*tensors):
        gradient, weight, mean, square = (each.detach().float() for each in group)
        if not decouples_decay:
            gradient = gradient + decay * weight
        mean = mean.lerp(gradient, 1 - beta1)
        square = square.lerp(gradient.square(), 1 - beta2)
        change = mean / first_bias / ((square / second_bias).sqrt() + eps)
        if decouples_decay:
            change += decay * weight
        for kept, new in zip(group[1:], (weight - rate * change, mean, square)):
            kept.data.copy_(new)


def survey_without_nvcc() -> None:
    """At its import, DeepSpeed asks for nvcc's version to list what it could build."""
    builder = sys.modules["deepspeed.ops.op_builder.builder"]

    def installed_cuda_version(original: Function, *args: Any) -> Any:
        is_surveying = not hasattr(sys.modules["deepspeed"], "initialize")
        return tuple(map(int, torch.version.cuda.split("."))) if is_surveying else original(*args)

    wraps(builder, "installed_cuda_version")(installed_cuda_version)


def supply_fused_adam() -> None:
    builder = sys.modules["deepspeed.ops.op_builder.fused_adam"].FusedAdamBuilder
    builder.load = constant(types.SimpleNamespace(multi_tensor_adam=multi_tensor_adam))


def install() -> None:
    after_import("deepspeed.ops.op_builder.builder", survey_without_nvcc)
    after_import("deepspeed.ops.op_builder.fused_adam", supply_fused_adam)

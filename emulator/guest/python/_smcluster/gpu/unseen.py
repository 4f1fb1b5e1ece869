"""Labels what PyTorch's C++ makes out of the mode's sight, and keeps true CUDA devices from it."""

from __future__ import annotations

import functools
import sys
from typing import Any

import torch
from torch import Tensor

from _smcluster.gpu import mixing, mode, operations, runtime
from _smcluster.gpu.placement import index_of, place, unobserved
from _smcluster.gpu.runtime import HOST, thread
from _smcluster.imports import after_import
from _smcluster.patching import Function, constant, wraps


def run_backward(original: Function, outputs: Any, *args: Any, **kwargs: Any) -> Any:
    with unobserved():
        index = mixing.of_any_gpu([outputs], {})
    # Autograd's thread for a GPU has that one as its current device.
    with runtime.implying(index), torch.cuda.device(index):
        gradients = original(outputs, *args, **kwargs)
    inputs = kwargs.get("inputs", args[3] if len(args) > 3 else ())
    with unobserved():
        for gradient, source in zip(gradients or (), inputs):
            place(gradient, index_of(source) if isinstance(source, Tensor) else index)
    return gradients


def register_hook(original: Function, tensor: Tensor, hook: Function) -> Any:
    """The hook may keep the gradient for after the backward pass."""
    with unobserved():
        index = index_of(tensor)

    def labelling(gradient: Any) -> Any:
        with unobserved():
            place(gradient, index)
        return hook(gradient)

    return original(tensor, hook if index == HOST else labelling)


def call_script(original: Function, script: Any, *args: Any, **kwargs: Any) -> Any:
    with unobserved():
        index = mixing.of_any_gpu(args, kwargs)
        result = original(script, *args, **kwargs)
        place(list(result.values()) if isinstance(result, dict) else result, index)
    return result


def load_script(
    original: Function, file: Any, map_location: Any = None, *args: Any, **kwargs: Any
) -> Any:
    module = original(file, "cpu", *args, **kwargs)
    return module if map_location is None else module.to(map_location)


def make_wrapper(original: Function, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("device") is not None and torch.device(kwargs["device"]).type == "cuda":
        kwargs["device"] = runtime.CPU
    return original(*args, **kwargs)


def compile_nothing(model: Any = None, **options: Any) -> Any:
    """torch.compile. A module still gets its wrapper, and so `_orig_mod.` in its keys."""
    if model is None:
        return compile_nothing
    if isinstance(model, torch.nn.Module) and not options.get("disable"):
        from torch._dynamo import disable

        return disable(model)
    return model


def scatter(tensor: Tensor, devices: Any, sizes: Any, dim: int, streams: Any) -> Any:
    parts = tensor.split(sizes, dim) if sizes else tensor.chunk(len(devices), dim)
    return [part.cuda(device) for part, device in zip(parts, devices)]


def gather(tensors: Any, dim: int, destination: int | None) -> Any:
    device = "cpu" if destination == HOST else torch.device("cuda", destination)
    return torch.cat([tensor.to(device) for tensor in tensors], dim)


def broadcast_coalesced(tensors: Any, devices: Any, buffer_size: int) -> Any:
    return [[tensor.cuda(device) for tensor in tensors] for device in devices]


def dispatch_dtensor(original: Function, *args: Any, **kwargs: Any) -> Any:
    with runtime.implying(thread.operating_on):
        return mode.with_mode(original, *args, **kwargs)


def observe_dtensor(module_name: str) -> None:
    """Its dispatcher works on the local tensors, with the mesh's device and its generator."""
    dispatcher = sys.modules[module_name].OpDispatcher
    for name in (
        "dispatch",
        "_dispatch_get_local_results_slow_path",
        "_dispatch_fast_path_python_tail",
    ):
        wraps(dispatcher, name)(dispatch_dtensor)


def compare_recomputed_unobserved() -> None:
    """Activation checkpointing notes a tensor's device inside a handled call, and later outside."""
    checks = sys.modules["torch.utils.checkpoint"]._allowed_determinism_checks_to_fns
    checks["default"] = functools.partial(mode.without_mode, checks["default"])


def keep_fakes_from_the_driver() -> None:
    """DTensor works out shapes with tensors that have a device and no data."""
    fake_mode = sys.modules["torch._subclasses.fake_tensor"].FakeTensorMode
    fake_mode.avoid_device_init = property(constant(True))


def install() -> None:
    after_import("torch._subclasses.fake_tensor", keep_fakes_from_the_driver)
    after_import("torch.utils.checkpoint", compare_recomputed_unobserved)
    wraps(torch.autograd, "_engine_run_backward")(run_backward)
    wraps(Tensor, "register_hook")(register_hook)
    wraps(Tensor, "_make_wrapper_subclass")(make_wrapper)
    wraps(torch._C.ScriptFunction, "__call__")(call_script)
    wraps(torch._C.ScriptMethod, "__call__")(call_script)
    wraps(torch.jit, "load")(load_script)
    torch.compile = compile_nothing
    torch._C._group_tensors_by_device_and_dtype = operations.group_by_device_and_dtype
    # DataParallel's copies between GPUs.
    torch._C._scatter, torch._C._gather = scatter, gather
    torch._C._broadcast_coalesced = broadcast_coalesced
    for name in ("torch.distributed.tensor._dispatch", "torch.distributed._tensor._dispatch"):
        after_import(name, functools.partial(observe_dtensor, name))

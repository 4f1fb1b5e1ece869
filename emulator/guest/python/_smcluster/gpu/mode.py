"""Sees each call of one of PyTorch's C functions, in every thread, and hands it to its handler.

The mode is off inside a call that it handles. PyTorch's Python functions would be such calls too,
and with them `backward` and all its hooks, so they are told that no mode is on.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from typing import Any, Iterator

import torch
import torch.utils._device
from torch._C import _len_torch_function_stack as stack_height
from torch._C import _pop_torch_function_stack as pop_mode
from torch._C import _push_on_torch_function_stack as push_mode

from _smcluster.gpu import functional_collectives, kernels, mixing, moves, operations
from _smcluster.gpu.placement import PLAIN
from _smcluster.patching import Function, wraps

# These two kinds take any devices.
QUERIES = frozenset(
    """__bool__ __float__ __index__ __int__ _has_compatible_shallow_copy_type _is_view
    _set_grad_enabled data_ptr dim element_size is_complex is_contiguous is_floating_point
    is_same_size is_set_to item ndimension nelement numel requires_grad_ result_type size
    storage_offset stride tolist untyped_storage""".split()
)
VIEWS = frozenset(
    """as_strided chunk expand expand_as narrow permute select split split_with_sizes squeeze t
    transpose unbind unsqueeze view view_as""".split()
)
OVER_LISTS = ("_foreach_", "_fused_adam", "_fused_sgd", "_fused_adagrad")


def choose_handler(function: Any) -> Any:
    name = getattr(function, "__name__", "")
    if name in ("__get__", "__set__", "__delete__"):
        handler = moves.HANDLERS.get(f"{getattr(function.__self__, '__name__', '')}.{name}")
        return functools.partial(handler, function) if handler else function
    if isinstance(function, (torch._ops.OpOverload, torch._ops.OpOverloadPacket)):
        name = name.partition(".")[0]
        if str(function).startswith(functional_collectives.NAMESPACE) and "wait" not in name:
            return functional_collectives.as_nccl(function)
        if not str(function).startswith("aten."):
            return operations.operation(function, str(function), mixing.of_any_gpu)
    if name == "run_dtensor_rng_op":  # It is written in Python, for CUDA alone.
        return functools.partial(with_mode, function.py_kernels[torch._C.DispatchKey.CUDA])
    if name in moves.HANDLERS:
        return functools.partial(moves.HANDLERS[name], function)
    if name in QUERIES:
        return function
    if name in VIEWS:
        return operations.view(function)
    if name.startswith(OVER_LISTS):
        return operations.over_lists(function, name)
    handler = operations.operation(kernels.KERNELS.get(name, function), name)
    is_attention = name == "scaled_dot_product_attention"
    return functools.partial(attend, handler, function) if is_attention else handler


def attend(handler: Function, function: Function, *args: Any, **kwargs: Any) -> Any:
    if args and hasattr(args[0], "device_mesh"):
        return with_mode(kernels.attention_on_shards, function, *args, **kwargs)
    return handler(*args, **kwargs)


handlers: dict[Any, Function] = {}


class StandInMode(torch.overrides.TorchFunctionMode):
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        handler = handlers.get(function)
        if handler is None:
            handler = handlers[function] = choose_handler(function)
        return handler(*args, **kwargs) if kwargs else handler(*args)


MODE = StandInMode()


def set_lowest(is_on: bool) -> bool:
    """The stand-in lies beneath other modes, as the hardware would. Returns whether it was on."""
    modes = [pop_mode() for _ in range(stack_height())]
    if is_on:
        push_mode(MODE)
    for mode in reversed(modes):
        if mode is not MODE:
            push_mode(mode)
    return MODE in modes


@contextlib.contextmanager
def switched(is_on: bool) -> Iterator[None]:
    was_on = set_lowest(is_on)
    try:
        yield
    finally:
        set_lowest(was_on)


def with_mode(original: Function, *args: Any, **kwargs: Any) -> Any:
    """For Python code that a handled call leads back to."""
    with switched(True):
        return original(*args, **kwargs)


def without_mode(original: Function, *args: Any) -> Any:
    with switched(False):
        return original(*args)


def is_overridden(values: Any) -> bool:
    """By anything but the stand-in."""
    no_override = torch._C._disabled_torch_function_impl
    for value in values:
        kind = type(value)
        if (
            kind not in PLAIN
            and getattr(kind, "__torch_function__", no_override) is not no_override
        ):
            return bool(torch._C._has_torch_function(values))
    return stack_height() > 1 and bool(torch._C._has_torch_function(values))


def hide_from_python_functions() -> None:
    checks: dict[str, Function] = {
        "has_torch_function": is_overridden,
        "has_torch_function_unary": lambda value: is_overridden((value,)),
        "has_torch_function_variadic": lambda *values: is_overridden(values),
    }
    modules = [vars(module) for name, module in sys.modules.items() if name.startswith("torch.")]
    for name, check in checks.items():
        torch.jit._builtins._register_builtin(check, "aten::has_torch_function")
        original = getattr(torch._C, f"_{name}")
        for names in modules:
            if names.get(name) is original:
                names[name] = check
    # Transformer layers ask this one before they take a fused path that knows no labels.
    torch.overrides.has_torch_function = torch._C._has_torch_function


def install() -> None:
    hide_from_python_functions()
    # `with torch.device(...)` puts its own mode lowest, and expects to find it there.
    for name in ("__enter__", "__exit__"):
        wraps(torch.utils._device.DeviceContext, name)(without_mode)
    wraps(threading.Thread, "_bootstrap_inner")(with_mode)
    set_lowest(True)

"""The calls that ask where a tensor is, or take it elsewhere. Each gets PyTorch's own first."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from _smcluster.gpu import runtime
from _smcluster.gpu.memory import GPUS
from _smcluster.gpu.mixing import name_of, require_beside
from _smcluster.gpu.placement import PINNED, PLAIN, index_of, label_of, place, storage_of
from _smcluster.gpu.runtime import CPU, DEVICES, HOST
from _smcluster.patching import Function


def get_device_property(original: Function, tensor: Tensor) -> Any:
    index = index_of(tensor)
    return original(tensor) if index == HOST else DEVICES[index]


def arrive(result: Tensor, source: Tensor, index: int) -> Any:
    """A move copies."""
    if result is source and index != index_of(source):
        if index != HOST and type(source) in PLAIN and source.layout == torch.strided:
            GPUS[index].require_room(source.nbytes)
        result = source.to(source.dtype, copy=True)
    return place(result, index)


def is_device(value: object) -> bool:
    return isinstance(value, (str, int, torch.device)) and not isinstance(value, bool)


def to(original: Function, tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
    other = args[0] if args else kwargs.get("other", kwargs.get("tensor"))
    if isinstance(other, Tensor):
        index = index_of(other)
    elif is_device(other):
        index = runtime.gpu_named(other)
        args = args if index == HOST else (CPU, *args[1:])
    elif kwargs.get("device") is not None:
        index = runtime.gpu_named(kwargs["device"])
        kwargs = kwargs if index == HOST else {**kwargs, "device": CPU}
    else:
        index = index_of(tensor)
    return arrive(original(tensor, *args, **kwargs), tensor, index)


def cuda(
    original: Function,
    tensor: Tensor,
    device: Any = None,
    non_blocking: bool = False,
    **kwargs: Any,
) -> Any:
    index = runtime.gpu_named("cuda" if device is None else device)
    if index == HOST:
        raise RuntimeError("Invalid device, must be cuda device")
    return arrive(tensor.cpu(**kwargs), tensor, index)


def cpu(original: Function, tensor: Tensor, **kwargs: Any) -> Any:
    return arrive(original(tensor, **kwargs), tensor, HOST)


def type_as(original: Function, tensor: Tensor, other: Tensor) -> Any:
    return arrive(original(tensor, other), tensor, index_of(other))


def legacy_type(
    original: Function, tensor: Tensor, dtype: Any = None, *rest: Any, **kwargs: Any
) -> Any:
    """Tensor.type, whose names such as torch.cuda.FloatTensor tell the device too."""
    index = index_of(tensor)
    if dtype is None:
        name = original(tensor)
        return name if index == HOST else name.replace("torch.", "torch.cuda.")
    if not isinstance(dtype, torch.dtype):
        name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
        if ".cuda." not in name:
            index = HOST
        else:
            index = runtime.current_device() if index == HOST else index
            dtype = name.replace(".cuda.", ".")
    return arrive(original(tensor, dtype), tensor, index)


def numpy(original: Function, tensor: Tensor, force: bool = False) -> Any:
    index = index_of(tensor)
    if index == HOST:
        return original(tensor, force=force)
    if force:
        return original(tensor.clone(), force=True)
    raise TypeError(
        f"can't convert {name_of(index)} device type tensor to numpy. Use Tensor.cpu() to copy the "
        "tensor to host memory first."
    )


def pin_memory(original: Function, tensor: Tensor, device: Any = None) -> Any:
    if index_of(tensor) != HOST:
        name = legacy_type(Tensor.type, tensor)
        raise RuntimeError(f"cannot pin '{name}' only dense CPU tensors can be pinned")
    runtime.initialize()
    if label_of(tensor) is PINNED:
        return tensor
    pinned = tensor.clone()
    storage_of(pinned).smcluster_label = PINNED
    return pinned


def get_grad(original: Function, tensor: Tensor) -> Any:
    gradient = original(tensor)
    return None if gradient is None else place(gradient, index_of(tensor))


def set_grad(original: Function, tensor: Tensor, gradient: Any) -> None:
    if isinstance(gradient, Tensor) and not gradient.is_meta:
        require_beside(gradient, index_of(tensor))
    original(tensor, gradient)


def make_device(original: Function, *args: Any, **kwargs: Any) -> Any:
    """A build without CUDA takes no bare index."""
    is_index = len(args) == 1 and isinstance(args[0], int)
    return original("cuda", args[0]) if is_index else original(*args, **kwargs)


def parse_to(original: Function, *args: Any, **kwargs: Any) -> Any:
    """Module.to reads its arguments with this."""
    if args and isinstance(args[0], Tensor):
        return (get_device_property(Tensor.device.__get__, args[0]), *original(*args, **kwargs)[1:])
    if args and is_device(args[0]):
        args = (make_device(torch.device, args[0]), *args[1:])
    if is_device(kwargs.get("device")):
        kwargs["device"] = make_device(torch.device, kwargs["device"])
    return original(*args, **kwargs)


def pack_sequence(original: Function, padded: Tensor, lengths: Tensor, batch_first: bool) -> Any:
    if index_of(lengths) != HOST:
        raise RuntimeError(
            "'lengths' argument should be a 1D CPU int64 tensor, but got "
            f"{lengths.dim()}D {name_of(index_of(lengths))} Long tensor"
        )
    data, batch_sizes = original(padded, lengths, batch_first)
    return place(data, index_of(padded)), place(batch_sizes, HOST)


def pad_sequence(original: Function, data: Tensor, *args: Any) -> Any:
    padded, lengths = original(data, *args)
    return place(padded, index_of(data)), place(lengths, HOST)


HANDLERS: dict[str, Function] = {
    "device.__get__": get_device_property,
    "is_cuda.__get__": lambda original, tensor: index_of(tensor) != HOST,
    "is_cpu.__get__": lambda original, tensor: original(tensor) and index_of(tensor) == HOST,
    "grad.__get__": get_grad,
    "_grad.__get__": get_grad,
    "grad.__set__": set_grad,
    "get_device": lambda original, tensor: index_of(tensor),
    "is_pinned": lambda original, tensor, device=None: label_of(tensor) is PINNED,
    "record_stream": lambda original, tensor, stream: None,
    "to": to,
    "cuda": cuda,
    "cpu": cpu,
    "type": legacy_type,
    "type_as": type_as,
    "numpy": numpy,
    "pin_memory": pin_memory,
    "device": make_device,
    "_parse_to": parse_to,
    "_pack_padded_sequence": pack_sequence,
    "_pad_packed_sequence": pad_sequence,
}

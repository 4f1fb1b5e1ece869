"""Storages that read as a GPU's. PyTorch's own saving, loading and copying build on these."""

from __future__ import annotations

from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from _smcluster.gpu import runtime
from _smcluster.gpu.memory import GPUS, Allocation
from _smcluster.gpu.placement import PINNED
from _smcluster.patching import Function, wraps

Base = torch._C.StorageBase


def new_storage(cls: Any, *args: Any, **kwargs: Any) -> Any:
    device = kwargs.get("device")
    index = runtime.HOST if device is None else runtime.gpu_named(device)
    if index == runtime.HOST:
        return Base.__new__(cls, *args, **kwargs)
    if args and isinstance(args[0], int):
        GPUS[index].require_room(args[0])
    storage = Base.__new__(cls, *args)
    storage.smcluster_label = Allocation(index, storage.nbytes())
    return storage


def device_of(storage: Any) -> Any:
    label = storage.smcluster_label
    is_on_gpu = isinstance(label, Allocation)
    return runtime.DEVICES[label.index] if is_on_gpu else Base.device.__get__(storage)


def resize(original: Function, storage: Any, size: int) -> Any:
    """FSDP frees and regains its parameters' memory so."""
    if isinstance(storage.smcluster_label, Allocation):
        storage.smcluster_label.resize(size)
    return original(storage, size)


def pinned_copy(storage: Any, device: Any = None) -> Any:
    copy = storage.clone()
    copy.smcluster_label = PINNED
    return copy


def rebuild_on_gpu(data: Tensor, index: int, kind: type, requires_grad: bool) -> Any:
    tensor = data.cuda(index)
    return tensor.requires_grad_(requires_grad) if kind is Tensor else kind(tensor, requires_grad)


def reduce_for_another_process(tensor: Tensor) -> Any:
    """It gets a copy, where CUDA would share the memory."""
    if not tensor.is_cuda:
        return torch.multiprocessing.reductions.reduce_tensor(tensor)
    details = (tensor.get_device(), type(tensor), tensor.requires_grad)
    return rebuild_on_gpu, (tensor.detach().cpu(), *details)


def install() -> None:
    UntypedStorage.__new__ = staticmethod(new_storage)
    UntypedStorage.device = property(device_of)
    UntypedStorage.pin_memory = pinned_copy
    UntypedStorage.is_pinned = lambda storage, device=None: storage.smcluster_label is PINNED
    wraps(UntypedStorage, "resize_")(resize)
    for kind in (Tensor, torch.nn.Parameter):
        ForkingPickler.register(kind, reduce_for_another_process)

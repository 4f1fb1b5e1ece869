"""Where each tensor is said to be. All are CPU tensors, and their storage carries a label.

So views, `.data` and Parameters share it. What PyTorch's C++ makes by itself has none: that is
taken to be on the host, except in a backward pass or inside a DTensor's operation, where it fits
any device.

Call these only where the mode is off: in its handlers, or under `unobserved()`.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from _smcluster.gpu.memory import Allocation
from _smcluster.gpu.runtime import HOST, thread

UNLABELLED = -2
PLAIN = frozenset({Tensor, torch.nn.Parameter})
unobserved = torch._C.DisableTorchFunction
untyped_storage = torch._C.TensorBase.untyped_storage


class OnHost:
    index = HOST


PAGEABLE, PINNED = OnHost(), OnHost()
torch.UntypedStorage.smcluster_label = None


def storage_of(tensor: Tensor) -> Any:
    """None for a tensor that holds no data."""
    if type(tensor) in PLAIN:
        try:
            return untyped_storage(tensor)
        except RuntimeError:
            pass
    with unobserved():
        return inner_storage(tensor)


def inner_storage(tensor: Tensor) -> Any:
    if hasattr(tensor, "fake_mode") or (torch.nn.parameter.is_lazy(tensor) and tensor.is_meta):
        return None
    if hasattr(tensor, "__tensor_flatten__"):  # A wrapper, such as DTensor.
        return storage_of(getattr(tensor, tensor.__tensor_flatten__()[0][0]))
    if torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return storage_of(torch._C._functorch.get_unwrapped(tensor))
    if tensor.layout != torch.strided and not tensor.is_mkldnn:
        return storage_of(tensor._values() if tensor.is_sparse else tensor.values())
    return untyped_storage(tensor) if torch._C._has_storage(tensor) else None


def label_of(tensor: Tensor) -> Any:
    storage = storage_of(tensor)
    return None if storage is None else storage.smcluster_label


def labelled_index(tensor: Tensor) -> int:
    storage = storage_of(tensor)
    label = None if storage is None else storage.smcluster_label
    return UNLABELLED if label is None else label.index


def index_of(tensor: Tensor) -> int:
    """A GPU's index, or HOST."""
    index = labelled_index(tensor)
    if index != UNLABELLED:
        return index
    return thread.implied_device if tensor.is_cpu else HOST


def place(value: Any, index: int) -> Any:
    """Labels the tensors in a result, except those that have a label."""
    if isinstance(value, Tensor):
        storage = storage_of(value)
        if storage is not None and storage.smcluster_label is None:
            is_on_gpu = index >= 0 and value.is_cpu
            storage.smcluster_label = Allocation(index, storage.nbytes()) if is_on_gpu else PAGEABLE
    elif isinstance(value, (tuple, list)):
        for item in value:
            place(item, index)
    return value

"""Chooses an operation's device from its arguments, and refuses the mixes that CUDA refuses."""

from __future__ import annotations

from typing import Any, Callable, NoReturn, Sequence

from torch import Tensor

from _smcluster.gpu.placement import UNLABELLED, index_of, labelled_index
from _smcluster.gpu.runtime import HOST, thread

Locate = Callable[[Sequence[Any], "dict[str, Any]"], int]

# The other tensors give only a shape, a number, or data to copy.
FOLLOW_FIRST = frozenset(
    """copy_ fill_ fill set_ resize_ resize_as_ reshape reshape_as repeat tile tensor_split detach
    new_empty new_empty_strided new_full new_ones new_zeros new_tensor empty_like full_like
    ones_like zeros_like rand_like randn_like randint_like contiguous clone flatten topk roll pad
    constant_pad_nd ctc_loss _pad_packed_sequence _pack_padded_sequence broadcast_tensors
    broadcast_to one_hot""".split()
)
# Most operations take a CPU tensor of no dimensions for a number. These do not.
NO_HOST_SCALARS = frozenset(
    """cat concat concatenate stack hstack vstack equal dot gather index_select embedding
    cross_entropy_loss nll_loss_nd""".split()
)
RECURRENT = frozenset({"lstm", "gru", "rnn_tanh", "rnn_relu"})


def name_of(index: int) -> str:
    return "cpu" if index < 0 else f"cuda:{index}"


def refuse_mix(first: int, second: int) -> NoReturn:
    raise RuntimeError(
        "Expected all tensors to be on the same device, but found at least two devices, "
        f"{name_of(first)} and {name_of(second)}!"
    )


def tensors_in(args: Sequence[Any], kwargs: dict[str, Any]) -> list[Tensor]:
    found = []
    for value in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += [item for item in value if isinstance(item, Tensor)]
    return found


def common_device(tensors: Sequence[Tensor], takes_scalars: bool = True) -> int:
    gpu, is_on_host, has_implied = HOST, False, False
    for tensor in tensors:
        index = labelled_index(tensor)
        if index >= 0:
            if gpu not in (HOST, index):
                refuse_mix(gpu, index)
            gpu = index
        elif index == UNLABELLED and thread.implied_device != HOST:
            has_implied = True
        elif not takes_scalars or tensor.dim() > 0:
            is_on_host = is_on_host or tensor.is_cpu
    if gpu == HOST:
        return thread.implied_device if has_implied and not is_on_host else HOST
    if is_on_host:
        refuse_mix(gpu, HOST)
    return gpu


def require_beside(tensor: Tensor, index: int) -> None:
    own = labelled_index(tensor)
    is_implied = own == UNLABELLED and thread.implied_device != HOST
    if max(own, HOST) != index and not is_implied:
        refuse_mix(index, own)


def of_all(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    return common_device(tensors_in(args, kwargs))


def of_all_with_scalars(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    return common_device(tensors_in(args, kwargs), takes_scalars=False)


def of_first(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    if args and isinstance(args[0], Tensor):
        return index_of(args[0])
    tensors = tensors_in(args, kwargs)
    return index_of(tensors[0]) if tensors else HOST


def of_any_gpu(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    """For an operator of another library's, which has its own rules."""
    return max(map(index_of, tensors_in(args, kwargs)), default=HOST)


def of_in_place(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    tensors = tensors_in(args, kwargs)
    index = common_device(tensors)
    if index != HOST and tensors[0].dim() == 0:
        require_beside(tensors[0], index)
    return index


def of_masked_fill(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    return common_device(tensors_in(args, kwargs)[:2], takes_scalars=False)


def of_indexing(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    """Indices may be on the host. So may a value for a slice, but not one for listed places."""
    index = index_of(args[0])
    listed = [each for each in tensors_in(args[1:2], {}) if each.dim() > 0]
    if any(labelled_index(each) not in (index, HOST, UNLABELLED) for each in listed):
        raise RuntimeError(
            "indices should be either on cpu or on the same device as the indexed tensor "
            f"({name_of(index)})"
        )
    if listed and len(args) > 2 and isinstance(args[2], Tensor) and args[2].dim() > 0:
        require_beside(args[2], index)
    return index


def of_recurrent(args: Sequence[Any], kwargs: dict[str, Any]) -> int:
    """A packed sequence's batch sizes stay on the host."""
    return common_device([each for each in tensors_in(args, kwargs) if each.is_floating_point()])


def locator_for(name: str) -> Locate:
    if name in FOLLOW_FIRST:
        return of_first
    if name in NO_HOST_SCALARS:
        return of_all_with_scalars
    if name in RECURRENT:
        return of_recurrent
    if name in ("masked_fill", "masked_fill_"):
        return of_masked_fill
    if name in ("__getitem__", "__setitem__", "index", "index_put", "index_put_"):
        return of_indexing
    is_in_place = name.startswith("__i") if name.endswith("__") else name.endswith("_")
    return of_in_place if is_in_place else of_all

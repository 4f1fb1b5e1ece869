"""CUDA's autocast, and half precision at the speed of float32."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from _smcluster.gpu.mixing import RECURRENT, tensors_in
from _smcluster.gpu.placement import index_of, label_of, place, storage_of
from _smcluster.patching import Function

HALVES = (torch.float16, torch.bfloat16)
ELIGIBLE = (*HALVES, torch.float32)

# The three lists of "CUDA Op-Specific Behavior" in torch.amp, by their C functions' names.
TO_HALF = RECURRENT | frozenset(
    """__matmul__ _convolution addbmm addmm addmv addr baddbmm bmm chain_matmul conv1d conv2d
    conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d convolution einsum gru_cell
    linalg_matmul linalg_multi_dot linalg_vecdot linear lstm_cell matmul mm mv prelu rnn_relu_cell
    rnn_tanh_cell scaled_dot_product_attention""".split()
)
TO_FLOAT32 = frozenset(
    """__pow__ __rpow__ acos asin binary_cross_entropy_with_logits cdist cosh cosine_embedding_loss
    cosine_similarity cross_entropy_loss cumprod cumsum dist erfinv exp expm1 frobenius_norm
    group_norm hinge_embedding_loss huber_loss kl_div l1_loss layer_norm linalg_matrix_norm
    linalg_norm linalg_vector_norm log log10 log1p log2 log_softmax logsumexp margin_ranking_loss
    mse_loss multi_margin_loss multilabel_margin_loss native_layer_norm nll_loss nll_loss2d
    nll_loss_nd norm nuclear_norm pdist poisson_nll_loss pow prod reciprocal renorm rsqrt sinh
    smooth_l1_loss soft_margin_loss softmax softplus sum tan triplet_margin_loss upsample_bicubic2d
    upsample_bilinear2d upsample_linear1d upsample_nearest1d upsample_nearest2d upsample_nearest3d
    upsample_trilinear3d""".split()
)
TO_WIDEST = frozenset(
    """addcdiv addcmul atan2 bilinear cross dot grid_sampler index_put scatter_add tensordot
    vdot""".split()
)


def converted(value: Any, convert: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return convert(value) if value.dtype in ELIGIBLE else value
    if isinstance(value, (list, tuple)) and any(isinstance(item, Tensor) for item in value):
        return type(value)([converted(item, convert) for item in value])
    return value


def call_converted(
    kernel: Function, convert: Callable[[Tensor], Tensor], args: Any, kwargs: dict[str, Any]
) -> Any:
    kwargs = {key: converted(value, convert) for key, value in kwargs.items()}
    return kernel(*[converted(value, convert) for value in args], **kwargs)


def widened(tensor: Tensor) -> Tensor:
    """Autograd keeps this copy in place of the original, so it holds that one's memory."""
    wide = tensor.float()
    storage = storage_of(wide)
    if storage is not None:
        storage.smcluster_label = label_of(tensor)
    return wide


def in_float32(kernel: Function) -> Function:
    """Rounds the result of float32, as tensor cores do. A processor's own halves are far slower."""

    def run(*args: Any, **kwargs: Any) -> Any:
        kinds = {each.dtype for each in tensors_in(args, kwargs) if each.is_floating_point()}
        half = kinds.pop() if len(kinds) == 1 else None
        if half not in HALVES or kwargs.get("out") is not None:
            return kernel(*args, **kwargs)
        return converted(call_converted(kernel, widened, args, kwargs), lambda each: each.to(half))

    return run


def autocasting(kernel: Function, choose: Callable[[Any, dict[str, Any]], Any]) -> Function:
    def run(*args: Any, **kwargs: Any) -> Any:
        is_explicit = kwargs.get("out") is not None or kwargs.get("dtype") is not None
        if is_explicit or not torch.is_autocast_enabled("cuda"):
            return kernel(*args, **kwargs)
        dtype = choose(args, kwargs)

        def cast(tensor: Tensor) -> Tensor:
            return tensor if tensor.dtype == dtype else place(tensor.to(dtype), index_of(tensor))

        return call_converted(kernel, cast, args, kwargs)

    return run


def without_host_autocast(kernel: Function) -> Function:
    def run(*args: Any, **kwargs: Any) -> Any:
        if not torch.is_autocast_enabled("cpu"):
            return kernel(*args, **kwargs)
        with torch.autocast("cpu", enabled=False):
            return kernel(*args, **kwargs)

    return run


def half_type(args: Any, kwargs: dict[str, Any]) -> Any:
    return torch.get_autocast_dtype("cuda")


def widest_type(args: Any, kwargs: dict[str, Any]) -> Any:
    has_float32 = any(each.dtype == torch.float32 for each in tensors_in(args, kwargs))
    return torch.float32 if has_float32 else half_type(args, kwargs)


def refuse_autocast(args: Any, kwargs: dict[str, Any]) -> Any:
    raise RuntimeError(
        "torch.nn.functional.binary_cross_entropy and torch.nn.BCELoss are unsafe to autocast. Use "
        "binary_cross_entropy_with_logits or BCEWithLogitsLoss."
    )


def as_on_gpu(name: str, kernel: Function) -> Function:
    if name in TO_HALF:
        return autocasting(in_float32(without_host_autocast(kernel)), half_type)
    if name in TO_FLOAT32:
        return autocasting(kernel, lambda args, kwargs: torch.float32)
    if name in TO_WIDEST:
        return autocasting(kernel, widest_type)
    return autocasting(kernel, refuse_autocast) if name == "binary_cross_entropy" else kernel

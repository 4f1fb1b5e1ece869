"""The library's DDP before its release 1.4."""

from typing import Any

import torch

from ..distributed import get_local_rank


class DistributedDataParallel(torch.nn.parallel.DistributedDataParallel):
    """AWS's examples wrap a model on cuda:0, and only then move it to the rank's own GPU."""

    def __init__(self, module: Any, device_ids: Any = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(module.cuda(get_local_rank()), device_ids, *args, **kwargs)

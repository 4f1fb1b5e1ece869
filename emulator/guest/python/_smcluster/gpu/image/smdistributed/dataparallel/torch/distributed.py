"""The library's API before its release 1.4: torch.distributed, with the local rank."""

import os
from typing import Any

import torch.distributed as dist

from . import torch_smddp  # noqa: F401


def init_process_group(*args: Any, **kwargs: Any) -> None:
    if not dist.is_initialized():
        dist.init_process_group("smddp")


def get_local_rank() -> int:
    return int(os.environ["LOCAL_RANK"])


def __getattr__(name: str) -> Any:
    return getattr(dist, name)

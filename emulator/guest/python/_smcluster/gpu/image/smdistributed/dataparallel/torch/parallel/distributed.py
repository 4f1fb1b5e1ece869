"""The library had a DDP of its own before its release 1.4."""

from torch.nn.parallel import DistributedDataParallel

__all__ = ["DistributedDataParallel"]

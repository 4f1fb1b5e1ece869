"""What the stand-in cannot do. smcluster knows this error in a host's log, and takes the blame."""

import sys
from typing import Callable, NoReturn


class StandInLimit(RuntimeError):
    """Its one argument lets PyTorch and pickle raise it again elsewhere."""


def limit(action: str, way_round: str) -> StandInLimit:
    return StandInLimit(f"smcluster's GPU stand-in cannot {action}. {way_round}.")


def refusal(action: str, way_round: str) -> "Callable[..., NoReturn]":
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise limit(action, way_round)

    return refuse


def refuse_cuda(action: str, way_round: str) -> None:
    """A script that never asks for a GPU still runs."""
    for name in ("is_available", "device_count", "set_device", "_lazy_init"):
        setattr(sys.modules["torch.cuda"], name, refusal(action, way_round))

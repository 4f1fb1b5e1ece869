"""Puts the stand-in into a PyTorch that has just been imported."""

from _smcluster.gpu import (
    collectives,
    cuda_api,
    deepspeed_ops,
    groups,
    mode,
    randomness,
    storages,
    streams,
    triton_driver,
    unseen,
)


def install() -> None:
    for part in (cuda_api, streams, randomness, storages, unseen, groups, collectives, mode):
        part.install()
    for library in (deepspeed_ops, triton_driver):
        library.install()

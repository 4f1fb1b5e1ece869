"""Puts the stand-in into a PyTorch that has just been imported."""

from _smcluster.gpu import (
    collectives,
    cuda_api,
    groups,
    mode,
    randomness,
    storages,
    streams,
    unseen,
)


def install() -> None:
    for part in (cuda_api, streams, randomness, storages, unseen, groups, collectives, mode):
        part.install()

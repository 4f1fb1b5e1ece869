"""The GPU stand-in. This file runs in every Python of a host with GPUs, and so loads nothing."""

import os
import sys

from _smcluster.imports import after_import

OLDEST_TORCH = (2, 4)


def adapt_torch() -> None:
    version = sys.modules["torch"].__version__
    if tuple(map(int, version.split(".")[:2])) < OLDEST_TORCH:
        from _smcluster.gpu import limits

        limits.refuse_cuda(f"run PyTorch {version}", "Install {}.{} or later".format(*OLDEST_TORCH))
        return
    from _smcluster.gpu import install

    install.install()


def adapt_tensorflow() -> None:
    from _smcluster.gpu import tensorflow_devices

    tensorflow_devices.install()


def activate() -> None:
    sys.path.append(os.path.join(os.path.dirname(__file__), "image"))
    after_import("torch", adapt_torch)
    after_import("tensorflow", adapt_tensorflow)

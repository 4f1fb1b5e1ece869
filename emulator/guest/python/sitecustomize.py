"""Runs at the start of every Python in a host. It must stay light, and load on Python 3.6."""

import os
import sys

from _smcluster import layers


def run_hidden_sitecustomize() -> None:
    """The environment, or the job, may have a module of this name too."""
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
layers.activate()
if "SMCLUSTER_GPUS" in os.environ:
    from _smcluster import gpu

    gpu.activate()
elif "SMCLUSTER_REAL_GPUS" in os.environ:
    from _smcluster import gpu_use, imports

    imports.after_import("torch", gpu_use.watch_real_gpus)
run_hidden_sitecustomize()

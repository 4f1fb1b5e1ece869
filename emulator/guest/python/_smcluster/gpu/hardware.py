"""The host's GPUs, as smcluster describes them."""

from __future__ import annotations

import os

_count, _major, _minor, _mebibytes, _processors, NAME = os.environ["SMCLUSTER_GPUS"].split(",")
COUNT = int(_count)
CAPABILITY = (int(_major), int(_minor))
MEMORY = int(_mebibytes) << 20
PROCESSORS = int(_processors)


def visible() -> list[int]:
    """As CUDA reads its variable: up to the first entry that names no GPU."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return list(range(COUNT))
    found: list[int] = []
    for entry in listed.split(","):
        number = entry.strip()
        if number.startswith("GPU-"):
            number = number.rpartition("-")[2]  # nvidia-smi ends each UUID with the GPU's index.
        if not number.isdigit() or int(number) >= COUNT:
            break
        if int(number) in found:
            return []
        found.append(int(number))
    return found

"""TensorFlow lists the host's GPUs and takes settings for them, but computes on the CPU."""

from __future__ import annotations

import functools
import sys
from typing import Any

from _smcluster import gpu_use
from _smcluster.gpu import hardware
from _smcluster.patching import Function, wraps


def install() -> None:
    config = sys.modules["tensorflow"].config
    growth: dict[Any, bool] = {}
    chosen: dict[str, list[Any]] = {}

    @functools.lru_cache(maxsize=None)
    def gpus() -> list[Any]:
        for index in hardware.visible():
            gpu_use.report(index)
        count = len(hardware.visible())
        return [config.PhysicalDevice(f"/physical_device:GPU:{i}", "GPU") for i in range(count)]

    def list_devices(original: Function, device_type: str | None = None) -> Any:
        return original(device_type) + (gpus() if device_type in (None, "GPU") else [])

    def get_visible(original: Function, device_type: str | None = None) -> Any:
        visible = chosen.get("GPU", gpus()) if device_type in (None, "GPU") else []
        return original(device_type) + visible

    def set_visible(original: Function, devices: Any, device_type: str | None = None) -> None:
        devices = devices if isinstance(devices, (list, set)) else [devices]
        if device_type in (None, "GPU"):
            chosen["GPU"] = [device for device in devices if device in gpus()]
        if device_type != "GPU":
            original([device for device in devices if device not in gpus()], device_type)

    def set_growth(original: Function, device: Any, enable: bool) -> None:
        growth[device] = enable if device in gpus() else original(device, enable)

    def get_growth(original: Function, device: Any) -> Any:
        return growth.get(device) if device in gpus() else original(device)

    def get_details(original: Function, device: Any) -> Any:
        details = {"device_name": hardware.NAME, "compute_capability": hardware.CAPABILITY}
        return details if device in gpus() else original(device)

    for owner in (config, config.experimental):
        wraps(owner, "list_physical_devices")(list_devices)
        wraps(owner, "get_visible_devices")(get_visible)
        wraps(owner, "set_visible_devices")(set_visible)
    wraps(config.experimental, "set_memory_growth")(set_growth)
    wraps(config.experimental, "get_memory_growth")(get_growth)
    wraps(config.experimental, "get_device_details")(get_details)

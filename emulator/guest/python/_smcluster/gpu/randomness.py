"""Each GPU's own random numbers. As in CUDA, a generator's state is a seed and an offset."""

from __future__ import annotations

import hashlib
import os
import struct
import threading
from typing import Any

import torch
from torch import Generator as CpuGenerator

from _smcluster.gpu import hardware, runtime
from _smcluster.gpu.placement import unobserved
from _smcluster.patching import Function, constructing, replace

STATE = struct.Struct("<QQ")
cpu_default_is_lent = threading.RLock()


class GpuGenerator(CpuGenerator):
    def __new__(cls, device: Any) -> Any:
        return super().__new__(cls)

    def __init__(self, device: Any) -> None:
        self.own_device, self.own_seed, self.offset = device, CpuGenerator().initial_seed(), 0

    @property
    def device(self) -> Any:
        return self.own_device

    def manual_seed(self, seed: int) -> GpuGenerator:
        self.own_seed, self.offset = int(seed) % 2**64, 0
        return self

    def seed(self) -> int:
        return self.manual_seed(int.from_bytes(os.urandom(6), "little")).initial_seed()

    def initial_seed(self) -> int:
        return int(self.own_seed)

    def get_offset(self) -> int:
        return self.offset

    def set_offset(self, offset: int) -> GpuGenerator:
        self.offset = offset
        return self

    def get_state(self) -> Any:
        state = STATE.pack(self.own_seed, self.offset)
        return torch.tensor(list(state), dtype=torch.uint8, device="cpu")

    def set_state(self, state: Any) -> GpuGenerator:
        if state.is_cuda or state.dtype != torch.uint8:
            raise TypeError("RNG state must be a torch.ByteTensor")
        if state.numel() != STATE.size:
            raise RuntimeError("RNG state is wrong size")
        self.own_seed, self.offset = STATE.unpack(bytes(state.tolist()))
        return self

    def __reduce__(self) -> Any:
        return GpuGenerator, (self.device,), self.__dict__

    def __setstate__(self, fields: dict[str, Any]) -> None:
        self.__dict__.update(fields)

    def next_seed(self) -> int:
        digest = hashlib.blake2b(STATE.pack(self.own_seed, self.offset), digest_size=7).digest()
        self.offset += 4
        return int.from_bytes(digest, "little")


def make_generator(device: Any = "cpu") -> Any:
    device = torch.device(device)
    return GpuGenerator(device) if device.type == "cuda" else CpuGenerator(device)


DEFAULTS = tuple(GpuGenerator(device) for device in runtime.DEVICES)


def is_random(name: str) -> bool:
    packet = getattr(torch.ops.aten, name, None) if not name.startswith("__") else None
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        return False
    tags = (getattr(packet, overload).tags for overload in packet.overloads())
    return any(torch.Tag.nondeterministic_seeded in each for each in tags)


def require_host_generator(kwargs: dict[str, Any]) -> None:
    if isinstance(kwargs.get("generator"), GpuGenerator):
        raise RuntimeError("Expected a 'cpu' device type for generator but found 'cuda'")


def draw(index: int, kernel: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    generator = kwargs.get("generator")
    if generator is not None:
        if not isinstance(generator, GpuGenerator):
            raise RuntimeError("Expected a 'cuda' device type for generator but found 'cpu'")
        seeded = CpuGenerator().manual_seed(generator.next_seed())
        return kernel(*args, **{**kwargs, "generator": seeded})
    # Dropout and its kin take no generator, so they borrow the processor's.
    with cpu_default_is_lent:
        state = torch.default_generator.get_state()
        torch.default_generator.manual_seed(DEFAULTS[index].next_seed())
        try:
            return kernel(*args, **kwargs)
        finally:
            with unobserved():
                torch.default_generator.set_state(state)


def default_of(device: Any = None) -> GpuGenerator:
    return DEFAULTS[runtime.checked(runtime.index_in(device))]


def manual_seed_all(seed: int) -> None:
    for generator in DEFAULTS:
        generator.manual_seed(seed)


def manual_seed(seed: int) -> None:
    DEFAULTS[runtime.thread.device].manual_seed(seed)


def set_rng_state(new_state: Any, device: Any = None) -> None:
    default_of(device).set_state(new_state)


def install() -> None:
    torch.Generator = constructing(CpuGenerator, make_generator)
    replace(
        [torch.cuda, torch.cuda.random],
        {
            "default_generators": DEFAULTS[: len(hardware.visible())],
            "get_rng_state": lambda device=None: default_of(device).get_state(),
            "set_rng_state": set_rng_state,
            "manual_seed": manual_seed,
            "manual_seed_all": manual_seed_all,
            "initial_seed": lambda: default_of().initial_seed(),
            "seed": lambda: manual_seed(CpuGenerator().seed()),
            "seed_all": lambda: manual_seed_all(CpuGenerator().seed()),
        },
    )

"""Streams and events. All work is done by the time that its call returns, so none has to wait."""

from __future__ import annotations

import itertools
import sys
import threading
import time
from typing import Any

import torch

from _smcluster.gpu import runtime
from _smcluster.patching import constructing, replace


def bases(name: str) -> tuple[Any, ...]:
    """PyTorch checks that a device's classes have these."""
    before_2_6 = getattr(sys.modules.get("torch._streambase"), f"_{name}Base", None)
    is_separate = before_2_6 is not None and not issubclass(before_2_6, getattr(torch, name))
    return (getattr(torch, name), before_2_6) if is_separate else (getattr(torch, name),)


class Event(*bases("Event")):  # type: ignore[misc]
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return super().__new__(cls, device="cpu")

    def __init__(self, enable_timing: bool = False, *args: Any, **kwargs: Any) -> None:
        self.is_timed = enable_timing
        self.time: float | None = None

    def record(self, stream: Any = None) -> None:
        runtime.initialize()
        self.time = time.perf_counter()

    def elapsed_time(self, end_event: Event) -> float:
        if not (self.is_timed and end_event.is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self.time is None or end_event.time is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return (end_event.time - self.time) * 1000

    def query(self) -> bool:
        return True

    def wait(self, stream: Any = None) -> None:
        pass

    def synchronize(self) -> None:
        pass


class Stream(*bases("Stream")):  # type: ignore[misc]
    numbers = itertools.count(1)

    def __new__(cls, device: Any = None, priority: int = 0, **kwargs: Any) -> Any:
        number = kwargs.get("stream_id", next(cls.numbers))
        index = runtime.checked(runtime.index_in(device))
        cuda = int(torch._C._autograd.DeviceType.CUDA)
        return super().__new__(cls, stream_id=number, device_index=index, device_type=cuda)

    def __init__(self, device: Any = None, priority: int = 0, **kwargs: Any) -> None:
        self.priority, self.cuda_stream = priority, self.stream_id
        self.entered: list[Any] = []

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def query(self) -> bool:
        return True

    def is_capturing(self) -> bool:
        return False

    def wait_event(self, event: Event) -> None:
        pass

    def wait_stream(self, stream: Stream) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def __enter__(self) -> Stream:
        self.entered.append(StreamContext(self))
        self.entered[-1].__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.entered.pop().__exit__(*exception)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and hash(self) == hash(other)

    def __hash__(self) -> int:
        return hash((self.device_index, self.stream_id))


class Current(threading.local):
    def __init__(self) -> None:
        self.by_device: dict[int, Stream] = {}


current = Current()


def default_stream(device: Any = None) -> Stream:
    return Stream(device, stream_id=0)


def current_stream(device: Any = None) -> Stream:
    index = runtime.index_in(device)
    if index not in current.by_device:
        current.by_device[index] = default_stream(index)
    return current.by_device[index]


def set_stream(stream: Stream | None) -> None:
    if stream is not None:
        runtime.exchange_device(stream.device_index)
        current.by_device[stream.device_index] = stream


class StreamContext:
    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream
        self.previous: list[Stream] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            self.previous = [current_stream(self.stream.device_index), current_stream()]
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        for stream in self.previous:
            set_stream(stream)


AnyStream, AnyEvent = torch.Stream, torch.Event


def is_gpu(device: Any) -> bool:
    return device is None or torch.device(device).type == "cuda"


def make_stream(device: Any = None, *args: Any, **kwargs: Any) -> Any:
    if "stream_id" in kwargs:
        return AnyStream(**kwargs)
    return (Stream if is_gpu(device) else AnyStream)(device, *args, **kwargs)


def make_event(device: Any = None, **kwargs: Any) -> Any:
    return Event(**kwargs) if is_gpu(device) else AnyEvent(device, **kwargs)


def install() -> None:
    torch.Stream = constructing(AnyStream, make_stream)
    torch.Event = constructing(AnyEvent, make_event)
    replace(
        [torch.cuda, torch.cuda.streams],
        {
            "Stream": Stream,
            "Event": Event,
            "StreamContext": StreamContext,
            "stream": StreamContext,
            "current_stream": current_stream,
            "default_stream": default_stream,
            "set_stream": set_stream,
        },
    )

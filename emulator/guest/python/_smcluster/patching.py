"""Puts our functions in the place of a library's."""

from __future__ import annotations

import functools
from typing import Any, Callable

Function = Callable[..., Any]


def wraps(owner: Any, name: str) -> Callable[[Function], None]:
    """The function takes the original first. A name that this release lacks is passed over."""

    def install(wrapper: Function) -> None:
        original = getattr(owner, name, None)
        if original is None:
            return

        @functools.wraps(original)
        def wrapped(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, wrapped)

    return install


def replace(owners: list[Any], replacements: dict[str, Any]) -> None:
    """In the first owner, and in each other one that has the name too."""
    for name, replacement in replacements.items():
        for owner in owners:
            if owner is owners[0] or hasattr(owner, name):
                setattr(owner, name, replacement)


def constructing(original: Any, construct: Function) -> Any:
    """A class that passes for the original, and whose calls go to `construct`."""

    class Alike(type):
        def __instancecheck__(cls, value: object) -> bool:
            return cls.__subclasscheck__(type(value))

        def __subclasscheck__(cls, kind: type) -> bool:
            return issubclass(kind, original) if cls is alike else super().__subclasscheck__(kind)

        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            return (construct if cls is alike else super().__call__)(*args, **kwargs)

    own_type = type(original)
    meta = Alike if own_type is type else type("Alike", (Alike, own_type), {})
    alike: Any = meta(original.__name__, (original,), {"__module__": original.__module__})
    return alike


def constant(value: Any) -> Function:
    return lambda *args, **kwargs: value

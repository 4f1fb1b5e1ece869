"""Points this process's AWS clients at an endpoint, and back again."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator, Mapping

# Both SDKs keep one client of each kind for the whole process, in a class of these modules.
CLIENT_KEEPERS = ("sagemaker.core.utils.utils", "sagemaker_core.main.utils")


def load_hook(folder: str) -> None:
    """The same that `smcluster serve` gives to a command's Python."""
    sys.path.insert(0, folder)
    try:
        importlib.import_module("_smcluster.clients").activate()
    finally:
        sys.path.remove(folder)


def change_environment(changes: Mapping[str, str | None]) -> dict[str, str | None]:
    """Returns the changes that undo these."""
    before = {name: os.environ.pop(name, None) for name in changes}
    os.environ.update({name: value for name, value in changes.items() if value is not None})
    return before


def exchange_shared_clients(new: Mapping[str, object]) -> dict[str, object]:
    """Those made for an endpoint hold its address, and must not outlive it."""
    old: dict[str, object] = {}
    if "boto3" in sys.modules:
        names = vars(sys.modules["boto3"])
        old["boto3"], names["DEFAULT_SESSION"] = names["DEFAULT_SESSION"], new.get("boto3")
    for name in sys.modules.keys() & CLIENT_KEEPERS:
        keeper = sys.modules[name].SingletonMeta
        old[name], keeper._instances = keeper._instances, new.get(name, {})
    return old


@contextlib.contextmanager
def redirected(given: Mapping[str, str], served: Mapping[str, str]) -> Iterator[None]:
    """`served` is what the server made of the environment that it was `given`."""
    load_hook(served["PYTHONPATH"].split(os.pathsep)[0])
    names = [name for name in {*given, *served} if given.get(name) != served.get(name)]
    variables = change_environment({name: served.get(name) for name in names})
    clients = exchange_shared_clients({})
    try:
        yield
    finally:
        change_environment(variables)
        exchange_shared_clients(clients)

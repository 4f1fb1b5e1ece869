"""Calls back when a module is first imported, so that nothing is paid for it before."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class ImportWatch:
    """A finder that finds nothing by itself."""

    def __init__(self) -> None:
        self.before: dict[str, Callable[[], None]] = {}
        self.after: dict[str, list[Callable[[], None]]] = {}

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name in self.before:
            self.before.pop(name)()
        if name not in self.after:
            return None
        # The callbacks stay until the module has run, since some only ask whether it exists.
        callbacks = self.after.pop(name)
        try:
            from importlib.util import find_spec

            spec: Any = find_spec(name)
        finally:
            self.after[name] = callbacks
        if spec is not None and spec.loader is not None:
            self.call_after_running(name, spec.loader)
        return spec

    def call_after_running(self, name: str, loader: "Any") -> None:
        run = loader.exec_module

        def run_and_call_back(module: "Any") -> None:
            run(module)
            if module.__name__ == name:
                for callback in self.after.pop(name, ()):
                    callback()

        loader.exec_module = run_and_call_back


watch = ImportWatch()


def start_watching() -> None:
    if watch not in sys.meta_path:
        sys.meta_path.insert(0, watch)


def before_import(name: str, callback: "Callable[[], None]") -> None:
    start_watching()
    watch.before[name] = callback


def after_import(name: str, callback: "Callable[[], None]") -> None:
    start_watching()
    if name in sys.modules:
        callback()
    else:
        watch.after.setdefault(name, []).append(callback)

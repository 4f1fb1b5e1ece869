"""Calls back when a module is first imported, so that nothing is paid for it before."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class ImportWatch:
    """A finder that finds nothing."""

    def __init__(self) -> None:
        self.waiting: dict[str, Callable[[], None]] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self.waiting:
            self.waiting.pop(name)()


watch = ImportWatch()


def before_import(name: str, callback: "Callable[[], None]") -> None:
    if watch not in sys.meta_path:
        sys.meta_path.insert(0, watch)
    watch.waiting[name] = callback

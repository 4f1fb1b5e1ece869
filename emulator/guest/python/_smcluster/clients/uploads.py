"""Keeps smcluster's own folders out of the code that the SDKs upload, as with source_dir="."."""

from __future__ import annotations

import os
import threading
from typing import Any, Iterator

from _smcluster.clients import endpoint
from _smcluster.patching import Function, wraps

MARKERS = (".smcluster-run", ".smcluster-server")
PACKING_FUNCTIONS = ("_list_files_to_compress", "create_tar_file", "copy_workdir")

list_names, scan = os.listdir, os.scandir
one_at_a_time = threading.RLock()


def is_ours(path: Any) -> bool:
    if not isinstance(path, str) or not os.path.isdir(path):
        return False
    is_storage = os.path.realpath(path) == os.environ.get("SMCLUSTER_STORAGE")
    return is_storage or any(os.path.exists(os.path.join(path, name)) for name in MARKERS)


class Entries:
    """What os.scandir returns, less smcluster's folders."""

    def __init__(self, folder: Any) -> None:
        with scan(folder) as entries:
            self.rest = iter([entry for entry in entries if not is_ours(entry.path)])

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self.rest)

    def __enter__(self) -> Entries:
        return self

    def __exit__(self, *exception: object) -> None:
        pass


def without_our_folders(original: Function, *args: Any, **kwargs: Any) -> Any:
    """The SDKs walk with tarfile, shutil and os.walk, which all list through these two."""
    if not endpoint.is_active():
        return original(*args, **kwargs)
    packer = threading.get_ident()

    def sees_all(folder: Any) -> bool:
        return threading.get_ident() != packer or isinstance(folder, int)

    def scandir(path: Any = ".") -> Any:
        return scan(path) if sees_all(path) else Entries(path)

    def listdir(path: Any = ".") -> Any:
        return list_names(path) if sees_all(path) else [entry.name for entry in Entries(path)]

    with one_at_a_time:
        before = os.listdir, os.scandir
        os.listdir, os.scandir = listdir, scandir
        try:
            return original(*args, **kwargs)
        finally:
            os.listdir, os.scandir = before


def adapt_packing(module: Any) -> None:
    for name in PACKING_FUNCTIONS:
        wraps(module, name)(without_our_folders)
    wraps(getattr(module, "ModelTrainer", None), "create_input_data_channel")(without_our_folders)

"""Shows what the job installed as if it were in the user's environment, which never changes.

A layer is a prefix, with bin/ and lib/pythonX.Y/site-packages/. The first one takes new installs.
"""

import os
import site
import sys

from _smcluster.imports import before_import

LAYERS = os.environ.get("SMCLUSTER_PYTHON_LAYERS", "").split(":")
INSTALLING = "SMCLUSTER_INSTALLING"
OWN_VERSION = f"python{sys.version_info[0]}.{sys.version_info[1]}{'t' * ('t' in sys.abiflags)}"


def is_jobs_own_environment() -> bool:
    """A virtual environment that the job made is its own to fill."""
    settings = os.path.join(sys.prefix, "pyvenv.cfg")
    started = float(os.environ["SMCLUSTER_START_TIME"])
    return os.path.exists(settings) and os.path.getmtime(settings) >= started


def package_folders(layer: str) -> "list[str]":
    """This Python's comes first. What another Python installed is often pure, and works too."""
    libraries = os.path.join(os.path.realpath(layer), "lib")
    versions = os.listdir(libraries) if os.path.isdir(libraries) else []
    versions.sort(key=lambda version: version != OWN_VERSION)
    return [os.path.join(libraries, version, "site-packages") for version in versions]


def place_of_packages() -> int:
    """Behind the standard library, and before the environment's packages."""
    environment = {site.getusersitepackages(), *site.getsitepackages()}
    library = os.path.dirname(os.__file__)
    start = sys.path.index(library) if library in sys.path else 0
    places = [i for i in range(start, len(sys.path)) if sys.path[i] in environment]
    return places[0] if places else len(sys.path)


def add_packages(folders: "list[str]") -> None:
    sys.path[:] = [folder for folder in sys.path if folder not in folders]
    place, old_path, old_finders = place_of_packages(), sys.path[:], sys.meta_path[:]
    for folder in folders:
        site.addsitedir(folder)
    # pip would have replaced the environment's copy, so what .pth files add must win over it.
    added = [folder for folder in sys.path if folder not in old_path]
    sys.path[:] = old_path[:place] + added + old_path[place:]
    sys.meta_path.sort(key=lambda finder: finder in old_finders)


def prepare_for_pip() -> None:
    from _smcluster import installing

    installing.offer_bundled_pip()


def redirect_installs() -> None:
    from _smcluster import installing

    installing.adopt(LAYERS)
    # For the builds that pip starts, some of which install by themselves.
    os.environ[INSTALLING] = "1"


def leave_pip_to_this_python() -> None:
    """PIP_PYTHON is for a pip that missed this hook, as under -I. It starts one that has it."""
    os.environ.pop("PIP_PYTHON", None)


def activate() -> None:
    if not LAYERS[0]:
        return
    before_import("pip._internal.cli", leave_pip_to_this_python)
    own_environment = is_jobs_own_environment()
    if own_environment and sys.base_prefix not in site.PREFIXES:
        return
    # Python forgets a folder that is missing at its start, and the script may yet install.
    os.makedirs(os.path.join(LAYERS[0], "lib", OWN_VERSION, "site-packages"), exist_ok=True)
    add_packages([folder for layer in LAYERS for folder in package_folders(layer)])
    if own_environment:
        return
    if INSTALLING in os.environ:
        redirect_installs()
        return
    before_import("pip", prepare_for_pip)
    before_import("pip._internal", redirect_installs)

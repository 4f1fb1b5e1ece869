"""Makes pip take a layer for the virtual environment that it runs in.

pip then installs there, sees the packages beneath, and never uninstalls any of those.
"""

import contextlib
import glob
import os
import site
import sys
from importlib.machinery import PathFinder

from _smcluster.layers import package_folders


def offer_bundled_pip() -> None:
    """Every image has pip. An environment that uv made has only the wheel that Python ships."""
    if PathFinder.find_spec("pip") is not None:
        return
    for folder in (
        os.path.dirname(os.__file__) + "/ensurepip/_bundled",
        "/usr/share/python-wheels",
    ):
        sys.path += sorted(glob.glob(glob.escape(folder) + "/pip-*.whl"))[-1:]


def adopt(layers: "list[str]") -> None:
    prefix = os.path.realpath(layers[0])
    os.makedirs(prefix, exist_ok=True)
    links = {"lib64": "lib", "pip.conf": os.path.join(sys.prefix, "pip.conf")}
    for name, target in links.items():
        with contextlib.suppress(FileExistsError):
            os.symlink(target, os.path.join(prefix, name))
    # Without this, pip refuses --user.
    with open(os.path.join(prefix, "pyvenv.cfg"), "a") as settings:
        if settings.tell() == 0:
            settings.write("include-system-site-packages = true\n")

    sys.prefix = sys.exec_prefix = prefix
    os.environ["PYTHONUSERBASE"] = site.USER_BASE = prefix
    site.USER_SITE = package_folders(prefix)[0]
    # pip hides these from an isolated build.
    site.PREFIXES += [os.path.realpath(layer) for layer in layers]
    # These remember the prefix from their import.
    for module in ("sysconfig", "distutils.sysconfig"):
        sys.modules.pop(module, None)

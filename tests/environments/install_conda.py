"""Installs a list of conda-forge packages: install_conda.py LIST PREFIX DOWNLOADS."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(listing: Path, prefix: Path, downloads: Path) -> None:
    specs = [line for line in listing.read_text().splitlines() if not line.startswith("#")]
    records = await rattler.solve(
        sources=["conda-forge"],
        specs=specs,
        virtual_packages=rattler.VirtualPackage.detect(),
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)


asyncio.run(install(*map(Path, sys.argv[1:])))
# rattler's threads may still call into Python, which aborts an interpreter that is shutting down.
os._exit(0)

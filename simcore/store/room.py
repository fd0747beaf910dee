"""Refusing work that cannot fit the disk or the memory, before it starts."""

import os
import shutil
from pathlib import Path

from simcore.errors import DatasetError, SimcoreError


def in_units(size: float) -> str:
    unit, scale = ("TB", 1e12) if size >= 1e12 else ("GB", 1e9) if size >= 1e9 else ("MB", 1e6)
    return f"{size / scale:,.1f} {unit}"


def check_disk(path: Path, size: float, remedy: str) -> None:
    """`path` need not exist yet."""
    path = path.resolve()
    free = shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
    if size > free:
        raise DatasetError(f"{path} needs about {in_units(size)}, and its disk has {in_units(free)} free. {remedy}")


def check_memory(size: float, remedy: str) -> None:
    """Unix grants memory that it does not have, and kills the process later. Windows refuses it by itself."""
    if hasattr(os, "sysconf") and size > (total := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")):
        raise SimcoreError(f"That is {in_units(size)} of arrays, and this machine has {in_units(total)}. {remedy}")

"""What several commands share."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A dataset.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def use_compilation_cache() -> None:
    """Keep compiled kernels in the user's own cache folder, since they are executable code. Call before JAX loads."""
    from platformdirs import user_cache_path

    cache = user_cache_path("simcore") / "kernels"
    with suppress(OSError):  # without a writable home folder, every run compiles
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(cache, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

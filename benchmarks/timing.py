"""Timing side by side: the contenders take turns, so that a change in the machine's load meets them all."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version

from simcore.device import device_kind
from simcore.threads import core_count


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def take_turns(contenders: Mapping[str, Callable[[int], float]], rounds: int) -> dict[str, list[float]]:
    """Each contender is given the round's number, and returns its figure."""
    figures: dict[str, list[float]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name, run in contenders.items():
            figures[name].append(run(number))
    return figures


def spread(values: list[float], digits: int = 1) -> str:
    """The median, and the range."""
    return f"{statistics.median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def ratios(first: list[float], second: list[float]) -> list[float]:
    """Round by round."""
    return [one / other for one, other in zip(first, second, strict=True)]


def print_machine(*libraries: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("jax", "numpy", *libraries))
    print(f"{device_kind()}, {core_count()} cores, Python {platform.python_version()}, {versions}")
    if os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        print("JAX_COMPILATION_CACHE_DIR is set, so compile times may be those of loading from the cache.")

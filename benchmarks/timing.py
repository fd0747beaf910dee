"""Timing side by side: the contenders take turns, so that a change in the machine's load meets them all."""

import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import NamedTuple

from simcore.device import device_kind
from simcore.threads import core_count

# A child's peak memory starts from its parent's size, so a small process starts the command and measures it.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", "simcore", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, peak)
"""


class Usage(NamedTuple):
    seconds: float
    peak: float  # bytes


def command(*arguments: object, **environment: str) -> Usage:
    """Run `simcore` as a whole process."""
    launcher = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    result = subprocess.run(launcher, capture_output=True, text=True, env=os.environ | environment)
    if result.returncode:
        sys.exit(result.stderr)
    return Usage(*map(float, result.stdout.split()))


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

"""Running kernels on whatever device JAX has, in tiles of a fixed shape, from a few threads."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from simcore.recipe.schema import Recipe
from simcore.sensor.psf import reach

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8  # each holds a batch in memory
_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # by itself XLA stops at 256 bits
    # This pass would drop the kernels' optimization barriers before fusion, which then repeats shared work.
    "xla_disable_hlo_passes": "cse_barrier_expander",
}


class Tiles(NamedTuple):
    """How much each kernel takes at once.

    It depends on the recipe and the kind of device alone, so no result depends on what else is in a batch.
    """

    objects: int
    episodes: int
    measurements: int
    patches: int
    images: int


def choose_tiles(recipe: Recipe) -> Tiles:
    """A CPU's tiles fit its cache. A GPU's are larger, to fill it."""
    scale = 1 if jax.default_backend() == "cpu" else 64
    sensor, frames, places = recipe.sensor, recipe.window.frames, recipe.places
    lit = 2 * reach(sensor.psf_sigma) + 1
    patch, signals = max(recipe.output.chip_size, lit), places * len(sensor.bands)

    def fitting(budget: int, cost: float, most: int, least: int = 1) -> int:
        """The power of two that fits `budget` array elements."""
        return min(most * scale, max(least, 1 << max(int(budget * scale / cost), 1).bit_length() - 1))

    per_object = max(recipe.model.facets * 64, frames * recipe.views * len(sensor.bands), recipe.window.end)
    return Tiles(
        objects=fitting(2**22, per_object, 32),
        episodes=fitting(2**16, max(frames * places * recipe.views, recipe.window.end), 32),
        measurements=fitting(2**18, lit * signals, 2048),
        patches=fitting(2**18, patch**2 * signals, 512),
        images=fitting(2**20, max(sensor.pixels[0] * sensor.pixels[1], places * patch**2), 64),
    )


def device_kind() -> str:
    return jax.devices()[0].device_kind


class Kernel:
    """A function that is compiled once for each shape of its arguments, however many threads call it.

    It runs with 64-bit types switched on for the calling thread only.
    """

    compile_seconds = 0.0  # of all kernels in this process

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = jax.jit(function)
        self._locks: dict[Any, threading.Lock] = {}
        self._compiled: dict[Any, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        signature = (structure, *(getattr(leaf, "shape", ()) for leaf in leaves))
        with jax.enable_x64(True):
            with self._locks.setdefault(signature, threading.Lock()):
                if signature not in self._compiled:
                    started = time.perf_counter()
                    options = _CPU_OPTIONS if jax.default_backend() == "cpu" else None
                    self._compiled[signature] = self.function.lower(*arguments).compile(options)
                    Kernel.compile_seconds += time.perf_counter() - started
            return self._compiled[signature](*arguments)


def to_host(tree: Any) -> Any:
    """A kernel's results as NumPy arrays."""
    return jax.tree.map(np.asarray, tree)


def tiles_of(count: int, size: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Each tile's items, and `size` indices that pad them by repeating the last."""
    for first in range(0, count, size):
        yield slice(first, min(first + size, count)), np.minimum(np.arange(first, first + size), count - 1)


def take(tree: Any, index: np.ndarray) -> Any:
    """The given items along the last axis of every array."""
    return jax.tree.map(lambda array: array.take(index, axis=-1), tree)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_order(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Generator[Result]:
    """`pool.map` with at most `ahead` results waiting, so that memory stays bounded."""
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()

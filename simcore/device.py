"""Compiling and running kernels on whatever device JAX has."""

import os
import pkgutil
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import entry_points
from importlib.util import find_spec
from itertools import cycle
from typing import Any, ClassVar

import jax
import numpy as np

from simcore.errors import SimcoreError
from simcore.threads import core_count, in_order, thread_count

_CPU_OPTIONS: dict[str, Any] = {
    "xla_cpu_prefer_vector_width": 512,  # by itself XLA stops at 256 bits
    # The first would drop the kernels' optimization barriers before fusion, which then repeats shared work.
    # The second would compile a loop over tiny arrays as one piece, which fails on a barrier.
    "xla_disable_hlo_passes": "cse_barrier_expander,small-while-loop-hoisting"
    # Where our own threads fill the cores, sharing out each operation as well only costs.
    + ",cpu-parallel-task-assigner" * (thread_count() > core_count()),
}


def device_kind() -> str:
    return jax.local_devices()[0].device_kind


def describe_device() -> str:
    """What this process computes on, such as "CPU, 8 cores" or "2 × NVIDIA H100, 16 CPU cores"."""
    check_device()
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    if isinstance(chosen, str):
        chosen = jax.local_devices(backend=chosen)[0]
    devices = _devices() if chosen is None else [chosen]
    cores = f"core{'s' * (core_count() > 1)}"
    if devices[0].platform == "cpu":
        return f"CPU, {core_count()} {cores}"
    return f"{len(devices)} × {devices[0].device_kind}, {core_count()} CPU {cores}"


def check_device() -> None:
    """Refuse the CPU where a GPU plugin is installed, unless the user asked for it.

    JAX only logs a plugin that cannot load, passes over one that sees no GPU, and raises for one that cannot start.
    """
    remedy = "Mend that, or set JAX_PLATFORMS=cpu to use the CPU."
    try:
        backend = jax.default_backend()
    except (RuntimeError, AssertionError) as error:  # the second, if JAX_PLATFORMS names only a GPU and none shows
        raise SimcoreError(f"JAX cannot start its device: {str(error) or 'No GPU is visible.'} {remedy}") from None
    settings = [jax.config.values[name] for name in ("jax_platforms", "jax_platform_name")]
    is_chosen = any(settings) or jax.config.jax_default_device is not None  # type: ignore[attr-defined]
    if backend != "cpu" or is_chosen or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return
    if plugins := _gpu_plugins():
        raise SimcoreError(
            f"JAX's GPU plugin {plugins[0]} is installed, but gives no GPU on {socket.gethostname()}. JAX logs the "
            "cause if it knows one. nvidia-smi must show a GPU, with driver 580 or newer for the cuda extra, or 525 "
            f"for cuda12. {remedy}"
        )


def _gpu_plugins() -> list[str]:
    """JAX loads the modules of one namespace package, and those of one group of entry points."""
    package = find_spec("jax_plugins")
    folders = list(package.submodule_search_locations or ()) if package else []
    names = {module.name for module in pkgutil.iter_modules(folders, "jax_plugins.")}
    names |= {point.value for point in entry_points(group="jax_plugins")}
    return sorted(name for name in names if re.search("cuda|rocm|oneapi|gpu", name))


def power_of_two(limit: float) -> int:
    """The greatest within a limit, and at least 1."""
    return 1 << max(int(limit), 1).bit_length() - 1


def tile_scale() -> int:
    """How many times larger this device's tiles are than a CPU's: on a GPU, one for every four multiprocessors."""
    if jax.default_backend() == "cpu":
        return 1
    return power_of_two(max(getattr(jax.local_devices()[0], "core_count", 64) // 4, 4))


def _devices() -> list[Any]:
    """All local devices that give the same bits as the first."""
    return [device for device in jax.local_devices() if device.device_kind == device_kind()]


class DevicePool(ThreadPoolExecutor):
    """Threads that share out the local devices, unless the caller has chosen one with `jax.default_device`."""

    def __init__(self, threads: int | None = None) -> None:
        chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
        devices = _devices() if chosen is None else [chosen]
        # With two to a device, one prepares while the other's kernels run.
        self.threads = max(threads or thread_count(), 2 * len(devices) * (len(devices) > 1))
        turns = cycle(devices)
        super().__init__(self.threads, initializer=lambda: jax.default_device(next(turns)).__enter__())


class Kernel:
    """A function that is compiled once for each device and shape of its arguments, however many threads call it.

    It runs with 64-bit types switched on for the calling thread only.
    """

    compilations: ClassVar[list[tuple[float, float]]] = []  # when each in this process began and ended

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = jax.jit(function)
        self._locks: dict[Any, threading.Lock] = {}
        self._compiled: dict[Any, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        device = jax.config.jax_default_device or jax.local_devices()[0]  # type: ignore[attr-defined]
        signature = (device, structure, *(getattr(leaf, "shape", ()) for leaf in leaves))
        with jax.enable_x64(True), jax.numpy_rank_promotion("allow"):
            with self._locks.setdefault(signature, threading.Lock()):
                if signature not in self._compiled:
                    options = _CPU_OPTIONS if jax.default_backend() == "cpu" else None
                    started = time.perf_counter()
                    self._compiled[signature] = self.function.lower(*arguments).compile(options)
                    Kernel.compilations.append((started, time.perf_counter()))
            return self._compiled[signature](*arguments)


def to_device(tree: Any) -> Any:
    """For arrays that many calls take. They keep their 64 bits."""
    with jax.enable_x64(True):
        return jax.device_put(tree)


def to_host(tree: Any) -> Any:
    """A kernel's results as NumPy arrays."""
    return jax.tree.map(np.asarray, tree)


def fetched(results: Iterable[Any]) -> Iterator[Any]:
    """`to_host` of each, one behind. So a GPU computes and sends one tile while the host prepares the next."""
    if jax.default_backend() == "cpu":  # the other threads have the cores meanwhile
        yield from map(to_host, results)
        return
    waiting: list[Any] = []
    for result in results:
        waiting.append(jax.copy_to_host_async(result))
        if len(waiting) > 1:
            yield to_host(waiting.pop(0))
    yield from map(to_host, waiting)


def tiles_of(count: int, size: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Each tile's items, and `size` indices that pad them by repeating the last."""
    for first in range(0, count, size):
        yield slice(first, min(first + size, count)), np.minimum(np.arange(first, first + size), count - 1)


def fill_by_tiles(result: np.ndarray, size: int, work: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Fill the rows of `result` with `work(indices)` for padded tiles of them, on a few threads."""

    def fill(tile: tuple[slice, np.ndarray]) -> None:
        rows, indices = tile
        result[rows] = work(indices)[: rows.stop - rows.start]

    with DevicePool() as pool:
        for _ in in_order(pool, fill, tiles_of(len(result), size), pool.threads):
            pass
    return result

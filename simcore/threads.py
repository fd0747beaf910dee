"""Work on a few threads. XLA, NumPy and the compressor all release Python's lock."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, wait
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeAlias, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with what is being counted, how many are done, and how many there are.
Progress: TypeAlias = Callable[[str, int, int], None]

_POLL_SECONDS = 0.25
_MOST_THREADS = 8  # each holds a batch in memory


def no_progress(what: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    """Two more than the cores, since some threads are always waiting for a kernel or for Python's lock."""
    return min(core_count() + 2, _MOST_THREADS)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # it looks through all that is loaded

    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    """For work that has threads of its own, against which NumPy's would spin."""
    return _libraries().limit(limits=1, user_api="blas")


def in_order(
    pool: Executor,
    work: Callable[[Item], Result],
    items: Iterable[Item],
    ahead: int,
    meanwhile: Callable[[], None] | None = None,
) -> Generator[Result]:
    """`pool.map` with at most `ahead` results waiting, so that memory stays bounded.

    `meanwhile` is called on the caller's thread, a few times a second while it waits for a result.
    """
    waiting: deque[Future[Result]] = deque()

    def first() -> Result:
        while meanwhile and not wait([waiting[0]], _POLL_SECONDS).done:
            meanwhile()
        return waiting.popleft().result()

    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead:
                yield first()
        while waiting:
            yield first()
    finally:
        for future in waiting:
            future.cancel()

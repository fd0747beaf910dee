"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

from simcore.store.room import in_units
from simcore.threads import Progress

_LOG_INTERVAL = 10  # s
_CALLS_HDF5 = ("h5py.", "simcore.store.shard_writer", "simcore.store.sink")


@contextmanager
def progress_display(*expected: str) -> Iterator[Progress]:
    """Yields the callback for long work. The bars of the `expected` stages are shown from the start.

    A request to terminate cleans up as Ctrl-C does. HDF5 can crash if it is interrupted while it writes, and Python
    drops a Ctrl-C that lands in a finalizer. In both cases the callback raises it instead, and nothing is printed.
    """
    interrupted = False

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        interrupted = True
        if not any(caller.f_globals.get("__name__", "").startswith(_CALLS_HDF5) for caller, _ in walk_stack(frame)):
            raise KeyboardInterrupt

    def report(what: str, done: int, total: int) -> None:
        nonlocal interrupted
        if interrupted:
            interrupted = False
            raise KeyboardInterrupt
        if what == "expected bytes":
            kept = f", of which {in_units(done)} is there" * (done > 0)
            print(f"Expected size: {in_units(total)}{kept}.", file=sys.stderr, flush=True)
        else:
            show(what, done, total)

    usual = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    unraisable, uncaught = sys.unraisablehook, sys.excepthook  # Cython's finalizers call both
    sys.unraisablehook = lambda error: None if error.exc_type is KeyboardInterrupt else unraisable(error)
    sys.excepthook = lambda kind, *rest: None if kind is KeyboardInterrupt else uncaught(kind, *rest)
    try:
        with _display(expected) as show:
            yield report
        if interrupted:
            raise KeyboardInterrupt
    finally:
        sys.unraisablehook, sys.excepthook = unraisable, uncaught
        for number, handler in usual.items():
            signal.signal(number, handler)


@contextmanager
def _display(expected: tuple[str, ...]) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Log()
        return

    from rich import progress
    from rich.console import Console

    columns = (
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks = {what: bars.add_task(what, total=None) for what in expected}

        def show(what: str, done: int, total: int) -> None:
            if what not in tasks:
                tasks[what] = bars.add_task(what)
            bars.update(tasks[what], completed=done, total=total)

        yield show


class _Log:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, what: str, done: int, total: int) -> None:
        if (what, done) == ("episodes", total) or time.monotonic() - self._last > _LOG_INTERVAL:
            self._last = time.monotonic()
            print(f"{what}: {done:,} of {total:,}", file=sys.stderr, flush=True)

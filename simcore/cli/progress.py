"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOG_INTERVAL = 10  # s


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a callback that takes what is being counted, how many are done, and how many there are."""
    if not sys.stderr.isatty():
        yield _Log()
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        tasks = {what: bars.add_task(what, total=None) for what in ("flights", "episodes")}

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

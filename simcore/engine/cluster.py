"""Making shards on the workers of a Dask cluster, which write straight to a folder that they all see.

A worker leaves its shard under a temporary name. Only the process that holds the folder's lock renames it, so a
worker that was given up for lost can never replace a shard whose checksum is recorded.
"""

import logging
import socket
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker, as_completed
from distributed.comm import CommClosedError

from simcore.device import describe_device
from simcore.engine.cluster_nodes import WAIT_VARIABLE, joined_client, local_client, wait_seconds
from simcore.engine.crews import Crew, Result
from simcore.engine.planning import plan
from simcore.engine.writing import Made
from simcore.errors import DatasetError, DatasetWarning
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import Recipe
from simcore.store.folder import check_same_results
from simcore.store.manifest import Manifest, Shard
from simcore.store.shards import partial_path
from simcore.threads import Progress, core_count

_QUEUED = 2000  # shards that the scheduler knows of at a time
_POLL_SECONDS, _COUNT_SECONDS = 0.01, 0.5  # between looks for a result, and between counts of the workers
_FETCH_SECONDS = 10
_AGAIN = "Run the same command again; whole shards are kept."
_log = logging.getLogger(__name__)


def _answer(question: Callable[[Recipe], Result], resolved: dict[str, Any]) -> tuple[Result, list[Any]]:
    """With the warnings that are meant for the user, who does not see a worker's output."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DatasetWarning)
        answer = Crew().ask(question, load_recipe(resolved))
    return answer, [one.message for one in caught if issubclass(one.category, DatasetWarning)]


def _check_sight(marker: Path) -> None:
    if not marker.exists():
        raise DatasetError(
            f"A worker on {socket.gethostname()} cannot see {marker.parent}. "
            "Write to a folder that every worker has under the same path."
        )


def _make_shard(shard: Shard, marker: Path, manifest: Manifest, threads: int | None) -> Made:
    _check_sight(marker)
    own, _ = _answer(plan, manifest.recipe_in(marker.parent) | {"episodes": 1})
    check_same_results(
        marker.parent, manifest, own, f"the worker on {socket.gethostname()}", "Use workers of one kind."
    )
    made: list[Made] = []
    # The marker goes when the run ends, and then so should this work.
    Crew(threads).make(marker.parent, manifest, [shard], made.append, lambda *_: _check_sight(marker))
    return made[0]


class Cluster(Crew):
    def __init__(self, client: Client, threads: int | None, progress: Progress) -> None:
        super().__init__(threads)
        self._client, self._progress, self._patience = client, progress, wait_seconds()

    def ask(self, question: Callable[[Recipe], Result], recipe: Recipe) -> Result:
        answer, doubts = self._call(_answer, question, recipe.resolved())
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        return answer

    def make(
        self, folder: Path, manifest: Manifest, shards: list[Shard], deliver: Callable[[Made], None], progress: Progress
    ) -> None:
        device, count = self._call(describe_device), self._count_workers()
        _log.info("Device: %s, on a worker of the cluster, which has %d now.", device, count)
        marker = partial_path(folder.resolve(), "shard-marker")  # a worker's own folder of that name will not have it
        marker.touch()
        job = marker, replace(manifest, shards=[]), self.threads
        futures = (self._client.submit(_make_shard, shard, *job, pure=False) for shard in shards)
        running = as_completed(islice(futures, _QUEUED), loop=self._client.loop)
        done = 0
        total = sum(shard.episodes for shard in shards)
        for _ in shards:
            self._wait_until(running.has_ready)
            made = self._result(next(running))
            deliver(made)
            done += made.shard.episodes
            progress("episodes", done, total)
            running.update(islice(futures, 1))

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return self._result(self._client.submit(function, *arguments, pure=False))

    def _result(self, future: Future) -> Any:
        """A result that is lost with its worker before it is fetched is made again, which needs a worker too."""
        while True:
            self._wait_until(future.done)
            try:
                return future.result(timeout=_FETCH_SECONDS)
            except TimeoutError:
                if future.status == "error":
                    raise

    def _count_workers(self) -> int:
        try:
            return len(self._client.nthreads())
        except (OSError, RuntimeError, AttributeError) as error:  # the last two, once the client has closed itself
            raise CancelledError from error

    def _wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Dask would wait for ever for a worker. This says that there is none, and in time gives up."""
        counted, empty_since = time.monotonic(), None
        while not is_ready():
            time.sleep(_POLL_SECONDS)
            if (now := time.monotonic()) - counted < _COUNT_SECONDS:
                continue
            counted = now
            if self._count_workers():
                empty_since = None
                continue
            if empty_since is None:
                empty_since = now
                _log.warning("The cluster has no workers. Waiting up to %g s for one.", self._patience)
            self._progress("workers", 0, 1)
            if now - empty_since >= self._patience:
                raise DatasetError(
                    f"The cluster has had no workers for {self._patience:g} s. Their logs may say why; "
                    f"{WAIT_VARIABLE} sets the seconds to wait. {_AGAIN}"
                )


@contextmanager
def cluster(workers: int | None, scheduler: str | None, progress: Progress) -> Iterator[Cluster]:
    """A new cluster of local worker processes, or the one with an address or a cluster file."""
    with ExitStack() as closed, local_client(workers) if workers else joined_client(str(scheduler).strip()) as client:
        try:
            yield Cluster(client, core_count() // workers + 1 if workers else None, progress)
        except KilledWorker:
            raise DatasetError(
                f"The cluster failed: Its workers keep dying, perhaps for lack of memory. {_AGAIN}"
            ) from None
        except Exception as error:  # which kind Dask raises depends on the call that meets the loss
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            # Dask's client would log its attempt to reconnect, with a traceback, as it closes.
            dask_log = logging.getLogger("distributed.client")
            closed.callback(dask_log.setLevel, dask_log.level)
            dask_log.setLevel(logging.CRITICAL)
            raise DatasetError(f"The cluster failed: Its scheduler was lost. {_AGAIN}") from None

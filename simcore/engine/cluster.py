"""Making shards on the workers of a Dask cluster, which write straight to a folder that they all see.

A worker leaves its shard under a temporary name. Only the process that holds the folder's lock renames it, so a
worker that was given up for lost can never replace a shard whose checksum is recorded.
"""

import logging
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed

from simcore.engine.crews import Crew, Result
from simcore.engine.planning import plan
from simcore.engine.writing import Made
from simcore.errors import DatasetError, SimcoreError
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import Recipe
from simcore.store.folder import check_same_results
from simcore.store.manifest import Manifest, Shard
from simcore.store.shards import partial_path
from simcore.threads import Progress, core_count

_CONNECT_SECONDS = 10
_QUEUED = 2000  # shards that the scheduler knows of at a time
_LOCAL_SETTINGS = {
    "distributed.nanny.pre-spawn-environ": {},  # Dask would set these in this process too
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}


def _answer(question: Callable[[Recipe], Result], resolved: dict[str, Any]) -> Result:
    return question(load_recipe(resolved))


def _check_sight(marker: Path) -> None:
    if not marker.exists():
        raise DatasetError(
            f"A worker on {socket.gethostname()} cannot see {marker.parent}. "
            "Write to a folder that every worker has under the same path."
        )


def _make_shard(shard: Shard, marker: Path, manifest: Manifest, threads: int | None) -> Made:
    _check_sight(marker)
    own = plan(load_recipe(manifest.recipe_in(marker.parent) | {"episodes": 1}))
    check_same_results(
        marker.parent, manifest, own, f"the worker on {socket.gethostname()}", "Use workers of one kind."
    )
    made: list[Made] = []
    # The marker goes when the run ends, and then so should this work.
    Crew(threads).make(marker.parent, manifest, [shard], made.append, lambda *_: _check_sight(marker))
    return made[0]


class Cluster(Crew):
    def __init__(self, client: Client, threads: int | None) -> None:
        super().__init__(threads)
        self._client = client

    def ask(self, question: Callable[[Recipe], Result], recipe: Recipe) -> Result:
        return self._client.submit(_answer, question, recipe.resolved(), pure=False).result()

    def make(
        self, folder: Path, manifest: Manifest, shards: list[Shard], deliver: Callable[[Made], None], progress: Progress
    ) -> None:
        marker = partial_path(folder.resolve(), "shard-marker")  # a worker's own folder of that name will not have it
        marker.touch()
        job = marker, replace(manifest, shards=[]), self.threads
        futures = (self._client.submit(_make_shard, shard, *job, pure=False) for shard in shards)
        running = as_completed(islice(futures, _QUEUED), loop=self._client.loop)
        done = 0
        total = sum(shard.episodes for shard in shards)
        for future in running:
            made = future.result()
            deliver(made)
            done += made.shard.episodes
            progress("episodes", done, total)
            running.update(islice(futures, 1))


@contextmanager
def cluster(workers: int | None, scheduler: str | None, progress: Progress) -> Iterator[Cluster]:
    """A new cluster of local worker processes, or the one at an address once it has a worker."""
    with ExitStack() as stack:
        if workers is None:
            client, threads = stack.enter_context(_joined(scheduler, progress)), None
        else:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            local = stack.enter_context(_local_cluster(workers))
            client, threads = stack.enter_context(Client(local, set_as_default=False)), core_count() // workers + 1
        try:
            yield Cluster(client, threads)
        except (KilledWorker, CancelledError) as error:
            cause = (
                "Its workers keep dying, perhaps for lack of memory"
                if isinstance(error, KilledWorker)
                else "Its scheduler was lost"
            )
            raise DatasetError(
                f"The cluster failed: {cause}. Run the same command again; whole shards are kept."
            ) from None


def _local_cluster(workers: int) -> LocalCluster:
    """On loopback, and with keys of its own, since whoever can reach a scheduler can run code as its owner."""
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        memory_limit=0,
        preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],  # this process ends them
        silence_logs=logging.CRITICAL,
        env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
    )


@contextmanager
def _joined(address: str | None, progress: Progress) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SimcoreError(
            f"No Dask scheduler answers at {address}: {error}. Give the address that it prints."
        ) from None
    with client:
        while not client.nthreads():
            progress("workers", 0, 1)
            time.sleep(0.2)
        yield client

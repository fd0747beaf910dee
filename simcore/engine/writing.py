"""The pipeline that makes shards: threads simulate and compress, while the calling thread writes."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simcore.engine.simulator import Simulator
from simcore.sensor.imaging import Exposures
from simcore.store.manifest import Manifest, Shard
from simcore.store.selection import select
from simcore.store.shards import ShardWriter, compress, finish_shard, shard_writer
from simcore.threads import Progress, in_order, thread_count


class _Batch(NamedTuple):
    episodes: np.ndarray
    arrays: dict[str, np.ndarray]
    chips: list[list[bytes]]  # compressed, by episode and object
    exposures: Exposures


class ShardMaker:
    def __init__(
        self, pool: Executor, simulator: Simulator, folder: Path, manifest: Manifest, progress: Progress
    ) -> None:
        self._pool, self._simulator, self._folder, self._progress = pool, simulator, folder, progress
        self._manifest, self._imaged = manifest, manifest.imaged_episodes
        self._images = select(simulator.layout, None, None, None).images
        self._done = {"episodes": 0, "frames": 0}
        self._total: dict[str, int] = {}

    def write(self, shards: list[Shard]) -> dict[str, Shard]:
        episodes = np.concatenate([np.arange(shard.numbers.start, shard.numbers.stop) for shard in shards])
        self._total = {"episodes": len(episodes), "frames": int(np.sum(episodes < self._imaged)) * len(self._images)}
        numbers = (episodes[batch] for batch in self._simulator.batches(len(episodes)))
        finishing: list[Future[Shard]] = []
        with closing(in_order(self._pool, self._simulate, numbers, thread_count())) as batches:
            pieces = self._pieces(batches, shards)
            try:
                for shard in shards:
                    self._write_shard(shard, pieces)
                    finishing.append(self._pool.submit(finish_shard, self._folder, shard))
            finally:
                wait(finishing)  # while the folder is still ours
        return {shard.file: future.result() for shard, future in zip(shards, finishing, strict=True)}

    def _simulate(self, episodes: np.ndarray) -> _Batch:
        arrays = self._simulator.layout.allocate(len(episodes))
        exposures = self._simulator.run(episodes, arrays)
        chips = [[compress(cube) for cube in episode] for episode in arrays.pop("chips", ())]
        return _Batch(episodes, arrays, chips, exposures)

    @staticmethod
    def _pieces(batches: Iterator[_Batch], shards: list[Shard]) -> Iterator[tuple[_Batch, slice]]:
        """Batches, cut where shards begin."""
        firsts = np.array([shard.first_episode for shard in shards])
        for batch in batches:
            cuts = sorted({0, *np.flatnonzero(np.isin(batch.episodes, firsts)), len(batch.episodes)})
            yield from ((batch, slice(*ends)) for ends in pairwise(cuts))

    def _write_shard(self, shard: Shard, pieces: Iterator[tuple[_Batch, slice]]) -> None:
        imaged = range(shard.first_episode, min(shard.numbers.stop, self._imaged))
        with shard_writer(self._folder, shard, self._manifest, self._simulator.shared, imaged) as writer:
            written = 0
            while written < shard.episodes:
                batch, part = next(pieces)
                writer.write(written, {name: array[part] for name, array in batch.arrays.items()})
                for row, index in enumerate(range(part.start, part.stop), written):
                    for place, chunk in enumerate(batch.chips[index] if batch.chips else ()):
                        writer.write_chunk("chips", (row, place), chunk)
                    if row < len(imaged):
                        self._write_frames(writer, row, batch.exposures, index)
                written += part.stop - part.start
                self._advance("episodes", part.stop - part.start)

    def _write_frames(self, writer: ShardWriter, row: int, exposures: Exposures, index: int) -> None:
        def make(job: tuple[slice, Callable[[], np.ndarray]]) -> tuple[slice, list[bytes]]:
            return job[0], [compress(image) for image in job[1]()]

        jobs = self._simulator.frame_jobs(exposures, index, self._images)
        for part, chunks in in_order(self._pool, make, jobs, 4 * thread_count()):
            for image, chunk in zip(self._images[part].tolist(), chunks, strict=True):
                writer.write_chunk("frames", (row, *image), chunk)
            self._advance("frames", len(chunks))

    def _advance(self, what: str, count: int) -> None:
        self._done[what] += count
        self._progress(what, self._done[what], self._total[what])

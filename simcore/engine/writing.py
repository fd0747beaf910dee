"""The pipeline that makes shards: threads simulate and compress, while the calling thread writes."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from simcore.device import DevicePool
from simcore.engine.detection import Shots
from simcore.engine.framing import FrameJob
from simcore.engine.planning import library_versions
from simcore.engine.simulator import Simulator
from simcore.store.blanks import blank_shard
from simcore.store.layout import CHUNKED
from simcore.store.manifest import Manifest, Shard, flush
from simcore.store.selection import select
from simcore.store.shard_writer import Chunk, ShardWriter, shard_writer
from simcore.store.shards import describe_shard, partial_path
from simcore.threads import Progress, in_order


class _Batch(NamedTuple):
    episodes: np.ndarray
    arrays: dict[str, np.ndarray]
    cubes: dict[str, list[list[Chunk]]]  # by episode and object
    shots: Shots


class Made(NamedTuple):
    """A whole shard on disk, still under its temporary name."""

    shard: Shard
    partial: str


class ShardMaker:
    def __init__(
        self, pool: DevicePool, simulator: Simulator, folder: Path, manifest: Manifest, progress: Progress
    ) -> None:
        self._pool, self._simulator, self._folder, self._progress = pool, simulator, folder, progress
        self._manifest = replace(manifest, libraries=library_versions())  # each shard records those that made it
        self._blank = cache(partial(blank_shard, self._manifest, simulator.shared))
        self._images = select(simulator.layout, None, None, None).images
        self._done = {"episodes": 0, "frames": 0, "exposures": 0}
        self._total: dict[str, int] = {}
        self._exposures: deque[int] = deque()  # that the threads have finished since the last report
        self._has_ended = False

    def write(self, shards: list[Shard], deliver: Callable[[Made], None]) -> None:
        """`deliver` is called on a thread as soon as a shard is whole."""
        runs = [shard.numbers for shard in shards]
        frames = sum(len(self._manifest.imaged_in(shard)) for shard in shards) * len(self._images)
        count, sizes = sum(map(len, runs)), self._simulator.layout.sizes
        self._total = {"episodes": count, "frames": frames, "exposures": count * sizes["view"] * sizes["frame"]}
        size, episodes = self._simulator.batch_size(self._total["episodes"], self._pool.threads), chain(*runs)
        numbers = map(np.array, iter(lambda: list(islice(episodes, size)), []))

        def seal(path: Path, shard: Shard) -> None:
            flush(path)
            deliver(Made(describe_shard(path, shard), path.name))

        sealing: deque[Future[None]] = deque()
        with closing(
            in_order(self._pool, self._simulate, numbers, self._pool.threads, self._report_exposures)
        ) as batches:
            pieces = self._pieces(batches, shards)
            try:
                for shard in shards:
                    path = partial_path(self._folder, shard.file)
                    self._write_shard(path, shard, pieces)
                    sealing.append(self._pool.submit(seal, path, shard))
                    while sealing and (sealing[0].done() or shard is shards[-1]):
                        sealing[0].result()
                        sealing.popleft()
            finally:
                self._has_ended = True
                wait(sealing)  # while the folder is still ours

    def _simulate(self, episodes: np.ndarray) -> _Batch:
        arrays = self._simulator.layout.allocate(len(episodes))
        shots = self._simulator.run(episodes, arrays, self._note_exposures)
        cubes = {name: [list(map(Chunk.of, row)) for row in arrays.pop(name)] for name in CHUNKED if name in arrays}
        return _Batch(episodes, arrays, cubes, shots)

    def _note_exposures(self, count: int) -> None:
        """Called on a thread. A batch of large objects takes minutes, so it stops here once the writer has."""
        if self._has_ended:
            raise CancelledError
        if self._simulator.layout.may_be_resolved:
            self._exposures.append(count)

    def _report_exposures(self) -> None:
        if count := len(self._exposures):
            self._advance("exposures", sum(self._exposures.popleft() for _ in range(count)))

    @staticmethod
    def _pieces(batches: Iterator[_Batch], shards: list[Shard]) -> Iterator[tuple[_Batch, slice]]:
        """Batches, cut where shards begin."""
        firsts = np.array([shard.first_episode for shard in shards])
        for batch in batches:
            cuts = sorted({0, *np.flatnonzero(np.isin(batch.episodes, firsts)), len(batch.episodes)})
            yield from ((batch, slice(*ends)) for ends in pairwise(cuts))

    def _write_shard(self, path: Path, shard: Shard, pieces: Iterator[tuple[_Batch, slice]]) -> None:
        imaged = self._manifest.imaged_in(shard)
        with shard_writer(path, self._blank(shard.episodes, len(imaged), shard.first_episode == 0)) as writer:
            writer.write(0, {"imaged_episode": np.array(imaged)} if imaged else {})
            written = 0
            while written < shard.episodes:
                batch, part = next(pieces)
                writer.write(written, {name: array[part] for name, array in batch.arrays.items()})
                for row, index in enumerate(range(part.start, part.stop), written):
                    for name, chunks in batch.cubes.items():
                        for place, chunk in enumerate(chunks[index]):
                            writer.write_chunk(name, (row, place), chunk)
                    if row < len(imaged):
                        self._write_frames(writer, row, batch.shots, index)
                written += part.stop - part.start
                self._report_exposures()
                self._advance("episodes", part.stop - part.start)

    def _write_frames(self, writer: ShardWriter, row: int, shots: Shots, index: int) -> None:
        def make(job: FrameJob) -> tuple[slice, list[Chunk]]:
            return job[0], [Chunk.of(image) for image in np.asarray(job[1]())]

        jobs = self._simulator.frame_jobs(shots, index, self._images)
        for part, chunks in in_order(self._pool, make, jobs, 4 * self._pool.threads):
            for image, chunk in zip(self._images[part].tolist(), chunks, strict=True):
                writer.write_chunk("frames", (row, *image), chunk)
            self._advance("frames", len(chunks))

    def _advance(self, what: str, count: int) -> None:
        self._done[what] += count
        self._progress(what, self._done[what], self._total[what])

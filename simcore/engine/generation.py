"""`generate`: a dataset on disk, shard by shard."""

import os
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from simcore.engine.device import device_kind
from simcore.engine.simulator import SIMULATION_VERSION, Simulator, simulator_for
from simcore.engine.threads import in_order, thread_count
from simcore.errors import DatasetError, RecipeError, SaturationWarning
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.recipe.schema import Recipe
from simcore.sensor.imaging import Exposures
from simcore.store.folder import check_folder, claim
from simcore.store.manifest import Manifest, Shard, write_manifest
from simcore.store.reader import Dataset, open_dataset
from simcore.store.selection import select
from simcore.store.shards import ShardWriter, compress, finish_shard, shard_writer

# Called with what is being counted, how many are done, and how many there are.
Progress: TypeAlias = Callable[[str, int, int], None]

MAX_SHARDS = 100_000
_SHARD_BYTES = 256 * 10**6  # before compression
_LIBRARIES = ("simcore", "jax", "jaxlib", "numpy", "h5py", "astropy", "skyfield")


def generate(recipe: RecipeSource, folder: str | Path, progress: Progress | None = None) -> Dataset:
    """Write a recipe's dataset into a new or empty folder, and open it.

    On a folder that holds the same dataset, it makes only the shards that are missing or damaged.
    """
    recipe, folder = load_recipe(recipe), Path(folder).expanduser()
    simulator, progress = simulator_for(recipe), progress or (lambda *_: None)
    planned = _plan(recipe, simulator)
    try:
        check_folder(folder, planned)
        with ThreadPoolExecutor(thread_count()) as pool:
            _check_flights(pool, simulator, recipe.episodes, progress)
            with claim(folder, planned) as manifest:
                if missing := [shard for shard in manifest.shards if shard.sha256 is None]:
                    write_manifest(folder, manifest)
                    made = _Job(pool, simulator, folder, manifest, progress).write(missing)
                    manifest = replace(manifest, shards=[made.get(shard.file, shard) for shard in manifest.shards])
                write_manifest(folder, replace(manifest, complete=True))
    except OSError as error:
        raise DatasetError(
            f"{folder} cannot be written: {os.strerror(error.errno) if error.errno else error}. "
            "Mend that and run the same command again; whole shards are kept."
        ) from error

    dataset = open_dataset(folder)
    if dataset.saturated:
        warnings.warn(
            f"{dataset.saturated:,} measurements are saturated, so they read too low; measured/saturated flags them. "
            "Shorten the band's exposure, or raise sensor.gain.",
            SaturationWarning,
            stacklevel=2,
        )
    return dataset


def _plan(recipe: Recipe, simulator: Simulator) -> Manifest:
    layout, size = simulator.layout, recipe.output.shard_episodes
    if size == "auto":
        episode_bytes = layout.episode_bytes() + layout.nbytes("frames", recipe.output.full_frames == "all")
        size = max(1, _SHARD_BYTES // episode_bytes)
    firsts = range(0, recipe.episodes, size)
    if len(firsts) > MAX_SHARDS:
        raise RecipeError(
            f"episodes = {recipe.episodes} makes {len(firsts):,} shards. The limit is {MAX_SHARDS:,}. "
            "Lower episodes, or raise output.shard_episodes."
        )
    return Manifest(
        complete=False,
        simulation_version=SIMULATION_VERSION,
        device=device_kind(),
        tiles=simulator.tiles._asdict(),
        libraries={name: version(name) for name in _LIBRARIES},
        classes=recipe.classes,
        recipe=recipe.resolved(),
        layout=layout,
        shards=[Shard(f"shard-{n:05}.h5", first, min(size, recipe.episodes - first)) for n, first in enumerate(firsts)],
    )


def _check_flights(pool: Executor, simulator: Simulator, episodes: int, progress: Progress) -> None:
    """Place every episode once, so that one which cannot be drawn is refused before any file is written."""

    def check(batch: slice) -> int:
        simulator.check(np.arange(batch.start, batch.stop))
        return batch.stop

    for done in in_order(pool, check, simulator.batches(episodes), 2 * thread_count()):
        progress("flights", done, episodes)


class _Batch(NamedTuple):
    episodes: np.ndarray
    arrays: dict[str, np.ndarray]
    chips: list[list[bytes]]  # compressed, by episode and object
    exposures: Exposures


class _Job:
    """Threads simulate and compress, while the calling thread writes."""

    def __init__(
        self, pool: Executor, simulator: Simulator, folder: Path, manifest: Manifest, progress: Progress
    ) -> None:
        self._pool, self._simulator, self._folder, self._progress = pool, simulator, folder, progress
        self._imaged = manifest.imaged_episodes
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
        with shard_writer(self._folder, shard, self._simulator.layout, self._simulator.shared, imaged) as writer:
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

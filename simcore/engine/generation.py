"""`generate`: plans a dataset, checks it, and has its missing shards made."""

import os
import warnings
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from simcore.device import device_kind
from simcore.engine.simulator import SIMULATION_VERSION, Simulator, simulator_for
from simcore.engine.writing import ShardMaker
from simcore.errors import DatasetError, DatasetWarning, RecipeError, SaturationWarning
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.recipe.schema import Recipe
from simcore.store.folder import check_folder, claim
from simcore.store.layout import Layout
from simcore.store.manifest import Manifest, Shard, write_manifest
from simcore.store.reader import Dataset, open_dataset
from simcore.threads import Progress, in_order, no_progress, thread_count

MAX_SHARDS = 100_000
_SHARD_BYTES = 256 * 10**6  # before compression
_LIBRARIES = ("simcore", "jax", "jaxlib", "numpy", "h5py", "astropy", "skyfield")


def generate(recipe: RecipeSource, folder: str | Path, progress: Progress | None = None) -> Dataset:
    """Write a recipe's dataset into a new or empty folder, and open it.

    On a folder that holds the same dataset, it makes only the shards that are missing or damaged.
    """
    recipe, folder = load_recipe(recipe), Path(folder).expanduser()
    simulator, progress = simulator_for(recipe), progress or no_progress
    planned = _plan(recipe, simulator)
    try:
        check_folder(folder, planned)
        with ThreadPoolExecutor(thread_count()) as pool:
            unseen = _check_flights(pool, simulator, recipe.episodes, progress)
            with claim(folder, planned) as manifest:
                if missing := [shard for shard in manifest.shards if shard.sha256 is None]:
                    write_manifest(folder, manifest)
                    made = ShardMaker(pool, simulator, folder, manifest, progress).write(missing)
                    manifest = replace(manifest, shards=[made.get(shard.file, shard) for shard in manifest.shards])
                write_manifest(folder, replace(manifest, complete=True))
    except OSError as error:
        raise DatasetError(
            f"{folder} cannot be written: {os.strerror(error.errno) if error.errno else error}. "
            "Mend that and run the same command again; whole shards are kept."
        ) from error

    dataset = open_dataset(folder)
    for warning in _doubts(recipe, dataset.saturated, unseen):
        warnings.warn(warning, stacklevel=2)
    return dataset


def _doubts(recipe: Recipe, saturated: int, unseen: int) -> Iterator[DatasetWarning]:
    if saturated:
        yield SaturationWarning(
            f"{saturated:,} measurements are saturated, so they read too low; measured/saturated flags them. "
            "Shorten the band's exposure, or raise sensor.gain."
        )
    sensor = recipe.sensor
    if sensor.offset * sensor.gain + sensor.background < 3 * sensor.read_noise:
        yield DatasetWarning("Read noise is cut off at 0 counts, so faint objects read too high. Raise sensor.offset.")
    if unseen:
        yield DatasetWarning(
            f"{unseen:,} of {recipe.episodes * recipe.places:,} objects are off the frame or behind the Earth for the "
            "whole window, in at least one view; truth/visible shows which. Check the observers and sensor.pixels."
        )


def _shards(recipe: Recipe, layout: Layout) -> list[Shard]:
    """More episodes only lengthen the last shard and add new ones."""
    count, size, imaged = recipe.episodes, recipe.output.shard_episodes, recipe.output.full_frames
    if size == "auto":
        imaged = count if imaged == "all" else min(imaged, count)
        sizes = [max(1, _SHARD_BYTES // (layout.episode_bytes() + layout.nbytes("frames", n))) for n in (1, 0)]
        runs = [range(0, imaged, sizes[0]), range(imaged, count, sizes[1])]
    else:
        runs = [range(0, count, size)]
    if (total := sum(map(len, runs))) > MAX_SHARDS:
        raise RecipeError(
            f"episodes = {count} makes {total:,} shards. The limit is {MAX_SHARDS:,}. "
            "Lower episodes, or raise output.shard_episodes."
        )
    ends = pairwise([*chain(*runs), count])
    return [Shard(f"shard-{number:05}.h5", first, stop - first) for number, (first, stop) in enumerate(ends)]


def _plan(recipe: Recipe, simulator: Simulator) -> Manifest:
    return Manifest(
        complete=False,
        simulation_version=SIMULATION_VERSION,
        device=device_kind(),
        tiles=simulator.tiles._asdict(),
        libraries={name: version(name) for name in _LIBRARIES},
        classes=recipe.classes,
        recipe=recipe.resolved(),
        layout=simulator.layout,
        shards=_shards(recipe, simulator.layout),
    )


def _check_flights(pool: Executor, simulator: Simulator, episodes: int, progress: Progress) -> int:
    """Place every episode once, so that one which cannot be drawn is refused before any file is written.

    Returns how many objects some view never sees.
    """
    batches, unseen = simulator.batches(episodes), 0
    numbers = (np.arange(batch.start, batch.stop) for batch in batches)
    for batch, count in zip(batches, in_order(pool, simulator.count_unseen, numbers, 2 * thread_count()), strict=True):
        unseen += count
        progress("flights", batch.stop, episodes)
    return unseen

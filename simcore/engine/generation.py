"""`generate`: plans a dataset, checks that it can be made, and has its missing shards made."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from simcore.engine.crews import Crew
from simcore.engine.planning import continuing, plan, rehearse
from simcore.engine.writing import Made
from simcore.errors import BlendingWarning, DatasetError, DatasetWarning, SaturationWarning, SimcoreError, needing_extra
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.recipe.schema import Recipe
from simcore.store.folder import check_folder, claim, finish, install, keep_copies, still_to_make
from simcore.store.manifest import PARTIAL, Manifest, write_manifest
from simcore.store.reader import Dataset, open_dataset
from simcore.store.recovery import with_whole_shards
from simcore.store.room import check_disk
from simcore.threads import Progress, no_progress

_MOST_WORKERS = 256
_SMALLER = "Lower episodes, output.full_frames or output.chip_size, pick less in output.truth, or use another disk."


def generate(
    recipe: RecipeSource,
    folder: str | Path,
    progress: Progress | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Dataset:
    """Write a recipe's dataset into a new or empty folder, and open it.

    On a folder that holds the same dataset, it makes only the shards that are missing or damaged, and rebuilds a lost
    manifest. A finished dataset stays readable while it is extended.
    `workers` starts so many local Dask workers, and `scheduler` is the address of a cluster to join.
    """
    recipe, folder, progress = load_recipe(recipe), Path(folder).expanduser(), progress or no_progress
    try:
        with _crew(workers, scheduler, progress) as crew:
            _complete(crew, recipe, folder, progress)
    except OSError as error:
        path = re.sub(rf"(\.[0-9a-f]+)?\{PARTIAL}$", "", str(error.filename or folder))  # by its final name
        raise DatasetError(
            f"{path} cannot be written: {os.strerror(error.errno) if error.errno else error}. "
            "Mend that and run the same command again; whole shards are kept."
        ) from error

    dataset = open_dataset(folder)
    for warning in _doubts(recipe, dataset.manifest):
        warnings.warn(warning, stacklevel=2)
    return dataset


def _crew(workers: int | None, scheduler: str | None, progress: Progress) -> AbstractContextManager[Crew]:
    if workers is None and scheduler is None:
        return nullcontext(Crew())
    if workers is not None and scheduler is not None:
        raise SimcoreError("Give a number of workers to start, or the address of a scheduler to join, but not both.")
    if workers is not None and not (isinstance(workers, int) and 1 <= workers <= _MOST_WORKERS):
        raise SimcoreError(f"Workers must be a whole number from 1 to {_MOST_WORKERS}, not {workers!r}.")
    if scheduler is not None and not scheduler.strip():
        raise SimcoreError(
            "The scheduler's address is empty. Give the file of `simcore cluster scheduler`, or an address such as "
            "tls://head:8786."
        )
    with needing_extra("cluster"):
        from simcore.engine.cluster import cluster
    return cluster(workers, scheduler, progress)


def _complete(crew: Crew, recipe: Recipe, folder: Path, progress: Progress) -> None:
    planned = crew.ask(plan, recipe)
    earlier = check_folder(folder, planned)
    manifest = continuing(recipe, planned, earlier)
    sizes = crew.ask(rehearse, recipe)
    whole, needed = sizes.of(manifest, manifest.shards), sizes.of(manifest, still_to_make(folder, manifest, earlier))
    check_disk(folder, needed, _SMALLER)
    progress("expected bytes", whole - needed, whole)

    with claim(folder):
        earlier = check_folder(folder, planned)  # another writer may have ended since
        manifest = with_whole_shards(folder, continuing(recipe, planned, earlier))
        if earlier and any(shard.sha256 for shard in manifest.shards):
            manifest = replace(manifest, libraries=earlier.libraries)
        shards = {shard.file: shard for shard in manifest.shards}

        def deliver(made: Made) -> None:
            install(folder, made.partial, made.shard)
            shards[made.shard.file] = made.shard

        missing = [shard for shard in manifest.shards if shard.sha256 is None]
        if missing and not (earlier and earlier.complete):  # a finished dataset keeps its manifest until the end
            write_manifest(folder, manifest)
        keep_copies(folder, recipe.files)
        if missing:
            crew.make(folder, manifest, missing, deliver, progress)
        finish(folder, replace(manifest, shards=list(shards.values())))


def _doubts(recipe: Recipe, manifest: Manifest) -> Iterator[DatasetWarning]:
    if saturated := manifest.count("saturated"):
        yield SaturationWarning(
            f"{saturated:,} measurements are saturated, so they read too low; measured/saturated flags them. "
            "Shorten the band's exposure, or raise sensor.gain."
        )
    if blended := manifest.count("blended"):
        yield BlendingWarning(
            f"{blended:,} measurements are of objects too close to tell apart, so they are NaN; measured/blended flags "
            "them. Raise release.min_separation or release.speed, or observe from nearer."
        )
    sensor = recipe.sensor
    if sensor.offset * sensor.gain + sensor.background < 3 * sensor.read_noise:
        yield DatasetWarning("Read noise is cut off at 0 counts, so faint objects read too high. Raise sensor.offset.")
    if unseen := manifest.count("unseen"):
        yield DatasetWarning(
            f"{unseen:,} of {manifest.objects:,} objects are off the frame or behind the Earth for the "
            "whole window, in at least one view; measured/pixel is NaN there. Check the observers and sensor.pixels."
        )

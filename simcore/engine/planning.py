"""What a dataset will be before any of it is made: its shards, its manifest and its size."""

import math
from dataclasses import replace
from importlib.metadata import version
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from simcore.device import DevicePool, device_kind
from simcore.engine.detection import Shots
from simcore.engine.simulator import SIMULATION_VERSION, Simulator, simulator_for
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.store.chunks import compress
from simcore.store.layout import Layout
from simcore.store.manifest import Manifest, Shard, copy_name, manifest_text, shard_name, with_files
from simcore.threads import in_order

MAX_SHARDS = 100_000
_SHARD_BYTES = 256 * 10**6  # before compression
_LIBRARIES = ("simcore", "jax", "jaxlib", "numpy", "h5py", "astropy", "skyfield")
_REHEARSED = 1000  # episodes
_SAMPLED_BYTES = 10**7  # of episodes
_SAMPLED_PIXELS = 2**19  # of chips, in each band
_ARRAY_OVERHEAD, _CHUNK_OVERHEAD = 1200, 100  # bytes of HDF5's own


class Sizes(NamedTuple):
    """Expected bytes on disk."""

    shard: float  # whatever it holds, without its copy of the manifest
    episode: float  # without whole frames
    frames: float  # of one episode
    maps: int  # in the first shard

    def of(self, manifest: Manifest, shards: list[Shard]) -> int:
        episodes = sum(shard.episodes for shard in shards)
        imaged = sum(len(manifest.imaged_in(shard)) for shard in shards)
        maps = self.maps * any(shard.first_episode == 0 for shard in shards)
        each = self.shard + len(manifest_text(replace(manifest, shards=[]), indent=None))
        return round(maps + each * len(shards) + self.episode * episodes + self.frames * imaged)


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def plan(recipe: Recipe) -> Manifest:
    """The manifest of the dataset as this process's device would make it."""
    simulator = simulator_for(recipe)
    return Manifest(
        complete=False,
        simulation_version=SIMULATION_VERSION,
        device=device_kind(),
        tiles=simulator.tiles._asdict(),
        libraries=library_versions(),
        classes=recipe.classes,
        recipe=with_files(recipe.resolved(), copy_name),
        layout=simulator.layout,
        shards=_shards(recipe, simulator.layout, []),
    )


def continuing(recipe: Recipe, planned: Manifest, earlier: Manifest | None) -> Manifest:
    """The plan for a folder that holds `earlier`. Its recorded shards keep their episodes, and new ones follow them.

    So extending a dataset touches none of its files, and it can be read all the while.
    """
    recorded = [number for number, shard in enumerate(earlier.shards if earlier else [], 1) if shard.bytes]
    if earlier is None or not recorded:
        return planned
    begun = [Shard(shard.file, shard.first_episode, shard.episodes) for shard in earlier.shards[: recorded[-1]]]
    return replace(planned, shards=_shards(recipe, planned.layout, begun))


def _shards(recipe: Recipe, layout: Layout, begun: list[Shard]) -> list[Shard]:
    """The shards `begun`, and then those of the rest of the recipe's episodes."""
    count, size, imaged = recipe.episodes, recipe.output.shard_episodes, recipe.output.full_frames
    start = begun[-1].numbers.stop if begun else 0
    if size == "auto":
        imaged = max(count if imaged == "all" else min(imaged, count), start)
        sizes = [max(1, _SHARD_BYTES // (layout.episode_bytes() + layout.nbytes("frames", n))) for n in (1, 0)]
        runs = [range(start, imaged, sizes[0]), range(imaged, count, sizes[1])]
    else:
        runs = [range(start, count, size)]
    if (total := len(begun) + sum(map(len, runs))) > MAX_SHARDS:
        raise RecipeError(
            f"episodes = {count} makes {total:,} shards. The limit is {MAX_SHARDS:,}. "
            "Lower episodes, or raise output.shard_episodes."
        )
    ends = enumerate(pairwise([*chain(*runs), count]), len(begun))
    return begun + [Shard(shard_name(number), first, stop - first) for number, (first, stop) in ends]


def rehearse(recipe: Recipe) -> Sizes:
    """Place the first episodes, so that a recipe which cannot fly is refused early. See how its counts compress."""
    simulator = simulator_for(recipe)
    with DevicePool() as pool:
        sizes = pool.submit(_sizes, recipe, simulator)
        batches = simulator.batches(min(recipe.episodes, max(_REHEARSED, len(recipe.scenes))), pool.threads)
        for _ in in_order(pool, simulator.rehearse, (np.r_[batch] for batch in batches), pool.threads):
            pass
        return sizes.result()


def _compressed_shares(simulator: Simulator, shots: Shots) -> dict[str, float]:
    """What compression leaves of the chips and the masks, from as many exposures as are quick to draw."""
    sizes, size = simulator.layout.sizes, simulator.instrument.optics.chip_size
    if not size:
        return {}
    count = min(len(shots.room), max(_SAMPLED_PIXELS // (sizes["object"] * max(size, shots.room.max()) ** 2), 1))
    chips, masks = [], []
    for made in simulator.instrument.patches(shots, np.arange(count) * len(shots.room) // count):
        chip = ..., made.optics.middle(size), made.optics.middle(size)
        chips.append(made.counts[chip].swapaxes(1, 2))
        masks.append(made.silhouettes.mask[chip] if made.silhouettes else np.zeros_like(chips[-1][:, :, 0], bool))

    def share(parts: list[np.ndarray]) -> float:
        """In chunks of the stored length, since a short one compresses less."""
        whole, length = np.concatenate(parts, axis=1), sizes["view"] * sizes["frame"]
        chunks = (own[first : first + length] for own in whole for first in range(0, count, length))
        return sum(len(compress(np.ascontiguousarray(chunk))) for chunk in chunks) / whole.nbytes

    return {
        name: share(parts)
        for name, parts in (("chips", chips), ("truth/mask", masks))
        if name in simulator.layout.arrays
    }


def _sizes(recipe: Recipe, simulator: Simulator) -> Sizes:
    layout = simulator.layout
    fixed = _ARRAY_OVERHEAD * len(layout.arrays) + 16 * layout.sizes["frame"]
    episode, frames = float(layout.episode_bytes()), 0.0
    if layout.sizes["chip_row"] or recipe.output.full_frames:
        count = min(recipe.episodes, len(recipe.scenes), 1 + _SAMPLED_BYTES // layout.episode_bytes())
        shots = simulator.shots(np.arange(count))
        for name, share in _compressed_shares(simulator, shots).items():
            episode += (share - 1) * layout.nbytes(name, 1) + _CHUNK_OVERHEAD * layout.sizes["object"]
        if recipe.output.full_frames:
            _, draw = next(simulator.frame_jobs(shots, 0, np.zeros((1, 3), int)))
            frames = (len(compress(np.asarray(draw()))) + _CHUNK_OVERHEAD) * math.prod(layout.shape("frames", 1)[:-2])
    return Sizes(fixed, episode, frames, sum(values.nbytes for values in simulator.instrument.maps.values()))

"""Kernels take their work in padded tiles of a fixed shape: one compilation, and the same bits in any batch."""

from typing import Any, NamedTuple

import jax
import numpy as np

from simcore.device import power_of_two, tile_scale
from simcore.recipe.schema import Recipe
from simcore.sensor.psf import reach


class Tiles(NamedTuple):
    """How much each kernel takes at once. It depends on the recipe and the kind of device alone."""

    objects: int
    intricate: int  # objects that have a finish, or are resolved
    episodes: int
    measurements: int
    patches: int
    images: int


def choose_tiles(recipe: Recipe, facets: int, steps: int, instants: int, radiance_bytes: int, alike: float) -> Tiles:
    """A CPU's tiles fit its cache. A GPU's are larger, to fill it.

    A batch has room for `alike` objects of one kind, so a larger tile of them would be mostly padding.
    """
    scale = tile_scale()
    sensor, frames, places = recipe.sensor, recipe.window.frames, recipe.places
    lit = 2 * reach(sensor.psf_sigma, float(sensor.smear)) + 1
    patch, signals = max(int(recipe.output.chip_size), lit), places * len(sensor.bands)

    def fitting(budget: int, cost: float, most: int) -> int:
        """The power of two that fits `budget` array elements."""
        return min(most * scale, power_of_two(budget * scale / cost))

    per_instant = 124 + 4 * recipe.views * len(sensor.bands)
    per_object = max(32, 16 * len(sensor.bands)) * facets + 100 * steps + frames * instants * per_instant
    filled = power_of_two(max(alike, 16))
    return Tiles(
        objects=min(fitting(2**24, per_object, 64), filled),
        intricate=min(fitting(2**24, per_object + radiance_bytes / 4, 16), filled),
        episodes=fitting(2**16, max(frames * places * recipe.views, recipe.window.end), 16),
        measurements=fitting(2**18, lit * signals, 2048),
        patches=fitting(2**18, patch**2 * signals, 512),
        images=fitting(2**20, max(sensor.pixels[0] * sensor.pixels[1], places * patch**2), 64),
    )


def take(tree: Any, index: np.ndarray) -> Any:
    """The given items along the last axis of every array."""
    return jax.tree.map(lambda array: array.take(index, axis=-1), tree)

"""Which arrays a recipe gives, and how much memory an episode of them takes."""

import math
from dataclasses import replace

from simcore.engine.cast import parameter_specs
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.space.trajectory import knot_times
from simcore.store.layout import ARRAYS, CHIP_ARRAYS, COMPONENTS, MAP_ARRAYS, RESOLVED_ARRAYS, Layout

MAX_EPISODE_BYTES = 500 * 10**6
MAX_MAPPED_PIXELS = 2**27
_TRUTH = {name: spec for name, spec in ARRAYS.items() if name.startswith("truth/") and name not in RESOLVED_ARRAYS}


def _is_wanted(recipe: Recipe, name: str) -> bool:
    if name in CHIP_ARRAYS and not recipe.output.chip_size:
        return False
    if name in MAP_ARRAYS:
        return recipe.sensor.has_maps
    group, _, rest = name.partition("/")
    kind = "parameters" if "/" in rest else rest
    return group != "truth" or recipe.output.truth == "all" or kind in recipe.output.truth


def recipe_layout(recipe: Recipe, is_close: bool) -> Layout:
    """`is_close` says whether an object may span more than a pixel."""
    chip, (rows, columns) = 1 if recipe.output.chip_size == "auto" else recipe.output.chip_size, recipe.sensor.pixels
    sizes = {"object": recipe.places, "view": recipe.views, "band": len(recipe.sensor.bands)}
    sizes |= {"frame": recipe.window.frames, "chip_row": chip, "chip_col": chip, "row": rows, "col": columns}
    sizes |= {name: len(components) for name, components in COMPONENTS.items() if is_close or name != "edge"}
    arrays = {name: spec for name, spec in (ARRAYS | parameter_specs(recipe)).items() if _is_wanted(recipe, name)}
    arrays = {name: spec for name, spec in arrays.items() if is_close or name not in RESOLVED_ARRAYS}
    return Layout(arrays, sizes, list(recipe.sensor.bands))


def episode_bytes(recipe: Recipe, layout: Layout) -> int:
    """The memory that one episode takes without whole frames. A recipe that is past a limit of size is refused."""
    whole = replace(layout, arrays={**layout.arrays, **_TRUTH})  # it is worked out, kept or not
    size = whole.episode_bytes() + len(knot_times(recipe.window.end)) * 48 * (recipe.places + recipe.views + 2)
    if size > MAX_EPISODE_BYTES:
        raise RecipeError(
            f"One episode takes {size / 1e6:,.0f} MB without whole frames, with chips of {layout.sizes['chip_row']:,} "
            f"pixels a side. The limit is {MAX_EPISODE_BYTES / 1e6:.0f} MB. Lower output.chip_size, window.duration "
            "or window.frame_rate."
        )
    if recipe.sensor.has_maps and (pixels := math.prod(layout.shape(MAP_ARRAYS[0], 1))) > MAX_MAPPED_PIXELS:
        raise RecipeError(
            f"The detector's maps have {pixels:,} pixels over all views and bands. The limit is "
            f"{MAX_MAPPED_PIXELS:,}. Lower sensor.pixels, or leave out non-uniformity and bad pixels."
        )
    return size

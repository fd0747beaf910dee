"""How near a recipe's objects come to its observers, and the settings that follow from that where it says "auto".

All of it depends on the recipe alone, and not on its seed or its number of episodes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from simcore.engine.cast import Cast
from simcore.engine.forms import Form
from simcore.engine.scenes import Stage
from simcore.errors import RecipeError
from simcore.recipe.scenes import Relative, Scene
from simcore.recipe.schema import Recipe
from simcore.recipe.sensors import MAX_SMEAR
from simcore.sensor.psf import reach
from simcore.space.trajectory import closest_approach

# An object is seen as if from afar. At so many radii, a flat face at its nearest point is 10% brighter than that.
LEAST_RADII = 20
MAX_SPAN = 2048  # pixels
_LEAST_CHIP = 9
_NEGLIGIBLE_STREAK = 0.35  # deviations of the point spread; it dims the peak by 0.5%
_FASTEST_ORBIT = 1.25e-3  # rad/s, of a circular one at the ground
_SAMPLED_EPISODES = 64  # of a scene whose observers have drawn orbits


class Ranges(NamedTuple):
    least: float  # m that no object comes nearer than. It is 0 or less where the recipe gives no such bound
    planned: float  # m that hardly any object comes nearer than
    sight_rate: float  # rad/s at which a line of sight turns at most
    release_speed: float  # m/s at which an object leaves the path at most, also late in the window


def is_too_near(distance: Any, radius: Any) -> Any:
    """Whether an object of a radius is nearer than the model serves, for numbers or arrays in m."""
    return distance < LEAST_RADII * radius * (1 - 1e-6)


def least_range_remedy(radius: float) -> str:
    least = math.ceil(10 * LEAST_RADII * radius * (1 - 1e-7)) / 10
    return (
        f"The least range that the model serves is {least:g} m, which is {LEAST_RADII} times the {radius:.3g} m radius "
        "of its bounding sphere. "
        "Move the observers away."
    )


def _stated_ranges(scene: Scene) -> dict[int, float]:
    """The least range of each view whose observer is a companion."""
    return {view: one.range.bounds[0] for view, one in enumerate(scene.observers) if isinstance(one, Relative)}


def _push(recipe: Recipe) -> float:
    return recipe.release.speed.bounds[1] if recipe.release and recipe.release.speed else 0


def check_stated_ranges(recipe: Recipe, forms: list[Form]) -> None:
    """Refuse a companion that may be too near objects that stay on the path, without waiting for a draw to show it."""
    largest = max(forms, key=lambda form: form.largest_radius)
    for name, scene in () if _push(recipe) else recipe.scenes.items():
        for view, nearest in _stated_ranges(scene).items():
            if is_too_near(nearest, largest.largest_radius):
                raise RecipeError(
                    f"scenes.{name}.observers.{view}.range comes down to {nearest:g} m, which is too near "
                    f"objects.{largest.name}. {least_range_remedy(largest.largest_radius)}"
                )


def ranges_of(recipe: Recipe, forms: list[Form], stages: list[Stage]) -> Ranges:
    """Where observers have drawn orbits there is no bound, so a sample of their episodes is flown."""
    window, bounds, planned, rates = recipe.window, [], [], []
    for number, (scene, stage) in enumerate(zip(recipe.scenes.values(), stages, strict=True)):
        stated = _stated_ranges(scene)
        if len(stated) == len(scene.observers):
            nearest, rate, is_sampled = min(stated.values()), 1.5 * _FASTEST_ORBIT, False
        else:
            is_sampled = any(value.is_drawn for _, value, _ in scene.numbers())
            episodes = number + len(stages) * np.arange(_SAMPLED_EPISODES if is_sampled else 1)
            cast = Cast(recipe.model_copy(update={"seed": 0}), episodes)
            bodies = stage.fly(cast, cast.scenes[number]).bodies
            distance, turning = closest_approach(bodies[:, :, 1:] - bodies[:, :, :1], window.start, window.end)
            nearest, rate = distance.min() / (1 + is_sampled), turning.max() * (1 + is_sampled)
        bounds.append(0 if is_sampled else nearest)
        planned.append(nearest)
        rates.append(rate)
    # In orbit a push grows, to at most about four times as far as it would take an object in a straight line.
    speed = _push(recipe) * min(1 + 2 * _FASTEST_ORBIT * window.end, 4)
    drift, served = speed * window.end, LEAST_RADII * min(form.largest_radius for form in forms)
    usual = max(min(planned) - drift, min(planned) / 2, served)
    return Ranges(float(min(bounds) - drift), float(usual), float(max(rates)), speed)


def nearest_held(recipe: Recipe, radius: float, span: float) -> float:
    """The least range in m at which the model serves an object of a radius, and it spans at most `span` pixels."""
    return max(LEAST_RADII * radius, 2 * radius * recipe.sensor.focal_pixels * _corner_magnification(recipe) / span)


def with_automatic_settings(recipe: Recipe, forms: list[Form], ranges: Ranges) -> Recipe:
    """The recipe with numbers for `sensor.smear` and `output.chip_size`."""
    sensor, output = recipe.sensor, recipe.output
    if sensor.smear == "auto":
        sensor = sensor.model_copy(update={"smear": _longest_streak(recipe, ranges)})
    if output.chip_size == "auto":
        span = min(2 * max(form.largest_radius for form in forms) * sensor.focal_pixels / ranges.planned, MAX_SPAN)
        size = math.ceil(span * _corner_magnification(recipe) + chip_margin(sensor.psf_sigma, float(sensor.smear)))
        output = output.model_copy(update={"chip_size": max(size | 1, _LEAST_CHIP)})
    return recipe.model_copy(update={"sensor": sensor, "output": output})


def chip_margin(sigma: float, smear: float) -> float:
    """The pixels of a chip that are not for the object: three deviations on each side, its streak and the centring."""
    return 6 * sigma + smear + 1


def clear_separation(sigma: float, smear: float) -> float:
    """The distance in pixels from which two points share no lit pixel, and neither shows in the other's least chip."""
    return 2 * reach(sigma, smear) + 2


def _corner_magnification(recipe: Recipe) -> float:
    """How much larger an object looks in the frame's corner than at its centre, in a field of up to 90°."""
    return 1 + min(math.hypot(*recipe.sensor.pixels) / 2 / recipe.sensor.focal_pixels, 1) ** 2


def _longest_streak(recipe: Recipe, ranges: Ranges) -> float:
    """Pixels that an image may move in an exposure, with room to spare; or 0 where that does not matter."""
    sensor, movers = recipe.sensor, 1 if recipe.sensor.track == "path" else min(recipe.places - 1, 1) * 2
    own = movers * ranges.release_speed * sensor.focal_pixels / ranges.planned
    turning = ranges.sight_rate * min(own * recipe.window.end, math.hypot(*sensor.pixels) / 2)
    streak = (own + turning) * max(band.exposure for band in sensor.bands.values())
    return min(math.ceil(1.5 * streak), MAX_SMEAR) if streak > _NEGLIGIBLE_STREAK * sensor.psf_sigma else 0

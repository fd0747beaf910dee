"""How near a recipe's objects come to its observers, and the settings that follow from that where it says "auto".

All of it depends on the recipe alone, and not on its seed or its number of episodes.
"""

import math
from typing import NamedTuple

import numpy as np

from simcore.engine.cast import Cast
from simcore.engine.forms import Form
from simcore.engine.scenes import Stage
from simcore.recipe.scenes import Relative
from simcore.recipe.schema import Recipe, Window
from simcore.recipe.sensors import MAX_SMEAR
from simcore.sensor.psf import reach
from simcore.space.trajectory import KNOT_SPACING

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


def closest_approach(bodies: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's least range in m and fastest line of sight in rad/s, from knots [knot, 6, body, episode]."""
    times = np.arange(len(bodies))[:, None, None] * KNOT_SPACING
    earliest = np.maximum(window.start - times, -KNOT_SPACING / 2)
    latest = np.minimum(window.end - times, KNOT_SPACING / 2)
    apart = (bodies[:, :, 1:] - bodies[:, :, :1]).swapaxes(0, 1)
    offset, velocity = apart[:3], apart[3:]
    squared_speed = np.sum(velocity**2, axis=0)
    delay = np.clip(-np.sum(offset * velocity, axis=0) / np.maximum(squared_speed, 1e-30), earliest, latest)
    # Between knots the two move in nearly straight lines, which the factor allows for.
    distance = np.where(earliest <= latest, 0.999 * np.linalg.norm(offset + delay * velocity, axis=0), np.inf)
    return distance.min(axis=(0, 1)), np.max(np.sqrt(squared_speed) / np.maximum(distance, 1), axis=(0, 1))


def ranges_of(recipe: Recipe, forms: list[Form], stages: list[Stage]) -> Ranges:
    """Where observers have drawn orbits there is no bound, so a sample of their episodes is flown."""
    bounds, planned, rates = [], [], []
    for number, (scene, stage) in enumerate(zip(recipe.scenes.values(), stages, strict=True)):
        if all(isinstance(observer, Relative) for observer in scene.observers):
            nearest = min(one.range.bounds[0] for one in scene.observers if isinstance(one, Relative))
            rate, is_sampled = 1.5 * _FASTEST_ORBIT, False
        else:
            is_sampled = any(value.is_drawn for _, value, _ in scene.numbers())
            episodes = number + len(stages) * np.arange(_SAMPLED_EPISODES if is_sampled else 1)
            cast = Cast(recipe.model_copy(update={"seed": 0}), episodes)
            distance, turning = closest_approach(stage.fly(cast, cast.scenes[number]).bodies, recipe.window)
            nearest, rate = distance.min() / (1 + is_sampled), turning.max() * (1 + is_sampled)
        bounds.append(0 if is_sampled else nearest)
        planned.append(nearest)
        rates.append(rate)
    # In orbit a push grows, to at most about four times as far as it would take an object in a straight line.
    push = recipe.release.speed.bounds[1] if recipe.release and recipe.release.speed else 0
    speed = push * min(1 + 2 * _FASTEST_ORBIT * recipe.window.end, 4)
    drift, served = speed * recipe.window.end, LEAST_RADII * min(form.largest_radius for form in forms)
    usual = max(min(planned) - drift, min(planned) / 2, served)
    return Ranges(float(min(bounds) - drift), float(usual), float(max(rates)), speed)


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

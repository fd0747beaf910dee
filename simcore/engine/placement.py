"""Where the objects of a batch fly, and where each view sees them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from simcore.arrays import Vector
from simcore.device import Kernel, fetched, tiles_of
from simcore.engine.cast import EMPTY, MAX_ATTEMPTS, Cast
from simcore.engine.ranges import is_too_near, least_range_remedy
from simcore.engine.scenes import Stage
from simcore.engine.tiles import take
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.sensor.camera import Camera, Formation, Sightings, sight
from simcore.space.kepler import inverse_axis, propagate
from simcore.space.trajectory import knot_times

SIGHT = Kernel(sight)
_NEAR, _LARGE, _CROWDED = 1, 2, 3  # why an object cannot stay where it is


class Placement(NamedTuple):
    formation: Formation
    path: np.ndarray  # [6, episode], at the start
    sun: np.ndarray  # [knot, 6, episode]
    start_time: np.ndarray
    sightings: Sightings
    release_direction: np.ndarray  # [azimuth and elevation, episode × object]


class Spacing(NamedTuple):
    """What keeps objects apart from each other and from the observers."""

    radius: np.ndarray  # m, of the largest of each of the recipe's objects
    separation: float  # pixels between the objects' edges, where `release.min_separation` is "auto"
    span: float  # the most pixels across that an automatic chip holds; infinite for a chip of a stated size


class Placer:
    def __init__(self, recipe: Recipe, stages: list[Stage], times: np.ndarray, tile: int, spacing: Spacing) -> None:
        self._recipe, self._times, self._tile, self._spacing = recipe, times, tile, spacing
        self._knot_times = knot_times(recipe.window.end)
        self._stages = stages
        self._is_perturbed = np.array([stage.is_perturbed for stage in stages])
        rows, columns = recipe.sensor.pixels
        self._camera = Camera(float(rows), float(columns), recipe.sensor.focal_pixels)

    def place(self, cast: Cast, into: Mapping[str, np.ndarray] | None = None) -> Placement:
        """Release the objects, and redraw the direction of any that comes too close to an observer or another.

        `into` may hold the arrays for some fields of the sightings.
        """
        sightings = dict(into or {})
        (count, places), knots = cast.entry.shape, len(self._knot_times)
        shapes = (knots, 6, 1 + self._recipe.views, count), (knots, 6, count), (3, count)
        bodies, sun, pole, start_time = flown = *map(np.empty, shapes), np.empty(count, np.int64)
        for stage, group in zip(self._stages, cast.scenes, strict=True):
            for array, own in zip(flown, stage.fly(cast, group) if len(group.places) else (), strict=False):
                array[..., group.places] = own
        path = bodies[:, :, 0]
        radius = np.append(self._spacing.radius, 0)[cast.entry]  # the last is for empty places
        stated = cast.release.get("release.min_separation")
        separation = self._spacing.separation if stated is None else stated[:, None]
        outlines = radius.T if cast.release and stated is None else np.zeros_like(radius.T)
        formation = Formation(
            np.repeat(path[:, :, None], places, axis=2), bodies[:, :, 1:], path.copy(), pole, outlines
        )

        direction, moving = np.full((2, count * places), np.nan), np.arange(count * places)
        for attempt in range(MAX_ATTEMPTS if cast.release else 1):
            episode, place = np.divmod(moving, places)
            if cast.release:
                direction[:, moving] = cast.direction(f"release/{attempt}", moving)
                formation.objects[:, :, place, episode] = self._release(cast, path[..., episode], direction, moving)
            seen = self._sight(formation, cast, np.unique(episode), sightings)
            faults = np.select(
                [
                    is_too_near(seen.least_range, radius),
                    2 * radius * seen.magnification > self._spacing.span,
                    (seen.clearance < separation) & bool(cast.release),
                ],
                [_NEAR, _LARGE, _CROWDED],
            )
            if not len(moving := np.flatnonzero(faults)):
                return Placement(formation, path[0], sun, start_time, seen, direction)
        raise RecipeError(self._explained(cast, seen, faults))

    def _explained(self, cast: Cast, seen: Sightings, faults: np.ndarray) -> str:
        """Why the first object that has a fault cannot be placed."""
        where = row, _ = tuple(np.argwhere(faults)[0])
        name, radius = list(self._recipe.objects)[cast.entry[where]], self._spacing.radius[cast.entry[where]]
        episode = f"in episode {cast.episodes[row]} (scenes.{list(self._recipe.scenes)[cast.scene[row]]})"
        if faults[where] == _NEAR:
            distance = seen.least_range[where]
            return (
                f"objects.{name} comes within {distance:.4g} m of an observer {episode}. {least_range_remedy(radius)}"
            )
        if faults[where] == _LARGE:
            return (
                f"objects.{name} may span {2 * radius * seen.magnification[where]:,.0f} pixels {episode}, which is "
                "more than its automatic chip holds. Set output.chip_size, or move the observers away."
            )
        if (stated := cast.release.get("release.min_separation")) is not None:
            return (
                f"release.min_separation = {stated[row]:g} pixels does not hold {episode} after {MAX_ATTEMPTS} draws "
                "of the release directions. Lower it, or raise release.speed or window.start."
            )
        return (
            f"The objects' light overlaps {episode}, in all {MAX_ATTEMPTS} draws of the release directions. They need "
            f"{self._spacing.separation:g} pixels between their edges. Raise release.speed or window.start, or state "
            "release.min_separation = 0 to allow overlap."
        )

    def _release(self, cast: Cast, path: np.ndarray, direction: np.ndarray, moving: np.ndarray) -> np.ndarray:
        """An object leaves SGP4's path as it would a two-body one, since both feel the same perturbations."""
        (azimuth, elevation), state = direction.take(moving, axis=1), path[0]
        state = np.concatenate(
            [state[:3], state[3:] + cast.release["release.speed"][moving] * np.stack(Vector.toward(azimuth, elevation))]
        )
        if (inverse_axis(state) <= 0).any():
            raise RecipeError("release.speed takes an object past the Earth's escape speed. Lower it.")
        knots = propagate(state, self._knot_times)
        perturbed = self._is_perturbed[cast.scene[moving // self._recipe.places]]
        if perturbed.any():
            knots[..., perturbed] += path[..., perturbed] - propagate(path[0][:, perturbed], self._knot_times)
        return knots

    def drift(self, cast: Cast, placement: Placement) -> np.ndarray | None:
        """For smear: pixels a second in each exposure, as [episode, object, view, frame, axis]; 0 where not visible."""
        if not self._recipe.sensor.smear:
            return None
        formation, span = placement.formation, max(band.exposure for band in self._recipe.sensor.bands.values())
        episodes = np.arange(len(cast.episodes))
        early, late = (self._sight(formation, cast, episodes, {}, side * span / 2).pixel for side in (-1, 1))
        return np.nan_to_num((late - early) / np.float32(span)) * placement.sightings.visible[..., None]

    def _sight(
        self, formation: Formation, cast: Cast, episodes: np.ndarray, into: dict[str, np.ndarray], delay: float = 0
    ) -> Sightings:
        """Write the rows of some episodes. `into` gains the fields that it lacks."""
        if (track := self._recipe.sensor.track) != "path":
            place = np.argmax(cast.entry[episodes] == list(self._recipe.objects).index(track), axis=1)
            formation.aim[..., episodes] = formation.objects[:, :, place, episodes]
        jitter = self._recipe.sensor.jitter * self._camera.focal_length
        tiles = list(tiles_of(len(episodes), self._tile))

        def look(rows: np.ndarray) -> Sightings:
            shake = jitter * cast.jitter(cast.episodes[rows]) if jitter else None
            return SIGHT(take(formation, rows), self._camera, self._times + delay, shake)

        for (part, _), own in zip(tiles, fetched(look(episodes[padded]) for _, padded in tiles), strict=True):
            for field, values in own._asdict().items():
                if field not in into:
                    into[field] = np.empty((len(cast.episodes), *values.shape[1:]), values.dtype)
                into[field][episodes[part]] = values[: part.stop - part.start]
        seen, is_empty = Sightings(**into), cast.entry == EMPTY
        seen.pixel[is_empty], seen.visible[is_empty], seen.clearance[is_empty] = np.nan, False, np.inf
        return seen

"""Where the objects of a batch fly, and where each view sees them."""

from typing import NamedTuple

import jax
import numpy as np

from simcore.device import Kernel, tiles_of, to_host
from simcore.engine.cast import Cast
from simcore.engine.scenes import Stage
from simcore.engine.tiles import take
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.sensor.camera import Camera, Formation, Sightings, sight
from simcore.space.kepler import inverse_axis, propagate
from simcore.space.trajectory import knot_times

MAX_ATTEMPTS = 100
SIGHT = Kernel(sight)


class Placement(NamedTuple):
    formation: Formation
    sun: np.ndarray  # [knot, 6, episode]
    sightings: Sightings
    release_direction: np.ndarray  # [azimuth and elevation, episode × object]


class Placer:
    def __init__(self, recipe: Recipe, times: np.ndarray, tile: int) -> None:
        self._recipe, self._times, self._tile = recipe, times, tile
        self._knot_times = knot_times(recipe.window.end)
        self.stages = [Stage(name, scene, recipe.window) for name, scene in recipe.scenes.items()]
        rows, columns = recipe.sensor.pixels
        self._camera = Camera(float(rows), float(columns), recipe.sensor.focal_length / recipe.sensor.pixel_pitch)

    def place(self, cast: Cast) -> Placement:
        """Release the objects, and redraw the direction of any that comes too close to one before it."""
        count, places = cast.entry.shape
        bodies = np.empty((len(self._knot_times), 6, 1 + self._recipe.views, count))
        for stage, group in zip(self.stages, cast.scenes, strict=True):
            if len(group.places):
                bodies[..., group.places] = stage.knots(group.values)
        path = bodies[:, :, 0]
        pole = np.stack([stage.epoch.pole for stage in self.stages], axis=-1)[:, cast.scene]
        sun = np.stack([stage.sun for stage in self.stages], axis=-1)[..., cast.scene]
        formation = Formation(np.repeat(path[:, :, None], places, axis=2), bodies[:, :, 1:], path.copy(), pole)
        direction = np.full((2, count * places), np.nan)
        if not cast.release:
            return Placement(formation, sun, self._sight(formation, cast, np.arange(count)), direction)

        moving = np.arange(count * places)
        for attempt in range(MAX_ATTEMPTS):
            direction[:, moving] = cast.direction(f"release/{attempt}", moving)
            episode, place = np.divmod(moving, places)
            formation.objects[:, :, place, episode] = self._release(cast, path[0][:, episode], direction, moving)
            changed = np.unique(episode)
            seen = self._sight(formation, cast, changed)
            if attempt == 0:
                sightings = seen
            else:
                for whole, part in zip(sightings, seen, strict=True):
                    whole[changed] = part
            moving = np.flatnonzero(sightings.clearance < cast.release["release.min_separation"][:, None])
            if not len(moving):
                return Placement(formation, sun, sightings, direction)
        failed = moving[0] // places
        raise RecipeError(
            f"release.min_separation = {cast.release['release.min_separation'][failed]:g} pixels does not hold in "
            f"episode {cast.episodes[failed]} (scenes.{list(self._recipe.scenes)[cast.scene[failed]]}) after "
            f"{MAX_ATTEMPTS} draws of the release directions. Lower it, or raise release.speed or window.start."
        )

    def _release(self, cast: Cast, state: np.ndarray, direction: np.ndarray, moving: np.ndarray) -> np.ndarray:
        azimuth, elevation = direction.take(moving, axis=1)
        heading = [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
        state = np.concatenate([state[:3], state[3:] + cast.release["release.speed"][moving] * np.stack(heading)])
        if (inverse_axis(state) <= 0).any():
            raise RecipeError("release.speed takes an object past the Earth's escape speed. Lower it.")
        return propagate(state, self._knot_times)

    def _sight(self, formation: Formation, cast: Cast, episodes: np.ndarray) -> Sightings:
        if (track := self._recipe.sensor.track) != "path":
            place = np.argmax(cast.entry[episodes] == list(self._recipe.objects).index(track), axis=1)
            formation.aim[..., episodes] = formation.objects[:, :, place, episodes]
        tiles = [
            to_host(SIGHT(take(formation, episodes[padded]), self._camera, self._times))
            for _, padded in tiles_of(len(episodes), self._tile)
        ]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(episodes)], *tiles)

"""An episode's whole flight and its lighting, of which a dataset stores only the window."""

from typing import NamedTuple

import jax
import numpy as np

from simcore.arrays import Vector
from simcore.engine.cast import Cast
from simcore.engine.scenes import stages_of
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.recipe.units import instant_of
from simcore.space.earth import altitude, sunlit_share
from simcore.space.ephemeris import Epoch
from simcore.space.kepler import orbital_period, propagate

_SAMPLES = 400


class Flight(NamedTuple):
    time: np.ndarray  # s since the scene's start
    path: np.ndarray  # [xyz, time], m in GCRS
    altitude: np.ndarray  # m
    sunlit: np.ndarray
    sun: np.ndarray  # [xyz], at the start


def flight_of(recipe: RecipeSource, episode: int) -> Flight:
    """The scene's path to the end of its arc, or for one orbit and at least to the window's end."""
    recipe = load_recipe(recipe)
    cast = Cast(recipe, np.array([episode]))
    number = int(cast.scene[0])
    stage, values = stages_of(recipe, lenient=True)[number], cast.scenes[number].values
    start = stage.fly(cast, cast.scenes[number]).bodies[0, :, 0]
    epoch = Epoch(instant_of(values["start"][0])) if "start" in values else stage.epoch
    end = values["path.duration"][0] if "path.duration" in values else orbital_period(start)[0]
    time = np.linspace(0, max(end, recipe.window.end), _SAMPLES)
    path, sun = propagate(start, time)[:, :3, 0].T, epoch.sun(time)[:, :3].T
    pole = Vector(*epoch.pole)
    with jax.enable_x64(True):
        sunlit = np.asarray(jax.jit(sunlit_share)(Vector(*path), Vector(*(sun - path)), pole))
    return Flight(time, path, np.asarray(altitude(Vector(*path), pole)), sunlit, sun[:, 0])

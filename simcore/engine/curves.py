"""From drawn objects to their light curves: builds the tiles that the light-curve kernel takes."""

import math

import jax
import numpy as np

from simcore.arrays import Array, Vector
from simcore.bodies.facets import build_facets, grid
from simcore.constants import STEFAN_BOLTZMANN
from simcore.device import Kernel, tiles_of, to_host
from simcore.engine.cast import Cast
from simcore.engine.materials import tabulate_materials
from simcore.engine.placement import Placement
from simcore.engine.schedules import refinement_for, schedule_for
from simcore.engine.tiles import take
from simcore.physics.attitude import Motion, precession
from simcore.physics.earthshine import earthshine_table
from simcore.physics.light_curves import Objects, light_curves
from simcore.physics.lighting import Flight, Response
from simcore.physics.planck import fit_bands
from simcore.physics.surroundings import surroundings
from simcore.physics.thermal import Wall
from simcore.recipe.schema import Recipe

SURROUNDINGS = Kernel(surroundings)
LIGHT_CURVES = Kernel(light_curves)


class CurveMaker:
    def __init__(self, recipe: Recipe, times: np.ndarray) -> None:
        self._recipe, self._times, self._materials = recipe, times, tabulate_materials(recipe)
        self._refinements = {name: refinement_for(recipe, self._materials, name) for name in recipe.objects}
        self.grids = {
            name: grid(recipe.model.facets, self._refinements[name], item.shape.kind)
            for name, item in recipe.objects.items()
        }
        self.schedules = {name: schedule_for(recipe, self._materials, name, n) for name, n in self._refinements.items()}
        # One round length for all, so that objects, and recipes that differ a little, share their kernels.
        self.steps = 32 * math.ceil((max(schedule.steps for schedule in self.schedules.values()) + 2) / 32)
        self._steps = {name: schedule.table(self.steps) for name, schedule in self.schedules.items()}
        self._planck = fit_bands([band.range for band in recipe.sensor.bands.values()])
        self._table = jax.device_put(earthshine_table())

    def fill(self, cast: Cast, placement: Placement, tile: int, out: dict[str, np.ndarray]) -> None:
        """Write the batch's `truth/` arrays that come from the light-curve kernels."""
        for name, group in zip(self._recipe.objects, cast.objects, strict=True):
            for part, padded in tiles_of(len(group.places), tile):
                places = group.places[padded]
                values = take(group.values, padded) | take(cast.angles, places)
                curves = to_host(self._run_tile(name, values, placement, *np.divmod(places, self._recipe.places)))
                where = np.divmod(group.places[part], self._recipe.places)
                for field, series in curves.items():
                    if (array := out.get(f"truth/{field}")) is not None:
                        array[where] = series[: len(where[0])]

    def _run_tile(
        self, name: str, values: dict[str, np.ndarray], placement: Placement, episode: np.ndarray, place: np.ndarray
    ) -> dict[str, Array]:
        item, steps = self._recipe.objects[name], self._steps[name]
        size = {key: values[f"shape.{key}"] for key, _, _ in item.shape.numbers()}
        facets = build_facets(item.shape.kind, size, self._recipe.model.facets, self._refinements[name])
        material = take(self._materials, values["material"].astype(int))
        capacity = material.heat_capacity * values["wall"]
        absorption = Response(*(material.absorption / capacity).astype(np.float32)[:, None])
        emission = material.emissivity * STEFAN_BOLTZMANN / capacity
        terms = [values["initial_temperature"], values["internal_power"] / capacity, emission, material.diffusivity]
        wall, motion = Wall(*np.array(terms, np.float32)), _motion(values)

        formation = placement.formation
        pole = Vector(*formation.pole[:, episode])
        flight = Flight(formation.objects[:, :, place, episode], placement.sun[..., episode], pole)
        observers = formation.observers[..., episode]
        around = SURROUNDINGS(
            flight, observers, motion, absorption, material.reflection, steps, self._times, self._table
        )
        objects = Objects(facets, wall, material.band_emissivity, motion, around.load, around.viewing)
        curves = LIGHT_CURVES(objects, steps, self._times, self._planck)
        return curves._asdict() | {"sunlit": around.sunlit, "attitude": around.attitude}


def _motion(values: dict[str, np.ndarray]) -> Motion:
    motion = {key.removeprefix("motion."): value for key, value in values.items() if key.startswith("motion.")}
    if (rate := motion.pop("rate", None)) is not None:
        motion |= {"half_angle": np.full_like(rate, np.pi / 2), "cone_rate": rate, "spin_rate": np.zeros_like(rate)}
    return precession(**motion)

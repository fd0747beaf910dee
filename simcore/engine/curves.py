"""From drawn objects to their light curves: builds the tiles that the light-curve kernel takes."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from simcore.arrays import Vector
from simcore.bodies.facets import build_facets
from simcore.constants import STEFAN_BOLTZMANN, SUN_TEMPERATURE
from simcore.engine.cast import Cast
from simcore.engine.device import Kernel, take, tiles_of
from simcore.engine.placement import Placement
from simcore.errors import RecipeError
from simcore.physics.attitude import precession
from simcore.physics.earthshine import earthshine_table
from simcore.physics.light_curves import LightCurves, Objects, Setting, light_curves
from simcore.physics.lighting import Flight, Response
from simcore.physics.planck import band_share, fit_band
from simcore.physics.radiance import Surface
from simcore.physics.stepping import Extremes, Schedule, plan_schedule
from simcore.physics.thermal import Wall
from simcore.recipe.schema import Object, Precession, Recipe

MAX_EVALUATIONS = 10**8  # for one object; six-scenes needs about a thousand
SOLAR_BANDS_END = 3e-6  # m; in a band centred below this, a surface absorbs as it does sunlight
LIGHT_CURVES = Kernel(light_curves)


class _Materials(NamedTuple):
    """The last axis is the material."""

    heat_capacity: np.ndarray  # J/(m³ K)
    diffusivity: np.ndarray
    emissivity: np.ndarray
    absorption: np.ndarray  # [source, material], W/m²
    surface: Surface


def _tabulate_materials(recipe: Recipe) -> _Materials:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(material, name) for material in recipe.materials.values()])

    solar, emissivity = column("solar_absorptance"), column("emissivity")
    environment = recipe.environment
    sunlight, infrared = environment.solar_constant, environment.earth_infrared
    absorption = np.stack([solar * sunlight, emissivity * infrared, solar * sunlight * environment.albedo])

    bands = [band.range for band in recipe.sensor.bands.values()]
    in_band = np.stack([solar if sum(band) / 2 < SOLAR_BANDS_END else emissivity for band in bands])
    earth_temperature = (infrared / STEFAN_BOLTZMANN) ** 0.25
    sun, earth = (
        (1 - in_band) / np.pi * flux * np.array([[band_share(band, temperature)] for band in bands])
        for flux, temperature in ((sunlight, SUN_TEMPERATURE), (infrared, earth_temperature))
    )
    reflection = Response(*np.array([sun, earth, sun * environment.albedo], np.float32))
    capacity = column("density") * column("specific_heat")
    surface = Surface(in_band.astype(np.float32), reflection)
    return _Materials(capacity, column("conductivity") / capacity, emissivity, absorption, surface)


class CurveMaker:
    def __init__(self, recipe: Recipe, times: np.ndarray, tile: int) -> None:
        self._recipe, self._tile = recipe, tile
        self._materials = _tabulate_materials(recipe)
        self.schedules = {name: self._schedule(name, item) for name, item in recipe.objects.items()}
        fits = tuple(fit_band(band.range) for band in recipe.sensor.bands.values())
        self._setting = Setting(times, fits, earthshine_table())

    def _schedule(self, name: str, item: Object) -> Schedule:
        recipe, materials = self._recipe, self._materials
        chosen = [list(recipe.materials).index(material) for material in item.material]
        bounds = {key: number.bounds for key, number, _ in item.shape.numbers()}
        corners = dict(zip(bounds, np.array(list(itertools.product(*bounds.values()))).T, strict=True))
        facets = build_facets(item.shape.kind, corners, recipe.model.facets)

        if isinstance(item.motion, Precession):
            cone, spin = item.motion.cone_rate.bounds, item.motion.spin_rate.bounds
            rates = [cone, spin, (cone[0] + spin[0], cone[1] + spin[1])]
            low, high = item.motion.half_angle.bounds
            sin_half_angle = math.sin(min(max(math.pi / 2, low), high))
        else:
            cone, spin = item.motion.rate.bounds, (0, 0)
            rates, sin_half_angle = [cone], 1
        worst = Extremes(
            heat_capacity=float(materials.heat_capacity[chosen].min()) * item.wall.bounds[0],
            emissivity=float(materials.emissivity[chosen].max()),
            absorbed=float(materials.absorption[:, chosen].sum(axis=0).max()),
            internal=item.internal_power.bounds[1] / float(facets.area.sum(axis=0).min()),
            initial_temperature=item.initial_temperature.bounds[1],
            cone_rate=max(map(abs, cone)),
            spin_rate=max(map(abs, spin)),
            slowest_rate=min(max(low, -high, 0) for low, high in rates),
            sin_half_angle=sin_half_angle,
            conduction_rate=float(materials.diffusivity[chosen].max() * (facets.contact.sum(0) / facets.area).max()),
            facets=recipe.model.facets,
        )
        schedule = plan_schedule(worst, recipe.window.start, recipe.window.end)
        if (evaluations := schedule.evaluations(recipe.window.end)) > MAX_EVALUATIONS:
            raise RecipeError(
                f"objects.{name} changes so fast that its flight takes {evaluations:.0e} evaluations of the heat "
                f"equation. The limit is {MAX_EVALUATIONS:.0e}. Thicken its wall, slow its motion, lower its "
                "internal_power, or end the window sooner."
            )
        return schedule

    def fill(self, cast: Cast, placement: Placement, out: dict[str, np.ndarray]) -> None:
        """Write the batch's `truth/` arrays that come from the light-curve kernel."""
        for (name, item), group in zip(self._recipe.objects.items(), cast.objects, strict=True):
            for part, padded in tiles_of(len(group.index), self._tile):
                objects = self._objects(item, take(group.values, padded), cast, placement, group.index[padded])
                curves = LIGHT_CURVES(objects, self.schedules[name], self._setting)
                where = np.divmod(group.index[part], self._recipe.places)
                for field, values in zip(LightCurves._fields, curves, strict=True):
                    out[f"truth/{field}"][where] = values[: len(where[0])]

    def _objects(
        self, item: Object, values: dict[str, np.ndarray], cast: Cast, placement: Placement, index: np.ndarray
    ) -> Objects:
        size = {key: values[f"shape.{key}"] for key, _, _ in item.shape.numbers()}
        facets = build_facets(item.shape.kind, size, self._recipe.model.facets)
        material = take(self._materials, values["material"].astype(int))
        capacity = material.heat_capacity * values["wall"]
        internal = values["internal_power"] / facets.area.sum(axis=0, dtype=float) / capacity
        terms = np.array(
            [internal, material.emissivity * STEFAN_BOLTZMANN / capacity, material.diffusivity], np.float32
        )
        wall = Wall(Response(*(material.absorption / capacity).astype(np.float32)), *terms)

        angles = {key.removeprefix("motion."): angle[index] for key, angle in cast.angles.items()}
        if isinstance(item.motion, Precession):
            angles |= {key: values[f"motion.{key}"] for key in ("half_angle", "cone_rate", "spin_rate")}
        else:
            rate = values["motion.rate"]
            angles |= {"half_angle": np.full_like(rate, np.pi / 2), "cone_rate": rate, "spin_rate": np.zeros_like(rate)}

        episode, place = np.divmod(index, self._recipe.places)
        formation = placement.formation
        pole = Vector(*formation.pole[:, episode])
        flight = Flight(formation.objects[:, :, place, episode], placement.sun[..., episode], pole)
        temperature = values["initial_temperature"].astype(np.float32)
        observers = formation.observers[..., episode]
        return Objects(facets, wall, material.surface, temperature, precession(**angles), flight, observers)

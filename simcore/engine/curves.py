"""From drawn objects to their light curves: builds the tiles that the light-curve kernel takes."""

import itertools
import math
from typing import NamedTuple

import jax
import numpy as np

from simcore.arrays import Array, Vector
from simcore.bodies.facets import build_facets
from simcore.constants import STEFAN_BOLTZMANN, SUN_TEMPERATURE
from simcore.engine.cast import Cast
from simcore.engine.device import Kernel, take, tiles_of, to_host
from simcore.engine.placement import Placement
from simcore.errors import RecipeError
from simcore.physics.attitude import Motion, precession
from simcore.physics.earthshine import earthshine_table
from simcore.physics.light_curves import Objects, light_curves
from simcore.physics.lighting import Flight, Response
from simcore.physics.planck import band_share, fit_bands
from simcore.physics.stepping import Extremes, Schedule, plan_schedule
from simcore.physics.surroundings import surroundings
from simcore.physics.thermal import Wall
from simcore.recipe.schema import Object, Precession, Recipe

# For one object. In six-scenes it takes under a hundred steps, and about a thousand evaluations.
MAX_STEPS, MAX_EVALUATIONS = 10**6, 10**8
SOLAR_BANDS_END = 3e-6  # m; in a band centred below this, a surface absorbs as it does sunlight
SURROUNDINGS = Kernel(surroundings)
LIGHT_CURVES = Kernel(light_curves)


class _Materials(NamedTuple):
    """The last axis is the material."""

    heat_capacity: np.ndarray  # J/(m³ K)
    diffusivity: np.ndarray
    emissivity: np.ndarray
    absorption: np.ndarray  # [source, material], W/m²
    band_emissivity: np.ndarray  # [band, material]
    reflection: Response  # [band, material], W/(m² sr)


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
    diffusivity = column("conductivity") / capacity
    return _Materials(capacity, diffusivity, emissivity, absorption, in_band.astype(np.float32), reflection)


class CurveMaker:
    def __init__(self, recipe: Recipe, times: np.ndarray, tile: int) -> None:
        self._recipe, self._tile = recipe, tile
        self._materials = _tabulate_materials(recipe)
        self.schedules = {name: self._schedule(name, item) for name, item in recipe.objects.items()}
        length = max(schedule.steps for schedule in self.schedules.values()) + 2  # one length, so one compilation
        self._steps = {name: schedule.table(length) for name, schedule in self.schedules.items()}
        self._planck = fit_bands([band.range for band in recipe.sensor.bands.values()])
        self._times, self._table = times, jax.device_put(earthshine_table())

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
        sunlight, infrared, albedo = materials.absorption[:, chosen]
        worst = Extremes(
            heat_capacity=float(materials.heat_capacity[chosen].min()) * item.wall.bounds[0],
            emissivity=float(materials.emissivity[chosen].max()),
            absorbed=float(np.maximum(np.hypot(sunlight, infrared), infrared + albedo).max()),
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
        if schedule.steps > MAX_STEPS or schedule.evaluations > MAX_EVALUATIONS:
            raise RecipeError(
                f"objects.{name} changes so fast that its flight takes {schedule.steps:,} steps and "
                f"{schedule.evaluations:,} evaluations. The limits are {MAX_STEPS:,} and {MAX_EVALUATIONS:,}. "
                "Thicken its wall, slow its motion, lower its internal_power, or end the window sooner."
            )
        return schedule

    def fill(self, cast: Cast, placement: Placement, out: dict[str, np.ndarray]) -> None:
        """Write the batch's `truth/` arrays that come from the light-curve kernels."""
        for name, group in zip(self._recipe.objects, cast.objects, strict=True):
            for part, padded in tiles_of(len(group.places), self._tile):
                places = group.places[padded]
                values = take(group.values, padded) | take(cast.angles, places)
                curves = to_host(self._run_tile(name, values, placement, *np.divmod(places, self._recipe.places)))
                where = np.divmod(group.places[part], self._recipe.places)
                for field, series in curves.items():
                    out[f"truth/{field}"][where] = series[: len(where[0])]

    def _run_tile(
        self, name: str, values: dict[str, np.ndarray], placement: Placement, episode: np.ndarray, place: np.ndarray
    ) -> dict[str, Array]:
        item, steps = self._recipe.objects[name], self._steps[name]
        size = {key: values[f"shape.{key}"] for key, _, _ in item.shape.numbers()}
        facets = build_facets(item.shape.kind, size, self._recipe.model.facets)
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
        around = SURROUNDINGS(flight, observers, motion, absorption, material.reflection, steps, self._times, self._table)
        objects = Objects(facets, wall, material.band_emissivity, motion, around.load, around.viewing)
        curves = LIGHT_CURVES(objects, steps, self._times, self._planck)
        return curves._asdict() | {"sunlit": around.sunlit, "attitude": around.attitude}


def _motion(values: dict[str, np.ndarray]) -> Motion:
    motion = {key.removeprefix("motion."): value for key, value in values.items() if key.startswith("motion.")}
    if (rate := motion.pop("rate", None)) is not None:
        motion |= {"half_angle": np.full_like(rate, np.pi / 2), "cone_rate": rate, "spin_rate": np.zeros_like(rate)}
    return precession(**motion)

"""The baselines' inputs. Making them is not timed, so the baselines get drawing, meshes and orbits for free."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from simcore.arrays import Vector
from simcore.bench.reference.curves import drawn_values, episode_of, rotation
from simcore.bench.reference.light import planck
from simcore.bodies.facets import build_facets, grid
from simcore.bodies.walls import revolved_wall
from simcore.constants import STEFAN_BOLTZMANN
from simcore.engine.scenes import Stage
from simcore.physics.earthshine import earthshine_table
from simcore.physics.lighting import Flight, lighting
from simcore.physics.spectra import quadrature, solar_share
from simcore.recipe.schema import Recipe
from simcore.space.trajectory import interpolate


class Scene(NamedTuple):
    """The path's lighting at the middle of each step and at each frame; the last axis but xyz is time."""

    step: np.float32
    first_frame: int  # steps before it; after that there is one step a frame
    sun: np.ndarray  # [2, step, 3]: at mid-step, and at the step's start
    nadir: np.ndarray
    sunlit: np.ndarray  # [2, step]
    earth: np.ndarray  # [2, step, 20]: sin(radius), cos(zenith), and the fits of F₂ and F₃ that simcore uses
    sight: np.ndarray  # [frame, view, 3]
    planck: np.ndarray  # [band, 4]: log radiance as a cubic in 300 K / T
    in_band: np.ndarray  # [band, 2]: shares of sunlight and of the Earth's infrared
    fluxes: np.ndarray  # sunlight, Earth infrared, albedo


class Bodies(NamedTuple):
    normal: np.ndarray  # [object, 3, ring, segment]
    area: np.ndarray  # [object, ring, segment]
    conduction: np.ndarray  # [object, 3, ring]: K / mc around the ring, toward the tail and toward the nose
    absorptance: np.ndarray
    emissivity: np.ndarray
    capacity: np.ndarray  # J/(m² K)
    temperature: np.ndarray
    euler: np.ndarray  # [object, 3, 3]
    axis: np.ndarray  # [object, 3]
    rates: np.ndarray  # [object, 2]: cone and spin


def scenes_and_bodies(recipe: Recipe, arrays: dict[str, np.ndarray]) -> Iterator[tuple[Scene, Bodies, np.ndarray]]:
    """For each scene: its lighting, the objects that `simulate` drew in it, and the rows of their episodes."""
    for number, name in enumerate(recipe.scenes):
        rows = np.flatnonzero(arrays["scene"] == number)
        bodies = [_body(recipe, episode_of(arrays, row), place) for row in rows for place in range(recipe.places)]
        yield _scene(recipe, name), Bodies(*(np.array(part, np.float32) for part in zip(*bodies, strict=True))), rows


def _scene(recipe: Recipe, name: str) -> Scene:
    window, environment = recipe.window, recipe.environment
    first = round(window.start * window.frame_rate)
    starts = np.arange(first + window.frames) / window.frame_rate
    stage = Stage(name, recipe.scenes[name], window)
    knots = stage.knots()[..., 0]
    with jax.enable_x64(True):
        flight = Flight(knots[..., :1], stage.sun[..., None], Vector(*stage.epoch.pole[:, None]))
        light = lighting(flight, earthshine_table(), np.concatenate([starts + 0.5 / window.frame_rate, starts]))
        positions = np.stack(interpolate(knots, starts[first:])[0], axis=-1)
    sight = positions[:, 1:] - positions[:, :1]
    sin_radius, cos_zenith, _ = light.albedo
    # The baselines divide simcore's `crossing` by sin_radius².
    scales = np.asarray(sin_radius) ** (2 * np.array([0, 0, 0, 1, 2, 3, 4, 0, 0, 1, 1]))[:, None, None]
    infrared, albedo = (np.asarray(fit.coefficients) * scales for fit in (light.infrared, light.albedo))
    earth = (sin_radius, cos_zenith, *infrared[:7], *albedo)
    sun, nadir, earth = (
        np.stack(parts, axis=-1).reshape(2, len(starts), -1) for parts in (light.sun, light.nadir, earth)
    )

    bands, kelvins = [band.range for band in recipe.sensor.bands.values()], np.linspace(200, 450, 50)
    ground = (environment.earth_infrared / STEFAN_BOLTZMANN) ** 0.25
    tables = (
        sun,
        nadir,
        np.reshape(light.sunlit, (2, -1)),
        earth,
        sight / np.linalg.norm(sight, axis=-1, keepdims=True),
        [np.polyfit(300 / kelvins, np.log(planck(band, kelvins)), 3) for band in bands],
        [[solar_share(quadrature(band)), np.pi * planck(band, ground) / environment.earth_infrared] for band in bands],
        [environment.solar_constant * np.mean(light.strength), environment.earth_infrared, environment.albedo],
    )
    return Scene(np.float32(1 / window.frame_rate), first, *(np.array(table, np.float32) for table in tables))


def _body(recipe: Recipe, episode: dict[str, np.ndarray], place: int) -> tuple:
    values, shape = drawn_values(recipe, episode, place), grid(recipe.model.facets)
    item = list(recipe.objects.values())[episode["truth/entry"][place]]
    material = list(recipe.materials.values())[int(values["material"])]
    size = {key: np.array([values[f"shape.{key}"]]) for key, _, _ in item.shape.numbers()}
    facets = build_facets(item.shape.kind, size, recipe.model.facets)
    heat_capacity = material.density * material.specific_heat
    azimuth, elevation = values["motion.axis_azimuth"], values["motion.axis_elevation"]
    return (
        np.stack(facets.normal)[:, facets.topology.normal_of].reshape(3, *shape),
        facets.area.reshape(shape),
        (material.conductivity / heat_capacity * facets.contact / facets.area)[1:].reshape(3, *shape)[:, :, 0],
        material.solar_absorptance,
        material.emissivity,
        heat_capacity * revolved_wall(item.shape.kind, size, values["wall"])[0] / facets.area.sum(),
        values["initial_temperature"],
        rotation(values, np.zeros(1)).as_matrix()[0],
        (np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)),
        (values.get("motion.cone_rate", values.get("motion.rate")), values.get("motion.spin_rate", 0)),
    )

"""A recipe's materials in its environment and bands, as arrays."""

from itertools import product
from typing import NamedTuple

import numpy as np

from simcore.constants import STEFAN_BOLTZMANN, SUN_TEMPERATURE
from simcore.physics.lighting import Response
from simcore.physics.planck import band_share
from simcore.recipe.schema import Recipe

SOLAR_BANDS_END = 3e-6  # m; in a band centred below this, a surface absorbs as it does sunlight


class Materials(NamedTuple):
    """The last axis is the material."""

    heat_capacity: np.ndarray  # J/(m³ K)
    diffusivity: np.ndarray
    emissivity: np.ndarray
    absorption: np.ndarray  # [source, material], W/m²
    band_emissivity: np.ndarray  # [band, material]
    reflection: Response  # [band, material], W/(m² sr)
    solar_absorptance: np.ndarray
    specular: np.ndarray
    roughness: np.ndarray
    density: np.ndarray


class Sources(NamedTuple):
    """The light of a recipe, for bodies that apply their own finish to it."""

    black: Response  # [sunlight and infrared, 1]: what a black surface absorbs, W/m²
    white: Response  # [band, 1]: what a white one reflects, W/(m² sr)


def _reflected(recipe: Recipe, reflectance: np.ndarray) -> Response:
    environment, bands = recipe.environment, [band.passband for band in recipe.sensor.bands.values()]
    earth_temperature = (environment.earth_infrared / STEFAN_BOLTZMANN) ** 0.25
    sun, earth = (
        reflectance / np.pi * flux * np.array([[band_share(band, temperature)] for band in bands])
        for flux, temperature in (
            (environment.solar_constant, SUN_TEMPERATURE),
            (environment.earth_infrared, earth_temperature),
        )
    )
    return Response(*np.array([sun, earth, sun * environment.albedo], np.float32))


def sources_of(recipe: Recipe) -> Sources:
    sunlight, infrared = recipe.environment.solar_constant, recipe.environment.earth_infrared
    black = np.array([[sunlight, 0], [0, infrared], [sunlight * recipe.environment.albedo, 0]], np.float32)
    return Sources(Response(*black[..., None]), _reflected(recipe, np.ones(1)))


def tabulate_materials(recipe: Recipe) -> Materials:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(material, name) for material in recipe.materials.values()], float)

    solar, emissivity = column("solar_absorptance"), column("emissivity")
    environment = recipe.environment
    sunlight, infrared = environment.solar_constant, environment.earth_infrared
    absorption = np.stack([solar * sunlight, emissivity * infrared, solar * sunlight * environment.albedo])

    bands = recipe.sensor.bands
    in_band = np.stack([solar if band.centre < SOLAR_BANDS_END else emissivity for band in bands.values()])
    for (row, band), (index, material) in product(enumerate(bands), enumerate(recipe.materials.values())):
        in_band[row, index] = material.band_emissivity.get(band, in_band[row, index])
    capacity = column("density") * column("specific_heat")
    thermal = capacity, column("conductivity") / capacity, emissivity, absorption
    others = solar, column("specular"), column("roughness"), column("density")
    return Materials(*thermal, in_band.astype(np.float32), _reflected(recipe, 1 - in_band), *others)

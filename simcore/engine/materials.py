"""A recipe's materials in its environment and bands, as arrays."""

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


def tabulate_materials(recipe: Recipe) -> Materials:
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
    return Materials(capacity, diffusivity, emissivity, absorption, in_band.astype(np.float32), reflection)

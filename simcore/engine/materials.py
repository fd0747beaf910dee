"""A recipe's materials in its environment and bands, as arrays."""

from typing import NamedTuple

import numpy as np

from simcore import solar_spectrum
from simcore.constants import STEFAN_BOLTZMANN
from simcore.physics.lighting import Response
from simcore.physics.planck import PlanckFit, fit_surfaces
from simcore.physics.spectra import Quadrature, blackbody_radiance, quadrature, solar_share
from simcore.recipe.schema import Recipe

SOLAR_WAVELENGTHS_END = 3e-6  # m; below this, a surface without a spectrum absorbs as it does sunlight


class Materials(NamedTuple):
    """The last axis is the material. `physics.planck` says what the channels are."""

    heat_capacity: np.ndarray  # J/(m³ K)
    diffusivity: np.ndarray
    emissivity: np.ndarray
    absorption: np.ndarray  # [sunlight, infrared and albedo; material], W/m² at 1 au
    emission: PlanckFit
    # [Sun and Earth, channel, material]: the radiance that a W/m² of all of that source's light gives, in 1/sr.
    reflection: np.ndarray
    solar_absorptance: np.ndarray
    specular: np.ndarray
    roughness: np.ndarray
    density: np.ndarray


def sources_of(recipe: Recipe) -> Response:
    """What a black surface absorbs in W/m² at 1 au, as [the Sun's light and the Earth's own, 1]."""
    sunlight, infrared = recipe.environment.solar_constant, recipe.environment.earth_infrared
    black = np.array([[sunlight, 0], [0, infrared], [sunlight * recipe.environment.albedo, 0]], np.float32)
    return Response(*black[..., None])


def through_band(recipe: Recipe, name: str, band: str) -> tuple[Quadrature, Quadrature]:
    """A band's response times a material's emissivity, and times its reflectance."""
    material = recipe.materials[name]
    at, shares = np.reshape(material.reflectance, (-1, 2)).T
    rule = quadrature(recipe.sensor.bands[band].passband, [SOLAR_WAVELENGTHS_END, *at, *solar_spectrum.WAVELENGTHS])
    emissivity = np.where(
        rule.wavelength < SOLAR_WAVELENGTHS_END, float(material.solar_absorptance), material.emissivity
    )
    if len(at):
        measured = 1 - np.interp(rule.wavelength, at, shares, np.nan, np.nan)
        emissivity = np.where(np.isnan(measured), emissivity, measured)
    if band in material.band_emissivity:
        emissivity[:] = material.band_emissivity[band]
    return rule.times(emissivity), rule.times(1 - emissivity)


def _reflection(recipe: Recipe, rules: tuple[Quadrature, ...]) -> np.ndarray:
    """[Sun and Earth, channel] from each band's response times reflectance. The Earth is a blackbody."""
    centres = [band.centre for band in recipe.sensor.bands.values()]
    channels = [*rules, *(rule.times(rule.wavelength / centre) for rule, centre in zip(rules, centres, strict=True))]
    flux = max(recipe.environment.earth_infrared, 1e-9)
    earth = np.array((flux / STEFAN_BOLTZMANN) ** 0.25)
    return np.transpose([(solar_share(rule) / np.pi, blackbody_radiance(rule, earth) / flux) for rule in channels])


def tabulate_materials(recipe: Recipe) -> Materials:
    def column(name: str) -> np.ndarray:
        return np.array([getattr(material, name) for material in recipe.materials.values()], float)

    solar, emissivity = column("solar_absorptance"), column("emissivity")
    environment, bands = recipe.environment, recipe.sensor.bands
    sunlight, infrared = environment.solar_constant, environment.earth_infrared
    absorption = np.stack([solar * sunlight, emissivity * infrared, solar * sunlight * environment.albedo])

    # Only the materials that an object names are integrated. The others repeat the first, and are never read.
    used = list(dict.fromkeys(name for item in recipe.objects.values() for name in item.materials))
    index = [used.index(name) if name in used else 0 for name in recipe.materials]
    rules = [[through_band(recipe, name, band) for band in bands] for name in used]
    emitting, reflecting = zip(*(zip(*own, strict=True) for own in rules), strict=True)
    fits = fit_surfaces(emitting, [band.centre for band in bands.values()])
    emission = PlanckFit(*(values[..., index] for values in fits))
    reflection = np.stack([_reflection(recipe, own) for own in reflecting], axis=-1)[..., index].astype(np.float32)

    capacity = column("density") * column("specific_heat")
    thermal = capacity, column("conductivity") / capacity, emissivity, absorption
    return Materials(*thermal, emission, reflection, solar, column("specular"), column("roughness"), column("density"))

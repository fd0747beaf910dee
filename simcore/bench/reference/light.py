"""What a surface emits and reflects in a band, as energy and as photons."""

from itertools import pairwise

import numpy as np

from simcore import solar_spectrum
from simcore.bench.reference.sky import gauss
from simcore.constants import BOLTZMANN, LIGHT_SPEED, PLANCK, STEFAN_BOLTZMANN
from simcore.recipe.materials import Material
from simcore.recipe.schema import Recipe


def _spectral_radiance(wavelength: np.ndarray, temperature: np.ndarray | float) -> np.ndarray:
    exponent = PLANCK * LIGHT_SPEED / (BOLTZMANN * np.multiply.outer(temperature, wavelength))
    return 2 * PLANCK * LIGHT_SPEED**2 / wavelength**5 / np.expm1(np.minimum(exponent, 700))


def _nodes(edges: np.ndarray | tuple[float, float], order: int = 16) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = gauss(order)
    pieces = [((a + b + (b - a) * nodes) / 2, weights * (b - a) / 2) for a, b in pairwise(edges)]
    return np.concatenate([at for at, _ in pieces]), np.concatenate([width for _, width in pieces])


def planck(band: tuple[float, float], temperature: np.ndarray | float) -> np.ndarray:
    """Eq. 15 over a band, in W/(m² sr)."""
    wavelength, width = _nodes(band)
    return _spectral_radiance(wavelength, temperature) @ width


class SurfaceInBand:
    """Results end in [W, photons a second], for each m² and sr."""

    def __init__(self, recipe: Recipe, material: Material, name: str) -> None:
        band = recipe.sensor.bands[name]
        self._material, self._name = material, name
        self._response = np.transpose(band.response or [(edge, 1) for edge in band.range])
        corners = [*self._response[0], 3e-6, *(at for at, _ in material.reflectance)]
        self._wavelength, width = _nodes(np.unique(np.clip(corners, *band.range)))
        self._emitting, reflecting = self._weights(self._wavelength, width)
        flux = max(recipe.environment.earth_infrared, 1e-9)
        self._earth = _spectral_radiance(self._wavelength, (flux / STEFAN_BOLTZMANN) ** 0.25) @ reflecting / flux

        wavelength, width = _nodes(np.unique(np.clip([*corners, *solar_spectrum.WAVELENGTHS], *band.range)), 3)
        sunlight = np.interp(wavelength, solar_spectrum.WAVELENGTHS, solar_spectrum.SPECTRAL_IRRADIANCES, 0, 0)
        self._sun = sunlight @ self._weights(wavelength, width)[1] / (np.pi * solar_spectrum.TOTAL_IRRADIANCE)

    def _weights(self, wavelength: np.ndarray, width: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[wavelength, energy and photons] for what is emitted, and for what is reflected."""
        material = self._material
        reflectance = 1 - np.where(wavelength < 3e-6, material.solar_absorptance, material.emissivity)
        if points := material.reflectance:
            is_listed = (wavelength >= points[0][0]) & (wavelength <= points[-1][0])
            reflectance[is_listed] = np.interp(wavelength[is_listed], *np.transpose(points))
        if self._name in material.band_emissivity:
            reflectance[:] = 1 - material.band_emissivity[self._name]
        passed = width * np.interp(wavelength, *self._response)
        counted = np.stack([passed, passed * wavelength / (PLANCK * LIGHT_SPEED)], axis=1)
        return counted * (1 - reflectance[:, None]), counted * reflectance[:, None]

    def emitted(self, temperature: np.ndarray) -> np.ndarray:
        """Eq. 15."""
        return _spectral_radiance(self._wavelength, temperature) @ self._emitting

    def reflected(self, sunlight: np.ndarray, infrared: np.ndarray) -> np.ndarray:
        """Eqs. 12–14, from the W/m² of all of the Sun's light and of the Earth's own."""
        return np.outer(sunlight, self._sun) + np.outer(infrared, self._earth)

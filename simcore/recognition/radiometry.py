"""Irradiance from counts, and temperature and emissivity-area from two bands (Eqs. 34–36)."""

import numpy as np

from simcore.errors import UnfitError
from simcore.physics.planck import Passband, band_radiance

_TEMPERATURES = np.geomspace(100, 3000, 2000)  # K; a reading outside them stops at the nearest


def chip_irradiance(chips: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Eq. 34, summed over each chip: W/m² as [..., band, frame] from counts [..., band, frame, row, col].

    `measured/irradiance` is the same sum with each pixel weighted by the point spread, which has less noise.
    """
    slope, offset = calibration.T[..., None]
    return slope * chips.sum(axis=(-2, -1), dtype=float) + offset * chips.shape[-2] * chips.shape[-1]


def colour_temperature(intensity: np.ndarray, bands: list[Passband]) -> np.ndarray:
    """Eq. 35: the temperature in K of the grey body that has this ratio between two bands, from [..., band, frame]."""
    curve = np.log(band_radiance(bands[0], _TEMPERATURES) / band_radiance(bands[1], _TEMPERATURES))
    direction = np.sign(curve[-1] - curve[0])
    if not np.all(direction * np.diff(curve) > 0):
        raise UnfitError(
            "The method paper needs a temperature from the first two bands, but one lies within the other."
        )
    first, second = np.moveaxis(np.log(np.maximum(intensity, 1e-30), dtype=float), -2, 0)
    return np.interp(direction * (first - second), direction * curve, _TEMPERATURES)


def emissivity_area(intensity: np.ndarray, temperature: np.ndarray, band: Passband) -> np.ndarray:
    """Eq. 36: emissivity times projected area, in m², from one band's intensity."""
    radiance = np.log(band_radiance(band, _TEMPERATURES))
    return intensity / np.exp(np.interp(-1 / temperature, -1 / _TEMPERATURES, radiance))

"""Irradiance from counts, and temperature and emissivity-area from two bands (Eqs. 34–36)."""

import numpy as np
from scipy.interpolate import CubicSpline

from simcore.errors import UnfitError
from simcore.physics.planck import Passband, band_radiance

_TEMPERATURES = np.geomspace(100, 3000, 2000)  # K; a reading outside them stops at the nearest
_KNOTS = np.geomspace(100, 3000, 60)  # K, at which a band is integrated
_WAVELENGTHS = 512  # that are added to a band, so that straight lines follow its weighted response


def chip_irradiance(chips: np.ndarray, calibration: np.ndarray) -> np.ndarray:
    """Eq. 34, summed over each chip: W/m² as [..., band, frame] from counts [..., band, frame, row, col].

    `measured/irradiance` is the same sum with each pixel weighted by the point spread, which has less noise.
    """
    slope, offset = calibration.T[..., None]
    return slope * chips.sum(axis=(-2, -1), dtype=float) + offset * chips.shape[-2] * chips.shape[-1]


def photon_weighted(band: Passband) -> Passband:
    """The response R(λ) · λ / λ̄ of a detector that counts photons, where λ̄ is the mean wavelength under R."""
    wavelength, share = np.transpose(band) if np.ndim(band) == 2 else (np.asarray(band), np.ones(2))
    added = np.setdiff1d(np.geomspace(wavelength[0], wavelength[-1], _WAVELENGTHS)[1:-1], wavelength)
    places = wavelength.searchsorted(added)
    share = np.insert(share, places, np.interp(added, wavelength, share))
    wavelength = np.insert(wavelength, places, added)
    mean = np.trapezoid(share * wavelength, wavelength) / np.trapezoid(share, wavelength)
    return np.column_stack([wavelength, share * wavelength / mean]).tolist()


def _log_radiance(band: Passband) -> np.ndarray:
    """At `_TEMPERATURES`. It is nearly straight in 1/T, so a long table need be integrated only at a few of them."""
    radiance = np.maximum(band_radiance(band, _KNOTS), np.finfo(float).tiny)
    return CubicSpline(-1 / _KNOTS, np.log(radiance))(-1 / _TEMPERATURES)


def colour_temperature(intensity: np.ndarray, bands: list[Passband]) -> np.ndarray:
    """Eq. 35: the temperature in K of the grey body that has this ratio between two bands, from [..., band, frame]."""
    curve = _log_radiance(bands[0]) - _log_radiance(bands[1])
    direction = np.sign(curve[-1] - curve[0])
    if not np.all(direction * np.diff(curve) > 0):
        raise UnfitError(
            "The method paper needs a temperature from the first two bands, but one lies within the other."
        )
    first, second = np.moveaxis(np.log(np.maximum(intensity, 1e-30), dtype=float), -2, 0)
    return np.interp(direction * (first - second), direction * curve, _TEMPERATURES)


def emissivity_area(intensity: np.ndarray, temperature: np.ndarray, band: Passband) -> np.ndarray:
    """Eq. 36: emissivity times projected area, in m², from one band's intensity."""
    return intensity / np.exp(np.interp(-1 / temperature, -1 / _TEMPERATURES, _log_radiance(band)))

"""Integrals over a band, in float64 on the host: of a blackbody, of sunlight, and of what a surface makes of them."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from simcore import solar_spectrum
from simcore.constants import BOLTZMANN, LIGHT_SPEED, PLANCK

FIRST_RADIATION = 2 * PLANCK * LIGHT_SPEED**2
SECOND_RADIATION = PLANCK * LIGHT_SPEED / BOLTZMANN
AB_ZERO_POINT = 3631e-26  # W/(m² Hz), the spectrum of magnitude 0 (Oke and Gunn, 1983)
# Cells are at most this share of their wavelength wide. Two Gauss nodes in each then give Planck's law within 1e-5,
# down to where float32 underflows.
_WIDEST_CELL = 0.004

# A band's two edges in m, or its response as (wavelength, share) points with straight lines between them.
Passband: TypeAlias = Sequence[float] | Sequence[Sequence[float]]


class Quadrature(NamedTuple):
    """Rising wavelengths and weights, both in m, such that `weight @ f(wavelength)` integrates f through a band."""

    wavelength: np.ndarray
    weight: np.ndarray

    def times(self, share: np.ndarray | float) -> "Quadrature":
        """The same rule with a further factor at each wavelength, such as an emissivity."""
        return self._replace(weight=self.weight * share)

    def where(self, is_kept: np.ndarray) -> "Quadrature":
        return Quadrature(self.wavelength[is_kept], self.weight[is_kept])


def quadrature(band: Passband, corners: Sequence[float] | np.ndarray = ()) -> Quadrature:
    """The rule for a band, whose integrands may bend or jump at the wavelengths `corners`."""
    at, shares = (np.array(band) if np.ndim(band) == 2 else np.column_stack([band, (1, 1)])).T
    even = np.geomspace(at[0], at[-1], 2 + int(np.log(at[-1] / at[0]) / _WIDEST_CELL))
    edges = np.unique(np.concatenate([at, even, corners]).clip(at[0], at[-1]))
    half = np.diff(edges)[:, None] / 2
    wavelength = (edges[:-1, None] + half * (1 + np.array([-1, 1]) / np.sqrt(3))).ravel()
    rule = Quadrature(wavelength, half.repeat(2) * np.interp(wavelength, at, shares))
    return rule.where(rule.weight > 0)


def scaled_radiance(rule: Quadrature, temperature: np.ndarray) -> np.ndarray:
    """A blackbody's radiance through a rule, without the factor exp(−c₂ / λT) of its longest λ, which underflows."""
    inverse = SECOND_RADIATION / np.asarray(temperature, float)[..., None]
    integral = np.zeros(inverse.shape[:-1])
    for first in range(0, len(rule.weight), 512):  # in runs, so that a long table takes little memory
        wavelength, weight = (values[first : first + 512] for values in rule)
        fading = np.exp(inverse * (1 / rule.wavelength[-1] - 1 / wavelength))
        integral += np.sum(weight / wavelength**5 * fading / -np.expm1(-inverse / wavelength), axis=-1)
    return np.asarray(FIRST_RADIATION * integral)


def blackbody_radiance(rule: Quadrature, temperature: np.ndarray) -> np.ndarray:
    """A blackbody's radiance through a rule, in W/(m² sr) (Eq. 15)."""
    if not len(rule.weight):
        return np.zeros(np.shape(temperature))
    fading = np.exp(-SECOND_RADIATION / (rule.wavelength[-1] * temperature))
    return np.asarray(fading * scaled_radiance(rule, temperature))


def solar_share(rule: Quadrature) -> float:
    """The share of all sunlight that passes through a rule. Its `corners` should include the table's wavelengths."""
    spectrum = np.interp(rule.wavelength, solar_spectrum.WAVELENGTHS, solar_spectrum.SPECTRAL_IRRADIANCES, 0, 0)
    return float(np.sum(rule.weight * spectrum)) / solar_spectrum.TOTAL_IRRADIANCE


def zero_magnitude_photons(band: Passband) -> float:
    """The photons a second and m² that a source of AB magnitude 0 sends through a band."""
    rule = quadrature(band)
    return AB_ZERO_POINT / PLANCK * float(np.sum(rule.weight / rule.wavelength))

"""Planck's law over a band (Eq. 15): the integral itself, and a fit of it for the kernels."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, polynomial
from simcore.constants import BOLTZMANN, LIGHT_SPEED, PLANCK, STEFAN_BOLTZMANN

FIRST_RADIATION = 2 * PLANCK * LIGHT_SPEED**2
SECOND_RADIATION = PLANCK * LIGHT_SPEED / BOLTZMANN

_DEGREE = 15
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_HOTTEST = 5000.0  # K; above it the fit keeps its last value, which is near its asymptote


# A band's two edges in m, or its response as (wavelength, share) points with straight lines between them.
Passband: TypeAlias = Sequence[float] | Sequence[Sequence[float]]


def _pieces(band: Passband) -> np.ndarray:
    """[piece, end, wavelength and share] of the straight pieces that pass any light."""
    points = np.array(band) if np.ndim(band) == 2 else np.column_stack([band, (1, 1)])
    pieces = np.stack([points[:-1], points[1:]], axis=1)
    return pieces[pieces[..., 1].any(axis=1)]


def _scaled_radiance(band: Passband, temperature: np.ndarray) -> np.ndarray:
    """Band radiance without the factor exp(−c₂ / λ₂T), which underflows."""
    temperature, pieces = np.asarray(temperature, float), _pieces(band)
    fading = (np.exp(SECOND_RADIATION * (1 / pieces[-1, 1, 0] - 1 / piece[1, 0]) / temperature) for piece in pieces)
    return reduce(
        np.add, (share * _scaled_piece(piece, temperature) for share, piece in zip(fading, pieces, strict=True))
    )


def _scaled_piece(piece: np.ndarray, temperature: np.ndarray) -> np.ndarray:
    edges, shares = piece.T
    long, short = SECOND_RADIATION / (edges[1] * temperature), SECOND_RADIATION / (edges[0] * temperature)
    span = np.minimum(short - long, 60)  # the integrand has fallen by e⁻⁶⁰ there
    beyond = span[..., None] * (_NODES + 1) / 2
    x = long[..., None] + beyond
    passed = np.interp(SECOND_RADIATION / (x * temperature[..., None]), edges, shares)
    integral = span / 2 * np.sum(passed * _WEIGHTS * x**3 * np.exp(-beyond) / -np.expm1(-x), axis=-1)
    return FIRST_RADIATION * (temperature / SECOND_RADIATION) ** 4 * integral


def band_radiance(band: Passband, temperature: np.ndarray) -> np.ndarray:
    """The part of a blackbody's radiance that a band passes, in W/(m² sr) and float64."""
    return _scaled_radiance(band, temperature) * np.exp(-SECOND_RADIATION / (_pieces(band)[-1, 1, 0] * temperature))


def band_share(band: Passband, temperature: float) -> float:
    """The share of a blackbody's flux that falls in a band."""
    if temperature == 0:
        return 0.0
    return float(np.pi * band_radiance(band, np.array([temperature]))[0] / (STEFAN_BOLTZMANN * temperature**4))


class PlanckFit(NamedTuple):
    """L = T · exp(P(x) − θ/T), where θ = c₂/λ₂ and x = scale / (T + knee) + shift runs from −1 to 1.

    P tends to a constant for both hot and cold bodies, so one short polynomial spans them all.
    """

    theta: Float[Array, "band 1 1"]
    knee: Float[Array, "band 1 1"]
    scale: Float[Array, "band 1 1"]
    shift: Float[Array, "band 1 1"]
    coefficients: Float[Array, "term band 1 1"]


def fit_bands(bands: Sequence[Passband]) -> PlanckFit:
    x, fits = np.polynomial.chebyshev.chebpts1(_DEGREE + 1), []
    for band in bands:
        short, long = _pieces(band)[[0, -1], [0, 1], 0]
        theta = SECOND_RADIATION / long
        knee = theta / 8 * np.sqrt(long / short)
        cold, hot = 1 / (theta / 110 + knee), 1 / (_HOTTEST + knee)  # float32 underflows before exp(−110)
        scale, shift = 2 / (cold - hot), (hot + cold) / (hot - cold)
        temperature = scale / (x - shift) - knee
        residual = np.log(_scaled_radiance(band, temperature) / temperature)
        fits.append([theta, knee, scale, shift, *np.polynomial.polynomial.polyfit(x, residual, _DEGREE)])
    columns = np.array(fits, np.float32).T[..., None, None]
    return PlanckFit(columns[0], columns[1], columns[2], columns[3], columns[4:])


def fitted_radiance(fit: PlanckFit, temperature: Float[Array, "facet object"]) -> Float[Array, "band facet object"]:
    """`band_radiance` in float32."""
    x = lax.optimization_barrier(jnp.clip(fit.scale / (temperature + fit.knee) + fit.shift, -1, 1))
    return temperature * jnp.exp(polynomial(fit.coefficients, x) - fit.theta / temperature)

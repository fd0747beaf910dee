"""Planck's law over a band (Eq. 15): the integral itself, and a fit of it for the kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, polynomial
from simcore.constants import BOLTZMANN, LIGHT_SPEED, PLANCK, STEFAN_BOLTZMANN

FIRST_RADIATION = 2 * PLANCK * LIGHT_SPEED**2
SECOND_RADIATION = PLANCK * LIGHT_SPEED / BOLTZMANN

_COLDEST, _HOTTEST = 25.0, 5000.0  # K; outside, the fit keeps the value at its edge, which is near its asymptote
_DEGREE = 13
_MIDDLE, _HALF_RANGE = float(np.log(_HOTTEST * _COLDEST) / 2), float(np.log(_HOTTEST / _COLDEST) / 2)


def _scaled_radiance(edges: tuple[float, float], temperature: np.ndarray) -> np.ndarray:
    """Band radiance without the factor exp(−c₂ / λ₂T), which underflows."""
    temperature = np.asarray(temperature, float)
    long, short = SECOND_RADIATION / (edges[1] * temperature), SECOND_RADIATION / (edges[0] * temperature)
    span = np.minimum(short - long, 60)  # the integrand has fallen by e⁻⁶⁰ there
    nodes, weights = np.polynomial.legendre.leggauss(48)
    beyond = span[..., None] * (nodes + 1) / 2
    x = long[..., None] + beyond
    integral = span / 2 * np.sum(weights * x**3 * np.exp(-beyond) / -np.expm1(-x), axis=-1)
    return FIRST_RADIATION * (temperature / SECOND_RADIATION) ** 4 * integral


def band_radiance(edges: tuple[float, float], temperature: np.ndarray) -> np.ndarray:
    """A blackbody's radiance in W/(m² sr) between two wavelengths in m, in float64."""
    return _scaled_radiance(edges, temperature) * np.exp(-SECOND_RADIATION / (edges[1] * temperature))


def band_share(edges: tuple[float, float], temperature: float) -> float:
    """The share of a blackbody's flux that falls in a band."""
    if temperature == 0:
        return 0.0
    return float(np.pi * band_radiance(edges, np.array(temperature)) / (STEFAN_BOLTZMANN * temperature**4))


class PlanckFit(NamedTuple):
    """L = T · exp(P(log T) − θ/T). P tends to a constant at both ends, so one short polynomial spans them."""

    theta: Float[Array, " band"]
    coefficients: Float[Array, "term band"]


def fit_bands(bands: Sequence[tuple[float, float]]) -> PlanckFit:
    x = np.polynomial.chebyshev.chebpts1(_DEGREE + 1)
    temperature = np.exp(_MIDDLE + _HALF_RANGE * x)
    residuals = np.stack([np.log(_scaled_radiance(edges, temperature) / temperature) for edges in bands], axis=1)
    theta = np.array([SECOND_RADIATION / edges[1] for edges in bands], np.float32)
    return PlanckFit(theta, np.polynomial.polynomial.polyfit(x, residuals, _DEGREE).astype(np.float32))


def fitted_radiance(fit: PlanckFit, temperature: Float[Array, "facet object"]) -> Float[Array, "band facet object"]:
    """`band_radiance` in float32."""
    x = lax.optimization_barrier(jnp.clip((jnp.log(temperature) - _MIDDLE) / _HALF_RANGE, -1, 1))
    exponent = polynomial(fit.coefficients[..., None, None], x) - fit.theta[:, None, None] / temperature
    return temperature * jnp.exp(exponent)

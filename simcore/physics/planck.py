"""Planck's law over a band (Eq. 15): the integral itself, and a fit of it for the kernels.

The kernels carry each band in two channels. The first is its energy. The second is its photons, each counted with the
energy of one at the band's centre, so that both have one unit and nearly one size. All the energies come first.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, polynomial
from simcore.physics.spectra import (
    SECOND_RADIATION,
    Passband,
    Quadrature,
    blackbody_radiance,
    quadrature,
    scaled_radiance,
)

_DEGREE, _COLOUR_DEGREE = 15, 11
_HOTTEST = 5000.0  # K; above it the fit keeps its last value, which is near its asymptote
_TOLERANCE = 1e-4  # relative, of each term
_DARK = -200.0  # a logarithm whose exponential is 0 in float32


def band_radiance(band: Passband, temperature: np.ndarray) -> np.ndarray:
    """The part of a blackbody's radiance that a band passes, in W/(m² sr) and float64."""
    return blackbody_radiance(quadrature(band), temperature)


class PlanckFit(NamedTuple):
    """A surface's radiance as a sum of terms T · exp(P(x) − θ/T), each for a stretch of a band.

    θ is c₂ over the stretch's longest wavelength, and x = scale / (T + knee) + shift runs from −1 to 1. P tends to a
    constant for both hot and cold bodies, so one short polynomial spans them all. A plain band takes one term. One
    with faint tails or several peaks takes more, since which of them is brightest changes with the temperature.
    """

    theta: Float[Array, "term band ..."]
    knee: Float[Array, "term band ..."]
    scale: Float[Array, "term band ..."]
    shift: Float[Array, "term band ..."]
    logarithm: Float[Array, "power term band ..."]  # the coefficients of P
    colour: Float[Array, "_ term band ..."]  # and those of the term's mean wavelength over the band's centre


def fit_surfaces(surfaces: Sequence[Sequence[Quadrature]], centres: Sequence[float]) -> PlanckFit:
    """The fits, with the surfaces as the last axis, of each surface's emissivity times each band's response."""
    terms = [[_terms(rule, centre) for rule, centre in zip(rules, centres, strict=True)] for rules in surfaces]
    dark = np.zeros(6 + _DEGREE + _COLOUR_DEGREE)
    dark[4] = _DARK
    count = max(1, *(len(own) for bands in terms for own in bands))
    table = np.array([[own + [dark] * (count - len(own)) for own in bands] for bands in terms], np.float32).T
    return PlanckFit(table[0], table[1], table[2], table[3], table[4 : 5 + _DEGREE], table[5 + _DEGREE :])


def _terms(rule: Quadrature, centre: float) -> list[np.ndarray]:
    """The numbers of each term. A stretch is halved until its fit holds between the nodes, as float32 evaluates it."""
    rule = rule.where(rule.weight > 0)
    if not len(rule.weight):
        return []
    short, long = rule.wavelength[[0, -1]]
    theta = SECOND_RADIATION / long
    knee = theta / 8 * np.sqrt(long / short)
    cold, hot = 1 / (theta / 110 + knee), 1 / (_HOTTEST + knee)  # float32 underflows before exp(−110)
    scale, shift = 2 / (cold - hot), (hot + cold) / (hot - cold)
    x = np.polynomial.chebyshev.chebpts2(4 * _DEGREE)
    temperature = scale / (x - shift) - knee
    energy, photons = (scaled_radiance(rule.times(share), temperature) for share in (1, rule.wavelength / centre))
    exact = np.log(energy / temperature), photons / energy
    logarithm, colour = map(np.polynomial.polynomial.polyfit, (x, x), exact, (_DEGREE, _COLOUR_DEGREE))
    found = [polynomial(fit.astype(np.float32), x.astype(np.float32)) for fit in (logarithm, colour)]
    if np.max(np.abs(found[0] - exact[0]) + np.abs(found[1] / exact[1] - 1)) < _TOLERANCE or long < 1.01 * short:
        return [np.concatenate([[theta, knee, scale, shift], logarithm, colour])]
    is_short = rule.wavelength < np.sqrt(short * long)
    return _terms(rule.where(is_short), centre) + _terms(rule.where(~is_short), centre)


def fitted_radiance(fit: PlanckFit, temperature: Float[Array, "facet object"]) -> Float[Array, "channel facet object"]:
    """The radiance in W/(m² sr) that facets emit, for a fit that ends in [facet or 1, object]."""
    x = lax.optimization_barrier(jnp.clip(fit.scale / (temperature + fit.knee) + fit.shift, -1, 1))
    energy = lax.optimization_barrier(temperature * jnp.exp(polynomial(fit.logarithm, x) - fit.theta / temperature))
    channels = (reduce(jnp.add, jnp.unstack(terms)) for terms in (energy, energy * polynomial(fit.colour, x)))
    return jnp.concatenate(list(channels))

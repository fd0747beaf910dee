"""The Earth's infrared and albedo on a flat facet (F₂ and F₃ of Eqs. 8 and 9).

The Earth is a Lambertian sphere. Both factors are fitted once, by the same few terms in the facet's normal,
with coefficients tabulated over altitude and the Sun's zenith angle.
"""

from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, polynomial, positive, rows

_HEIGHTS, _ZENITHS = 48, 81
_SYMMETRIC_TERMS = 7  # those that do not depend on where the Sun is
# The table leaves these powers of sin_radius out of the coefficients, so it stays finite far from the Earth.
_POWERS = np.array([2, 2, 3, 1, -1, -3, -5, 2, 1, -1, -1], np.float32)


def view_factor(cos_tilt: np.ndarray, sin_radius: float) -> np.ndarray:
    """The exact view factor from a plate, tilted from the nadir, to a sphere of angular radius asin(sin_radius)."""
    cos_radius, sin_tilt = np.sqrt(1 - sin_radius**2), np.sqrt(np.maximum(1 - cos_tilt**2, 1e-300))
    chord = np.sqrt(np.maximum(sin_radius**2 - cos_tilt**2, 0))
    arc = np.arccos(np.clip(-cos_radius * cos_tilt / (sin_radius * sin_tilt), -1, 1))
    return (np.arctan2(chord, cos_radius) - cos_radius * chord + sin_radius**2 * cos_tilt * arc) / np.pi


class Earthshine(NamedTuple):
    """A fit at given places. A weighted sum of coefficients is the fit of that sum of factors."""

    sin_radius: Array
    cos_zenith: Array
    coefficients: Float[Array, "term ..."]


def factor(fit: Earthshine, cos_nadir: Array, cos_sun: Array) -> Array:
    """The fitted factor for a normal with the given cosines to the nadir and to the Sun."""
    c = list(fit.coefficients)
    clear = positive(jnp.abs(cos_nadir) - fit.sin_radius)  # 0 while the facet's plane cuts the Earth
    lean = cos_nadir - jnp.where(cos_nadir < 0, -clear, clear)
    crossing = fit.sin_radius * fit.sin_radius - lean * lean  # 0 unless it does
    sunward = cos_sun + fit.cos_zenith * cos_nadir
    symmetric = c[0] * cos_nadir + c[1] * clear + polynomial(c[2:7], crossing)
    return symmetric + sunward * (c[7] + lean * (c[8] + c[9] * crossing) + c[10] * sunward * crossing)


def earthshine(
    table: Float[Array, "height zenith 2 term"], sin_radius: Array, cos_zenith: Array
) -> tuple[Earthshine, Earthshine]:
    """The fits of F₂ and F₃ where the Earth's angular radius and the Sun's zenith angle are as given."""
    sin_radius, cos_zenith = lax.optimization_barrier((sin_radius, cos_zenith))
    row, down = _cell(jnp.sqrt(positive(1 - sin_radius)) * _HEIGHTS - 0.5, _HEIGHTS)
    column, along = _cell((cos_zenith + 1) / 2 * (_ZENITHS - 1), _ZENITHS)
    first, down, along = lax.optimization_barrier((row * _ZENITHS + column, down[..., None], along[..., None]))
    flat = table.reshape(_HEIGHTS * _ZENITHS, -1)
    corners = [rows(flat, first + step) for step in (0, 1, _ZENITHS, _ZENITHS + 1)]
    low, high = (left + along * (right - left) for left, right in (corners[:2], corners[2:]))
    terms = jnp.moveaxis(lax.optimization_barrier(low + down * (high - low)), -1, 0)
    scales = lax.optimization_barrier(jnp.exp(jnp.multiply.outer(_POWERS, jnp.log(sin_radius))))
    infrared, albedo = terms.reshape(2, *scales.shape) * scales
    return Earthshine(sin_radius, cos_zenith, infrared), Earthshine(sin_radius, cos_zenith, albedo)


def _cell(position: Array, count: int) -> tuple[Array, Array]:
    index = jnp.clip(jnp.floor(position), 0, count - 2)
    return index.astype(jnp.int32), position - index


@cache
def earthshine_table() -> np.ndarray:
    """Least-squares coefficients, as [height, zenith, factor, term]."""
    heights = (np.arange(_HEIGHTS) + 0.5) / _HEIGHTS
    return np.stack([_fit(1 - height**2) for height in heights]).astype(np.float32)


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


def _fit(sin_radius: float) -> np.ndarray:
    # Normals: most of them where the plane cuts the Earth, and a few on either side.
    clear_cosines = sin_radius + (1 - sin_radius) * np.array([0.3, 0.7, 1])
    cosines = np.concatenate([sin_radius * np.cos(np.linspace(0, np.pi, 21)), clear_cosines, -clear_cosines])
    down, azimuth = (axis.ravel() for axis in np.meshgrid(cosines, np.radians([0, 50, 90, 130, 180])))
    level = np.sqrt(np.maximum(1 - down**2, 0))
    normals = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), down], axis=1)

    lean, sunward = np.clip(down / sin_radius, -1, 1), normals[:, 0]
    crossing, clear = 1 - lean**2, np.maximum(np.abs(down) - sin_radius, 0)
    basis = [down, clear, *(sin_radius * crossing**power for power in range(5))]
    basis += [sunward, sunward * lean, sunward * lean * crossing, sunward**2 * crossing / sin_radius]
    design = np.stack(basis, axis=1)

    cos_zenith = np.linspace(-1, 1, _ZENITHS).clip(-0.9999, 0.9999)
    sin_zenith = np.sqrt(1 - cos_zenith**2)
    infrared = np.linalg.lstsq(design[:, :_SYMMETRIC_TERMS], view_factor(down, sin_radius))[0]
    albedo = np.linalg.pinv(design, 1e-7) @ _albedo_factor(normals, sin_radius, cos_zenith)
    albedo[_SYMMETRIC_TERMS:] /= sin_zenith ** np.array([1, 1, 1, 2])[:, None]  # `factor` does not normalise `sunward`
    table = np.zeros((_ZENITHS, 2, len(basis)))
    table[:, 0, :_SYMMETRIC_TERMS], table[:, 1] = infrared, albedo.T
    return table / sin_radius**2


def _albedo_factor(normals: np.ndarray, sin_radius: float, cos_zenith: np.ndarray) -> np.ndarray:
    """F₃ as [normal, zenith] by quadrature over the Earth's disc, with +z down and the Sun toward +x."""
    emission, spokes = (_NODES[:, None] + 1) * np.pi / 4, 32
    azimuth = (np.arange(spokes) + 0.5) * 2 * np.pi / spokes
    off_nadir = np.arcsin(sin_radius * np.sin(emission))
    solid_angle = _WEIGHTS[:, None] * np.pi**2 / 4 / spokes * sin_radius**2 * np.sin(2 * emission) / np.cos(off_nadir)
    rays = np.broadcast_arrays(
        np.sin(off_nadir) * np.cos(azimuth), np.sin(off_nadir) * np.sin(azimuth), np.cos(off_nadir)
    )
    central = emission - off_nadir
    ground = np.broadcast_arrays(solid_angle * np.sin(central) * np.cos(azimuth), solid_angle * np.cos(central))
    sun = np.stack([np.sqrt(1 - cos_zenith**2), cos_zenith])
    lit = np.maximum(np.reshape(ground, (2, -1)).T @ sun, 0)
    return np.maximum(normals @ np.reshape(rays, (3, -1)), 0) @ lit / np.pi

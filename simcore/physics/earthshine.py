"""The Earth's infrared and albedo on a flat facet (F₂ and F₃ of Eqs. 8 and 9).

The Earth is a Lambertian sphere. Both factors are fitted once, by the same few terms in the facet's normal,
with coefficients tabulated over altitude and the Sun's zenith angle.
"""

from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from simcore.arrays import Array, polynomial, positive, rows

_HEIGHTS, _ZENITHS = 48, 81
_INFRARED_TERMS, _ALBEDO_TERMS = 7, 11


def view_factor(cos_tilt: np.ndarray, sin_radius: float) -> np.ndarray:
    """The exact view factor from a plate, tilted from the nadir, to a sphere of angular radius asin(sin_radius)."""
    cos_radius, sin_tilt = np.sqrt(1 - sin_radius**2), np.sqrt(np.maximum(1 - cos_tilt**2, 1e-300))
    chord = np.sqrt(np.maximum(sin_radius**2 - cos_tilt**2, 0))
    arc = np.arccos(np.clip(-cos_radius * cos_tilt / (sin_radius * sin_tilt), -1, 1))
    return (np.arctan2(chord, cos_radius) - cos_radius * chord + sin_radius**2 * cos_tilt * arc) / np.pi


class Earthshine(NamedTuple):
    """The fit at given places. Sums of coefficients give sums of factors."""

    sin_radius: Array
    cos_zenith: Array
    infrared: tuple[Array, ...]
    albedo: tuple[Array, ...]


def factor(earth: Earthshine, coefficients: tuple[Array, ...], cos_nadir: Array, cos_sun: Array) -> Array:
    """F₂ or F₃, by its coefficients, for a normal with the given cosines to the nadir and to the Sun."""
    crossing = positive(1 - (cos_nadir * (1 / earth.sin_radius)) ** 2)  # 0 unless the facet's plane cuts the Earth
    clear = positive(jnp.abs(cos_nadir) - earth.sin_radius)
    total = coefficients[0] * cos_nadir + coefficients[1] * clear + polynomial(coefficients[2:7], crossing)
    if len(coefficients) == _INFRARED_TERMS:
        return total
    sunward = cos_sun + earth.cos_zenith * cos_nadir
    lean = cos_nadir - jnp.where(cos_nadir < 0, -clear, clear)
    slope = coefficients[7] + lean * (coefficients[8] + coefficients[9] * crossing)
    return total + sunward * (slope + coefficients[10] * sunward * crossing)


def earthshine(table: Float[Array, "height zenith term"], sin_radius: Array, cos_zenith: Array) -> Earthshine:
    """Look up the fit where the Earth's angular radius and the Sun's zenith angle are as given."""
    row, down = _cell(jnp.sqrt(positive(1 - sin_radius)) * _HEIGHTS - 0.5, _HEIGHTS)
    column, along = _cell((cos_zenith + 1) / 2 * (_ZENITHS - 1), _ZENITHS)
    flat, first = table.reshape(_HEIGHTS * _ZENITHS, -1), row * _ZENITHS + column
    corners = [rows(flat, first + step) for step in (0, 1, _ZENITHS, _ZENITHS + 1)]
    low, high = (left + along[..., None] * (right - left) for left, right in (corners[:2], corners[2:]))
    terms = jnp.moveaxis(low + down[..., None] * (high - low), -1, 0)
    # The table is divided by the powers of sin_radius that keep it finite far from the Earth.
    powers = (2, 2, 3, 3, 3, 3, 3) * 2 + (2, 1, 1, 1)
    scaled = tuple(term * sin_radius**power for term, power in zip(terms, powers, strict=True))
    return Earthshine(sin_radius, cos_zenith, scaled[:_INFRARED_TERMS], scaled[_INFRARED_TERMS:])


def _cell(position: Array, count: int) -> tuple[Array, Array]:
    index = jnp.clip(jnp.floor(position), 0, count - 2)
    return index.astype(jnp.int32), position - index


@cache
def earthshine_table() -> np.ndarray:
    """Least-squares coefficients, as [height, zenith, term]."""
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
    infrared = np.linalg.lstsq(design[:, :_INFRARED_TERMS], view_factor(down, sin_radius))[0]
    albedo = np.linalg.pinv(design, 1e-7) @ _albedo_factor(normals, sin_radius, cos_zenith)
    albedo[_INFRARED_TERMS:] /= sin_zenith ** np.array([1, 1, 1, 2])[:, None]  # `factor` does not normalise `sunward`
    return np.concatenate([np.tile(infrared, (_ZENITHS, 1)), albedo.T], axis=1) / sin_radius**2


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

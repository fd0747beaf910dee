"""The WGS84 ellipsoid as an obstacle: height above it, eclipse, and hidden sight lines.

Stretching space along the pole makes the ellipsoid a sphere, and keeps lines straight and tangents tangent.
"""

import jax.numpy as jnp

from simcore.arrays import Array, Vector, positive
from simcore.constants import SUN_RADIUS
from simcore.geodesy import EARTH_EQUATORIAL_RADIUS, EARTH_POLAR_RADIUS


def _stretched(vector: Vector, pole: Vector) -> Vector:
    """In units of the sphere's radius."""
    extra = EARTH_EQUATORIAL_RADIUS / EARTH_POLAR_RADIUS - 1
    return (vector + pole * (extra * vector.dot(pole))) * (1 / EARTH_EQUATORIAL_RADIUS)


def altitude(position: Vector, pole: Vector) -> Array:
    """Height in m above the ellipsoid, along the line to the Earth's centre. NumPy arrays stay NumPy arrays."""
    stretched = _stretched(position, pole)
    return position.dot(position) ** 0.5 * (1 - stretched.dot(stretched) ** -0.5)


def sunlit_share(position: Vector, to_sun: Vector, pole: Vector) -> Array:
    """The visible share of the Sun's disc, which lies at the offset `to_sun` in m."""
    place, sun = _stretched(position, pole), _stretched(to_sun, pole).unit()
    up = place.unit()
    sin_earth = jnp.minimum(1 / place.length(), 1)
    cos_earth = jnp.sqrt(positive(1 - sin_earth**2))
    sin_apart, cos_apart = up.cross(sun).length(), -up.dot(sun)
    sun_radius = SUN_RADIUS / to_sun.length()

    # The height of the Sun's centre above the limb, in solar radii, with the limb's curvature to first order.
    height = (sin_apart * cos_earth - cos_apart * sin_earth) / sun_radius
    height = jnp.clip(jnp.where(cos_apart * cos_earth + sin_apart * sin_earth < -0.5, 1, height), -1, 1)
    height = jnp.minimum(height + (1 - height**2) * sun_radius * cos_earth / (6 * sin_earth), 1)
    share = 0.5 + (height * jnp.sqrt(positive(1 - height**2)) + jnp.arcsin(height)) / jnp.pi
    return jnp.where(jnp.abs(height) < 1, jnp.clip(share, 0, 1), (1 + height) / 2)


def is_hidden(observer: Vector, target: Vector, pole: Vector) -> Array:
    """Whether the Earth lies between two positions. NumPy arrays stay NumPy arrays."""
    start, line = _stretched(observer, pole), _stretched(target - observer, pole)
    nearest = start + line * (-start.dot(line) / line.dot(line)).clip(0, 1)
    return nearest.dot(nearest) < 1 - 1e-9  # a target that stands on the ground does not hide itself

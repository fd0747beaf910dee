"""The specular lobe: a surface of tiny mirrors whose slopes are normally distributed (Cook and Torrance, 1982)."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Float

from simcore.arrays import Array, Vector, positive

SUN_SPREAD = math.radians(0.267) / 4  # the slope's deviation that the Sun's disc amounts to


class Lobe(NamedTuple):
    """Every array ends in [object, normal]."""

    normal: Vector  # of unit length
    around: Vector  # the tangent that runs around the body's z axis
    variance: Float[Array, "2 object normal"]  # of the slope along that tangent, and across it


def sun_glint(lobe: Lobe, sun: Vector, sight: Vector) -> Array:
    """The intensity of a unit area of perfect mirror in unit sunlight, in 1/sr. Over all directions it adds up to
    the sunlight that falls on it, less what the tiny mirrors hide of each other at grazing angles.
    """
    halfway = (sun + sight) * (1 / jnp.maximum((sun + sight).length(), 1e-6))
    height, along, across = (axis.dot(halfway) for axis in (lobe.normal, lobe.around, lobe.normal.cross(lobe.around)))
    exponent = along * along / lobe.variance[0] + across * across / lobe.variance[1]
    density = jnp.exp(-jnp.minimum(exponent, 150) / 2) / (2 * math.pi * jnp.sqrt(lobe.variance[0] * lobe.variance[1]))
    lowest = positive(jnp.minimum(lobe.normal.dot(sun), lobe.normal.dot(sight)))
    return density / 4 * jnp.minimum(1, 2 * positive(height) * lowest / jnp.maximum(halfway.dot(sight), 1e-6))


def earth_in_mirror(lobe: Lobe, sun: Vector, nadir: Vector, sight: Vector, sin_radius: Array) -> tuple[Array, Array]:
    """How much of the mirror image is the Earth, and the cosine of the Sun's zenith angle on the ground there."""
    ray = lobe.normal * (2 * lobe.normal.dot(sight)) - sight
    down, cos_radius = ray.dot(nadir), jnp.sqrt(positive(1 - sin_radius**2))
    blur = 2 * jnp.sqrt(lobe.variance[0] + lobe.variance[1])  # rad; a ray turns twice as far as its mirror
    ramp, cap = blur * (sin_radius + blur / 2), sin_radius**2 / (1 + cos_radius)
    # A blur that is wider than the Earth dims it, and keeps its total.
    dimming = jnp.where(ramp > cap, 4 * ramp * cap / (ramp + cap) ** 2, 1)
    share = dimming * jnp.clip((down - cos_radius) / (2 * ramp) + 0.5, 0, 1)
    ground = ray * (down - jnp.sqrt(positive(down * down - cos_radius**2))) - nadir
    return share, positive(ground.dot(sun)) / jnp.maximum(ground.length(), 1e-6)

"""The Gaussian point spread (Eq. 20), integrated over each pixel. It is separable, so one axis is enough."""

import math

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array

_FAR = 1e6  # pixels; a position beyond this, or behind the camera, is kept here


def reach(sigma: float, smear: float = 0) -> int:
    """How many pixels to either side of the nearest one receive light. All but 1e-8 of it falls there."""
    return math.ceil(6 * sigma + smear / 2)


def nearest_pixel(position: Float[Array, "*shape"]) -> tuple[Int[Array, "*shape"], Float[Array, "*shape"]]:
    """The nearest pixel, and the position's offset from that pixel's centre. NumPy arrays stay NumPy arrays."""
    library = position.__array_namespace__()
    position = library.where(library.abs(position) < _FAR, position, -_FAR)
    nearest = library.floor(position + 0.5)
    return nearest.astype(jnp.int32), position - nearest


def spread(distance: Array, sigma: Array | float) -> Array:
    """The share of the light that falls on the row or column whose centre is at `distance` from the source."""
    scale = math.sqrt(0.5) / sigma
    return jnp.abs(lax.erf((distance + 0.5) * scale) - lax.erf((distance - 0.5) * scale)) / 2


def spread_slope(distance: Array, sigma: Array | float) -> Array:
    """The derivative of `spread` by the source's position."""
    near, far = (distance - 0.5) / sigma, (distance + 0.5) / sigma
    return (jnp.exp(-near * near / 2) - jnp.exp(-far * far / 2)) / (math.sqrt(2 * math.pi) * sigma)

"""Photometry of objects whose light overlaps, by one least-squares fit of them all.

The kernel adds up the normal equations over each object's patch, and the host solves them in float64. An object is
blended where that leaves its reading far noisier than it would be alone.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, UInt16

from simcore.arrays import Array, total
from simcore.sensor.fitting import lit_part, patch_model
from simcore.sensor.imaging import Exposures, Optics
from simcore.sensor.noise import Detector
from simcore.sensor.psf import nearest_pixel

_NOISIER = 3  # times the noise that it would have alone
_USEFUL_NOISE = 0.02  # of its light; a reading that is this good is kept, whatever it would be alone
_MOST_INFLATION = 1e3  # of the variance by likeness of pictures alone, past which float32 sums cannot tell them apart
_RIDGE = 1e-6


class NormalEquations(NamedTuple):
    """Sums over the good pixels of each object's patch. A template is the share of an object's light on each pixel."""

    signal: Float[Array, "3 object band exposure"]  # times its template, and times that one's slope along each axis
    overlap: Float[Array, "other 3 object band exposure"]  # the same for each object's template in the signal's place
    noise: Float[Array, "other object band exposure"]  # two templates times the pixel's variance
    steepness: Float[Array, "2 object band exposure"]  # the squares of the slopes
    alone: Float[Array, "2 object band exposure"]  # the square and the cube of its template, were nothing to hide it


class Deblended(NamedTuple):
    electrons: np.ndarray  # [object, band, exposure]
    moments: np.ndarray  # [axis, object, band, exposure]: electrons times displacement
    blended: np.ndarray


def normal_equations(
    optics: Optics,
    detector: Detector,
    exposures: Exposures,
    counts: UInt16[Array, "object band exposure row col"],
    clear: Float[Array, "row col object exposure"] | None = None,
) -> NormalEquations:
    """The sums for a tile of patches. `clear` is the share of each object's light that no nearer one stops.

    Saturated pixels are left out, so that a bright object does not spoil the readings of its neighbours.
    """
    model = patch_model(optics, detector, exposures, counts.transpose(3, 4, 0, 1, 2).astype(jnp.int32))
    size, passed = len(model.signal), 1.0 if clear is None else lit_part(optics, clear)[:, :, :, None]
    is_used = (model.is_good & ~model.is_full).astype(jnp.float32)
    template, slopes = lax.optimization_barrier((is_used * passed * model.shares, is_used * passed * model.slopes))
    variance = jnp.maximum(model.signal, 0) + detector.floor_variance

    def summed(values: Array) -> Array:
        """Over the rows and columns of [..., row, col, object, band, exposure]."""
        return total(values.reshape(*values.shape[:-5], size * size, *values.shape[-3:]), -4)

    weights = jnp.concatenate([template[None], slopes])
    nearest = nearest_pixel(exposures.pixel)[0]

    def with_other(other: tuple[Array, Array]) -> tuple[Array, Array]:
        own, centre = other
        row, column = (nearest - centre[:, None])[:, None] + np.arange(size, dtype=np.int32)[:, None, None]
        row, column = row[:, None, :, None], column[None, :, :, None]
        is_inside = (row >= 0) & (row < size) & (column >= 0) & (column < size)
        band, exposure = np.indices(own.shape[2:], np.int32, sparse=True)
        moved = jnp.where(is_inside, own[row.clip(0, size - 1), column.clip(0, size - 1), band, exposure], 0)
        moved = lax.optimization_barrier(moved)
        return summed(weights * moved), summed(template * variance * moved)

    overlap, noise = lax.map(with_other, (jnp.moveaxis(template, 2, 0), nearest.swapaxes(0, 1)))
    unhidden = is_used * model.shares
    alone = summed(jnp.stack([unhidden**2, unhidden**3]))
    return NormalEquations(summed(weights * model.signal), overlap, noise, summed(slopes**2), alone)


def solve(equations: NormalEquations, expected: np.ndarray, floor_variance: float) -> Deblended:
    """The readings, for objects that are `expected` to give so many electrons, as [object, band, exposure]."""
    signal, overlap, noise, steepness, (square, cube) = (np.asarray(values, float) for values in equations)
    gram, noise = (
        np.moveaxis(values + values.swapaxes(0, 1), (0, 1), (-2, -1)) / 2 for values in (overlap[:, 0], noise)
    )
    identity = np.eye(len(expected))
    energy = np.maximum(np.diagonal(gram, axis1=-2, axis2=-1), 1e-20)
    # The ridge keeps the fit finite where two objects coincide, and counts as noise, so that both are then blended.
    inverse = np.linalg.inv(gram + _RIDGE * identity * energy[..., None])
    noise = noise + _RIDGE * identity * floor_variance * energy[..., None]
    electrons = np.einsum("beij,jbe->ibe", inverse, signal[0])
    variance = np.moveaxis(np.sum(inverse @ noise * inverse, axis=-1), -1, 0)
    inflation = np.moveaxis(np.diagonal(inverse, axis1=-2, axis2=-1) * energy, -1, 0)

    alone = (floor_variance * square + expected * cube) / np.maximum(square, 1e-20) ** 2
    is_noisy = (variance > _NOISIER**2 * alone) & (variance > (_USEFUL_NOISE * expected) ** 2)
    own = np.einsum("iaibe->aibe", overlap)
    moments = signal[1:] - np.einsum("jaibe,jbe->aibe", overlap[:, 1:], electrons)
    moments /= np.maximum(steepness - own[1:] ** 2 / np.maximum(own[0], 1e-20), 1e-12)
    return Deblended(electrons, moments, is_noisy | (inflation > _MOST_INFLATION))

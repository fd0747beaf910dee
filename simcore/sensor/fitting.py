"""Photometry where the point spread does not separate by axis: with smear, a detector's maps, or an object
that is resolved, whose own picture then takes the point spread's place.

The counts are corrected by the flat field and the offsets, and bad pixels are left out of the fit.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array, accumulate
from simcore.sensor.flaws import STUCK
from simcore.sensor.imaging import Exposures, Optics, light_on, patch_lines, pixel_flaws
from simcore.sensor.noise import FULL_SCALE, Detector
from simcore.sensor.psf import nearest_pixel


class PatchModel(NamedTuple):
    """The lit part of each object's patch. Every array ends in [row, col, object, band, exposure]."""

    signal: Array  # electrons above the background
    shares: Array  # of the object's light
    slopes: Array  # [axis, ...]: how those change as it moves
    is_good: Array
    is_full: Array


def lit_part(optics: Optics, patches: Array) -> Array:
    """The rows and columns that an object's own light can reach, of patches that start with [row, col]."""
    lit = optics.middle(optics.room + 2 * optics.reach + 1)
    return patches[lit, lit]


def patch_model(
    optics: Optics, detector: Detector, exposures: Exposures, counts: Int[Array, "row col object band exposure"]
) -> PatchModel:
    nearest, offset = nearest_pixel(exposures.pixel)
    lines = patch_lines(optics, nearest)[:, optics.middle(optics.room + 2 * optics.reach + 1)]
    row, column, counts = lines[0, :, None, :, None], lines[1, None, :, :, None], lit_part(optics, counts)
    flat, bias = pixel_flaws(optics, detector, exposures, row, column)
    is_good = jnp.logical_and(*optics.on_frame(row, column)) & (jnp.abs(bias) < STUCK / 2)
    electrons = (counts.astype(jnp.float32) - detector.offset) * detector.gain - bias - detector.dark_by_band
    signal = jnp.where(is_good, electrons / flat - detector.background, 0)

    def template(shift: Array) -> Array:
        drift = None if exposures.drift is None else exposures.drift[:, None]
        return jnp.broadcast_to(light_on(optics, lines - nearest[:, None], shift[:, None], drift), signal.shape)

    shares, change = jax.linearize(template, offset)
    slopes = jnp.stack([change(jnp.zeros_like(offset).at[axis].set(1)) for axis in range(2)])
    if exposures.shares is not None:
        picture = lit_part(optics, exposures.shares)
        is_resolved = picture.max(axis=(0, 1)) > 0
        padded = jnp.pad(picture, ((1, 1), (1, 1), (0, 0), (0, 0), (0, 0)))
        steps = jnp.stack([padded[:-2, 1:-1] - padded[2:, 1:-1], padded[1:-1, :-2] - padded[1:-1, 2:]]) / 2
        shares, slopes = jnp.where(is_resolved, picture, shares), jnp.where(is_resolved, steps, slopes)
    return PatchModel(signal, shares, slopes, is_good, is_good & (counts == FULL_SCALE))


def fit_patches(
    optics: Optics, detector: Detector, exposures: Exposures, counts: Int[Array, "row col object band exposure"]
) -> tuple[Float[Array, "object band exposure"], Float[Array, "2 object band exposure"], Array]:
    """Each source's electrons, those times its displacement along each axis, and whether a good pixel is saturated."""
    signal, shares, slopes, is_good, is_full = patch_model(optics, detector, exposures, counts)
    # Nothing is measured at a position off the frame.
    is_good &= jnp.logical_and(*optics.on_frame(*nearest_pixel(exposures.pixel)[0]))[:, None]
    shares, slopes = jnp.where(is_good, shares, 0), jnp.moveaxis(jnp.where(is_good, slopes, 0), 0, 2)
    full = (is_full & (is_good if exposures.shares is None else shares > 0)).astype(jnp.int32)

    def products(pixel: tuple[Array, ...]) -> tuple[Array, ...]:
        signal, share, slope, full = pixel
        return share * share, share * signal, slope * share, slope * slope, slope * signal, full

    by_pixel = [
        values.reshape(-1, *values.shape[2:]) for values in lax.optimization_barrier((signal, shares, slopes, full))
    ]
    energy, level, overlap, steepness, moment, full = accumulate(products, tuple(by_pixel))
    energy = jnp.maximum(energy, 1e-12)
    level = level / energy
    return level, (moment - overlap * level) / jnp.maximum(steepness - overlap**2 / energy, 1e-12), full > 0

"""Brightness and position from pixels, by a least-squares fit of the point spread about the tracked position.

The fit is linear in the pixels. So where the noise is normal and an object stands alone, the fit's own noise is
known exactly, and can be drawn without making any pixels.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float, Int, UInt16

from simcore.arrays import Array, accumulate
from simcore.sensor.fitting import fit_patches
from simcore.sensor.imaging import Exposures, Optics, patches
from simcore.sensor.noise import FULL_SCALE, Detector, standard_normal
from simcore.sensor.psf import nearest_pixel, spread, spread_slope
from simcore.threefry import threefry

_DRAWN_STREAM = np.uint32(1 << 30)  # set in the frame counter


class Measurement(NamedTuple):
    electrons: Float[Array, "object band exposure"]
    pixel: Float[Array, "2 object exposure"]
    saturated: Bool[Array, "object band exposure"]


class _Weights(NamedTuple):
    """Along each axis, as [step, axis, object, 1, exposure]."""

    shares: Array  # the point spread, with 0 off the frame
    level: Array  # weights that return the source's electrons
    slope: Array  # weights that return its electrons times its displacement, and ignore its level


def _weights(optics: Optics, pixel: Array) -> _Weights:
    nearest, offset = nearest_pixel(pixel[:, :, None])
    steps = np.arange(-optics.reach, optics.reach + 1, dtype=np.int32)[:, None, None, None, None]
    lines, distance = nearest + steps, steps.astype(np.float32) - offset
    inside = (lines >= 0) & (lines < np.array([optics.rows, optics.columns], np.int32)[:, None, None, None])
    inside &= inside[optics.reach]  # nothing is measured at a position off the frame
    shares, slope = lax.optimization_barrier(
        (
            jnp.where(inside, spread(distance, optics.sigma), 0),
            jnp.where(inside, spread_slope(distance, optics.sigma), 0),
        )
    )
    energy, overlap, steepness = accumulate(
        lambda pair: (pair[0] ** 2, pair[0] * pair[1], pair[1] ** 2), (shares, slope)
    )
    overlap_share = overlap * _inverse(energy)
    slope = (slope - overlap_share * shares) * _inverse(steepness - overlap_share * overlap)
    return lax.optimization_barrier(_Weights(shares, shares * _inverse(energy), slope))


def _inverse(weight: Array) -> Array:
    """Finite. Where the pixels say next to nothing, the fit is all noise, as it should be."""
    return 1 / jnp.maximum(weight, 1e-12)


def located(optics: Optics, pixel: Array, electrons: Array, moments: Array) -> Array:
    """One position from all bands, each weighted by its brightness. It stays within the point spread's reach."""
    by_band = jnp.moveaxis(electrons, -2, 0), jnp.moveaxis(moments, -2, 0)
    moment, weight = accumulate(lambda band: (band[0] * band[1], band[0] ** 2), by_band)
    return pixel + jnp.clip(moment / jnp.maximum(weight, 1e-20), -optics.reach, optics.reach)


def measure(
    optics: Optics,
    detector: Detector,
    pixel: Float[Array, "2 object exposure"],
    counts: Int[Array, "row col object band exposure"],
) -> Measurement:
    """Photometry of patches."""
    weights, lit = _weights(optics, pixel), optics.middle(2 * optics.reach + 1)
    sky = detector.offset + detector.background / detector.gain

    def along_rows(line: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        signal = (line[0].astype(jnp.float32) - sky) * detector.gain
        return signal * line[1], signal * line[2], (line[0] == FULL_SCALE).astype(jnp.int32)

    def along_columns(line: tuple[Array, ...]) -> tuple[Array, Array, Array]:
        level, slope, full, column_level, column_slope = line
        return level * column_level, jnp.stack([slope * column_level, level * column_slope]), full

    columns = accumulate(along_rows, (counts[lit, lit], weights.level[:, 0], weights.slope[:, 0]))
    electrons, moments, full = accumulate(along_columns, (*columns, weights.level[:, 1], weights.slope[:, 1]))
    return Measurement(electrons, located(optics, pixel, electrons, moments), full > 0)


def image_and_measure(
    optics: Optics, detector: Detector, exposures: Exposures
) -> tuple[UInt16[Array, "object band exposure patch patch"], Measurement]:
    """The patch kernel: counts around each object, and their photometry."""
    counts = lax.optimization_barrier(patches(optics, detector, exposures))
    by_object = counts.astype(jnp.uint16).reshape(optics.patch_size**2, -1).T
    if detector.dark is None and exposures.drift is None and exposures.light is None:
        measured = measure(optics, detector, exposures.pixel, counts)
    else:
        electrons, moments, saturated = fit_patches(optics, detector, exposures, counts)
        measured = Measurement(electrons, located(optics, exposures.pixel, electrons, moments), saturated)
    return by_object.reshape(*counts.shape[2:], *counts.shape[:2]), measured


def has_normal_noise(detector: Detector) -> bool:
    """Whether `draw_measurement` describes this detector: noise that is smooth, spans a count and is not cut at 0."""
    deviation = np.sqrt(detector.background + detector.read_noise**2) / detector.gain
    sky = detector.offset + detector.background / detector.gain
    return bool(detector.dark is None and detector.is_smooth and deviation > 0.8 and sky > 6 * deviation)


def draw_measurement(optics: Optics, detector: Detector, exposures: Exposures) -> Measurement:
    """What `measure` would give for objects that stand alone, from its noise law.

    Here `saturated` means that the brightest pixel may reach full scale, so that the law does not hold.
    """
    weights, source = _weights(optics, exposures.pixel), exposures.electrons

    def products(line: _Weights) -> tuple[Array, ...]:
        level, slope = line.level**2, line.slope**2
        return level, level * line.shares, slope, slope * line.shares, line.level * line.slope * line.shares

    # A pixel's variance is floor + source · share, and each sum over pixels is a product of two along the axes.
    level, lit_level, slope, lit_slope, lit_cross = accumulate(products, weights)
    floor = detector.floor_variance
    deviation = jnp.sqrt(floor * level[0] * level[1] + source * lit_level[0] * lit_level[1])
    shared = source * lit_cross * lit_level[::-1] * _inverse(deviation)
    variance = floor * slope * level[::-1] + source * lit_slope * lit_level[::-1]

    place = 2 * jnp.arange(len(source), dtype=jnp.uint32)[:, None, None]
    words = [threefry(exposures.key, place + part, exposures.frame | _DRAWN_STREAM) for part in (0, 1)]
    z = standard_normal(words[0], False)
    others = standard_normal(words[1], np.array([False, True])[:, None, None, None])
    electrons = source + deviation * z
    moments = shared * z + jnp.sqrt(jnp.maximum(variance - shared**2, 0)) * others

    peak = source * weights.shares[optics.reach, 0] * weights.shares[optics.reach, 1]
    near_full = (detector.background + peak + 7 * jnp.sqrt(floor + peak)) / detector.gain + detector.offset
    return Measurement(electrons, located(optics, exposures.pixel, electrons, moments), near_full >= FULL_SCALE - 1)

"""Images: a patch around each object, and whole frames.

A whole frame is background noise with the patches laid over it, so chips and frames agree to the bit.
An exposure is one view's picture at one time, in all bands.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int, UInt16, UInt32

from simcore.arrays import Array, ScalarField, accumulate
from simcore.sensor.noise import Detector, expose
from simcore.sensor.psf import nearest_pixel, spread


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Optics:
    sigma: ScalarField
    rows: int = field(metadata={"static": True})
    columns: int = field(metadata={"static": True})
    reach: int = field(metadata={"static": True})
    chip_size: int = field(metadata={"static": True})

    @property
    def patch_size(self) -> int:
        """A patch holds the chip, and all of its object's light."""
        return max(self.chip_size, 2 * self.reach + 1)

    def middle(self, size: int) -> slice:
        """Where the rows or columns of a smaller square lie in a patch."""
        first = self.patch_size // 2 - size // 2
        return slice(first, first + size)

    def on_frame(self, row: Array, column: Array) -> tuple[Array, Array]:
        return (row >= 0) & (row < self.rows), (column >= 0) & (column < self.columns)


class Exposures(NamedTuple):
    """A tile of exposures."""

    pixel: Float[Array, "2 object exposure"]
    electrons: Float[Array, "object band exposure"]
    key: UInt32[Array, "2 band exposure"]
    frame: UInt32[Array, " exposure"]


def patches(optics: Optics, detector: Detector, exposures: Exposures) -> Int[Array, "row col object band exposure"]:
    """The counts around each object, with the light of all of them. Pixels off the frame are 0."""
    nearest, offset = nearest_pixel(exposures.pixel)
    steps = np.arange(optics.patch_size, dtype=np.int32) - optics.patch_size // 2
    lines = nearest[:, None] + steps[:, None, None]  # [axis, step, object, exposure]

    def light_of(source: tuple[Array, Array, Array]) -> Array:
        centre, offset, electrons = source
        apart = lines - centre[:, None, None]
        shares = spread(apart.astype(jnp.float32) - offset[:, None, None], optics.sigma)
        shares = lax.optimization_barrier(jnp.where(jnp.abs(apart) <= optics.reach, shares, 0))
        return shares[0, :, None, :, None] * shares[1, None, :, :, None] * electrons

    signal = accumulate(light_of, (nearest.swapaxes(0, 1), offset.swapaxes(0, 1), exposures.electrons))
    row, column = lines[0, :, None, :, None], lines[1, None, :, :, None]
    place = (row * optics.columns + column).astype(jnp.uint32)
    counts = expose(detector, signal, exposures.key, exposures.frame, place >> 1, (place & 1) == 1)
    return jnp.where(jnp.logical_and(*optics.on_frame(row, column)), counts, 0)


def frames(
    optics: Optics,
    detector: Detector,
    key: UInt32[Array, "2 image"],
    frame: UInt32[Array, " image"],
    pixel: Float[Array, "image object 2"],
    counts: UInt16[Array, "image object patch patch"],
) -> UInt16[Array, "image row col"]:
    """Whole images, each of one band, from the patches of the objects in them."""
    pixels = optics.rows * optics.columns
    pair = jnp.arange((pixels + 1) // 2, dtype=jnp.uint32)
    first, second = (expose(detector, 0.0, key[:, :, None], frame[:, None], pair, second) for second in (False, True))
    packed = lax.optimization_barrier(first | (second << 16))
    images = lax.bitcast_convert_type(packed, jnp.uint16).reshape(len(frame), -1)[:, :pixels]

    lines = nearest_pixel(pixel)[0][..., None] + (np.arange(optics.patch_size, dtype=np.int32) - optics.patch_size // 2)
    row, column = lines[:, :, 0, :, None], lines[:, :, 1, None, :]
    place = jnp.where(jnp.logical_and(*optics.on_frame(row, column)), row * optics.columns + column, pixels)
    # Patches that overlap hold the same counts there, so the order of writing does not matter.
    images = images.at[jnp.arange(len(frame), dtype=jnp.int32)[:, None, None, None], place].set(counts, mode="drop")
    return images.reshape(-1, optics.rows, optics.columns)

"""How a detector's pixels differ from each other. The maps depend on the seed alone, and are made on the host."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from simcore.arrays import Array
from simcore.threefry import named_key, threefry

GOOD, DEAD, HOT = 0, 1, 2
STUCK = 1e30  # electrons of offset that hold a pixel at one end of the scale


class Maps(NamedTuple):
    """Each is [view, band, row, col]."""

    flat: np.ndarray
    offset: np.ndarray  # electrons
    bad: np.ndarray


class PixelMaps(NamedTuple):
    """For the kernels: [view × band, first or second pixel of a pair, pair]. A bad pixel's offset is ±STUCK."""

    flat: Float[Array, "channel 2 pair"]
    offset: Float[Array, "channel 2 pair"]


def draw_maps(seed: int, shape: tuple[int, int, int, int], gain: float, offset: float, dead: float, hot: float) -> Maps:
    """Gain and offset are normal, cut at four deviations; `dead` and `hot` are each pixel's chances."""
    from scipy.special import ndtri  # slow to import

    maps = Maps(np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.uint8))
    pixels = np.arange(shape[2] * shape[3], dtype=np.uint32).reshape(shape[2:])
    for view, band in np.ndindex(shape[:2]):
        channel = np.array([band << 16 | view], np.uint32)
        words = (
            *threefry(named_key(seed, "uniformity"), channel, pixels),
            threefry(named_key(seed, "bad"), channel, pixels)[0],
        )
        first, second, third = ((word + 0.5) * 2.0**-32 for word in words)
        maps.flat[view, band] = 1 + gain * ndtri(first).clip(-4, 4)
        maps.offset[view, band] = offset * ndtri(second).clip(-4, 4)
        maps.bad[view, band] = np.select([third < dead, third > 1 - hot], [DEAD, HOT], GOOD)
    return maps


def for_kernels(maps: Maps) -> PixelMaps:
    def in_pairs(values: np.ndarray) -> np.ndarray:
        lines = values.reshape(-1, values.shape[2] * values.shape[3])
        return np.pad(lines, ((0, 0), (0, lines.shape[1] % 2))).reshape(len(lines), -1, 2).swapaxes(1, 2).copy()

    stuck = np.array([0, -STUCK, STUCK], np.float32)[maps.bad]
    return PixelMaps(in_pairs(maps.flat), in_pairs(maps.offset + stuck))

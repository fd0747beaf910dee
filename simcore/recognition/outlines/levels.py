"""Grey images as levels above their background, whether the object is bright on dark or dark on bright."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from simcore.recognition.outlines.contours import contours_of
from simcore.recognition.outlines.defects import OUTLIERS, in_single_precision, mended

SOFT = 2.0  # pixels of smoothing under which an object is first sought
THUMBNAIL = 32  # pixels a side
_SIDE = 128  # a larger image is cropped to its object, and reduced to this
_COARSE = 64  # the side at which that object is sought
_WHOLE = (0, 0, 1, 1)


class Focus(NamedTuple):
    """Images that are ready to trace."""

    stacks: list[np.ndarray]  # each [image, row, col]
    windows: np.ndarray  # [image, 4]: the left and top edge in the original's pixels, and a pixel's width and height

    def in_originals(self, points: np.ndarray) -> np.ndarray:
        """Points [image, point], as column + i · row, from the stacks' pixels to those of the original images."""
        left, top, width, height = self.windows.T[..., None]
        column, row = left + (points.real + 0.5) * width - 0.5, top + (points.imag + 0.5) * height - 0.5
        return (column + 1j * row).astype(points.dtype)


def border(images: np.ndarray) -> np.ndarray:
    return np.concatenate([images[:, 0], images[:, -1], images[:, 1:-1, 0], images[:, 1:-1, -1]], axis=1)


@lru_cache(maxsize=512)
def _blur(count: int, sigma: float) -> np.ndarray:
    bell = np.exp(-np.minimum((np.arange(-count - 16, count + 17) / sigma) ** 2, 60) / 2)
    bell = np.where(bell > 1e-6, bell / bell.sum(), 0).astype(np.float32)
    return bell[count + 16 + np.subtract.outer(np.arange(count), np.arange(count))]


def smoothed(images: np.ndarray, sigma: float) -> np.ndarray:
    """By a Gaussian, with zeros outside."""
    return _blur(images.shape[-2], sigma) @ images @ _blur(images.shape[-1], sigma)


@lru_cache(maxsize=256)
def _shares(count: int, longest: int) -> np.ndarray:
    """[THUMBNAIL, count]: how much of each of a thumbnail's lines each of an image's fills."""
    edges = (np.arange(count + 1) + (longest - count) / 2) * THUMBNAIL / longest
    return np.diff(np.clip(edges - np.arange(THUMBNAIL)[:, None], 0, 1), axis=1).astype(np.float32)


def thumbnails(levels: np.ndarray) -> np.ndarray:
    """Means over pixels, with each image in the middle of a square of background."""
    down, along = (_shares(count, max(levels.shape[1:])) for count in levels.shape[1:])
    return down @ levels @ along.T


def noise_of(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The deviation of white noise, from the differences across 2 × 2 pixels.

    The first estimate is little raised by edges. The second holds too for noise that leaves most pixels alone.
    """
    down = images[:, 1::2] - images[:, :-1:2]
    twists = np.abs(down[..., 1::2] - down[..., :-1:2]).reshape(len(images), -1)
    share = np.float32(1 / max(twists.shape[1], 1))
    return twists.sum(axis=1) * (share * np.float32(np.sqrt(np.pi / 8))), np.sqrt(np.vecdot(twists, twists) * share) / 2


@lru_cache(maxsize=64)
def _cornerness(height: int, width: int) -> np.ndarray:
    down, along = (np.abs(np.linspace(-1, 1, side, dtype=np.float32)) ** 4 + 0.1 for side in (height, width))
    return np.concatenate([along, along, down[1:-1], down[1:-1]])


def _background(images: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The object's sign and the background's level, each [image, 1, 1], given the sorted values of a calm version.

    The background is the side, bright or dark, that has all four corners alike, or else more of the border. Near the
    corners that counts most, since a close crop leaves them free.
    """
    low, high = ordered[:, :1], ordered[:, -1:]
    votes = np.clip(border(images) - (low + high) / 2, low - high, high - low)
    is_dark = votes @ _cornerness(*images.shape[1:]) > 0
    corners = images[:, [0, 0, -1, -1], [0, -1, 0, -1]]
    is_pure = np.minimum(*(np.abs(corners - end).max(axis=1) for end in (low, high))) < (high - low)[:, 0] / 20
    is_dark = np.where(is_pure, corners[:, 0] > (low + high)[:, 0] / 2, is_dark)
    sign = np.where(is_dark, np.float32(-1), np.float32(1))[:, None]
    rising = np.where(is_dark[:, None], -ordered[:, ::-1], ordered)

    def median_below(cut: np.ndarray) -> np.ndarray:
        return np.take_along_axis(rising, np.count_nonzero(rising <= cut, axis=1, keepdims=True) // 2, axis=1)

    # Halfway up may lie within the background's own noise, whose lower half shows how far the upper one reaches.
    cut, least = sign * (low + high) / 2, rising[:, :1]
    level = median_below(np.maximum(cut, least + 2.5 * (median_below(cut) - least)))
    return sign[..., None], (sign * level)[..., None]


def _unstuck(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In float32 and without their few most extreme values; and all values of each in order."""
    levels, spare = images.astype(np.float32), min(OUTLIERS, (images[0].size - 1) // 2)
    ordered = np.sort(levels.reshape(len(levels), -1), axis=1)
    low, high = ordered[:, spare, None].copy(), ordered[:, -1 - spare, None].copy()
    return levels.clip(low[..., None], high[..., None], out=levels), ordered.clip(low, high, out=ordered)


def above_background(images: np.ndarray) -> np.ndarray:
    """[image, row, col] in float32, with the background 0 and the object positive."""
    levels, ordered = _unstuck(images)
    if (is_noisy := noise_of(levels)[0] > 0.05 * (ordered[:, -1] - ordered[:, 0])).any():
        mean = levels[is_noisy].mean(axis=(1, 2), keepdims=True)
        ordered[is_noisy] = np.sort((smoothed(levels[is_noisy] - mean, SOFT) + mean).reshape(len(mean), -1), axis=1)
    sign, level = _background(levels, ordered)
    levels -= level
    levels *= sign
    return levels


def stands_out(calm: np.ndarray, levels: np.ndarray, white: np.ndarray | float = 0) -> np.ndarray:
    """Whether the peak of the smoothed images is clear of a slope, stripes or JPEG's blocks.

    Those reach below the background, by more than `white` noise explains, and to the border. An object does neither.
    """
    below = np.minimum(calm, 0).reshape(len(calm), -1)
    spread = np.sqrt(2 * np.vecdot(below, below) / below.shape[1])
    doubt = np.minimum(10 * spread * (spread > 1.6 * white), 14 * np.abs(border(levels)).mean(axis=1))
    return calm.max(axis=(1, 2)) > doubt


def _extent(heights: np.ndarray) -> np.ndarray:
    """The first column and row, and the ones past the last, of the pieces above 0 that are not mere specks."""
    is_in = heights > 0
    columns, rows = (np.flatnonzero(is_in.any(axis=axis)) for axis in range(2))
    if not len(rows):
        return np.array([(0, 0), heights.shape[::-1]])
    edges = np.array([(columns[0], rows[0]), (columns[-1] + 1, rows[-1] + 1)])
    if 8 * np.count_nonzero(is_in) < np.max(edges[1] - edges[0]) ** 2:  # so sparse that specks may have widened it
        pieces = contours_of(np.pad(heights, 1, constant_values=-heights.max())[None])
        assert pieces is not None
        low, high = (ends[pieces.area >= pieces.area.max() / 20] for ends in pieces.extent())
        return np.stack([low.min(axis=0), high.max(axis=0)]) - 0.5
    return edges


def _cropped(grey: np.ndarray) -> Focus:
    """One large image."""
    grey = grey.astype(np.float32) if grey.itemsize == 1 else _unstuck(grey[None])[0][0]  # 8 bits have no far outliers
    image, factor = Image.fromarray(grey), -(-max(grey.shape) // _COARSE)
    coarse = np.asarray(image.reduce(factor))[None]
    ordered = np.sort(coarse.reshape(1, -1))
    sign, level = _background(grey[None], ordered)
    coarse = (coarse - level) * sign
    if not stands_out(coarse, coarse):
        return Focus([np.zeros_like(coarse)], np.array([_WHOLE]))
    peak, rim = coarse.max(), np.sort(np.abs(border(coarse)[0]))
    low, high = _extent(coarse[0] - min(max(0.1 * peak, 5 * rim[len(rim) // 2]), 0.5 * peak))
    margin = 1 + np.max(high - low) / 10
    (left, top), (right, bottom) = (
        np.clip(np.stack([low - margin, high + margin]) * factor, 0, image.size).astype(int).tolist()
    )
    longest = max(right - left, bottom - top, _SIDE)
    width, height = (max(round(length * _SIDE / longest), 1) for length in (right - left, bottom - top))
    reduced = np.asarray(image.resize((width, height), Image.Resampling.BOX, (left, top, right, bottom)))
    return Focus([(reduced - level) * sign], np.array([(left, top, (right - left) / width, (bottom - top) / height)]))


def focused(images: np.ndarray) -> list[Focus]:
    """`above_background` as stacks that are quick to trace: large images each cropped to its object, and reduced."""
    if max(images.shape[1:]) > _SIDE:
        return list(map(_cropped, images))
    return [Focus([above_background(images)], np.tile(_WHOLE, (len(images), 1)))]


def in_focus(images: Iterable[np.ndarray]) -> Focus:
    """`focused` for a user's images [row, col]. Small ones that are alike go together, and large ones one at a time."""
    runs = groupby(images, lambda image: (image.shape, image.dtype) if max(image.shape) <= _SIDE else object())
    parts = [part for _, alike in runs for part in focused(in_single_precision(mended(np.stack(list(alike)))))]
    stacks = (stack for part in parts for stack in part.stacks)
    stacks_by_size = [np.concatenate(list(alike)) for _, alike in groupby(stacks, lambda stack: stack.shape[1:])]
    return Focus(stacks_by_size, np.concatenate([part.windows for part in parts]))

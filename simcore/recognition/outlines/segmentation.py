"""The outline of the one object in each image, with the greys along it and a thumbnail of the image."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.outlines.contours import contours_of
from simcore.recognition.outlines.levels import (
    SOFT,
    Focus,
    border,
    in_focus,
    noise_of,
    smoothed,
    stands_out,
    thumbnails,
)

POINTS = 128  # of an outline
LEAST_AREA = 12  # pixels
_BATCH = 32
_SIGNIFICANCE = 5.0  # deviations of the noise by which a softened object must stand out
_SMOOTHING = 2.2  # pixels where the noise equals the contrast, and else times the root of their ratio
_DEPTHS = np.array([-0.15, 0.12, 0.3], np.float32)  # along the inward normal, in RMS radii
_SHARES = np.array([0.3, 0.6], np.float32)  # of the way to the centre


class Outlines(NamedTuple):
    """Each has a row for each image, which means nothing where none is found. In greys the object is about 1."""

    found: np.ndarray
    points: np.ndarray  # [image, POINTS]: column + i · row, evenly spaced, with a positive area
    greys: np.ndarray  # [image, POINTS, 5], near each point
    thumbnails: np.ndarray  # [image, 32, 32]
    noise: np.ndarray  # over the contrast

    def rows(self, chosen: np.ndarray) -> "Outlines":
        return Outlines(*(values[chosen] for values in self))


def joined(parts: Iterable[Outlines]) -> Outlines:
    return Outlines(*map(np.concatenate, zip(*parts, strict=True)))


def _traced(heights: np.ndarray, middles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which images have a contour, and the one that encloses most, with a preference for one about the middle."""
    found, points = np.zeros(len(heights), bool), np.zeros((len(heights), POINTS), np.complex64)
    if (contours := contours_of(heights)) is not None:
        low, high = contours.extent()
        is_about = np.all((low < middles[contours.image]) & (middles[contours.image] < high), axis=1)
        order = np.argsort(-contours.area * np.where(is_about, 4, 1), kind="stable")
        order = order[contours.area[order] >= LEAST_AREA]
        images, firsts = np.unique(contours.image[order], return_index=True)
        found[images], points[images] = True, contours.resampled(order[firsts], POINTS)
    return found, points


def _sampled(levels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Bilinearly, at [image, place]."""
    count, height, width = levels.shape
    row, column = places.imag.clip(0, height - 1.001), places.real.clip(0, width - 1.001)
    top, left = np.floor(row), np.floor(column)
    first = (top * width + left).astype(np.intp) + height * width * np.arange(count)[:, None]
    a, b, c, d = (levels.ravel()[step:].take(first) for step in (0, 1, width, width + 1))
    upper, lower = a + (column - left) * (b - a), c + (column - left) * (d - c)
    return upper + (row - top) * (lower - upper)


def _greys(levels: np.ndarray, points: np.ndarray) -> np.ndarray:
    count, centre = len(points), points.mean(axis=1, keepdims=True)
    inward, ring = centre - points, np.concatenate([points[:, -3:], points, points[:, :3]], axis=1)
    radius, normal = np.sqrt(np.mean(np.abs(inward) ** 2, axis=1, keepdims=True)), ring[:, 6:] - ring[:, :-6]
    normal *= 1j * radius / np.maximum(np.abs(normal), 1e-6)
    steps = np.concatenate([normal[:, None] * _DEPTHS[:, None], inward[:, None] * _SHARES[:, None]], axis=1)
    return _sampled(levels, (points[:, None] + steps).reshape(count, -1)).reshape(count, -1, POINTS).swapaxes(1, 2)


def object_pixels(levels: np.ndarray) -> np.ndarray:
    """Roughly: those above a third of the smoothed image's peak."""
    soft = smoothed(levels, 1.0)
    return soft > soft.max(axis=(1, 2), keepdims=True) / 3


def _calmed(levels: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Write the images in units of their contrast, the noisier ones smoothed more, and those without an object as 0.

    Returns the thresholds of their outlines, their thumbnails, and their noise.
    """
    (noise, most_noise), soft = noise_of(levels), smoothed(levels, SOFT)
    is_distinct = stands_out(soft, levels, noise / (2 * np.sqrt(np.pi) * SOFT))
    peak, rim, soft = soft.max(axis=(1, 2)), border(soft).mean(axis=1), soft.reshape(len(levels), -1)
    core = (soft > peak[:, None] / 2).astype(np.float32)
    contrast = np.vecdot(levels.reshape(len(levels), -1), core) / np.maximum(core.sum(axis=1), 1)
    spread = most_noise * np.sqrt(most_noise / (noise + 1e-30))  # noise that is sparse has long tails too
    contrast[(peak - rim <= _SIGNIFICANCE * spread / (2 * np.sqrt(np.pi) * SOFT)) | (contrast <= 0) | ~is_distinct] = (
        np.inf
    )
    np.divide(levels, contrast[:, None, None], out=out)
    small, noise = thumbnails(out).astype(np.float16), noise / contrast
    sigmas = np.rint(4 * _SMOOTHING * np.sqrt(noise)).clip(max=16) / 4
    for sigma in set(sigmas[sigmas > 0.25].tolist()):
        out[sigmas == sigma] = smoothed(out[sigmas == sigma], sigma)
    # The threshold is low, to keep an object's dim side, unless the noise or an uneven background comes near it.
    edge = np.sort(np.abs(border(out)), axis=1)
    ripple = np.maximum(noise / np.maximum(2 * np.sqrt(np.pi) * sigmas, 1), edge[:, edge.shape[1] * 2 // 5] / 0.52)
    return (3 * ripple).clip(0.25, 0.5).astype(np.float32), small, noise


def trace(stacks: list[np.ndarray]) -> Outlines:
    """The outlines of what `focused` gives. The stacks are laid out on one canvas, with a margin of background."""
    counts, sizes = [len(stack) for stack in stacks], np.array([stack.shape[1:] for stack in stacks])
    canvas = np.zeros((sum(counts), *(sizes.max(axis=0) + 2)), np.float32)
    places = zip(stacks, np.split(canvas, np.cumsum(counts)[:-1]), sizes + 1, strict=True)
    calmed = [_calmed(stack, part[:, 1:height, 1:width]) for stack, part, (height, width) in places]
    thresholds, small, noise = map(np.concatenate, zip(*calmed, strict=True))
    found, points = _traced(canvas - thresholds[:, None, None], np.repeat(sizes[:, ::-1] + 1, counts, axis=0) / 2)
    return Outlines(found, points - np.complex64(1 + 1j), _greys(canvas, points), small, noise)


def trace_all(stacks: list[np.ndarray]) -> Outlines:
    """`trace` for any number of images."""
    parts = [stack[first : first + _BATCH] for stack in stacks for first in range(0, len(stack), _BATCH)]
    batches = np.cumulative_sum([len(part) for part in parts], include_initial=True)[:-1] // _BATCH
    return joined(trace([parts[number] for number in np.flatnonzero(batches == one)]) for one in np.unique(batches))


def focus_of(images: Iterable[np.ndarray]) -> Focus:
    """A user's arrays, checked. A masked pixel counts as one of NaN."""
    greys = [np.asanyarray(image) for image in images]
    if not greys or any(image.ndim != 2 or not image.size or image.dtype.kind not in "biuf" for image in greys):
        raise SimcoreError("Give a list of grey images, each an array [row, col] of numbers.")
    return in_focus(
        np.where(np.ma.getmask(image), np.nan, image) if np.ma.is_masked(image) else np.asarray(image)
        for image in greys
    )


def outlines_of(images: Iterable[np.ndarray]) -> Outlines:
    """For grey images [row, col] of any sizes, or an array of them. The points are in each image's own pixels."""
    focus = focus_of(images)
    outlines = trace_all(focus.stacks)
    return outlines._replace(points=focus.in_originals(outlines.points))

"""Mending the bad pixels of raw frames, which come without the detector's maps, and bringing them to float32."""

import numpy as np

OUTLIERS = 4  # so many of the brightest and the darkest pixels may be stuck
_LOW_PEDESTAL = 1000  # times the contrast. One below it costs few digits and stays, and then the scaling is exact


def mended(images: np.ndarray) -> np.ndarray:
    """[image, row, col] without values that are not finite, and without pixels, rows or columns that are far out.

    In a frame of more than 8 bits, those can dwarf an object's contrast. They get their neighbours' median.
    """
    if images.itemsize == 1:
        return images
    if images.dtype.kind == "f" and not (is_known := np.isfinite(images)).all():
        images = _filled(np.where(is_known, images, np.nan))
    if min(images.shape[1:]) < 5:
        return images
    across = _middles(images).swapaxes(1, 2)
    calm = _middles(across).swapaxes(1, 2)
    precision = np.result_type(images, np.float32)
    low, high = (end(calm, axis=(1, 2), keepdims=True).astype(precision) for end in (np.min, np.max))
    # A drawing of thin lines has nothing else, and keeps them.
    with np.errstate(over="ignore"):
        is_far = ((images < 2 * low - high) | (images > 2 * high - low)) & (high > low)
    return np.where(is_far, calm, images) if is_far.any() else images


def _filled(images: np.ndarray) -> np.ndarray:
    """NaN replaced in place by the median of its known neighbours, or where it has none by that of its image."""
    is_unknown = np.isnan(images)
    middles = np.ma.median(np.ma.array(images, mask=is_unknown).reshape(len(images), -1), axis=1).filled(0)
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    sides = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
    is_bridged = is_unknown & ~np.logical_and.reduce([np.isnan(side) for side in sides])
    np.copyto(images, middles[:, None, None], where=is_unknown)
    images[is_bridged] = np.nanmedian([side[is_bridged] for side in sides], axis=0)
    return images


def in_single_precision(images: np.ndarray) -> np.ndarray:
    """Finite images as float32, each shifted and scaled so that no pedestal or unit costs its contrast any digits.

    Integers of up to 16 bits, which float32 holds exactly, stay as they are.
    """
    if images.dtype.kind != "f" and images.itemsize <= 2:
        return images
    values = images.reshape(len(images), -1)
    spare = min(OUTLIERS, (values.shape[1] - 1) // 2)
    ranks = [spare, values.shape[1] - 1 - spare]
    low, high = np.partition(values, ranks, axis=1)[:, ranks].T[..., None, None].astype(float)
    exponent = np.frexp(high / 2 - low / 2)[1]
    pedestal = np.ldexp(low, -exponent)
    pedestal[np.abs(pedestal) < _LOW_PEDESTAL] = 0
    return (np.ldexp(images.clip(low, high), -exponent) - pedestal).astype(np.float32)


def _middles(images: np.ndarray) -> np.ndarray:
    """The median of each three rows. The first and the last take that of their neighbours."""
    before, own, after = images[:, :-2], images[:, 1:-1], images[:, 2:]
    middles = np.maximum(np.minimum(before, own), np.minimum(np.maximum(before, own), after))
    return np.concatenate([middles[:, :1], middles, middles[:, -1:]], axis=1)

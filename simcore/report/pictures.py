"""Frames and chips as small 8-bit pictures for a page."""

from typing import Any

import numpy as np

from simcore.recognition.flags import flags_in
from simcore.report.page import embedded_png
from simcore.store.reader import Dataset

_SIDE = 256  # pixels of a picture, at most
_MARGIN = 24  # pixels around the objects
_BATCH_PIXELS = 32 * 10**6


def _stretched(counts: np.ndarray, sensor: dict[str, Any], peak: float) -> np.ndarray:
    """Linear in the noise and logarithmic above it, so that faint and bright objects both show. It has 64 levels."""
    sky = np.float32(sensor["offset"] + sensor["background"] / sensor["gain"])
    noise = np.float32(max(np.sqrt(sensor["background"] + sensor["read_noise"] ** 2) / sensor["gain"], 0.3))
    level = np.arcsinh((counts - sky) / (3 * noise) + 0.7) / np.arcsinh(np.maximum((peak - sky) / (3 * noise), 5))
    return (np.clip(level, 0, 1) * 63.99).astype(np.uint8) * 4


def _crop(pixel: np.ndarray, size: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """The first corner and the size of a square that holds all that is seen, as far as the frame has room for it."""
    seen = pixel.reshape(-1, 2)[~np.isnan(pixel[..., 0].ravel())]
    if not len(seen):
        return np.zeros(2, int), size
    low, high = seen.min(axis=0), seen.max(axis=0)
    extent = np.minimum(int(np.max(high - low)) + 2 * margin, size)
    return np.clip(np.rint((low + high - extent) / 2).astype(int), 0, size - extent), extent


def sequence(data: Dataset, item: dict[str, np.ndarray], view: int, band: int, frames: np.ndarray) -> dict[str, Any]:
    """One view and band as the player takes it. A large crop keeps the brightest pixel of each block."""
    sensor, pixel = data.recipe["sensor"], item["measured/pixel"][:, view, frames]
    spans = np.nan_to_num(np.diff(item["truth/bounds"].reshape(-1, 2, 2), axis=1)) if "truth/bounds" in item else 0
    reach = int(np.ceil(np.max(spans) * 0.7))  # a centre of mass need not be in the middle
    corner, extent = _crop(pixel, np.array(sensor["pixels"]), _MARGIN + reach)
    block, parts = -(-int(extent.max()) // _SIDE), []
    for batch in np.array_split(frames, min(1 + len(frames) * np.prod(sensor["pixels"]) // _BATCH_PIXELS, len(frames))):
        images = data.render(int(item["episode"]), view, band, batch.tolist())
        images = images[:, corner[0] : corner[0] + extent[0], corner[1] : corner[1] + extent[1]]
        for axis in (1, 2):
            images = np.maximum.reduceat(images, np.arange(0, images.shape[axis], block), axis=axis)
        parts.append(images)
    counts = np.concatenate(parts)
    result = {
        "name": f"View {view}, {data.bands[band]}",
        "crop": [*corner.tolist(), *extent.tolist(), block],
        "frames": [embedded_png(image) for image in _stretched(counts, sensor, float(counts.max()))],
        "reach": max(reach / block, 4),
        "places": np.nan_to_num((pixel.astype(float) - corner + 0.5) / block, nan=-1).round(2).tolist(),
        # For each flag and each place, the pictures in which it is set.
        "flags": {
            word: [np.flatnonzero(own).tolist() for own in item[name][:, view, band, frames]]
            for word, name in flags_in(data).items()
        },
    }
    if "chips" in item:
        chips = item["chips"][:, view, band, frames]
        half = max(8, reach)
        middle = slice(max(chips.shape[-1] // 2 - half, 0), chips.shape[-1] // 2 + half + 1)
        chips = chips[..., middle, middle]
        result["chips"] = [embedded_png(np.hstack([*_stretched(cube, sensor, float(chips.max()))])) for cube in chips]
    return result

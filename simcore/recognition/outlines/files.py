"""A user's own images: finding them in a tree, and reading each as one grey level a pixel."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from simcore.recognition.outlines.decoding import FORMATS, MOST_PIXELS, Pixels, decode
from simcore.recognition.outlines.defects import in_single_precision, mended
from simcore.recognition.outlines.levels import border
from simcore.recognition.outlines.margins import picture_box

_GREY = 24  # of 255, or of a deep image's range: channels that are no further apart show no colour
_JPEG_STEPS = 6  # of 255: what JPEG's blocks make of a flat, noisy image
_JPEG_RINGING = 24  # of 255: and of a flat area beside an edge
_SOLID = 0.97  # a shape that fills less of its box with opaque pixels is a cut-out


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in ("__MACOSX", "@eaDir")  # what systems keep beside a user's files


def image_files(root: Path) -> list[str]:
    """Paths from `root`, sorted, with forward slashes. Links to folders are followed, but not in circles."""
    found = []
    for folder, below, names in os.walk(root, followlinks=True):
        prefix = Path(folder).relative_to(root)
        above = {(root / part).resolve() for part in (prefix, *prefix.parents)}
        below[:] = [name for name in below if _is_shown(name) and Path(folder, name).resolve() not in above]
        found += [(prefix / name).as_posix() for name in names if _is_shown(name) and is_image(name)]
    return sorted(found)


def folders_in(root: Path) -> list[str]:
    return sorted(path.name for path in root.iterdir() if path.is_dir() and _is_shown(path.name))


def is_image(name: str) -> bool:
    return Path(name).suffix.lower() in FORMATS


def _opaque(pixels: Pixels) -> np.ndarray:
    """A cut-out gives its opacity. A picture loses its transparent margin, and has its round corners filled in."""
    if (opacity := pixels.opacity) is None or not opacity.any():
        return pixels.colours if opacity is None else opacity[..., None]
    rows, columns = (np.flatnonzero(opacity.any(axis=axis)) for axis in (1, 0))
    shown = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    colours, is_solid = pixels.colours[shown].copy(), opacity[shown] > opacity.max() / 2
    if is_solid.mean() < _SOLID or not np.ptp(colours[is_solid], axis=0).any():
        return opacity[..., None]
    colours[~is_solid] = np.median(colours[is_solid], axis=0)
    return colours


def _from_border(planes: np.ndarray) -> np.ndarray:
    return planes - np.median(border(planes), axis=1)[:, None, None]


def _grey(colours: np.ndarray) -> np.ndarray:
    """From [row, col, channel]. An image in colours gives each pixel's distance from the colour of its border."""
    if colours.shape[2] == 1:
        return colours[..., 0]
    if colours.dtype == np.uint8:
        if np.ptp(colours[::3, ::3], axis=2).max() > _GREY:
            return np.linalg.norm(_from_border(colours.transpose(2, 0, 1).astype(np.float32)), axis=0)
        return np.asarray(Image.fromarray(colours).convert("L"))
    planes = mended(colours.transpose(2, 0, 1))
    together = in_single_precision(planes.reshape(1, -1, planes.shape[2]))
    planes = _from_border(together.reshape(planes.shape).astype(np.float32))
    # Means over blocks keep the channels' own noise from counting as colour.
    blocks = np.stack([np.asarray(Image.fromarray(plane).reduce(4)) for plane in planes])
    has_colour = np.ptp(blocks, axis=0).max() > _GREY / 255 * np.ptp(blocks)
    return np.linalg.norm(planes, axis=0) if has_colour else planes.mean(axis=0)


def read_image(path: Path) -> np.ndarray:
    """[row, col], upright as a viewer shows it.

    The message of a ValueError continues the file's name.
    """
    try:
        pixels = decode(path)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"is too large. The limit is {MOST_PIXELS:,} pixels") from None
    except Exception as error:  # the decoders raise all kinds
        cause = getattr(error, "strerror", None) or "it is damaged, or is no PNG, TIFF or JPEG image of real numbers"
        raise ValueError(f"cannot be read: {cause}") from None
    grey = _grey(colours := _opaque(pixels))
    if pixels.is_lossy and np.ptp(np.asarray(Image.fromarray(grey).reduce(4))) <= _JPEG_STEPS:
        return np.zeros_like(grey)
    if (box := picture_box(grey, _JPEG_RINGING * pixels.is_lossy)) is None:
        return grey
    left, top, right, bottom = box
    return _grey(colours[top:bottom, left:right])

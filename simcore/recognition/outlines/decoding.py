"""PNG, TIFF and JPEG files as arrays, at the depth that they have.

Pillow reads 8 bits, and grey PNG of 16. It cuts deeper colours to 8 bits and refuses several types of number, so the
other deep files go to tifffile and imagecodecs, which load only then.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".jpg": "JPEG", ".jpeg": "JPEG"}
MOST_PIXELS = 8192**2
_MOST_CHANNELS = 4  # of an image of that size
_TIFF_STARTS, _JPEG_START = (b"II", b"MM"), b"\xff\xd8"


class Pixels(NamedTuple):
    """An image, upright as a viewer shows it."""

    colours: np.ndarray  # [row, col, channel]
    opacity: np.ndarray | None = None  # [row, col]
    is_lossy: bool = False  # an 8-bit JPEG


def decode(path: Path) -> Pixels:
    """The file's first page. One that is too large raises Pillow's DecompressionBombError."""
    with path.open("rb") as file:
        start = file.read(2)
    if start in _TIFF_STARTS and (pixels := _deep_tiff(path)):
        return pixels
    try:
        image = Image.open(path, formats=sorted(set(FORMATS.values())))
    except UnidentifiedImageError:
        if start != _JPEG_START:
            raise
        return _deep_jpeg(path)
    with image:
        _check_size(image.width * image.height)
        if image.format == "PNG" and image.mode.startswith("RGB") and ";16" in str(image.tile[0][3]):
            return _deep_png(path, image.getexif().get(ExifTags.Base.Orientation, 1))
        ImageOps.exif_transpose(image, in_place=True)
        return _from_pillow(image)


def _check_size(pixels: int, channels: int = 1) -> None:
    if pixels * max(channels, _MOST_CHANNELS) > MOST_PIXELS * _MOST_CHANNELS:
        raise Image.DecompressionBombError


def _from_pillow(image: Image.Image) -> Pixels:
    if image.mode[0] in "IF":
        return Pixels(np.asarray(image)[..., None])
    if image.has_transparency_data:
        channels = np.asarray(image.convert("RGBA"))
        return Pixels(channels[..., :3], channels[..., 3])
    palette = np.reshape(image.getpalette() or [], (-1, 3))
    mode = "RGB" if len(image.getbands()) > 2 or np.ptp(palette, axis=1).any() else "L"
    return Pixels(np.atleast_3d(np.asarray(image.convert(mode))), is_lossy=image.format == "JPEG")


def _upright(channels: np.ndarray, orientation: int, alpha: int | None) -> Pixels:
    """From [row, col, channel] as stored, TIFF's and Exif's tag for the orientation, and the opacity's channel."""
    if orientation in (5, 6, 7, 8):
        channels = channels.swapaxes(0, 1)
    channels = channels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
    return Pixels(channels) if alpha is None else Pixels(np.delete(channels, alpha, axis=2), channels[..., alpha])


def _deep_tiff(path: Path) -> Pixels | None:
    """None for a file of up to 8 bits without a sign."""
    from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

    with TiffFile(path) as file:
        page = file.pages.first
        if page.dtype in (np.bool_, np.uint8):
            return None
        if page.dtype is None or page.dtype.kind not in "iuf":
            raise TypeError("Its pixels are not real numbers.")
        _check_size(page.imagelength * page.imagewidth, page.samplesperpixel * page.imagedepth)
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # the channels are the first axis, or the last
        channels = np.moveaxis(planes, 0, -1).reshape(*planes.shape[1:3], -1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            channels = np.transpose(page.colormap)[channels[..., 0]]
        extras = enumerate(page.extrasamples, page.samplesperpixel - len(page.extrasamples))
        alpha = next((channel for channel, kind in extras if kind != EXTRASAMPLE.UNSPECIFIED), None)
        return _upright(channels, page.tags.valueof("Orientation", 1), alpha)


def _deep_png(path: Path, orientation: int) -> Pixels:
    from imagecodecs import png_decode

    channels = png_decode(path.read_bytes())
    return _upright(channels, orientation, -1 if channels.shape[2] in (2, 4) else None)


def _deep_jpeg(path: Path) -> Pixels:
    """Of 12 or 16 bits. The decoder refuses an image that does not fit the buffer, whose unused part costs nothing."""
    from imagecodecs import jpeg8_decode

    buffer: Any = np.empty(6 * MOST_PIXELS, np.uint8).data
    channels = np.atleast_3d(jpeg8_decode(path.read_bytes(), out=buffer))
    _check_size(channels.shape[0] * channels.shape[1])
    return Pixels(channels.copy())

"""Frames as grey PNG files, and the stretch that fits their counts into 8 bits."""

import struct
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

_COUNTS = 2**16
_DARKEST_SHARE = 0.001  # of the pixels, which become black


class Stretch(NamedTuple):
    """grey = 255 asinh((counts − black) / softening) / asinh((white − black) / softening), within 0 to 255.

    It is linear in the noise and logarithmic above, so that a faint object shows beside a bright one.
    """

    black: int
    softening: int
    white: int

    @classmethod
    def of(cls, images: Iterable[np.ndarray]) -> "Stretch":
        """The stretch that suits some frames. Dead, hot and saturated pixels have no say."""
        pixels = np.sum([np.bincount(image.ravel(), minlength=_COUNTS) for image in images], axis=0)
        pixels[[0, -1]] = 0
        if not pixels.any():
            return cls(0, _COUNTS, _COUNTS - 1)
        below = np.cumsum(pixels)
        black, median, brightest = below.searchsorted(np.multiply([_DARKEST_SHARE, 0.5, 1], below[-1])).tolist()
        softening = max(median - black, 1)  # about three deviations of the noise
        return cls(black, softening, max(brightest, median + 4 * softening))  # so noise alone stays dark

    def greys(self) -> np.ndarray:
        """The grey of every count."""
        stretched = np.arcsinh((np.arange(_COUNTS) - self.black) / self.softening)
        top = np.arcsinh((self.white - self.black) / self.softening)
        return np.clip(np.rint(255 * stretched / top), 0, 255).astype(np.uint8)


def write_png(path: Path, image: np.ndarray) -> None:
    """Write uint8 or uint16 without filters. They gain nothing on noise, and make Pillow eight times slower."""
    rows = image.astype(image.dtype.newbyteorder(">"), copy=False).view(np.uint8)
    lines = np.pad(rows, ((0, 0), (1, 0)))  # each starts with its filter, 0
    header = struct.pack(">IIBBBBB", *image.shape[::-1], 8 * image.itemsize, 0, 0, 0, 0)
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        for chunk in (b"IHDR" + header, b"IDAT" + isal_zlib.compress(lines.data, 1), b"IEND"):
            file.writelines([struct.pack(">I", len(chunk) - 4), chunk, struct.pack(">I", isal_zlib.crc32(chunk))])

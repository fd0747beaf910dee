"""Files of more than 8 bits keep their depth, whatever holds them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from simcore.recognition.outlines import outlines_of
from simcore.recognition.outlines.files import read_image

_Y, _X = np.mgrid[:24, :30]
INSIDE = np.hypot((_X - 16) / 8, (_Y - 11) / 6) < 1
FAINT = (1030 + 200 * INSIDE).astype(np.uint16)  # the high byte is the same everywhere
RGB, FULL = np.dstack([FAINT] * 3), np.full_like(FAINT, 65535)
TWO_COLOURS = np.dstack([FAINT, 2260 - FAINT, FULL])  # equally bright


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def encoded(encode, values, **options):
    return lambda path: path.write_bytes(encode(values, **options))


FILES = {
    **{f"{kind}.tif": tiff(FAINT.astype(kind)) for kind in ("i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8")},
    **{f"rgb {kind}.tif": tiff(RGB.astype(kind), photometric="rgb") for kind in ("u2", "u4", "f2", "f4", "f8")},
    **{f"{name}.tif": tiff(RGB, compression=name, predictor=True) for name in ("lzw", "deflate", "zstd")},
    "signed bytes.tif": tiff((40 * INSIDE - 20).astype("i1")),
    "across the sign bit.tif": tiff(FAINT + np.uint32(2**31 - 1100)),
    "doubles on a pedestal.tif": tiff(FAINT + 1e12),
    "irradiance.tif": tiff(RGB * 1e-60, photometric="rgb"),
    "predicted floats.tif": tiff(FAINT.astype("f4"), compression="lzw", predictor=True, byteorder=">"),
    "not a number.tif": tiff(np.where((_X == 16)[..., None], np.nan, RGB), photometric="rgb"),
    "12 bits packed.tif": tiff(FAINT, bitspersample=12),
    "white is zero.tif": tiff(FAINT, photometric="miniswhite"),
    "planes.tif": tiff(np.stack([FAINT] * 3), photometric="rgb", planarconfig="separate"),
    "tiles.tif": tiff(RGB, tile=(16, 16), bigtiff=True, byteorder=">"),
    "pages.tif": tiff(np.stack([FAINT, FULL]).astype(float)),
    "five bands.tif": tiff(np.dstack([FAINT] * 5), photometric="minisblack", planarconfig="contig"),
    "two colours.tif": tiff(TWO_COLOURS),
    "opaque.tif": tiff(np.dstack([RGB, FULL]), photometric="rgb", extrasamples=["unassalpha"]),
    "cut-out.tif": tiff(np.dstack([FULL, FULL * INSIDE]), photometric="minisblack", extrasamples=["unassalpha"]),
    "grey.png": encoded(imagecodecs.png_encode, FAINT),
    "rgb.png": encoded(imagecodecs.png_encode, RGB),
    "two colours.png": encoded(imagecodecs.png_encode, TWO_COLOURS),
    "opaque grey.png": encoded(imagecodecs.png_encode, np.dstack([FAINT, FULL])),
    "opaque rgb.png": encoded(imagecodecs.png_encode, np.dstack([RGB, FULL])),
    "cut-out.png": encoded(imagecodecs.png_encode, np.dstack([0 * RGB, FULL * INSIDE])),
    "12 bits.jpg": encoded(imagecodecs.jpeg8_encode, FAINT, level=100, bitspersample=12),
    "lossless.jpg": encoded(imagecodecs.jpeg8_encode, FAINT, lossless=True, bitspersample=16),
}


@pytest.mark.parametrize("name", FILES)
def test_faint_ellipse_has_its_centre_and_size(name, tmp_path):
    FILES[name](tmp_path / name)
    points = outlines_of([read_image(tmp_path / name)]).points[0]
    assert points.mean() == pytest.approx(16 + 11j, abs=0.05)
    assert (np.ptp(points.real), np.ptp(points.imag)) == pytest.approx((15.6, 11.6), abs=0.15)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_deep_tiff_is_turned_as_pillow_turns_one_of_8_bits(orientation, tmp_path):
    values, tags = np.random.default_rng(0).integers(256, size=(5, 7)), Image.Exif()
    tags[274] = orientation
    Image.fromarray(values.astype(np.uint8)).save(tmp_path / "8.png", exif=tags)
    tifffile.imwrite(tmp_path / "64.tif", values.astype(float), extratags=[(274, "H", 1, orientation)])
    np.testing.assert_array_equal(read_image(tmp_path / "64.tif"), read_image(tmp_path / "8.png"))


@pytest.mark.parametrize("name", ["f8.tif", "lzw.tif", "rgb.png"])
def test_deep_file_that_is_cut_short_is_refused(name, tmp_path):
    FILES[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="it is damaged"):
        read_image(path)


@pytest.mark.parametrize("name", ["f8.tif", "rgb.png", "12 bits.jpg"])
def test_deep_file_past_the_limit_is_refused(name, tmp_path, monkeypatch):
    monkeypatch.setattr("simcore.recognition.outlines.decoding.MOST_PIXELS", INSIDE.size - 1)
    FILES[name](tmp_path / name)
    with pytest.raises(ValueError, match="too large"):
        read_image(tmp_path / name)

import numpy as np
import pytest
from drawings import drawn, lobed
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from simcore import SimcoreError
from simcore.recognition.outlines import descriptors, outlines_of
from simcore.recognition.outlines.degrading import occluded, with_noise
from simcore.recognition.outlines.files import image_files, read_image
from simcore.recognition.outlines.levels import above_background

CURVE = lobed(3, np.random.default_rng(0)) * (1 + 0.2 * np.cos(np.arange(200) * np.pi / 50))
SMALL, LARGE = drawn(CURVE), drawn(CURVE, (300, 420), 90)
CIRCLE = np.exp(1j * np.arange(200) * np.pi / 100)


def described(image):
    outlines = outlines_of([image])
    assert outlines.found.all()
    return np.abs(descriptors(outlines.points))


def test_outline_of_a_disc_is_its_circle():
    points = outlines_of([drawn(CIRCLE, centre=30 + 25j)]).points[0]
    np.testing.assert_allclose(np.abs(points - (29.5 + 24.5j)), 18.3, atol=0.3)
    np.testing.assert_allclose(np.abs(np.roll(points, 1) - points), 2 * np.pi * 18.3 / 128, rtol=0.05)


@pytest.mark.parametrize(
    ("size", "centre", "radius"),
    [((129, 129), 100 + 60j, 20), ((90, 2000), 1700 + 40j, 30), ((901, 703), 380 + 500j, 300)],
)
def test_outline_in_a_large_image_is_in_that_images_pixels(size, centre, radius):
    y, x = np.indices(size)
    small, large = outlines_of([drawn(CIRCLE, centre=30 + 25j), np.abs(x + 1j * y - centre) < radius]).points
    assert small.mean() == pytest.approx(29.5 + 24.5j, abs=0.2)
    assert large.mean() == pytest.approx(centre, abs=0.1 + radius / 1000)
    # The edge of two levels is known to a pixel, of the image or of its reduced crop, and is traced a quarter out.
    np.testing.assert_allclose(np.abs(large - centre), radius, atol=1.25 * max(radius / 50, 1))


@pytest.mark.parametrize("image", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("kind", ["u1", "u2", "f4"])
def test_masked_pixels_count_as_nan_and_a_line_of_them_does_not_cut_the_object(image, kind):
    is_bad = np.zeros(image.shape, bool)
    is_bad[:9, :20] = is_bad[:, image.shape[1] // 2] = True
    masked = np.ma.array(np.where(is_bad, 255, image // 4).astype(kind), mask=is_bad)
    expected = outlines_of([np.where(is_bad, np.nan, image // 4)]).points
    for images in ([masked], np.ma.stack([masked])):
        np.testing.assert_allclose(outlines_of(images).points, expected, atol=1e-3)
    np.testing.assert_allclose(described(masked), described(image), atol=0.01)


def tight(image):
    rows, columns = np.nonzero(image)
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def with_specks(image):
    image = image.astype(np.uint16)
    image[1, 2], image[-3, -9] = 60000, 60000
    return image


SAME = {
    "dark on light": lambda image: 255 - image,
    "16-bit": lambda image: image * np.uint16(257),
    "faint on a pedestal": lambda image: image + np.uint16(30000),
    "signed floats": lambda image: image * -1e-12,
    "doubles on a high pedestal": lambda image: image + 1e12,
    "tiny doubles": lambda image: image * 1e-200,
    "huge floats": lambda image: image * np.float32(1e36),
    "32-bit on a high pedestal": lambda image: image + np.uint32(4 * 10**9),
    "half floats": lambda image: image.astype(np.float16),
    "not a number in a corner": lambda image: np.where(np.indices(image.shape).sum(axis=0) < 2, np.nan, image),
    "stuck pixels": with_specks,
}
ALIKE = {
    "touching every border": tight,
    "dark and touching every border": lambda image: 255 - tight(image),
    "small in a large frame": lambda image: np.pad(image, ((900, 50), (20, 1300))),
    "beside a speck": lambda image: np.hstack(
        [image, np.zeros_like(image), np.pad(np.full((4, 4), 255, "u1"), ((0, len(image) - 4), (0, 3)))]
    ),
    "dim on one side": lambda image: image * np.linspace(0.3, 1, image.shape[1]),
    "two levels": lambda image: image > 127,
    "mirrored": np.fliplr,
}


@pytest.mark.parametrize("image", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("change", SAME | ALIKE)
def test_silhouette_gives_the_descriptors_of_a_clean_one(image, change):
    tolerance = 2e-3 if change in SAME else 0.02
    np.testing.assert_allclose(described((SAME | ALIKE)[change](image)), described(image), atol=tolerance)


def test_object_that_fills_most_of_its_image_is_still_the_object():
    image = np.zeros((200, 300), np.uint8)
    image[2:-2, 2:-2] = 255
    for own in (image, 255 - image):
        assert described(own)[0, 0] == pytest.approx(described(np.pad(image, 60))[0, 0], abs=0.01)


@pytest.mark.parametrize("size", [(1, 1), (1, 200), (3, 2), (64, 64), (200, 300)])
def test_blank_or_noisy_image_has_no_object(size):
    random = np.random.default_rng(1)
    blanks = [np.zeros(size), np.full(size, 255, np.uint8), np.full(size, np.nan), *random.normal(1100, 3, (20, *size))]
    assert not outlines_of([*blanks, random.poisson(0.05, size)]).found.any()


@pytest.mark.parametrize("side", [64, 128, 640])
def test_uneven_blank_has_no_object(side, tmp_path):
    random, (y, x) = np.random.default_rng(4), np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]
    blanks = [100 + 60 * x, np.rint(100 + 1.2 * x + y), 100 + random.normal(0, 3, side) + 0 * y]
    for _ in range(8):
        Image.fromarray(random.normal(100, 2, x.shape).astype(np.uint8)).save(tmp_path / "blank.jpg")
        blanks.append(read_image(tmp_path / "blank.jpg"))
    assert not outlines_of(blanks).found.any()
    assert outlines_of([drawn(CURVE, x.shape, side / 4) + 20 * x]).found.all()


def test_close_crop_of_a_box_with_round_corners_keeps_its_object():
    box = tight(drawn(CIRCLE / (CIRCLE.real**8 + (1.6 * CIRCLE.imag) ** 8) ** (1 / 8), radius=25))
    for own in (box, 255 - box):
        np.testing.assert_allclose(described(own), described(np.pad(box, 9)), atol=0.02)


def test_noisy_object_is_found_whether_bright_or_dark():
    noisy = with_noise(above_background(np.stack([SMALL] * 20)), -5, np.random.default_rng(2))
    assert np.std(noisy - SMALL) == pytest.approx(np.sqrt(np.mean(SMALL**2.0) * 10**0.5), rel=0.01)
    for images in (noisy, -noisy):
        points = outlines_of(images).points
        area = np.sum((points.conj() * np.roll(points, -1, axis=1)).imag, axis=1) / 2
        np.testing.assert_allclose(area, SMALL.sum() / 255, rtol=0.25)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_occlusion_hides_its_share_of_the_area(share):
    hidden = occluded(above_background(np.stack([SMALL] * 10)), share, np.random.default_rng(3))
    np.testing.assert_allclose(hidden.sum(axis=(1, 2)) / SMALL.sum(), 1 - share, atol=0.02)


def test_colour_array_is_refused():
    with pytest.raises(SimcoreError, match="grey images"):
        outlines_of([np.zeros((9, 9, 3))])


def turned_by_exif(path):
    tags = Image.Exif()
    tags[0x0112] = 6
    Image.fromarray(np.rot90(SMALL)).save(path, exif=tags, quality=98)


FILES = {
    "rgb.png": lambda path: Image.fromarray(SMALL).convert("RGB").save(path),
    "palette.PNG": lambda path: Image.fromarray(SMALL).convert("RGB").quantize(64).save(path),
    "opaque.png": lambda path: Image.fromarray(SMALL).convert("RGBA").save(path),
    "black on transparent.png": lambda path: Image.fromarray(np.dstack([0 * SMALL] * 3 + [SMALL])).save(path),
    "16-bit.png": lambda path: Image.fromarray(SMALL + np.uint16(1000)).save(path),
    "big-endian.tif": lambda path: Image.fromarray((SMALL + np.uint16(1000)).astype(">u2")).save(path),
    "float.tiff": lambda path: Image.fromarray(SMALL / np.float32(1e9)).save(path, compression="tiff_lzw"),
    "cmyk.jpg": lambda path: Image.fromarray(SMALL).convert("CMYK").save(path, quality=98),
    "phone.jpeg": turned_by_exif,
    "red on as bright a green.png": lambda path: Image.fromarray(
        np.dstack([SMALL, 130 - SMALL * (130 / 255), 0 * SMALL]).astype("u1")
    ).save(path),
    "framed.png": lambda path: Image.fromarray(np.pad(SMALL, 1, constant_values=255)).save(path),
    "framed further in.png": lambda path: Image.fromarray(np.pad(np.pad(SMALL, 2, constant_values=255), 2)).save(path),
    "transparent margin.png": lambda path: Image.fromarray(
        np.pad(np.dstack([SMALL, SMALL | 255]), ((9, 5), (3, 20), (0, 0)))
    ).save(path),
    "misnamed.jpg": lambda path: Image.fromarray(SMALL).save(path, "png"),
}


@pytest.mark.parametrize("name", FILES)
def test_file_as_users_save_it_reads_as_the_clean_image(name, tmp_path):
    FILES[name](tmp_path / name)
    assert image_files(tmp_path) == [name]
    assert np.corrcoef(read_image(tmp_path / name).ravel(), SMALL.ravel())[0, 1] > 0.999


def plotted(path, axes="off", bar=False, colours="gray", **options):
    figure = Figure()
    own = figure.subplots()
    shown = own.imshow(LARGE, cmap=colours)
    own.axis(axes)
    if bar:
        figure.colorbar(shown)
        own.set_title("Frame 12")
    figure.savefig(path, **options)


def framed(margin, fill, low=15, high=220):
    picture = Image.fromarray(np.rint(low + LARGE / 255 * (high - low)).astype("u1"))
    return lambda path: ImageOps.expand(picture, margin, fill).save(path)


def with_round_corners(path):
    opacity = Image.new("L", LARGE.shape[::-1])
    ImageDraw.Draw(opacity).rounded_rectangle((0, 0, opacity.width - 1, opacity.height - 1), 12, 255)
    Image.fromarray(np.dstack([LARGE | ~np.asarray(opacity), opacity])).save(path)


def raw_frame(where=np.s_[:0], level=0, margin=0):
    def save(path):
        counts = np.random.default_rng(5).normal(7000 + LARGE / 255 * 60, 3).astype(np.uint16)
        counts[where] = level
        Image.fromarray(np.pad(counts, margin)).save(path)

    return save


SURROUNDED = {
    "plot.png": lambda path: plotted(path, bbox_inches="tight"),
    "plot with axes.png": lambda path: plotted(path, "on"),
    "plot with a colour bar.png": lambda path: plotted(path, "on", True, "viridis"),
    "light plot.png": lambda path: plotted(path, "on", True, "gray_r"),
    "plot.jpg": lambda path: plotted(path, "on"),
    "transparent plot.png": lambda path: plotted(path, transparent=True),
    "wide margin.png": framed(60, 255),
    "faint in a margin.png": framed(20, 255, 100, 115),
    "uneven frame.png": framed((3, 4, 5, 9), 255),
    "white frame.jpg": framed(4, 255),
    "black frame.jpg": framed(2, 0, 235, 20),
    "letterbox.png": framed((0, 30), 0, 235, 20),
    "caption bar.png": framed((0, 0, 0, 40), 255),
    "round corners.png": with_round_corners,
    "hot pixels.png": raw_frame(tuple(np.random.default_rng(6).integers(300, size=(2, 30))), 16383),
    "dead column.png": raw_frame(np.s_[:, 200]),
    "hot first row.tif": raw_frame(np.s_[0], 16383),
    "padded with zeros.png": raw_frame(margin=20),
}


@pytest.mark.parametrize("name", SURROUNDED)
def test_margin_or_defect_is_not_taken_for_the_object(name, tmp_path):
    SURROUNDED[name](tmp_path / name)
    np.testing.assert_allclose(described(read_image(tmp_path / name)), described(LARGE), atol=0.02)


RECTANGLES = {
    "plain": lambda y, x: 200 + 0 * x,
    "two faces": lambda y, x: np.where(x < -0.3, 220, 120),
    "cylinder": lambda y, x: 60 + 180 * np.sqrt(1 - x * x),
    "highlight": lambda y, x: 100 + 150 * np.exp(-50 * y * y),
    "rough": lambda y, x: np.random.default_rng(7).normal(150, 10, x.shape),
    "mask with a hole": lambda y, x: 255 * (np.hypot(x, y) > 0.4),
}


@pytest.mark.parametrize(("suffix", "blur"), [("png", 0), ("png", 4), ("jpg", 0)])
@pytest.mark.parametrize("name", RECTANGLES)
def test_upright_rectangle_is_not_taken_for_a_picture(name, suffix, blur, tmp_path):
    image = np.pad(RECTANGLES[name](*np.mgrid[-1:1:120j, -1:1:160j]).astype("u1"), 30)
    Image.fromarray(image).filter(ImageFilter.GaussianBlur(blur)).save(path := tmp_path / f"box.{suffix}")
    assert read_image(path).shape == image.shape


def test_stray_files_and_circular_links_are_passed_over(tmp_path):
    for name in ("a/1.png", "a/._1.png", "a/Thumbs.db", "a/notes.txt", ".cache/2.png", "__MACOSX/a/1.png", "a/b/3.JPG"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "again").symlink_to(tmp_path)
    (tmp_path / "B").symlink_to(tmp_path / "a" / "b")
    assert image_files(tmp_path) == ["B/3.JPG", "a/1.png", "a/b/3.JPG"]

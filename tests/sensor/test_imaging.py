import jax
import numpy as np
import pytest
from support import known

from simcore.sensor.imaging import Exposures, Optics, frames
from simcore.sensor.noise import Detector
from simcore.sensor.photometry import draw_measurement, image_and_measure
from simcore.sensor.psf import reach, spread

DETECTOR = Detector.of(10_000, 100, 100, 1000)
IMAGE = jax.jit(image_and_measure)


def optics(side=50, sigma=0.5, chip=9):
    return Optics(np.array(sigma, np.float32), side, side, reach(sigma), chip)


def sources(pixel, electrons):
    """One exposure for each row of `pixel`, which is [exposure, object, axis]."""
    pixel = np.array(pixel, np.float32).T
    flux = np.full((pixel.shape[1], 1, pixel.shape[2]), electrons, np.float32)
    return Exposures(
        pixel, flux, np.ones((2, 1, pixel.shape[2]), np.uint32), np.arange(pixel.shape[2], dtype=np.uint32)
    )


def whole_frames(lens, detector, exposures):
    patches = np.asarray(IMAGE(lens, detector, exposures)[0])[:, 0].swapaxes(0, 1)
    return np.asarray(jax.jit(frames)(lens, detector, exposures.key[:, 0], exposures.frame, exposures.pixel.T, patches))


def centroids(images):
    signal, index = images - 1100.0, np.arange(images.shape[-1])
    signal = np.where(signal > 8, signal, 0)
    return np.stack([signal.sum(2) @ index, signal.sum(1) @ index], axis=1) / signal.sum((1, 2))[:, None]


@known("psf/")
def test_point_spread_is_integrated_over_each_pixel(name, case):
    sigma, steps, value = case["inputs"]["sigma_px"], np.float32([-1, 0, 1]), case["value"]
    np.testing.assert_allclose(np.outer(spread(steps, sigma), spread(steps, sigma)), value["centred_kernel"], atol=1e-6)
    for place, offsets in case["inputs"]["offsets_px"].items():
        energy = np.prod([np.sum(spread(steps - offset, sigma)) for offset in offsets])
        assert energy == pytest.approx(value["energy_3x3"][place], abs=1e-6)


@pytest.mark.parametrize("side", [50, 51])
def test_centroid_and_flux_are_right_at_any_offset_in_even_and_odd_frames(side):
    offsets = [-1, -0.5, 0, 0.5, 1]
    pixel = side / 2 + np.array([[(row, column)] for row in offsets for column in offsets])
    images = whole_frames(optics(side), DETECTOR, sources(pixel, 1e7))
    np.testing.assert_allclose(centroids(images), pixel[:, 0], atol=0.005)
    np.testing.assert_allclose(100 * (images - 1100.0).sum((1, 2)), 1e7, rtol=0.003)


def test_centroid_moves_smoothly():
    pixel = 20 + 0.1 * np.arange(25)[:, None, None] * np.array([1, -1])
    moves = np.diff(centroids(whole_frames(optics(), DETECTOR, sources(pixel, 1e7))), axis=0)
    np.testing.assert_allclose(np.abs(moves), 0.1, atol=0.006)


@pytest.mark.parametrize("detector", [DETECTOR, Detector.of(2, 1, 1, 10)])
def test_patches_that_overlap_or_cross_the_edge_agree_with_the_frame(detector):
    exposures = sources([[(1.2, 48.6), (3.4, 46.1), (49.4, 0), (-30, 7), (np.nan, np.nan)]], 1e4)
    patches = np.asarray(IMAGE(optics(), detector, exposures)[0])[:, 0, 0]
    padded = np.pad(whole_frames(optics(), detector, exposures)[0], 4)
    for patch, (row, column) in zip(patches, [(1, 49), (3, 46), (49, 0)], strict=False):
        np.testing.assert_array_equal(patch, padded[row : row + 9, column : column + 9])
    assert not patches[3:].any()


def test_patch_without_light_shows_the_noise_of_the_empty_frame():
    empty, covered = (whole_frames(optics(), DETECTOR, sources([[place]], 0)) for place in [(-99, -99), (20, 21)])
    assert np.mean(empty != covered) < 1e-3


@pytest.mark.parametrize("electrons", [3e3, 3e6])
@pytest.mark.parametrize(("sigma", "pixel"), [(0.5, (20.3, 30.45)), (1.2, (0.2, 30.0))])
def test_measurements_without_pixels_follow_the_same_law(electrons, sigma, pixel):
    count, lens = 20_000, optics(sigma=sigma)
    exposures = sources([[pixel]] * count, electrons)
    errors = [
        np.concatenate(
            [np.asarray(found.electrons)[0] - electrons, np.asarray(found.pixel)[:, 0] - np.array(pixel)[:, None]]
        )
        for found in (IMAGE(lens, DETECTOR, exposures)[1], jax.jit(draw_measurement)(lens, DETECTOR, exposures))
    ]
    from_pixels, drawn = (np.quantile(error, [0.05, 0.25, 0.5, 0.75, 0.95], axis=1) for error in errors)
    scale = from_pixels[3] - from_pixels[1]
    np.testing.assert_allclose(drawn / scale, from_pixels / scale, atol=0.06, rtol=0.05)
    np.testing.assert_allclose(from_pixels[2] / scale, 0, atol=0.03)
    np.testing.assert_allclose(np.corrcoef(errors[1]), np.corrcoef(errors[0]), atol=0.05)


def test_position_that_the_pixels_cannot_show_is_not_taken_from_the_truth():
    found = IMAGE(optics(sigma=0.1), DETECTOR, sources([[(20, 20)]] * 100, 1e4))[1]
    assert np.std(found.pixel) > 0.5

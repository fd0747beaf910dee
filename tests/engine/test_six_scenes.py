"""The main recipe as a whole."""

import numpy as np
import pytest
from scipy import stats
from support import SIX_SCENES, assert_same

import simcore


def true_irradiance(arrays):
    """What the calibration makes of the expected electrons, which `tests/bench` checks against the reference."""
    return arrays["truth/electrons"] * arrays["sensor/calibration"][:, :1] / 100


def noise_in_deviations(arrays):
    """Photometric errors over the noise of an ideal fit of the point spread, which is worked out here."""
    per_electron = arrays["sensor/calibration"][:, :1] / 100
    electrons = true_irradiance(arrays) / per_electron
    edges = np.arange(-4.5, 5) - (arrays["truth/pixel"] - np.floor(arrays["truth/pixel"] + 0.5))[..., None]
    shares = np.diff(stats.norm.cdf(edges, scale=0.5), axis=-1)
    square, cube = (np.sum(shares**power, axis=-1).prod(axis=-1)[:, :, :, None] for power in (2, 3))
    deviation = np.sqrt((10_000 + 100**2 + 100**2 / 12) * square + electrons * cube) / square
    return (arrays["measured/irradiance"] / per_electron - electrons) / deviation


def test_every_scene_holds_twenty_of_every_class_in_shuffled_order(six_scenes):
    assert six_scenes["chips"].shape == (120, 5, 2, 2, 150, 9, 9)
    np.testing.assert_array_equal(six_scenes["scene"], np.arange(120) % 6)
    np.testing.assert_array_equal(np.sort(six_scenes["label"]), np.tile(np.arange(5), (120, 1)))
    assert stats.chisquare([np.bincount(place) for place in six_scenes["label"].T], axis=None, ddof=8).pvalue > 1e-3


def test_everything_is_finite_visible_and_unsaturated(six_scenes):
    assert all(np.isfinite(array).all() for name, array in six_scenes.items() if "parameters/objects" not in name)
    assert six_scenes["truth/visible"].all()
    assert six_scenes["chips"].max() < 65535
    assert not six_scenes["measured/saturated"].any()


def test_frames_are_a_tenth_of_a_second_apart(six_scenes):
    np.testing.assert_allclose(six_scenes["time"], 85 + 0.1 * np.arange(150), rtol=2e-16)


def test_objects_keep_their_distance(six_scenes):
    first, second = np.triu_indices(5, 1)
    pixel = six_scenes["truth/pixel"]
    assert 9 <= np.linalg.norm(pixel[:, first] - pixel[:, second], axis=-1).min() < 9.5


def test_parameters_are_stored_under_their_keys(six_scenes):
    radius = six_scenes["truth/parameters/objects.real_target.shape.radius"]
    np.testing.assert_array_equal(np.isfinite(radius), six_scenes["label"] == 1)
    assert stats.kstest(radius[np.isfinite(radius)], stats.uniform(0.5, 1).cdf).pvalue > 1e-3
    assert stats.kstest(six_scenes["truth/parameters/release.speed"].ravel(), stats.uniform(8, 12).cdf).pvalue > 1e-3
    height = np.sin(six_scenes["truth/parameters/motion.axis_elevation"].ravel())
    assert stats.kstest(height, stats.uniform(-1, 2).cdf).pvalue > 1e-3


def test_calibration_is_the_photon_budget(six_scenes):
    joules_per_electron = 6.62607015e-34 * 299792458 / np.array([10e-6, 6.5e-6]) / 0.4
    a = 100 * joules_per_electron / (np.pi * 0.45**2 * np.array([1e-3, 5e-3]))
    np.testing.assert_allclose(six_scenes["sensor/calibration"], np.stack([a, -1100 * a], axis=1), rtol=1e-12)


def test_calibrated_chips_add_up_to_the_true_irradiance(six_scenes):
    a, b = six_scenes["sensor/calibration"].T[:, :, None]
    truth = true_irradiance(six_scenes)
    error = a * six_scenes["chips"].sum(axis=(-2, -1)) + 81 * b - truth
    scaled = error / (a * np.sqrt(81 * (2 + 1 / 12) + truth / a / 100))
    assert (scaled.mean(), scaled.std()) == pytest.approx((0, 1), abs=0.01)


def test_centroids_return_the_true_pixel(six_scenes):
    signal = six_scenes["chips"].sum(axis=3)[..., 3:6, 3:6] - 2200.0
    moments = np.stack([signal.sum(-1) @ [3, 4, 5], signal.sum(-2) @ [3, 4, 5]], axis=-1)
    from_chips = six_scenes["chip_origin"] + moments / signal.sum(axis=(-2, -1))[..., None]
    for label in range(5):
        which = six_scenes["label"] == label
        for centroid in (from_chips, six_scenes["measured/pixel"]):
            assert np.sqrt(np.mean((centroid - six_scenes["truth/pixel"])[which] ** 2)) < 0.1


@pytest.mark.parametrize("chip_size", [9, 0])
def test_measured_irradiance_has_independent_noise_of_the_right_size(chip_size):
    noise = noise_in_deviations(simcore.simulate(simcore.load_recipe(SIX_SCENES, {"output.chip_size": chip_size})))
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.01)
    for axis in range(noise.ndim):
        along = np.moveaxis(noise, axis, 0)
        assert abs(np.mean(along[1:] * along[:-1])) < 4 / np.sqrt(along[1:].size)


def test_episode_is_the_same_in_any_company(six_scenes):
    chosen = [119, 3, 64, 3]
    expected = {
        name: array if name in ("time", "sensor/calibration") else array[chosen] for name, array in six_scenes.items()
    }
    assert_same(simcore.simulate(SIX_SCENES, chosen), expected)


def test_rendered_frames_hold_the_chips_and_independent_noise(six_scenes):
    images = simcore.render(SIX_SCENES, 77, frame=[0, 149])
    assert (images.shape, images.dtype) == ((2, 2, 2, 1024, 1024), np.uint16)
    for place, view, (index, frame) in ((p, v, f) for p in range(5) for v in range(2) for f in enumerate([0, 149])):
        row, column = six_scenes["chip_origin"][77, place, view, frame]
        chip = images[view, :, index, row : row + 9, column : column + 9]
        np.testing.assert_array_equal(chip, six_scenes["chips"][77, place, view, :, frame])
    skies = np.concatenate([images.reshape(8, -1), simcore.render(SIX_SCENES, 78, 0, "lwir", 0).reshape(1, -1)])[
        :, :300_000
    ]
    np.testing.assert_allclose(np.cov(skies), np.eye(9) * (2 + 1 / 12), atol=0.025)
    np.testing.assert_allclose(skies.mean(axis=1), 1100, atol=0.012)

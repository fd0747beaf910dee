import numpy as np
import pytest
from vmdpy import VMD

from simcore import SimcoreError
from simcore.recognition.denoising import denoise, disorder, fuzzy_distribution_entropy, search
from simcore.recognition.vmd import decompose

TIME = np.arange(150)
TONES = np.array([2 + 0 * TIME, np.sin(0.9 * TIME), 0.5 * np.cos(2.1 * TIME)])


def noisy(count, deviation):
    return TONES.sum(axis=0) + np.random.default_rng(0).normal(0, deviation, (count, 150))


@pytest.mark.parametrize(("modes", "penalty"), [(2, 100), (3, 2000), (5, 500)])
def test_modes_are_those_of_vmdpy(modes, penalty):
    series = noisy(3, 0.2)
    expected = np.array([VMD(one, penalty, 0, modes, 0, 1, 1e-9)[0] for one in series])
    # vmdpy copies the last bin into the one at the Nyquist frequency, which a mirrored series does not have.
    alternating = (-1.0) ** TIME
    difference = decompose(series, modes, penalty, tolerance=1e-12) - expected
    assert np.abs(difference - (difference @ alternating)[..., None] * alternating / 150).max() < 0.002


def test_tones_of_an_odd_length_come_apart_and_no_sample_is_dropped():
    modes = decompose(TONES.sum(axis=0)[None, :149], 3, 500)[0]
    assert modes.shape == (3, 149)
    np.testing.assert_allclose(modes[:, 20:-20], TONES[:, 20:129], atol=0.03)


def test_modes_do_not_depend_on_the_other_series_or_the_unit():
    series = noisy(5, 1)
    np.testing.assert_array_equal(decompose(series, 4, 500)[3], decompose(series[3:4], 4, 500)[0])
    np.testing.assert_allclose(decompose(series * 2.0**-60, 4, 500) * 2.0**60, decompose(series, 4, 500), atol=1e-5)


@pytest.mark.parametrize(("series", "modes"), [(TIME, 2), (TONES * np.nan, 2), (TONES, 0), (TONES, 9)])
def test_bad_input_is_refused(series, modes):
    with pytest.raises(SimcoreError, match="finite series"):
        decompose(series, modes, 100)


@pytest.mark.parametrize("series", [TONES[1], np.sin(0.2 * TIME), noisy(1, 3)[0]], ids=["fast", "slow", "noise"])
def test_entropy_is_that_of_all_pairs_of_patterns(series):
    patterns = np.lib.stride_tricks.sliding_window_view(series / series.std(), 2)
    patterns = patterns - patterns.mean(axis=1, keepdims=True)
    distance = np.abs(patterns[:, None] - patterns).max(axis=-1)[np.triu_indices(149, 1)]
    shares = np.histogram(np.exp(-(distance**2) / 0.2), 16, (0, 1))[0] / len(distance)
    expected = -np.sum(shares[shares > 0] * np.log(shares[shares > 0])) / np.log(16)
    assert fuzzy_distribution_entropy(series) == pytest.approx(expected, abs=0.01)


def test_search_returns_the_most_regular_modes():
    series = noisy(4, 1).astype(np.float32)
    least, modes = search(series)
    np.testing.assert_allclose(disorder(modes), least, rtol=1e-5)
    for count, penalty in [(2, 100), (5, 5000), (8, 100)]:
        assert (least <= disorder(decompose(series, count, penalty, 1e-4)) + 1e-6).all()


def test_noise_on_light_curves_falls_by_5_db_and_clean_ones_stay(six_scenes):
    curves = six_scenes["truth/intensity"][:8, :, 0, 0].reshape(-1, 150)
    curves = curves / np.sqrt(np.mean(curves**2, axis=1, keepdims=True))
    noise = np.random.default_rng(0).normal(0, 10**-0.25, curves.shape)
    assert np.mean((denoise(curves + noise) - curves) ** 2) < np.mean(noise**2) / 10**0.5
    assert np.sqrt(np.mean((denoise(curves) - curves) ** 2)) < 0.005
    np.testing.assert_array_equal(denoise(np.full((1, 150), 3.0)), 3)

import jax
import numpy as np
import pytest
from scipy import stats

from simcore.sensor.noise import Detector, expose

COUNT = 2_000_000
PIXELS = np.arange(COUNT, dtype=np.uint32)


def counts(signal=0.0, background=0, read_noise=0, gain=1, offset=0):
    detector, frame = Detector.of(background, read_noise, gain, offset), np.array(3, np.uint32)
    signals = np.full(COUNT, signal, np.float32)
    return np.asarray(jax.jit(expose)(detector, signals, np.uint32([1, 2]), frame, PIXELS >> 1, PIXELS % 2 == 1))


def assert_follows(samples, survival, levels):
    """The number of samples above each level is a plausible binomial draw."""
    for level in levels:
        assert stats.binomtest(int(np.sum(samples > level)), COUNT, float(survival(level))).pvalue > 1e-5, level


@pytest.mark.parametrize("mean", [0, 0.1, 5, 15.9, 16, 50, 1000])
def test_shot_noise_is_poisson_into_its_tails(mean):
    samples, law = counts(signal=mean), stats.poisson(mean)
    assert samples.mean() == pytest.approx(mean, abs=4 * np.sqrt(mean / COUNT))
    assert samples.var() == pytest.approx(mean, rel=0.01)
    assert_follows(samples, law.sf, np.unique(law.ppf([1e-5, 1e-3, 0.1, 0.5, 0.9, 0.999, 1 - 1e-5, 1 - 1e-9])))


@pytest.mark.parametrize("detector", [{"background": 0, "read_noise": 0}, {"background": 10_000, "read_noise": 1}])
def test_shot_noise_is_right_at_ten_million_electrons(detector):
    samples, law = counts(signal=1e7 - detector["background"], gain=201, **detector), stats.poisson(1e7)
    assert 201 * samples.mean() == pytest.approx(1e7, abs=10)
    assert 201**2 * (samples.var() - 1 / 12) == pytest.approx(1e7, rel=0.005)
    levels = np.round(law.ppf([1e-5, 1e-3, 0.5, 0.999, 1 - 1e-5]) / 201)
    assert_follows(samples, lambda level: law.sf(201 * level + 100), levels)


@pytest.mark.parametrize(("background", "read_noise"), [(1000, 1), (1000, 30), (10_000, 100), (3, 2), (200, 5)])
def test_shot_and_read_noise_add_up(background, read_noise):
    samples = counts(background=background, read_noise=read_noise, offset=100) - 100
    arrivals = np.arange(2 * background + 50)

    def survival(level):
        return stats.poisson.pmf(arrivals, background) @ stats.norm.sf(level + 0.5, arrivals, read_noise)

    assert_follows(samples, survival, np.round(background + np.sqrt(background + read_noise**2) * np.arange(-4, 5)))
    for apart in (1, 2, 1024):
        for power in (1, 2):
            centred = (samples - samples.mean()) ** power
            assert abs(np.corrcoef(centred[:-apart], centred[apart:])[0, 1]) < 4 / np.sqrt(COUNT)


def test_counts_stop_at_both_ends_of_their_range():
    for signal in (1e5, 1e18):
        assert np.all(counts(signal=signal) == 65535)
    assert counts(read_noise=10).min() == 0

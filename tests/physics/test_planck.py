import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import KNOWN, known

from simcore.physics.planck import band_radiance, band_share, fit_bands, fitted_radiance

BANDS = {"8-12": (8e-6, 12e-6), "6-7": (6e-6, 7e-6), "3-5": (3e-6, 5e-6)}


def fitted(band, kelvins):
    return np.asarray(fitted_radiance(fit_bands([band]), np.array(kelvins, np.float32)[:, None]))[0, :, 0]


@known("planck/")
def test_band_radiance(name, case):
    band, kelvins = BANDS[name.split("/")[1]], np.array(case["inputs"]["T_K"], float)
    np.testing.assert_allclose(band_radiance(band, kelvins), case["value"], rtol=1e-6)
    np.testing.assert_allclose(fitted(band, kelvins), case["value"], rtol=1e-4)


def test_two_colour_ratio():
    kelvins = np.array(KNOWN["two_colour_ratio"]["inputs"]["T_K"], float)
    ratio = band_radiance(BANDS["8-12"], kelvins) / band_radiance(BANDS["6-7"], kelvins)
    np.testing.assert_allclose(ratio, KNOWN["two_colour_ratio"]["value"], rtol=1e-6)


@known("in_band/")
def test_share_of_the_sun_and_the_earth_in_a_band(name, case):
    for band, share in case["value"]["fraction"].items():
        assert band_share(BANDS[band], case["inputs"]["T_K"]) == pytest.approx(share, rel=1e-5)


@given(st.floats(-7, -4.1), st.floats(1.001, 40))
def test_fit_holds_in_any_band_from_25_to_5000_kelvin(log_short, ratio):
    band, kelvins = (10**log_short, min(10**log_short * ratio, 1e-4)), np.geomspace(25, 5000, 200)
    np.testing.assert_allclose(fitted(band, kelvins), band_radiance(band, kelvins), rtol=5e-4, atol=1e-33)


@pytest.mark.parametrize(
    ("band", "kelvin"), [(BANDS["8-12"], 40), (BANDS["3-5"], 40), ((4e-7, 7e-7), 200), ((4e-7, 7e-7), 300)]
)
def test_cold_body_is_finite_and_right_where_float32_can_hold_it(band, kelvin):
    assert fitted(band, [kelvin])[0] == pytest.approx(band_radiance(band, np.array([kelvin]))[0], rel=1e-4, abs=1e-35)
    assert 0 <= fitted(band, [1])[0] < 1e-35

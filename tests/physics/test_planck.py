import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.constants import Stefan_Boltzmann, c, h, k
from support import KNOWN, known

from simcore.physics.planck import PlanckFit, band_radiance, fit_surfaces, fitted_radiance
from simcore.physics.spectra import quadrature, solar_share
from simcore.solar_spectrum import WAVELENGTHS

BANDS = {"8-12": (8e-6, 12e-6), "6-7": (6e-6, 7e-6), "3-5": (3e-6, 5e-6)}
CENTRE = 1e-5
RADIANCE = jax.jit(fitted_radiance)


def channels(band, kelvins):
    fit = PlanckFit(*(numbers[..., None] for numbers in fit_surfaces([[quadrature(band)]], [CENTRE])))
    # One shape of fit, so that all cases share one compilation: each term is evaluated alone.
    terms = (PlanckFit(*(numbers[..., [term], :, :, :] for numbers in fit)) for term in range(len(fit.theta)))
    return sum(np.asarray(RADIANCE(term, np.array(kelvins, np.float32)[:, None]), float)[..., 0] for term in terms)


def fitted(band, kelvins):
    return channels(band, kelvins)[0]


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
def test_share_of_a_blackbody_in_a_band(name, case):
    kelvin = np.array(float(case["inputs"]["T_K"]))
    for band, share in case["value"]["fraction"].items():
        found = np.pi * band_radiance(BANDS[band], kelvin) / (Stefan_Boltzmann * kelvin**4)
        assert found == pytest.approx(share, rel=1e-5)


@pytest.mark.parametrize(
    ("short", "long", "watts"),
    [
        (0.2, 0.22, 0.47469),
        (0.3, 0.33, 20.651),
        (0.5, 0.55, 93.602),
        (1.5, 1.65, 39.111),
        (8, 12, 1.0959),
        (0.12, 100, 1366.1),
    ],
)
def test_sunlight_in_a_band_is_that_of_astm_e490(short, long, watts):
    assert 1366.1 * solar_share(quadrature((short * 1e-6, long * 1e-6), WAVELENGTHS)) == pytest.approx(watts, rel=0.005)


@pytest.mark.parametrize("seed", range(12))
def test_fit_holds_for_any_response_in_energy_and_in_photons(seed):
    """Peaks, gaps and tails down to 1e-12, over up to three decades of wavelength."""
    random = np.random.default_rng(seed)
    at = np.sort(10 ** random.uniform(*np.sort(random.uniform(-7, -4, 2)), 12))
    shares = 10 ** random.uniform(-12, 0, 12) * (random.random(12) < 0.7)
    kelvins, wavelength = np.geomspace(25, 5000, 200), np.geomspace(at[:-1], at[1:], 3000).T.ravel()
    exponent = np.minimum(h * c / (k * wavelength * kelvins[::8, None]), 700)
    spectrum = 2 * h * c**2 / wavelength**5 / np.expm1(exponent) * np.interp(wavelength, at, shares)
    expected = np.trapezoid([spectrum, spectrum * wavelength / CENTRE], wavelength)
    np.testing.assert_allclose(
        channels(np.column_stack([at, shares]).tolist(), kelvins)[:, ::8], expected, rtol=5e-4, atol=1e-33
    )


@given(st.floats(-8, -3.1), st.floats(1.001, 1000))
def test_fit_holds_in_any_band_from_25_to_5000_kelvin(log_short, ratio):
    band, kelvins = (10**log_short, min(10**log_short * ratio, 1e-3)), np.geomspace(25, 5000, 200)
    np.testing.assert_allclose(fitted(band, kelvins), band_radiance(band, kelvins), rtol=5e-4, atol=1e-33)


@pytest.mark.parametrize(
    ("band", "kelvin"), [(BANDS["8-12"], 40), (BANDS["3-5"], 40), ((4e-7, 7e-7), 200), ((4e-7, 7e-7), 300)]
)
def test_cold_body_is_finite_and_right_where_float32_can_hold_it(band, kelvin):
    assert fitted(band, [kelvin])[0] == pytest.approx(band_radiance(band, np.array([kelvin]))[0], rel=1e-4, abs=1e-35)
    assert 0 <= fitted(band, [1])[0] < 1e-35

import numpy as np
import pytest
from support import known

from simcore.bench.reference.sky import earth_factors, unit
from simcore.physics.earthshine import earthshine, earthshine_table, factor, view_factor


def fitted(altitude_km, zenith, normals):
    """F₂ and F₃ as the kernels have them, with the nadir at +z and the Sun toward +x."""
    place = (np.array([value], np.float32) for value in (6371 / (6371 + altitude_km), np.cos(zenith)))
    cosines = (normals @ [[0, np.sin(zenith)], [0, 0], [1, -np.cos(zenith)]]).astype(np.float32)
    return [np.asarray(factor(fit, *cosines.T)) for fit in earthshine(earthshine_table(), *place)]


def facing(tilt_deg, azimuth_deg):
    tilt, azimuth = np.radians(tilt_deg), np.radians(azimuth_deg)
    return np.stack([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)], axis=-1)


@known("view_factor/")
def test_view_factor_of_a_plate_above_the_earth(name, case):
    altitude, normals = case["inputs"]["altitude_km"], facing(case["inputs"]["tilt_from_nadir_deg"], 0)
    np.testing.assert_allclose(view_factor(normals[:, 2], 6371 / (6371 + altitude)), case["value"], atol=1e-5)
    np.testing.assert_allclose(fitted(altitude, 1, normals)[0], case["value"], atol=1e-3)  # 0.24 W/m²


@known("albedo_factor/")
def test_albedo_is_within_one_watt_per_square_metre(name, case):
    inputs = case["inputs"]
    normals = facing(*np.transpose(inputs["rows_tilt_and_azimuth_from_sun_deg"]))
    for zenith, exact in zip(
        np.radians(inputs["columns_sun_zenith_deg"]), np.transpose(case["value"]["exact"]), strict=True
    ):
        np.testing.assert_allclose(fitted(inputs["altitude_km"], zenith, normals)[1], exact, atol=1 / (0.3 * 1361))
        brute_force = earth_factors(1e3 * inputs["altitude_km"], np.cos(zenith), normals, 200)[1]
        np.testing.assert_allclose(brute_force, exact, atol=case["tolerance"]["abs"])


@pytest.mark.parametrize("altitude_km", [0, 3, 40, 150, 700, 3000, 20_000, 36_000, 400_000])
def test_fit_holds_at_any_altitude(altitude_km):
    normals, brightest = unit(np.random.default_rng(0).normal(size=(300, 3))), (6371 / (6371 + altitude_km)) ** 2
    for zenith in np.radians([0, 3, 47, 80, 89, 91, 100, 140, 180]):
        exact = earth_factors(1e3 * altitude_km, np.cos(zenith), normals, 40)
        np.testing.assert_allclose(fitted(altitude_km, zenith, normals), exact, atol=0.005 * brightest)

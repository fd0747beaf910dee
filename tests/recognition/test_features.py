"""The paper's features against independent values, and against the truth of simulated flights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import constants
from scipy.integrate import quad
from scipy.spatial.transform import Rotation
from support import KNOWN, degrees_between, known

from simcore import SimcoreError
from simcore.recognition import geometry, paper
from simcore.recognition.descriptors import describe, level_of
from simcore.recognition.flags import screened
from simcore.recognition.observations import source_of
from simcore.recognition.periods import camdf, period
from simcore.recognition.radiometry import chip_irradiance, colour_temperature, emissivity_area, photon_weighted
from simcore.store.manifest import si_value

BANDS = [(8e-6, 12e-6), (6e-6, 7e-6)]
PAINTED = range(4)  # the classes but aluminium


@pytest.fixture(scope="module")
def seen(flights):
    return source_of(flights).observe(range(len(flights)))


@pytest.fixture(scope="module")
def features(seen):
    return paper.features(seen)


@pytest.fixture(scope="module")
def truth(flights):
    return lambda name: np.concatenate(flights.read(name))


def rms(values):
    return np.sqrt(np.mean(values**2, axis=-1))


def test_two_rays_meet_where_an_independent_solution_puts_them():
    case = KNOWN["triangulation"]
    observers, rays = (np.array(case["inputs"][key]).T[..., None] for key in ("observers_km", "unit_rays"))
    np.testing.assert_allclose(geometry.triangulate(observers, rays)[:, 0], case["value"]["corrected"], atol=1e-6)


@given(st.integers(0, 999), st.integers(2, 5))
def test_triangulation_is_least_squares_over_the_views_that_see(seed, views):
    random = np.random.default_rng(seed)
    observers, rays = random.normal(0, 7e6, (views + 1, 3)), Rotation.random(views + 1, random).apply([0, 0, 1])
    across = np.eye(3) - rays[1:, :, None] * rays[1:, None]
    expected = np.linalg.lstsq(np.concatenate(across), np.concatenate(across @ observers[1:, :, None]))[0]
    rays[0] = np.nan
    np.testing.assert_allclose(geometry.triangulate(observers.T[..., None], rays.T[..., None]), expected, atol=1e-3)


@pytest.mark.parametrize("second", [[0, 0, 1], [0, 0, -1], [np.nan] * 3], ids=["parallel", "opposed", "unseen"])
def test_no_position_comes_from_one_line(second):
    rays = np.array([[0, 0, 1], second], float).T[..., None]
    assert np.isnan(geometry.triangulate(np.arange(6.0).reshape(3, 2, 1), rays)).all()


def test_position_is_within_3_m_and_velocity_within_1_5_m_per_s(seen, features, truth):
    position = np.moveaxis(geometry.triangulate(seen.observers, seen.rays), 0, -1)
    assert np.linalg.norm(position - truth("truth/position"), axis=-1).max() < 3
    assert np.linalg.norm(features["velocity"] - truth("truth/velocity"), axis=-1).max() < 1.5


@pytest.mark.parametrize(("frames", "rate"), [(150, 10), (15, 1), (4, 10), (3, 0.01)])
def test_velocity_is_exact_under_constant_acceleration(frames, rate):
    time = np.arange(frames) / rate
    np.testing.assert_allclose(geometry.velocity(7e6 + 3e3 * time - 4 * time**2, rate), 3e3 - 8 * time, atol=1e-5)


@known(r"scene\d/sun")
def test_sun_direction_is_within_a_tenth_of_a_degree(name, case):
    seconds = np.datetime64(case["inputs"]["utc"], "s").astype(float)
    assert degrees_between(geometry.sun_direction(seconds), case["value"]["gcrs"]) < 0.1


def test_gaps_are_bridged():
    series = np.array([[np.nan, 1, np.nan, 3, np.nan], [np.nan] * 5])
    np.testing.assert_array_equal(geometry.fill_gaps(series), [[1, 1, 2, 3, 3], [np.nan] * 5])


def test_counts_of_a_chip_give_the_irradiance_within_7_per_cent_and_without_bias(flights, truth):
    """That is the irradiance as a detector that counts photons weighs it, which is not quite the energy in the band."""
    sensor, exposure, centre = flights.recipe["sensor"], np.array([[1e-3], [5e-3]]), np.mean(BANDS, axis=1)[:, None]
    area = np.pi * si_value(sensor["aperture"]) ** 2 / 4
    expected = truth("truth/electrons") * (constants.h * constants.c / centre / sensor["efficiency"] / area / exposure)
    ratio = chip_irradiance(truth("chips"), flights.read("sensor/calibration")).mean(-1) / expected.mean(-1)
    assert np.abs(ratio - 1).max() < 0.07
    assert np.median(ratio) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("band", [0, 1])
def test_intensity_is_within_10_per_cent_and_mostly_within_1(features, truth, band):
    error = rms(features[paper.SOURCES[band]] / truth("truth/intensity")[:, 0, band] - 1)
    assert error.max() < 0.1
    assert np.median(error) < 0.01


@pytest.mark.parametrize("order", [1, -1])
def test_grey_body_gives_its_own_temperature_and_area(order):
    temperature = np.array(KNOWN["planck/8-12"]["inputs"]["T_K"])
    intensity = 0.7 * np.array([KNOWN[name]["value"] for name in ("planck/8-12", "planck/6-7")])[::order]
    reading = colour_temperature(intensity, BANDS[::order])
    np.testing.assert_allclose(reading, temperature, rtol=1e-5)
    np.testing.assert_allclose(emissivity_area(intensity[0], reading, BANDS[::order][0]), 0.7, rtol=1e-4)


def counted_radiance(points, temperature):
    """∫ R B λ/λ̄ dλ in W/(m² sr), by quadrature in µm."""
    microns, shares = np.transpose(points) * [[1e6], [1]]

    def integral(function):
        return quad(lambda x: np.interp(x, microns, shares) * function(x * 1e-6), *microns[[0, -1]], points=microns)[0]

    def planck(wavelength):
        energy = constants.h * constants.c / wavelength
        return 2 * energy * constants.c / wavelength**4 / np.expm1(energy / (constants.k * temperature))

    return 1e-6 * integral(lambda x: planck(x) * x) * integral(lambda x: 1) / integral(lambda x: x)


@pytest.mark.parametrize("temperature", [150.0, 300.0, 1000.0])
def test_grey_body_gives_its_temperature_and_area_to_a_detector_that_counts_photons(temperature):
    flat, sloped = [(8e-6, 1), (12e-6, 1)], [(3e-6, 0), (3.5e-6, 0.9), (5e-6, 0.1)]
    intensity = 0.7 * np.array([[counted_radiance(points, temperature)] for points in (flat, sloped)])
    bands = [photon_weighted(BANDS[0]), photon_weighted(sloped)]
    reading = colour_temperature(intensity, bands)
    np.testing.assert_allclose(reading, temperature, rtol=1e-5)
    np.testing.assert_allclose(emissivity_area(intensity[0], reading, bands[0]), 0.7, rtol=1e-4)


@pytest.mark.parametrize("version", [2, 3])
def test_simulation_version_says_whether_photons_were_counted(stored, altered, version):
    radiances = [KNOWN[name]["value"] for name in ("planck/8-12", "planck/6-7")]
    temperature = KNOWN["planck/8-12"]["inputs"]["T_K"][1]
    counted = [counted_radiance([(edge, 1) for edge in band], temperature) for band in BANDS]

    def shine(shard):
        shard["measured/irradiance"][...] = 1e-12 * np.c_[counted if version == 3 else np.array(radiances)[:, 1]]

    data = altered(stored, shine, lambda manifest: manifest.update(simulation_version=version))
    np.testing.assert_allclose(paper.features(source_of(data).observe(range(7)))["temperature"], temperature, rtol=1e-4)


def test_mostly_flagged_curve_is_removed_whole_and_so_is_a_mostly_flagged_object():
    irradiance, saturated = np.ones((5, 1, 2, 10)), np.zeros((5, 1, 2, 10), bool)
    blended = saturated.copy()
    saturated[0, 0, 0, :5] = saturated[1, 0, 0, :6] = saturated[2, 0, 1, :2] = saturated[3, 0, :, :2] = True
    blended[2, 0, 0], irradiance[2, 0, 0], irradiance[3, 0, :, 3:] = True, np.nan, np.nan
    kept, flag = screened(irradiance, {"saturated": saturated, "blended": blended})
    assert np.sum(~np.isnan(kept), axis=-1)[:, 0].tolist() == [[5, 10], [0, 10], [0, 0], [0, 0], [10, 10]]
    assert flag.tolist() == ["", "saturated", "blended", "saturated", ""]


def test_band_that_one_view_or_every_view_lacks_leaves_the_level_as_it_is():
    whole = np.array([[[1.0, 4.0], [3.0, 6.0]]]).repeat(3, axis=0)
    whole[1, 0, 1] = whole[2, :, 0] = np.nan
    np.testing.assert_allclose(level_of(whole, usual_colour=np.array([3.0])), 3.5)


def test_missing_band_does_not_shrink_the_swing(seen):
    twice = seen.irradiance[:, :, [0, 0]]
    whole, half = (describe(seen._replace(irradiance=twice * [[1], [share]])) for share in (1, np.nan))
    np.testing.assert_allclose(half["main"][:, 2:], whole["main"][:, 2:], atol=1e-4)


def test_band_within_the_other_is_refused():
    with pytest.raises(SimcoreError, match="one lies within the other"):
        colour_temperature(np.ones((2, 1)), [(3e-6, 14e-6), (6e-6, 7e-6)])


def test_paint_reads_near_its_temperature_and_aluminium_reads_the_earth(features, truth):
    """A view shows one side, so a sunlit body reads above or below its mean."""
    error = np.mean(features["temperature"] - truth("truth/temperature"), axis=1)
    is_painted, is_dark = np.isin(truth("label"), PAINTED), truth("truth/sunlit").max(axis=1) == 0
    assert np.abs(error[is_painted & is_dark]).max() < 4
    assert np.abs(error[is_painted]).max() < 32
    assert np.median(error[~is_painted]) == pytest.approx(-30, abs=5)


@pytest.mark.parametrize("label", PAINTED)
def test_emissivity_area_of_paint_is_within_8_per_cent(features, truth, label):
    emissivity = [0.94, 0.87, 0.924, 0.874][label]
    ratio = features["emissivity_area"] / (emissivity * truth("truth/projected_area")[:, 0])
    np.testing.assert_allclose(ratio[truth("label") == label].mean(axis=1), 1, atol=0.08)


def test_camdf_by_hand():
    np.testing.assert_allclose(camdf(np.array(KNOWN["camdf"]["inputs"]["signal"])), KNOWN["camdf"]["value"])


@given(st.floats(0.44, 4), st.floats(0, 6.3), st.floats(-1, 1))
def test_period_of_a_drifting_sinusoid_is_within_7_per_cent_and_never_a_multiple(seconds, phase, drift):
    time = np.arange(150) / 10
    curve = 5 + drift * time + np.sin(2 * np.pi * time / seconds + phase)
    assert period(curve[None], 10)[0] == pytest.approx(seconds, rel=0.07)


def test_flat_curve_has_half_the_window_as_its_period():
    assert period(np.ones((1, 150)), 10) == [7.5]


def test_period_is_within_5_per_cent_for_most_objects_of_each_class(flights, features, truth):
    for label, name in enumerate(flights.classes):
        motion = f"truth/parameters/objects.{name}.motion."
        is_tumbling = motion + "rate" in flights.names  # a cylinder looks the same after half a turn
        expected = np.pi / truth(motion + "rate") if is_tumbling else 2 * np.pi / truth(motion + "cone_rate")
        error = np.abs(features["period"] / expected - 1)[truth("label") == label]
        assert np.mean(error < 0.05) >= 0.75, name
        assert np.median(error) < 0.01, name


@pytest.mark.parametrize("snr", [5, 20])
def test_added_noise_is_white_at_its_snr_and_the_same_in_any_batch(flights, seen, snr):
    noisy = source_of(flights, snr).observe(range(len(flights))).irradiance
    noise = (noisy - seen.irradiance) / rms(seen.irradiance.astype(float))[..., None]
    assert noise.std() == pytest.approx(10 ** (-snr / 20), rel=0.01)
    for axis in range(4):
        assert abs(np.mean(noise * np.roll(noise, 1, axis)) / noise.var()) < 0.02
    np.testing.assert_array_equal(
        source_of(flights, snr, [19, 21]).observe(range(18, 25)).irradiance[5:], noisy[105:110]
    )

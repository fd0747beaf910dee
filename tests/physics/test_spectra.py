"""Materials as spectra, photons, and the Sun, from a recipe to its arrays."""

import numpy as np
import pytest
from scipy.constants import c, h
from support import DARK, VISIBLE_SHARE, lone

from simcore import RecipeError, simulate

PLATE = {"kind": "plate", "length": "1 m", "width": "2 m"}
BLACK = DARK | {"materials.grey": {"solar_absorptance": 1, "emissivity": 1}, "window.start": "0 s"}
SUN_ONLY = {"environment": {"earth_infrared": "0 W/m2", "albedo": 0}}


def band(short, long):
    return {"range": [f"{short} um", f"{long} um"], "exposure": "1 us"}


def black_ball(response, kelvin):
    """Its first frame's arrays in a band of 1 ms, from 1,000 km. The plate has the outline of a ball of 1 m radius."""
    settings = {
        "sensor.bands.lwir": {"response": response, "exposure": "1 ms"},
        "scenes.orbit.observers.0.range": "1000 km",
    }
    arrays = simulate(lone(PLATE, BLACK | settings, initial_temperature=f"{kelvin} K", wall="1 m"), [0])
    scale = np.pi / arrays["truth/projected_area"][0, 0, 0, 0]
    return {name: scale * arrays[f"truth/{name}"][0, 0, 0, 1, 0] for name in ("intensity", "electrons")}


@pytest.mark.parametrize(("kelvin", "watts"), [(150, 1.8306e-5), (200, 1.8615e-3), (250, 8.1062e-2), (300, 1.06086)])
def test_filter_with_a_faint_tail_passes_what_quadrature_gives(kelvin, watts):
    leaky = [["3 um", 1], ["4 um", 1], ["4.1 um", 1e-6], ["28 um", 1e-6]]
    assert black_ball(leaky, kelvin)["intensity"] == pytest.approx(watts, rel=5e-4)


@pytest.mark.parametrize(("kelvin", "electrons"), [(200, 172.7), (300, 33_441), (1000, 1.0213e8)])
def test_electrons_are_counted_photon_by_photon(kelvin, electrons):
    assert black_ball([["3 um", 1], ["5 um", 1]], kelvin)["electrons"] == pytest.approx(electrons, rel=1e-3)


@pytest.mark.parametrize("overrides", [{}, {"materials.grey.reflectance": [["2 um", 0.1], ["3.5 um", 0.9]]}])
def test_bands_add_up_across_3_micrometres(overrides):
    def light(first, second):
        bands = {"sensor.bands.visible": band(*first), "sensor.bands.lwir": band(*second)}
        arrays = simulate(lone(PLATE, bands | overrides, initial_temperature="450 K"))
        return np.stack([arrays["truth/intensity"], arrays["truth/electrons"]])

    np.testing.assert_allclose(
        light((1.8, 2.7), (2.7, 4.6)).sum(axis=4), light((1.8, 4.6), (8, 12))[:, :, :, :, 0], rtol=5e-4
    )


def test_reflectance_spectrum_sets_what_is_reflected_and_emitted_within_its_span():
    ramp = {"materials.grey.reflectance": [["0.3 um", 0.9], ["0.8 um", 0.9], ["0.801 um", 0.5], ["10 um", 0.5]]}
    plain, spectral = (simulate(lone(PLATE, SUN_ONLY | own, wall="1 m"))["truth/intensity"] for own in ({}, ramp))
    np.testing.assert_allclose(spectral[:, :, :, 0], plain[:, :, :, 0] * 0.9 / 0.4, rtol=1e-4, atol=1e-12)
    # At 300 K, 50.5% of the light from 8 to 12 µm is below 10 µm. Sunlight adds up to 0.6%.
    np.testing.assert_allclose(spectral[:, :, :, 1], plain[:, :, :, 1] * (0.505 * 0.5 / 0.8 + 0.495), rtol=0.006)


@pytest.mark.parametrize(("date", "distance"), [("2025-01-04", 0.983327), ("2025-07-03", 1.016644)])
def test_sunlight_follows_the_suns_distance_in_light_and_in_heat(date, distance):
    """A plate faces the Sun, at perihelion and at aphelion, from an orbit that is lit on both dates."""
    orbit = {"start": f"{date}T12:00:00Z", "path": {"semi_major_axis": "42164 km", "raan": "10 deg"}}
    behind = {"scenes.orbit.observers.0.azimuth": "200 deg"} if distance < 1 else {}
    recipe = lone(PLATE, SUN_ONLY | {"scenes.orbit": orbit} | behind, initial_temperature="1 K", motion={"kind": "sun"})
    arrays, flux = simulate(recipe, [0]), 1361 / distance**2
    radiance = (arrays["truth/intensity"][0, 0, :, 0, 0] / arrays["truth/projected_area"][0, 0, :, 0]).max()
    assert radiance == pytest.approx(0.4 * flux * VISIBLE_SHARE / np.pi, rel=2e-3)
    assert arrays["truth/temperature"][0, 0, 0] - 1 == pytest.approx(0.6 * flux * 10 / 1600, rel=1e-3)


def test_magnitude_background_and_reading_follow_from_the_electrons():
    recipe = lone(PLATE, {"sensor.bands.visible.exposure": "0.1 ms"})
    arrays = simulate(recipe)
    electrons = arrays["truth/electrons"]
    photons = 3631e-26 / h * np.log([[0.7 / 0.4], [12 / 8]])  # of AB magnitude 0, in a second and m²
    expected = -2.5 * np.log10(electrons / (0.4 * np.pi * 0.45**2 * 1e-4 * photons))
    np.testing.assert_allclose(arrays["truth/magnitude"], expected, atol=1e-3)
    assert (arrays["truth/background"] == 10_000).all()
    per_count = 100 * h * c / np.array([0.55e-6, 10e-6]) / (0.4 * np.pi * 0.45**2 * 1e-4)
    np.testing.assert_allclose(arrays["sensor/calibration"][:, 0], per_count)
    read = arrays["measured/irradiance"] / per_count[:, None] * 100
    assert read.sum() == pytest.approx(electrons.sum(), rel=0.01)


def test_responsivity_is_not_taken_for_a_share_of_photons(tmp_path):
    (tmp_path / "diode.csv").write_text("Wavelength (nm),Responsivity (A/W)\n900,0.3\n1300,0.9\n1700,0.5\n")
    with pytest.raises(RecipeError, match="Convert it to the quantum efficiency"):
        lone(PLATE, {"sensor.bands.visible.response": {"file": tmp_path / "diode.csv"}})

"""Averaged over attitudes, a convex body shines like a sphere of the same area (Cauchy)."""

import numpy as np
import pytest
from support import KNOWN, SIX_SCENES, known, solar_flux

import simcore

AREAS = {
    "master_cabin": KNOWN["projected_area/cone_cylinder_r3.0_h3.0"]["value"]["surface"],
    "real_target": KNOWN["projected_area/cone_r1.0_h1.0"]["value"]["surface"],
    "light_decoy_1": KNOWN["projected_area/cylinder_r1.5_h1.5"]["value"]["surface"],
    "light_decoy_2": KNOWN["projected_area/ball_base_cone_r1.0_h1.0"]["value"]["surface"],
    "heavy_decoy": KNOWN["projected_area/cone_cylinder_r3.0_h3.0"]["value"]["surface"] / 36,
}
SUN_OVER_BLACKBODY = np.array([0.84125, 0.85404])  # ASTM E490-00a against the values' 5,772 K, in the two bands
DARK = {"environment.solar_constant": "0 W/m2", "environment.earth_infrared": "0 W/m2", "environment.albedo": 0}


def spheres(episode, overrides, **each):
    """The arrays at 92.5 s by class, for spheres too massive to change their temperature."""
    overrides = overrides | {"window.start": "92.5 s", "window.duration": "0.1 s", "output.chip_size": 0}
    overrides |= {f"materials.{name}.density": "1e5 kg/m3" for name in SIX_SCENES.materials}
    for name, area in AREAS.items():
        shape = {"kind": "sphere", "radius": f"{np.sqrt(area / (4 * np.pi))} m"}
        overrides[f"objects.{name}"] = {"shape": shape, "wall": "0.3 m", **each}
    arrays = simcore.simulate(simcore.load_recipe(SIX_SCENES, overrides), [episode])
    order = np.argsort(arrays["label"][0])
    return arrays["truth/intensity"][0, order, 0, :, 0], arrays["truth/temperature"][0, order, 0]


@known("intensity_budget")
def test_each_source_adds_its_share_of_the_intensity(name, case):
    episode, cold = int(name[5]) - 1, {"initial_temperature": "1 K"}
    sun = spheres(episode, DARK | {"environment.solar_constant": "1361 W/m2"}, **cold)[0]
    found = {
        "emitted": spheres(episode, DARK)[0],
        "sun": sun,
        "earth": spheres(episode, DARK | {"environment.earth_infrared": "237 W/m2"}, **cold)[0],
        "albedo": spheres(episode, {"environment.earth_infrared": "0 W/m2"}, **cold)[0] - sun,
    }
    for source, intensity in found.items():
        expected = np.array([[case["value"][item][band][source] for band in ("8-12", "6-7")] for item in AREAS])
        if source in ("sun", "albedo"):
            expected *= SUN_OVER_BLACKBODY * solar_flux(SIX_SCENES, f"scene_{episode + 1}") / 1361
        np.testing.assert_allclose(intensity, expected, rtol=case["tolerance"]["rel"], atol=1e-9, err_msg=source)


def test_internal_power_is_spread_over_the_wall():
    _, temperature = spheres(0, DARK, initial_temperature="10 K", internal_power="1 MW")
    heats = [SIX_SCENES.materials[item.material[0]].specific_heat for item in SIX_SCENES.objects.values()]
    radius = np.sqrt(np.array(list(AREAS.values())) / (4 * np.pi))
    volume = 4 / 3 * np.pi * (radius**3 - (radius - 0.3) ** 3)
    assert temperature - 10 == pytest.approx(1e6 * 92.5 / (1e5 * np.array(heats) * volume), rel=2e-3)


def test_visible_band_reflects_what_the_surface_does_not_absorb_of_sunlight():
    visible = {"sensor.bands.lwir.range": ["0.4 um", "0.7 um"]}
    white, grey = (spheres(0, visible)[0][:2, 0] / [AREAS["master_cabin"], AREAS["real_target"]]).tolist()
    assert white / grey == pytest.approx((1 - 0.19) / (1 - 0.87), rel=0.01)

"""Response curves, emissivity by band, and the specular lobe."""

import numpy as np
import pytest
from astropy import units
from astropy.modeling.models import BlackBody
from scipy.integrate import quad
from support import DARK, GREY, VISIBLE_SHARE, lone, sight_of, solar_flux

import simcore
from simcore import RecipeError, simulate
from simcore.arrays import Vector
from simcore.bench.reference.light import planck
from simcore.constants import STEFAN_BOLTZMANN
from simcore.physics.glints import Lobe, sun_glint
from simcore.physics.planck import band_radiance
from simcore.recipe.catalogue import library_materials
from simcore.space.ephemeris import Epoch

PLATE, SPHERE = {"kind": "plate", "length": "1 m", "width": "2 m"}, {"kind": "sphere", "radius": "1 m"}
CURVE = ((7e-6, 0), (8e-6, 0), (9e-6, 0.9), (11e-6, 0.5), (12e-6, 0))
MIRROR = {"materials.grey": {"specular": 1, "roughness": "1 deg"}, "model.facets": 2048}


def through_curve(temperature):
    body = BlackBody(temperature * units.K)
    return quad(
        lambda at: (
            body(at * units.m).to_value("W / (m3 sr)", units.spectral_density(at * units.m))
            * np.interp(at, *np.transpose(CURVE))
        ),
        7e-6,
        12e-6,
        points=[8e-6, 9e-6, 11e-6],
        epsabs=0,
    )[0]


def test_response_weights_plancks_law():
    temperature = np.array([60.0, 150, 300, 1000, 4000])
    expected = [through_curve(one) for one in temperature]
    np.testing.assert_allclose(band_radiance(CURVE, temperature), expected, rtol=1e-6)


def test_response_replaces_the_range_and_its_zero_ends_change_nothing():
    points = [["7.9 um", 0], ["8 um", 1], ["12 um", 1], ["13 um", 0]]
    plain, padded = (
        lone(PLATE, {"sensor.bands.visible.response": curve})
        for curve in (points, [["0.2 um", 0], *points, ["50 um", 0]])
    )
    band = plain.sensor.bands["visible"]
    assert (plain == padded, band.range) == (True, (7.9e-6, 13e-6))
    assert band.centre == pytest.approx((0.05 * 7.96667 + 4 * 10 + 0.5 * 12.33333) / 4.55e6)


def test_band_has_its_own_response_and_emissivity_and_heat_keeps_the_overall_one():
    band = {"sensor.bands.lwir": {"range": ["7 um", "12 um"], "response": [[f"{at} m", share] for at, share in CURVE]}}
    arrays = simulate(lone(PLATE, DARK | band | {"materials.grey.band_emissivity.lwir": 0.25}), [0])
    temperature, area = arrays["truth/temperature"][0, 0, 0], arrays["truth/projected_area"][0, 0, 0, 0]
    assert arrays["truth/intensity"][0, 0, 0, 1, 0] == pytest.approx(
        0.25 * area * through_curve(float(temperature)), rel=1e-3
    )
    assert temperature == pytest.approx((300.0**-3 + 3 * 2 * 0.8 * STEFAN_BOLTZMANN * 10 / 1600) ** (-1 / 3), abs=0.01)


@pytest.mark.parametrize("roughness", [1, 5, 15])
@pytest.mark.parametrize("incidence", [0, 40, 70, 88])
def test_lobe_sends_out_what_falls_on_it_and_never_more(roughness, incidence):
    polar, azimuth = np.meshgrid((np.arange(500) + 0.5) * np.pi / 1000, (np.arange(4000) + 0.5) * np.pi / 4000)
    sight = Vector(np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)).single()
    sun = Vector(*np.float32([np.sin(np.radians(incidence)), 0, np.cos(np.radians(incidence))]))
    lobe = Lobe(
        Vector(*np.float32([0, 0, 1])),
        Vector(*np.float32([0, 1, 0])),
        np.full((2, 1, 1), np.radians(roughness) ** 2, np.float32),
    )
    share = 2 * np.sum(np.asarray(sun_glint(lobe, sun, sight)) * np.sin(polar)) * np.pi**2 / 4e6 / sun.z
    assert (0.99 if incidence + 6 * roughness < 90 else 0.7) < share < 1.005


def test_mirror_sphere_scatters_sunlight_evenly_and_shows_the_earth():
    """A mirror ball sends any source's light equally in all directions: R²/4 of its irradiance."""
    sun = simulate(lone(SPHERE, MIRROR | {"environment": {"earth_infrared": "0 W/m2", "albedo": 0}}))
    in_band = solar_flux(lone(SPHERE)) * VISIBLE_SHARE
    np.testing.assert_allclose(sun["truth/intensity"][:, 0, :, 0], 0.4 * in_band / 4, rtol=0.06)
    assert np.median(sun["truth/intensity"][:, 0, :, 0]) == pytest.approx(0.4 * in_band / 4, rel=0.01)

    earth = simulate(
        lone(SPHERE, MIRROR | {"environment.solar_constant": "0 W/m2"}, initial_temperature="1 K", wall="1 m")
    )
    solid_angle = 2 * np.pi * (1 - np.sqrt(1 - (6371 / 6993) ** 2))
    expected = 0.2 * planck((8e-6, 12e-6), (237 / STEFAN_BOLTZMANN) ** 0.25) * solid_angle / 4
    np.testing.assert_allclose(earth["truth/intensity"][:, 0, :, 1], expected, rtol=0.03)


def test_panel_glints_only_where_it_mirrors_the_sun():
    recipe = lone(PLATE, {"environment.albedo": 0})
    arrays = simulate(recipe, [0])
    to_sun = Epoch(recipe.scenes["orbit"].start).sun(np.array([10.0]))[0, :3] - arrays["truth/position"][0, 0, 0]
    halfway = sum(way / np.linalg.norm(way) for way in (to_sun, sight_of(arrays)[0]))
    facing = {
        "kind": "fixed",
        "azimuth": f"{np.arctan2(halfway[1], halfway[0])} rad",
        "elevation": f"{np.arctan2(halfway[2], np.hypot(*halfway[:2]))} rad",
    }
    matt, glossy = (
        simulate(
            lone(
                PLATE,
                {"environment.albedo": 0, "materials.grey": {"specular": share, "roughness": "2 deg"}},
                motion=facing,
            ),
            [0],
        )["truth/intensity"][0, 0, :, 0, 0]
        for share in (0, 0.5)
    )
    peak = 1 / (8 * np.radians(2) ** 2 * np.sum(halfway**2) / 4)  # of a mirror, over that of a matt surface
    assert glossy[0] / matt[0] == pytest.approx(0.5 + 0.5 * peak, rel=0.01)
    assert glossy[1] == pytest.approx(matt[1] / 2, abs=1e-6)


def test_library_materials_are_named_changed_in_part_and_kept_in_the_recipe():
    recipe = lone(PLATE, {"materials.gold.specular": 0.5}, material={"choice": list(library_materials())})
    assert (recipe.materials["gold"].emissivity, recipe.materials["gold"].specular) == (0.04, 0.5)
    assert simcore.load_recipe(recipe.resolved()) == recipe
    assert lone(PLATE, {"materials.gold": GREY}, material="gold").materials["gold"].specular == 0  # all its own
    assert list(lone(PLATE).materials) == ["grey"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sensor.bands.lwir.response": [["8 um", 0], ["9 um", 0]]}, "0 everywhere"),
        ({"materials.grey": GREY | {"band_emissivity": {"lwr": 0.5}}}, "Did you mean lwir"),
        ({"objects.it.parts.wings": "gold"}, "Only a box_wing or a mesh"),
        ({"objects.it.initial_temperature": "setled"}, '"settled"'),
    ],
)
def test_bad_light_is_refused(overrides, message):
    with pytest.raises(RecipeError, match=message):
        lone(PLATE, overrides)

"""Whole light curves against the float64 reference. benchmarks/accuracy.py runs every pairing, and more."""

import numpy as np
import pytest
from support import KNOWN, SIX_SCENES, only

import simcore
from simcore.bench.accuracy import HARD_CASES, check_episode, hard_case
from simcore.bench.reference.curves import episode_of, light_curve
from simcore.bench.reference.light import planck
from simcore.bench.reference.mesh import revolve

THINNEST, BLACK, METAL = "light_decoy_1", "light_decoy_2", "heavy_decoy"


def assert_within_bounds(errors):
    assert errors
    for name, error in errors.items():
        assert error.intensity < 0.005, name
        assert error.temperature < 0.3, name


@pytest.mark.parametrize(("episode", "name"), list(enumerate(SIX_SCENES.objects)))
def test_six_scenes_matches_the_reference(episode, name):
    assert_within_bounds(check_episode(SIX_SCENES, episode, [name]))


@pytest.mark.parametrize(
    ("cases", "objects"),
    [
        (["thin wall"], [THINNEST]),
        (["eclipse"], [BLACK, METAL]),
        (["fast spin"], [THINNEST]),
        (["slow frames"], [THINNEST, "sphere"]),
        (HARD_CASES, [THINNEST, BLACK, METAL]),
    ],
    ids=[*HARD_CASES, "combined"],
)
def test_hard_case_matches_the_reference(cases, objects):
    """The window opens at 12 s, so that the reference takes seconds, and the cases share their kernels."""
    overrides = hard_case(*cases) | {"window.start": "12 s", "release.min_separation": 0}
    overrides["objects"] = {name: item if name in objects else False for name, item in overrides["objects"].items()}
    if "sphere" not in objects:
        del overrides["objects"]["sphere"]
    recipe = simcore.load_recipe(SIX_SCENES, overrides)
    sunlit = simcore.simulate(recipe, [0])["truth/sunlit"]
    assert (sunlit.min(), sunlit.max()) == (0 if "eclipse" in cases else 1, 1)
    assert_within_bounds(check_episode(recipe, 0))


def test_crescent_in_a_visible_band_matches_the_reference():
    path = {"kind": "elements", "semi_major_axis": "42164 km", "inclination": "23 deg", "raan": "0 deg"}
    overrides = only(THINNEST) | {"scenes.scene_1.path": path | {"true_anomaly": "0 deg"}, "window.start": "0 s"}
    overrides |= {"scenes.scene_1.observers.0": path | {"true_anomaly": "275 deg"}, "window.duration": "5 s"}
    recipe = simcore.load_recipe(SIX_SCENES, overrides | {"sensor.bands.lwir.range": ["0.4 um", "0.7 um"]})
    assert_within_bounds(check_episode(recipe, 0))


def test_position_attitude_and_area_match_the_reference(six_scenes):
    episode = episode_of(six_scenes, 5)
    for place in range(5):
        reference = light_curve(SIX_SCENES, episode, place, (32, 66), step=5)
        np.testing.assert_allclose(episode["truth/position"][place], reference.position, atol=0.01, rtol=0)
        np.testing.assert_allclose(episode["truth/projected_area"][place], reference.projected_area, rtol=0.005)
        agreement = np.sum(episode["truth/attitude"][place] * reference.attitude.as_quat(), axis=1)
        np.testing.assert_allclose(np.abs(agreement), 1, atol=2e-6)


def test_reference_itself_matches_independent_values():
    case = KNOWN["planck/8-12"]
    np.testing.assert_allclose(planck((8e-6, 12e-6), np.array(case["inputs"]["T_K"])), case["value"], rtol=1e-6)
    case = KNOWN["projected_area/ball_base_cone_r0.5_h1.5"]
    mesh, aspect = (
        revolve("ball_base_cone", {"radius": 0.5, "height": 1.5}, 1e-3, 32, 66),
        np.radians(np.arange(0, 181, 15)),
    )
    shown = mesh.area @ np.maximum(mesh.normal @ [np.sin(aspect), 0 * aspect, np.cos(aspect)], 0)
    np.testing.assert_allclose(shown, case["value"]["projected"], rtol=0.001)

"""Objects against each other, against their observers and against their chips."""

import numpy as np
import pytest
from support import DARK, ON_ONE_POINT, ORBIT, SIX_SCENES, lone, tiny

import simcore
from simcore import RecipeError, simulate
from simcore.engine.simulator import simulator_for

BALL = {"kind": "sphere", "radius": "1 m"}
CAN = {"kind": "cylinder", "radius": "0.6 m", "height": "2.2 m"}


def electrons_read(arrays, gain=100):
    return arrays["measured/irradiance"] / arrays["sensor/calibration"][:, :1] * gain


def separation(arrays):
    """[episode, view, frame], of the first two objects."""
    return np.linalg.norm(arrays["truth/pixel"][:, 0] - arrays["truth/pixel"][:, 1], axis=-1)


def seen_from(distance):
    return {f"scenes.orbit.observers.{view}.range": distance for view in range(2)}


def test_objects_on_one_point_are_refused_until_the_recipe_allows_overlap():
    with pytest.raises(RecipeError, match=r"share one point.*release\.speed.*release\.min_separation = 0"):
        simulate(tiny({"release": False}))
    with pytest.raises(RecipeError, match="needs a speed"):
        tiny({"release.speed": False})
    arrays = simulate(tiny(ON_ONE_POINT))
    assert arrays["measured/blended"].all()
    assert np.isnan(arrays["measured/irradiance"]).all()
    assert np.abs(arrays["measured/pixel"] - arrays["truth/pixel"]).max() < 0.1


def test_released_objects_are_kept_apart_by_default_or_refused():
    slow = {"release": {"speed": "2.5 m/s", "min_separation": "auto"}, "episodes": 30}
    assert (
        separation(simulate(tiny(slow))).min()
        >= 8
        > separation(simulate(tiny(slow | {"release.min_separation": 0}))).min()
    )
    with pytest.raises(RecipeError, match=r"overlaps.*Raise release\.speed or window\.start.*min_separation = 0"):
        simulate(tiny(slow | {"release.speed": "1 cm/s"}), [0])


@pytest.mark.parametrize("chip_size", [9, 0])
def test_overlapping_points_are_fitted_together_and_flagged_where_that_fails(chip_size):
    """One is some hundred times as bright as the other."""
    crowd = {"release": {"speed": {"log_uniform": ["0.02 m/s", "1.5 m/s"]}, "min_separation": 0}, "episodes": 60}
    recipe = tiny(crowd | {"output.chip_size": chip_size})
    arrays, apart = simulate(recipe), simulate(tiny({"output.chip_size": chip_size, "episodes": 60}))
    errors, alone = (electrons_read(own) - own["truth/electrons"] for own in (arrays, apart))
    is_faint, blended = arrays["label"] == 1, arrays["measured/blended"]
    pixels = np.broadcast_to(separation(arrays)[:, :, None], errors[is_faint].shape)
    assert blended[is_faint][pixels < 0.3].all()
    assert not blended[is_faint][pixels > 3].any()
    np.testing.assert_array_equal(np.isnan(errors), blended)
    is_mixed = ~blended[is_faint] & (pixels < 3)
    assert is_mixed.sum() > 50
    scores = errors[is_faint] / alone[is_faint].std(axis=(0, 1, 3), keepdims=True)
    assert abs(scores[is_mixed].mean()) < 0.5
    assert scores[is_mixed].std() < 3
    assert np.nanmax(np.abs(errors / arrays["truth/electrons"])[~is_faint]) < 0.1
    # The bright neighbour would draw a lone fit's position toward itself.
    shift = np.linalg.norm(arrays["measured/pixel"] - arrays["truth/pixel"], axis=-1)[is_faint]
    assert np.median(shift[is_mixed.all(axis=2)]) < 0.2
    np.testing.assert_array_equal(simulate(recipe, [17])["measured/irradiance"][0], arrays["measured/irradiance"][17])


def test_resolved_objects_that_hide_each_other_read_their_own_light_or_are_flagged():
    crowd = {"objects_per_episode": 3, "release": {"speed": {"uniform": ["0.05 m/s", "0.3 m/s"]}, "min_separation": 0}}
    sensor = {"sensor": {"pixels": [64, 70], "aperture": "0.1 m"}, "sensor.bands.lwir.exposure": "0.2 ms"}
    arrays = simulate(lone(CAN, seen_from("10 km") | crowd | sensor | {"output.chip_size": 9, "model.facets": 128}))
    ratio = (electrons_read(arrays)[:, :, :, 1] / np.maximum(arrays["truth/electrons"][:, :, :, 1], 1))[
        arrays["truth/visible"]
    ]
    assert np.isnan(ratio).mean() < 0.2
    np.testing.assert_allclose(ratio[~np.isnan(ratio)], 1, atol=0.05)


def test_default_chip_holds_the_object_and_is_9_pixels_for_points():
    assert simulator_for(simcore.load_recipe(SIX_SCENES, {"output.chip_size": "auto"})).layout.sizes["chip_row"] == 9
    assert simulator_for(simcore.load_recipe("orbital-debris")).layout.sizes["chip_row"] == 9
    settings = {"output.chip_size": "auto", "sensor": {"pixels": [96, 96], "aperture": "0.1 m"}, "model.facets": 128}
    arrays = simulate(lone(BALL, DARK | seen_from("3 km") | settings, wall="10 cm"), [0])
    assert 70 <= arrays["chips"].shape[-1] <= 75
    assert arrays["truth/mask"][0, 0, 0, 0, 0].sum() == pytest.approx(np.pi * (100 / 3) ** 2, rel=0.02)
    light = 100 * (arrays["chips"][0, 0, :, 1] - 1100.0).sum(axis=(-2, -1))
    np.testing.assert_allclose(light, arrays["truth/electrons"][0, 0, :, 1], rtol=2e-3)


def test_drawn_orbit_that_comes_too_near_for_the_default_chip_is_drawn_again():
    observer = ORBIT | {"true_anomaly": {"uniform": ["0 deg", "10 deg"]}}
    simulator = simulator_for(lone(BALL, {"output.chip_size": "auto", "scenes.orbit.observers": [observer]}))
    simulator.rehearse(np.arange(1000))  # one in a thousand would come within 1.2 km, and span 170 pixels
    assert simulator.layout.sizes["chip_row"] < 170


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (seen_from("1 m"), r"observers\.0\.range comes down to 1 m"),
        (seen_from({"uniform": ["19 m", "9 km"]}), "comes down to 19 m"),
        (seen_from("10 m") | {"release.speed": "1 mm/s"}, r"comes within (9\.9|10).* m of an observer"),
        ({"scenes.orbit.observers": [ORBIT | {"true_anomaly": "0.0001 deg"}] * 2}, r"comes within 12\.2\d m"),
    ],
)
def test_observer_inside_or_near_an_object_is_refused_with_the_least_range(overrides, words):
    with pytest.raises(RecipeError, match=rf"{words}.*least range that the model serves is 20\.\d m"):
        simulate(lone(BALL, overrides | {"sensor.focal_length": "0.1 mm"}), [0])


def test_ball_at_the_least_range_gives_no_more_light_than_a_blackbody():
    arrays = simulate(lone(BALL, DARK | seen_from("20.5 m") | {"sensor.focal_length": "0.1 mm"}), [0])
    assert arrays["truth/intensity"][0, 0, 0, 1, 0] == pytest.approx(0.8 * 38.50 * np.pi, rel=0.05)

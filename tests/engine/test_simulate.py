import numpy as np
import pytest
from support import ON_ONE_POINT, SIX_SCENES, assert_same, tiny

import simcore
from simcore import RecipeError, SimcoreError, simulate
from simcore.device import Kernel

ORBIT = {
    "kind": "elements",
    "semi_major_axis": "7000 km",
    "inclination": "50 deg",
    "raan": "10 deg",
    "true_anomaly": "20 deg",
}


def test_frame_rate_only_samples_the_same_flight():
    slow = simulate(tiny({"window.frame_rate": "5 Hz", "release.min_separation": 0}))
    fast = simulate(tiny({"release.min_separation": 0}))
    np.testing.assert_allclose(slow["truth/intensity"], fast["truth/intensity"][..., ::2], rtol=1e-5)


def test_window_of_several_uneven_blocks_matches_its_parts():
    free = {"release.min_separation": 0}
    whole, start = simulate(tiny(free | {"window.duration": "6.7 s"}), [0]), simulate(tiny(free), [0])
    end = simulate(tiny(free | {"window.start": "91.3 s"}), [0])
    np.testing.assert_allclose(whole["truth/intensity"][..., :4], start["truth/intensity"], rtol=1e-3)
    np.testing.assert_allclose(whole["truth/intensity"][..., -4:], end["truth/intensity"], rtol=1e-3)


def test_window_may_start_with_the_flight():
    arrays = simulate(tiny({"window.start": "0 s", "scenes.scene_1.path": ORBIT} | ON_ONE_POINT), [0])
    np.testing.assert_allclose(
        arrays["truth/temperature"][0, :, 0], np.array([400, 300])[arrays["label"][0]], atol=1e-3
    )
    np.testing.assert_allclose(np.linalg.norm(arrays["truth/position"], axis=-1), 7e6, atol=0.01)


def test_new_setting_disturbs_no_other_draw():
    before = simulate(tiny())
    after = simulate(tiny({"objects.heavy_decoy.wall.uniform": ["1 mm", "2 mm"], "sensor.gain": 50}))
    for name in before:
        if "parameters" in name or name == "label":
            np.testing.assert_array_equal(before[name], after[name], err_msg=name)
    other = simulate(tiny({"seed": 1}))
    assert not np.isin(other["truth/parameters/release.speed"], before["truth/parameters/release.speed"]).any()


def test_objects_are_drawn_by_weight_and_may_share_a_class():
    overrides = {"objects_per_episode": 2, "objects.heavy_decoy.weight": 3, "episodes": 400}
    overrides |= {
        "objects.master_cabin.class": "heavy_decoy",
        "objects.master_cabin.material.choice": ["aluminium", "black_paint"],
    }
    arrays = simulate(tiny(overrides))
    assert arrays["truth/entry"].mean() == pytest.approx(0.75, abs=0.05)
    assert not arrays["label"].any()
    material = arrays["truth/parameters/objects.master_cabin.material"]
    brightness = arrays["truth/intensity"][:, :, 0, 0, 0] / arrays["truth/projected_area"][:, :, 0, 0]
    assert brightness[material == 3].min() > 2 * brightness[material == 4].max()


def test_scene_numbers_are_drawn_for_each_episode():
    path = ORBIT | {"semi_major_axis": {"uniform": ["6900 km", "7100 km"]}}
    recipe = tiny({"scenes.scene_1.path": path} | ON_ONE_POINT)
    arrays = simulate(recipe, [0, 1, 6, 12])
    axis = arrays["truth/episode_parameters/scenes.scene_1.path.semi_major_axis"]
    assert np.isnan(axis).tolist() == [False, True, False, False]
    np.testing.assert_allclose(np.linalg.norm(arrays["truth/position"][[0, 2, 3], 0, 0], axis=-1), axis[[0, 2, 3]])
    np.testing.assert_array_equal(simulate(recipe, [6])["chips"][0], arrays["chips"][2])


def test_tracked_object_stays_on_the_boresight():
    arrays = simulate(tiny({"sensor.track": "heavy_decoy"}))
    assert np.abs(arrays["truth/pixel"][arrays["label"] == 1] - [100, 112]).max() < 1e-4


@pytest.mark.parametrize(
    "overrides",
    [
        pytest.param({"scenes.scene_1.observers.0.true_anomaly": "217 deg"}, id="behind the Earth"),
        pytest.param({"release.speed": "900 m/s"}, id="off the frame"),
    ],
)
def test_unseen_object_gives_no_light(overrides):
    arrays = simulate(tiny(overrides | {"release.min_separation": 0}), [0], frames=True)
    assert not arrays["truth/visible"][0, :, 0].any()
    assert arrays["frames"][0, 0].max() < 1110
    assert np.abs(arrays["measured/irradiance"][0, :, 0] / arrays["sensor/calibration"][:, :1]).max() < 15
    assert np.isnan(arrays["measured/pixel"][0, :, 0]).all()
    assert (arrays["truth/intensity"] > 0).all()


def test_object_behind_the_camera_gives_no_light():
    observer = ORBIT | {"true_anomaly": "20.001 deg"}
    overrides = {"scenes.scene_1.path": ORBIT, "scenes.scene_1.observers.0": observer, "release.min_separation": 0}
    arrays = simulate(tiny(overrides | {"sensor.focal_length": "0.01 mm"}), range(0, 60, 6), frames=True)
    behind = np.isnan(arrays["truth/pixel"][:, :, 0]).any(axis=(-2, -1))
    assert 0 < behind.sum() < behind.size
    assert not arrays["truth/visible"][:, :, 0][behind].any()
    assert not arrays["chips"][:, :, 0][behind].any()
    assert behind.all(axis=1).any()
    assert arrays["frames"][behind.all(axis=1), 0].max() < 1110


@pytest.mark.parametrize("overrides", [ON_ONE_POINT, {"sensor.gain": 1}, {"sensor.background": 3}])
def test_blended_saturated_or_dim_measurements_come_from_pixels_even_without_chips(overrides):
    with_chips, without = (simulate(tiny(overrides | {"output.chip_size": size})) for size in (7, 0))
    assert "chips" not in without
    for name in ("measured/irradiance", "measured/saturated"):
        np.testing.assert_allclose(without[name], with_chips[name], rtol=1e-5)


@pytest.mark.parametrize("size", [4, 12])
def test_chips_of_any_size_are_cut_from_the_frame(size):
    arrays = simulate(tiny({"output.chip_size": size}), [2], frames=True)
    np.testing.assert_array_equal(arrays["chip_origin"] + size // 2, np.floor(arrays["truth/pixel"] + 0.5))
    row, column = arrays["chip_origin"][0, 1, 1, 3]
    cut = arrays["frames"][0, 1, :, 3, row : row + size, column : column + size]
    np.testing.assert_array_equal(arrays["chips"][0, 1, 1, :, 3], cut)


def test_one_object_in_one_view_and_three_bands():
    scenes = {
        name: scene | {"observers": scene["observers"][:1]} for name, scene in SIX_SCENES.resolved()["scenes"].items()
    }
    overrides = {"scenes": scenes, "sensor.bands.vlwir": {"range": ["12 um", "14 um"], "exposure": "5 ms"}}
    both = simulate(tiny({"release.min_separation": 0}))
    alone = simulate(tiny(overrides | {"objects.master_cabin": False}))
    assert alone["measured/irradiance"].shape == (7, 1, 1, 3, 4)
    expected = both["truth/intensity"][both["label"] == 1][:, :1]
    np.testing.assert_allclose(alone["truth/intensity"][:, 0, :, :2], expected, rtol=1e-5)


def test_thread_count_changes_no_bit(monkeypatch):
    recipe = tiny({"episodes": 200})
    expected = simulate(recipe)
    monkeypatch.setattr("simcore.threads._MOST_THREADS", 1)
    assert_same(simulate(recipe), expected)


def test_new_seed_or_number_of_episodes_compiles_nothing():
    simcore.simulate(tiny(), frames=True)
    compiled = len(Kernel.compilations)
    simcore.simulate(tiny({"seed": 77, "episodes": 150}))
    simcore.render(tiny({"seed": 78}), 900, frame=[0, 2, 3])
    assert len(Kernel.compilations) == compiled > 0


def test_no_episodes_give_empty_arrays():
    assert simulate(tiny(), [])["chips"].shape == (0, 2, 2, 2, 4, 9, 9)


@pytest.mark.parametrize("episodes", [12, [-1], [0.5], [2**40], "abc"])
def test_impossible_episodes_are_refused(episodes):
    with pytest.raises(SimcoreError, match="episode"):
        simulate(tiny(), episodes)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"scenes.scene_2.start": "2060-01-01T00:00:00Z"}, "scenes.scene_2.start.*1899-07-30 to 2053-10-07"),
        ({"scenes.scene_2.observers.1.semi_major_axis": "800 km"}, "scenes.scene_2.observers.1 runs.*below"),
        ({"scenes.scene_4.path.duration": "100 s"}, "scenes.scene_4.path has no coasting arc"),
        ({"scenes.scene_4.path.duration": "850 s"}, "scenes.scene_4.path runs.*below"),
        ({"scenes.scene_1.path": ORBIT, "scenes.scene_1.observers.0": ORBIT}, "observers.0 meets the path"),
        ({"release.min_separation": 5000}, "release.min_separation.*after 100 draws"),
        ({"scenes.scene_1.path": ORBIT | {"semi_major_axis": "4.9e8 m"}, "release.speed": "1 km/s"}, "escape speed"),
        (
            {"objects.heavy_decoy.internal_power": "1e9 W", "objects.heavy_decoy.wall": "1 um"},
            "objects.heavy_decoy changes so fast",
        ),
        ({"output.chip_size": 256, "window.duration": "600 s"}, "One episode takes"),
    ],
)
def test_impossible_flight_is_refused_before_any_file_is_written(tmp_path, overrides, words):
    with pytest.raises(RecipeError, match=words):
        simcore.generate(tiny(overrides), tmp_path / "out")
    assert not list(tmp_path.iterdir())

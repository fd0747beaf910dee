"""The detector's effects, and episodes with empty places."""

import numpy as np
import pytest
from support import assert_same, everything, tiny

import simcore
from simcore import RecipeError, simulate

MAPS = {"gain_nonuniformity": 0.1, "offset_nonuniformity": 500, "dead_pixels": 0.05, "hot_pixels": 0.03}
ALL = MAPS | {"dark_current": "2e6 e/s", "jitter": "20 urad", "smear": True}


@pytest.fixture(scope="module")
def flawed():
    return simulate(tiny({"sensor": ALL, "episodes": 30}), frames=True)


def irradiance_of(arrays):
    return arrays["truth/electrons"] * arrays["sensor/calibration"][:, :1] / 100


def test_frames_have_the_stored_maps_and_the_dark_currents_noise(flawed):
    flat, offset, bad = (flawed[f"sensor/{name}"] for name in ("flat_field", "offset_field", "bad_pixels"))
    assert (flat.std(), offset.std(), np.mean(bad == 1), np.mean(bad == 2)) == pytest.approx(
        (0.1, 5, 0.05, 0.03), rel=0.03
    )
    assert abs(np.corrcoef(flat[0, 0].ravel(), flat[1, 1].ravel())[0, 1]) < 0.02
    stacks = np.moveaxis(flawed["frames"], (0, 3), (-2, -1)).reshape(*flat.shape, -1)
    assert (stacks[bad == 1].max(), stacks[bad == 2].min()) == (0, 65535)
    electrons = 10_000 * flat + np.array([2000, 10_000])[:, None, None]
    scores = (stacks - (1000 + electrons / 100 + offset)[..., None]) / np.sqrt((electrons + 100**2) / 100**2 + 1 / 12)[
        ..., None
    ]
    sky = scores[bad == 0][np.abs(scores[bad == 0]) < 6]
    assert (sky.mean(), sky.std()) == pytest.approx((0, 1), abs=0.005)
    np.testing.assert_allclose(-flawed["sensor/calibration"][:, 1] / flawed["sensor/calibration"][:, 0], [1120, 1200])


def test_chips_and_whole_frames_agree(flawed):
    for episode, place, view, frame in np.ndindex(6, 2, 2, 4):
        row, column = flawed["chip_origin"][episode, place, view, frame] + 9
        padded = np.pad(flawed["frames"][episode, view, :, frame], ((0, 0), (9, 9), (9, 9)))
        np.testing.assert_array_equal(
            padded[:, row : row + 9, column : column + 9], flawed["chips"][episode, place, view, :, frame]
        )


def test_photometry_removes_the_maps_and_the_blind_pixels(flawed):
    ratio, is_bright = flawed["measured/irradiance"] / irradiance_of(flawed), flawed["label"] == 0
    assert np.abs(ratio[is_bright] - 1).max() < 0.02
    assert np.median(ratio[~is_bright]) == pytest.approx(1, abs=0.01)
    assert not flawed["measured/saturated"].any()
    assert np.percentile(np.abs(flawed["measured/pixel"] - flawed["truth/pixel"])[is_bright], 99) < 0.01


def test_jitter_moves_the_whole_picture_and_not_the_reported_attitude(flawed):
    steady = simulate(tiny({"episodes": 30}))
    shift = flawed["truth/pixel"] - steady["truth/pixel"]
    assert shift.std() == pytest.approx(2, rel=0.1)  # 20 µrad at 10 µrad a pixel
    np.testing.assert_allclose(shift[:, 0], shift[:, 1], atol=1e-4)
    np.testing.assert_array_equal(flawed["sensor/attitude"], steady["sensor/attitude"])


def test_smear_spreads_a_source_along_its_track_and_keeps_its_light():
    """Released fast and seen early, an object crosses a few pixels in an exposure."""
    fast = {
        "release": {"speed": "900 m/s", "min_separation": 0},
        "window.start": "1 s",
        "episodes": 6,
        "sensor.aperture": "0.1 m",
    }
    fast |= {f"sensor.bands.{band}.exposure": f"{length} ms" for band, length in (("lwir", 100), ("mlwir", 50))}
    arrays = simulate(
        tiny(
            fast
            | {
                "sensor": ALL
                | dict.fromkeys(MAPS, 0)
                | {"hot_pixels": 1e-9, "jitter": "0 rad", "dark_current": "0 e/s"}
            }
        )
    )
    bright = arrays["label"] == 0
    step = np.diff(arrays["truth/pixel"][bright], axis=2)[:, :, 0]
    assert np.abs(step).max() > 3
    light = arrays["chips"][bright][:, :, :, 0] - 1100.0
    for axis, profile in enumerate((light.sum(axis=-1), light.sum(axis=-2))):
        moments = [np.sum(profile * np.arange(9) ** power, axis=-1) / profile.sum(axis=-1) for power in (1, 2)]
        expected = 0.25 + 1 / 12 + (step[..., axis, None] * [1, 0.5]) ** 2 / 12
        np.testing.assert_allclose(moments[1] - moments[0] ** 2, expected, atol=0.06)
    np.testing.assert_allclose(arrays["measured/irradiance"][bright], irradiance_of(arrays)[bright], rtol=0.01)
    with pytest.raises(RecipeError, match=r"smears over .* sensor\.smear allows 1"):
        simulate(tiny(fast | {"sensor.smear": 1}))


def test_maps_are_stored_once_and_items_leave_them_out(flawed, tmp_path):
    data = simcore.generate(
        tiny({"sensor": ALL, "episodes": 30, "output": {"full_frames": "all", "shard_episodes": 20}}), tmp_path
    )
    assert_same(everything(data), flawed)
    assert "sensor/flat_field" not in data[25]


def test_empty_places_hold_nothing_and_disturb_nobody():
    drawn = {"episodes": 150, "objects_per_episode": {"uniform": [0, 2]}}
    arrays, full = simulate(tiny(drawn)), simulate(tiny(drawn | {"objects_per_episode": 2}))
    present = arrays["present"]
    np.testing.assert_allclose(np.bincount(present.sum(axis=1)), 50, atol=15)
    assert (set(arrays["label"][~present]), arrays["chips"][~present].max()) == ({-1}, 0)
    assert not arrays["truth/visible"][~present].any()
    assert not arrays["measured/saturated"][~present].any()
    for name, values in arrays.items():
        if values.shape[:2] == present.shape and not name.startswith("sensor/"):
            assert values.dtype.kind != "f" or np.isnan(values[~present]).all(), name
            np.testing.assert_array_equal(values[present], full[name][present], name)


@pytest.mark.parametrize("value", [0, 1.5, 300, {"uniform": [1.5, 3]}, {"normal": [5, 1]}, {"choice": [0]}], ids=str)
def test_impossible_number_of_objects_is_refused(value):
    with pytest.raises(RecipeError, match="objects_per_episode"):
        tiny({"objects_per_episode": value})

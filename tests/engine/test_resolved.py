"""Objects that span more than a pixel."""

import json
import time

import numpy as np
import pytest
import trimesh
from scipy.ndimage import center_of_mass
from scipy.spatial.transform import Rotation
from support import DARK, assert_same, everything, lone, tiny

import simcore
from simcore.bench.reference.rays import is_shaded
from simcore.engine import closeups
from simcore.engine.simulator import simulator_for

CAN = {"kind": "cylinder", "radius": "0.6 m", "height": "2.2 m"}
WINGED = {
    "kind": "box_wing",
    "length": "1 m",
    "width": "0.8 m",
    "height": "1 m",
    "wing_length": "1 m",
    "wing_width": "0.7 m",
}
SHAPES = {
    "can": CAN,
    "winged": WINGED,
    "dish": {"kind": "fragment", "radius": "1.5 m", "half_angle": "70 deg"},
    "drop": {"kind": "ball_base_cone", "radius": "0.8 m", "height": "1.8 m"},
}
CHIP = 39


def close(shape, distance="10 km", overrides=None, **keys):
    """At 10 km a pixel is 10 cm."""
    ranges = {f"scenes.orbit.observers.{view}.range": distance for view in range(2)}
    sensor = {
        "pixels": [64, 70],
        "aperture": "0.1 m",
        "bands.visible.exposure": "0.1 ms",
        "bands.lwir.exposure": "0.2 ms",
    }
    settings = {
        "output.chip_size": CHIP,
        "model.facets": 128,
        "episodes": 8,
        **{f"sensor.{key}": value for key, value in sensor.items()},
    }
    return lone(shape, ranges | settings | (overrides or {}), **keys)


def irradiance(arrays):
    """Of each pixel of the chips."""
    slope, offset = arrays["sensor/calibration"].T[..., None, None, None]
    return slope * arrays["chips"] + offset


def point_irradiance(arrays):
    ranges = np.linalg.norm(arrays["truth/position"][:, :, None] - arrays["sensor/position"][:, None], axis=-1)
    return arrays["truth/intensity"] / ranges[:, :, :, None] ** 2


@pytest.fixture(scope="module")
def can():
    return simcore.simulate(close(CAN))


@pytest.mark.parametrize("name", SHAPES)
def test_facets_add_up_to_the_point_model_before_the_picture_is_scaled(name, monkeypatch):
    totals, draw = [], closeups._drawn

    def recording(optics, sittings, *rest):
        drawn = draw(optics, sittings, *rest)
        intensity = np.concatenate([portrait.intensity[view, 1, frame] for portrait, view, frame in sittings])
        totals.extend(drawn.light[:, 1].sum(axis=(1, 2)) * 0.1**2 / intensity)
        return drawn

    monkeypatch.setattr(closeups, "_drawn", recording)
    arrays = simcore.simulate(close(SHAPES[name]))
    assert len(totals) == arrays["truth/visible"].size
    # The light curves' own shadows have soft edges, a facet wide.
    np.testing.assert_allclose(totals, 1, atol=0.01 if name in ("can", "drop") else 0.03)
    assert np.median(np.abs(np.subtract(totals, 1))) < 0.01
    flux = irradiance(arrays).sum(axis=(-2, -1))
    np.testing.assert_allclose(flux[:, :, :, 1], point_irradiance(arrays)[:, :, :, 1], rtol=0.01)


def test_flux_and_its_measurement_do_not_jump_where_an_object_becomes_a_point():
    distance = {"log_uniform": ["100 km", "600 km"]}
    arrays = simcore.simulate(
        close(CAN, distance, {"episodes": 40, "sensor.aperture": "0.6 m", "sensor.bands.visible.exposure": "1 us"})
    )
    is_point = arrays["truth/bounds"][..., 0] == arrays["truth/bounds"][..., 2]
    ranges = np.linalg.norm(arrays["truth/position"][:, :, None] - arrays["sensor/position"][:, None], axis=-1)
    np.testing.assert_array_equal(is_point, ranges > np.hypot(1.2, 2.2) * 1e5)
    assert 0.3 < is_point.mean() < 0.7
    expected = point_irradiance(arrays)[:, :, :, 1]
    for found in (
        irradiance(arrays)[:, :, :, 1, :, 14:25, 14:25].sum(axis=(-2, -1)),
        arrays["measured/irradiance"][:, :, :, 1],
    ):
        for chosen in (is_point, ~is_point):
            assert found[chosen].sum() / expected[chosen].sum() == pytest.approx(1, abs=0.005)
    assert (arrays["truth/mask"][:, :, :, 0].sum(axis=(-2, -1))[is_point] == 1).all()
    assert np.abs(arrays["measured/pixel"] - arrays["truth/pixel"]).max() < 0.1


def test_even_body_has_planck_radiance_in_every_inner_pixel_and_soft_edges():
    arrays = simcore.simulate(close(CAN, overrides=DARK, wall="1 m"))
    radiance = irradiance(arrays)[:, 0, :, 1] / 1e-5**2
    expected = 0.8 * 38.50  # Planck's law at 300 K from 8 to 12 µm, in W/(m² sr)
    np.testing.assert_allclose(radiance[..., 17:22, 17:22].mean(axis=(-2, -1)), expected, rtol=0.01)
    assert np.histogram(radiance / expected, 8, (0.1, 0.9))[0].min() > 100


def test_mask_is_where_independent_rays_meet_a_mesh(tmp_path):
    boxes = [((2, 0.5, 0.4), (0, 0, 0)), ((0.4, 1.6, 0.6), (0.7, 0.6, 0.55)), ((0.5, 0.5, 0.9), (-0.7, -0.6, -0.7))]
    mesh = trimesh.util.concatenate([trimesh.creation.box(size).apply_translation(place) for size, place in boxes])
    mesh.export(tmp_path / "odd.stl")
    arrays = simcore.simulate(
        close({"kind": "mesh", "file": tmp_path / "odd.stl", "unit": "m"}, overrides={"model.facets": 32}), range(3)
    )
    corners = mesh.triangles - mesh.centroid
    for episode, view in np.ndindex(3, 2):
        to_body = Rotation.from_quat(arrays["truth/attitude"][episode, 0, 0]).inv() * Rotation.from_quat(
            arrays["sensor/attitude"][episode, view, 0]
        )
        first = arrays["chip_origin"][episode, 0, view, 0] - arrays["truth/pixel"][episode, 0, view, 0]
        row, column = (np.indices((5 * CHIP, 5 * CHIP)).reshape(2, -1) / 5 - 0.4 + first[:, None]) * 0.1
        hits = is_shaded(corners, to_body.apply(np.stack([column, row, 0 * row - 9], axis=1)), to_body.apply([0, 0, 1]))
        cover, mask = hits.reshape(CHIP, 5, CHIP, 5).mean(axis=(1, 3)), arrays["truth/mask"][episode, 0, view, 0, 0]
        assert mask[cover > 0.7].all()
        assert not mask[cover < 0.3].any()
        edges = np.array([row[hits].min(), column[hits].min(), row[hits].max(), column[hits].max()]) / 0.1
        np.testing.assert_allclose(
            arrays["truth/bounds"][episode, 0, view, 0] - np.tile(arrays["truth/pixel"][episode, 0, view, 0], 2),
            edges,
            atol=0.5,
        )


def test_sunlit_side_is_the_bright_one(can):
    sun = np.array([1.0, 0, 0])  # at the March equinox
    toward = Rotation.from_quat(can["sensor/attitude"][:, :, 0].reshape(-1, 4)).inv().apply(sun)[:, 1::-1]
    light, mask = (
        irradiance(can)[:, 0, :, 0, 0].reshape(-1, CHIP, CHIP),
        can["truth/mask"][:, 0, :, 0, 0].reshape(-1, CHIP, CHIP),
    )
    shifts = [np.subtract(center_of_mass(one), center_of_mass(whole)) for one, whole in zip(light, mask, strict=True)]
    assert (np.sum(shifts * toward, axis=1) > 0).all()


def test_chips_frames_and_files_agree_for_objects_larger_than_their_chips(tmp_path):
    crowd = {"objects_per_episode": 3, "release.speed.uniform": ["0.05 m/s", "0.3 m/s"], "output.full_frames": 1}
    recipe = close(
        CAN, overrides=crowd | {"release.min_separation": 0} | {"output.chip_size": 9, "output.shard_episodes": 3}
    )
    with pytest.warns(simcore.BlendingWarning):
        arrays, data = simcore.simulate(recipe, frames=True), simcore.generate(recipe, tmp_path / "data")
    frames = np.pad(arrays.pop("frames"), [(0, 0)] * 4 + [(99, 99)] * 2)
    for episode, place, view, frame in np.argwhere(arrays["truth/visible"]):
        row, column = arrays["chip_origin"][episode, place, view, frame] + 99
        np.testing.assert_array_equal(
            arrays["chips"][episode, place, view, :, frame],
            frames[episode, view, :, frame, row : row + 9, column : column + 9],
        )
    np.testing.assert_array_equal(data.render(5), frames[5, ..., 99:-99, 99:-99])
    np.testing.assert_array_equal(data[4]["truth/mask"], arrays["truth/mask"][4], strict=True)
    stored = everything(data)
    assert_same(
        {name: stored[name] for name in arrays if "imaged" not in name},
        {name: arrays[name] for name in arrays if "imaged" not in name},
    )
    alone = simcore.simulate(recipe, [6])
    np.testing.assert_array_equal(alone["chips"][0], arrays["chips"][6])

    # Cans that overlap hide each other, so no pixel is brighter than one can's surface.
    single = irradiance(simcore.simulate(close(CAN)))[:, :, :, 1].max()
    assert irradiance(arrays)[:, :, :, 1].max() < 1.1 * single
    assert not arrays["truth/mask"][..., 4, 4][np.repeat(arrays["truth/visible"][:, :, :, None], 2, axis=3)].all()

    with pytest.warns(simcore.DatasetWarning, match="a box but no mask"):
        simcore.export(data, "coco", tmp_path / "coco", truth=True)
    boxes = json.loads((tmp_path / "coco" / "annotations.json").read_text())["annotations"]
    assert min(max(box["bbox"][2:]) for box in boxes) > 10
    bare = simcore.generate(simcore.load_recipe(recipe, {"output.truth": "none", "episodes": 1}), tmp_path / "bare")
    with pytest.raises(simcore.DatasetError, match=r"no array truth/bounds. The recipe's output.truth leaves it out"):
        simcore.export(bare, "coco", tmp_path / "boxless")


def test_object_whose_centre_is_off_the_frame_still_reaches_into_it():
    apart = {"release.speed": "0.4 m/s", "episodes": 24, "output.chip_size": 9}
    arrays = simcore.simulate(close(CAN, overrides=apart), frames=True)
    top, left, bottom, right = np.moveaxis(arrays["truth/bounds"][:, 0], -1, 0)
    is_off, has_light = ~arrays["truth/visible"][:, 0], arrays["frames"][:, :, 1].max(axis=(-2, -1)) > 1120
    reaches = (top < 61) & (left < 67) & (bottom > 2) & (right > 2)
    assert (is_off & reaches).sum() > 4
    assert has_light[is_off & reaches].all()


def test_without_chips_a_resolved_object_is_measured_alike(can):
    arrays = simcore.simulate(close(CAN, overrides={"output.chip_size": 0}))
    np.testing.assert_allclose(arrays["measured/irradiance"], can["measured/irradiance"], rtol=1e-4)
    np.testing.assert_allclose(can["measured/irradiance"][:, :, :, 1], point_irradiance(can)[:, :, :, 1], rtol=0.01)


def test_smear_stretches_a_resolved_object_along_its_track():
    moving = {
        "window.start": "0 s",
        "release.speed": "8 m/s",
        "sensor.bands.lwir.exposure": "100 ms",
        "sensor.aperture": "5 mm",
        "window.duration": "0.1 s",
    }
    sharp, smeared = (simcore.simulate(close(CAN, overrides=moving | {"sensor.smear": smear})) for smear in (False, 9))

    def second_moment(arrays):
        light = irradiance(arrays)[:, 0, :, 1, 0]
        return np.sum(light * np.sum((np.indices((CHIP, CHIP)) - CHIP // 2) ** 2, axis=0), axis=(2, 3)) / light.sum(
            axis=(2, 3)
        )

    push = np.stack([sharp[f"truth/parameters/release.{angle}"][:, 0] for angle in ("azimuth", "elevation")], axis=1)
    heading = Rotation.from_euler("ZY", push * [1, -1]).apply([1, 0, 0])
    along = np.sum(
        heading[:, None]
        * Rotation.from_quat(sharp["sensor/attitude"][:, :, 0].reshape(-1, 4)).apply([0, 0, 1]).reshape(8, 2, 3),
        axis=2,
    )
    np.testing.assert_allclose(second_moment(smeared) - second_moment(sharp), 8**2 * (1 - along**2) / 12, atol=0.2)


def test_far_recipe_has_no_mask_and_says_why(stored):
    assert "truth/mask" not in simcore.simulate(tiny(), [0])
    with pytest.raises(simcore.DatasetError, match="more than a pixel"):
        stored.read("truth/mask")


def test_object_that_is_too_close_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(simcore.RecipeError, match=r"objects.it spans 2,5\d\d pixels in episode 0. The limit is 2,048"):
        simcore.generate(close(CAN, "100 m"), tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_slow_scene_shows_progress_within_an_episode_and_stops_there(tmp_path, monkeypatch):
    drawn, told, draw = [], [], closeups._drawn

    def slowly(*arguments):
        drawn.append(time.sleep(0.3))
        return draw(*arguments)

    def progress(what, done, total):
        told.append((what, done, total))
        if what == "exposures":
            raise KeyboardInterrupt

    monkeypatch.setattr(closeups, "_drawn", slowly)
    monkeypatch.setattr("simcore.engine.planning._SAMPLED_PIXELS", 1)
    with pytest.raises(KeyboardInterrupt):
        simcore.generate(close(CAN, overrides={"episodes": 16}), tmp_path, progress)
    assert [what for what, *_ in told] == ["expected bytes", "exposures"]
    assert 0 < told[1][1] < told[1][2] == 16 * 2 * 4
    assert len(drawn) < 16 * 2 * 4 / simulator_for(close(CAN)).instrument.patch_tile(32)

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import KNOWN, SIX_SCENES, degrees_between

from simcore.arrays import Vector
from simcore.physics.attitude import Motion, Quaternion, attitude, coning_terms, to_body


def test_precession_matches_scipy(x64):
    case = KNOWN["attitude/precession"]
    inputs, expected = case["inputs"], np.array(case["value"]["body_to_reference"])
    euler = Rotation.from_euler("ZXZ", inputs["euler_ZXZ_deg"], degrees=True).as_quat().astype(np.float32)[:, None]
    azimuth, elevation = np.radians(inputs["cone_axis_az_el_deg"])
    axis = np.array([[np.cos(elevation) * np.cos(azimuth)], [np.cos(elevation) * np.sin(azimuth)], [np.sin(elevation)]])
    rates = (np.array([inputs[key] / (2 * np.pi)]) for key in ("cone_rate", "spin_rate"))
    motion = Motion(Quaternion(Vector(*euler[:3]), euler[3]), Vector(*axis).single(), *rates)
    times = np.array(inputs["t_s"])[:, None]

    matrices = Rotation.from_quat(np.array(attitude(motion, times))[..., 0].T).as_matrix()
    np.testing.assert_allclose(matrices, expected, atol=1e-6)
    rows = to_body(motion, coning_terms(motion, Vector(*np.eye(3, dtype=np.float32)[:, :, None, None])), times)
    np.testing.assert_allclose(np.array(rows)[..., 0].T, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["heavy_decoy", "light_decoy_1"])
def test_nose_keeps_its_angle_to_the_cone_axis(six_scenes, name):
    which = six_scenes["label"] == SIX_SCENES.classes.index(name)
    azimuth, elevation = (six_scenes[f"truth/parameters/motion.axis_{key}"][which] for key in ("azimuth", "elevation"))
    axis = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)], -1)
    nose = Rotation.from_quat(six_scenes["truth/attitude"][which].reshape(-1, 4)).apply([0, 0, 1]).reshape(120, -1, 3)
    half_angle = six_scenes.get(f"truth/parameters/objects.{name}.motion.half_angle", np.full(which.shape, np.pi / 2))
    assert np.abs(degrees_between(nose, axis[:, None]) - np.degrees(half_angle[which])[:, None]).max() < 1e-3

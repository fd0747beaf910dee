import numpy as np
from scipy.spatial.transform import Rotation

from simcore.arrays import Vector
from simcore.physics.attitude import quaternion
from simcore.sensor.camera import camera_axes


def test_quaternion_matches_scipy(x64):
    half_turns = Rotation.from_rotvec(np.pi * np.eye(3))
    rotations = Rotation.concatenate([Rotation.from_quat(np.random.default_rng(0).normal(size=(200, 4))), half_turns])
    found = np.array(quaternion(*(Vector(*column) for column in rotations.as_matrix().T)))
    np.testing.assert_allclose(np.abs(np.sum(found * rotations.as_quat(), axis=1)), 1, atol=1e-14)


def test_camera_that_looks_straight_down_has_axes(x64):
    axes = camera_axes(*(Vector(*np.array(vector)) for vector in ([7e6, 0, 0], [0, 7e3, 0], [6.5e6, 0, 0])))
    np.testing.assert_allclose(axes, [[0, 0, -1], [0, -1, 0], [-1, 0, 0]], atol=1e-12)


def test_stored_pose_projects_the_stored_position_onto_the_stored_pixel(six_scenes):
    to_camera = Rotation.from_quat(six_scenes["sensor/attitude"][:6].reshape(-1, 4)).inv()
    sensor = six_scenes["sensor/position"][:6]
    x, y, z = to_camera.apply((six_scenes["truth/position"][:6, 2, None] - sensor).reshape(-1, 3)).T
    expected = 512 + 1e5 * np.stack([y / z, x / z], axis=1)
    np.testing.assert_allclose(six_scenes["truth/pixel"][:6, 2].reshape(-1, 2), expected, atol=1e-4)
    sideways, down, _ = to_camera.apply(-sensor.reshape(-1, 3)).T
    assert np.all(down > 0)
    np.testing.assert_allclose(sideways, 0, atol=1e-6)

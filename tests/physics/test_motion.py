from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation
from support import degrees_between, in_body, lone, solar_flux

from simcore import simulate
from simcore.physics.attitude import attitude, precession
from simcore.physics.tumbling import free_rotation
from simcore.space.ephemeris import Epoch

PLATE = {"kind": "plate", "length": "1 m", "width": "2 m"}
RANDOM = np.random.default_rng(0)
TURN = Rotation.random(random_state=1).as_matrix()
BODIES = [
    *((TURN * RANDOM.uniform(1, 2, 3) @ TURN.T, RANDOM.normal(size=3)) for _ in range(6)),
    (np.diag([1.0, 2, 3]), [0.01, 1, 0.01]),  # flips, near the middle axis
    (np.diag([1.0, 1, 2]), [0.5, -0.2, 1]),
    (np.diag([0.02, 1, 1]), [-0.5, 0.7, -1]),
    (np.diag([1.0, 1, 1]), [0.3, -0.4, 0.5]),
    (np.diag([1.0, 2, 3]), [0, 0, -1]),
    (np.diag([1.0, 2, 3]), [0, 0, 0]),
]


@pytest.mark.parametrize(("inertia", "rate"), BODIES)
@pytest.mark.usefixtures("x64")
def test_free_rotation_follows_eulers_equations(inertia, rate):
    def change(_, state):
        turn, omega = state[:9].reshape(3, 3), state[9:]
        return np.append(np.cross(turn, omega), np.linalg.solve(inertia, np.cross(inertia @ omega, omega)))

    times, zero = np.linspace(0, 40, 21), np.zeros(1)
    exact = solve_ivp(change, (0, 40), np.append(np.eye(3), rate), "DOP853", times, rtol=1e-10, atol=1e-12).y[:9]
    steady, frequency, wobble = free_rotation(inertia[None], np.array([rate], float))
    motion = precession(zero + 1, zero + 0.4, zero, zero + 2, zero, steady, 2 * np.pi * frequency)
    found = Rotation.from_quat(
        np.asarray(attitude(motion._replace(wobble=wobble.astype(np.float32)), times[:, None]))[..., 0].T
    )
    errors = (found[0].inv() * found * Rotation.from_matrix(exact.T.reshape(-1, 3, 3)).inv()).magnitude()
    assert errors.max() < 1e-4


def test_tumbling_plate_keeps_its_angular_momentum_and_energy():
    """From stored attitudes alone: a short window early in the flight, and another much later."""
    inertia, states = np.diag([4, 1, 5]), []
    for start in ("0.5 s", "45 s"):
        arrays = simulate(
            lone(
                PLATE,
                {"window.start": start, "window.frame_rate": "100 Hz", "window.duration": "0.04 s"},
                motion={"kind": "torque_free", "rate": "1 rad/s"},
            )
        )
        before, now, after = (Rotation.from_quat(arrays["truth/attitude"][:, 0, frame]) for frame in range(3))
        omega = (before.inv() * after).as_rotvec() / 0.02
        states.append((now.apply(omega @ inertia), np.sum(omega * (omega @ inertia), axis=1), omega))
        np.testing.assert_allclose(
            arrays["truth/projected_area"][:, 0, 0, 1],
            2
            * np.abs(in_body(arrays, arrays["sensor/position"][:, 0, 1] - arrays["truth/position"][:, 0, 1], 1)[:, 2]),
            atol=1e-4,
        )
    np.testing.assert_allclose(states[0][0], states[1][0], atol=2e-3)
    np.testing.assert_allclose(states[0][1], states[1][1], rtol=1e-3)
    assert np.abs(states[0][2] - states[1][2]).max() > 0.5  # while the rates themselves wander
    np.testing.assert_allclose(np.linalg.norm(states[0][2], axis=1), 1, rtol=0.15)


def test_fixed_attitude_is_given_or_random():
    given = simulate(
        lone(PLATE, motion={"kind": "fixed", "azimuth": "30 deg", "elevation": "20 deg", "roll": "50 deg"})
    )
    turns = Rotation.from_quat(given["truth/attitude"].reshape(-1, 4))
    assert (turns * Rotation.from_euler("ZYZ", [30, 70, 50], degrees=True).inv()).magnitude().max() < 1e-5
    free = simulate(lone(PLATE))["truth/attitude"][:, 0]
    assert (np.ptp(free, axis=1).max(), np.ptp(free, axis=0).min() > 0.5) == (0, True)


def test_pointing_follows_the_nadir_or_the_sun():
    arrays = simulate(lone(PLATE, motion={"kind": "nadir", "roll": "90 deg"}), [0])
    for frame in (0, 3):
        assert degrees_between(in_body(arrays, -arrays["truth/position"][:, 0, frame], frame), [0, 0, 1]) < 1e-3
        assert degrees_between(in_body(arrays, arrays["truth/velocity"][:, 0, frame], frame), [0, -1, 0]) < 1e-3

    only_sun = {"environment": {"earth_infrared": "0 W/m2", "albedo": 0}}
    recipe = lone(PLATE, only_sun, motion={"kind": "sun"}, initial_temperature="10 K")
    arrays = simulate(recipe, [0])
    to_sun = Epoch(recipe.scenes["orbit"].start).sun(np.array([10.0]))[:, :3] - arrays["truth/position"][:, 0, 0]
    assert degrees_between(in_body(arrays, to_sun), [0, 0, 1]) < 1e-3
    assert arrays["truth/temperature"][0, 0, 0] == pytest.approx(10 + 0.6 * solar_flux(recipe) * 10 / 1600, abs=0.01)


@pytest.mark.parametrize(("wall", "orbits"), [("0.3 mm", 1), ("10 mm", 12)])
def test_settled_start_is_where_many_orbits_lead(wall, orbits):
    """Just after leaving the shadow, where the cycle is far from any balance."""
    keys, place = {"wall": wall, "motion": {"kind": "nadir"}}, {"scenes.orbit.path.true_anomaly": "240 deg"}
    settled = simulate(lone(PLATE, place | {"window.start": "0 s"}, initial_temperature="settled", **keys), [0])
    period = 2 * np.pi * np.sqrt(7e6**3 / 3.986004418e14)
    start = datetime(2025, 3, 20, 12, tzinfo=UTC) - timedelta(seconds=orbits * period)
    flown = simulate(
        lone(PLATE, place | {"window.start": f"{orbits * period} s", "scenes.orbit.start": start}, **keys), [0]
    )
    np.testing.assert_allclose(settled["truth/temperature"], flown["truth/temperature"], atol=1)

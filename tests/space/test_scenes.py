"""The geometry of the six scenes."""

from datetime import UTC, datetime

import numpy as np
import pytest
from astropy.coordinates import EarthLocation
from support import SIX_SCENES, degrees_between, known

from simcore.arrays import Vector
from simcore.bench.reference import sky
from simcore.engine.placement import SIGHT
from simcore.engine.scenes import Stage
from simcore.sensor.camera import Camera, Formation
from simcore.space.earth import is_hidden, sunlit_share
from simcore.space.ephemeris import Epoch
from simcore.space.kepler import propagate
from simcore.space.trajectory import knot_times

POLE = Vector(*np.array([0.0, 0, 1]))


def stage_of(name):
    key = f"scene_{name[5]}"
    return Stage(key, SIX_SCENES.scenes[key], SIX_SCENES.window)


def path_of(stage, times):
    return propagate(stage.knots()[0, :, 0], times)[:, :3, 0]


def geodetic_km(stage, positions):
    """Height does not depend on longitude, so only the pole matters."""
    north = positions @ stage.epoch.pole
    level = np.sqrt(np.sum(positions**2, axis=-1) - north**2)
    return EarthLocation.from_geocentric(level, 0 * level, north, "m").height.to_value("km")


@known("/arc")
def test_arc_joins_two_points_of_the_turning_earth(name, case):
    stage, value, times = stage_of(name), case["value"], np.arange(0, case["inputs"]["duration_s"] + 0.1, 0.25)
    window, heights = path_of(stage, np.array([85.0, 100])), geodetic_km(stage, path_of(stage, times))
    np.testing.assert_allclose(window / 1e3, value["gcrs_position_85_100_km"], atol=0.001, rtol=0)
    np.testing.assert_allclose(geodetic_km(stage, window), value["altitude_85_100_km"], atol=0.001)
    assert (heights.max(), times[heights.argmax()]) == pytest.approx(
        (value["apogee_km"], value["apogee_time_s"]), abs=0.5
    )
    assert heights[[0, -1]] == pytest.approx(0, abs=1e-4)


@known(r"scene./sun")
def test_sun_is_where_the_ephemeris_has_it(name, case):
    epoch = stage_of(name).epoch
    sun = epoch.sun(np.zeros(1))[0, :3]
    x, y, z = case["value"]["itrs"]
    below = epoch.ground(np.array([np.arcsin(z)]), np.array([np.arctan2(y, x)]), 0)[:, 0]
    assert degrees_between(sun, case["value"]["gcrs"]) < 1e-5
    assert degrees_between(sun, below) < case["tolerance"]["angle_deg"]
    assert np.linalg.norm(sun) / 149597870700 == pytest.approx(case["value"]["distance_au"])


@known("/lighting")
def test_eclipse_and_penumbra_come_at_the_right_times(name, case):
    stage, value, times = stage_of(name), case["value"], np.arange(0.05, case["inputs"]["duration_s"], 0.1)
    position = path_of(stage, times)
    to_sun = stage.epoch.sun(times)[:, :3] - position
    share = np.asarray(sunlit_share(*(Vector(*part.T).single() for part in (position, to_sun, stage.epoch.pole))))
    lit = share > 0.5
    assert lit[0] == value["sunlit_at_start"]
    assert times[np.flatnonzero(np.diff(lit))] == pytest.approx(value["transitions_s"], abs=0.3)
    assert 0.1 * np.sum((share > 0) & (share < 1)) == pytest.approx(sum(value["penumbra_s"]), abs=0.3)
    assert lit.mean() == pytest.approx(value["fraction_sunlit"], abs=0.001)
    assert share[850:1000].mean() == value["window_fraction_sunlit"]
    assert degrees_between(position[925], to_sun[925]) == pytest.approx(value["window_sun_zenith_deg"], abs=0.1)


@pytest.mark.parametrize("radius", [6.7e6, 4.2e7])
def test_share_in_the_penumbra_matches_cast_rays(radius):
    sun, limb = np.array([1.496e11, 0, 0]), np.arcsin(6.367e6 / radius)
    for angle in limb + np.linspace(-0.008, 0.008, 17):
        position = radius * np.array([-np.cos(angle), np.sin(angle) * 0.6, np.sin(angle) * 0.8])
        share = sunlit_share(Vector(*position).single(), Vector(*sun - position).single(), POLE.single())
        assert share == pytest.approx(sky.sunlit(position, sun, np.array(POLE), 40_000), abs=0.004)


@pytest.mark.parametrize(
    ("y", "z", "hidden"), [(6.37e6, 0, True), (0, 6.37e6, False), (0, 6.35e6, True), (6.38e6, 0, False)]
)
def test_sight_line_is_cut_by_the_ellipsoid(x64, y, z, hidden):
    assert is_hidden(Vector(*np.array([-5e6, y, z])), Vector(*np.array([5e6, y, z])), POLE) == hidden


@known("/observers")
def test_observers_see_released_objects_at_the_right_spacing(name, case):
    stage, times = stage_of(name), np.linspace(85, 100, 151)
    knots = stage.knots()
    state = knots[0, :, 0, 0]
    radial, cross = sky.unit(state[:3]), sky.unit(np.cross(state[:3], state[3:]))
    kicks = np.array(case["inputs"]["separations_at_t0_radial_along_cross_m_s"]) @ [
        radial,
        np.cross(cross, radial),
        cross,
    ]
    objects = propagate((state + np.pad(kicks, ((0, 0), (3, 0)))).T, knot_times(100))
    formation = Formation(
        objects[..., None], knots[:, :, 1:], knots[:, :, 0], stage.epoch.pole[:, None], np.zeros((len(kicks), 1))
    )
    seen = SIGHT(formation, Camera(1024.0, 1024.0, 1e5), times)

    lines, pixels = np.asarray(seen.position)[0, 0] - np.asarray(seen.sensor_position)[0], np.asarray(seen.pixel)[0]
    stereo = degrees_between(*lines)
    assert [stereo.min(), stereo.max()] == pytest.approx(case["value"]["stereo_deg"], abs=0.1)
    for line, pixel, expected in zip(lines, pixels.swapaxes(0, 1), case["value"]["observers"], strict=True):
        ranges = np.linalg.norm(line, axis=-1) / 1e3
        assert [ranges.min(), ranges.max()] == pytest.approx(expected["range_km"], abs=0.01)
        assert np.abs(pixel - 512).max() == pytest.approx(expected["max_offset_px"], abs=0.1)
        assert degrees_between(line, stage.sun[9, :3]).min() == pytest.approx(expected["min_sun_angle_deg"], abs=0.1)
    closest = min(observer["min_spacing_px"] for observer in case["value"]["observers"])
    assert np.min(seen.clearance) == pytest.approx(closest, abs=0.1)


def test_start_time_counts_leap_seconds():
    start = datetime(2021, 3, 21, 3, 59, 55, 250_000, tzinfo=UTC)
    assert Epoch(start).tai_nanoseconds == (1616299195 + 37) * 10**9 + 250_000_000

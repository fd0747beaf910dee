import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from skyfield.api import load
from skyfield.elementslib import OsculatingElements
from skyfield.units import Distance, Velocity
from support import known

from simcore.bench.reference.sky import coast
from simcore.geodesy import EARTH_GM
from simcore.space.kepler import lambert, propagate, state_from_elements
from simcore.space.trajectory import interpolate, knot_times

angles = st.floats(0.1, 3)
orbits = st.builds(
    lambda perigee, e, *turns: np.array([perigee / (1 - e), e, *turns])[:, None],
    *(st.floats(6.4e6, 4e7), st.floats(0.001, 0.95), angles, angles, angles, st.floats(0, 6)),
)


@known("lambert/")
def test_lambert_matches_the_textbooks(name, case):
    inputs, duration = case["inputs"], np.array([case["inputs"]["tof_s"]], float)
    state = lambert(*(1e3 * np.array(inputs[key], float)[:, None] for key in ("r1_km", "r2_km")), duration)
    np.testing.assert_allclose(state[3:, 0] / 1e3, case["value"]["v1"], atol=case["tolerance"]["abs"])
    np.testing.assert_allclose(
        propagate(state, duration)[0, 3:, 0] / 1e3, case["value"]["v2"], atol=case["tolerance"]["abs"]
    )


@given(orbits)
def test_skyfield_recovers_the_elements(elements):
    state = state_from_elements(*elements)[:, 0]
    found = OsculatingElements(
        Distance(m=state[:3]), Velocity(km_per_s=state[3:] / 1e3), load.timescale().tt(2000), EARTH_GM / 1e9
    )
    turns = found.inclination, found.longitude_of_ascending_node, found.argument_of_periapsis
    recovered = [found.semi_major_axis.m, found.eccentricity, *(angle.radians for angle in turns)]
    np.testing.assert_allclose(recovered, elements[:5, 0], rtol=1e-6)
    assert np.cos(found.true_anomaly.radians - elements[5, 0]) > 1 - 1e-10


@given(orbits)
def test_propagation_matches_numerical_integration(elements):
    state, times = state_from_elements(*elements), np.linspace(0, 9000, 7)
    expected = coast(state[:, 0], 0, times[-1])(times).T
    np.testing.assert_allclose(propagate(state, times)[..., 0], expected, atol=0.01, rtol=1e-9)


def test_interpolation_is_within_two_millimetres_on_the_fastest_pass(x64):
    state = state_from_elements(*np.array([6.4e8, 0.99, 1, 1, 1, -0.2])[:, None])
    times = np.linspace(0, 300, 1001)
    position, velocity = interpolate(propagate(state, knot_times(300)), times)
    exact = propagate(state, times).swapaxes(0, 1)
    np.testing.assert_allclose(position, exact[:3], atol=2e-3, rtol=0)
    np.testing.assert_allclose(velocity, exact[3:], atol=1e-3, rtol=0)

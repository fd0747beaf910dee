"""Two-body orbits in float64 NumPy. A state is [6, body]: position in m, then velocity in m/s."""

import numpy as np

from simcore.geodesy import EARTH_GM


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def inverse_axis(state: np.ndarray) -> np.ndarray:
    """1 / semi-major axis, which is positive for a body that the Earth holds."""
    return 2 / np.sqrt(_dot(state[:3], state[:3])) - _dot(state[3:], state[3:]) / EARTH_GM


def state_from_elements(
    semi_major_axis: np.ndarray,
    eccentricity: np.ndarray,
    inclination: np.ndarray,
    raan: np.ndarray,
    argument_of_perigee: np.ndarray,
    true_anomaly: np.ndarray,
) -> np.ndarray:
    """The state of classical elements, in m and rad."""
    node = np.stack([np.cos(raan), np.sin(raan), np.zeros_like(raan)])
    summit = np.stack([-node[1] * np.cos(inclination), node[0] * np.cos(inclination), np.sin(inclination)])
    latitude = argument_of_perigee + true_anomaly
    outward = node * np.cos(latitude) + summit * np.sin(latitude)
    forward = summit * np.cos(latitude) - node * np.sin(latitude)
    semi_latus = semi_major_axis * (1 - eccentricity**2)
    closeness = 1 + eccentricity * np.cos(true_anomaly)
    velocity = np.sqrt(EARTH_GM / semi_latus) * (outward * eccentricity * np.sin(true_anomaly) + forward * closeness)
    return np.concatenate([outward * semi_latus / closeness, velocity])


def orbital_period(state: np.ndarray) -> np.ndarray:
    """In s, of bound states."""
    return 2 * np.pi / np.sqrt(EARTH_GM * inverse_axis(state) ** 3)


def least_radius(state: np.ndarray) -> np.ndarray:
    """The perigee's distance from the Earth's centre."""
    momentum = np.cross(state[:3], state[3:], axis=0)
    semi_latus = _dot(momentum, momentum) / EARTH_GM
    return semi_latus / (1 + np.sqrt(np.maximum(1 - semi_latus * inverse_axis(state), 0)))


def companion(states: np.ndarray, range: np.ndarray, azimuth: np.ndarray, elevation: np.ndarray) -> np.ndarray:  # noqa: A002
    """States [time, 6, body] of a point that keeps its place in the local frame of others.

    Azimuth runs from the direction of flight toward the orbit's normal, and elevation from the horizontal upward.
    """
    position, velocity = states[:, :3].swapaxes(0, 1), states[:, 3:].swapaxes(0, 1)
    turning = np.cross(position, velocity, axis=0) / _dot(position, position)
    up, side = (vector / np.sqrt(_dot(vector, vector)) for vector in (position, turning))
    level = np.cross(side, up, axis=0) * np.cos(azimuth) + side * np.sin(azimuth)
    offset = range * (level * np.cos(elevation) + up * np.sin(elevation))
    return states + np.concatenate([offset, np.cross(turning, offset, axis=0)]).swapaxes(0, 1)


def propagate(state: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Bound states after each of `times`, as [time, 6, body], by Lagrange's f and g functions.

    `times` is [time], or [time, body].
    """
    times = times.reshape(len(times), -1)
    position, velocity = state[:3], state[3:]
    radius, axis = np.sqrt(_dot(position, position)), 1 / inverse_axis(state)
    root = np.sqrt(EARTH_GM * axis)
    e_cos, e_sin = 1 - radius / axis, _dot(position, velocity) / root
    first = np.arctan2(e_sin, e_cos)
    mean_motion = root / (axis * axis)
    swept = _eccentric_anomaly(first - e_sin + mean_motion * times, np.hypot(e_cos, e_sin)) - first

    sine, versine = np.sin(swept), 1 - np.cos(swept)
    new_radius = radius + axis * (e_cos * versine + e_sin * sine)
    f, g = 1 - axis / radius * versine, times - (swept - sine) / mean_motion
    f_rate, g_rate = -root / (radius * new_radius) * sine, 1 - axis / new_radius * versine
    return np.concatenate(
        [f[:, None] * position + g[:, None] * velocity, f_rate[:, None] * position + g_rate[:, None] * velocity], axis=1
    )


def _eccentric_anomaly(mean: np.ndarray, eccentricity: np.ndarray) -> np.ndarray:
    """Kepler's equation by Halley's method. Each element stops by itself, so its neighbours change no bit."""
    anomaly = mean + 0.85 * eccentricity * np.sign(np.sin(mean))
    moving = np.ones(anomaly.shape, bool)
    for _ in range(50):
        e_sin, slope = eccentricity * np.sin(anomaly), 1 - eccentricity * np.cos(anomaly)
        miss = anomaly - e_sin - mean
        change = miss / (slope - 0.5 * miss * e_sin / slope) * moving
        anomaly = anomaly - change
        moving = np.abs(change) > 1e-7  # convergence is cubic, so what remains is below rounding
        if not moving.any():
            break
    return anomaly


def lambert(origin: np.ndarray, destination: np.ndarray, duration: np.ndarray) -> np.ndarray:
    """The state at `origin` of the short-way ellipse that reaches `destination` after `duration`.

    NaN where no ellipse does. The time of flight rises with the eccentric anomaly swept, which is bisected.
    """
    first, last = np.sqrt(_dot(origin, origin)), np.sqrt(_dot(destination, destination))
    span = np.sqrt(np.maximum(first * last + _dot(origin, destination), 0))
    least = 1e-3
    low, high = np.full(first.shape, least), np.full(first.shape, 2 * np.pi)
    for _ in range(54):
        swept = (low + high) / 2
        y = first + last - np.sqrt(2) * span * np.cos(swept / 2)
        axis = y / (2 * np.sin(swept / 2) ** 2)
        too_quick = axis * np.sqrt(axis) * (swept - np.sin(swept)) + span * np.sqrt(y) < np.sqrt(EARTH_GM) * duration
        low, high = np.where(too_quick, swept, low), np.where(too_quick, high, swept)
    g = np.where((low > least) & (span > 1e-6 * first), span * np.sqrt(y / EARTH_GM), np.nan)
    return np.concatenate([origin, (destination - (1 - y / first) * origin) / g])

"""Trajectories as states at evenly spaced knots, which kernels interpolate at any time."""

import math

import jax.numpy as jnp
import numpy as np

from simcore.arrays import Array, Vector, rows

KNOT_SPACING = 10.0  # s; cubic interpolation is then within 2 mm and 1 mm/s on any orbit of the Earth


def knot_times(end: float) -> np.ndarray:
    """Knots from 0 to at least one spacing past `end`."""
    return np.arange(math.ceil(end / KNOT_SPACING) + 2) * KNOT_SPACING


def interpolate(knots: Array, times: Array) -> tuple[Vector, Vector]:
    """Position and velocity, each [time, ...], from float64 knots [knot, 6, ...], by Hermite's cubic."""
    index = jnp.clip((times / KNOT_SPACING).astype(jnp.int32), 0, len(knots) - 2)
    share = (times / KNOT_SPACING - index.astype(times.dtype)).reshape(-1, *[1] * (knots.ndim - 2))
    positions, velocities = [], []
    for axis in range(3):
        first, last = rows(knots[:, axis], index), rows(knots[:, axis], index + 1)
        leaving, arriving = rows(knots[:, 3 + axis], index), rows(knots[:, 3 + axis], index + 1)
        mean = (last - first) / KNOT_SPACING
        square, cube = 3 * mean - 2 * leaving - arriving, leaving + arriving - 2 * mean
        positions.append(first + KNOT_SPACING * share * (leaving + share * (square + share * cube)))
        velocities.append(leaving + share * (2 * square + 3 * share * cube))
    return Vector(*positions), Vector(*velocities)


def closest_approach(apart: np.ndarray, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The least distance in m between two times, and the fastest that its direction may turn in rad/s, on the host.

    `apart` holds differences of knots as [knot, 6, body, episode]. The results are over all bodies, by episode.
    """
    times = np.arange(len(apart))[:, None, None] * KNOT_SPACING
    earliest, latest = np.maximum(start - times, -KNOT_SPACING / 2), np.minimum(end - times, KNOT_SPACING / 2)
    offset, velocity = np.split(apart.swapaxes(0, 1), 2)
    squared_speed = np.sum(velocity**2, axis=0)
    delay = np.clip(-np.sum(offset * velocity, axis=0) / np.maximum(squared_speed, 1e-30), earliest, latest)
    # Between knots two bodies move apart in nearly straight lines, which the factor allows for.
    distance = np.where(earliest <= latest, 0.999 * np.linalg.norm(offset + delay * velocity, axis=0), np.inf)
    return distance.min(axis=(0, 1)), np.max(np.sqrt(squared_speed) / np.maximum(distance, 1), axis=(0, 1))

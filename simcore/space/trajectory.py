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

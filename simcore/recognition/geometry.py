"""Where an object is and how it moves, from its pixels and the sensor's own reports (Eqs. 38 and 39).

Vectors have x, y and z on the first axis, in GCRS and float64.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

_LEAST_PARALLAX = np.radians(0.01)  # rays nearer to parallel than this give no range
_J2000 = 946_728_000  # s after 1970


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def length(vector: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vector, vector))


def _cross(first: Sequence[np.ndarray] | np.ndarray, second: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    return np.stack([first[i - 2] * second[i - 1] - first[i - 1] * second[i - 2] for i in range(3)])


def sight_lines(pixel: np.ndarray, attitude: np.ndarray, pixels: Sequence[int], focal_length: float) -> np.ndarray:
    """Unit rays [xyz, ...] from (row, col) [..., 2] and quaternions [..., 4]. The focal length is in pixels."""
    row, column = np.moveaxis(pixel, -1, 0).astype(float)
    ray = np.stack([column - pixels[1] / 2, row - pixels[0] / 2, np.full_like(row, focal_length)])
    *axis, scalar = np.ascontiguousarray(np.moveaxis(attitude, -1, 0))
    turned = ray + 2 * _cross(axis, _cross(axis, ray) + scalar * ray)
    return turned / length(ray)


def triangulate(observers: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Eq. 38: the point [xyz, ..., frame] nearest to the rays [xyz, ..., view, frame], by least squares.

    Rays of NaN are left out. The point is NaN where fewer than two are left, or they are parallel.
    """
    seen = ~np.isnan(rays[0])
    rays, origin = np.where(seen, rays, 0), observers[..., 0, :]
    offsets = (observers - origin[..., None, :]) * seen
    across = (offsets - rays * dot(rays, offsets)).sum(axis=-2)
    count = seen.sum(axis=-2)
    normal = [[count * (i == j) - (rays[i] * rays[j]).sum(axis=-2) for j in range(3)] for i in range(3)]
    inverse = [_cross(normal[i - 2], normal[i - 1]) for i in range(3)]
    determinant = dot(np.stack(normal[0]), inverse[0])  # 2 sin² of the angle, for two rays
    determinant[determinant < 2 * _LEAST_PARALLAX**2] = np.nan
    return origin + np.stack([dot(row, across) for row in inverse]) / determinant


def velocity(position: np.ndarray, frame_rate: float, span: float = 3.0) -> np.ndarray:
    """Eq. 39 as the slope of a parabola fitted over `span` seconds, along the last axis. NaN spreads that far."""
    frames = np.arange(position.shape[-1])
    steps = np.arange(min(max(round(span * frame_rate) | 1, 3), len(frames)))
    first = np.clip(frames - len(steps) // 2, 0, len(frames) - len(steps))
    _, linear, square = np.linalg.pinv(np.vander(steps, 3, increasing=True))
    weights = frame_rate * (linear[:, None] + 2 * square[:, None] * (frames - first))
    return reduce(np.add, ((position[..., first + step] - position) * weights[step] for step in steps))


def sun_direction(seconds: np.ndarray) -> np.ndarray:
    """The unit vector to the Sun at a time since 1970, within 0.1°: the Earth's mean orbit, to first order."""
    days = (seconds - _J2000) / 86400
    anomaly = np.radians(357.528 + 0.9856003 * days)
    longitude = anomaly + np.radians(282.94 + 1.915 * np.sin(anomaly))
    tilt = np.radians(23.439)
    return np.stack([np.cos(longitude), np.cos(tilt) * np.sin(longitude), np.sin(tilt) * np.sin(longitude)])


def fill_gaps(series: np.ndarray) -> np.ndarray:
    """NaN replaced by interpolation along the last axis, and by the nearest value at the ends. All NaN stays so."""
    missing = np.isnan(series)
    gapped = np.argwhere(missing.any(axis=-1) & ~missing.all(axis=-1))
    filled, frames = series.copy() if len(gapped) else series, np.arange(series.shape[-1])
    for index in map(tuple, gapped):
        filled[index] = np.interp(frames, frames[~missing[index]], series[index][~missing[index]])
    return filled

"""Tables over all directions: a square grid on the unfolded octahedron.

It is drawn on the square roots of x, y and z, which makes it finest across the three planes of the axes. A model's
booms and panels line up there, and hide each other within a fraction of a degree.
"""

from typing import Any

import numpy as np

from simcore.arrays import Vector

SIDE = 57  # points; they are from 0.1° to 10° apart
EARTH_SIDE = 33
EARTH_SIZES = 8  # sines of the Earth's angular radius, at the middles of even steps from 0 to 1
SCALE = 2**13  # of the tables' whole numbers


def grid_directions(side: int) -> np.ndarray:
    """[side², xyz]"""
    u, v = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij"))
    z = 1 - np.abs(u) - np.abs(v)
    points = np.stack([*_folded(u, v, z, np), z], axis=1)
    points *= np.abs(points)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def grid_position(direction: Vector, side: int) -> tuple[Any, Any]:
    """Where a direction lies on the grid, from 0 to side − 1 along each axis."""
    library = direction.x.__array_namespace__()
    root = direction.map(lambda part: library.copysign(library.sqrt(abs(part)), part))
    x, y, z = root * (1 / (library.abs(root.x) + library.abs(root.y) + library.abs(root.z)))
    u, v = _folded(x, y, z, library)
    return (u + 1) * ((side - 1) / 2), (v + 1) * ((side - 1) / 2)


def _folded(u: Any, v: Any, z: Any, library: Any) -> tuple[Any, Any]:
    """The lower half goes to the square's corners, and back."""
    outer = library.copysign(1 - abs(v), u), library.copysign(1 - abs(u), v)
    return library.where(z < 0, outer[0], u), library.where(z < 0, outer[1], v)


def solid_angles(directions: np.ndarray) -> np.ndarray:
    """Of each point of `grid_directions`. Those on a plane of the axes have none, so the square's edges may repeat."""
    roots = np.sqrt(np.abs(directions))
    weights = roots.prod(axis=1) * roots.sum(axis=1) ** 3
    return weights * (4 * np.pi / weights.sum())


def spiral(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Shares of the area and azimuths of points that lie evenly on a sphere or a cap."""
    return (np.arange(count) + 0.5) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))


def even_directions(count: int) -> np.ndarray:
    """[count, xyz]"""
    share, azimuth = spiral(count)
    level = 2 * np.sqrt(share * (1 - share))
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), 1 - 2 * share], axis=1)

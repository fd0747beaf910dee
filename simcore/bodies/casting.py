"""Ray casts against a whole mesh: which of its sides lie open, and how much of each facet shows in each direction."""

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

from simcore.bodies import directions as tables
from simcore.bodies.surfaces import Shadows

_OPENNESS_RAYS = 48
_RAYS = 12_000  # for each direction, shared out by area
_LEAST_RAYS = 4  # of a facet
_BATCH = 500_000


class Caster:
    """For triangles within the unit sphere."""

    def __init__(self, corners: np.ndarray) -> None:
        self._scene = EmbreeScene()
        TriangleMesh(self._scene, corners.astype(np.float32))

    def shows(self, points: np.ndarray, owner: np.ndarray, directions: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """[direction, point]: where `asked`, whether the point's own triangle is the first that a ray from there meets.

        Of two triangles that lie in each other one is met, so their area counts once.
        """
        result, step = np.zeros(asked.shape, bool), max(_BATCH // max(len(points), 1), 1)
        points, directions = points.astype(np.float32), directions.astype(np.float32)
        for first in range(0, len(directions), step):
            way, point = np.nonzero(asked[first : first + step])
            toward = directions[first + way]
            met = self._scene.run(points[point] + 2.1 * toward, -toward)
            result[first + way, point] = (met == owner[point]) | (met < 0)  # a grazing ray can slip past a sliver
        return result

    def is_repeated(self, points: np.ndarray, normal: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """Whether another triangle lies at each point, and is met instead of the point's own."""
        met = self._scene.run((points + 1e-5 * normal).astype(np.float32), -normal.astype(np.float32))
        return (met != owner) & (met >= 0)

    def openness(self, centre: np.ndarray, normal: np.ndarray, owner: np.ndarray) -> np.ndarray:
        """[front and back, triangle]: about how much of its sky each side sees."""
        shares, directions = [], tables.even_directions(_OPENNESS_RAYS)
        for part in np.array_split(np.arange(len(centre)), 1 + len(centre) // 100_000):
            cosine = directions @ normal[part].T
            seen = cosine * self.shows(centre[part], owner[part], directions, np.abs(cosine) > 0.05)
            shares.append(np.maximum([seen, -seen], 0).mean(axis=1) * 4)
        return np.hstack(shares)


def points_in(corners: np.ndarray) -> np.ndarray:
    """A point in each triangle. Those of a triangle that is given several times in a row lie evenly over it."""
    u, v = np.arange(len(corners)) * np.array([[0.7548776662], [0.5698402910]]) % 1  # an even sequence in the square
    return np.einsum("cp,pcx->px", np.stack([1 - np.sqrt(u), np.sqrt(u) * (1 - v), np.sqrt(u) * v]), corners)


def samples_of(
    groups: list[np.ndarray], corners: np.ndarray, area: np.ndarray, normal: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Points spread evenly over each group and the ways that it faces, their triangles, and each group's count."""
    counts = np.maximum([round(_RAYS * area[members].sum() / area.sum()) for members in groups], _LEAST_RAYS)
    chosen, facing = [], np.rint(1.5 * normal) @ [25, 5, 1]
    for group, count in zip(groups, counts, strict=True):
        members = group[np.argsort(facing[group], kind="stable")]
        reached = np.cumsum(area[members])
        chosen.append(members[reached.searchsorted((np.arange(count) + 0.5) / count * reached[-1])])
    triangle = np.concatenate(chosen)
    return 0.94 * points_in(corners[triangle]) + 0.06 * corners[triangle].mean(axis=1), triangle, counts


def shadows(shown: np.ndarray, normal: np.ndarray) -> Shadows:
    """The tables, from the share of each normal's area that shows, as [direction, normal]."""
    grid = tables.grid_directions(tables.SIDE)
    weights, bare = tables.solid_angles(grid) / np.pi, np.maximum(grid @ normal.T, 0)
    apart = np.arccos(np.clip(tables.grid_directions(tables.EARTH_SIDE) @ grid.T, -1, 1))
    earth = []
    for sin_radius in (np.arange(tables.EARTH_SIZES) + 0.5) / tables.EARTH_SIZES:
        disc = np.clip((np.arcsin(sin_radius) - apart) / 0.15 + 0.5, 0, 1) * weights
        doubt = 0.01 * sin_radius**2  # where a facet hardly sees the Earth, the ratio says nothing
        earth.append(np.minimum((disc @ shown + doubt) / (disc @ bare + doubt), 3.9))
    blocked = np.clip(1 - np.linalg.norm(normal, axis=1) + weights @ (bare - shown), 0, 1)
    hidden, seen = (np.rint(tables.SCALE * table).astype(np.int16) for table in (bare - shown, np.concatenate(earth)))
    return Shadows(hidden, seen, blocked.astype(np.float32)[:, None])

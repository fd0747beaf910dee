"""Rays through the material of a mesh, which may be open, hollow, or made of solids that touch and overlap."""

from typing import NamedTuple

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene

# Lengths are in radii of the mesh. Every face moves outward by the swell, so that solids that touch overlap.
_SWELL = 1e-5
SHORTEST = 1e-6  # what Embree's float32 tells apart
_MOST_CROSSINGS = 32
PARALLEL = 0.9  # the least cosine between faces that count as parallel


class Chords(NamedTuple):
    """Where rays leave the material."""

    length: np.ndarray  # infinite for a ray that leaves through a hole
    cosine: np.ndarray  # between the ray and the normal where it leaves
    piece: np.ndarray  # the kept triangle there; −1 for a hole, or for a cavity that is shut in


class Solid:
    """Triangles within the unit sphere, with their outward normals. The first `kept` are open, and the rest shut in.

    A sheet has no inside, and a triangle is exposed if its centre sees the sky.
    """

    def __init__(
        self, corners: np.ndarray, normal: np.ndarray, kept: int, is_sheet: np.ndarray, is_exposed: np.ndarray
    ) -> None:
        self._kept, self._normal, self._is_sheet, self._is_exposed = kept, normal, is_sheet, is_exposed
        self._level = np.vecdot(normal, corners[:, 0])
        swollen = corners + _SWELL * normal[:, None]
        self._scene, self._pieces = _scene_of(swollen[:kept]), np.append(np.arange(kept), -1)  # a miss is the last
        # A triangle that is shut in only because it repeats an open one is no surface of its own.
        inner = kept + np.flatnonzero(self._lying_at(corners[kept:].mean(axis=1), normal[kept:]) < 0)
        if len(inner):
            self._pieces = np.insert(self._pieces, kept, inner)
            self._scene = _scene_of(swollen[self._pieces[:-1]])
        # This is the volume only where the mesh is closed and its solids do not overlap.
        self.volume = float(np.linalg.det(corners[self._pieces[:-1]]) @ ~is_sheet[self._pieces[:-1]]) / 6

    def chords(self, points: np.ndarray, directions: np.ndarray) -> Chords:
        """From points on the surface, along directions that lead inward."""
        found = Chords(np.full(len(points), np.inf), np.ones(len(points)), np.full(len(points), -1))
        rays, reached = np.arange(len(points)), points
        for _ in range(_MOST_CROSSINGS):
            rays, piece, cosine, reached = self._cross(rays, reached, directions)
            is_end, leaving = self._is_sheet[piece], np.flatnonzero(cosine > 0)
            is_end[leaving] |= ~self._leaves_more(reached[leaving], piece[leaving])
            ray, end = rays[is_end], piece[is_end]
            length = (self._level[end] - np.vecdot(self._normal[end], points[ray])) / cosine[is_end]
            found.length[ray], found.cosine[ray] = np.clip(length, SHORTEST, 2), np.abs(cosine[is_end])
            found.piece[ray] = np.where(end < self._kept, end, -1)
            rays, reached = rays[~is_end], reached[~is_end]
            if not len(rays):
                break
        return found

    def is_buried(self, points: np.ndarray, piece: np.ndarray) -> np.ndarray:
        """Whether points of these triangles lie inside another solid, or under a triangle that repeats their own."""
        topmost = self._lying_at(points, self._normal[piece])
        is_covered = (topmost >= 0) & (topmost < self._kept) & (topmost != piece)
        return is_covered | self.is_enclosed(points, piece)

    def is_enclosed(self, points: np.ndarray, piece: np.ndarray) -> np.ndarray:
        """Whether points of these triangles lie inside another solid."""
        return self._leaves_more(points + (_SWELL + SHORTEST) * self._normal[piece], piece)

    def _lying_at(self, points: np.ndarray, normal: np.ndarray) -> np.ndarray:
        """The triangle that holds each point and faces the same way, or −1."""
        piece = self._first_met(points + 1.5 * _SWELL * normal, -normal)
        is_near = np.abs(self._level[piece] - np.vecdot(self._normal[piece], points)) < _SWELL / 2
        return np.where(is_near & (np.vecdot(self._normal[piece], normal) > 0.99), piece, -1)

    def _leaves_more(self, points: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Whether a ray along the normal, from just outside its own triangle, leaves more solids than it enters."""
        rays, directions, count = np.arange(len(points)), self._normal[own], np.zeros(len(points))
        for crossing in range(_MOST_CROSSINGS):
            rays, piece, cosine, points = self._cross(rays, points, directions)
            count[rays] += np.sign(cosine) * ~self._is_sheet[piece]
            if crossing == 0:  # a leak in a body farther on must not bury what plainly lies in the open
                goes_on = (cosine > 0) | ~self._is_exposed[own[rays]]
                rays, points = rays[goes_on], points[goes_on]
            if not len(rays):
                break
        return count > 0

    def _cross(self, rays: np.ndarray, points: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, ...]:
        """The rays that meet a triangle, that triangle, the cosine to its normal, and a point just beyond it."""
        piece = self._first_met(points, directions[rays])
        rays, points, piece = rays[piece >= 0], points[piece >= 0], piece[piece >= 0]
        normal, toward = self._normal[piece], directions[rays]
        cosine = np.vecdot(normal, toward)
        cosine = np.copysign(np.maximum(np.abs(cosine), 1e-9), cosine)
        distance = np.clip((self._level[piece] + _SWELL - np.vecdot(normal, points)) / cosine, 0, 2)
        return rays, piece, cosine, points + distance[:, None] * toward + SHORTEST * np.sign(cosine)[:, None] * normal

    def _first_met(self, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return self._pieces[self._scene.run(points.astype(np.float32), directions.astype(np.float32))]


def _scene_of(corners: np.ndarray) -> EmbreeScene:
    scene = EmbreeScene(robust=True)  # no ray slips between two triangles
    TriangleMesh(scene, corners.astype(np.float32))
    return scene

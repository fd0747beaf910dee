"""What the readers of all formats share."""

import json
from typing import NamedTuple

import numpy as np
from mapbox_earcut import triangulate_float64

MOST_TRIANGLES = 2_000_000


class MeshFileError(ValueError):
    """A file that cannot be used. The message continues the file's name."""


class Faces(NamedTuple):
    """Triangles that have the same names. Where a recipe gives several of those a material, the first counts."""

    names: tuple[str, ...]
    corners: np.ndarray  # [triangle, 3, xyz]


def text_of(data: bytes) -> str:
    """The text in any form of Unicode. Other bytes become escapes, so that names in a code page stay distinct."""
    return data.decode(json.detect_encoding(data), "backslashreplace")


def check_count(triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise MeshFileError(f"has {triangles:,} triangles or more. The limit is {MOST_TRIANGLES:,}.")


def corners_at(points: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`points[indices]`, where every index must be that of a vertex."""
    if not ((indices >= 0) & (indices < len(points)) & (indices % 1 == 0)).all():
        raise ValueError(f"a face has a corner that is none of its {len(points):,} vertices")
    return points[indices.astype(int)].astype(float)


def triangles_of(polygons: np.ndarray) -> np.ndarray:
    """The triangles of [polygon, corner, xyz]: a fan from the first corner, unless part of it would face backwards."""
    first = np.broadcast_to(polygons[:, :1], polygons[:, 2:].shape)
    fans = np.stack([first, polygons[:, 1:-1], polygons[:, 2:]], axis=2)
    areas = np.cross(polygons[:, 1:-1] - first, polygons[:, 2:] - first)
    normal = areas.sum(axis=1)
    is_concave = (np.vecdot(areas, normal[:, None]) < -1e-9 * np.vecdot(normal, normal)[:, None]).any(axis=1)
    cut = [_clipped(corners, own) for corners, own in zip(polygons[is_concave], normal[is_concave], strict=True)]
    return np.concatenate([fans[~is_concave].reshape(-1, 3, 3), *cut])


def _clipped(polygon: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The triangles of a concave polygon, wound as it is."""
    flat = np.delete(polygon, np.abs(normal).argmax(), axis=1)
    corners = polygon[triangulate_float64(flat, np.array([len(polygon)], np.uint32))].reshape(-1, 3, 3)
    is_reversed = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) @ normal < 0
    return np.where(is_reversed[:, None, None], corners[:, ::-1], corners)

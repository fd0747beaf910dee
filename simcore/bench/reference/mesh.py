"""A body of revolution as facets of even width along its profile."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Mesh(NamedTuple):
    normal: np.ndarray  # [facet, 3]
    area: np.ndarray
    laplacian: sparse.csc_array  # Σⱼ (shared edge / centre distance) (Tⱼ − Tᵢ)


def _outline(kind: str, size: dict[str, float], rings: int) -> np.ndarray:
    """(radius, z) at the edges and middles of the rings, from the tail to the nose."""
    radius = size["radius"]
    if kind == "sphere":
        angle = np.linspace(0, np.pi, 2 * rings + 1)
        return radius * np.stack([np.sin(angle), -np.cos(angle)], axis=1)
    if kind == "ball_base_cone":
        angle = np.linspace(0, np.pi / 2, 2 * (rings * 2 // 3) + 1)
        ball = radius * np.stack([np.sin(angle), -np.cos(angle)], axis=1)
        return np.concatenate([ball, np.linspace(ball[-1], (0, size["height"]), 2 * rings + 2 - len(ball))[1:]])
    if kind == "cone":
        corners = [(0, 0), (radius, 0), (0, size["height"])]
    elif kind == "cylinder":
        corners = [(0, 0), (radius, 0), (radius, size["height"]), (0, size["height"])]
    else:
        tube = size["cylinder_height"]
        corners = [(0, 0), (radius, 0), (radius, tube), (0, tube + size["cone_height"])]
    counts = [len(part) for part in np.array_split(np.arange(rings), len(corners) - 1)]
    lines = [np.linspace(corners[n], corners[n + 1], 2 * count + 1)[1:] for n, count in enumerate(counts)]
    return np.concatenate([[corners[0]], *lines])


def revolve(kind: str, size: dict[str, float], rings: int, segments: int) -> Mesh:
    outline = _outline(kind, size, rings)
    first, middle, last = outline[:-1:2], outline[1::2], outline[2::2]
    chord, halves = np.linalg.norm(last - first, axis=1), 2 * np.linalg.norm(middle - first, axis=1)
    width = (4 * halves - chord) / 3  # Huygens' length of an arc
    sector = 2 * np.pi / segments
    area = sector * width * (first[:, 0] + 4 * middle[:, 0] + last[:, 0]) / 6

    azimuth, along = sector * (np.arange(segments) + 0.5), (last - first) / chord[:, None]
    parts = along[:, 1:] * np.cos(azimuth), along[:, 1:] * np.sin(azimuth), -along[:, :1] * np.ones(segments)

    index = np.arange(rings * segments).reshape(rings, segments)
    one = np.concatenate([index.ravel(), index[:-1].ravel()])
    other = np.concatenate([np.roll(index, 1, axis=1).ravel(), index[1:].ravel()])
    around, across = width / (sector * middle[:, 0]), sector * last[:-1, 0] / ((width[:-1] + width[1:]) / 2)
    links = sparse.coo_array((np.repeat(np.append(around, across), segments), (one, other)), (index.size,) * 2)
    links = links + links.T
    laplacian = (links - sparse.diags_array(links.sum(axis=1))).tocsc()
    return Mesh(np.stack(parts, axis=-1).reshape(-1, 3), np.repeat(area, segments), laplacian)

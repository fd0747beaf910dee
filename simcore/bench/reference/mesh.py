"""A body of revolution as facets of even width along its profile."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Mesh(NamedTuple):
    normal: np.ndarray  # [facet, 3]
    area: np.ndarray
    volume: np.ndarray  # m³ of wall
    laplacian: sparse.csc_array  # Σⱼ (cross-section / centre distance) (Tⱼ − Tᵢ), in m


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


def _edges(kind: str, size: dict[str, float], rings: int) -> tuple[np.ndarray, np.ndarray]:
    """Each ring's outward normal as (radius, z), and the distance along it from the origin to the ring's middle."""
    outline = _outline(kind, size, rings)
    along = outline[2::2] - outline[:-1:2]
    normal = np.stack([along[:, 1], -along[:, 0]], axis=1) / np.linalg.norm(along, axis=1, keepdims=True)
    return normal, np.sum(normal * outline[1::2], axis=1)


def volume_within(kind: str, size: dict[str, float], depth: float) -> float:
    """The volume that lies more than `depth` inside every tangent plane, as a stack of thin discs."""
    normal, distance = _edges(kind, size, 600)
    heights, is_flat = _outline(kind, size, 600)[:, 1], normal[:, 0] < 1e-12
    low, high = heights.min() + depth, heights.max() - depth
    z = low + (high - low) * (np.arange(1000) + 0.5) / 1000
    radius = np.min(((distance - depth) - np.outer(z, normal[:, 1]))[:, ~is_flat] / normal[~is_flat, 0], axis=1)
    return float(np.pi * np.mean(np.maximum(radius, 0) ** 2) * max(high - low, 0))


def _across(kind: str, size: dict[str, float], rings: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each ring inward along its normal: how far the body reaches, the ring there, and whether past the axis."""
    (normal, distance), middle = _edges(kind, size, rings), _outline(kind, size, rings)[1::2]
    planes = np.concatenate([normal, normal * [-1, 1]])
    closing = -normal @ planes.T
    chord = np.where(closing > 1e-9, (np.tile(distance, 2) - middle @ planes.T) / np.maximum(closing, 1e-9), np.inf)
    end = middle - chord.min(axis=1, keepdims=True) * normal
    apart = np.linalg.norm(np.stack([np.abs(end[:, 0]), end[:, 1]], axis=1)[:, None] - middle, axis=2)
    return chord.min(axis=1), apart.argmin(axis=1), end[:, 0] < 0


def revolve(kind: str, size: dict[str, float], wall: float, rings: int, segments: int) -> Mesh:
    outline = _outline(kind, size, rings)
    first, middle, last = outline[:-1:2], outline[1::2], outline[2::2]
    chord, halves = np.linalg.norm(last - first, axis=1), 2 * np.linalg.norm(middle - first, axis=1)
    width = (4 * halves - chord) / 3  # Huygens' length of an arc
    sector = 2 * np.pi / segments
    area = sector * width * (first[:, 0] + 4 * middle[:, 0] + last[:, 0]) / 6

    azimuth, along = sector * (np.arange(segments) + 0.5), (last - first) / chord[:, None]
    parts = along[:, 1:] * np.cos(azimuth), along[:, 1:] * np.sin(azimuth), -along[:, :1] * np.ones(segments)

    # The wall's volume is shared out by the room behind each ring. Where the body is solid, heat also crosses it.
    chord, far, is_past_axis = _across(kind, size, rings)
    thickness = np.minimum(chord / 2, min(wall, size["radius"], np.ptp(outline[:, 1]) / 2))
    thickness *= (volume_within(kind, size, 0) - volume_within(kind, size, wall)) / (segments * area @ thickness)
    through = np.where(chord <= 2.001 * wall, area * thickness / chord**2, 0)  # each end of a chord gives half

    index = np.arange(rings * segments).reshape(rings, segments)
    beyond = np.where(is_past_axis[:, None], np.roll(index, segments // 2, axis=1)[far], index[far])
    one = np.concatenate([index.ravel(), index[:-1].ravel(), index.ravel()])
    other = np.concatenate([np.roll(index, 1, axis=1).ravel(), index[1:].ravel(), beyond.ravel()])
    around = thickness * width / (sector * middle[:, 0])
    along_profile = np.minimum(thickness[:-1], thickness[1:]) * sector * last[:-1, 0] / ((width[:-1] + width[1:]) / 2)
    conductance = np.repeat(np.concatenate([around, along_profile, through]), segments)
    links = sparse.coo_array((conductance, (one, other)), (index.size,) * 2)
    links = links + links.T
    laplacian = (links - sparse.diags_array(links.sum(axis=1))).tocsc()
    areas, volumes = np.repeat([area, area * thickness], segments, axis=1)
    return Mesh(np.stack(parts, axis=-1).reshape(-1, 3), areas, volumes, laplacian)

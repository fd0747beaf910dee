"""Parallel rays against triangles, row by row."""

import numpy as np


def _whole_numbers(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All those from each low up to, but without, its high; and which pair each is from."""
    counts = (np.ceil(high) - np.ceil(low)).astype(int)
    pair = np.repeat(np.arange(len(low)), counts)
    return pair, np.ceil(low)[pair] + np.arange(len(pair)) - (counts.cumsum() - counts)[pair]


def first_hits(corners: np.ndarray, toward: np.ndarray, rays: int) -> tuple[np.ndarray, np.ndarray, float]:
    """For a square of rays from the direction `toward`: the triangle that each meets, where, and a ray's area."""
    toward = toward / np.linalg.norm(toward)
    right = np.cross(toward, [0.3, 0.5, 0.81])  # askew, so that no edge of a box runs along the rays' grid
    axes = np.stack([right / np.linalg.norm(right), np.cross(toward, right) / np.linalg.norm(right), toward])
    turned = corners @ axes.T
    low = turned.min(axis=(0, 1))[:2]
    pitch = (turned.max(axis=(0, 1))[:2] - low) / rays
    flat = (turned[..., :2] - low) / pitch - 0.5
    triangle, row = _whole_numbers(flat[..., 0].min(axis=1), flat[..., 0].max(axis=1))
    # Where each row of rays crosses each edge of its triangles, as a column and as a point.
    start, end = (np.roll(np.concatenate([flat, corners], axis=2), shift, axis=1)[triangle] for shift in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (row[:, None] - start[..., 0]) / (end[..., 0] - start[..., 0])
        crossings = start + share[..., None] * (end - start)
    is_crossed, each = (share >= 0) & (share <= 1), np.arange(len(row))
    left = crossings[each, np.where(is_crossed, crossings[..., 1], np.inf).argmin(axis=1)]
    right = crossings[each, np.where(is_crossed, crossings[..., 1], -np.inf).argmax(axis=1)]
    span, column = _whole_numbers(left[:, 1], right[:, 1])
    left, right, triangle = left[span], right[span], triangle[span]
    points = left[:, 2:] + ((column - left[:, 1]) / (right[:, 1] - left[:, 1]))[:, None] * (right - left)[:, 2:]
    order = np.argsort(-points @ toward)
    nearest = order[np.unique((row[span] * (rays + 1) + column)[order], return_index=True)[1]]
    return triangle[nearest], points[nearest], float(pitch.prod())


def outline_area(corners: np.ndarray, toward: np.ndarray, rays: int = 512) -> float:
    triangle, _, area = first_hits(corners, toward, rays)
    return len(triangle) * area


def is_shaded(corners: np.ndarray, points: np.ndarray, toward: np.ndarray) -> np.ndarray:
    """Whether any triangle lies beyond each point in a direction."""
    shaded = np.zeros(len(points), bool)
    for first, second, third in corners:
        frame = np.column_stack([second - first, third - first, -toward])
        if abs(np.linalg.det(frame)) > 1e-12:
            u, v, distance = np.linalg.inv(frame) @ (points - first).T
            shaded |= (u > 0) & (v > 0) & (u + v < 1) & (distance > 1e-6)
    return shaded

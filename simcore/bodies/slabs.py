"""Groups a mesh's triangles so that the back of a thin slab has the same facets as its front.

Heat then crosses the slab between two facets of one area and one outline. Links between facets that only overlap would
carry it sideways too, far faster than the slab does.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from simcore.bodies.casting import points_in
from simcore.bodies.chords import PARALLEL, Solid
from simcore.bodies.grouping import grouped
from simcore.bodies.pieces import Pieces

_NORMAL_WEIGHT = 3  # facet widths that count as much as a radian between normals
_THICKEST = 1.5  # facet widths
_POINTS, _MOST_POINTS = 1000, 1_000_000  # that measure a facet on the back, and all of them


class Grouping(NamedTuple):
    """A facet is made of patches. A patch is a piece or, on the back of a slab, a point with a share of its piece."""

    facet_of: np.ndarray  # [piece]; on the back of a slab, the facet at the piece's centre
    partner: np.ndarray  # [facet]: the other side of a slab, or −1
    area: np.ndarray
    middle: np.ndarray
    normal: np.ndarray  # the mean, so shorter than 1 where the facet is not flat
    members: list[np.ndarray]  # each facet's patches
    patch_piece: np.ndarray
    patch_corners: np.ndarray
    patch_area: np.ndarray


def grouping_of(pieces: Pieces, solid: Solid, edges: np.ndarray, width: float, budget: int) -> Grouping:
    """Facets about `width` wide, with `budget` sides in all."""
    across, is_front, is_back = _sides(pieces, solid, edges, width)
    own = 2 * pieces.part + pieces.is_double
    behind = np.where(is_front, own[across], -1)
    kinds = own + (own.max() + 1) * (behind + 1)
    costs = 1 + pieces.is_double + is_front * (1 + pieces.is_double[across])
    features = np.hstack([pieces.centre / width, _NORMAL_WEIGHT * pieces.normal])
    is_back &= behind[across] == own

    free, backs = np.flatnonzero(~is_back), np.flatnonzero(is_back)
    groups = [free[group] for group in grouped(features[free], pieces.area[free], kinds[free], costs[free], budget)]
    label = np.empty(len(own), int)
    label[np.concatenate(groups)] = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    label[backs] = len(groups) + label[across[backs]]

    # The two sides are cut into triangles differently, so a piece on the back is shared out among several facets.
    density = min(_POINTS / width**2, _MOST_POINTS / max(pieces.area[backs].sum(), 1e-300))
    counts = np.ceil(density * pieces.area[backs]).astype(int)
    source = np.repeat(backs, counts)
    points = np.where(np.repeat(counts, counts)[:, None] > 1, points_in(pieces.corners[source]), pieces.centre[source])
    met = solid.chords(points, -pieces.normal[source]).piece
    follows = (met >= 0) & (behind[met] == own[source])
    labels = np.concatenate([label[free], np.where(follows, len(groups) + label[met], label[source])])

    used, facet, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    label[backs] = np.where(np.isin(label[backs], used), label[backs], labels[len(free) + np.cumsum(counts) - 1])
    partner, back = np.full(len(used), -1), np.arange(len(groups), len(used))
    partner[back], partner[used[back] - len(groups)] = used[back] - len(groups), back
    order = np.argsort(facet[len(free) :], kind="stable") + len(free)
    members = [free.searchsorted(group) for group in groups] + np.split(order, np.cumsum(sizes[back]))[:-1]
    corners = np.concatenate([pieces.corners[free], np.repeat(points[:, None], 3, axis=1)])
    area = np.concatenate([pieces.area[free], np.repeat(pieces.area[backs] / counts, counts)])
    piece, total = np.concatenate([free, source]), np.bincount(facet, area)
    middle, normal = (
        np.stack([np.bincount(facet, area * axis) / total for axis in vectors.T], axis=1)
        for vectors in (corners.mean(axis=1), pieces.normal[piece])
    )
    return Grouping(used.searchsorted(label), partner, total, middle, normal, members, piece, corners, area)


def _sides(pieces: Pieces, solid: Solid, edges: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each piece: the one across the body, and whether it is on the front or on the back of a slab.

    Of two smooth surfaces that face each other, the larger is the front, however they curve.
    """
    length, cosine, across = solid.chords(pieces.centre, -pieces.normal)
    is_thin = (across >= 0) & (length < _THICKEST * width) & (cosine > PARALLEL) & ~pieces.is_sheet
    unseen = np.flatnonzero(is_thin & ~pieces.is_exposed)
    is_thin[unseen] = ~solid.is_buried(pieces.centre[unseen], unseen)
    is_thin &= is_thin[across]
    one, other = edges // 3
    joins = is_thin[one] & is_thin[other] & (np.vecdot(pieces.normal[one], pieces.normal[other]) > PARALLEL)
    graph = coo_array((np.ones(joins.sum()), (one[joins], other[joins])), shape=(len(across),) * 2)
    surface = connected_components(graph, directed=False)[1]
    rank = np.bincount(surface, pieces.area).argsort(kind="stable").argsort()[surface]
    is_front = is_thin & (rank > rank[across])
    return across, is_front, is_thin & ~is_front & is_front[across]

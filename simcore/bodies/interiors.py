"""How much material there is room for behind each facet of a mesh, and which facets it joins across the body."""

from typing import NamedTuple

import numpy as np

from simcore.bodies.chords import PARALLEL, SHORTEST, Chords, Solid
from simcore.bodies.directions import spiral
from simcore.bodies.grouping import strongest
from simcore.bodies.pieces import Pieces
from simcore.bodies.slabs import Grouping

_RAYS = 16  # from each point
_LEVELS = 16  # equal shares of a facet's area, each with its own depth
_LINKS = 3  # across the body from a facet, at most
_BURIED = 0.002  # the share of the body's volume that faces inside other solids may hold
_NOISE = 0.03  # the most by which the rays can overestimate a closed mesh's volume


class Samples(NamedTuple):
    """Points that lie evenly over each facet in turn."""

    point: np.ndarray
    piece: np.ndarray
    facet: np.ndarray
    area: np.ndarray


def interior_tables(solid: Solid, pieces: Pieces, grouping: Grouping, samples: Samples) -> tuple[np.ndarray, ...]:
    """The fields of `Prepared` from `depth` on."""
    normal, is_slab = pieces.normal[samples.piece], grouping.partner[samples.facet] >= 0
    through = solid.chords(samples.point, -normal)
    is_sheet = pieces.is_sheet[samples.piece]
    is_buried = solid.is_buried(samples.point, samples.piece) & ~is_sheet
    is_backed = ~is_sheet & ~is_buried

    depths = _depths(solid, samples.point, normal)
    is_met = np.isfinite(depths)
    # A ray that runs along a slab into a bulky part must not bring that part's mass to the slab.
    depths[:, is_slab] = np.minimum(depths, 2 * through.length)[:, is_slab]
    room = np.sum(depths, axis=0, where=is_met) / np.maximum(is_met.sum(axis=0), 1)
    # Two faces that lie in each other are sheets, and so is a face with mostly holes behind it.
    room *= is_backed & (through.length > SHORTEST) & (np.isfinite(through.length) | (is_met.mean(axis=0) > 0.5))
    is_facing = np.isfinite(through.length) & (through.cosine > PARALLEL)
    reach = np.where(is_facing, _depth(through, 1), np.max(depths, axis=0, where=is_met, initial=0))
    if (volume := room @ samples.area) and is_buried.any():
        beside = np.bincount(samples.facet, room) / np.maximum(np.bincount(samples.facet, room > 0), 1)
        allowed = np.minimum(_BURIED * volume / samples.area[is_buried].sum(), np.where(beside > 0, beside, np.inf))
        room[is_buried] = reach[is_buried] = allowed[samples.facet[is_buried]]
    if 1 - _NOISE < (excess := solid.volume / max(room @ samples.area, 1e-300)) < 1:
        room *= excess

    # In a slab, the link is area / thickness. Elsewhere, this value makes the slowest mode of a ball and a rod exact.
    joined = np.flatnonzero(is_backed & (through.piece >= 0))
    own, length = samples.facet[joined], through.length[joined]
    other = np.where(is_slab[joined], grouping.partner[own], grouping.facet_of[through.piece[joined]])
    # Between facets that do not line up, a link must not carry heat sideways faster than the material does.
    sideways = np.linalg.norm(np.cross(grouping.middle[other] - grouping.middle[own], normal[joined]), axis=1)
    per_area = np.where(is_slab[joined], 1 / length, 2 * room[joined] / np.maximum(length, sideways) ** 2)
    links = _links(np.stack([own, other]), samples.area[joined] * per_area / 2, length, len(grouping.partner))
    return _levels(room, reach, samples.facet), *links


def _depth(chords: Chords, cosine: float | np.ndarray) -> np.ndarray:
    """How far under its start's face a chord gets while that face is the nearer of the two at its ends.

    A cavity's face has no wall, so a chord that ends there belongs to its start throughout.
    """
    return chords.length * cosine * np.where(chords.piece < 0, 1, chords.cosine / (cosine + chords.cosine))


def _depths(solid: Solid, points: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """[ray, point]: the `_depth` of rays that are spread evenly over all inward directions.

    Their mean is the solid's volume for each unit of area there. The two ends of a chord share all of it between them,
    so by Cauchy's formula for the mean chord, that adds up to the volume of any solid.
    """
    first = np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    second, turn = np.cross(normal, first), np.random.default_rng(0).uniform(0, 2 * np.pi, (len(points), 1))
    depths = []
    for cosine, azimuth in zip(*spiral(_RAYS), strict=True):
        level = np.cos(turn + azimuth) * first + np.sin(turn + azimuth) * second
        depths.append(_depth(solid.chords(points, np.sqrt(1 - cosine**2) * level - cosine * normal), cosine))
    return np.array(depths)


def _levels(room: np.ndarray, reach: np.ndarray, facet: np.ndarray) -> np.ndarray:
    """[level, facet]: depths such that the mean of min(wall, depth) is the shell's volume for each unit of area.

    Behind a point, the share (1 − s/ρ)ⁿ⁻¹ of the area is left at depth s, where ρ is the reach and n = ρ / room. That
    is exact in a slab, a rod, a ball and a cube; and n is from 1 to 3 in any convex body. A room of 0 sets no limit.
    """
    order = np.clip(reach / np.maximum(room, 1e-30), 1 + 1e-9, 3)
    power = order / (order - 1)
    shares = np.linspace(0, 1, _LEVELS + 1)[:, None] ** power
    depth = np.where(room > 0, order * room * (1 - _LEVELS * np.diff(shares, axis=0) / power), np.inf)
    own = np.split(depth, np.cumsum(np.bincount(facet))[:-1], axis=1)
    return np.stack([np.sort(values, axis=None).reshape(_LEVELS, -1).mean(axis=1) for values in own], axis=1)


def _links(pairs: np.ndarray, conductance: np.ndarray, length: np.ndarray, facets: int) -> tuple[np.ndarray, ...]:
    """The opposite facets, the conductances and the thicknesses. Links that are kept make up for those left out."""
    opposite, (kept, moment) = strongest(pairs, np.stack([conductance, conductance * length]), _LINKS, facets)
    wanted = np.bincount(pairs.ravel(), np.tile(conductance * (pairs[0] != pairs[1]), 2), facets)
    gain = np.sqrt(np.minimum(wanted / np.maximum(kept.sum(axis=0), 1e-300), 2))
    return opposite, kept * (gain * gain[opposite]), moment / np.maximum(kept, 1e-300)

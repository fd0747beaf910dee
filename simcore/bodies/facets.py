"""Shapes as facets, with their normals and the neighbours that they conduct heat to."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from simcore.arrays import Array, Vector
from simcore.bodies.shapes import Rings, profile


class Topology(NamedTuple):
    """What all objects of one kind of shape share.

    Facets that point the same way receive the same light and show the same foreshortening, so those are
    computed once for each distinct normal: 36 times on a cylinder of 528 facets.
    """

    normal_of: Int[Array, " facet"]
    members: Int[Array, "member normal"]  # the facets of each normal, padded with facet 0
    is_member: Float[Array, "member normal 1"]  # 0 for the padding
    neighbours: Int[Array, "4 facet"]  # a facet with fewer neighbours lists itself


class Facets(NamedTuple):
    """The surfaces of several objects of one kind of shape."""

    topology: Topology
    normal: Vector  # [normal, object], body frame
    area: Float[Array, "facet object"]  # m²
    contact: Float[Array, "4 facet object"]  # shared edge / distance between centres


def grid(facets: int) -> tuple[int, int]:
    """Rings and segments that make at least `facets` facets.

    With an odd number of segments no two sides turn out of view together, which quarters the error in outline.
    """
    rings = math.ceil(math.sqrt(facets / 2))
    return rings, math.ceil(facets / rings) | 1


def build_facets(kind: str, size: Mapping[str, np.ndarray], facets: int) -> Facets:
    """The facets of one object for each element of the sizes, in float32."""
    ring_count, segments = grid(facets)
    runs = profile(kind, size, ring_count)
    rings = Rings(*(np.concatenate(parts) for parts in zip(*runs, strict=True)))
    # Which runs are discs is a property of the kind, so any size shows it.
    topology, slope, azimuth = _layout(kind, tuple(size), ring_count, segments)

    sector = 2 * np.pi / segments
    around = rings.width / (sector * rings.radius)
    across = sector * rings.rim[:-1] / ((rings.width[:-1] + rings.width[1:]) / 2)
    pole = np.zeros_like(across[:1])
    contact = np.stack([around, around, np.concatenate([pole, across]), np.concatenate([across, pole])])

    outward, forward = rings.outward.astype(np.float32)[slope], rings.forward.astype(np.float32)[slope]
    return Facets(
        topology,
        Vector(outward * np.cos(azimuth), outward * np.sin(azimuth), forward),
        np.repeat((rings.area / segments).astype(np.float32), segments, axis=0),
        np.repeat(contact.astype(np.float32), segments, axis=1),
    )


@cache
def _layout(kind: str, names: tuple[str, ...], rings: int, segments: int) -> tuple[Topology, np.ndarray, np.ndarray]:
    """The topology, and each distinct normal's slope and azimuth."""
    slopes: list[int] = []
    groups: list[np.ndarray] = []
    columns: list[int] = []
    index = np.arange(rings * segments).reshape(rings, segments)
    ring = slope = 0
    for run in profile(kind, {name: np.ones(1) for name in names}, rings):
        for band in np.split(index[ring : ring + len(run.area)], len(run.outward)):
            # All of a disc points one way. Its facets are still grouped by few, to keep the table of members narrow.
            parts = list(band.T) if run.outward.any() else np.array_split(band.ravel(), math.ceil(band.size / rings))
            groups += parts
            slopes += [slope] * len(parts)
            columns += range(len(parts))
            slope += 1
        ring += len(run.area)

    normal_of = np.empty(index.size, np.int32)
    members = np.zeros((max(map(len, groups)), len(groups)), np.int32)
    is_member = np.zeros((*members.shape, 1), np.float32)
    for normal, group in enumerate(groups):
        normal_of[group], members[: len(group), normal], is_member[: len(group), normal] = normal, group, 1
    below, above = np.concatenate([index[:1], index[:-1]]), np.concatenate([index[1:], index[-1:]])
    neighbours = np.stack([np.roll(index, 1, 1), np.roll(index, -1, 1), below, above]).reshape(4, -1).astype(np.int32)
    azimuth = (2 * np.pi / segments * np.array(columns)).astype(np.float32)[:, None]
    return Topology(normal_of, members, is_member, neighbours), np.array(slopes), azimuth

"""Shapes as facets, with their normals and the neighbours that they conduct heat to."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from simcore.arrays import Array, Vector
from simcore.bodies.shapes import CURVED, Rings, profile

# Nearer the axis than this share of the widest radius, facets conduct around it no faster than they do there.
# Their neighbours along the profile hold them anyway, and their full links would only shorten the steps.
_POLAR = 0.2


class Sums(NamedTuple):
    """Which rows of an array add up to each row of a shorter one."""

    terms: Int[Array, "term total"]  # padded with row 0
    counts: Float[Array, "term total 1"]  # 0 for the padding


class Topology(NamedTuple):
    """What all objects of one kind of shape share.

    Facets that point the same way receive the same light and show the same foreshortening, so those are
    computed once for each distinct normal: 35 times on a cylinder of 528 facets.
    """

    normal_of: Int[Array, " facet"] | None  # None where each facet is one normal, and has no neighbours
    gathering: tuple[Sums, ...]  # in turn, from the facets to their normals
    neighbours: Int[Array, "link facet"]  # a facet with fewer neighbours lists itself
    # Where a thin panel is one facet with two sides: the second one's normal, and 1 where there is one.
    back_of: Int[Array, " facet"] | None = None
    has_back: Float[Array, "facet 1"] | None = None


class Facets(NamedTuple):
    """The surfaces of several objects of one kind of shape."""

    topology: Topology
    normal: Vector  # [normal, object], body frame
    area: Float[Array, "facet object"]  # m²
    contact: Float[Array, "link facet object"]  # shared edge / distance between centres
    # Each facet's wall as a share of the body's mean wall, where they differ. `contact` then includes it.
    fill: Float[Array, "facet object"] | None = None

    @property
    def relative_mass(self) -> Array:
        """Each facet's volume of wall over the body's mean wall, in m²."""
        return self.area if self.fill is None else self.area * self.fill


class Interior(NamedTuple):
    """What lies behind the facets of a body whose walls may fill it. Links are mutual, so heat is conserved."""

    wall: Float[np.ndarray, "#facet object"]  # m of wall that there is room for behind each facet
    opposite: Int[np.ndarray, "link facet"]  # the facets across the body; one with fewer lists itself
    conductance: Float[np.ndarray, "link facet object"]  # m: W/K over the conductivity, and 0 unless the walls touch


def grid(facets: int, refinement: int = 1, kind: str = "") -> tuple[int, int]:
    """Rings and segments that make at least `facets` facets, with `refinement` times the usual segments.

    Where the normal turns along the profile too, the rings are refined half as much.
    With an odd number of segments no two sides turn out of view together, which quarters the error in outline.
    """
    rings = math.ceil(math.sqrt(facets / 2))
    segments = refinement * math.ceil(facets / rings) | 1
    rings += rings % 2 * (kind == "cone")  # so that each ring of the base lies under one of the side
    return rings * math.ceil(refinement / 2) if kind in CURVED else rings, segments


def build_facets(kind: str, size: Mapping[str, np.ndarray], facets: int, refinement: int = 1) -> Facets:
    """The facets of one object for each element of the sizes, in float32."""
    ring_count, segments = grid(facets, refinement, kind)
    runs = profile(kind, size, ring_count)
    rings = Rings(*(np.concatenate(parts) for parts in zip(*runs, strict=True)))
    topology, slope, azimuth = _layout(kind, tuple(size), ring_count, segments)

    sector = 2 * np.pi / segments
    around = rings.width * rings.radius / (sector * np.maximum(rings.radius, _POLAR * rings.radius.max(axis=0)) ** 2)
    across = sector * rings.rim[:-1] / (rings.ahead[:-1] + (rings.width - rings.ahead)[1:])
    pole = np.zeros_like(across[:1])
    contact = np.stack([around, around, np.concatenate([pole, across]), np.concatenate([across, pole])])

    return Facets(
        topology,
        _normals(runs, slope, azimuth),
        np.repeat((rings.area / segments).astype(np.float32), segments, axis=0),
        np.repeat(contact.astype(np.float32), segments, axis=1),
    )


def lumped_facets(kind: str, size: Mapping[str, np.ndarray], facets: int, refinement: int = 1) -> Facets:
    """`build_facets` with one facet for all that share a normal, and no links. Without conduction that is exact."""
    ring_count, segments = grid(facets, refinement, kind)
    runs = profile(kind, size, ring_count)
    _, slope, azimuth = _layout(kind, tuple(size), ring_count, segments)
    # The last is split so that the count is round, since shapes of one count share their kernels.
    count = len(slope)
    slope, azimuth = (values[np.minimum(np.arange(count + -count % 7), count - 1)] for values in (slope, azimuth))
    areas = np.concatenate([run.area.reshape(len(run.outward), -1, run.area.shape[1]).sum(axis=1) for run in runs])
    area = (areas / np.bincount(slope[:count])[:, None]).astype(np.float32)[slope]
    area[count - 1 :] /= len(slope) - count + 1
    topology = Topology(None, (), np.empty((0, len(slope)), np.int32))
    return Facets(topology, _normals(runs, slope, azimuth), area, np.empty((0, *area.shape), np.float32))


def evening_rate(facets: Facets) -> float:
    """How fast conduction evens out temperatures that follow the normals, in 1/s for a diffusivity of 1 m²/s."""
    normal = np.stack(facets.normal)[:, facets.topology.normal_of]
    steps = np.sum((normal[:, facets.topology.neighbours] - normal[:, None]) ** 2, axis=0)
    return float(np.max(np.sum(facets.contact * steps, axis=(0, 1)) / (2 * facets.area.sum(axis=0))))


def _normals(runs: list[Rings], slope: np.ndarray, azimuth: np.ndarray) -> Vector:
    outward, forward = (
        np.concatenate(parts, dtype=np.float32)[slope] for parts in zip(*(run[-2:] for run in runs), strict=True)
    )
    return Vector(outward * np.cos(azimuth), outward * np.sin(azimuth), forward)


@cache
def _layout(kind: str, names: tuple[str, ...], rings: int, segments: int) -> tuple[Topology, np.ndarray, np.ndarray]:
    """The topology, and each distinct normal's slope and azimuth. Any size shows which runs are discs."""
    runs = profile(kind, {name: np.ones(1) for name in names}, rings)
    rings_per_slope = [len(run.area) // len(run.outward) for run in runs for _ in run.outward]
    is_disc = np.concatenate([run.outward[:, 0] == 0 for run in runs])
    slope = np.repeat(np.arange(len(is_disc)), rings_per_slope)[:, None]
    distinct, normal_of = np.unique(slope * segments + np.arange(segments) * ~is_disc[slope], return_inverse=True)
    normal_of = normal_of.ravel().astype(np.int32)

    index = np.arange(rings * segments, dtype=np.int32).reshape(rings, segments)
    below, above = np.concatenate([index[:1], index[:-1]]), np.concatenate([index[1:], index[-1:]])
    neighbours = np.stack([np.roll(index, 1, 1), np.roll(index, -1, 1), below, above]).reshape(4, -1)
    azimuth = (2 * np.pi / segments * (distinct % segments)).astype(np.float32)[:, None]
    return Topology(normal_of, gathering_of(normal_of, rings), neighbours), distinct // segments, azimuth


def gathering_of(target: np.ndarray, widest: int) -> tuple[Sums, ...]:
    """Sums of at most `widest` terms, in as many rounds as a disc's many facets need."""
    groups = [np.flatnonzero(target == total) for total in range(target.max() + 1)]
    parts = [part for group in groups for part in np.array_split(group, math.ceil(len(group) / widest))]
    terms = np.zeros((max(map(len, parts)), len(parts)), np.int32)
    counts = np.zeros((*terms.shape, 1), np.float32)
    for total, part in enumerate(parts):
        terms[: len(part), total], counts[: len(part), total] = part, 1
    return (Sums(terms, counts), *(gathering_of(target[terms[0]], widest) if len(parts) > len(groups) else ()))

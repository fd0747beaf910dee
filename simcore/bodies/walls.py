"""Walls inside a closed body: how much of them there is room for, and the heat that crosses where two of them touch.

A wall lies inside the surface, so its volume is the body's less that of the hollow. Where the body is at most two walls
thick it is solid, and a facet conducts to the one across from it through 2 · area · wall / chord². That is area / chord
for a slab, and gives a solid rod and a solid ball their exact difference between the lit and the dark side.
"""

from collections.abc import Mapping

import numpy as np

from simcore.bodies.facets import Facets, Interior, grid
from simcore.bodies.shapes import profile

# W/(m² K). Full sunlight then leaves 0.05 K across a panel, and a better link would only shorten the steps.
_BEST_CONDUCTANCE = 1.4e4
_TOUCHING = 2 * (1 + 1e-6)  # walls in a chord, with a margin for rounding


def revolved_volume(kind: str, size: Mapping[str, np.ndarray], depth: np.ndarray | float) -> np.ndarray:
    """The volume in m³ of all that lies more than `depth` inside a body of revolution."""
    radius = size["radius"]
    inner = np.maximum(radius - depth, 0)
    if kind == "sphere":
        return 4 / 3 * np.pi * inner**3
    if kind == "fragment":  # its share of the sphere that it was cut from
        return 2 / 3 * np.pi * inner**3 * (1 - np.cos(size["half_angle"]))
    if kind == "cylinder":
        return np.pi * inner**2 * np.maximum(size["height"] - 2 * depth, 0)
    nose = size.get("cone_height", size.get("height", radius))
    slant = np.hypot(radius, nose)
    if kind == "ball_base_cone":  # the hollow is a cap and a cone, which meet in a circle of the radius `rim`
        side = nose * radius / slant - depth
        along = np.sqrt(np.maximum(inner**2 - side**2, 0))
        rim = np.maximum(side * nose + along * radius, 0) / slant
        cap = np.maximum(inner + (side * radius - along * nose) / slant, 0)
        return np.pi * (cap**2 * (inner - cap / 3) + rim**3 * nose / radius / 3) * (rim > 0)
    height = np.maximum(nose + size.get("cylinder_height", 0) - depth * (1 + slant / radius), 0)
    rim = np.minimum(inner, height * radius / nose)
    return np.pi * rim**2 * (height - 2 / 3 * rim * nose / radius)


def revolved_wall(kind: str, size: Mapping[str, np.ndarray], wall: np.ndarray) -> np.ndarray:
    """The volume of a body's wall in m³."""
    return revolved_volume(kind, size, 0) - revolved_volume(kind, size, wall)


def conductance_across(area: np.ndarray, own_wall: np.ndarray, chord: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """`Interior.conductance` of facets that have `own_wall` behind them, in a body that was given `wall`."""
    return np.where(chord <= _TOUCHING * wall, 2 * area * own_wall / chord**2, 0)


def revolved_interior(
    kind: str, size: Mapping[str, np.ndarray], wall: np.ndarray, facets: int, refinement: int
) -> Interior:
    """The interior of a closed body of revolution, in which walls may meet along the axis and across it.

    Along the axis, a ring faces the one that is as far from the other end. Across it, a facet faces two others, since
    the number of segments is odd.
    """
    rings, segments = grid(facets, refinement, kind)
    runs = profile(kind, size, rings)
    area, width, radius, outward, forward = (
        np.concatenate([np.broadcast_to(getattr(run, name), run.area.shape) for run in runs])
        for name in ("area", "width", "radius", "outward", "forward")
    )
    rise = width * outward
    height = np.cumsum(rise, axis=0) - rise / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        along = np.abs(height - height[::-1]) / np.maximum(np.abs(forward), np.abs(forward[::-1]))
        along, across = np.where(forward * forward[::-1] < 0, along, np.inf), 2 * radius / outward
    room = np.minimum(np.minimum(along, across) / 2, np.minimum(rise.sum(axis=0) / 2, size["radius"]))
    own = np.minimum(wall, room)
    own *= revolved_wall(kind, size, wall) / np.sum(area * own, axis=0)

    axial = conductance_across(np.minimum(area, area[::-1]), (own + own[::-1]) / 2, along, wall)
    radial = conductance_across(area / 2, own, across, wall)
    index = np.arange(rings * segments, dtype=np.int32).reshape(rings, segments)
    opposite = np.stack([index[::-1], np.roll(index, segments // 2, 1), np.roll(index, -(segments // 2), 1)])
    conductance = np.repeat(np.stack([axial, radial, radial]) / segments, segments, axis=1)
    return Interior(np.repeat(own, segments, axis=0), opposite.reshape(3, -1), conductance)


def with_interior(facets: Facets, interior: Interior, conductivity: np.ndarray) -> tuple[Facets, np.ndarray]:
    """The facets with their own walls and the links across the body, and the mean wall that those are shares of."""
    if len(interior.wall) == 1:
        mean, fill, contact = interior.wall[0], None, facets.contact
    else:
        mean = np.sum(facets.area * interior.wall, axis=0) / facets.area.sum(axis=0, dtype=float)
        fill = (interior.wall / mean).astype(np.float32)
        contact = facets.contact * np.minimum(fill, fill[facets.topology.neighbours])
    topology = facets.topology
    if len(interior.opposite):
        smaller = np.minimum(facets.area, facets.area[interior.opposite])
        across = np.minimum(interior.conductance, _BEST_CONDUCTANCE * smaller / np.maximum(conductivity, 1e-30))
        contact = np.concatenate([contact, across / mean], dtype=np.float32)
        topology = topology._replace(neighbours=np.concatenate([topology.neighbours, interior.opposite]))
    return facets._replace(topology=topology, contact=contact, fill=fill), mean

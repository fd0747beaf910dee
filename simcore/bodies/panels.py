"""Bodies of rectangles that lie along the axes: the plate, the box, and the box with two wings.

Length is along x, width along y and height along z. A plate and the wings face ±z, and the wings reach along ±y.
"""

import math
from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from simcore.arrays import Vector
from simcore.bodies.facets import Facets, Interior, Topology, gathering_of
from simcore.bodies.skins import Skin, quadrilaterals
from simcore.bodies.surfaces import Body, Boxes, sided
from simcore.bodies.walls import conductance_across


class _Cells(NamedTuple):
    """Rectangles on blocks that each span −1 to 1. Block 0 is the box, and ±1 are the wings."""

    block: np.ndarray
    centre: np.ndarray  # [xyz, cell]
    half: np.ndarray
    normal: np.ndarray
    neighbours: np.ndarray  # [4, cell]
    across: np.ndarray  # [4, cell]: the axis along which each edge is crossed
    beyond: np.ndarray  # and that axis in the neighbour


@cache
def _cells(kind: str, facets: int) -> _Cells:
    side = math.ceil(math.sqrt(facets / (6 if kind == "box" else 12)))
    sheets = [(0, axis, sign, np.full(3, side)) for axis in range(3) for sign in (1, -1)]
    if kind == "plate":  # all of it is lit alike, so one facet is exact
        sheets = [(0, 2, 0, np.ones(3, int))]
    if kind == "box_wing":
        sheets += [(wing, 2, 0, np.array([side - side // 4, side + side // 2 + 1, 1])) for wing in (1, -1)]
    cells = []
    for number, axis, sign, counts in sheets:
        flat = np.arange(3) == axis
        for index in product(*map(range, np.where(flat, 1, counts))):
            centre = np.where(flat, sign, (2 * np.array(index) + 1) / counts - 1)
            cells.append((number, centre, ~flat / counts, flat * (sign or 1.0)))
    block, centre, half, normal = (np.array(column).T for column in zip(*cells, strict=True))

    across = np.repeat(np.nonzero(half.T)[1].reshape(-1, 2).T, 2, axis=0)
    neighbours, beyond = np.tile(np.arange(len(block)), (4, 1)), across.copy()
    edges: dict[tuple, tuple[int, int]] = {}
    for (edge, cell), crossed in np.ndenumerate(across):
        middle = centre[:, cell] + (-1) ** edge * half[:, cell] * (np.arange(3) == crossed)
        other_edge, other = edges.setdefault((block[cell], *middle.round(9).tolist()), (edge, cell))
        neighbours[edge, cell], neighbours[other_edge, other] = other, cell
        beyond[edge, cell], beyond[other_edge, other] = across[other_edge, other], crossed
    return _Cells(block, centre, half, normal, neighbours.astype(np.int32), across, beyond)


@cache
def _topology(kind: str, facets: int) -> tuple[Topology, np.ndarray]:
    """With the distinct normals."""
    cells = _cells(kind, facets)
    if kind == "box":
        directions, normal_of = np.unique(cells.normal, axis=1, return_inverse=True)
        normal_of = normal_of.ravel().astype(np.int32)
        return Topology(normal_of, gathering_of(normal_of, 16), cells.neighbours), directions
    is_double = (cells.block != 0) | (kind == "plate")
    return sided(cells.neighbours, is_double), np.hstack([cells.normal, -cells.normal[:, is_double]])


def _rectangles(cells: _Cells, size: Mapping[str, np.ndarray]) -> tuple[np.ndarray, ...]:
    """Half the box's sizes and a wing's, each [xyz, 1, object]; and the cells' centres and half sizes."""
    zero = np.zeros_like(size["length"])
    box = np.stack([size["length"], size["width"], size.get("height", zero)])[:, None] / 2
    wing = np.stack([size.get("wing_width", zero), size.get("wing_length", zero), zero])[:, None] / 2
    extent = np.where(cells.block[:, None] != 0, wing, box)
    centre = cells.centre[..., None] * extent
    centre[1] += cells.block[:, None] * (box + wing)[1]
    return box, wing, centre, cells.half[..., None] * extent


def _areas(cells: _Cells, half: np.ndarray) -> np.ndarray:
    return 4 * np.prod(half + (cells.normal != 0)[..., None], axis=0)


def _moments(kind: str, size: Mapping[str, np.ndarray]) -> np.ndarray:
    """They are exact for any cells, so the fewest serve."""
    cells = _cells(kind, 1)
    *_, centre, half = _rectangles(cells, size)
    area, point, is_wing = _areas(cells, half), np.concatenate([centre, np.ones_like(centre[:1])]), cells.block != 0
    each = area * point[:, None] * point
    each[range(3), range(3)] += area * half**2 / 3
    return np.stack([each[:, :, is_wing == part].sum(axis=2) for part in np.unique(is_wing)])


def panelled_skin(kind: str, size: Mapping[str, np.ndarray], facets: int) -> Skin:
    cells = _cells(kind, facets)
    *_, centre, half = _rectangles(cells, size)
    first, second = np.roll(cells.normal, 1, axis=0), np.abs(np.roll(cells.normal, 2, axis=0))
    signs = np.stack([-first - second, first - second, first + second, second - first])
    return quadrilaterals(np.moveaxis(centre + signs[..., None] * half, -1, 0), np.arange(len(cells.block)))


@cache
def _opposites(kind: str, facets: int) -> np.ndarray:
    """For each cell of the box, the one across from it. A thin panel's cell lists itself."""
    cells = _cells(kind, facets)
    mirrored = np.where(cells.normal != 0, -cells.centre, cells.centre)
    index = {place: cell for cell, place in enumerate(zip(cells.block, *cells.centre.round(9), strict=True))}
    return np.array([index[place] for place in zip(cells.block, *mirrored.round(9), strict=True)], np.int32)


def panelled_interior(kind: str, size: Mapping[str, np.ndarray], wall: np.ndarray, facets: int) -> Interior:
    """The interior of a box, with or without wings. Those are thin panels, which have all of their wall."""
    cells = _cells(kind, facets)
    box, _, _, half = _rectangles(cells, size)
    sides, is_wing = 2 * box[:, 0], cells.block[:, None] != 0
    volume = sides.prod(axis=0) - np.maximum(sides - 2 * wall, 0).prod(axis=0)
    own = volume / (2 * np.sum(sides * np.roll(sides, 1, axis=0), axis=0))
    chord = np.where(is_wing, np.inf, sides[np.abs(cells.normal).argmax(axis=0)])
    conductance = conductance_across(_areas(cells, half), own, chord, wall)
    walls = np.where(is_wing, wall, own) if is_wing.any() else own[None]
    return Interior(walls, _opposites(kind, facets)[None], conductance[None])


def panelled(kind: str, size: Mapping[str, np.ndarray], facets: int) -> Body:
    """Part 0 is the box, and part 1 the wings, whose hinges conduct no heat."""
    cells, zero = _cells(kind, facets), np.zeros_like(size["length"])
    box, wing, centre, half = (values.astype(np.float32) for values in _rectangles(cells, size))
    is_wing, reach = cells.block != 0, (box + wing)[1]
    area = _areas(cells, half)

    own, depth = np.arange(len(area)), half[cells.across, np.arange(len(area))]
    contact = area / (2 * depth) / (depth + half[cells.beyond, cells.neighbours]) * (cells.neighbours != own)[..., None]

    topology, directions = _topology(kind, facets)
    normal = Vector(*(directions[..., None] + zero).astype(np.float32))
    built = Facets(topology, normal, area.astype(np.float32), contact.astype(np.float32))
    body = Body(built, is_wing.astype(int), _moments(kind, size), np.zeros((2, directions.shape[1], 1)))
    if kind != "box_wing":
        return body

    cell = np.concatenate([own, own[is_wing]])
    on_wing = is_wing[cell, None]
    vectors = (centre[:, cell], half[:, cell], np.where(on_wing, box, wing))
    place, extents, blocker = (Vector(*vector.astype(np.float32)) for vector in vectors)
    side = cells.block[cell, None].astype(np.float32)
    return body._replace(shading=Boxes(place, extents, (reach * ~on_wing).astype(np.float32), blocker, side))

"""A mesh file as a body. Its faces are grouped into the budget of facets, while its shadows come from all of them."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np
from platformdirs import user_cache_path

from simcore.arrays import Vector
from simcore.bodies import directions as tables
from simcore.bodies.facets import Facets, Interior
from simcore.bodies.skins import Skin
from simcore.bodies.surfaces import Body, Shadows, sided

_PREPARATION = 4  # raise this with any change to `_prepare`
MOST_FACETS = 8192
_ROUNDING = 1.001  # a slab that is just two walls thick must count as that, though its file rounds its corners


class Prepared(NamedTuple):
    """A mesh within the unit sphere, which is `radius` in the file's unit."""

    radius: np.ndarray
    area: np.ndarray
    part: np.ndarray
    is_double: np.ndarray
    normal: np.ndarray  # [normal, xyz]: the mean over a side, so shorter than 1 where it is not flat
    neighbours: np.ndarray
    contact: np.ndarray
    moments: np.ndarray
    hidden: np.ndarray
    earth: np.ndarray
    blocked: np.ndarray
    corners: np.ndarray  # [3, xyz, triangle]
    facet: np.ndarray  # of each triangle
    depth: np.ndarray  # [level, facet]: how thick a wall can be behind each of equal shares of the facet
    opposite: np.ndarray  # [link, facet]
    conductance: np.ndarray  # of each link across the body, over the conductivity
    thickness: np.ndarray  # of the body along each link

    def skin(self, unit: np.ndarray) -> Skin:
        return Skin(np.multiply.outer((self.radius * unit).astype(np.float32), self.corners), self.facet)

    def body(self, unit: np.ndarray) -> Body:
        """For each object's metres to a unit of the file."""
        size, ones = self.radius * unit, np.ones(len(unit), np.float32)
        normal = Vector(*(self.normal.T[..., None].astype(np.float32) * ones))
        area, contact = (self.area[:, None] * size**2).astype(np.float32), self.contact[..., None].astype(np.float32)
        facets = Facets(sided(self.neighbours, self.is_double), normal, area, contact * ones)
        powers = np.add.outer([2, 2, 2, 1], [2, 2, 2, 1])[..., None]
        spread = np.tile(np.maximum(1 - np.sum(self.normal**2, axis=1, keepdims=True), 0) / 2, (2, 1, 1))
        shading = Shadows(self.hidden, self.earth, self.blocked)
        return Body(facets, self.part, self.moments[..., None] * size**powers, spread, shading)

    def interior(self, unit: np.ndarray, wall: np.ndarray) -> Interior:
        """For each object's metres to a unit of the file, and its nominal wall in m."""
        size = self.radius * unit
        walls, index = np.unique(wall / size, return_inverse=True)
        share = np.zeros((len(self.area), len(walls)), np.float32)
        for depth in self.depth:
            share += np.minimum(1, np.multiply.outer(depth, 1 / walls, dtype=np.float32))
        touch = self.thickness[..., None] <= 2 * _ROUNDING * wall / size
        conductance = np.multiply.outer(self.conductance, size, dtype=np.float32) * touch
        return Interior((share / len(self.depth))[:, index] * wall.astype(np.float32), self.opposite, conductance)


def prepared(path: Path, parts: Sequence[str], facets: int) -> Prepared:
    """Kept in the user's cache folder. The message of a ValueError continues the file's name."""
    key = hashlib.sha256(repr((_PREPARATION, path.suffix.lower(), tuple(parts), facets)).encode() + path.read_bytes())
    kept = user_cache_path("simcore") / "meshes" / f"{key.hexdigest()}.npz"
    with suppress(OSError, KeyError, TypeError, zipfile.BadZipFile), kept.open("rb") as file:
        return Prepared(**np.lib.npyio.NpzFile(file))
    result = _prepare(path, list(parts), min(facets, MOST_FACETS))
    with suppress(OSError):  # without a writable home folder, every run prepares it
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=kept.parent, delete=False) as partial:
            np.savez(partial, **result._asdict())
        Path(partial.name).replace(kept)
    return result


def _prepare(path: Path, parts: list[str], budget: int) -> Prepared:
    from simcore.bodies import casting, grouping, interiors, mesh_files, slabs  # trimesh and SciPy are slow to import
    from simcore.bodies.pieces import pieces_of

    whole, part = mesh_files.read_triangles(path, parts)
    whole = whole - (whole.min(axis=(0, 1)) + whole.max(axis=(0, 1))) / 2
    radius = np.linalg.norm(whole, axis=2).max()
    whole, caster = whole / radius, casting.Caster(whole / radius)
    width = np.sqrt(np.linalg.norm(grouping.area_vectors(whole), axis=1).sum() / budget)
    pieces, solid = pieces_of(whole, part, caster, width / 2)
    edges = grouping.shared_edges(pieces.corners)
    facets = slabs.grouping_of(pieces, solid, edges, width, budget)
    firsts = facets.patch_piece[[members[0] for members in facets.members]]
    has_back = pieces.is_double[firsts]

    points, patch, counts = casting.samples_of(
        facets.members, facets.patch_corners, facets.patch_area, pieces.normal[facets.patch_piece]
    )
    shown, starts, piece = [], np.cumsum(counts) - counts, facets.patch_piece[patch]
    for directions in np.array_split(tables.grid_directions(tables.SIDE), tables.SIDE):
        cosine = directions @ pieces.normal[piece].T
        cosine *= caster.shows(points, pieces.owner[piece], directions, (cosine > 0) | pieces.is_double[piece])
        ahead, behind = np.add.reduceat(np.maximum([cosine, -cosine], 0), starts, axis=2) / counts
        shown.append(np.hstack([ahead, behind[:, has_back]]))
    normals = np.concatenate([facets.normal, -facets.normal[has_back]])
    shadows = casting.shadows(np.concatenate(shown), normals)
    facet = np.repeat(np.arange(len(counts)), counts)
    samples = interiors.Samples(points, piece, facet, (facets.area / counts)[facet])

    ends = np.concatenate([pieces.corners, np.ones((len(pieces.area), 3, 1))], axis=2)
    ends = np.concatenate([ends, ends.sum(axis=1, keepdims=True)], axis=1)
    each = np.einsum("t,tci,tcj->tij", pieces.area / 12, ends, ends)
    moments = np.stack([each[pieces.part == number].sum(axis=0) for number in range(1 + len(parts))])
    conduction = grouping.links(pieces.corners, edges, facets.facet_of, facets.middle, facets.area)
    skin = pieces.corners.transpose(1, 2, 0).astype(np.float32), facets.facet_of
    inside = interiors.interior_tables(solid, pieces, facets, samples)
    rest = (*conduction, moments, *map(np.asarray, shadows), *skin, *inside)
    return Prepared(radius, facets.area, pieces.part[firsts], has_back, normals, *rest)

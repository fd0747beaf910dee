"""A mesh's faces, cut into small triangles that are turned to face the open."""

from typing import NamedTuple

import numpy as np

from simcore.bodies.casting import Caster
from simcore.bodies.chords import Solid
from simcore.bodies.grouping import area_vectors, subdivided

_AGREEMENT = 0.98  # the share of the open area that must be wound one way for the file's winding to be believed


class Pieces(NamedTuple):
    """The triangles of the faces that lie open. Seen from the front, their corners run anticlockwise."""

    corners: np.ndarray  # [piece, 3, xyz]
    centre: np.ndarray
    normal: np.ndarray
    area: np.ndarray
    owner: np.ndarray  # the face in the file
    part: np.ndarray
    is_double: np.ndarray  # whether the back of its face sees any sky
    is_sheet: np.ndarray  # whether that is about as much as the front sees, so that no solid lies behind it
    is_exposed: np.ndarray  # whether its own centre sees any sky


def pieces_of(faces: np.ndarray, part: np.ndarray, caster: Caster, longest: float) -> tuple[Pieces, Solid]:
    """The open pieces, and the solid that they bound together with those that are shut in.

    A face gets the sides that lie open, however it is wound. Only its winding tells a cavity's face from that of a
    component inside the body, so cavities count only in a file whose open faces are all wound alike.
    """
    corners, owner = subdivided(faces, longest)
    vectors, centre = area_vectors(corners), corners.mean(axis=1)
    area = np.linalg.norm(vectors, axis=1)
    normal = vectors / np.maximum(area, 1e-300)[:, None]

    # Sides are judged for a whole face of the file, so that a thin overlap does not cut holes into it.
    openness = caster.openness(centre, normal, owner)
    front, back = (np.bincount(owner, side * area)[owner] for side in openness)
    is_open, is_double = front + back > 0, (front > 0) & (back > 0)
    is_sheet = np.minimum(front, back) > 0.3 * np.maximum(front, back)
    is_reversed = np.where(is_sheet, normal @ [0.28, 0.43, 0.86] < 0, back > front)
    inward, outward = (area[is_open & ~is_sheet & way].sum() for way in (is_reversed, ~is_reversed))
    is_reversed[~is_open] = inward > outward
    is_believed = max(inward, outward) >= _AGREEMENT * (inward + outward)
    corners[is_reversed], normal[is_reversed] = corners[is_reversed, ::-1], -normal[is_reversed]

    whole = Pieces(corners, centre, normal, area, owner, part[owner], is_double, is_sheet, openness.sum(axis=0) > 0)
    kept, shut = np.flatnonzero(is_open & (area > 0)), np.flatnonzero(~is_open & (area > 0) & is_believed)
    solid = _solid_of(whole, kept, shut)

    # What lies wholly inside another solid, or under a face that repeats it, is no part of the surface.
    buried = np.flatnonzero(~whole.is_exposed[kept])
    for weights in (np.full(3, 1 / 3), *(0.01 + 0.97 * np.eye(3))):
        piece = kept[buried]
        points = weights @ corners[piece]
        is_under = solid.is_enclosed(points, buried) | caster.is_repeated(points, normal[piece], owner[piece])
        buried = buried[is_under & ~caster.openness(points, normal[piece], owner[piece]).any(axis=0)]
    if len(buried):
        kept, shut = np.delete(kept, buried), np.concatenate([kept[buried], shut])
        solid = _solid_of(whole, kept, shut)
    return Pieces(*(values[kept] for values in whole)), solid


def _solid_of(whole: Pieces, kept: np.ndarray, shut: np.ndarray) -> Solid:
    both = np.concatenate([kept, shut])
    return Solid(whole.corners[both], whole.normal[both], len(kept), whole.is_sheet[both], whole.is_exposed[both])

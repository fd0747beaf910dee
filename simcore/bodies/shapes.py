"""The built-in shapes, as rings around the body's +z axis, listed from the tail to the nose.

Sizes are arrays over objects. Every ring has the exact area of its part of the curved surface.
"""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

CURVED = ("sphere", "ball_base_cone", "fragment")


class Rings(NamedTuple):
    """A run of rings. A straight run has one slope, and a curved run has one for each ring."""

    area: np.ndarray  # [ring, object], m²
    width: np.ndarray  # [ring, object], m along the profile
    ahead: np.ndarray  # [ring, object], the part of that from the ring's middle toward the nose
    radius: np.ndarray  # [ring, object], m from the axis at the ring's middle
    rim: np.ndarray  # [ring, object], m from the axis at the edge toward the nose
    outward: np.ndarray  # [slope, object], the normal's component away from the axis
    forward: np.ndarray  # [slope, object], its component along +z


def profile(kind: str, size: Mapping[str, np.ndarray], rings: int) -> list[Rings]:
    """A shape in `rings` rings. How they are shared out depends on the kind alone, never on the size."""
    radius = size["radius"]
    zero, third, half = np.zeros_like(radius), rings // 3, rings // 2
    match kind:
        case "sphere":
            return [_hemisphere(radius, half, -1), _hemisphere(radius, rings - half, +1)]
        case "ball_base_cone":
            ball = max(2, rings * 3 // 8)
            return [_hemisphere(radius, ball, -1), _frustum(radius, zero, size["height"], rings - ball)]
        case "fragment":
            return [_cap(radius, size["half_angle"], rings)]
        case "cone":
            return [_frustum(zero, radius, zero, half), _frustum(radius, zero, size["height"], rings - half)]
        case "cylinder":
            side = _frustum(radius, radius, size["height"], rings - 2 * third)
            return [_frustum(zero, radius, zero, third), side, _frustum(radius, zero, zero, third)]
        case "cone_cylinder":
            side = _frustum(radius, radius, size["cylinder_height"], rings - 2 * third)
            return [_frustum(zero, radius, zero, third), side, _frustum(radius, zero, size["cone_height"], third)]
    raise ValueError(f"{kind} is not a shape")


def _frustum(first: np.ndarray, last: np.ndarray, rise: np.ndarray, rings: int) -> Rings:
    """A disc, a cone or a tube, whose radius goes from `first` to `last` over a height of `rise`."""
    slant = np.hypot(last - first, rise)
    edges = first + (last - first) * (np.arange(rings + 1) / rings)[:, None]
    radius = (edges[:-1] + edges[1:]) / 2
    width = np.broadcast_to(slant / rings, radius.shape)
    return Rings(
        2 * np.pi * radius * width,
        width,
        width / 2,
        radius,
        edges[1:],
        (rise / slant)[None],
        ((first - last) / slant)[None],
    )


def _hemisphere(radius: np.ndarray, rings: int, side: int) -> Rings:
    """The half toward the tail (side -1) or the nose (+1).

    Normals sit at Gauss's nodes and areas are his weights, which makes the view along the axis exact.
    """
    nodes, weights = _gauss(rings)
    forward = (nodes + side)[:, None] / 2
    edges = np.clip((side - 1 + np.cumulative_sum(weights, include_initial=True))[:, None] / 2, -1, 1)
    outward, ones = np.sqrt(1 - forward**2), np.ones_like(radius)
    area, width = np.pi * weights[:, None] * radius**2, np.diff(np.arcsin(edges), axis=0) * radius
    ahead = (np.arcsin(edges[1:]) - np.arcsin(forward)) * radius
    rim = np.sqrt(1 - edges[1:] ** 2) * radius
    return Rings(area, width, ahead, outward * radius, rim, outward * ones, forward * ones)


def _cap(radius: np.ndarray, half_angle: np.ndarray, rings: int) -> Rings:
    """The part of a sphere within `half_angle` of +z, from its rim to its pole."""
    edges = half_angle * np.linspace(1, 0, rings + 1)[:, None]
    forward = (np.cos(edges[:-1]) + np.cos(edges[1:])) / 2
    outward, area = np.sqrt(1 - forward**2), 2 * np.pi * radius**2 * np.diff(np.cos(edges), axis=0)
    width, ahead = radius * -np.diff(edges, axis=0), radius * (np.arccos(forward) - edges[1:])
    return Rings(area, width, ahead, radius * outward, radius * np.sin(edges[1:]), outward, forward)


@cache
def _gauss(count: int) -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(count)

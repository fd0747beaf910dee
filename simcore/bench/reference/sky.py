"""Orbits, eclipse and the Earth's light, by brute force."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

from simcore.constants import SUN_RADIUS
from simcore.geodesy import EARTH_EQUATORIAL_RADIUS, EARTH_GM, EARTH_MEAN_RADIUS, EARTH_POLAR_RADIUS

gauss = cache(np.polynomial.legendre.leggauss)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def coast(state: np.ndarray, start: float, stop: float) -> Callable[[np.ndarray | float], np.ndarray]:
    """The state as a function of time, by integrating Newton's law."""

    def gravity(_: float, now: np.ndarray) -> np.ndarray:
        return np.concatenate([now[3:], -EARTH_GM * now[:3] / np.linalg.norm(now[:3]) ** 3])

    return solve_ivp(gravity, (start, stop), state, "DOP853", dense_output=True, rtol=1e-12, atol=1e-9).sol


def _ellipsoid(pole: np.ndarray) -> np.ndarray:
    """Q, with xᵀQx = 1 on the surface."""
    polar = np.outer(pole, pole)
    return (np.eye(3) - polar) / EARTH_EQUATORIAL_RADIUS**2 + polar / EARTH_POLAR_RADIUS**2


def height(position: np.ndarray, pole: np.ndarray) -> float:
    up = unit(position)
    return float(np.linalg.norm(position) - (up @ _ellipsoid(pole) @ up) ** -0.5)


@cache
def _sun_disc(rays: int) -> np.ndarray:
    radius, angle = SUN_RADIUS * np.sqrt((np.arange(rays) + 0.5) / rays), np.arange(rays) * np.pi * (3 - np.sqrt(5))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)])


def sunlit(position: np.ndarray, sun: np.ndarray, pole: np.ndarray, rays: int = 4000) -> float:
    """The share of rays, spread evenly over the Sun's disc, that miss the ellipsoid."""
    across = np.linalg.svd((sun - position)[None])[2][1:]
    lines, form = (sun - position)[:, None] + across.T @ _sun_disc(rays), _ellipsoid(pole)
    a, b, c = np.sum(form @ lines * lines, axis=0), position @ form @ lines, max(position @ form @ position - 1, 0)
    return float(np.mean((b >= 0) | (b * b < a * c)))


def earth_factors(altitude: float, cos_zenith: float, normals: np.ndarray, order: int = 24) -> np.ndarray:
    """F₂ and F₃ as [2, normal], summed over patches of ground. The nadir is +z and the Sun lies toward +x."""
    distance = 1 + max(altitude, 1) / EARTH_MEAN_RADIUS
    nodes, weights = gauss(order)
    rim = np.arcsin(1 / distance)
    off_nadir, azimuth = np.meshgrid(rim * (nodes + 1) / 2, (np.arange(2 * order) + 0.5) * np.pi / order)
    solid_angle = (np.sin(off_nadir) * weights * rim / 2 * np.pi / order).ravel()
    rays = np.stack([np.sin(off_nadir) * np.cos(azimuth), np.sin(off_nadir) * np.sin(azimuth), np.cos(off_nadir)], -1)
    rays = rays.reshape(-1, 3)
    reach = distance * rays[:, 2] - np.sqrt(1 - distance**2 * (1 - rays[:, 2] ** 2))
    ground = rays * reach[:, None] - [0, 0, distance]
    lit = np.maximum(ground @ [np.sqrt(1 - cos_zenith**2), 0, -cos_zenith], 0)
    weights, parts = np.stack([solid_angle, solid_angle * lit]) / np.pi, np.array_split(normals, len(normals) // 64 + 1)
    return np.hstack([weights @ np.maximum(rays @ part.T, 0) for part in parts])  # each part stays in the cache


class EarthLight:
    """`earth_factors` at one place, on a grid of normals every 3° in tilt and 15° in azimuth."""

    _TILTS, _AZIMUTHS = np.linspace(0, np.pi, 61), np.linspace(0, np.pi, 13)

    def __init__(self, position: np.ndarray, sun: np.ndarray, pole: np.ndarray) -> None:
        tilt, azimuth = np.meshgrid(self._TILTS, self._AZIMUTHS, indexing="ij")
        normals = np.stack([np.sin(tilt) * np.cos(azimuth), np.sin(tilt) * np.sin(azimuth), np.cos(tilt)], axis=-1)
        down, to_sun = -unit(position), unit(sun - position)
        infrared, albedo = earth_factors(height(position, pole), -down @ to_sun, normals.reshape(-1, 3))
        self._grid = infrared + 1j * albedo  # so that one interpolation serves both
        side = unit(np.cross(down, to_sun))
        self._axes = np.stack([np.cross(side, down), side, down])

    def on(self, normals: np.ndarray) -> list[np.ndarray]:
        """F₂ and F₃ for GCRS normals [3, facet]."""
        x, y, z = self._axes @ normals
        tilt, azimuth = np.arccos(np.clip(z, -1, 1)) / self._TILTS[1], np.arctan2(np.abs(y), x) / self._AZIMUTHS[1]
        row, column = (tilt * (1 - 1e-12)).astype(int), (azimuth * (1 - 1e-12)).astype(int)
        first, along = row * len(self._AZIMUTHS) + column, azimuth - column
        above, below = (
            self._grid[at] + along * (self._grid[at + 1] - self._grid[at])
            for at in (first, first + len(self._AZIMUTHS))
        )
        both = above + (tilt - row) * (below - above)
        return [both.real, both.imag]

"""Exposures in which some object spans more than a pixel: draws each such object, and lays them over each other."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from simcore.arrays import Array
from simcore.device import Kernel, fetched, tile_scale, tiles_of
from simcore.engine.portraits import Portrait, Portraits
from simcore.sensor.camera import Sightings
from simcore.sensor.imaging import Exposures, Optics
from simcore.sensor.psf import nearest_pixel
from simcore.sensor.raster import EMPTY
from simcore.sensor.stamps import Poses, Stamps, samples_for, stamps

STAMPS = Kernel(stamps)
_TILE = 2**17  # samples or corners that a CPU draws at once


class Silhouettes(NamedTuple):
    mask: np.ndarray  # [object, exposure, row, col]
    bounds: np.ndarray  # [object, exposure, 4], from the object's centre


class Picture(NamedTuple):
    exposures: Exposures  # with their resolved objects as patches of light
    silhouettes: Silhouettes
    clear: np.ndarray  # [row, col, object, exposure]: the share of an object's light that no nearer one stops
    electrons: np.ndarray  # [object, band, exposure], were nothing hidden


class Sitting(NamedTuple):
    """An object in some of its views and frames."""

    portrait: Portrait
    view: np.ndarray
    frame: np.ndarray


class Closeups:
    """Those of a batch. Exposures count through episode, view and frame."""

    def __init__(self, portraits: Portraits, seen: Sightings, response: np.ndarray) -> None:
        """`response` holds each band's electrons for a W/m²."""
        lines = seen.position.swapaxes(0, 1)[:, :, None] - seen.sensor_position
        self._portraits, self._shape, self._response = portraits, lines.shape[1:4], response
        self._squared_range = np.einsum("...x,...x", lines, lines).reshape(len(lines), -1)
        spans = np.zeros(lines.shape[:4])
        for (row, place), portrait in portraits.items():
            spans[place, row] = portrait.span
        self.spans, widest = spans.reshape(len(lines), -1), spans.max(axis=0).ravel()  # [object, exposure], pixels
        # Pixels that each exposure's patches leave for an object. There are few sizes, since each is compiled.
        self.room = np.select([widest == 0, widest <= 4], [0, 4], 2 ** np.ceil(np.log2(widest.clip(16)))).astype(int)

    def draw(self, optics: Optics, exposures: Exposures, index: np.ndarray) -> Picture:
        """`exposures` start with those of `index`."""
        (places, bands, count), size = exposures.electrons.shape, optics.patch_size
        nearest, offset = map(np.asarray, nearest_pixel(exposures.pixel))
        electrons, distance = np.array(exposures.electrons).swapaxes(1, 2), self._squared_range[:, index]
        shapes = (bands, size, size), (size, size), (size, size), (4,)
        light, shade, cover, bounds = drawn = [np.zeros((places, count, *shape), np.float32) for shape in shapes]

        place, item = np.nonzero(self.spans[:, index])
        row, view, frame = np.unravel_index(index[item], self._shape)
        alike = defaultdict(list)
        for run in np.split(np.arange(len(row)), np.flatnonzero(np.diff(row) | np.diff(place)) + 1):
            portrait, where = self._portraits[row[run[0]], place[run[0]]], (place[run], item[run])
            electrons[where] = self._response * portrait.intensity[view[run], :, frame[run]] / distance[where][:, None]
            alike[portrait.counts].append((run, Sitting(portrait, view[run], frame[run])))
        for members in alike.values():
            runs, sittings = zip(*members, strict=True)
            where = place[np.concatenate(runs)], item[np.concatenate(runs)]
            drift = None if exposures.drift is None else exposures.drift.transpose(1, 3, 0, 2)[where]
            for whole, part in zip(
                drawn, _drawn(optics, sittings, offset.transpose(1, 2, 0)[where], drift), strict=True
            ):
                whole[where] = part

        # The picture shares out the light curve's intensity, so flux does not jump where an object becomes resolved.
        # What misses every sample, as a plate that is seen edge-on may, stays a point.
        totals = light.sum(axis=(3, 4), keepdims=True)
        shares = light / np.where(totals > 0, totals, 1)
        mask = cover >= np.clip(cover.max(axis=(2, 3), keepdims=True), 1e-30, 0.5)
        mask[..., size // 2, size // 2] |= electrons.any(axis=2) & ~mask.any(axis=(2, 3))
        light, points = shares * electrons[..., None, None], np.where(totals[..., 0, 0] > 0, 0, electrons)
        light, clear = _overlaid(light, mask, shade, nearest, distance)
        # A point is hidden as a whole, or not at all.
        middle = clear[..., size // 2, size // 2]
        clear = np.where(totals.any(axis=2), clear, middle[..., None, None])
        shown, alone = (np.ascontiguousarray(values.transpose(3, 4, 0, 2, 1)) for values in (light, shares))
        extended = exposures._replace(electrons=(points * middle[..., None]).swapaxes(1, 2), light=shown, shares=alone)
        return Picture(extended, Silhouettes(mask, bounds), clear.transpose(2, 3, 0, 1), electrons.swapaxes(1, 2))


def _drawn(optics: Optics, sittings: Sequence[Sitting], offset: np.ndarray, drift: Array | None) -> Stamps:
    """Of objects with equal `counts`. Light and shade are means over the exposure, and outlines are of its middle."""
    weights = np.concatenate([np.tile(one.portrait.weights, (len(one.view), 1, 1)) for one in sittings])
    count = weights.shape[2]
    middle = _drawn_at(count // 2, optics, sittings, offset, drift)
    if count == 1:
        return middle
    light, shade = np.zeros_like(middle.light), np.zeros_like(middle.shade)
    for instant in range(count):
        now = middle if instant == count // 2 else _drawn_at(instant, optics, sittings, offset, drift)
        light += weights[:, :, instant, None, None] * now.light
        shade += weights[:, :, instant, None, None].mean(axis=1) * now.shade
    return middle._replace(light=light, shade=shade)


def _drawn_at(
    instant: int, optics: Optics, sittings: Sequence[Sitting], offset: np.ndarray, drift: Array | None
) -> Stamps:
    portraits = [one.portrait for one in sittings]
    (triangles, count, _), bands = portraits[0].counts, portraits[0].radiance.shape[1]
    size = int(np.clip(_TILE // max(samples_for(optics.room) ** 2, 3 * triangles), 1, 32)) * tile_scale()
    owner = np.repeat(np.arange(len(sittings)), [len(one.view) for one in sittings])
    corners, sides = np.stack([one.corners for one in portraits]), np.stack([one.sides for one in portraits])
    poses = [one.projection[view, frame] @ one.attitude[frame, instant] for one, view, frame in sittings]
    projection, radiance = np.concatenate(poses, dtype=np.float32), np.zeros((len(owner), bands, count), np.float32)
    for number, (one, view, frame) in enumerate(sittings):
        radiance[owner == number, :, 1 : 1 + one.radiance.shape[-1]] = one.radiance[view, :, frame, instant]

    def stamp(part: slice, padded: np.ndarray) -> Stamps:
        own = sides[owner[padded]]
        own[part.stop - part.start :] = EMPTY  # the padding is not drawn
        moving = None if drift is None else drift[padded]
        return STAMPS(
            optics, Poses(corners[owner[padded]], own, projection[padded], offset[padded], radiance[padded], moving)
        )

    tiles = fetched(starmap(stamp, tiles_of(len(owner), size)))
    return Stamps(*(np.concatenate(parts)[: len(owner)] for parts in zip(*tiles, strict=True)))


def _overlaid(
    light: np.ndarray, mask: np.ndarray, shade: np.ndarray, nearest: np.ndarray, distance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The light of all resolved objects in each one's patch, and the share of its own that no nearer one stops.

    Arrays start with [object, exposure]. What lies behind another loses its mask there, in place.
    """
    size, apart = light.shape[-1], nearest[:, None] - nearest[:, :, None]
    overlaps = (np.abs(apart) < size).all(axis=0) & shade.any(axis=(2, 3))  # [patch's object, source, exposure]
    overlaps &= overlaps.sum(axis=(0, 1)) > np.trace(overlaps)  # elsewhere each patch holds its own object alone

    def window(shifts: np.ndarray) -> tuple:
        return ..., *(slice(max(shift, 0), size + min(shift, 0)) for shift in shifts.tolist())

    shared: list[Any] = [
        (*key, window(apart[:, *key]), window(-apart[:, *key])) for key in np.argwhere(overlaps).tolist()
    ]
    whole, clear = mask.copy(), np.ones_like(shade)
    for own, other, item, here, there in shared:
        if distance[other, item] < distance[own, item]:
            passed = np.maximum(1 - shade[other, item][there], 0)
            light[own, item][here] *= passed
            clear[own, item][here] *= passed
            mask[own, item][here] &= ~whole[other, item][there]
    # Sources are added in one order everywhere, so patches that overlap agree to the bit.
    together = np.where(overlaps.any(axis=1)[..., None, None, None], 0, light)
    for own, other, item, here, there in shared:
        together[own, item][here] += light[other, item][there]
    return together, clear

"""From irradiance to chips, measurements and whole frames: builds the tiles that the sensor's kernels take."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np

from simcore.arrays import Array
from simcore.constants import LIGHT_SPEED, PLANCK
from simcore.device import Kernel, tiles_of, to_host
from simcore.engine.tiles import Tiles, take
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.sensor.flaws import draw_maps, for_kernels
from simcore.sensor.imaging import Exposures, Optics, frames
from simcore.sensor.noise import Detector
from simcore.sensor.photometry import Measurement, draw_measurement, has_normal_noise, image_and_measure
from simcore.sensor.psf import nearest_pixel, reach
from simcore.store.layout import MAP_ARRAYS
from simcore.threefry import named_key, threefry

IMAGE_AND_MEASURE = Kernel(image_and_measure)
DRAW_MEASUREMENT = Kernel(draw_measurement)
FRAMES = Kernel(frames)
_BRIGHTEST = 1e18  # electrons; far past full scale, and still finite when squared in float32


class Instrument:
    def __init__(self, recipe: Recipe, tiles: Tiles) -> None:
        sensor = recipe.sensor
        self._seed, self._tiles = recipe.seed, tiles
        sigma = np.array(sensor.psf_sigma, np.float32)
        instants, lit = max(math.ceil(sensor.smear / sensor.psf_sigma), 1), reach(sensor.psf_sigma, sensor.smear)
        self._optics, self._smear = Optics(sigma, *sensor.pixels, lit, recipe.output.chip_size, instants), sensor.smear
        self._exposure = np.array([band.exposure for band in sensor.bands.values()])
        levels = (sensor.background, sensor.read_noise, sensor.gain, sensor.offset)
        dark = sensor.dark_current * self._exposure
        self._detector = Detector.of(*levels, 1 - 4 * sensor.gain_nonuniformity)
        if sensor.dark_current or sensor.has_maps:
            self._detector = replace(self._detector, dark=dark.astype(np.float32))
        self.maps: dict[str, np.ndarray] = {}
        if sensor.has_maps:
            flaws = sensor.gain_nonuniformity, sensor.offset_nonuniformity, sensor.dead_pixels, sensor.hot_pixels
            maps = draw_maps(recipe.seed, (recipe.views, len(sensor.bands), *sensor.pixels), *flaws)
            self._detector = replace(self._detector, maps=jax.device_put(for_kernels(maps)))
            self.maps = dict(zip(MAP_ARRAYS, maps._replace(offset=maps.offset / np.float32(sensor.gain)), strict=True))

        collected = sensor.efficiency * np.pi * sensor.aperture**2 / 4 / (PLANCK * LIGHT_SPEED)
        # Electrons for each W/m², at the photon energy of the band's centre.
        self._response = np.array([collected * band.exposure * band.centre for band in sensor.bands.values()])
        per_count = sensor.gain / self._response
        self.calibration = np.stack(
            [per_count, -per_count * (sensor.offset + (sensor.background + dark) / sensor.gain)], axis=1
        )

    def exposures(
        self, episodes: np.ndarray, pixel: np.ndarray, irradiance: np.ndarray, drift: np.ndarray | None
    ) -> Exposures:
        """Arrays in the dataset's order, as exposures that count through episode, view and frame.

        `drift` is like `pixel`, in pixels a second.
        """
        _, places, views, bands, count = irradiance.shape
        channel = (np.arange(bands)[:, None, None] << 16 | np.arange(views)).astype(np.uint32)
        key = np.stack(threefry(named_key(self._seed, "noise"), episodes.astype(np.uint32)[:, None], channel))
        electrons = np.minimum(irradiance * self._response.astype(np.float32)[:, None], _BRIGHTEST)
        maps = np.arange(views * bands, dtype=np.int32).reshape(views, bands).T
        return Exposures(
            pixel.transpose(4, 1, 0, 2, 3).reshape(2, places, -1),
            electrons.transpose(1, 3, 0, 2, 4).reshape(places, bands, -1),
            np.repeat(key.reshape(2, bands, -1), count, axis=-1),
            np.tile(np.arange(count, dtype=np.uint32), len(episodes) * views),
            None if self._detector.dark is None else np.tile(maps.repeat(count, axis=1), len(episodes)),
            None if drift is None else self.streaks(episodes, drift),
        )

    def streaks(self, episodes: np.ndarray, drift: np.ndarray) -> np.ndarray:
        """Pixels a second as pixels in each exposure. A streak that would not fit its patch is refused."""
        lengths = np.linalg.norm(drift, axis=-1).max(axis=(1, 2, 3)) * self._exposure.max()
        if lengths.max() > self._smear:
            raise RecipeError(
                f"An object smears over {lengths.max():,.3g} pixels in episode {episodes[lengths.argmax()]}, and "
                f"sensor.smear allows {self._smear:g}. Raise it, up to 64, or shorten the exposures."
            )
        by_exposure = drift.transpose(4, 1, 0, 2, 3).reshape(2, drift.shape[1], 1, -1)
        return by_exposure * self._exposure.astype(np.float32)[:, None]

    def fill(self, exposures: Exposures, clearance: np.ndarray, out: dict[str, np.ndarray]) -> None:
        """Write the batch's chips and `measured/` arrays. `clearance` is each episode's least separation."""
        count, _, views, _, length = out["measured/irradiance"].shape

        def by_episode(values: Array) -> np.ndarray:
            """[object, n, exposure, ...] to [episode, object, view, n, frame, ...]"""
            split = np.reshape(values, (*values.shape[:2], count, views, length, *values.shape[3:]))
            return np.moveaxis(split, (2, 3), (0, 2))

        every = np.arange(len(exposures.frame))
        if size := self._optics.chip_size:
            counts, measured = self._image(exposures, every, size)
            out["chips"][...] = by_episode(counts)
            out["chip_origin"][...] = nearest_pixel(out["truth/pixel"])[0] - size // 2
        elif has_normal_noise(self._detector) and not self._smear:
            measured = self._measure_without_pixels(exposures, np.repeat(clearance, views * length))
        else:
            measured = self._image(exposures, every, 0)[1]

        per_electron = (1 / self._response).astype(np.float32)[:, None]
        np.multiply(by_episode(measured.electrons), per_electron, out=out["measured/irradiance"])
        out["measured/saturated"][...] = by_episode(measured.saturated)
        for axis in range(2):
            out["measured/pixel"][..., axis] = by_episode(measured.pixel[axis, :, None])[:, :, :, 0]
        out["measured/pixel"][~out["truth/visible"]] = np.nan

    def _measure_without_pixels(self, exposures: Exposures, clearance: np.ndarray) -> Measurement:
        """Drawn from the noise law, except where objects blend or saturate: there the pixels are made after all."""
        tiles = self._run(DRAW_MEASUREMENT, exposures, np.arange(len(clearance)), self._tiles.measurements)
        measured = _joined(list(tiles), len(clearance))
        exceptions = np.flatnonzero(measured.saturated.any(axis=(0, 1)) | (clearance < 2 * self._optics.reach + 2))
        if len(exceptions):
            for whole, part in zip(measured, self._image(exposures, exceptions, 0)[1], strict=True):
                whole[..., exceptions] = part
        return measured

    def _image(self, exposures: Exposures, index: np.ndarray, size: int) -> tuple[Any, Measurement]:
        """The middle `size` pixels of the patches, as [object, band, exposure, row, col], and their photometry."""
        counts, measured, middle = [], [], self._optics.middle(size)
        for patches, measurement in self._run(IMAGE_AND_MEASURE, exposures, index, self._tiles.patches):
            counts.append(patches[..., middle, middle].copy())
            measured.append(measurement)
        return np.concatenate(counts, axis=2)[:, :, : len(index)], _joined(measured, len(index))

    def _run(self, kernel: Kernel, exposures: Exposures, index: np.ndarray, tile: int) -> Iterator[Any]:
        for _, padded in tiles_of(len(index), tile):
            yield to_host(kernel(self._optics, self._detector, take(exposures, index[padded])))

    def frame_jobs(
        self, exposures: Exposures, exposure: np.ndarray, band: np.ndarray
    ) -> Iterator[tuple[slice, Callable[[], np.ndarray]]]:
        """For each tile of the listed images, its place in the list and a call that makes it as [image, row, col]."""
        for run, _ in tiles_of(len(exposure), self._tiles.patches * self._tiles.images):
            needed, position = np.unique(exposure[run], return_inverse=True)
            counts = self._image(exposures, needed, self._optics.patch_size)[0][:, band[run], position].swapaxes(0, 1)
            for part, padded in tiles_of(len(position), self._tiles.images):
                index, bands = exposure[run][padded], band[run][padded]
                address = exposures.key[:, bands, index], exposures.frame[index]
                channel = None if exposures.channel is None else exposures.channel[bands, index]
                inputs = (*address, exposures.pixel[..., index].T, counts[padded], channel)
                place = slice(run.start + part.start, run.start + part.stop)
                yield place, partial(self._frames, inputs, part.stop - part.start)

    def _frames(self, inputs: tuple[Array | None, ...], count: int) -> np.ndarray:
        return to_host(FRAMES(self._optics, self._detector, *inputs))[:count]


def _joined(tiles: list[Measurement], count: int) -> Measurement:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1)[..., :count], *tiles)

"""From irradiance to chips and measurements: builds the tiles that the sensor's kernels take."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from simcore.arrays import Array
from simcore.constants import LIGHT_SPEED, PLANCK
from simcore.device import Kernel, fetched, power_of_two, tiles_of, to_host
from simcore.engine.closeups import Closeups, Silhouettes
from simcore.engine.overlaps import fitted_together, overlapping
from simcore.engine.portraits import Portraits
from simcore.engine.tiles import Tiles, take
from simcore.errors import RecipeError
from simcore.physics.spectra import zero_magnitude_photons
from simcore.recipe.schema import Recipe
from simcore.recipe.sensors import MAX_SMEAR
from simcore.sensor.camera import Sightings
from simcore.sensor.flaws import draw_maps, for_kernels
from simcore.sensor.imaging import Exposures, Optics
from simcore.sensor.noise import Detector
from simcore.sensor.photometry import Measurement, draw_measurement, has_normal_noise, image_and_measure
from simcore.sensor.psf import nearest_pixel, reach
from simcore.store.layout import MAP_ARRAYS
from simcore.threefry import named_key, threefry

IMAGE_AND_MEASURE = Kernel(image_and_measure)
DRAW_MEASUREMENT = Kernel(draw_measurement)
_BRIGHTEST = 1e18  # electrons; far past full scale, and still finite when squared in float32


class Shots(NamedTuple):
    """What a batch's pictures are made from."""

    exposures: Exposures
    closeups: Closeups | None
    clearance: np.ndarray  # each episode's least separation in pixels

    @property
    def room(self) -> np.ndarray:
        """Pixels that an object may span in each exposure; 0 where all are points."""
        return self.closeups.room if self.closeups else np.broadcast_to(0, len(self.exposures.frame))


class Patches(NamedTuple):
    exposure: np.ndarray
    optics: Optics
    counts: np.ndarray  # [object, band, exposure, row, col]
    measured: Measurement
    blended: np.ndarray  # [object, band, exposure]
    silhouettes: Silhouettes | None


class Instrument:
    def __init__(self, recipe: Recipe, tiles: Tiles) -> None:
        sensor = recipe.sensor
        self._seed, self._tiles = recipe.seed, tiles
        sigma = np.array(sensor.psf_sigma, np.float32)
        self._smear = float(sensor.smear)
        instants, lit = max(math.ceil(self._smear / sensor.psf_sigma), 1), reach(sensor.psf_sigma, self._smear)
        self.optics = Optics(sigma, *sensor.pixels, lit, int(recipe.output.chip_size), instants)
        self._exposure = np.array([band.exposure for band in sensor.bands.values()])
        levels = (sensor.background, sensor.read_noise, sensor.gain, sensor.offset)
        dark = sensor.dark_current * self._exposure
        self.detector = Detector.of(*levels, 1 - 4 * sensor.gain_nonuniformity)
        if sensor.dark_current or sensor.has_maps:
            self.detector = replace(self.detector, dark=dark.astype(np.float32))
        self.maps: dict[str, np.ndarray] = {}
        if sensor.has_maps:
            flaws = sensor.gain_nonuniformity, sensor.offset_nonuniformity, sensor.dead_pixels, sensor.hot_pixels
            maps = draw_maps(recipe.seed, (recipe.views, len(sensor.bands), *sensor.pixels), *flaws)
            self.detector = replace(self.detector, maps=jax.device_put(for_kernels(maps)))
            self.maps = dict(zip(MAP_ARRAYS, maps._replace(offset=maps.offset / np.float32(sensor.gain)), strict=True))

        collected = sensor.efficiency * np.pi * sensor.aperture**2 / 4 / (PLANCK * LIGHT_SPEED)
        # Electrons for each W/m² of photons that all have the energy of the band's centre, and the W/m² of those that
        # a source of AB magnitude 0 gives.
        self._response = np.array([collected * band.exposure * band.centre for band in sensor.bands.values()])
        zero_point = [zero_magnitude_photons(band.passband) / band.centre for band in sensor.bands.values()]
        self._zero_point = (PLANCK * LIGHT_SPEED * np.array(zero_point)).astype(np.float32)
        per_count = sensor.gain / self._response
        self.calibration = np.stack(
            [per_count, -per_count * (sensor.offset + (sensor.background + dark) / sensor.gain)], axis=1
        )

    def exposures(
        self, episodes: np.ndarray, pixel: np.ndarray, irradiance: np.ndarray, drift: np.ndarray | None
    ) -> Exposures:
        """Arrays in the dataset's order, as exposures that count through episode, view and frame.

        `irradiance` is that of the photons, as in `physics.planck`. `drift` is like `pixel`, in pixels a second.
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
            None if self.detector.dark is None else np.tile(maps.repeat(count, axis=1), len(episodes)),
            None if drift is None else self.streaks(episodes, drift),
        )

    def fill_truth(self, intensity: np.ndarray, seen: Sightings, out: dict[str, np.ndarray]) -> None:
        """Write the batch's `truth/` arrays that depend on the sensor, from the intensity of its photons."""
        if (electrons := out.get("truth/electrons")) is not None:
            np.multiply(intensity * seen.dilution[:, :, :, None], self._response[:, None].astype("f"), out=electrons)
        if (magnitude := out.get("truth/magnitude")) is not None:
            squared = (seen.distance**2)[:, :, :, None] * self._zero_point[:, None]
            with np.errstate(divide="ignore"):  # an object that gives no light has an infinite magnitude
                np.multiply(np.log10(squared) - np.log10(intensity), 2.5, out=magnitude)
        if (background := out.get("truth/background")) is not None:
            background[...] = self.detector.background

    def shots(self, exposures: Exposures, portraits: Portraits, seen: Sightings) -> Shots:
        return Shots(
            exposures, Closeups(portraits, seen, self._response) if portraits else None, np.min(seen.clearance, axis=1)
        )

    def streaks(self, episodes: np.ndarray, drift: np.ndarray) -> np.ndarray:
        """Pixels a second as pixels in each exposure. A streak that would not fit its patch is refused."""
        lengths = np.linalg.norm(drift, axis=-1).max(axis=(1, 2, 3)) * self._exposure.max()
        if (longest := lengths.max()) > self._smear:
            remedy = (
                f"Raise it to {math.ceil(longest)} or more" if longest <= MAX_SMEAR else f"Its limit is {MAX_SMEAR}"
            )
            raise RecipeError(
                f"An object smears over {longest:,.4g} pixels in episode {episodes[lengths.argmax()]}, and "
                f"sensor.smear allows {self._smear:g}. {remedy}. Shorter exposures leave shorter streaks, and "
                "sensor.smear = false draws none."
            )
        by_exposure = drift.transpose(4, 1, 0, 2, 3).reshape(2, drift.shape[1], 1, -1)
        return by_exposure * self._exposure.astype(np.float32)[:, None]

    def fill(self, shots: Shots, out: dict[str, np.ndarray], finished: Callable[[int], None]) -> None:
        """Write the batch's chips, masks and `measured/` arrays. `finished` is told of each run of exposures."""
        (count, places, views, bands, length), size = out["measured/irradiance"].shape, self.optics.chip_size
        pictured = np.arange(len(shots.room))
        is_crowded = np.repeat(shots.clearance, views * length) < 2 * self.optics.reach + 2 + shots.room
        if size or self._smear or not has_normal_noise(self.detector):
            shapes = (places, bands), (2, places), (places, bands)
            measured = Measurement(
                *(np.empty((*shape, len(pictured)), kind) for shape, kind in zip(shapes, "ff?", strict=True))
            )
        else:
            # Drawn from the noise law, except where objects blend, saturate or are resolved: there pixels are made.
            measured = self._without_pixels(shots.exposures)
            pictured = np.flatnonzero(measured.saturated.any(axis=(0, 1)) | is_crowded | (shots.room > 0))

        out["measured/blended"][...] = False
        if (mask := out.get("truth/mask")) is not None:
            mask[...] = False
            mask[..., size // 2, size // 2] = out["truth/visible"][:, :, :, None]
        if (bounds := out.get("truth/bounds")) is not None:
            bounds[...] = np.tile(out["truth/pixel"], 2)
        for index, optics, counts, own, blended, silhouettes in self.patches(shots, pictured, is_crowded):
            episode, view, frame = np.unravel_index(index, (count, views, length))
            chip = ..., optics.middle(size), optics.middle(size)
            for whole, part in zip(measured, own, strict=True):
                whole[..., index] = part
            if blended.any():
                out["measured/blended"][episode, :, view, :, frame] = np.moveaxis(blended, 2, 0)
            if size:
                out["chips"][episode, :, view, :, frame] = np.moveaxis(counts[chip], 2, 0)
            if silhouettes is not None and mask is not None:
                mask[episode, :, view, :, frame] = silhouettes.mask[chip].swapaxes(0, 1)[:, :, None]
            if silhouettes is not None and bounds is not None:
                bounds[episode, :, view, frame] += silhouettes.bounds.swapaxes(0, 1)
            finished(len(index))
        finished(len(shots.room) - len(pictured))
        if size:
            out["chip_origin"][...] = nearest_pixel(out["truth/pixel"])[0] - size // 2

        def by_episode(values: Array) -> np.ndarray:
            """[object, n, exposure] to [episode, object, view, n, frame]"""
            return np.reshape(values, (*values.shape[:2], count, views, length)).transpose(2, 0, 3, 1, 4)

        per_electron = (1 / self._response).astype(np.float32)[:, None]
        np.multiply(by_episode(measured.electrons), per_electron, out=out["measured/irradiance"])
        out["measured/irradiance"][out["measured/blended"]] = np.nan
        out["measured/saturated"][...] = by_episode(measured.saturated)
        for axis in range(2):
            out["measured/pixel"][..., axis] = by_episode(measured.pixel[axis, :, None])[:, :, :, 0]
        out["measured/pixel"][~out["truth/visible"]] = np.nan

    def _without_pixels(self, exposures: Exposures) -> Measurement:
        count = len(exposures.frame)
        parts = (take(exposures, padded) for _, padded in tiles_of(count, self._tiles.measurements))
        tiles = fetched(DRAW_MEASUREMENT(self.optics, self.detector, part) for part in parts)
        return jax.tree.map(lambda *parts: np.concatenate(parts, axis=-1)[..., :count], *tiles)

    def patch_tile(self, room: int) -> int:
        """Of exposures. Larger patches take as much memory in all."""
        share = (self.optics.patch_size / replace(self.optics, room=room).patch_size) ** 2
        return power_of_two(self._tiles.patches * share / (4 if room > 4 else 1))

    def patches(self, shots: Shots, index: np.ndarray, is_crowded: np.ndarray | None = None) -> Iterator[Patches]:
        """The listed exposures, tile by tile. A tile's exposures have patches of one size.

        In those that are marked as crowded, objects that overlap are fitted together.
        """
        for room in np.unique(shots.room[index]).tolist():
            optics, chosen = replace(self.optics, room=room), index[shots.room[index] == room]
            for part, padded in tiles_of(len(chosen), self.patch_tile(room)):
                exposures, count = take(shots.exposures, chosen[padded]), part.stop - part.start
                picture = shots.closeups.draw(optics, exposures, chosen[part]) if room and shots.closeups else None
                exposures = picture.exposures if picture else exposures
                counts, measured = to_host(IMAGE_AND_MEASURE(optics, self.detector, exposures))
                blended = np.zeros_like(measured.saturated)
                if is_crowded is not None and is_crowded[chosen[part]].any():
                    spans = shots.closeups.spans[:, chosen[padded]] if shots.closeups else 0
                    if (overlaps := overlapping(optics, exposures, spans) & is_crowded[chosen[padded]]).any():
                        measured, blended = fitted_together(
                            optics, self.detector, exposures, picture, counts, measured, overlaps
                        )
                measured = Measurement(*(values[..., :count] for values in measured))
                outlines = Silhouettes(*(values[:, :count] for values in picture.silhouettes)) if picture else None
                yield Patches(chosen[part], optics, counts[:, :, :count], measured, blended[..., :count], outlines)

"""Whole frames of a dataset of simulation version 2, from what it stores.

Its light came from other physics, but its noise and its point spread are today's. So a frame is that noise, with the
points of `truth/intensity` in it and the chips laid over it. A frame that those do not determine is refused.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from scipy.special import ndtr

from simcore.engine.detection import Instrument, Shots
from simcore.engine.framing import FrameJob, frame_jobs, lay_over
from simcore.engine.simulator import Simulator
from simcore.engine.tiles import choose_tiles
from simcore.errors import DatasetError, RecipeError
from simcore.recipe.loading import load_recipe
from simcore.sensor.noise import FULL_SCALE
from simcore.store.reader import Dataset, open_dataset

VERSION = 2
RELEASE = "simcore 0.1.0 (commit 7db5891)"
_GEOMETRY = ("truth/pixel", "truth/visible", "truth/position")


class EarlierEpisode:
    """One stored episode. Arrays without a remark are [object, view, frame]."""

    def __init__(self, dataset: Dataset, episode: int) -> None:
        self._dataset, self._episode, self._stored = dataset, episode, dataset[episode]
        self._recipe = load_recipe(dataset.recipe)
        self._tiles = choose_tiles(self._recipe, 1, 1, 1, 0, 1)
        self._instrument = Instrument(self._recipe, self._tiles)
        self._present = self._stored["present"][:, None, None]

    def frame_jobs(self, images: np.ndarray) -> Iterator[FrameJob]:
        """`images` lists a view, band and frame for each. Finish the results with `lay_chips`."""
        view, band, frame = images.T
        if (is_open := self._is_undetermined[view, frame]).any():
            stored = "chips are too small" if "chips" in self._stored else "light is in no chips"
            lacking = (
                "an object there is resolved" if "truth/intensity" in self._stored else "it has no truth/intensity"
            )
            raise self._refusal(
                f"view {view[is_open][0]} of frame {frame[is_open][0]} cannot be drawn: its {stored}, and {lacking}"
            )
        exposure = view * self._recipe.window.frames + frame
        return frame_jobs(self._instrument, self._shots, exposure, band, self._tiles.images)

    def lay_chips(self, images: np.ndarray, out: np.ndarray) -> None:
        """Write the stored chips into `out`, which is [..., row, col] with an image for each of `images`."""
        if "chips" not in self._stored:
            return
        chips, origin = (self._stored[name][self._stored["present"]] for name in ("chips", "chip_origin"))
        for image, (view, band, frame) in zip(out.reshape(-1, *out.shape[-2:]), images.tolist(), strict=True):
            for chip, first in zip(chips[:, view, band, frame], origin[:, view, frame], strict=True):
                lay_over(image, chip, first)

    def _refusal(self, cause: str) -> DatasetError:
        return DatasetError(
            f"{self._dataset.folder} has simulation_version {VERSION}, whose light this simcore does not simulate. In "
            f"episode {self._episode}, {cause}. Render it with {RELEASE}, or generate the dataset again."
        )

    @cached_property
    def _flown(self) -> tuple[dict[str, np.ndarray], Shots]:
        """The episode flown again, for geometry that is not stored. Orbits, shapes and attitudes have not changed."""
        overlap = {} if self._recipe.release else {"release.min_separation": 0}
        try:
            overrides = overlap | {"output.chip_size": 0, "output.truth": "all"}
            simulator = Simulator(load_recipe(self._recipe, overrides), lenient=True)
            arrays = simulator.layout.allocate(1)
            shots = simulator.run(np.array([self._episode]), arrays)
        except RecipeError as error:
            raise self._refusal(f"its geometry is not stored, and cannot be flown again ({error})") from None
        # A measured position stays within the point spread's reach of the true one.
        apart = np.abs(arrays["truth/pixel"][0] - self._stored["measured/pixel"])
        moved = np.abs(arrays["sensor/position"][0] - self._stored["sensor/position"])
        if (apart > self._instrument.optics.reach + 0.01).any() or moved.max() > 1:
            raise self._refusal("its geometry is not stored, and flying it again gives another")
        return {name: values[0] for name, values in arrays.items()}, shots

    def _truth(self, name: str) -> np.ndarray:
        return self._stored[name] if name in self._stored else self._flown[0][name]

    @cached_property
    def _outline(self) -> tuple[np.ndarray, np.ndarray]:
        """Each object's box as [object, view, frame, edge], or NaN if it gives no light; and which are resolved."""
        if not self._dataset.manifest.layout.may_be_resolved and "chips" in self._stored:
            centre = self._stored["chip_origin"] + self._instrument.optics.chip_size // 2
            box, is_resolved = np.concatenate([centre - 0.5, centre + 0.5], axis=-1), np.zeros(centre.shape[:3], bool)
        else:
            has_bounds = self._dataset.manifest.layout.may_be_resolved and (
                "truth/bounds" in self._stored or "truth/bounds" in self._flown[0]
            )
            box = self._truth("truth/bounds") if has_bounds else np.tile(self._truth("truth/pixel"), 2)
            is_resolved = np.max(box[..., 2:] - box[..., :2], axis=-1) > 0
        is_lit = self._present & (is_resolved | ~np.isnan(self._stored["measured/pixel"][..., 0]))
        return np.where(is_lit[..., None], box, np.nan), is_resolved

    @cached_property
    def _is_held(self) -> np.ndarray:
        """Whether less than half a count of an object's light falls on any pixel of the frame outside its chip."""
        box, sensor, optics = self._outline[0], self._recipe.sensor, self._instrument.optics
        is_dark = np.isnan(box[..., 0])
        if "chips" not in self._stored:
            return is_dark
        first, chips = self._stored["chip_origin"], self._stored["chips"]
        stop = first + optics.chip_size
        margins = (
            np.where(first > 0, box[..., :2] - first + 0.5, np.inf),
            np.where(stop < sensor.pixels, stop - 0.5 - box[..., 2:], np.inf),
        )
        deviations = (np.min(margins, axis=(0, -1)) - float(sensor.smear) / 2) / sensor.psf_sigma
        # A source's brightest pixel has at least the share of one whose edge it lies on.
        peak = chips.max(axis=(2, 4, 5))
        outside = (peak - sensor.offset) * ndtr(-deviations) / (ndtr(1 / sensor.psf_sigma) - 0.5)
        is_faint = (outside < 0.5) & (deviations > 0) & (peak < FULL_SCALE) & (sensor.gain >= 1)
        return is_dark | (deviations >= 6) | is_faint

    @cached_property
    def _is_undetermined(self) -> np.ndarray:
        """[view, frame]. A point that its chip does not hold comes from the truth, unless an object may hide it."""
        (box, is_resolved), reach = self._outline, self._instrument.optics.reach
        is_open = ~self._is_held
        if "truth/intensity" in self._stored and is_open.any():
            centre, bodies = box[:, None, ..., :2], np.where(is_resolved[..., None], box, np.nan)
            is_covered = np.all(
                (centre > bodies[..., :2] - reach - 1) & (centre < bodies[..., 2:] + reach + 1), axis=-1
            )
            is_open &= is_resolved | is_covered.any(axis=1)
        return np.asarray(is_open.any(axis=0))

    @cached_property
    def _shots(self) -> Shots:
        """The exposures with the light of all points, or with none where the chips hold all of it."""
        irradiance = np.zeros(self._stored["measured/irradiance"].shape, np.float32)
        pixel, drift = np.full(self._stored["measured/pixel"].shape, np.nan, np.float32), None
        if "truth/intensity" in self._stored and not self._is_held.all():
            pixel, visible, position = map(self._truth, _GEOMETRY)
            squared_range = np.sum((position[:, None] - self._stored["sensor/position"]) ** 2, axis=-1)
            is_drawn = visible & ~self._outline[1]
            dilution = (1 / squared_range).astype(np.float32)[:, :, None]
            irradiance = np.where(is_drawn[:, :, None], self._stored["truth/intensity"] * dilution, 0)
            drift = self._flown[1].exposures.drift if self._recipe.sensor.smear else None
        exposures = self._instrument.exposures(np.array([self._episode]), pixel[None], irradiance[None], None)
        return Shots(exposures._replace(drift=drift), None, np.zeros(1))


@lru_cache(maxsize=1)
def earlier_episode(folder: Path, _identity: str, episode: int) -> EarlierEpisode:
    """The last one is kept, so that asking for its frames one by one prepares it once."""
    return EarlierEpisode(open_dataset(folder), episode)

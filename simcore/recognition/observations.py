"""All that recognition reads of a dataset: the measured series and the sensor's geometry."""

import math
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.flags import UNSEEN, flags_in, screened
from simcore.recognition.geometry import sight_lines
from simcore.store.layout import where_seen
from simcore.store.manifest import si_value
from simcore.store.reader import Dataset, DatasetSource, as_dataset
from simcore.threads import Progress, in_order, thread_count

_BATCH_SAMPLES = 300_000  # of irradiance, read at a time
_SNR_RANGE = (-60, 200)  # dB
_COUNTS_PHOTONS = 3  # the first simulation version whose detector does

Result = TypeVar("Result")


class Setup(NamedTuple):
    """What a model and a dataset must have in common."""

    bands: dict[str, Any]  # edges in m, or (wavelength, share) points of a response
    views: int
    start: float  # s
    frame_rate: float  # Hz
    frames: int


class Observations(NamedTuple):
    """A batch of objects. Where a view does not see one, its irradiance and its ray are NaN.

    A flagged irradiance is NaN too. Its ray stays, since an error of a pixel hardly moves the range.
    """

    setup: Setup
    episode: np.ndarray
    place: np.ndarray  # names the object in predictions; no feature is made of it
    start_time: np.ndarray  # TAI nanoseconds since 1970
    irradiance: np.ndarray  # [object, view, band, frame], W/m²
    observers: np.ndarray  # [xyz, object, view, frame], m in GCRS
    rays: np.ndarray  # [xyz, object, view, frame], unit vectors toward the object
    flag: np.ndarray  # as in `Screened`
    counts_photons: bool  # the irradiance weighs each wavelength by its ratio to the band's mean wavelength

    def faults(self, usable: np.ndarray) -> np.ndarray:
        """Why a method cannot use each object: "saturated", "blended" or "unseen"; and "" where it can."""
        return np.where(usable, "", np.where(self.flag == "", UNSEEN, self.flag))


@dataclass(frozen=True, eq=False)
class Source:
    """Which part of a dataset is observed, and through how much added noise."""

    dataset: Dataset
    snr: float | None = None  # dB
    episodes: np.ndarray | None = None  # sorted; None is all
    frames: slice = field(default_factory=lambda: slice(None))
    bands: list[int] | None = None

    @cached_property
    def setup(self) -> Setup:
        recipe, sizes = self.dataset.recipe, self.dataset.manifest.layout.sizes
        bands = {name: _passband(band) for name, band in recipe["sensor"]["bands"].items()}
        if self.bands is not None:
            bands = dict(list(bands.items())[index] for index in self.bands)
        frames, rate = range(sizes["frame"])[self.frames], si_value(recipe["window"]["frame_rate"])
        start = si_value(recipe["window"]["start"]) + frames.start / rate
        return Setup(bands, sizes["view"], start, rate / frames.step, len(frames))

    @property
    def episode_count(self) -> int:
        return len(self.dataset if self.episodes is None else self.episodes)

    @property
    def episode_numbers(self) -> np.ndarray:
        return np.arange(len(self.dataset)) if self.episodes is None else self.episodes

    def runs(self) -> list[range]:
        """The episodes in runs that are small enough to observe at once."""
        size = max(1, _BATCH_SAMPLES // math.prod(self.dataset.manifest.layout.shape("measured/irradiance", 1)))
        count = len(self.dataset)
        runs = [range(first, min(first + size, count)) for first in range(0, count, size)]
        return [run for run in runs if self._wanted(run).any()]

    def observe(self, run: range) -> Observations:
        read, sensor = self.dataset.read, self.dataset.recipe["sensor"]
        rows, places = self._objects(run)
        pixel = read("measured/pixel", run)[rows, places, :, self.frames]
        attitude = read("sensor/attitude", run)[rows, :, self.frames]

        def chosen(series: np.ndarray) -> np.ndarray:
            series = series[rows, places, ..., self.frames]
            return series if self.bands is None else series[:, :, self.bands]

        flags = {word: chosen(read(name, run)) for word, name in flags_in(self.dataset).items()}
        irradiance, flag = screened(where_seen(chosen(read("measured/irradiance", run)), pixel), flags)
        if self.snr is not None:
            irradiance = with_noise(irradiance, self.snr, chosen(self._noise(run)))
        return Observations(
            self.setup,
            run.start + rows,
            places,
            read("start_time", run)[rows],
            irradiance,
            np.moveaxis(read("sensor/position", run)[:, :, self.frames], -1, 0).take(rows, axis=1),
            sight_lines(
                pixel, attitude, sensor["pixels"], si_value(sensor["focal_length"]) / si_value(sensor["pixel_pitch"])
            ),
            flag,
            self.dataset.manifest.simulation_version >= _COUNTS_PHOTONS,
        )

    def labels(self, run: range) -> np.ndarray:
        """For training and scoring: the class of each object."""
        return self.dataset.read("label", run)[self._objects(run)]

    def batches(self, work: Callable[[range], Result], progress: Progress) -> Generator[Result]:
        """`work` on each run in turn, a few of them ahead on threads."""
        runs, done = self.runs(), 0
        with ThreadPoolExecutor(thread_count()) as pool, closing(in_order(pool, work, runs, thread_count())) as results:
            for run, result in zip(runs, results, strict=True):
                yield result
                done += int(self._wanted(run).sum())
                progress("episodes", done, self.episode_count)

    def _wanted(self, run: range) -> np.ndarray:
        if self.episodes is None:
            return np.ones(len(run), bool)
        return np.isin(run, self.episodes[slice(*self.episodes.searchsorted([run.start, run.stop]))])

    def _objects(self, run: range) -> tuple[np.ndarray, ...]:
        return np.nonzero(self.dataset.read("present", run) & self._wanted(run)[:, None])

    def _noise(self, run: range) -> np.ndarray:
        """Standard normal numbers that depend on the dataset's seed and the episode alone."""
        shape, seed = self.dataset.manifest.layout.shape("measured/irradiance", 1)[1:], self.dataset.recipe["seed"]
        draws = [np.random.default_rng([seed, episode]).standard_normal(shape, np.float32) for episode in run]
        return np.stack(draws)


def _passband(band: dict[str, Any]) -> list:
    response: list = [[si_value(wavelength), share] for wavelength, share in band.get("response", ())]
    return response or [si_value(edge) for edge in band["range"]]


def with_noise(series: np.ndarray, snr: float | np.ndarray, normal: np.ndarray) -> np.ndarray:
    """The series plus `normal`, scaled to lie `snr` dB below the mean square of each series' known frames."""
    known = np.maximum(np.sum(~np.isnan(series), axis=-1, keepdims=True), 1)
    power = np.nansum(np.square(series, dtype=float), axis=-1, keepdims=True) / known
    return series + normal * np.sqrt(power / 10 ** (snr / 10)).astype(np.float32)


def source_of(dataset: DatasetSource, snr: float | None = None, episodes: Iterable[int] | None = None) -> Source:
    """From a user's arguments, checked."""
    dataset = as_dataset(dataset)
    if snr is not None and not _SNR_RANGE[0] <= snr <= _SNR_RANGE[1]:
        raise SimcoreError(f"An SNR of {snr} dB is out of range. Give one from {_SNR_RANGE[0]} to {_SNR_RANGE[1]}.")
    return Source(dataset, snr, None if episodes is None else dataset.episode_numbers(episodes))

"""A gallery is where images come from. It gives them in batches, ready to trace."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from simcore.recognition.provenance import TrainingRecord
from simcore.threads import Progress, core_count, in_order, no_progress, one_blas_thread

Result = TypeVar("Result")
TRAINING_SHARE = 120 / 220  # as in the paper
UNLABELLED = -1


class Batch(NamedTuple):
    keys: list[tuple]  # each image's values of `Gallery.columns`
    labels: np.ndarray
    groups: np.ndarray  # images of one group are alike, so they are never split between training and testing
    stacks: list[np.ndarray]  # as in `Focus`
    faults: dict[int, str]  # why an image is blank
    origins: np.ndarray  # what a `TrainingRecord` knows each image by: its episode, or a digest of its pixels

    def random(self, seed: int, stream: int) -> np.random.Generator:
        """The same whichever thread takes the batch."""
        return np.random.default_rng([seed, stream, self.groups[0], *self.keys[0][1:]])


class Gallery(ABC):
    path: Path
    columns: tuple[str, ...]
    classes: list[str]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def split(self, seed: int) -> tuple["Gallery", "Gallery"]:
        """For training and for testing."""

    @abstractmethod
    def record_of(self, origins: np.ndarray) -> TrainingRecord:
        """The record of a model that learns from these images."""

    @abstractmethod
    def in_training(self, record: TrainingRecord, origins: np.ndarray) -> np.ndarray:
        """Which of these images a model with that record has learnt from."""

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace, beside a dataset's own."""
        return []

    @abstractmethod
    def _parts(self) -> Iterable[Any]: ...

    @abstractmethod
    def _load(self, part: Any) -> Batch: ...

    def check_labelled(self) -> dict[tuple, str]:
        """Refuse images whose classes are not clear. Returns, by key, what looks like a class and gives no image."""
        return {}

    def batches(self, work: Callable[[Batch], Result], progress: Progress = no_progress) -> Generator[Result]:
        """`work` on each batch, on threads, in order."""

        def run(part: Any) -> tuple[int, Result]:
            batch = self._load(part)
            return len(batch.keys), work(batch)

        done, threads = 0, min(core_count(), 4)  # more would only wait for Python's lock
        with one_blas_thread(), ThreadPoolExecutor(threads) as pool:
            # Starting a thread takes longer than one image does.
            results = map(run, self._parts()) if len(self) == 1 else in_order(pool, run, self._parts(), 2 * threads)
            for count, result in results:
                done += count
                progress("images", done, len(self))
                yield result

"""What a model was trained on, so that those objects and images are not taken for a test of it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from simcore.errors import SimcoreError
from simcore.store.reader import Dataset

FAIR_TEST = "A test needs other images, other episodes, or a dataset with another seed."


class TrainingOverlapWarning(UserWarning):
    """Some of what was to be recognised is left out, because the model was trained on it."""


@dataclass(frozen=True)
class TrainingRecord:
    """The episodes of a dataset, or the images of a folder, that a model learnt from.

    An object's random numbers are addressed by the seed, the episode, and its name in the recipe; or its place, where
    the recipe has `objects_per_episode`. So no other setting, of the sensor, window or output, makes it a new object.
    """

    seed: int | None = None
    names: list[str] | None = None  # of the recipe's objects; None where places address them
    episodes: list[list[int]] = field(default_factory=list)  # each run's first, and the one past its last
    images: list[str] = field(default_factory=list)  # digests of their pixels

    @staticmethod
    def of_dataset(dataset: Dataset, episodes: np.ndarray) -> "TrainingRecord":
        numbers = np.unique(episodes)
        ends = np.setxor1d(numbers, numbers + 1)
        return TrainingRecord(dataset.recipe["seed"], _names_in(dataset), ends.reshape(-1, 2).tolist())

    def has_episodes(self, dataset: Dataset, episodes: np.ndarray) -> np.ndarray:
        """Which of a dataset's episodes hold training objects."""
        names = _names_in(dataset)
        shares_objects = bool({*names} & {*self.names}) if names and self.names else names == self.names
        if dataset.recipe["seed"] != self.seed or not shares_objects:
            return np.zeros(len(episodes), bool)
        return np.searchsorted(np.ravel(self.episodes), episodes, side="right") % 2 == 1

    def has_images(self, digests: Iterable[str]) -> np.ndarray:
        return np.array([digest in self._digests for digest in digests], bool)

    @cached_property
    def _digests(self) -> frozenset[str]:
        return frozenset(self.images)


def _names_in(dataset: Dataset) -> list[str] | None:
    return list(dataset.recipe["objects"]) if dataset.recipe.get("objects_per_episode") is None else None


def fair_rows(in_training: np.ndarray, things: str, source: Path) -> np.ndarray:
    """The rows that are a fair test. It warns where some are not, and refuses where none is."""
    advice = f"{FAIR_TEST} With include_training=True they are recognised too, and marked in `in_training`."
    if in_training.all():
        raise SimcoreError(f"The model was trained on each of these {things} of {source}. {advice}")
    if count := np.sum(in_training):
        message = f"{count:,} of the {things} of {source} are left out, because the model was trained on them. {advice}"
        warnings.warn(message, TrainingOverlapWarning, stacklevel=3)
    return np.flatnonzero(~in_training)

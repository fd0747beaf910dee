"""What a method learns from, and how that is split."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

# Arrays with a row for each object. "usable" marks those that were seen well enough to have the others.
Features: TypeAlias = dict[str, np.ndarray]


class Lesson(NamedTuple):
    features: Features
    labels: np.ndarray  # 0, 1, …, all present
    episodes: np.ndarray
    is_copy: np.ndarray  # the row repeats an object with more noise

    def folds(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Each object's fold. The objects of an episode share their lighting, so they stay together."""
        numbers, index = np.unique(self.episodes, return_inverse=True)
        return random.permutation(len(numbers))[index] % count


def rows_of(features: Features, rows: np.ndarray) -> Features:
    return {name: values[rows] for name, values in features.items()}


def joined(batches: Iterable[Features]) -> Features:
    parts = list(batches)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

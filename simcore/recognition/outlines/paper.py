"""The paper's method: elliptic Fourier descriptors, chosen by LightGBM, and classified by sparse representation."""

from typing import NamedTuple

import numpy as np

from simcore.errors import needing_extra
from simcore.recognition.outlines.fourier import ROUNDNESS, descriptors
from simcore.recognition.outlines.lessons import Lesson
from simcore.recognition.outlines.segmentation import Outlines
from simcore.recognition.outlines.sparse import Dictionary
from simcore.threads import Progress

COPIES = 0
_SPARSITY = 5
_FEWEST = 2  # features


def features(outlines: Outlines, roundness: float = ROUNDNESS) -> np.ndarray:
    """The descriptors' magnitudes. Their signs flip with a mirror image."""
    return np.abs(descriptors(outlines.points, roundness=roundness))


class Classifier(NamedTuple):
    kept: np.ndarray  # indices of the descriptors
    mean: np.ndarray
    scale: np.ndarray
    dictionary: Dictionary
    roundness: np.ndarray  # as `descriptors` takes it

    @staticmethod
    def of(values: np.ndarray, labels: np.ndarray, kept: np.ndarray) -> "Classifier":
        mean, scale = values[:, kept].mean(axis=0), 1 / np.sqrt(values[:, kept].std(axis=0) + 1e-9)
        dictionary = Dictionary.of(_scaled(values[:, kept], mean, scale), labels, _SPARSITY)
        return Classifier(kept, mean, scale, dictionary, np.array(ROUNDNESS))

    def scores_of(self, values: np.ndarray) -> np.ndarray:
        return self.dictionary.scores(_scaled(values[:, self.kept], self.mean, self.scale))

    def scores(self, outlines: Outlines) -> np.ndarray:
        return self.scores_of(features(outlines, float(self.roundness)))


def _scaled(values: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Sparse representation sees directions alone. A last feature of 1 lets it see lengths too."""
    return np.column_stack([(values - mean) * scale, np.ones(len(values))])


def _split_counts(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    with needing_extra("recognition"):
        import lightgbm

    options = {"objective": "multiclass", "num_class": labels.max() + 1, "min_data_in_leaf": 3, "num_leaves": 15}
    options |= {"deterministic": True, "force_col_wise": True, "num_threads": 1, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(values, labels), num_boost_round=50).feature_importance("split")


def fit(lesson: Lesson, random: np.random.Generator, progress: Progress) -> tuple[Classifier, float | None]:
    """Algorithm 1: drop the descriptor that LightGBM splits on least, for as long as the held-out accuracy holds."""
    values, labels, is_held = features(lesson.outlines), lesson.labels, lesson.held_out(random)
    kept = np.arange(values.shape[1])
    if not is_held.any():
        return Classifier.of(values, labels, kept), None

    def accuracy(kept: np.ndarray) -> float:
        scores = Classifier.of(values[~is_held], labels[~is_held], kept).scores_of(values[is_held])
        return float(np.mean(scores.argmax(axis=1) == labels[is_held]))

    whole = reached = accuracy(kept)
    while len(kept) > _FEWEST:
        progress("descriptors", values.shape[1] - len(kept), values.shape[1] - _FEWEST)
        fewer = np.delete(kept, _split_counts(values[~is_held][:, kept], labels[~is_held]).argmin())
        if (found := accuracy(fewer)) < whole:
            break
        kept, reached = fewer, found
    return Classifier.of(values, labels, kept), reached

"""The default method: a calibrated committee of small networks on a physical description of each object."""

from typing import NamedTuple

import numpy as np

from simcore.errors import needing_extra
from simcore.recognition.descriptors import describe, level_of
from simcore.recognition.lessons import Features, Lesson
from simcore.recognition.network import Network, log_softmax
from simcore.recognition.observations import Setup
from simcore.recognition.predictions import Predictions
from simcore.threads import Progress

MOST_OBJECTS = 2_000_000
NOISIER_COPIES = 1
_DETAIL_WEIGHT = 0.4  # a smaller input needs larger weights, so the penalty lets fewer of these in
_COMMON = 0.05, 100  # a set of bands is learnt if that share of the training rows has it, or so many do

features = describe


def objection(setup: Setup) -> None:
    """Any bands, views and window will do."""


class Scaling(NamedTuple):
    """From a description to the networks' inputs. What is unknown takes its mean in training."""

    log_range: np.ndarray  # stands in where there is no range; with one view the level is then the irradiance
    low: np.ndarray  # inputs stay within what training saw
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    band_sets: np.ndarray  # [set, band]: each combination of unflagged bands that was common in training

    def __call__(self, features: Features) -> np.ndarray:
        usual_colour = self.mean[1 : features["log_strength"].shape[2]]
        columns = np.clip(_columns(features, self.log_range, usual_colour, self.band_sets), self.low, self.high)
        return np.nan_to_num((columns - self.mean) * self.scale).astype(np.float32)


def _bands_of(features: Features) -> np.ndarray:
    """[object, band]: whether any view has a light curve."""
    return np.sum(~np.isnan(features["log_strength"]), axis=1) > 0


def _columns(features: Features, log_range: np.ndarray, usual_colour: np.ndarray, band_sets: np.ndarray) -> np.ndarray:
    """The level, the colours, and the rest of the description. A band that is in no set has no part in the level."""
    level = level_of(np.where(band_sets.any(axis=0), features["log_strength"], np.nan), usual_colour)
    level += 2 * np.where(np.isnan(features["log_range"]), log_range, features["log_range"])
    return np.column_stack([level, features["main"], features["detail"]])


def _fit_scaling(features: Features) -> Scaling:
    log_range = np.ma.filled(np.ma.masked_invalid(features["log_range"]).mean(), 0)
    band_sets, counts = np.unique(_bands_of(features), axis=0, return_counts=True)
    band_sets = band_sets[counts >= min(_COMMON[0] * counts.sum(), _COMMON[1], counts.max())]
    usual_colour = np.ma.filled(np.ma.masked_invalid(features["main"][:, : band_sets.shape[1] - 1]).mean(axis=0), 0)
    columns = np.ma.masked_invalid(_columns(features, log_range, usual_colour, band_sets))
    low, high, mean, deviation = (np.ma.filled(f(columns, axis=0), 0) for f in (np.min, np.max, np.mean, np.std))
    weight = np.where(np.arange(len(mean)) > features["main"].shape[1], _DETAIL_WEIGHT, 1)
    return Scaling(log_range, low, high, mean, weight / np.maximum(deviation, 1e-4), band_sets)


class Classifier(NamedTuple):
    scaling: Scaling
    members: Network
    accuracies: np.ndarray  # one: on training episodes that were held out in turn

    def can_answer(self, features: Features) -> np.ndarray:
        """Which objects have bands like those of training. Without those the networks would guess."""
        sets = self.scaling.band_sets
        bands = _bands_of(features) & sets.any(axis=0)
        return features["usable"] & np.any(np.all(bands[:, None] == sets, axis=2), axis=1)

    def predict(self, features: Features) -> Predictions:
        probabilities = np.exp(log_softmax(self.members.logits(self.scaling(features)).astype(float))).mean(axis=0)
        return Predictions(probabilities.argmax(axis=1), probabilities)


def fit(lesson: Lesson, random: np.random.Generator, progress: Progress) -> Classifier:
    with needing_extra("recognition"):
        from simcore.recognition.committee import fit_committee  # loads JAX

    scaling = _fit_scaling(lesson.features)
    members, accuracy = fit_committee(scaling(lesson.features), lesson, random, progress)
    return Classifier(scaling, members, np.array([accuracy]))

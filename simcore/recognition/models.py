"""A trained recognizer: what it needs of a dataset, its predictions, and its file."""

import math
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.archive import open_archive, restored, write_archive
from simcore.recognition.lessons import Features, rows_of
from simcore.recognition.methods import method_named
from simcore.recognition.observations import Setup, Source, source_of
from simcore.recognition.predictions import UNDECIDED, Predictions, Recognition
from simcore.recognition.provenance import TrainingRecord, fair_rows
from simcore.store.outputs import replacing
from simcore.store.reader import Dataset, DatasetSource
from simcore.threads import Progress, no_progress


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    classes: list[str]
    learnt: list[int]  # those of them that training met; the others always score 0
    setup: Setup
    snr: float | None  # dB of the noise that was added in training
    objects: int  # that it was trained on
    classifier: Any = field(repr=False)
    training: TrainingRecord | None = field(repr=False)  # a file of version 1 has none
    skipped: dict[str, int] = field(default_factory=dict)  # how many objects training left out, by their fault

    def save(self, path: str | Path) -> None:
        header = {name: value for name, value in vars(self).items() if name != "classifier"}
        with replacing(path) as partial:
            write_archive(partial, header | {"setup": self.setup._asdict()}, self.classifier)

    def predict(self, features: Features) -> Predictions:
        """An object that has too few good readings is undecided, with even scores."""
        usable = self.classifier.can_answer(features)
        predicted = np.full(len(usable), UNDECIDED)
        scores = np.full((len(usable), len(self.learnt)), 1 / len(self.learnt))
        if usable.any():
            predicted[usable], scores[usable] = self.classifier.predict(rows_of(features, usable))
        return self.in_all_classes(Predictions(predicted, scores))

    def in_all_classes(self, found: Predictions) -> Predictions:
        """From predictions among the learnt ones."""
        scores = np.zeros((len(found.predicted), len(self.classes)))
        scores[:, self.learnt] = found.scores
        return Predictions(np.array([*self.learnt, UNDECIDED])[found.predicted], scores)

    def in_training(self, dataset: Dataset, episodes: np.ndarray) -> np.ndarray:
        """Which of a dataset's episodes are known to hold objects that the model was trained on."""
        return (self.training or TrainingRecord()).has_episodes(dataset, episodes)

    def batches(self, source: Source, progress: Progress = no_progress) -> Generator[Recognition]:
        """A few hundred objects at a time, so that memory does not grow. A dataset that does not fit is refused now."""
        source, method = replace(source, bands=self.bands_in(source)), method_named(self.method)

        def recognise(run: range) -> Recognition:
            observations = source.observe(run)
            features, episodes = method.features(observations), observations.episode
            predicted, scores = self.predict(features)
            notes = (
                self.in_training(source.dataset, episodes),
                observations.faults(self.classifier.can_answer(features)),
            )
            return Recognition(episodes, observations.place, predicted, np.asarray(scores), *notes)

        return source.batches(recognise, progress)

    def bands_in(self, source: Source) -> list[int]:
        """Where the dataset has the model's bands, whatever their names and order."""
        wanted, found = self.setup, source.setup
        alike = [
            [name for name, edges in found.bands.items() if _is_alike(edges, band)] for band in wanted.bands.values()
        ]
        windows = zip(wanted[2:], found[2:], strict=True)
        faults = {
            _bands: not all(alike),
            _window: not all(math.isclose(*pair, rel_tol=1e-9, abs_tol=1e-9) for pair in windows),
            _views: wanted.views != found.views,
        }
        if lines := [f"It has {say(found)}, and the model needs {say(wanted)}." for say, bad in faults.items() if bad]:
            remedy = "Generate it with those settings, or train a model on a dataset like it."
            raise SimcoreError("\n".join([f"{source.dataset.folder} does not fit the model.", *lines, remedy]))
        names = [name if name in same else same[0] for name, same in zip(wanted.bands, alike, strict=True)]
        return [list(found.bands).index(name) for name in names]


def _is_alike(band: list, other: list) -> bool:
    return np.shape(band) == np.shape(other) and np.allclose(band, other, rtol=1e-6, atol=0)


def _bands(setup: Setup) -> str:
    def described(band: list) -> str:
        if np.ndim(band) == 1:
            return f"{band[0] * 1e6:.7g}–{band[1] * 1e6:.7g} µm"
        return f"{described([band[0][0], band[-1][0]])} with a mean response of {np.mean(band, axis=0)[1]:.4g}"

    return "the bands " + ", ".join(map(described, setup.bands.values()))


def _window(setup: Setup) -> str:
    return f"a window of {setup.frames:,} frames at {setup.frame_rate:.10g} Hz from {setup.start:.10g} s"


def _views(setup: Setup) -> str:
    return f"{setup.views} view{'s' * (setup.views > 1)}"


def load_model(path: str | Path) -> Model:
    with open_archive(Path(path).expanduser()) as (header, arrays):
        setup = Setup(**header.pop("setup"))
        return Model(setup=setup, classifier=restored(method_named(header["method"]).Classifier, arrays), **header)


def recognize(
    model: Model | str | Path,
    dataset: DatasetSource,
    snr: float | None = None,
    episodes: Iterable[int] | None = None,
    progress: Progress = no_progress,
    include_training: bool = False,
) -> Recognition:
    """Predictions for the objects of a dataset, or of the given episodes, with noise added at `snr` dB.

    The episodes that the model was trained on are no test of it, and are left out unless `include_training` is set.
    """
    model = model if isinstance(model, Model) else load_model(model)
    source = source_of(dataset, snr, episodes)
    model.bands_in(source)  # a dataset that does not fit is refused for that first
    if not include_training:
        numbers = source.episode_numbers
        fair = fair_rows(model.in_training(source.dataset, numbers), "episodes", source.dataset.folder)
        source = replace(source, episodes=numbers[fair])
    return Recognition(*map(np.concatenate, zip(*model.batches(source, progress), strict=True)))

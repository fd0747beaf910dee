"""A trained outline recognizer: its predictions and its file."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simcore.recognition.archive import OUTLINES, open_archive, restored, write_archive
from simcore.recognition.methods import outline_method_named
from simcore.recognition.outlines.galleries import Batch, Gallery
from simcore.recognition.outlines.segmentation import Outlines, focus_of, trace_all
from simcore.recognition.outlines.sources import ImageSource, open_gallery
from simcore.recognition.predictions import UNDECIDED, Predictions
from simcore.recognition.provenance import TrainingRecord, fair_rows
from simcore.store.outputs import replacing
from simcore.threads import Progress, no_progress

NO_OBJECT = "shows no object"


class Recognition(NamedTuple):
    """A row for each image."""

    keys: list[tuple]  # (file,) or (episode, object, view, frame)
    predicted: np.ndarray  # indices into the model's classes, or UNDECIDED
    scores: np.ndarray  # [row, class]
    faults: dict[tuple, str]  # by key: why an image is undecided
    in_training: np.ndarray  # whether the model was trained on the image, or on its episode


def faults_of(batch: Batch, outlines: Outlines) -> dict[tuple, str]:
    return {batch.keys[row]: batch.faults.get(row, NO_OBJECT) for row in np.flatnonzero(~outlines.found).tolist()}


@dataclass(frozen=True, eq=False)
class Model:
    method: str
    classes: list[str]
    images: int  # that it was trained on
    accuracy: float | None  # on images that were held out in training, if there were enough
    classifier: Any = field(repr=False)
    training: TrainingRecord | None = field(repr=False)  # a file of version 1 has none
    skipped: dict[tuple, str] = field(default_factory=dict, repr=False)  # in training, and why; this is not saved

    def save(self, path: str | Path) -> None:
        header = {name: getattr(self, name) for name in ("method", "classes", "images", "accuracy", "training")}
        with replacing(path) as partial:
            write_archive(partial, header, self.classifier, OUTLINES)

    def predict(self, images: Iterable[np.ndarray]) -> Predictions:
        """For grey images [row, col] of any sizes, or an array of them."""
        return self.decide(trace_all(focus_of(images).stacks))

    def decide(self, outlines: Outlines) -> Predictions:
        """An image without an object is undecided, with even scores."""
        scores = np.full((len(outlines.found), len(self.classes)), 1 / len(self.classes))
        found = np.flatnonzero(outlines.found)
        for rows in np.split(found, range(64, len(found), 64)) if len(found) else ():
            scores[rows] = self.classifier.scores(outlines.rows(rows))
        return Predictions(np.where(outlines.found, scores.argmax(axis=1), UNDECIDED), scores)

    def batches(self, gallery: Gallery, progress: Progress = no_progress) -> Generator[Recognition]:
        record = self.training or TrainingRecord()

        def recognise(batch: Batch) -> Recognition:
            outlines = trace_all(batch.stacks)
            predicted, scores = self.decide(outlines)
            in_training = gallery.in_training(record, batch.origins)
            return Recognition(batch.keys, predicted, np.asarray(scores), faults_of(batch, outlines), in_training)

        return gallery.batches(recognise, progress)


def load_model(path: str | Path) -> Model:
    with open_archive(Path(path).expanduser(), OUTLINES) as (header, arrays):
        return Model(classifier=restored(outline_method_named(header["method"]).Classifier, arrays), **header)


def recognize(
    model: Model | str | Path,
    images: ImageSource,
    episodes: Iterable[int] | None = None,
    progress: Progress = no_progress,
    include_training: bool = False,
) -> Recognition:
    """Predictions for the chips of a dataset or of the given episodes, or for the images in a tree of folders.

    The images that the model was trained on are no test of it, and are left out unless `include_training` is set.
    """
    model, gallery = model if isinstance(model, Model) else load_model(model), open_gallery(images, episodes)
    keys, predicted, scores, faults, marks = zip(*model.batches(gallery, progress), strict=True)
    every, in_training = [key for part in keys for key in part], np.concatenate(marks)
    rows = np.arange(len(every)) if include_training else fair_rows(in_training, "images", gallery.path)
    kept, merged = [every[row] for row in rows], {key: fault for part in faults for key, fault in part.items()}
    merged = {key: merged[key] for key in kept if key in merged}
    return Recognition(kept, np.concatenate(predicted)[rows], np.concatenate(scores)[rows], merged, in_training[rows])

"""From labelled images to an outline model."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from simcore.errors import SimcoreError, UnfitError
from simcore.recognition.flags import listed, remedies
from simcore.recognition.methods import outline_method_named
from simcore.recognition.outlines.chips import CHIP_FAULTS
from simcore.recognition.outlines.degrading import degraded_at_random
from simcore.recognition.outlines.galleries import UNLABELLED, Batch, Gallery
from simcore.recognition.outlines.lessons import Lesson
from simcore.recognition.outlines.models import Model, faults_of
from simcore.recognition.outlines.segmentation import LEAST_AREA, joined, trace_all
from simcore.recognition.outlines.sources import ImageSource, open_gallery
from simcore.recognition.predictions import check_class_names
from simcore.recognition.provenance import TrainingRecord
from simcore.recognition.training import check_seed
from simcore.threads import Progress, no_progress

MOST_IMAGES = 100_000
_MOST_COPIES = 50_000  # of all images together, unless each has just one


class Examples(NamedTuple):
    lesson: Lesson
    learnt: np.ndarray  # the gallery's classes that it has
    skipped: dict[tuple, str]
    record: TrainingRecord


def train(
    images: ImageSource,
    method: str = "best",
    episodes: Iterable[int] | None = None,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Model:
    """Learn from a dataset's chips, or those of the given episodes; or from a folder with a folder for each class."""
    return train_on(open_gallery(images, episodes), method, seed, progress)


def train_on(gallery: Gallery, method: str, seed: int, progress: Progress) -> Model:
    examples = examples_of(gallery, outline_method_named(method).COPIES, seed, progress)
    return model_of(method, gallery, examples, seed, progress)


def model_of(method: str, gallery: Gallery, examples: Examples, seed: int, progress: Progress) -> Model:
    module, (lesson, learnt, skipped, record) = outline_method_named(method), examples
    lesson = lesson if module.COPIES else lesson.rows(~lesson.is_copy)
    classifier, accuracy = module.fit(lesson, np.random.default_rng(seed), progress)
    classes = [gallery.classes[n] for n in learnt]
    return Model(method, classes, int(np.sum(~lesson.is_copy)), accuracy, classifier, record, skipped)


def examples_of(gallery: Gallery, copies: int, seed: int, progress: Progress) -> Examples:
    check_seed(seed)
    empty = gallery.check_labelled()
    check_class_names(gallery.classes, gallery.columns)
    if len(gallery) > MOST_IMAGES:
        raise SimcoreError(f"{gallery.path} has {len(gallery):,} images. Training takes at most {MOST_IMAGES:,}.")
    copies = min(copies, max(_MOST_COPIES // len(gallery), 1))

    def trace(batch: Batch) -> tuple[Lesson, dict[tuple, str], np.ndarray]:
        random = batch.random(seed, 0)
        versions = [
            batch.stacks,
            *([degraded_at_random(stack, random) for stack in batch.stacks] for _ in range(copies)),
        ]
        outlines = [trace_all(stacks) for stacks in versions]
        is_copy = np.repeat(np.arange(len(versions)) > 0, len(batch.keys))
        lesson = Lesson(
            joined(outlines), np.tile(batch.labels, len(versions)), np.tile(batch.groups, len(versions)), is_copy
        )
        loose = {
            key: "is in no class's folder"
            for key, label in zip(batch.keys, batch.labels, strict=True)
            if label == UNLABELLED
        }
        is_usable = outlines[0].found & (batch.labels != UNLABELLED)
        lesson = lesson.rows(np.tile(is_usable, len(versions)) & lesson.outlines.found)
        return lesson, faults_of(batch, outlines[0]) | loose, batch.origins[is_usable]

    lessons, faults, origins = zip(*gallery.batches(trace, progress), strict=True)
    outlines, *columns = zip(*lessons, strict=True)
    labels, groups, is_copy = map(np.concatenate, columns)
    learnt, labels = np.unique(labels, return_inverse=True)
    skipped = empty | {key: fault for part in faults for key, fault in part.items()}
    if len(learnt) < 2:
        flagged = Counter(CHIP_FAULTS[fault] for fault in skipped.values() if fault in CHIP_FAULTS)
        raise UnfitError(
            f"{gallery.path} shows objects of {len(learnt)} class{'es' * (len(learnt) != 1)}, and training needs "
            "two or more. "
            + (
                f"These chips are left out: {listed(flagged)}.{remedies(flagged)}"
                if flagged
                else f"An object must stand out from its background, and cover {LEAST_AREA} pixels."
            )
        )
    record = gallery.record_of(np.concatenate(origins))
    return Examples(Lesson(joined(outlines), labels, groups, is_copy), learnt, skipped, record)

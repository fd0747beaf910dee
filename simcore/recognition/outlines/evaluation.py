"""`evaluate`: the paper's three experiments, with both methods and the paper's baselines on the same images."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from simcore.errors import SimcoreError, needing_extra
from simcore.recognition.metrics import figures_of
from simcore.recognition.outlines import best, paper
from simcore.recognition.outlines.degrading import occluded, with_noise
from simcore.recognition.outlines.galleries import UNLABELLED, Batch, Gallery
from simcore.recognition.outlines.levels import above_background
from simcore.recognition.outlines.models import faults_of
from simcore.recognition.outlines.segmentation import Outlines, trace_all
from simcore.recognition.outlines.sources import ImageSource, open_gallery
from simcore.recognition.outlines.training import examples_of, model_of
from simcore.recognition.predictions import UNDECIDED, Predictions
from simcore.recognition.provenance import TrainingRecord
from simcore.recognition.training import check_seed
from simcore.store.outputs import replacing
from simcore.threads import Progress, no_progress

with needing_extra("recognition"):
    from simcore.recognition.outlines import baselines

SNRS = (10, 5, 0, -5, -10)  # dB
OCCLUSIONS = (0.1, 0.2, 0.3, 0.4, 0.5)
PUBLISHED = 0.979  # the paper's clean accuracy, on images of vehicles that are not public
MOST_IMAGES = 20_000  # an SVM's time grows with their square
_FORMAT = "simcore-outline-evaluation"
_CONDITIONS = [("clean", 0), *(("noise", snr) for snr in SNRS), *(("occlusion", share) for share in OCCLUSIONS)]
_SHOWN = 8  # test images that the report shows in each condition

# For outlines and their images' pixels: each recognizer's predictions, as indices into the gallery's classes.
Panel = Callable[[Outlines, np.ndarray], dict[str, np.ndarray]]


def evaluate(
    images: ImageSource, folder: str | Path, seed: int = 0, progress: Progress = no_progress
) -> dict[str, Any]:
    """Write `report.json` into a folder, and return what it holds.

    A dataset's first 6/11 of the episodes are for training. So is a folder's `train`, if it has that and `test`, and
    otherwise 6/11 of each class.
    """
    check_seed(seed)
    gallery, path = open_gallery(images), Path(folder).expanduser() / "report.json"
    if len(gallery) > MOST_IMAGES:
        raise SimcoreError(f"{gallery.path} has {len(gallery):,} images. An evaluation takes at most {MOST_IMAGES:,}.")
    _check_is_ours(path)
    training, test = gallery.split(seed)
    if not len(test):
        raise SimcoreError(f"{gallery.path} has no image to spare for testing. Give each class two or more.")
    with replacing(path) as new:
        panel, record, trained = _panel(training, seed, progress)
        tried = test.batches(lambda batch: (batch.origins, *_tried(panel, seed, batch)), progress)
        origins, truths, found, pictures, faults = zip(*tried, strict=True)
        truth = np.concatenate(truths)
        if not (is_labelled := truth != UNLABELLED).any():
            raise SimcoreError(f"{test.path} has no image in a class's folder.")
        is_repeat = is_labelled & test.in_training(record, np.concatenate(origins))
        if not (is_tested := is_labelled & ~is_repeat).any():
            raise SimcoreError(f"Each test image of {gallery.path} repeats a training image. Test on other images.")

        def figures(number: int, name: str) -> dict[str, Any]:
            predicted = np.concatenate([part[number][name] for part in found])[is_tested]
            return figures_of(truth[is_tested], Predictions(predicted, None), len(test.classes))

        conditions = [
            {
                "kind": kind,
                "level": level,
                "figures": {name: figures(n, name) for name in found[0][n]},
                "examples": pictures[0][n].tolist(),
            }
            for n, (kind, level) in enumerate(_CONDITIONS)
        ]
        blank = [[list(key), fault] for part in faults for key, fault in part.items()]
        report = {"format": _FORMAT, "images": gallery.path.name, "classes": test.classes, "seed": seed, **trained}
        report |= {
            "tested_images": int(is_tested.sum()),
            "in_training": int(is_repeat.sum()),
            "undecided": blank,
            "published": PUBLISHED,
            "conditions": conditions,
        }
        new.write_text(json.dumps(report, allow_nan=False) + "\n", encoding="utf-8")
    return report


def _check_is_ours(path: Path) -> None:
    """An earlier outline report is replaced. Any other is left alone."""
    is_ours = path.is_file() and path.read_bytes().startswith(json.dumps({"format": _FORMAT})[:-1].encode())
    if not is_ours and (path.exists() or path.with_suffix(".html").exists()):
        raise SimcoreError(f"{path.parent} holds another kind of report. Use another folder.")


def _panel(gallery: Gallery, seed: int, progress: Progress) -> tuple[Panel, TrainingRecord, dict[str, Any]]:
    """Train every recognizer. Also gives what they learnt from, and what the report says of that."""
    examples = examples_of(gallery, best.COPIES, seed, progress)
    models = {name: model_of(name, gallery, examples, seed, progress) for name in ("best", "paper")}
    clean = examples.lesson.rows(~examples.lesson.is_copy)
    values = paper.features(clean.outlines)
    every = paper.Classifier.of(values, clean.labels, np.arange(values.shape[1]))
    models["descriptors"] = replace(models["paper"], classifier=every)

    rivals = {"svm": (baselines.svm, clean), "sparse_pixels": (baselines.sparse_pixels, clean)}
    rivals |= {"cnn": (baselines.cnn, clean), "cnn_with_copies": (baselines.cnn, examples.lesson)}
    others: dict[str, baselines.Decide] = {}
    for name, (method, lesson) in rivals.items():
        progress("baselines", len(others), len(rivals))
        small = baselines.normalised(lesson.outlines.thumbnails)
        others[name] = method(small, lesson.labels, np.random.default_rng(seed))
    classes = np.append(examples.learnt, UNDECIDED)

    def panel(outlines: Outlines, images: np.ndarray) -> dict[str, np.ndarray]:
        found = {name: model.decide(outlines).predicted for name, model in models.items()}
        found |= {name: decide(images) for name, decide in others.items()}
        return {name: classes[own] for name, own in found.items()}

    skipped = [[list(key), fault] for key, fault in examples.skipped.items()]
    kept = models["paper"].classifier.kept.tolist()
    return panel, examples.record, {"training_images": len(clean.labels), "skipped": skipped, "kept_descriptors": kept}


def _tried(panel: Panel, seed: int, batch: Batch) -> tuple[np.ndarray, list, list, dict[tuple, str]]:
    """A batch's labels; in each condition its predictions and some of its images; and its faults."""
    found, pictures, clean = [], [], trace_all(batch.stacks)
    for number, (kind, level) in enumerate(_CONDITIONS):
        stacks, outlines = batch.stacks, clean
        if kind != "clean":
            random, degrade = batch.random(seed, 1 + number), with_noise if kind == "noise" else occluded
            stacks = [above_background(degrade(stack, level, random)) for stack in stacks]
            outlines = trace_all(stacks)
        images = baselines.pixels_of(stacks)
        found.append({name: np.where(clean.found, own, UNDECIDED) for name, own in panel(outlines, images).items()})
        shown = images[:_SHOWN].clip(0) / np.maximum(images[:_SHOWN].max(axis=(1, 2), keepdims=True), 1e-30)
        pictures.append(np.rint(255 * np.hstack([*shown])).astype(np.uint8))
    return batch.labels, found, pictures, faults_of(batch, clean)

"""Accuracy, confusion and AUC of any recognizer's predictions, and of their fusion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.fusion import decide, fuse
from simcore.recognition.metrics import figures_of
from simcore.recognition.predictions import Predictions, read_predictions
from simcore.recognition.provenance import FAIR_TEST
from simcore.store.reader import DatasetSource, as_dataset

DEFAULT_ACCURACY = 0.9  # for every file, where the user gives none


def score(
    dataset: DatasetSource,
    files: Sequence[str | Path],
    accuracies: Sequence[float] | None = None,
    rule: str = "improved",
    subset: bool = False,
    include_training: bool = False,
) -> dict[str, Any]:
    """The figures of each file under "files", and with several also those of their fusion under "fused".

    Every object must be predicted once, or once for each view and frame. With `subset`, that holds for
    the episodes that any of the files lists. The objects that any file marks as in training are counted under
    "in_training", and are left out of all figures unless `include_training` is set.
    """
    if accuracies is not None and (len(files) < 2 or len(accuracies) != len(files)):
        raise SimcoreError("Accuracies are for fusing two files or more. Give one for each file, in the same order.")
    dataset = as_dataset(dataset)
    classes, labels = dataset.classes, dataset.read("label")
    tables = [read_predictions(Path(file).expanduser(), classes) for file in files]
    if len({len(table.objects[0]) for table in tables}) > 1:
        raise SimcoreError("Some files have a row for each view and frame, and some for each object. Score them apart.")
    sizes = dataset.manifest.layout.sizes
    shots = list(np.ndindex(sizes["view"], sizes["frame"])) if len(tables[0].objects[0]) > 2 else [()]
    known = dict.fromkeys((*key, *shot) for key in np.argwhere(dataset.read("present")).tolist() for shot in shots)
    listed = {key[0] for table in tables for key in table.objects}
    wanted = [key for key in known if not subset or key[0] in listed]
    in_training = set().union(*(table.in_training for table in tables))
    wanted = [key for key in wanted if include_training or key not in in_training]
    sources = [table.arranged(wanted, known) for table in tables]
    if in_training and not wanted:
        marking = ", ".join(str(table.path) for table in tables if table.in_training)
        raise SimcoreError(
            f"All {len(in_training):,} objects are marked in {marking} as ones that the model was trained on, so they "
            f"are no test of it. {FAIR_TEST} --include-training scores them all the same."
        )
    truth = labels[tuple(np.transpose(wanted)[:2])]

    figures = [
        {"file": str(file)} | figures_of(truth, source, len(classes))
        for file, source in zip(files, sources, strict=True)
    ]
    result = {"classes": classes, "objects": len(truth), "files": figures}
    result |= {"in_training": len(in_training), "includes_training": include_training and bool(in_training)}
    if len(files) > 1:
        trust = [DEFAULT_ACCURACY] * len(files) if accuracies is None else list(accuracies)
        shares = [_probabilities(file, source, len(classes)) for file, source in zip(files, sources, strict=True)]
        masses = fuse(np.stack(shares, axis=1), trust, rule)
        fused = figures_of(truth, Predictions(decide(masses), masses[:, :-1]), len(classes))
        result["fused"] = {"rule": rule, "accuracies": trust} | fused
    return result


def _probabilities(file: str | Path, source: Predictions, classes: int) -> np.ndarray:
    """A file without scores votes for its prediction. What a row's scores leave of 1 is spread evenly."""
    scores = source.predicted[:, None] == np.arange(classes) if source.scores is None else source.scores
    totals = scores.sum(axis=1, keepdims=True)
    if (scores < 0).any() or (totals > 1.05).any():
        raise SimcoreError(f"{file} cannot be fused, because its scores are not probabilities. Apply a softmax first.")
    return (scores + np.maximum(1 - totals, 0) / classes) / np.maximum(totals, 1)

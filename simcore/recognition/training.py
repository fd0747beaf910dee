"""From a labelled dataset to a model."""

from collections.abc import Iterable
from types import ModuleType

import numpy as np

from simcore.errors import SimcoreError, UnfitError
from simcore.recognition.flags import fault_counts, listed, remedies
from simcore.recognition.lessons import Features, Lesson, joined, rows_of
from simcore.recognition.methods import method_named
from simcore.recognition.models import Model
from simcore.recognition.observations import Source, source_of, with_noise
from simcore.recognition.predictions import check_class_names
from simcore.recognition.provenance import TrainingRecord
from simcore.store.reader import DatasetSource
from simcore.threads import Progress, no_progress

_COPY_SNR = (0, 35)  # dB


def train(
    dataset: DatasetSource,
    method: str = "best",
    snr: float | None = None,
    episodes: Iterable[int] | None = None,
    seed: int = 0,
    epochs: int | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn the classes of a dataset, or of the given episodes, with noise added at `snr` dB.

    `epochs` is for the LSTMs of the method `paper`, which takes 120 by default.
    """
    return train_on(source_of(dataset, snr, episodes), method, seed, epochs, progress)


def check_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise SimcoreError(f"The seed must be a whole number from 0 up, not {seed!r}.")


def check_options(method: str, seed: int, epochs: int | None) -> None:
    check_seed(seed)
    if epochs is not None and method != "paper":
        raise SimcoreError(f"Epochs are a setting of the method paper. Leave them out for {method}.")
    if epochs is not None and not (isinstance(epochs, int | np.integer) and 1 <= epochs <= 10_000):
        raise SimcoreError(f"Epochs must be a whole number from 1 to 10,000, not {epochs!r}.")


def train_on(source: Source, name: str, seed: int, epochs: int | None, progress: Progress) -> Model:
    method, dataset = method_named(name), source.dataset
    check_options(name, seed, epochs)
    check_class_names(dataset.classes)
    if objection := method.objection(source.setup):
        raise UnfitError(f"{objection} Use the method best.")
    if (places := source.episode_count * dataset.manifest.layout.sizes["object"]) > method.MOST_OBJECTS:
        raise UnfitError(
            f"The method {name} learns from at most {method.MOST_OBJECTS:,} objects, and these episodes hold "
            f"{places:,}."
        )
    rows = joined(source.batches(lambda run: _examples(source, run, method, seed), progress))
    skipped = fault_counts(rows.pop("fault")[~rows["is_copy"]])
    rows = rows_of(rows, rows["usable"] & (rows["label"] >= 0))
    labels, episodes, is_copy = rows.pop("label"), rows.pop("episode"), rows.pop("is_copy")
    known, labels = np.unique(labels, return_inverse=True)
    if len(known) < 2 or len(np.unique(episodes)) < 2:
        raise UnfitError(
            f"The method {name} needs labelled objects that {'two views see' if name == 'paper' else 'are seen'}, "
            "of two classes or more, in two episodes or more. "
            f"{dataset.folder} gives {len(known)} and {len(np.unique(episodes))}."
            + f" These objects are left out: {listed(skipped)}.{remedies(skipped)}"
            * bool(skipped)
        )
    options = {} if epochs is None else {"epochs": epochs}
    classifier = method.fit(Lesson(rows, labels, episodes, is_copy), np.random.default_rng(seed), progress, **options)
    snr = None if source.snr is None else float(source.snr)
    objects, record = int(np.sum(~is_copy)), TrainingRecord.of_dataset(dataset, episodes)
    return Model(name, dataset.classes, known.tolist(), source.setup, snr, objects, classifier, record, skipped)


def _examples(source: Source, run: range, method: ModuleType, seed: int) -> Features:
    """A run's features with their labels, and those of copies with more noise, which prepare a model for worse data."""
    seen, labels = source.observe(run), source.labels(run)
    random, versions = np.random.default_rng([seed, run.start, 1]), [seen]
    for _ in range(method.NOISIER_COPIES):
        snr = random.uniform(*_COPY_SNR, (len(labels), 1, 1, 1))
        normal = random.standard_normal(seen.irradiance.shape, np.float32)
        versions.append(seen._replace(irradiance=with_noise(seen.irradiance, snr, normal)))
    examples = joined(
        method.features(version) | {"label": labels, "episode": seen.episode, "is_copy": np.full(len(labels), copy > 0)}
        for copy, version in enumerate(versions)
    )
    return examples | {"fault": np.tile(seen.faults(examples["usable"][: len(labels)]), len(versions))}

"""One setting of the paper's experiments (section 5): train both methods on some episodes, and test on the others."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition import paper
from simcore.recognition.flags import fault_counts
from simcore.recognition.fusion import RULES, decide, fuse
from simcore.recognition.lessons import Features, joined, rows_of
from simcore.recognition.methods import method_named
from simcore.recognition.metrics import calibration_error, figures_of, roc
from simcore.recognition.models import Model
from simcore.recognition.observations import Source
from simcore.recognition.predictions import UNDECIDED, Predictions
from simcore.recognition.published import SNRS, published
from simcore.recognition.training import train_on
from simcore.store.reader import Dataset
from simcore.threads import Progress

_TRAINING_SHARE = 0.7
_RATE_SNR = 10  # dB, as in section 5.6
_RATE_STEPS = (2, 5, 10)


class Setting(NamedTuple):
    snr: float  # dB
    frames: int  # from the window's start
    step: int = 1  # every so many of them are used
    split: str = "episodes"  # or "scenes", to test on scenes that training never saw

    @property
    def name(self) -> str:
        return f"{self.split}-{self.snr:g}dB-{self.frames}frames-step{self.step}"


def settings_for(dataset: Dataset, snr: float, full: bool) -> list[Setting]:
    """The main setting comes first. Those that would leave too few frames are dropped."""
    frames = dataset.manifest.layout.sizes["frame"]
    settings = [Setting(snr, frames)] + [Setting(snr, frames, split="scenes")] * (len(dataset.scenes) > 1)
    sweeps = [Setting(level, frames * thirds // 3) for thirds in (3, 2, 1) for level in SNRS]
    sweeps += [Setting(_RATE_SNR, frames, step) for step in _RATE_STEPS]
    return list(dict.fromkeys(settings + [one for one in sweeps if full and one.frames // one.step >= paper.FRAMES[0]]))


def tested_episodes(dataset: Dataset, split: str, seed: int) -> np.ndarray:
    """A mask: 30% of each scene's episodes at random, or all episodes of the last third of the scenes."""
    scenes = dataset.read("scene")
    if split == "scenes":
        known = np.unique(scenes)
        is_tested = np.isin(scenes, known[-max(len(known) // 3, 1) :])
    else:
        order = np.lexsort((np.random.default_rng(seed).permutation(len(scenes)), scenes))
        is_tested = np.zeros(len(scenes), bool)
        is_tested[order] = np.diff(np.floor(np.arange(len(scenes) + 1) * (1 - _TRAINING_SHARE) + 1e-6)) > 0
    if not is_tested.any() or np.sum(~is_tested) < 2:
        raise SimcoreError(f"{dataset.folder} has too few episodes to train on some and test on others. Generate more.")
    return is_tested


def run_setting(
    dataset: Dataset, setting: Setting, methods: list[str], seed: int, epochs: int | None, progress: Progress
) -> dict[str, Any]:
    is_tested = tested_episodes(dataset, setting.split, seed)
    training = Source(dataset, setting.snr, np.flatnonzero(~is_tested), slice(0, setting.frames, setting.step))
    testing = replace(training, episodes=np.flatnonzero(is_tested))
    truth = np.concatenate([testing.labels(run) for run in testing.runs()])
    rate = training.setup.frame_rate
    duration = setting.frames / (rate * setting.step)
    result: dict[str, Any] = {
        "split": setting.split,
        "snr": setting.snr,
        "duration": duration,
        "frame_rate": rate,
        "tested_scenes": [dataset.scenes[index] for index in np.unique(dataset.read("scene")[is_tested])],
        "tested_objects": len(truth),
        "published": published(setting.snr, duration, rate) if setting.split == "episodes" else {},
        "methods": {},
        "figures": {},
    }
    for name in methods:
        started = time.perf_counter()
        model = train_on(training, name, seed, epochs if name == "paper" else None, progress)
        seconds, features = round(time.perf_counter() - started, 2), _features(testing, model, progress)
        result["methods"][name] = {
            "training_objects": model.objects,
            "skipped": model.skipped,
            "test_faults": fault_counts(features["fault"]),
            "training_seconds": seconds,
            "held_out_accuracies": model.classifier.accuracies.tolist(),
        }
        for what, predictions in _outcomes(model, features):
            result["figures"][what] = _figures(truth, predictions)
    return result


def _features(source: Source, model: Model, progress: Progress) -> Features:
    def described(run: range) -> Features:
        observations = source.observe(run)
        features = method_named(model.method).features(observations)
        return features | {"fault": observations.faults(model.classifier.can_answer(features))}

    return joined(source.batches(described, progress))


def _outcomes(model: Model, features: Features) -> Iterator[tuple[str, Predictions]]:
    """The predictions of `best`; or of each of the paper's classifiers, of its last four fused, and of every rule."""
    if model.method == "best":
        yield "best", model.predict(features)
        return
    usable, accuracies = features["usable"], model.classifier.accuracies
    evidence = np.full((len(usable), len(paper.SOURCES), len(model.learnt)), 1 / len(model.learnt))
    if usable.any():
        evidence[usable] = model.classifier.evidence(rows_of(features, usable))
    for name, scores in zip(paper.SOURCES, evidence.swapaxes(0, 1), strict=True):
        yield name, model.in_all_classes(Predictions(np.where(usable, scores.argmax(axis=1), UNDECIDED), scores))
    fused = {"four_features": fuse(evidence[:, 2:], accuracies[2:])}
    for name, masses in (fused | {rule: fuse(evidence, accuracies, rule) for rule in RULES}).items():
        yield name, model.in_all_classes(Predictions(decide(masses), masses[:, :-1]))


def _figures(truth: np.ndarray, predictions: Predictions) -> dict[str, Any]:
    scores = np.asarray(predictions.scores)
    return figures_of(truth, predictions, scores.shape[1]) | {
        "top_score_accuracy": float(np.mean(scores.argmax(axis=1) == truth)),
        "calibration_error": calibration_error(truth, scores),
        "roc": roc(truth, scores),
    }

"""The paper's method: six features of the first view, a classifier for each, and their fusion (sections 4 and 5.1)."""

from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event
from typing import NamedTuple

import numpy as np

from simcore.errors import UnfitError
from simcore.recognition import geometry
from simcore.recognition.convolutions import Kernels, draw_kernels, transform
from simcore.recognition.denoising import denoise
from simcore.recognition.fusion import decide, fuse
from simcore.recognition.lessons import Features, Lesson
from simcore.recognition.lstm import Lstm, fit_lstm
from simcore.recognition.observations import Observations, Setup
from simcore.recognition.periods import period
from simcore.recognition.predictions import Predictions
from simcore.recognition.radiometry import colour_temperature, emissivity_area, photon_weighted
from simcore.recognition.rocket import Ridge, fit_ridge
from simcore.recognition.svm import Svm, fit_svm
from simcore.threads import Progress

SOURCES = ("first_intensity", "second_intensity", "temperature", "emissivity_area", "period", "velocity")
EPOCHS = 120
MOST_OBJECTS = 20_000  # the ridge regression holds 20,000 features of each
NOISIER_COPIES = 0
FRAMES = (4, 5000)  # the LSTM's training holds every step of a batch
_KERNELS = 10_000
_SEQUENCES = ("temperature", "emissivity_area", "velocity")


def objection(setup: Setup) -> str | None:
    """Why the method cannot serve such a dataset."""
    if len(setup.bands) >= 2 and setup.views >= 2 and FRAMES[0] <= setup.frames <= FRAMES[1]:
        return None
    return (
        f"The method paper needs two bands, two views and {FRAMES[0]} to {FRAMES[1]:,} frames, and the dataset "
        f"has {len(setup.bands)}, {setup.views} and {setup.frames:,}."
    )


def features(observations: Observations) -> Features:
    """Section 4.1. Frames in which an object is lost or flagged are interpolated."""
    setup, observers = observations.setup, observations.observers
    position = geometry.triangulate(observers, observations.rays)
    distance = geometry.fill_gaps(geometry.length(position - observers[:, :, 0]))
    intensity = geometry.fill_gaps(observations.irradiance[:, 0, :2]) * distance[:, None] ** 2
    velocity = geometry.fill_gaps(geometry.velocity(position, setup.frame_rate)).transpose(1, 2, 0)
    usable = np.isfinite(intensity).all(axis=(1, 2)) & np.isfinite(velocity).all(axis=(1, 2))
    intensity[~usable] = 1

    intensity = denoise(intensity.reshape(-1, setup.frames)).reshape(intensity.shape)
    # What noise is left can take a frame below zero, where it has no temperature.
    floored = np.maximum(intensity, 0.01 * np.abs(intensity).mean(axis=-1, keepdims=True) + 1e-30)
    bands = [photon_weighted(band) if observations.counts_photons else band for band in [*setup.bands.values()][:2]]
    temperature = colour_temperature(floored, bands)
    return {
        "usable": usable,
        "first_intensity": intensity[:, 0],
        "second_intensity": intensity[:, 1],
        "temperature": temperature,
        "emissivity_area": emissivity_area(floored[:, 0], temperature, bands[0]),
        "period": period(intensity[:, 0], setup.frame_rate),
        "velocity": velocity,
    }


def _sequence(features: Features, name: str) -> np.ndarray:
    """An LSTM's input. Temperatures and areas span decades, so it takes their logarithms."""
    return features[name] if name == "velocity" else np.log(features[name])[..., None]


class Classifier(NamedTuple):
    kernels: Kernels
    scale: np.ndarray  # one for all intensities: standardising each series would hide its level, and halve the accuracy
    first_intensity: Ridge
    second_intensity: Ridge
    temperature: Lstm
    emissivity_area: Lstm
    period: Svm
    velocity: Lstm
    accuracies: np.ndarray  # of the six on held-out training episodes

    def evidence(self, features: Features) -> np.ndarray:
        """Eq. 40: probabilities as [object, source, class]."""
        inputs = {name: transform(self.kernels, features[name] / self.scale) for name in SOURCES[:2]}
        inputs |= {name: _sequence(features, name) for name in _SEQUENCES} | {"period": features["period"]}
        return np.stack([getattr(self, name).probabilities(inputs[name]) for name in SOURCES], axis=1)

    def can_answer(self, features: Features) -> np.ndarray:
        return features["usable"]

    def predict(self, features: Features) -> Predictions:
        masses = fuse(self.evidence(features), self.accuracies)
        return Predictions(decide(masses), masses[:, :-1])


def fit(lesson: Lesson, random: np.random.Generator, progress: Progress, epochs: int = EPOCHS) -> Classifier:
    """A fifth of the episodes is held out for the discounts. The ridges and the SVM then learn from those too."""
    features, labels = lesson.features, lesson.labels
    is_held = lesson.folds(5, random) == 0
    is_held &= np.isin(labels, labels[~is_held])  # a class that has no other episode must be learnt
    if not is_held.any():
        raise UnfitError("Each class is in one episode only, so none can be held out. Train on more episodes.")
    kernels = draw_kernels(_KERNELS, features[SOURCES[0]].shape[1], np.random.RandomState(random.integers(2**32)))
    scale = np.median(np.abs(features[SOURCES[0]])) + 1e-30
    inputs = {name: _sequence(features, name) for name in _SEQUENCES}
    fitted: dict = _fit_lstms(inputs, labels, ~is_held, epochs, random, progress)
    held_out = {name: fitted[name].probabilities(inputs[name][is_held]) for name in _SEQUENCES}
    for name in (*SOURCES[:2], "period"):
        values = features[name] if name == "period" else transform(kernels, features[name] / scale)
        learn = fit_svm if name == "period" else fit_ridge
        held_out[name] = learn(values[~is_held], labels[~is_held]).probabilities(values[is_held])
        fitted[name] = learn(values, labels)
    accuracies = np.array([np.mean(held_out[name].argmax(axis=1) == labels[is_held]) for name in SOURCES])
    return Classifier(kernels=kernels, scale=scale, accuracies=accuracies, **fitted)


def _fit_lstms(
    inputs: Features, labels: np.ndarray, rows: np.ndarray, epochs: int, random: np.random.Generator, progress: Progress
) -> dict[str, Lstm]:
    """Side by side, since one alone does not fill two cores. They all stop soon after a Ctrl-C."""
    ticks: SimpleQueue[None] = SimpleQueue()
    stopped = Event()

    def after_epoch() -> None:
        if stopped.is_set():
            raise InterruptedError
        ticks.put(None)

    with ThreadPoolExecutor(len(inputs)) as pool:
        jobs = {
            name: pool.submit(fit_lstm, series[rows], labels[rows], epochs, stream, after_epoch)
            for (name, series), stream in zip(inputs.items(), random.spawn(len(inputs)), strict=True)
        }
        try:
            for job in jobs.values():
                job.add_done_callback(lambda _: ticks.put(None))
            for done in range(len(jobs) * epochs):
                if all(job.done() for job in jobs.values()):
                    break
                ticks.get()
                progress("epochs", (done + 1) // len(jobs), epochs)
            return {name: job.result() for name, job in jobs.items()}
        finally:
            stopped.set()

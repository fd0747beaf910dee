import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from simcore.recognition import RocketClassifier
from simcore.recognition.convolutions import draw_kernels, transform
from simcore.recognition.lstm import fit_lstm
from simcore.recognition.metrics import calibration_error, interval
from simcore.recognition.svm import fit_svm


def waves(count, classes, seed):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    phase = 0.3 * (1 + labels[:, None]) * np.arange(60) + random.uniform(0, 7, (count, 1))
    return np.sin(phase) + random.normal(0, 0.5, phase.shape), labels


@pytest.mark.parametrize(("cases", "samples"), [(3, 150), (140, 37), (2, 5)])
def test_rocket_features_are_those_of_plain_convolutions(cases, samples):
    series = np.random.default_rng(0).normal(size=(cases, samples))
    kernels = draw_kernels(300, samples, np.random.RandomState(1))
    features = transform(kernels, series).reshape(cases, -1, 2)
    for number, (weights, bias, length, dilation, padding) in enumerate(zip(*kernels, strict=True)):
        dilated = np.zeros((length - 1) * dilation + 1)
        dilated[::dilation] = weights[:length]
        for case in (0, cases - 1):
            outputs = np.correlate(np.pad(series[case], padding), dilated, "valid") + bias
            np.testing.assert_allclose(features[case, number], [np.mean(outputs > 0), outputs.max()], atol=1e-5)


def test_gpu_tiles_give_the_same_rocket_features(monkeypatch):
    series, kernels = waves(5, 2, 0)[0][:, :41], draw_kernels(300, 41, np.random.RandomState(1))
    usual = transform(kernels, series)
    monkeypatch.setattr("simcore.recognition.convolutions.tile_scale", lambda: 16)
    np.testing.assert_allclose(transform(kernels, np.tile(series, (4, 1)))[:5], usual, atol=1e-5)


def test_kernels_are_drawn_as_section_3_1_says():
    kernels = draw_kernels(10_000, 150, np.random.RandomState(0))
    np.testing.assert_allclose(np.bincount(kernels.length)[[7, 9, 11]], 3333, rtol=0.05)
    np.testing.assert_allclose(kernels.weights.sum(axis=1), 0, atol=1e-5)
    assert np.mean(kernels.padding > 0) == pytest.approx(0.5, abs=0.02)
    assert ((kernels.length - 1) * kernels.dilation).max() < 150
    assert np.mean(kernels.dilation[kernels.length == 7] == 1) == pytest.approx(1 / np.log2(149 / 6), abs=0.02)


@pytest.mark.parametrize("classes", [2, 3])
def test_rocket_learns_and_its_probabilities_are_normalised_sigmoids_of_ridge(classes):
    names = np.array(["slow", "middling", "quick"])
    (series, labels), (fresh, expected) = waves(30, classes, 0), waves(30, classes, 1)
    rocket = RocketClassifier(500, random_state=0).fit(series, names[labels])
    assert rocket.score(1e-12 * (fresh + 40), names[expected]) > 0.95

    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
    scores = ridge.fit(rocket.transform(series).astype(float), names[labels]).decision_function(rocket.transform(fresh))
    sigmoids = expit(scores if classes > 2 else np.column_stack([-scores, scores]))
    np.testing.assert_allclose(rocket.predict_proba(fresh), sigmoids / sigmoids.sum(axis=1, keepdims=True), atol=1e-4)


@parametrize_with_checks([RocketClassifier(64, normalise=False, random_state=0)])
def test_rocket_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.usefixtures("small_paper")
def test_lstm_follows_equations_23_to_28_and_learns_what_it_must_remember():
    labels = np.arange(96) % 2
    series = np.random.default_rng(0).normal(300, 0.3, (96, 10, 2))
    series[:, 0, 1] += 3 * labels  # only the first step tells the class
    lstm = fit_lstm(series, labels, 400, np.random.default_rng(0))
    assert np.mean(lstm.probabilities(series).argmax(axis=1) == labels) > 0.95

    output = cell = np.zeros((96, 8))
    for sample in ((series - lstm.mean) / lstm.deviation).swapaxes(0, 1):
        gates = np.hstack([output, sample]) @ lstm.weights.gates[:-1] + lstm.weights.gates[-1]
        forget, admit, candidate, emit = np.split(gates, 4, axis=1)
        cell = expit(forget) * cell + expit(admit) * np.tanh(candidate)
        output = expit(emit) * np.tanh(cell)
    expected = softmax(output @ lstm.weights.head[:-1] + lstm.weights.head[-1], axis=1)
    np.testing.assert_allclose(lstm.probabilities(series), expected, atol=1e-3)


def test_svm_votes_as_scikit_learn_and_its_probabilities_are_near_the_true_ones():
    centres, labels = np.array([1.0, 2.0, 3.0]), np.arange(900) % 3
    values, grid = centres[labels] + np.random.default_rng(0).normal(0, 0.4, 900), np.linspace(0.8, 3.2, 200)
    probabilities = fit_svm(values, labels).probabilities(grid)
    votes = SVC(C=1, gamma=2).fit(values[:, None], labels).predict(grid[:, None])
    assert np.mean(probabilities.argmax(axis=1) == votes) > 0.95
    assert np.abs(probabilities - softmax(-((grid[:, None] - centres) ** 2) / 0.32, axis=1)).mean() < 0.06


def test_interval_and_calibration_error_by_hand():
    np.testing.assert_allclose(interval(81, 263), [0.2553, 0.3662], atol=1e-4)  # Newcombe (1998), Table I
    scores = np.array([[0.9, 0.1]] * 4 + [[0.45, 0.55]] * 4)
    assert calibration_error(np.array([0, 0, 0, 1, 1, 1, 1, 0]), scores) == pytest.approx((0.15 + 0.2) / 2)

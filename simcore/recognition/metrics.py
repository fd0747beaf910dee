"""How good predictions are."""

from typing import Any

import numpy as np

from simcore.errors import needing_extra
from simcore.recognition.predictions import UNDECIDED, Predictions

with needing_extra("recognition"):
    from scipy.stats import binomtest
    from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve

FALSE_POSITIVE_RATES = np.linspace(0, 1, 51) ** 2
_CALIBRATION_BINS = 15


def figures_of(truth: np.ndarray, source: Predictions, classes: int) -> dict[str, Any]:
    """`confusion` is [true class, predicted class], with a last column for undecided, which counts as wrong."""
    is_true = truth[:, None] == np.arange(classes)
    has_auc = source.scores is not None and classes > 1
    right = int(np.sum(source.predicted == truth))
    return {
        "accuracy": right / len(truth),
        "interval": interval(right, len(truth)),
        "undecided": int(np.sum(source.predicted == UNDECIDED)),
        "auc": float(roc_auc_score(is_true, source.scores, average="micro")) if has_auc else None,
        "confusion": confusion_matrix(truth, source.predicted, labels=[*range(classes), UNDECIDED])[:-1].tolist(),
    }


def interval(right: int, count: int) -> list[float]:
    """Wilson's 95% interval of an accuracy."""
    return [float(end) for end in binomtest(right, count).proportion_ci(method="wilson")]


def roc(truth: np.ndarray, scores: np.ndarray) -> list[float]:
    """The micro-averaged true positive rates at FALSE_POSITIVE_RATES."""
    false, true, _ = roc_curve((truth[:, None] == np.arange(scores.shape[1])).ravel(), scores.ravel())
    return np.interp(FALSE_POSITIVE_RATES, false, true).round(4).tolist()


def calibration_error(truth: np.ndarray, scores: np.ndarray) -> float:
    """The expected gap between the top score and how often it is right, over 15 even bins of that score."""
    confidence = scores.max(axis=1)
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - (scores.argmax(axis=1) == truth))).sum() / len(truth))

"""One-versus-one support vector machines on a single number, with Platt's probabilities (Eq. 29)."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.svm import SVC

_SIGMA = 0.5
_GAMMA = 1 / (2 * _SIGMA**2)
_PENALTY = 1


class Svm(NamedTuple):
    """For each pair of classes, the log odds of the second against the first, with Platt's A and B folded in."""

    support: np.ndarray
    coefficients: np.ndarray  # [support, pair]
    intercept: np.ndarray
    pairs: np.ndarray  # [pair, 2]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Pairs are coupled as 1/pᵢ = 1 + Σⱼ pⱼ/pᵢ (Price et al., 1994)."""
        odds = np.exp(-_GAMMA * (values[:, None] - self.support) ** 2) @ self.coefficients + self.intercept
        against = np.zeros((len(values), self.pairs.max() + 1, self.pairs.max() + 1))
        first, second = self.pairs.T
        against[:, first, second], against[:, second, first] = odds, -odds
        return softmax(-np.logaddexp.reduce(against, axis=2), axis=1)


def fit_svm(values: np.ndarray, labels: np.ndarray) -> Svm:
    """The labels are 0, 1, …, all present."""
    pairs = np.array(list(combinations(range(labels.max() + 1), 2)))
    coefficients, intercept = np.zeros((len(values), len(pairs))), np.zeros(len(pairs))
    for number, pair in enumerate(pairs):
        cases = np.flatnonzero(np.isin(labels, pair))
        is_second = labels[cases] == pair[1]
        machine = SVC(C=_PENALTY, gamma=_GAMMA).fit(values[cases, None], is_second)
        slope, offset = _platt(machine.decision_function(values[cases, None]), is_second)
        coefficients[cases[machine.support_], number] = slope * machine.dual_coef_[0]
        intercept[number] = slope * machine.intercept_[0] + offset
    is_support = coefficients.any(axis=1)
    return Svm(values[is_support], coefficients[is_support], intercept, pairs)


def _platt(scores: np.ndarray, is_positive: np.ndarray) -> tuple[float, float]:
    """The likeliest sigmoid for targets that stop short of 0 and 1, so that it stays finite for separable classes."""
    positives = is_positive.sum()
    target = np.where(is_positive, (positives + 1) / (positives + 2), 1 / (len(scores) - positives + 2))
    design = np.column_stack([scores, np.ones_like(scores)])

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        odds = design @ line
        return np.mean(np.logaddexp(0, odds) - target * odds), (expit(odds) - target) @ design / len(scores)

    slope, offset = minimize(loss, np.zeros(2), jac=True).x
    return slope, offset

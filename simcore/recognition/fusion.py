"""Decision-level fusion of several classifiers (Eqs. 32 and 41–44), and the rules that the paper compares it with.

Masses are [..., class + 1]. The last is that of Θ, "any class"; no other set of classes has mass.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, softmax

from simcore.errors import SimcoreError, suggest
from simcore.recognition.predictions import UNDECIDED

_TINY = 1e-12


def _discounted(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """Eq. 43: each source keeps its accuracy, and gives the rest to Θ."""
    doubt = np.broadcast_to(1 - accuracies, (*probabilities.shape[:-1], 1))
    return np.concatenate([accuracies * probabilities, doubt], axis=-1)


def _combined(masses: np.ndarray) -> np.ndarray:
    """Dempster's rule (Eq. 32) over the sources, in logarithms so that many of them do not underflow."""
    with np.errstate(divide="ignore"):
        plausible = np.log(masses[..., :-1] + masses[..., -1:]).sum(axis=-2)
        unknown = np.log(masses[..., -1:]).sum(axis=-2)
    largest = np.nan_to_num(plausible.max(axis=-1, keepdims=True), neginf=0)
    return np.concatenate([np.exp(plausible - largest) - np.exp(unknown - largest), np.exp(unknown - largest)], axis=-1)


def _combined_mean(masses: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """As many copies of the mean as there are sources."""
    mean = np.average(masses, axis=-2, weights=weights, keepdims=True)
    return _combined(np.broadcast_to(mean, masses.shape))


def _improved(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """Eqs. 41 and 42 first stretch what lies above an even share, and shrink the rest."""
    even = 1 / probabilities.shape[-1]
    # An even share that normalising has rounded up must not count as above itself.
    exponent = 2 * probabilities + np.where(probabilities > even + _TINY, 2 * even, -2 * even)
    return _combined(_discounted(softmax(np.log(10) * exponent, axis=-1), accuracies))


def _dempster(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    return _combined(_discounted(probabilities, accuracies))


def _murphy(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    return _combined_mean(_discounted(probabilities, accuracies))


def _gao(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """Murphy's rule, with each source weighted by its Deng entropy and its similarity to the others."""
    masses, classes = _discounted(probabilities, accuracies), probabilities.shape[-1]
    surprise = -np.log2(np.maximum(masses, _TINY))
    surprise[..., -1] += classes + np.log2(1 - 2.0**-classes)  # Θ has 2^classes − 1 subsets
    cross = masses @ surprise.swapaxes(-1, -2)
    own = np.diagonal(cross, axis1=-2, axis2=-1)
    similarity = (own[..., None] + own[..., None, :] + _TINY) / (cross + cross.swapaxes(-1, -2) + _TINY)
    weights = softmax(own, axis=-1) * similarity.sum(axis=-1)
    return _combined_mean(masses, np.broadcast_to(weights[..., None], masses.shape))


def _fuzzy(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """The mean membership, with each source weighted by its accuracy and by how far its entropy is from the most."""
    clarity = 1 - entr(probabilities).sum(axis=-1, keepdims=True) / np.log(probabilities.shape[-1])
    return _without_doubt(np.sum(accuracies * np.where(clarity > _TINY, clarity, 0) * probabilities, axis=-2))


def _bayes(probabilities: np.ndarray, accuracies: np.ndarray) -> np.ndarray:
    """Naive Bayes with an even prior. A source is right with its accuracy, and otherwise guesses evenly."""
    likelihood = accuracies * probabilities + (1 - accuracies) / probabilities.shape[-1]
    return _combined(_without_doubt(likelihood))


def _without_doubt(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)


RULES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "improved": _improved,
    "dempster": _dempster,
    "murphy": _murphy,
    "gao": _gao,
    "fuzzy": _fuzzy,
    "bayes": _bayes,
}


def fuse(probabilities: ArrayLike, accuracies: ArrayLike, rule: str = "improved") -> np.ndarray:
    """Fuse probabilities [..., source, class] with the sources' accuracies into masses [..., class + 1].

    The last mass is that of Θ. Where the sources are in total conflict, Θ has all of it.
    """
    if rule not in RULES:
        raise SimcoreError(f"{rule} is not a fusion rule. {suggest(rule, RULES)}")
    shares, trust = np.asarray(probabilities, float), np.asarray(accuracies, float)
    if shares.ndim < 2 or shares.shape[-1] < 2 or not shares.shape[-2] or trust.shape != shares.shape[-2:-1]:
        raise SimcoreError(
            f"Probabilities of shape {shares.shape} do not fit accuracies of shape {trust.shape}. "
            "Give [..., source, class] with two classes or more, and one accuracy for each source."
        )
    if not np.all((trust >= 0) & (trust <= 1)):
        raise SimcoreError(f"Accuracies must be from 0 to 1, not {trust.tolist()}.")
    totals = shares.sum(axis=-1, keepdims=True)
    if not (np.all(shares >= 0) and np.all(np.abs(totals - 1) < 0.05)):
        raise SimcoreError("Each source's probabilities must not be negative, and must add up to 1.")

    masses = RULES[rule](shares / totals, trust[:, None])
    masses[..., -1] += masses.sum(axis=-1) == 0
    return masses / masses.sum(axis=-1, keepdims=True)


def decide(masses: ArrayLike, margin: float = 0.0, doubt: float = 0.1) -> np.ndarray:
    """Eq. 44: the index of the best class, or UNDECIDED.

    The best class must lead the next by more than `margin`, and outweigh Θ, which must be under `doubt`.
    """
    values = np.asarray(masses, float)
    ranked, unknown = np.sort(values[..., :-1], axis=-1), values[..., -1]
    is_clear = (ranked[..., -1] - ranked[..., -2] > margin + _TINY) & (unknown < doubt) & (ranked[..., -1] > unknown)
    return np.where(is_clear, values[..., :-1].argmax(axis=-1), UNDECIDED)

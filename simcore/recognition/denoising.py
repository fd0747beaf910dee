"""DA-VMD: decompose each series with the K and α that make its modes most regular, and keep those that resemble it."""

import numpy as np
from scipy.fft import dct, irfft, rfft
from scipy.special import entr

from simcore.recognition.vmd import MOST_MODES, decompose

MODES = range(2, MOST_MODES + 1)
PENALTIES = np.geomspace(100, 5000, 6)
TOLERANCE = 1e-4  # a tighter one takes longer, and denoises no better
_BATCH = 128  # series that are searched at a time
_LEVELS = 256  # that a mode's steps are rounded to
_BINS = 16
_RADIUS = 0.2  # of the membership function, in deviations of the mode
_LEAST_CORRELATION = 0.65  # as a share of the best mode's
_MEDIAN_OF_NORMAL = 0.6745  # of its absolute value


def fuzzy_distribution_entropy(series: np.ndarray) -> np.ndarray:
    """From 0 to 1, along the last axis: the entropy of the histogram of exp(−d²/r) over all pairs of patterns.

    A pattern is two neighbouring samples of the standardised series less their mean, so the distance d between two
    is half the difference of their steps. The histogram of those differences is the autocorrelation of the steps' own.
    """
    flat = series.reshape(-1, series.shape[-1])
    steps = np.diff(flat) / np.maximum(2 * flat.std(axis=1, keepdims=True), 1e-30)
    steps -= steps.min(axis=1, keepdims=True)
    unit = np.maximum(steps.max(axis=1, keepdims=True), 1e-30) / (_LEVELS - 1)
    cells = np.rint(steps / unit).astype(np.int64) + _LEVELS * np.arange(len(flat))[:, None]
    counts = np.bincount(cells.ravel(), minlength=_LEVELS * len(flat)).reshape(-1, _LEVELS).astype(np.float32)
    spectrum = rfft(counts, 2 * _LEVELS)
    pairs = irfft(spectrum.real**2 + spectrum.imag**2)[:, :_LEVELS]
    pairs[:, 0] = (pairs[:, 0] - steps.shape[1]) / 2  # no pattern pairs with itself, and no pair counts twice
    edges = np.sqrt(-_RADIUS * np.log(np.arange(_BINS - 1, 0, -1) / _BINS))
    nearer = np.take_along_axis(pairs.cumsum(axis=1), np.minimum(edges / unit, _LEVELS - 1).astype(int), axis=1)
    shares = np.diff(nearer / max(steps.shape[1] * (steps.shape[1] - 1) / 2, 1), prepend=0, append=1)
    return (entr(np.maximum(shares, 0)).sum(axis=1) / np.log(_BINS)).reshape(series.shape[:-1])


def disorder(modes: np.ndarray) -> np.ndarray:
    """What the search lowers: the entropy of modes [case, mode, time], weighted by their shares of the energy."""
    energy = modes.var(axis=-1)
    return np.sum(energy * fuzzy_distribution_entropy(modes), axis=-1) / np.maximum(energy.sum(axis=-1), 1e-30)


def search(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least disorder of each series on the grid of K and α, and its modes there, padded with zeros."""
    least, chosen = np.full(len(series), np.inf), np.zeros((len(series), MOST_MODES, series.shape[1]), np.float32)
    cases = np.arange(len(series))
    for count in MODES:
        modes = decompose(np.tile(series, (len(PENALTIES), 1)), count, np.repeat(PENALTIES, len(series)), TOLERANCE)
        scores = disorder(modes).reshape(len(PENALTIES), len(series))
        is_better = scores.min(axis=0) < least
        chosen[is_better, :count] = modes[scores.argmin(axis=0) * len(series) + cases][is_better]
        least = np.minimum(least, scores.min(axis=0))
    return least, chosen


def denoise(series: np.ndarray) -> np.ndarray:
    """Series [case, time] rebuilt from their mean and the modes that correlate well with them."""
    mean, deviation = series.mean(axis=1, keepdims=True), series.std(axis=1, keepdims=True, dtype=float)
    standard = ((series - mean) / np.maximum(deviation, 1e-300)).astype(np.float32)
    modes = np.concatenate([search(part)[1] for part in np.split(standard, range(_BATCH, len(standard), _BATCH))])
    correlation = np.mean(modes * standard[:, None], axis=-1) / np.maximum(modes.std(axis=-1), 1e-30)
    # White noise sets the median of the spectrum. A mode that explains more than half of the noise could is signal.
    noise = np.median(np.abs(dct(standard, norm="ortho")), axis=1, keepdims=True) / _MEDIAN_OF_NORMAL
    is_kept = correlation >= np.minimum(_LEAST_CORRELATION * correlation.max(axis=1, keepdims=True), noise / np.sqrt(2))
    # Narrow modes can leave much of a clean series over, and that is no noise either.
    rest = standard - modes.sum(axis=1)
    rest *= rest.var(axis=1, keepdims=True) > 2 * noise**2
    return mean + deviation * (np.sum(modes * is_kept[..., None], axis=1) + rest)

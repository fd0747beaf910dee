"""Elliptic Fourier descriptors of closed polygons (Kuhl and Giardina, 1982)."""

import numpy as np

ORDER = 6
ROUNDNESS = 0.02  # the pixels of a traced square make its first ellipse less uneven than this
_NEARLY = 0.7  # of the strongest harmonic: the first that reaches it leads, so that noise does not pick among equals
_TIE = 0.1  # of the distance between two starts' descriptors


def coefficients(points: np.ndarray, order: int = ORDER) -> np.ndarray:
    """[outline, harmonic, 2, 2] for corners x + iy: the matrix from (cos nt, sin nt) to that harmonic's (x, y)."""
    steps = np.roll(points, -1, axis=1).astype(complex) - points
    lengths, harmonics = np.abs(steps), np.arange(1, order + 1)
    along = np.cumulative_sum(lengths, axis=1, include_initial=True)
    turns = np.exp(2j * np.pi * along / along[:, -1:])
    changes = np.diff(np.cumprod(np.broadcast_to(turns[:, None], (len(points), order, turns.shape[1])), axis=1), axis=2)
    slopes = np.stack([steps.real, steps.imag], axis=2) / np.maximum(lengths, 1e-300)[..., None]
    sums = changes @ slopes * (along[:, -1:] / (2 * np.pi**2 * harmonics**2))[..., None]
    return np.stack([sums.real, sums.imag], axis=3)


def _turn(angle: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*angle.shape, 2, 2)


def _starts(matrices: np.ndarray, roundness: float) -> np.ndarray:
    """[outline, start]: the phases at the ends of the first ellipse's major axis. Each row repeats its values.

    Where that ellipse is nearly a circle, as for a square, noise sets its axis. The starts are then the phases at
    which the strongest higher harmonic is in step with the circle.
    """
    (a, b), (c, d) = matrices.transpose(2, 3, 0, 1)
    forward, backward = (a + d + 1j * (c - b)) / 2, (a - d + 1j * (c + b)) / 2  # the factors of exp(int) and exp(−int)
    is_reversed, harmonics = np.abs(backward[:, :1]) > np.abs(forward[:, :1]), np.arange(1, matrices.shape[1] + 1)
    along, against = np.where(is_reversed, backward, forward), np.where(is_reversed, forward, backward)
    terms = np.hstack([against, along[:, 1:]]) / along[:, :1]
    turns = np.concatenate([-harmonics, harmonics[1:]]) - 1  # that each term makes against the circle, in one round
    sizes, rows = np.abs(terms), np.arange(len(terms))
    strongest = np.argmax(sizes >= _NEARLY * sizes.max(axis=1, keepdims=True), axis=1)
    rounds = 2 * np.pi * np.arange(len(harmonics) + 1)
    in_step = (rounds - np.angle(terms[rows, strongest])[:, None]) / turns[strongest, None]
    gram = matrices[:, 0].swapaxes(1, 2) @ matrices[:, 0]
    on_axis = (rounds + np.arctan2(2 * gram[:, 0, 1], gram[:, 0, 0] - gram[:, 1, 1])[:, None]) / 2
    is_round = sizes[:, :1] < np.minimum(roundness, sizes.max(axis=1, keepdims=True) / 3)
    return np.where(is_round, np.where(is_reversed, -in_step, in_step), on_axis)


def _normalised(matrices: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """[outline, start, harmonic, 2, 2]: anticlockwise from each start, where the first ellipse is put at (1, 0)."""
    matrices = matrices[:, None] @ _turn(starts[..., None] * np.arange(1, matrices.shape[1] + 1))
    x, y = np.moveaxis(matrices[:, :, :1, :, 0], -1, 0)
    matrices = (_turn(-np.arctan2(y, x)) / np.hypot(x, y)[..., None, None]) @ matrices
    matrices[..., 1] *= np.where(matrices[:, :, :1, 1:, 1] < 0, -1, 1)
    return matrices


def descriptors(points: np.ndarray, order: int = ORDER, roundness: float = ROUNDNESS) -> np.ndarray:
    """[outline, 4 · order − 3], whatever the position, scale, rotation, starting point and direction of travel.

    The outline is started on the first ellipse's major axis, which is then turned to +x and given the length 1. That
    fixes three coefficients, which are left out. Of the axis's two ends, it starts where the outline is farther out.
    An ellipse with (a − b) / (a + b) under `roundness` has no axis to go by, and a higher harmonic gives the starts.
    """
    matrices = coefficients(np.asarray(points), order)
    values = _normalised(matrices, _starts(matrices, roundness)).reshape(len(matrices), order + 1, 4 * order)
    rows, reach = np.arange(len(values)), values[..., ::4].sum(axis=2)
    farthest = values[rows, reach.argmax(axis=1)]
    # A mirror symmetry makes starts equally far out though they differ. A sum with unequal weights tells those apart.
    is_tied = reach.max(axis=1, keepdims=True) - reach <= _TIE * np.linalg.norm(values - farthest[:, None], axis=2)
    sums = values @ np.cos(np.arange(4 * order) ** 2)
    return values[rows, np.where(is_tied, sums, -np.inf).argmax(axis=1), 3:]

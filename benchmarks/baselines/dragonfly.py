"""The dragonfly algorithm (Mirjalili, 2016) as a search for VMD's K and α, over many series at once.

A swarm this small is one neighbourhood, so every dragonfly sees the others, the food and the enemy.
"""

import numpy as np

from simcore.recognition.denoising import MODES, PENALTIES, TOLERANCE, disorder
from simcore.recognition.vmd import decompose


def _disorder_at(series: np.ndarray, position: np.ndarray) -> np.ndarray:
    """`position` is [series, dragonfly, 2] in the unit square."""
    counts = np.array(MODES)[np.minimum(position[..., 0] * len(MODES), len(MODES) - 1).astype(int)]
    penalties = PENALTIES[0] * (PENALTIES[-1] / PENALTIES[0]) ** position[..., 1]
    scores = np.empty(counts.shape)
    for count in np.unique(counts):
        at = np.nonzero(counts == count)
        scores[at] = disorder(decompose(series[at[0]], count, penalties[at], TOLERANCE))
    return scores


def least_disorder(series: np.ndarray, swarm: int = 10, generations: int = 10, seed: int = 0) -> np.ndarray:
    random, cases = np.random.default_rng(seed), np.arange(len(series))
    position = random.random((len(series), swarm, 2))
    step, visited, scores = np.zeros_like(position), position[:, :0], np.empty((len(series), 0))
    for age in np.arange(generations) / generations:
        visited, scores = np.hstack([visited, position]), np.hstack([scores, _disorder_at(series, position)])
        food, enemy = (visited[cases, pick(scores, axis=1), None] for pick in (np.argmin, np.argmax))
        separation, alignment, cohesion, hunger = 2 * random.random((4, len(series), 1, 1))
        inward = position.mean(axis=1, keepdims=True) - position
        social = (cohesion - separation * swarm) * inward + alignment * step.mean(axis=1, keepdims=True)
        step = (0.9 - 0.5 * age) * step + max(0.1 - 0.2 * age, 0) * (social + position - enemy)
        step = np.clip(step + hunger * (food - position), -0.2, 0.2)
        position = np.clip(position + step, 0, 1)
    return scores.min(axis=1)

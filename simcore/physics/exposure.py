"""The instants at which a frame's exposures are sampled, so that a reading is their mean within 0.5%.

An exposure is centred on its frame's time. Errors are those of the midpoint rule, as shares of the curve's peak.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_KINK_ANGLE = 0.04  # rad; a flat face that turns edge-on in the middle of so much is off by an eighth of it
_SMOOTH_ANGLE = 0.22  # rad between instants, at which a cosine is off by 0.2% and its absolute value by 0.4%
_GLINT_WIDTHS = 0.35  # deviations of a glint, over which its peak is off by 0.5%
_GLINT_STEP = 0.65  # deviations between instants, at which a glint that the exposure cuts short is off by 0.4%
_FADING = 0.2  # the change in the logarithm of the emission between instants, at which its mean is off by 0.4% at most
_BLUR_WIDTHS = 0.7  # deviations of the point spread that an edge may move
_LONGEST_GAP = 1.0  # s; a low orbit crosses the penumbra in 8 s


class Changes(NamedTuple):
    """The fastest that an object's light changes."""

    rate: float  # rad/s, against its lights and its observers
    outline_rate: float  # the same without any spin about an axis of symmetry
    roughness: float  # rad, of its sharpest glint; infinite if it is matt
    fading: float = 0  # 1/s, of the logarithm of its emission as it warms or cools


class Instants(NamedTuple):
    offsets: np.ndarray  # [instant], s from the frame's time. They rise, and the middle one is 0
    weights: np.ndarray  # [band, instant], float32


def instant_count(changes: Changes, exposure: float, span: float = 0) -> int:
    """How many instants an exposure needs, for an object that is `span` deviations of the point spread across."""
    angle = changes.outline_rate * exposure
    widths = angle / changes.roughness
    needed = max(
        math.sqrt(angle / _KINK_ANGLE),
        changes.rate * exposure / _SMOOTH_ANGLE,
        min(widths, math.sqrt(widths)) / _GLINT_WIDTHS,
        widths / _GLINT_STEP,
        changes.fading * exposure / _FADING,
        angle * span / 2 / _BLUR_WIDTHS,
        exposure / _LONGEST_GAP,
    )
    return math.ceil(needed) | 1


def instants_of(exposures: Sequence[float], counts: Sequence[int]) -> Instants:
    """The middles of an odd number of equal parts of each band's exposure. Bands share those that coincide."""
    own = [(np.arange(count) - count // 2) * (length / count) for length, count in zip(exposures, counts, strict=True)]
    offsets = np.unique(np.concatenate(own))
    return Instants(offsets, np.array([np.isin(offsets, times) / len(times) for times in own], np.float32))

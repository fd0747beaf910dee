"""A number that is a constant, or is drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simcore.errors import suggest
from simcore.recipe.units import Dimension

_FORMS = {
    "uniform": "[low, high]",
    "log_uniform": "[low, high]",
    "normal": "[mean, deviation] or [mean, deviation, low, high]",
    "choice": "[value, ...]",
}
NORMAL_REACH = 4  # deviations at which a normal distribution is cut


def is_distribution(raw: Any) -> bool:
    return isinstance(raw, dict) and len(raw) == 1 and next(iter(raw)) in _FORMS


@dataclass(frozen=True)
class Distribution:
    """`kind` is "constant" or a distribution's name, and `values` are its arguments in SI units."""

    kind: str
    values: tuple[float, ...]

    @property
    def is_drawn(self) -> bool:
        return self.kind != "constant"

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest value that can be drawn."""
        if self.kind != "normal":
            return min(self.values), max(self.values)
        mean, deviation, *cut = self.values
        low, high = cut or (-np.inf, np.inf)
        return max(mean - NORMAL_REACH * deviation, low), min(mean + NORMAL_REACH * deviation, high)

    def quantile(self, share: np.ndarray) -> np.ndarray:
        """The values below which lie the given shares, in (0, 1), of all draws."""
        low, high = self.bounds
        if low == high:
            return np.full(share.shape, low)
        if self.kind == "uniform":
            return low + share * (high - low)
        if self.kind == "log_uniform":
            return low * (high / low) ** share
        if self.kind == "normal":
            from scipy.special import ndtr, ndtri  # slow to import, and seldom needed

            mean, deviation = self.values[:2]
            first, last = ndtr((low - mean) / deviation), ndtr((high - mean) / deviation)
            return np.clip(mean + deviation * ndtri(first + share * (last - first)), low, high)
        return np.array(self.values)[(share * len(self.values)).astype(int)]

    def written(self, dimension: Dimension) -> Any:
        values = [
            dimension.written(value, (self.kind, index) == ("normal", 1)) for index, value in enumerate(self.values)
        ]
        return {self.kind: values} if self.is_drawn else values[0]


def read_distribution(raw: Any, dimension: Dimension) -> Distribution:
    """A constant, or a table such as `{ uniform = [low, high] }`, all of whose draws are in range."""
    if isinstance(raw, list):
        raise ValueError("is a list. For a range write KEY.uniform = [low, high], or KEY.choice = [value, ...].")
    if not isinstance(raw, dict):
        return Distribution("constant", (dimension.read(raw),))
    if len(raw) != 1:
        raise ValueError(f"must name exactly one distribution: {', '.join(_FORMS)}.")
    ((kind, arguments),) = raw.items()
    if kind not in _FORMS:
        raise ValueError(f"names no known distribution. {suggest(kind, _FORMS)}")
    count = len(arguments) if isinstance(arguments, list) else 0
    if not (count > 0 if kind == "choice" else count == 2 or (kind, count) == ("normal", 4)):
        raise ValueError(f"has the wrong arguments. Write {kind} = {_FORMS[kind]}.")

    values = [dimension.convert(raw, difference=(kind, index) == ("normal", 1)) for index, raw in enumerate(arguments)]
    distribution = Distribution(kind, tuple(values))
    _check(distribution, dimension)
    return distribution


def _check(distribution: Distribution, dimension: Dimension) -> None:
    kind, values = distribution.kind, distribution.values
    low, high = distribution.bounds
    if kind == "normal" and values[1] < 0:
        raise ValueError("has a negative deviation.")
    if kind != "choice" and (kind, len(values)) != ("normal", 2) and values[-2] > values[-1]:
        raise ValueError("is backwards. Put the lower bound first.")
    if low > high:
        raise ValueError(f"has bounds more than {NORMAL_REACH} deviations from its mean.")
    if kind == "log_uniform" and low <= 0:
        raise ValueError("needs bounds above zero.")
    for extreme in (low, high):
        if not dimension.allows(extreme):
            remedy = " Cut it: normal = [mean, deviation, low, high]." if kind == "normal" else ""
            raise ValueError(f"can draw {dimension.shown(extreme)}, but must be {dimension.limits()}.{remedy}")

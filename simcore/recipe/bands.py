"""The keys of a sensor's band."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import ValidationInfo, ValidatorFunctionWrapHandler, field_validator
from pydantic_core import PydanticKnownError

from simcore.recipe import units
from simcore.recipe.fields import PAIR, Fixed, Table, at_most
from simcore.recipe.quantities import Share, Wavelength, default


class Band(Table):
    """A response takes the place of the range, which is then where it passes any light."""

    response: Annotated[tuple[Annotated[tuple[Wavelength, Share], PAIR], ...], at_most(2000)] = ()
    range: Annotated[tuple[Wavelength, Wavelength], PAIR] = default(None)
    exposure: Annotated[float, Fixed(units.TIME.within(1e-9))]

    @property
    def passband(self) -> tuple[float, float] | tuple[tuple[float, float], ...]:
        return self.response or self.range

    @property
    def centre(self) -> float:
        """The mean wavelength, weighted by the response."""
        if not self.response:
            return sum(self.range) / 2
        pieces = [(*one, *other) for one, other in pairwise(self.response)]
        moment = sum((b - a) * (p * (2 * a + b) + q * (a + 2 * b)) / 3 for a, p, b, q in pieces)
        return moment / sum((b - a) * (p + q) for a, p, b, q in pieces)

    @field_validator("response")
    @classmethod
    def _trimmed(cls, points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
        if len(points) == 1 or any(one[0] >= other[0] for one, other in pairwise(points)):
            raise ValueError("needs two points or more, with rising wavelengths.")
        passing = [index for index, (_, share) in enumerate(points) if share]
        if points and not passing:
            raise ValueError("is 0 everywhere.")
        points = points and points[max(passing[0] - 1, 0) : passing[-1] + 2]
        return points

    @field_validator("range", mode="wrap")
    @classmethod
    def _rises(cls, raw: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo) -> tuple[float, float]:
        if "response" not in info.data:
            return 0, 0  # its fault is reported
        if points := info.data["response"]:
            return points[0][0], points[-1][0]
        if raw is None:
            raise PydanticKnownError("missing")
        edges = read(raw)
        if edges[0] >= edges[1]:
            raise ValueError("is backwards or empty. Put the shorter wavelength first.")
        return edges

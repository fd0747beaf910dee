"""The keys of a sensor's band."""

from itertools import pairwise
from typing import Annotated, Any

from pydantic import (
    PlainSerializer,
    PlainValidator,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError

from simcore.recipe import units
from simcore.recipe.fields import PAIR, Fixed, Table
from simcore.recipe.quantities import default
from simcore.recipe.spectra import Points, filter_response, read_response, written

Wavelength = Annotated[float, Fixed(units.WAVELENGTH)]


class Band(Table):
    """A response takes the place of the range, which is then where it passes any light.

    A filter or a file is read when the recipe is, so the recipe and its datasets hold the points themselves.
    """

    filter: None = None
    response: Annotated[Points, PlainValidator(read_response), PlainSerializer(written)] = ()
    range: Annotated[tuple[Wavelength, Wavelength], PAIR] = default(None)
    exposure: Annotated[float, Fixed(units.TIME.within(1e-9))]

    @property
    def passband(self) -> tuple[float, float] | Points:
        return self.response or self.range

    @property
    def centre(self) -> float:
        """The mean wavelength, weighted by the response."""
        if not self.response:
            return sum(self.range) / 2
        pieces = [(*one, *other) for one, other in pairwise(self.response)]
        moment = sum((b - a) * (p * (2 * a + b) + q * (a + 2 * b)) / 3 for a, p, b, q in pieces)
        return moment / sum((b - a) * (p + q) for a, p, b, q in pieces)

    @model_validator(mode="before")
    @classmethod
    def _filter_as_response(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or "filter" not in raw:
            return raw
        if raw["filter"] is False:
            return raw | {"filter": None}
        if raw.get("response"):
            raise ValueError("has both a filter and a response. Keep one.")
        try:
            return raw | {"filter": None, "response": written(filter_response(raw["filter"]))}
        except ValueError as error:
            raise ValueError(f'has filter = "{raw["filter"]}", which {error}') from None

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

"""The keys of the sensor and its bands."""

import math
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from simcore.recipe import units
from simcore.recipe.fields import PAIR, Fixed, Table, at_most, whole
from simcore.recipe.quantities import Share, default

MAX_BAND_RATIO = 40  # the fit of Planck's law holds up to this
_DEFAULT_SMEAR = 8  # pixels

Electrons = Annotated[float, Fixed(units.NUMBER.within(0, 1e12))]
OpticalLength = Annotated[float, Fixed(units.LENGTH.within(1e-7, 1e3))]
Wavelength = Annotated[float, Fixed(units.LENGTH.within(1e-7, 1e-4))]
Side = Annotated[int, whole(1, 8192)]


class Band(Table):
    range: Annotated[tuple[Wavelength, Wavelength], PAIR]
    response: Annotated[tuple[Annotated[tuple[Wavelength, Share], PAIR], ...], at_most(2000)] = ()
    exposure: Annotated[float, Fixed(units.TIME.within(1e-9))]

    @model_validator(mode="before")
    @classmethod
    def _range_of_the_response(cls, raw: Any) -> Any:
        match raw:
            case {"response": [[first, _], *_, [last, _]]} if "range" not in raw:
                return raw | {"range": [first, last]}
        return raw

    @property
    def passband(self) -> tuple[float, float] | tuple[tuple[float, float], ...]:
        return self.response or self.range

    @field_validator("range")
    @classmethod
    def _rises(cls, edges: tuple[float, float]) -> tuple[float, float]:
        if edges[0] >= edges[1]:
            raise ValueError("is backwards or empty. Put the shorter wavelength first.")
        if edges[1] > MAX_BAND_RATIO * edges[0]:
            raise ValueError(f"is too wide. Its ends may differ by a factor of {MAX_BAND_RATIO}; split it.")
        return edges

    @model_validator(mode="after")
    def _response_fits(self) -> "Band":
        points = self.response
        if points and (len(points) < 2 or any(one[0] >= other[0] for one, other in pairwise(points))):
            raise ValueError("needs a response of two points or more, with rising wavelengths.")
        if points and not any(share for _, share in points):
            raise ValueError("has a response of 0 everywhere.")
        if points and (points[0][0] < self.range[0] or points[-1][0] > self.range[1]):
            raise ValueError("has a response that reaches outside its range. Widen the range, or leave it out.")
        return self


class Sensor(Table):
    pixels: Annotated[tuple[Side, Side], PAIR] = (1024, 1024)
    focal_length: OpticalLength = default("2 m")
    pixel_pitch: OpticalLength = default("20 um")
    aperture: OpticalLength = default("0.9 m")
    psf_sigma: Annotated[float, Fixed(units.NUMBER.within(0.1, 8))] = 0.5
    track: str = "path"
    efficiency: Annotated[float, Fixed(units.NUMBER.within(1e-6, 1))] = 0.4
    background: Electrons = 10000
    read_noise: Electrons = 100
    gain: Annotated[float, Fixed(units.NUMBER.within(1e-3, 1e12))] = 100
    offset: Annotated[float, Fixed(units.NUMBER.within(0, 65535))] = 1000
    gain_nonuniformity: Annotated[float, Fixed(units.NUMBER.within(0, 0.2))] = 0
    offset_nonuniformity: Electrons = 0
    dead_pixels: Annotated[float, Fixed(units.NUMBER.within(0, 0.2))] = 0
    hot_pixels: Annotated[float, Fixed(units.NUMBER.within(0, 0.2))] = 0
    dark_current: Annotated[float, Fixed(units.CURRENT.within(0, 1e15))] = default("0 electron/s")
    jitter: Annotated[float, Fixed(units.ANGLE.within(0, math.radians(1)))] = default("0 urad")
    smear: Annotated[float, Fixed(units.NUMBER.within(0, 64))] = 0
    bands: Annotated[dict[str, Band], Field(min_length=1), at_most(32)]

    @field_validator("smear", mode="before")
    @classmethod
    def _switch(cls, raw: Any) -> Any:
        return _DEFAULT_SMEAR * raw if isinstance(raw, bool) else raw

    @property
    def has_maps(self) -> bool:
        """Whether its pixels differ from each other."""
        return any((self.gain_nonuniformity, self.offset_nonuniformity, self.dead_pixels, self.hot_pixels))

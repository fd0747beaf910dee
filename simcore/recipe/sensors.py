"""The keys of the sensor."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from simcore.recipe import units
from simcore.recipe.bands import Band
from simcore.recipe.fields import PAIR, Fixed, Table, at_most, whole
from simcore.recipe.quantities import default

MAX_SMEAR = 64  # pixels
_DEFAULT_SMEAR = 8

Electrons = Annotated[float, Fixed(units.NUMBER.within(0, 1e12))]
OpticalLength = Annotated[float, Fixed(units.LENGTH.within(1e-7, 1e3))]
Side = Annotated[int, whole(1, 8192)]


class _Smear(Fixed):
    """Annotates a number of pixels, a switch, or "auto"."""

    def read(self, raw: Any) -> Any:
        if isinstance(raw, str) and raw.strip().lower() == "auto":
            return "auto"
        return super().read(_DEFAULT_SMEAR * raw if isinstance(raw, bool) else raw)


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
    smear: Annotated[float | Literal["auto"], _Smear(units.NUMBER.within(0, MAX_SMEAR))] = "auto"
    bands: Annotated[dict[str, Band], Field(min_length=1), at_most(32)]

    @property
    def focal_pixels(self) -> float:
        """The focal length in pixels."""
        return self.focal_length / self.pixel_pitch

    @property
    def has_maps(self) -> bool:
        """Whether its pixels differ from each other."""
        return any((self.gain_nonuniformity, self.offset_nonuniformity, self.dead_pixels, self.hot_pixels))

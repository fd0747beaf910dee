"""Quantities as users type them, to floats in SI units."""

import math
import numbers
import re
import warnings
from dataclasses import dataclass, replace
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

import numpy as np
from astropy import units

_QUANTITY = re.compile(r"([-+]?(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*)")
_SPELLINGS = {
    r"[°º]\s*C\b|℃|\bdegC\b": "deg_C",
    r"[°º]|\bdegrees\b": "deg",
    r"\b(rpm|RPM)\b": "cycle/min",
    r"\b(turns?|revs?)\b": "cycle",
    r"\bmicrons\b": "um",
    r"\b(sec|seconds)\b": "s",
    r"\b(minute|hour|day|week|year)s\b": r"\1",
    r"\bfps\b": "Hz",
    r"\be-?(?=\s*/)|\belectrons\b": "electron",
    r"\binches\b|\bin\b": "inch",
    r"[·⋅]": " ",
}


@dataclass(frozen=True)
class Dimension:
    """What a setting measures, and the values that it may take."""

    noun: str
    unit: str = ""  # SI; empty for a pure number
    example: str = "0.5"
    low: float = -math.inf
    high: float = math.inf
    low_excluded: bool = False

    def within(self, low: float, high: float = math.inf) -> "Dimension":
        return replace(self, low=low, high=high)

    def above(self, low: float, high: float = math.inf) -> "Dimension":
        return replace(self, low=low, high=high, low_excluded=True)

    def allows(self, value: float) -> bool:
        return settle(self.low) <= value <= settle(self.high) and not (self.low_excluded and value == self.low)

    def limits(self) -> str:
        """The allowed values, in words."""
        bounds = [("above" if self.low_excluded else "at least", self.low), ("at most", self.high)]
        return " and ".join(f"{words} {self.shown(bound)}" for words, bound in bounds if math.isfinite(bound))

    def shown(self, value: float) -> str:
        """A value for a message."""
        if self.unit.startswith("rad"):
            return f"{math.degrees(value):g} {self.unit.replace('rad', 'deg')}"
        return f"{value:g} {self.unit}".strip()

    def written(self, value: float, difference: bool = False) -> float | str:
        """A value as a recipe would hold it; `read` gives it back exactly."""
        return f"{value!r} {self.unit}" if self.unit else value

    def split(self, raw: Any) -> tuple[float, str]:
        """The number of a typed value, and the text of its unit. Errors are as those of `convert`."""
        if isinstance(raw, bool) or not isinstance(raw, str | numbers.Real | units.Quantity):
            raise ValueError(f"is not {self.noun}. {self._remedy}")
        match = _QUANTITY.fullmatch(str(raw).strip().replace("−", "-"))
        if match is None or not math.isfinite(float(match[1])):
            raise ValueError(f"is not a finite number. {self._remedy}")
        if re.match(r"[,.\d]", match[2]) and not re.match(r"1 ?/", match[2]):
            raise ValueError(f"is ambiguous. Use a decimal point, and no separator for thousands. {self._remedy}")
        if re.match(r"[-+–±*]|to\b", match[2]):
            raise ValueError("is more than one number. For a range write KEY.uniform = [low, high].")
        return float(match[1]), match[2]

    @property
    def _remedy(self) -> str:
        return f"Write {self.noun}, such as {self.example}."

    def convert(self, raw: Any, difference: bool = False) -> float:
        """A typed value in SI units. As a `difference`, "5 deg_C" is 5 K and not 278.15 K.

        The message of a ValueError continues the words "KEY = VALUE".
        """
        number, unit = self.split(raw)
        if self.unit and not unit:
            raise ValueError(f"has no unit. {self._remedy}")
        try:
            value = _to_si(number, unit, self.unit)
            if difference:
                value -= _to_si(0, unit, self.unit)
        except (ValueError, units.UnitsError):
            raise ValueError(f'has the unit "{unit}", which is not one for {self.noun}. {self._remedy}') from None
        return settle(value)

    def read(self, raw: Any) -> float:
        """`convert`, and check the limits."""
        value = self.convert(raw)
        if not self.allows(value):
            raise ValueError(f"is out of range. It must be {self.limits()}.")
        return value


def settle(value: float) -> float:
    """Round away the last bits, in which "60 rpm" and "360 deg/s" differ after conversion."""
    return float(f"{value:.13g}")


def _to_si(value: float, text: str, target: str) -> float:
    unit = _parse(text)
    if unit.scale != 1:
        raise ValueError("astropy takes a number among the units for a factor")
    if target == "rad/s" and any(base.name.endswith("Hz") for base in unit.bases):
        unit *= units.cycle
    if target == "electron/s" and unit.is_equivalent("Hz"):
        unit *= units.electron
    return float(unit.to(_parse(target), value, equivalencies=units.temperature() if target == "K" else []))


def in_metres(values: Any, unit: str) -> np.ndarray:
    """The wavelengths of values that are lengths, wavenumbers or frequencies."""
    try:
        with np.errstate(divide="ignore"):
            return np.asarray(_parse(unit).to(units.m, np.asarray(values, float), equivalencies=units.spectral()))
    except (ValueError, units.UnitsError):
        raise ValueError(f'has the unit "{unit}". Use one for a wavelength, such as "nm", "um" or "1/cm".') from None


@lru_cache(maxsize=256)
def _parse(text: str) -> Any:
    for pattern, plain in _SPELLINGS.items():
        text = re.sub(pattern, plain, text)
    with warnings.catch_warnings(), units.imperial.enable():
        warnings.simplefilter("ignore", units.UnitsWarning)  # on "J/kg/K", which it reads as engineers mean it
        return units.Unit(text)


def read_instant(raw: Any) -> datetime:
    try:
        instant = datetime.fromisoformat(str(raw).strip())
    except ValueError:
        raise ValueError("is not a date and time. Write one such as 2021-03-21T04:00:00Z.") from None
    if instant.tzinfo is None:
        raise ValueError("has no time zone. Write a time in UTC with Z, such as 2021-03-21T04:00:00Z, or an offset.")
    return instant.astimezone(UTC) if MINYEAR < instant.year < MAXYEAR else instant  # those two can overflow


def instant_of(seconds: float) -> datetime:
    """From seconds since 1970 in UTC."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)


class _Instants(Dimension):
    """Dates and times, as seconds since 1970 in UTC."""

    def convert(self, raw: Any, difference: bool = False) -> float:
        return replace(TIME, noun="a deviation of time").convert(raw) if difference else read_instant(raw).timestamp()

    def written(self, value: float, difference: bool = False) -> float | str:
        return TIME.written(value) if difference else instant_of(value).isoformat()


INSTANT = _Instants("a date and time", "s", low=-6e10, high=2e11)
NUMBER = Dimension("a plain number")
LENGTH = Dimension("a length", "m", '"2 mm"')
WAVELENGTH = Dimension("a wavelength", "m", '"8 um"', 1e-8, 1e-3)
TIME = Dimension("a time", "s", '"15 s"')
FREQUENCY = Dimension("a frequency", "Hz", '"10 Hz"')
ANGLE = Dimension("an angle", "rad", '"20 deg"')
ROTATION_RATE = Dimension("a rotation rate", "rad/s", '"90 deg/s" or "15 rpm"')
SPEED = Dimension("a speed", "m/s", '"8 m/s"')
TEMPERATURE = Dimension("a temperature", "K", '"300 K" or "27 deg_C"')
CURRENT = Dimension("a current", "electron/s", '"500 electron/s"')
POWER = Dimension("a power", "W", '"50 W"')
FLUX = Dimension("a flux", "W/m2", '"1361 W/m2"')
DENSITY = Dimension("a density", "kg/m3", '"2710 kg/m3"')
SPECIFIC_HEAT = Dimension("a specific heat", "J/(kg K)", '"880 J/(kg K)"')
CONDUCTIVITY = Dimension("a thermal conductivity", "W/(m K)", '"237 W/(m K)"')

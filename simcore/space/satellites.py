"""Mean element sets, propagated by SGP4 and turned from TEME to GCRS by skyfield."""

from datetime import datetime
from itertools import pairwise

import numpy as np
from sgp4 import omm
from sgp4.api import SGP4_ERRORS, Satrec
from skyfield.sgp4lib import TEME

from simcore.geodesy import EARTH_POLAR_RADIUS
from simcore.recipe.distributions import Distribution
from simcore.recipe.element_sets import ElementSet
from simcore.recipe.scenes import MeanElements
from simcore.recipe.units import instant_of
from simcore.space.ephemeris import Epoch, timescale

_DAY = 86400  # s
_YEAR = 365.25 * _DAY  # how far from its epoch a set may be flown, unless max_age is stated
_DOUBTFUL_AGE = 14 * _DAY
_LAST_SGP4_TYPE = 3  # 4 is SGP4-XP, whose drag terms are other quantities, and higher ones are other theories again
_CHECKS = 64  # between the set's epoch and the flight
# sgp4 requires these fields of an OMM, but no position depends on them. It could not hold a number above 339,999.
_UNUSED_FIELDS = {"CLASSIFICATION_TYPE": "U", "OBJECT_ID": ""} | dict.fromkeys(
    ("NORAD_CAT_ID", "ELEMENT_SET_NO", "REV_AT_EPOCH", "MEAN_MOTION_DOT", "MEAN_MOTION_DDOT"), 0
)


class FlightError(ValueError):
    """SGP4 has no position. The message continues the flight's key, and says when, why and what to do."""


class Satellite:
    """One object's element sets. A flight uses the one whose epoch is nearest its start, and keeps to it."""

    def __init__(self, flight: MeanElements) -> None:
        self._name, self._max_age = flight.name, flight.max_age
        sets = flight.element_sets()
        self._sets = [one for one in sets if one.ephemeris_type <= _LAST_SGP4_TYPE] or sets
        self._epochs = np.array([one.epoch.timestamp() for one in self._sets])

    def _nearest(self, start: float) -> ElementSet:
        later = min(int(self._epochs.searchsorted(start)), len(self._sets) - 1)
        return self._sets[min(max(later - 1, 0), later, key=lambda index: abs(self._epochs[index] - start))]

    def check(self, start: datetime | Distribution, duration: float) -> str | None:
        """Refuse sets that SGP4 cannot fly for `duration` from every such start. Return any doubt of their age."""
        if (kind := self._sets[0].ephemeris_type) > _LAST_SGP4_TYPE:
            theory = "SGP4-XP" if kind == 4 else "another theory"
            raise FlightError(
                f"({self._name}) has ephemeris type {kind}, so it is for {theory}, and SGP4 would fly it wrongly. "
                "Use a set of type 0."
            )
        age, when, epoch = max(
            (abs(moment - one.epoch.timestamp()), moment, one.epoch)
            for first in self._furthest_starts(start)
            for one in [self._nearest(first)]
            for moment in (first, first + duration)
        )
        date = f"{instant_of(when):%Y-%m-%dT%H:%M:%SZ}"
        elements = f"Its nearest elements are of {epoch:%Y-%m-%dT%H:%M:%SZ}, an age of {_in_words(age)}"
        if age > (limit := self._max_age or _YEAR):
            raise FlightError(
                f"({self._name}) has no position at {date}. {elements}, and max_age is {_in_words(limit)}. "
                "Use elements of that date, or raise max_age if any orbit like this one will do."
            )
        if age > _DOUBTFUL_AGE and self._max_age is None:
            return (
                f"({self._name}) may be far from the real object at {date}. {elements}, and SGP4's error grows by "
                "kilometres a day. Use elements of that date, or state max_age to accept these."
            )
        return None

    def _furthest_starts(self, start: datetime | Distribution) -> list[float]:
        """Among these is the start furthest from any epoch: an end of the range, or the middle of a gap."""
        if isinstance(start, datetime):
            return [start.timestamp()]
        if start.kind == "choice":
            return list(start.values)
        low, high = start.bounds
        middles = ((one + other) / 2 for one, other in pairwise(self._epochs.tolist()))
        return [low, high, *(middle for middle in middles if low < middle < high)]

    def states(self, epoch: Epoch, times: np.ndarray) -> np.ndarray:
        """[time, 6] in GCRS.

        SGP4 is given the time that has really passed since the set's epoch. A difference of UTC dates would stop the
        object for a leap second. Long after a decay SGP4's polynomials can return any radius without an error code, so
        the way there is checked too.
        """
        chosen = self._nearest(epoch.start.timestamp())
        model, origin, instants = _model(chosen), timescale().from_datetime(chosen.epoch), epoch.instants(times)
        days = instants - origin
        days = np.concatenate([days, days[0] * np.linspace(0, 1, _CHECKS)])
        codes, position, velocity = model.sgp4_array(np.full(len(days), model.jdsatepoch), model.jdsatepochF + days)
        radius, apogee = np.linalg.norm(position, axis=1), (1 + model.alta) * model.radiusearthkm
        is_lost = (codes > 0) | ~(radius < 1.5 * apogee) | (1e3 * radius < EARTH_POLAR_RADIUS)
        if is_lost.any():
            worst = np.flatnonzero(is_lost)[np.abs(days[is_lost]).argmin()]
            cause = SGP4_ERRORS.get(int(codes[worst]), f"it gives a radius of {radius[worst]:.3g} km")
            raise FlightError(
                f"({self._name}) has no position at {instants[0].utc_iso()}. Its elements are of {origin.utc_iso()}, "
                f"and SGP4 fails by {(origin + days[worst]).utc_iso()}: {cause}. Use elements of that date."
            )
        in_teme = 1e3 * np.stack([position, velocity], axis=1)[: len(times)]
        return np.einsum("ijt,tki->tkj", TEME.rotation_at(instants), in_teme).reshape(-1, 6)


def _model(chosen: ElementSet) -> Satrec:
    if not isinstance(chosen.elements, dict):
        return Satrec.twoline2rv(*chosen.elements)
    model = Satrec()
    omm.initialize(model, chosen.elements | _UNUSED_FIELDS)
    return model


def _in_words(seconds: float) -> str:
    unit, length = ("year", _YEAR) if seconds >= 2 * _YEAR else ("day", _DAY) if seconds >= _DAY else ("hour", 3600)
    count = f"{seconds / length:.5g}" if 360 < seconds / length < 370 else f"{seconds / length:.3g}"
    return f"{count} {unit}{'s' * (count != '1')}"

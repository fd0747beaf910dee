"""Time, the Sun and the Earth's orientation, from the tables that skyfield and skyfield-data ship."""

import atexit
import threading
from datetime import UTC, datetime
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from skyfield.api import load, load_file, wgs84
from skyfield.framelib import itrs

from simcore.geodesy import EARTH_ROTATION_RATE

# The whole days that JPL's DE421 covers.
FIRST_DATE = datetime(1899, 7, 30, tzinfo=UTC)
LAST_DATE = datetime(2053, 10, 8, tzinfo=UTC)
_UNIX_JULIAN_DATE = 2440587.5
_READING = threading.Lock()  # the ephemeris seeks in its file when it first needs a part


@cache
def timescale() -> Any:
    return load.timescale(builtin=True)


@cache
def _sun() -> Any:
    planets = load_file(str(resources.files("skyfield_data") / "data" / "de421.bsp"))
    atexit.register(planets.close)
    return planets["sun"] - planets["earth"]


class Epoch:
    """The sky from one instant on. Times are seconds since then, and vectors are GCRS."""

    def __init__(self, start: datetime) -> None:
        self.start = start
        self._time = timescale().from_datetime(start)
        self._earth_to_gcrs: np.ndarray = itrs.rotation_at(self._time).T

    @property
    def tai_nanoseconds(self) -> int:
        """Since 1970-01-01T00:00:00 TAI."""
        days = (self._time.whole - _UNIX_JULIAN_DATE, self._time.tai_fraction)
        return 1000 * sum(round(float(part) * 86400e6) for part in days)

    @property
    def pole(self) -> np.ndarray:
        """The Earth's axis."""
        return self._earth_to_gcrs[:, 2]

    def instants(self, times: np.ndarray) -> Any:
        """As skyfield's."""
        return timescale().tt_jd(self._time.whole, self._time.tt_fraction + times / 86400)

    def sun(self, times: np.ndarray) -> np.ndarray:
        """The Sun's geometric position and velocity from the Earth's centre, as [time, 6]."""
        with _READING:
            sun = _sun().at(self.instants(times))
        return np.concatenate([sun.position.m, sun.velocity.m_per_s]).T

    def ground(self, latitude: np.ndarray, longitude: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        """Where points of the turning WGS84 ellipsoid are, as [3, point]."""
        fixed = wgs84.latlon(np.degrees(latitude), np.degrees(longitude + EARTH_ROTATION_RATE * times)).itrs_xyz.m
        return (self._earth_to_gcrs[:, :, None] * fixed).sum(axis=1)

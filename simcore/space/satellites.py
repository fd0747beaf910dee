"""Two-line element sets, propagated by SGP4 through skyfield."""

import numpy as np
from sgp4.api import SGP4_ERRORS
from skyfield.api import EarthSatellite

from simcore.geodesy import EARTH_POLAR_RADIUS
from simcore.space.ephemeris import Epoch, timescale

_CHECKS = 64  # between the set's epoch and the flight


class FlightError(ValueError):
    """SGP4 has no position. The message says when, and why."""


def satellite_states(lines: tuple[str, str], epoch: Epoch, times: np.ndarray) -> np.ndarray:
    """[time, 6] in GCRS.

    Long after a decay SGP4's polynomials can return any radius without an error code, so the way there is checked too.
    """
    satellite, instants = EarthSatellite(*lines, ts=timescale()), epoch.instants(times)
    model = satellite.model
    days = instants.tt - satellite.epoch.tt
    days = np.concatenate([days, days[0] * np.linspace(0, 1, _CHECKS)])
    codes, position, _ = model.sgp4_array(np.full(len(days), model.jdsatepoch), model.jdsatepochF + days)
    radius, apogee = np.linalg.norm(position, axis=1), (1 + model.alta) * model.radiusearthkm
    is_lost = (codes > 0) | ~(radius < 1.5 * apogee) | (1e3 * radius < EARTH_POLAR_RADIUS)
    if is_lost.any():
        worst = np.flatnonzero(is_lost)[np.abs(days[is_lost]).argmin()]
        cause = SGP4_ERRORS.get(int(codes[worst]), f"it gives a radius of {radius[worst]:.3g} km")
        when = (satellite.epoch + days[worst]).utc_iso()
        raise FlightError(
            f"has no position at {instants[0].utc_iso()}. Its elements are of {satellite.epoch.utc_iso()}, and SGP4 "
            f"fails by {when}: {cause}"
        )
    state = satellite.at(instants)
    return np.concatenate([state.position.m, state.velocity.m_per_s]).T

"""Physical constants in SI units, as plain floats."""

from astropy import constants

PLANCK = float(constants.h.value)
LIGHT_SPEED = float(constants.c.value)
BOLTZMANN = float(constants.k_B.value)
STEFAN_BOLTZMANN = float(constants.sigma_sb.value)
SUN_RADIUS = float(constants.R_sun.value)
SUN_TEMPERATURE = 5772.0  # IAU 2015 Resolution B3

# WGS84
EARTH_GM = 3.986004418e14
EARTH_EQUATORIAL_RADIUS = 6378137.0
EARTH_POLAR_RADIUS = EARTH_EQUATORIAL_RADIUS * (1 - 1 / 298.257223563)
EARTH_ROTATION_RATE = 7.292115e-5

EARTH_MEAN_RADIUS = 6371e3  # the sphere that Earth infrared and albedo come from

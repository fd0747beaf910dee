"""Physical constants in SI units, as plain floats."""

from astropy import constants

PLANCK = float(constants.h.value)
LIGHT_SPEED = float(constants.c.value)
BOLTZMANN = float(constants.k_B.value)
STEFAN_BOLTZMANN = float(constants.sigma_sb.value)
SUN_RADIUS = float(constants.R_sun.value)
ASTRONOMICAL_UNIT = float(constants.au.value)

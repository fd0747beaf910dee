"""The Earth's size, gravity and rotation in SI units. Unlike `constants`, it does not wait for astropy."""

# WGS84
EARTH_GM = 3.986004418e14
EARTH_EQUATORIAL_RADIUS = 6378137.0
EARTH_POLAR_RADIUS = EARTH_EQUATORIAL_RADIUS * (1 - 1 / 298.257223563)
EARTH_ROTATION_RATE = 7.292115e-5

EARTH_MEAN_RADIUS = 6371e3  # the sphere that Earth infrared and albedo come from

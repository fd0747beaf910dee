"""Time, Sun, Earth, eclipse and orbits."""

"""Pure JAX: projection, point spread, detector and photometry."""

"""Pure JAX: attitude, heat loads, facet temperatures, Planck bands and intensity."""

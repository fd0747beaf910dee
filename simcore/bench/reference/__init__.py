"""Light curves in plain float64 NumPy, written from the equations.

It shares no code with the kernels and takes none of their shortcuts: every facet is turned and heated at every
step, orbits are integrated, and the Earth's light, the eclipse and Planck's law are found by quadrature.
"""

"""The float64 reference that tests and benchmarks check against."""

"""TOML to a validated Recipe in SI units, with its distributions."""

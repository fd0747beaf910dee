"""The checker with which jaxtyping enforces the kernels' shapes under pytest."""

from beartype import BeartypeConf, beartype

checked = beartype(conf=BeartypeConf(is_pep484_tower=True))  # an int may stand for a float

import jax.numpy as jnp
import numpy as np
from jax.extend.random import threefry_2x32

from simcore.threefry import threefry


def test_words_match_the_generator_in_jax_from_numpy_and_from_jax():
    key, counters = np.split(np.random.default_rng(0).integers(2**32, size=202, dtype=np.uint32), [2])
    expected = threefry_2x32(key, counters).reshape(2, -1)
    for library in (np, jnp):
        np.testing.assert_array_equal(threefry(key[:, None], *library.asarray(counters).reshape(2, -1)), expected)

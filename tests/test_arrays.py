import numpy as np

from simcore.arrays import cos_turns


def test_cosine_keeps_its_precision_after_many_turns(x64):
    turns = np.random.default_rng(0).uniform(-1e7, 1e7, 100_000)
    np.testing.assert_allclose(cos_turns(turns), np.cos(2 * np.pi * turns), atol=3e-7, rtol=0)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from simcore.recipe.distributions import read_distribution
from simcore.recipe.units import LENGTH, NUMBER

SHARES = (np.arange(1000) + 0.5) / 1000


@pytest.mark.parametrize(
    ("raw", "law"),
    [
        ({"uniform": [2, 5]}, stats.uniform(2, 3)),
        ({"log_uniform": [2, 500]}, stats.loguniform(2, 500)),
        ({"normal": [10, 2]}, stats.truncnorm(-4, 4, 10, 2)),
        ({"normal": [1, 1, 0.5, 3]}, stats.truncnorm(-0.5, 2, 1, 1)),
        ({"choice": [3, 4, 5]}, stats.randint(3, 6)),
    ],
)
def test_quantiles_match_scipy(raw, law):
    np.testing.assert_allclose(read_distribution(raw, NUMBER).quantile(SHARES), law.ppf(SHARES), rtol=1e-9)


@given(st.floats(1e-9, 1e9), st.sampled_from(["m", "mm", "km", "um"]))
def test_written_quantity_reads_back_exactly(number, unit):
    value = LENGTH.read(f"{number} {unit}")
    assert LENGTH.read(LENGTH.written(value)) == value

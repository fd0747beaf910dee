import threading
from itertools import islice

import jax
import numpy as np
import pytest
from support import assert_same, tiny

from simcore import SimcoreError, simulate, stream


@pytest.mark.usefixtures("x64")
def test_batches_are_the_episodes_after_the_recipes_own_on_the_device():
    batches = list(islice(stream(tiny(), 100), 3))
    assert all(isinstance(values, jax.Array) for values in batches[0].values())
    assert_same(jax.tree.map(np.asarray, batches[2]), simulate(tiny(), range(207, 307)))


def test_objects_run_on_across_batches():
    batches = list(islice(stream(tiny(), 87, ["label", "scene", "chips"], "object", start=0), 4))
    expected = simulate(tiny(), range(174))
    found = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    assert_same(
        found,
        {name: np.concatenate(expected[name]) for name in ("label", "chips")} | {"scene": expected["scene"].repeat(2)},
    )


def test_a_batch_goes_into_a_jitted_step_as_it_is():
    batch = next(stream(tiny(), 3))
    assert (batch["episode"].tolist(), "start_time" in batch) == ([7, 8, 9], False)
    total = jax.jit(lambda batch: batch["measured/irradiance"].sum() + 0 * batch["sensor/position"].sum())(batch)
    assert total == pytest.approx(np.asarray(batch["measured/irradiance"]).sum(), rel=1e-5)


def test_dropped_stream_leaves_no_thread():
    before = threading.active_count()
    next(stream(tiny(), 1))
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size must"),
        ({"batch_size": 10**9}, "Lower batch_size"),
        ({"batch_size": 1, "start": -1}, "start must"),
        ({"batch_size": 1, "arrays": "chip"}, "Did you mean chips"),
        ({"batch_size": 1, "arrays": "start_time"}, "32 bits"),
        ({"batch_size": 1, "by": "frame"}, "by must"),
    ],
)
def test_bad_stream_is_refused_before_its_first_batch(options, message):
    with pytest.raises(SimcoreError, match=message):
        stream(tiny(), **options)

import jax
import pytest
from hypothesis import settings
from support import SIX_SCENES, tiny

import simcore

jax.config.update("jax_numpy_dtype_promotion", "strict")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def x64():
    """As the engine runs the kernels."""
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def six_scenes():
    return simcore.simulate(SIX_SCENES)


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    """A dataset of three shards. Tests that harm it work on a copy."""
    recipe = tiny({"output.shard_episodes": 3, "output.full_frames": 4})
    return simcore.generate(recipe, tmp_path_factory.mktemp("stored") / "data")

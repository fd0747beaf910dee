"""Who makes a dataset's shards. This process can; `cluster` has the same interface for Dask's workers."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from simcore.device import DevicePool, check_device, describe_device
from simcore.engine.simulator import simulator_for
from simcore.engine.writing import Made, ShardMaker
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import Recipe
from simcore.store.manifest import Manifest, Shard
from simcore.threads import Progress

Result = TypeVar("Result")
_log = logging.getLogger(__name__)


class Crew:
    """The threads and devices of this process."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def ask(self, question: Callable[[Recipe], Result], recipe: Recipe) -> Result:
        """`question(recipe)` where the shards will be made, since the answer may depend on the device."""
        check_device()
        return question(recipe)

    def make(
        self, folder: Path, manifest: Manifest, shards: list[Shard], deliver: Callable[[Made], None], progress: Progress
    ) -> None:
        _log.info("Device: %s.", describe_device())
        with DevicePool(self.threads) as pool:
            simulator = simulator_for(load_recipe(manifest.recipe_in(folder)))
            ShardMaker(pool, simulator, folder, manifest, progress).write(shards, deliver)

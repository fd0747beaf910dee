"""`stream`: endless fresh batches on the device, with no disk."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import jax
import numpy as np

from simcore.device import DevicePool
from simcore.engine.simulator import Simulator, simulator_for
from simcore.errors import SimcoreError
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.recipe.schema import MAX_EPISODES
from simcore.store.items import item_names
from simcore.store.layout import flags_left_out, where_unflagged
from simcore.store.room import check_memory
from simcore.threads import in_order

Arrays = dict[str, np.ndarray]


def stream(
    recipe: RecipeSource,
    batch_size: int,
    arrays: Iterable[str] | str | None = None,
    by: str = "episode",
    start: int | None = None,
) -> Generator[dict[str, jax.Array]]:
    """Batches of `batch_size` episodes or objects, as dicts of JAX arrays. Threads simulate ahead of the caller.

    It starts at the first episode after the recipe's own, so the recipe's dataset stays fit to test on.
    Unless a batch holds all of the flag arrays too, its `measured/irradiance` is NaN wherever one of them is set.
    Positions and times are float32, unless JAX has 64-bit types switched on.
    """
    recipe = load_recipe(recipe)
    simulator, first = simulator_for(recipe), recipe.episodes if start is None else start
    layout = simulator.layout
    too_wide = set() if jax.dtypes.canonicalize_dtype(np.int64) == np.int64 else {"start_time"}
    names = item_names(arrays, [name for name in layout.arrays if name not in too_wide], by)
    if unknown := [name for name in names if name not in layout.arrays]:
        raise SimcoreError(f"The recipe has no array {unknown[0]}. {layout.hint(unknown[0])}")
    if too_wide.intersection(names):
        raise SimcoreError("start_time does not fit 32 bits. Leave it out, or switch on jax_enable_x64.")
    for name, value, least in (("batch_size", batch_size, 1), ("start", first, 0)):
        if not isinstance(value, int | np.integer) or not least <= value <= MAX_EPISODES:
            raise SimcoreError(f"{name} must be a whole number from {least} to {MAX_EPISODES:,}, not {value!r}.")
    episodes = batch_size if by == "episode" else batch_size / recipe.places
    check_memory(
        3 * episodes * sum(layout.nbytes(name, 1) for name in names), "Lower batch_size, or pick fewer arrays."
    )
    return _batches(simulator, names, by, int(first), int(batch_size))


def _batches(simulator: Simulator, names: list[str], by: str, first: int, size: int) -> Generator[dict[str, jax.Array]]:
    specs = simulator.layout.arrays
    flags = flags_left_out(names, specs)

    def items(run: range) -> Arrays:
        arrays = simulator.layout.allocate(len(run))
        simulator.run(np.array(run), arrays)
        if any(arrays[name].any() for name in flags):
            arrays["measured/irradiance"] = where_unflagged(arrays["measured/irradiance"], *(arrays[n] for n in flags))
        wanted = {"episode", *names} & arrays.keys()
        if by == "episode":
            return {name: arrays[name] for name in wanted}
        rows, places = np.nonzero(arrays["present"])
        return {name: arrays[name][(rows, places) if specs[name].per_object else rows] for name in wanted}

    with DevicePool() as pool:
        step = simulator.batch_size(MAX_EPISODES, pool.threads)
        runs = (range(number, min(number + step, MAX_EPISODES + 1)) for number in range(first, MAX_EPISODES + 1, step))
        with closing(in_order(pool, items, runs, pool.threads)) as parts:
            for batch in _regrouped(parts, size):
                batch |= simulator.shared
                yield jax.device_put({name: batch[name] for name in names})


def _regrouped(parts: Iterator[Arrays], size: int) -> Iterator[Arrays]:
    """The same rows in groups of `size`."""
    pieces: list[Arrays] = []
    held = 0
    for part in parts:
        first, count = 0, len(part["episode"])
        while first < count:
            stop = min(first + size - held, count)
            pieces.append({name: values[first:stop] for name, values in part.items()})
            held, first = held + stop - first, stop
            if held == size:
                yield {name: np.concatenate([piece[name] for piece in pieces]) for name in part}
                pieces, held = [], 0

"""Shuffled items against plain h5py reading the same items in order, one a call; and the stream and the exports."""

import argparse
import tempfile
from itertools import islice, product
from pathlib import Path

import h5py
import jax
import numpy as np
from timing import command, print_machine, ratios, spread, take_turns, timed

import simcore

CURVES = ["measured/irradiance", "label"]


def plain(data: simcore.Dataset, names: list[str], by: str) -> float:
    """Each file and array is opened once."""

    def read() -> None:
        for shard in data.manifest.shards:
            with h5py.File(data.folder / shard.file) as file:
                arrays = [file[name] for name in names]
                for index in product(*map(range, file["label"].shape[: 1 + (by == "object")])):
                    [array[index] for array in arrays]

    return timed(read)


def shuffled(folder: Path, names: list[str], by: str) -> float:
    """From a dataset that has just been opened, so finding the arrays in each shard is on the clock."""
    items = simcore.open_dataset(folder).select(names, by)

    def read() -> None:
        for index in np.random.default_rng(0).permutation(len(items)).tolist():
            items[index]

    return timed(read)


def compare(data: simcore.Dataset, names: list[str], by: str, rounds: int) -> None:
    contenders = {"h5py": lambda _: plain(data, names, by), "simcore": lambda _: shuffled(data.folder, names, by)}
    times, count = take_turns(contenders, rounds), len(data.select(names, by))
    rates = {name: [count / seconds for seconds in values] for name, values in times.items()}
    print(
        f"{names[0]} and {len(names) - 1} more by {by}, {len(data.manifest.shards)} shards: "
        f"{spread(rates['simcore'], 0)} a second, h5py {spread(rates['h5py'], 0)}, "
        f"ratio {spread(ratios(rates['simcore'], rates['h5py']), 2)}"
    )


def main(folder: Path, rounds: int) -> None:
    def dataset(name: str, episodes: int, **output: object) -> simcore.Dataset:
        return simcore.generate(
            simcore.load_recipe("six-scenes", {"episodes": episodes, "output": output}), folder / name
        )

    chips, curves = dataset("chips", 600), dataset("curves", 4000, chip_size=0, full_frames=0, shard_episodes=20)
    every = [name for name, spec in chips.manifest.layout.arrays.items() if spec.per_episode]
    for data, names in [(chips, ["chips", "label"]), (chips, CURVES), (curves, CURVES)]:
        for by in ("episode", "object"):
            compare(data, names, by, rounds)
    compare(chips, every, "episode", rounds)

    for data, size in [(curves, 256), (curves, 8), (chips, 256)]:
        batches = simcore.stream(data.recipe, size, by="object")
        next(batches)
        seconds = timed(lambda: all(map(jax.block_until_ready, islice(batches, 20_480 // size))))  # noqa: B023
        print(f"stream of {data.folder.name}, {size} objects a batch: {20_480 / seconds:,.0f} objects a second")
        batches.close()
    for kind, data in [("npz", curves), ("ts", curves), ("csv", curves), ("fits", chips), ("coco", chips)]:
        seconds, peak = command("export", data.folder, "--format", kind, "-o", folder / kind)
        print(f"export of {data.folder.name} as {kind}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB")
    print(f"view: {command('view', chips.folder, '-o', folder / 'page.html').seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    print_machine("h5py")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().rounds)

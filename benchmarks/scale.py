"""Light curves to disk at 10,000, 100,000 and 1,000,000 objects, against `simulate` in memory.

It needs 12 GB of disk.
"""

import argparse
import json
import shutil
import statistics
import tempfile
from pathlib import Path

from timing import command, print_machine, timed

import simcore

CURVES = {"output.chip_size": 0, "output.full_frames": 0, "output.truth": ["intensity"]}
IN_MEMORY = 20_000  # objects a call


def in_memory() -> float:
    recipe = simcore.load_recipe("six-scenes", CURVES | {"episodes": IN_MEMORY // 5})
    return IN_MEMORY / timed(lambda: simcore.simulate(recipe))


def to_disk(folder: Path, objects: int, *options: object) -> None:
    settings = [f"--set={key}={json.dumps(value)}" for key, value in (CURVES | {"episodes": objects // 5}).items()]
    before = [in_memory(), in_memory()]
    seconds, peak = command("generate", "six-scenes", "-o", folder, *settings, *options)
    rate, memory = objects / seconds, statistics.median([*before, in_memory(), in_memory()])
    size = sum(shard.bytes for shard in simcore.open_dataset(folder).manifest.shards)
    print(
        f"{objects:9,} objects {' '.join(map(str, options))}: {seconds:.1f} s, {rate:,.0f} a second, which is "
        f"{rate / memory:.0%} of {memory:,.0f} in memory; peak {peak / 1e9:.2f} GB; {size / 1e9:.2f} GB on disk, "
        f"verified in {command('verify', folder).seconds:.1f} s"
    )
    shutil.rmtree(folder)


def many_shards(folder: Path, count: int) -> None:
    settings = CURVES | {"episodes": count, "output.shard_episodes": 1, "window.duration": "1 s"}
    writing = timed(lambda: simcore.generate(simcore.load_recipe("six-scenes", settings), folder))
    opening = timed(lambda: simcore.open_dataset(folder)[count // 2])
    print(
        f"{count:,} shards: written in {writing:.0f} s, opened with an item read in {opening:.2f} s; "
        f"simcore info takes {command('info', folder).seconds:.2f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--shards", type=int, default=10_000)
    options = parser.parse_args()
    print_machine("h5py", "distributed")
    in_memory()
    with tempfile.TemporaryDirectory() as scratch:
        for objects in options.objects:
            to_disk(Path(scratch, "curves"), objects)
        to_disk(Path(scratch, "curves"), statistics.median_high(options.objects), "--workers", 2)
        many_shards(Path(scratch, "shards"), options.shards)

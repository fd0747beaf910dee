"""Kill `simcore generate` at random moments, and check that each run resumes to the arrays of an unbroken one.

One kill in five falls anywhere in the process's life, and the others while it writes. Kills pile up on one folder:
after each, a copy of it is finished and compared. The run alternates between a new dataset and extending a short one.
"""

import argparse
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import simcore

SETTINGS = {"episodes": 240, "window.duration": "2 s", "sensor.pixels": [256, 256], "output.shard_episodes": 7}
RECIPE = simcore.load_recipe("six-scenes", SETTINGS)


def start(folder: Path) -> subprocess.Popen:
    settings = [f"--set={key}={json.dumps(value)}" for key, value in SETTINGS.items()]
    arguments = [sys.executable, "-m", "simcore", "generate", "six-scenes", "-o", folder, *settings]
    return subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def assert_equal(data: simcore.Dataset, unbroken: simcore.Dataset) -> None:
    assert simcore.verify(data.folder)
    for name in unbroken.names:
        values = data.read(name)
        np.testing.assert_array_equal(values, unbroken.read(name)[: len(values)], err_msg=name)


def main(scratch: Path, kills: int, seed: int) -> None:
    dice, folder, copy = random.Random(seed), scratch / "killed", scratch / "copy"
    for name in ("warm", "unbroken"):
        started = time.perf_counter()
        with start(scratch / name) as process:
            process.stderr.readline()  # the expected size, after which it writes
            ready = time.perf_counter()
            next(line for line in process.stderr if line.startswith("episodes: 240 "))
            life, writing = time.perf_counter() - started, time.perf_counter() - ready
            process.communicate()
    unbroken, states, runs = simcore.open_dataset(scratch / "unbroken"), Counter(), 0
    is_extending = False

    while states.total() < kills:
        how = dice.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
        with start(folder) as process:
            span = life if dice.random() < 0.2 else process.stderr.readline() and writing
            time.sleep(dice.uniform(0, span))
            process.send_signal(how)
            process.communicate()
        state, length = "unfinished" if folder.exists() else "no folder yet", 0
        try:
            data = simcore.open_dataset(folder)
        except simcore.DatasetError:
            assert not is_extending, "a finished dataset must stay readable"
        else:
            assert_equal(data, unbroken)  # whatever opens must be whole
            state, length = "whole" if len(data) == len(unbroken) else "whole as it was before", len(data)
        if process.returncode:
            states[how.name, state + ", with a partial file" * any(folder.glob("shard-*.partial"))] += 1
        if folder.exists():
            shutil.copytree(folder, copy)
        assert_equal(resumed := simcore.generate(RECIPE, copy), unbroken)
        assert len(resumed) == len(unbroken)
        listed = {"manifest.json", *(shard.file for shard in resumed.manifest.shards)}
        assert {path.name for path in copy.iterdir()} == listed
        shutil.rmtree(copy)
        if length == len(unbroken) or (folder.exists() and dice.random() < 0.5):
            shutil.rmtree(folder)
            if is_extending := (runs := runs + 1) % 2:
                simcore.generate(simcore.load_recipe(RECIPE, {"episodes": 10}), folder)
    for (how, state), count in sorted(states.items()):
        print(f"{count:3} × {how}: {state}")
    print(f"All {states.total()} resumed to the arrays of the unbroken run.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), options.kills, options.seed)

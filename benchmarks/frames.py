"""Whole 1024² frames a second against GalSim: in memory, written to HDF5, and the default job as a process."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from baselines import with_galsim

FRAMES = 600  # in one episode of six-scenes
PEER_FRAMES = FRAMES // 3


def main() -> None:
    # GalSim's processes import this file, and should not load JAX.
    from timing import Usage, command, print_machine, ratios, spread, take_turns, timed

    import simcore
    from simcore.threads import core_count

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    print_machine("galsim")

    with tempfile.TemporaryDirectory() as cache:

        def default_job() -> Usage:
            with tempfile.TemporaryDirectory() as folder:
                return command("generate", "six-scenes", "-o", folder, JAX_COMPILATION_CACHE_DIR=cache)

        cold, peak = default_job()
        recipe = simcore.load_recipe("six-scenes")
        compiling = timed(lambda: simcore.render(recipe, 0, 0, 0, 0))
        first, sensor = simcore.simulate(recipe, [0]), recipe.resolved()["sensor"]
        pixels = np.repeat(first["truth/pixel"][0, :, :, None], 2, axis=2).reshape(5, FRAMES, 2).swapaxes(0, 1)
        per_electron = first["sensor/calibration"][:, :1] / sensor["gain"]
        electrons = (first["measured/irradiance"][0] / per_electron).reshape(5, FRAMES).T

        def in_memory(number: int) -> float:
            """Forty frames a call, dropped as GalSim's are. Keeping all adds the cost of 1.3 GB of fresh memory."""
            parts = (simcore.render(recipe, 1 + number, frame=slice(first, first + 10)) for first in range(0, 150, 10))
            return FRAMES / timed(lambda: sum(map(len, parts)))

        def to_disk(number: int) -> float:
            with tempfile.TemporaryDirectory() as folder:
                one = simcore.load_recipe(recipe, {"episodes": 1, "seed": 1 + number})
                return FRAMES / timed(lambda: simcore.generate(one, Path(folder)))

        contenders = {
            "GalSim": lambda _: PEER_FRAMES / with_galsim.seconds(sensor, pixels[::3], electrons[::3], core_count()),
            "in memory": in_memory,
            "all kept": lambda number: FRAMES / timed(lambda: simcore.render(recipe, 100 + number)),
            "to HDF5": to_disk,
            "job": lambda _: default_job().seconds,
        }
        figures = take_turns(contenders, rounds)

    peer, job = figures["GalSim"], figures.pop("job")
    for name, rates in figures.items():
        print(f"{name:10} {spread(rates)} frames/s, {spread(ratios(rates, peer))} times GalSim")
    print(f"The first frame, with compilation, took {compiling:.1f} s.")
    allowed = [PEER_FRAMES / rate for rate in peer]
    print(f"The default job takes {spread(job)} s, and GalSim {spread(allowed)} s for {PEER_FRAMES} frames:")
    print(f"a ratio of {spread(ratios(job, allowed), 2)}. With an empty cache: {cold:.1f} s, peak {peak / 1e9:.2f} GB.")


if __name__ == "__main__":
    main()

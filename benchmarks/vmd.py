"""VMD over a batch against vmdpy, and the grid search for K and α against the dragonfly algorithm."""

import argparse
import time

import numpy as np
from baselines.dragonfly import least_disorder
from timing import print_machine, ratios, spread, take_turns, timed
from vmdpy import VMD

import simcore
from simcore.recognition.denoising import search
from simcore.recognition.observations import with_noise
from simcore.recognition.vmd import decompose

TOLERANCE = 1e-7  # vmdpy's usual one. It is absolute, and ours is a share of the energy, which here is 1 a sample.


def light_curves(count: int, samples: int, snr: float) -> np.ndarray:
    settings = {"episodes": -(-count // 5), "window.frame_rate": f"{samples / 15} Hz", "output.chip_size": 0}
    curves = simcore.simulate(simcore.load_recipe("six-scenes", settings))["truth/intensity"][:, :, 0, 0]
    curves = curves.reshape(-1, samples)[:count]
    noisy = with_noise(curves, snr, np.random.default_rng(0).standard_normal(curves.shape, np.float32))
    return (noisy - noisy.mean(axis=1, keepdims=True)) / noisy.std(axis=1, keepdims=True)


def speed(count: int, samples: int, modes: int, penalty: float, rounds: int) -> None:
    series, results = light_curves(count, samples, 10), {}
    work = {
        "simcore": lambda: results.update(ours=decompose(series, modes, penalty, TOLERANCE / samples)),
        "vmdpy": lambda: results.update(theirs=[VMD(one, penalty, 0, modes, 0, 1, TOLERANCE)[0] for one in series]),
    }
    first = timed(work["simcore"])
    times = take_turns({name: lambda _, job=job: timed(job) for name, job in work.items()}, rounds)
    difference = np.sqrt(np.mean((results["ours"] - results["theirs"]) ** 2, axis=(1, 2)))
    print(
        f"{count:4} series of {samples}, K {modes}, α {penalty}: simcore {spread(times['simcore'], 3)} s (first call "
        f"{first:.2f}), vmdpy {spread(times['vmdpy'], 2)} s, ratio {spread(ratios(times['vmdpy'], times['simcore']))}; "
        f"the modes differ by a median of {np.median(difference):.4f} deviations"
    )


def searches(snr: float) -> None:
    series, found = light_curves(300, 150, snr), []
    for name, work in {"grid": lambda: search(series)[0], "dragonfly": lambda: least_disorder(series)}.items():
        started = time.perf_counter()
        found.append(work())
        print(f"{snr} dB, {name}: mean objective {found[-1].mean():.4f} in {time.perf_counter() - started:.2f} s")
    print(f"{snr} dB: the grid is as low or lower for {np.mean(found[0] <= found[1] + 1e-6):.0%} of the series")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    print_machine("vmdpy")
    for case in [(600, 150, 4, 2000), (20, 150, 8, 500), (100, 600, 3, 1000)]:
        speed(*case, rounds)
    for snr in (5, 15, 30):
        searches(snr)

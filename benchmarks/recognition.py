"""The method best against the method paper: accuracy on a seed that neither was chosen on, speed, and memory."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import Usage, command, print_machine, ratios, spread, take_turns, timed

import simcore
from simcore.recognition import Model, load_model, recognize, train
from simcore.recognition.metrics import calibration_error, interval

METHODS = ("paper", "best")
TEST_SEED = 2027  # the methods were designed on seeds 0 to 2


def dataset(folder: Path, seed: int, objects: int) -> simcore.Dataset:
    settings = {"seed": seed, "episodes": objects // 5, "output.chip_size": 0, "output.full_frames": 0}
    return simcore.generate(simcore.load_recipe("six-scenes", settings), folder / f"{seed}-{objects}")


def print_accuracy(model: Model, test: simcore.Dataset) -> None:
    found, truth = recognize(model, test, model.snr), test.read("label")[test.read("present")]
    right = int(np.sum(found.predicted == truth))
    low, high = interval(right, len(truth))
    print(
        f"{model.method:5} from {model.objects:6,} objects at {model.snr} dB: {right / len(truth):.2%} "
        f"({low:.1%} to {high:.1%}), {len(truth) - right} errors, ECE {calibration_error(truth, found.scores):.4f}"
    )


def debris(folder: Path) -> None:
    """The method best was designed before this recipe, and nothing in it was chosen on it."""
    curves = {"output.chip_size": 0, "output.full_frames": 0}
    sets = [
        simcore.load_recipe("orbital-debris", curves | extra) for extra in ({}, {"seed": TEST_SEED, "episodes": 500})
    ]
    own, test = (simcore.generate(recipe, folder / f"debris-{recipe.seed}") for recipe in sets)
    print(f"orbital-debris, tested on {test.manifest.objects:,} objects:")
    for snr in (None, 15, 5):
        print_accuracy(train(own, snr=snr), test)


def main(folder: Path, rounds: int) -> None:
    small, large, test = dataset(folder, 0, 420), dataset(folder, 1, 20_000), dataset(folder, TEST_SEED, 2000)

    def compare(what: str, seconds: Callable[[str], float], rounds: int = rounds) -> None:
        times = take_turns({name: lambda _, name=name: seconds(name) for name in METHODS}, rounds)
        figures = ", ".join(f"{name} {spread(times[name], 2)} s" for name in METHODS)
        print(f"{what}: {figures}, ratio {spread(ratios(times['paper'], times['best']))}")

    def train_command(name: str) -> float:
        return command("train", small.folder, "-o", folder / name, "--method", name, "--snr", 5).seconds

    def recognize_all(name: str, data: simcore.Dataset) -> None:
        recognize(models[name], data, 5, include_training=True)

    def recognize_command(name: str, data: simcore.Dataset) -> Usage:
        return command("recognize", folder / name, data.folder, "-o", folder / "predictions.csv", "--snr", 5)

    compare("simcore train, 420 objects", train_command, 1)
    models = {name: load_model(folder / name) for name in METHODS}
    for model in models.values():
        print_accuracy(model, test)
    for snr in range(5, 31, 5):
        print_accuracy(train(large, snr=snr), test)

    for data in (small, test):
        size = f"{5 * len(data):,} objects"
        compare(f"recognize(), {size}", lambda name, data=data: timed(lambda: recognize_all(name, data)))
        compare(f"simcore recognize, {size}", lambda name, data=data: recognize_command(name, data).seconds)
    for name, sets in {"paper": (test, large), "best": (test, large, dataset(folder, 3, 100_000))}.items():
        for data in sets:
            seconds, peak = recognize_command(name, data)
            print(f"simcore recognize, {name}, {5 * len(data):,} objects: {seconds:.1f} s, peak {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--debris", action="store_true", help="The accuracy of best on orbital-debris instead.")
    print_machine("scikit-learn")
    with tempfile.TemporaryDirectory() as scratch:
        options = parser.parse_args()
        if options.debris:
            debris(Path(scratch))
        else:
            main(Path(scratch), options.rounds)

"""Images to labels: both outline methods against scikit-image, pyefd and scikit-learn, in accuracy and in speed."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from baselines.with_pyefd import Recognizer
from PIL import Image
from timing import command, print_machine, ratios, spread, take_turns, timed

import simcore
from simcore.recognition import outlines
from simcore.recognition.methods import METHODS


def compare(
    title: str, models: dict, peer: Recognizer, images: list, truth: list[str], source: tuple, rounds: int
) -> None:
    """`source` is what `recognize` takes for the same images."""

    def labels(method: str) -> list[str]:
        return [
            [*models[method].classes, None][index]
            for index in outlines.recognize(models[method], *source, include_training=True).predicted
        ]

    work = {"pyefd": lambda: peer.predict(images)} | {
        method: lambda method=method: labels(method) for method in METHODS
    }
    errors = {name: np.sum(np.array(run()) != truth) for name, run in work.items()}
    rates = take_turns({name: lambda _, run=run: len(truth) / timed(run) for name, run in work.items()}, rounds)
    print(f"{title}, {len(truth):,} images")
    for name, own in rates.items():
        speed = f"{spread(own, 0)} a second, {spread(ratios(own, rates['pyefd']))} times pyefd"
        print(f"  {name:6} {errors[name]:3} errors ({1 - errors[name] / len(truth):.1%} right); {speed}")


def trained(*source: object) -> dict:
    models = {}
    for method in METHODS:
        seconds = timed(lambda method=method: models.update({method: outlines.train(source[0], method, *source[1:])}))
        print(f"Training {method} on {models[method].images:,} images takes {seconds:.1f} s.")
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="Also these images: {train,test}/CLASS/*.png")
    parser.add_argument("--seed", type=int, default=0, help="Of close-range.")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print_machine("scikit-image", "pyefd", "scikit-learn")

    with tempfile.TemporaryDirectory() as scratch:
        data = simcore.generate(simcore.load_recipe("close-range", {"seed": arguments.seed}), Path(scratch, "data"))
        side, names = data.manifest.layout.sizes["chip_row"], [data.classes[n] for n in data.read("label").flat]
        chips = list(data.read("chips").reshape(-1, side, side))
        models, peer = trained(data, range(120)), Recognizer(chips[:1200], names[:1200])
        compare(
            "close-range as a dataset",
            models,
            peer,
            chips[1200:],
            names[1200:],
            (data, range(120, 220)),
            arguments.rounds,
        )
        files = [Path(scratch, "images", f"{number}.png") for number in range(1200, len(chips))]
        files[0].parent.mkdir()
        for file, chip in zip(files, chips[1200:], strict=True):
            Image.fromarray(chip).save(file)
        compare("The same as 16-bit PNG", models, peer, files, names[1200:], (files[0].parent,), arguments.rounds)
        compare("One of those", models, peer, files[:1], names[1200:1201], (files[0],), 10 * arguments.rounds)
        models["best"].save(model := Path(scratch, "model.npz"))
        usage = command("outline", "recognize", model, data.folder, "-o", Path(scratch, "labels.csv"))
        print(f"The command takes {usage.seconds:.2f} s and {usage.peak / 1e9:.2f} GB for all {len(chips):,}.")

    if folder := arguments.folder:
        train, test = (sorted(folder.glob(f"{half}/*/*.png"), key=Path.as_posix) for half in ("train", "test"))
        peer, truth = Recognizer(train, [file.parent.name for file in train]), [file.parent.name for file in test]
        compare(folder.name, trained(folder / "train"), peer, test, truth, (folder / "test",), arguments.rounds)


if __name__ == "__main__":
    main()

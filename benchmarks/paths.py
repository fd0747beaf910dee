"""Every command and public function, on a small and a large input, against the floor that its work sets."""

import argparse
import hashlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
from isal import isal_zlib
from timing import command, print_machine, timed

import simcore
from simcore import recognition
from simcore.bench.ceilings import ceilings
from simcore.bench.curve_trials import operations_of
from simcore.engine.simulator import simulator_for
from simcore.recognition import outlines

CURVES = {"output.chip_size": 0, "output.full_frames": 0}
Work = Callable[[], object]


def median(work: Work, rounds: int = 3) -> float:
    """After a first call, which is the only one of long work."""
    first = timed(work)
    return first if first > 12 else statistics.median(timed(work) for _ in range(rounds if first < 3 else 1))


def show(path: str, seconds: float, floor: float, what: str) -> None:
    print(f"{path:58} {seconds:8.3f} s {seconds / floor:7.1f}× {what}", flush=True)


def importing(modules: str) -> float:
    return median(lambda: subprocess.run([sys.executable, "-c", f"import {modules}"], check=True), 5)


def starts(folder: Path) -> None:
    data, numbers = simcore.generate("quickstart", folder / "small").folder, count()
    cases = {
        "--help": ("typer", ["--help"]),
        "recipes": ("typer", ["recipes"]),
        "info": ("typer, h5py", ["info", data]),
        "verify, 40 objects": ("typer, h5py", ["verify", data]),
        "generate, a recipe error": (
            "typer, pydantic.main, astropy.units",
            ["generate", "six-scenes", "-o", "x", "--set", "sed=1"],
        ),
        "export npz, 40 objects": ("typer, h5py", ["export", data, "--format", "npz", "-o", folder / "a.npz"]),
        "view, 40 objects": (
            "typer, h5py, jax, astropy.units, matplotlib.figure",
            ["view", data, "-o", folder / "a.html"],
        ),
        "train, 40 objects": ("typer, h5py, optax", ["train", data, "-o", folder / "model"]),
        "recognize, 40 objects": ("typer, h5py", ["recognize", folder / "model", data, "-o", folder / "a.csv"]),
        "score, 40 objects": ("typer, h5py, sklearn.metrics", ["score", data, folder / "a.csv", "--include-training"]),
    }
    for name, (modules, arguments) in cases.items():
        run = partial(subprocess.run, [sys.executable, "-m", "simcore", *map(str, arguments)], capture_output=True)
        if (result := run()).returncode != ("error" in name):
            sys.exit(result.stderr.decode())
        show(f"simcore {name}", median(run, 5), importing(modules), f"importing {modules}")
    seconds = median(lambda: command("generate", "quickstart", "-o", folder / f"again-{next(numbers)}"))
    show(
        "simcore generate, 40 objects", seconds, importing("typer, h5py, jax, astropy.units"), "importing its libraries"
    )


def curves(folder: Path) -> None:
    """The floor is the inner loops' operations at the rate of a matrix product. Shadows are not counted in those."""
    rate, resolved = ceilings()["operations_per_second"], simcore.load_recipe("six-scenes", CURVES).resolved()
    bands = {f"b{n}": {"range": [f"{6 + n} um", f"{7 + n} um"], "exposure": "1 ms"} for n in range(6)}
    box = {"kind": "box", "length": "1 m", "width": "0.6 m", "height": "2 m"}

    def shaped(shape: dict, **keys: str) -> dict:
        return resolved | {"objects": {"it": resolved["objects"]["real_target"] | {"shape": shape} | keys}}

    cases = {
        "one object": (shaped({"kind": "cone", "radius": "1 m", "height": "2 m"}), {}, 1),
        "100,000 objects": (resolved, {"output.truth": "intensity"}, 20_000),
        "64 facets": (resolved, {"model.facets": 64}, 1024),
        "8,192 facets": (resolved, {"model.facets": 8192}, 128),
        "8 bands": (resolved, {"sensor.bands": bands}, 384),
        "3 frames": (resolved, {"window.duration": "0.3 s"}, 1024),
        "3,000 frames": (resolved, {"window.duration": "300 s"}, 64),
        "boxes": (shaped(box), {}, 4096),
        "plates": (shaped({"kind": "plate", "length": "1 m", "width": "2 m"}), {}, 2048),
        "gold balls": (shaped({"kind": "sphere", "radius": "1 m"}), {"objects.it.material": "gold"}, 192),
        "box-wings": (shaped(box | {"kind": "box_wing", "wing_length": "2 m", "wing_width": "1 m"}), {}, 192),
        "orbital-debris": ("orbital-debris", CURVES, 100),
    }
    for name, (source, overrides, episodes) in cases.items():
        recipe = simcore.load_recipe(source, overrides | {"episodes": episodes})
        simcore.simulate(recipe, range(min(episodes, 16)))
        objects = episodes * (
            np.mean(recipe.objects_per_episode.values) if recipe.objects_per_episode else recipe.places
        )
        seconds = median(partial(simcore.simulate, recipe))
        show(
            f"simulate, {name}: {objects / seconds:,.0f} a second",
            seconds,
            objects * operations_of(simulator_for(recipe)) / rate,
            "its arithmetic",
        )
    recipe = simcore.load_recipe(resolved)
    seconds = median(lambda: list(islice(simcore.stream(recipe, 256, "measured/irradiance", "object"), 40)))
    show("stream, 10,240 objects", seconds, median(lambda: simcore.simulate(recipe, range(2048))), "simulate")


def pixels(folder: Path) -> None:
    """The floor is NumPy's own normal deviates, on one core."""
    draw = median(lambda: np.random.default_rng(0).standard_normal(2**24, np.float32)) / 2**24
    for side, frames in ((64, 150), (300, 150), (4096, 2)):
        recipe = simcore.load_recipe("six-scenes", {"sensor.pixels": [side, side]})
        seconds = median(partial(simcore.render, recipe, 0, frame=slice(frames)))
        show(f"render, {4 * frames} frames of {side}²", seconds, 4 * frames * side**2 * draw, "NumPy's noise alone")
    for name, overrides, episodes in (
        ("six-scenes", {}, 256),
        ("six-scenes", {"output.chip_size": 32}, 32),
        ("close-range", {}, 96),
    ):
        recipe = simcore.load_recipe(name, overrides | {"episodes": episodes})
        size = simcore.simulate(recipe)["chips"].size
        title = f"simulate, {name} with chips of {recipe.output.chip_size}²"
        show(title, median(partial(simcore.simulate, recipe)), size * draw, "NumPy's noise alone")


def files(folder: Path) -> None:
    imaged = simcore.generate(simcore.load_recipe("six-scenes", {"episodes": 6}), folder / "frames")
    many = simcore.generate(simcore.load_recipe("six-scenes", CURVES | {"episodes": 4000}), folder / "curves")
    hashing = median(lambda: [hashlib.sha256(shard.read_bytes()) for shard in many.folder.glob("*.h5")])
    show("verify, 20,000 objects", median(lambda: simcore.verify(many)), hashing, "reading and hashing on one core")
    packed = isal_zlib.compress(imaged.render(0, 0, 0, 0).tobytes(), 1)
    inflating = 600 * median(lambda: isal_zlib.decompress(packed), 20)
    seconds = median(lambda: [imaged.render(0, frame=slice(n, n + 10)).shape for n in range(0, 150, 10)])
    show("Dataset.render, 600 stored frames", seconds, inflating, "inflating them on one core")
    show("view, 600 stored frames", median(lambda: simcore.view(imaged, folder / "a.html")), inflating, "the same")

    def export(data: simcore.Dataset, kind: str) -> None:
        shutil.rmtree(folder / kind, ignore_errors=True)
        simcore.export(data, kind, folder / kind)

    for kind in ("fits", "coco"):
        show(f"export {kind}, 600 stored frames", median(partial(export, imaged, kind)), inflating, "the same")
    series = many.read("measured/irradiance")
    measured = [
        name for name in many.names if not name.startswith("truth/") and name not in ("frames", "imaged_episode")
    ]
    saving = median(lambda: np.savez(folder / "plain.npz", *map(many.read, measured)))
    show("export npz, 20,000 objects", median(partial(export, many, "npz")), saving, "reading and numpy.savez")
    printing = 20 * median(lambda: np.savetxt(folder / "plain.txt", series[:200].reshape(-1, 150), "%.7g"))
    for kind in ("ts", "csv"):
        show(f"export {kind}, 20,000 objects", median(partial(export, many, kind)), printing, "numpy.savetxt")
    model = recognition.train(many, episodes=range(100))
    reading = median(lambda: [many.read(name) for name in measured])
    show(
        "recognize, 20,000 objects",
        median(lambda: recognition.recognize(model, many, include_training=True)),
        reading,
        "reading them",
    )
    model.save(folder / "model")
    command("recognize", folder / "model", many.folder, "-o", table := folder / "a.csv")
    parsing = median(lambda: np.loadtxt(table, str, delimiter=","))
    show(
        "score, 20,000 objects",
        median(lambda: recognition.score(many, [table], include_training=True)),
        parsing,
        "numpy.loadtxt",
    )
    shares = np.random.default_rng(0).dirichlet(np.ones(5), (100_000, 6))
    show(
        "fuse, 100,000 objects",
        median(lambda: recognition.fuse(shares, [0.9] * 6)),
        median(lambda: np.log(shares)),
        "a logarithm of each",
    )


def by_outline(folder: Path) -> None:
    for episodes in (4, 220):
        data = simcore.generate(simcore.load_recipe("close-range", {"episodes": episodes}), folder / f"{episodes}")
        images, model, table = f"{10 * episodes:,} images", folder / "model", folder / "a.csv"
        training = median(lambda data=data, model=model: command("outline", "train", data.folder, "-o", model))
        by_paper = median(partial(outlines.train, data, "paper"))
        show(f"simcore outline train, {images}", training, by_paper, "the function, with the method paper")
        seconds = median(partial(command, "outline", "recognize", model, data.folder, "-o", table))
        floor = importing("typer, h5py, PIL.Image, contourpy") + median(partial(data.read, "chips"))
        show(f"simcore outline recognize, {images}", seconds, floor, "importing its libraries and reading them")
        seconds = median(partial(command, "outline", "evaluate", data.folder, "-o", folder / "report"))
        show(f"simcore outline evaluate, {images}", seconds, training, "outline train")


def experiments(folder: Path) -> None:
    """With two epochs of the paper's LSTMs. The floor is training both methods, once for each of its two settings."""
    numbers = count()
    for episodes in (12, 120):
        recipe = simcore.load_recipe("six-scenes", CURVES | {"episodes": episodes})
        data = simcore.generate(recipe, folder / f"{episodes}")
        seconds = median(lambda data=data: recognition.evaluate(data, folder / f"report-{next(numbers)}", epochs=2))
        floor = sum(
            median(partial(recognition.train, data, snr=5, **own)) for own in ({}, {"method": "paper", "epochs": 2})
        )
        show(f"evaluate, {5 * episodes} objects", seconds, 2 * floor, "training")


if __name__ == "__main__":
    groups = {group.__name__: group for group in (starts, curves, pixels, files, by_outline, experiments)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=list(groups), default=list(groups))
    print_machine()
    for chosen in parser.parse_args().groups:
        with tempfile.TemporaryDirectory() as scratch:
            groups[chosen](Path(scratch))

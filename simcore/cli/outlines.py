"""The commands that recognise resolved objects by their outlines."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from simcore.cli.common import Episodes, Json, Method, ModelFile, Seed, parse_episodes, use_compilation_cache
from simcore.errors import SimcoreError

app = typer.Typer(help="Recognise resolved objects by their outlines.", no_args_is_help=True)
Images = Annotated[Path, typer.Argument(metavar="IMAGES", help="A dataset, or a folder of PNG, TIFF and JPEG images.")]
_MOST_WARNINGS = 10


def _episodes(text: str | None, images: Path) -> range | None:
    from simcore.store.reader import open_dataset

    return None if text is None else parse_episodes(text, len(open_dataset(images)))


def _not_an_image(output: str) -> str:
    from simcore.recognition.outlines.files import is_image

    if is_image(output):
        raise SimcoreError(f"{output} is named like an image, and may be one of the inputs. Name another file.")
    return output


def _warn(faults: dict[tuple, str], outcome: str) -> list[dict[str, Any]]:
    """Print the first few, and return them all as JSON takes them."""
    named = [
        {"image": key[0] if len(key) == 1 else "episode {} object {} view {} frame {}".format(*key), "fault": fault}
        for key, fault in faults.items()
    ]
    for one in named[:_MOST_WARNINGS]:
        print(f"Warning: {one['image']} {one['fault']}, so it is {outcome}.", file=sys.stderr)
    if len(named) > _MOST_WARNINGS:
        print(f"Warning: So are {len(named) - _MOST_WARNINGS:,} more, which --json lists.", file=sys.stderr)
    return named


@app.command()
def train(
    images: Images,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Method = "best",
    episodes: Episodes = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Learn the classes of a dataset's chips, or of a folder that has a folder for each class."""
    use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.recognition.outlines.sources import open_gallery
    from simcore.recognition.outlines.training import train_on
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing

    started, gallery = time.perf_counter(), open_gallery(images, _episodes(episodes, images))
    with (
        replacing(_not_an_image(output), *gallery.inputs, kind=Kind.OUTLINE_MODEL) as partial,
        progress_display() as progress,
    ):
        model = train_on(gallery, method, seed, progress)
        model.save(partial)
    summary = {"model": output, "method": method, "classes": model.classes, "images": model.images}
    summary |= {"skipped": _warn(model.skipped, "left out"), "held_out_accuracy": model.accuracy}
    seconds = round(time.perf_counter() - started, 2)
    line = f"{output}: {method}, from {model.images:,} images of {len(model.classes)} classes, in {seconds:.1f} s."
    line += "" if model.accuracy is None else f" Accuracy on held-out images: {model.accuracy:.1%}."
    print(json.dumps(summary | {"seconds": seconds}, indent=1) if as_json else line)


@app.command()
def recognize(
    file: ModelFile,
    images: Images,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PREDICTIONS.csv", help="The file to write.")],
    episodes: Episodes = None,
    as_json: Json = False,
) -> None:
    """Predict the class of every chip of a dataset, or of every image in a tree of folders."""
    from simcore.cli.progress import progress_display
    from simcore.cli.scores import warn_of_training
    from simcore.recognition.outlines.models import load_model
    from simcore.recognition.outlines.sources import open_gallery
    from simcore.recognition.predictions import write_predictions
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing

    started, model = time.perf_counter(), load_model(file)
    faults: dict[tuple, str] = {}
    gallery = open_gallery(images, _episodes(episodes, images))

    def rows() -> Iterator[Any]:
        for batch in batches:
            faults.update(batch.faults)
            yield batch.keys, batch.predicted, batch.scores, batch.in_training

    with (
        progress_display() as progress,
        closing(model.batches(gallery, progress)) as batches,
        replacing(_not_an_image(output), file.expanduser(), *gallery.inputs, kind=Kind.PREDICTIONS) as partial,
    ):
        counts, in_training = write_predictions(partial, model.classes, rows(), gallery.columns)
    summary = {"predictions": output, "images": len(gallery), "predicted": counts}
    summary |= {"undecided": _warn(faults, "undecided"), "seconds": round(time.perf_counter() - started, 2)}
    summary |= {"in_training": warn_of_training(file, in_training if model.training else None, "images")}
    line = f"{output}: {len(gallery):,} images, {len(faults):,} of them undecided, in {summary['seconds']:.1f} s."
    print(json.dumps(summary, indent=1) if as_json else line)


@app.command()
def evaluate(
    images: Images,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="REPORT_DIR", help="Where the report goes.")],
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Rerun the paper's experiments on clean, noisy and occluded images into an HTML report."""
    use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.cli.scores import outline_summary
    from simcore.recognition import outlines
    from simcore.report import write_outline_evaluation

    with progress_display() as progress:
        result = outlines.evaluate(images, output, seed, progress)
    for field, outcome in (("skipped", "left out of training"), ("undecided", "undecided")):
        _warn({tuple(key): fault for key, fault in result[field]}, outcome)
    write_outline_evaluation(result, output / "report.html")
    print(json.dumps(result) if as_json else f"{outline_summary(result)}\nSee {output / 'report.html'}.")

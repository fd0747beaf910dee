"""The commands that recognise objects and score predictions."""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from simcore.cli.common import Episodes, Folder, Json, Method, ModelFile, Seed, parse_episodes, use_compilation_cache
from simcore.errors import SimcoreError

app = typer.Typer()
Snr = Annotated[float | None, typer.Option(metavar="DB", help="Add white noise to each measured series at this SNR.")]
Epochs = Annotated[int | None, typer.Option(help="Of the paper's LSTMs; by default 120.")]


@app.command()
def train(
    folder: Folder,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    method: Method = "best",
    snr: Snr = None,
    episodes: Episodes = None,
    seed: Seed = 0,
    epochs: Epochs = None,
    as_json: Json = False,
) -> None:
    """Learn to recognise a dataset's classes."""
    use_compilation_cache()
    from simcore import recognition
    from simcore.cli.progress import progress_display
    from simcore.recognition.flags import listed, remedies
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing
    from simcore.store.reader import open_dataset

    started, dataset = time.perf_counter(), open_dataset(folder)
    with replacing(output, kind=Kind.MODEL) as partial, progress_display() as progress:
        model = recognition.train(dataset, method, snr, parse_episodes(episodes, len(dataset)), seed, epochs, progress)
        model.save(partial)
    accuracies, seconds = model.classifier.accuracies.tolist(), round(time.perf_counter() - started, 2)
    if skipped := model.skipped:
        print(f"Warning: These objects are left out: {listed(skipped)}.{remedies(skipped)}", file=sys.stderr)
    if unmet := [name for index, name in enumerate(model.classes) if index not in model.learnt]:
        print(
            f"Warning: No object of {', '.join(unmet)} was learnt, so the model never predicts that.", file=sys.stderr
        )
    summary = {"model": output, "method": method, "classes": model.classes, "objects": model.objects, "snr": snr}
    summary |= {"skipped": skipped}
    line = (
        f"{output}: {method}, from {model.objects:,} objects of {len(model.learnt)} classes, in {seconds:.1f} s. "
        f"Accuracy{' of each classifier' * (len(accuracies) > 1)} on held-out episodes: "
        f"{', '.join(f'{accuracy:.1%}' for accuracy in accuracies)}."
    )
    print(json.dumps(summary | {"held_out_accuracies": accuracies, "seconds": seconds}, indent=1) if as_json else line)


@app.command()
def recognize(
    file: ModelFile,
    folder: Folder,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PREDICTIONS.csv", help="The file to write.")],
    snr: Snr = None,
    episodes: Episodes = None,
    as_json: Json = False,
) -> None:
    """Predict the class of every object in a dataset."""
    use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.cli.scores import warn_of_training
    from simcore.recognition.flags import fault_counts, listed, remedies
    from simcore.recognition.models import load_model
    from simcore.recognition.observations import source_of
    from simcore.recognition.predictions import write_predictions
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing
    from simcore.store.reader import open_dataset

    started, model, dataset = time.perf_counter(), load_model(file), open_dataset(folder)
    source = source_of(dataset, snr, parse_episodes(episodes, len(dataset)))
    faults: Counter[str] = Counter()

    def rows() -> Iterator[Any]:
        for one in batches:
            faults.update(fault_counts(one.fault))
            keys = zip(one.episode.tolist(), one.object.tolist(), strict=True)
            yield keys, one.predicted, one.scores, one.in_training

    with (
        progress_display() as progress,
        closing(model.batches(source, progress)) as batches,
        replacing(output, file.expanduser(), kind=Kind.PREDICTIONS) as partial,
    ):
        counts, in_training = write_predictions(partial, model.classes, rows())
    seconds = round(time.perf_counter() - started, 2)
    total = sum(counts.values())
    if faults:
        print(f"Warning: These objects are undecided: {listed(faults)}.{remedies(faults)}", file=sys.stderr)
    summary = {"predictions": output, "objects": total, "predicted": counts, "faults": faults, "seconds": seconds}
    summary |= {"in_training": warn_of_training(file, in_training if model.training else None, "objects")}
    line = f"{output}: {total:,} objects, {counts['undecided']:,} of them undecided, in {seconds:.1f} s."
    print(json.dumps(summary, indent=1) if as_json else line)


@app.command()
def score(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(metavar="PREDICTIONS.csv...", help="Several are also fused.")],
    accuracies: Annotated[str | None, typer.Option(metavar="A,B", help="Each file's discount in the fusion.")] = None,
    rule: Annotated[str, typer.Option(help="improved, dempster, murphy, gao, fuzzy or bayes.")] = "improved",
    subset: Annotated[bool, typer.Option("--subset", help="Score only the episodes that the files list.")] = False,
    include_training: Annotated[
        bool, typer.Option("--include-training", help="Also score the objects that the model was trained on.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Report the accuracy, confusion and AUC of any tool's predictions."""
    from simcore import recognition
    from simcore.cli.scores import report
    from simcore.store.reader import open_dataset

    try:
        discounts = None if accuracies is None else [float(part) for part in accuracies.split(",")]
    except ValueError:
        raise SimcoreError(f"--accuracies {accuracies} is not a list of numbers. Write it like 0.9,0.75.") from None
    result = recognition.score(open_dataset(folder), files, discounts, rule, subset, include_training)
    print(json.dumps(result, indent=1) if as_json else report(result))


@app.command()
def evaluate(
    folder: Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="REPORT_DIR", help="Where the report goes.")],
    full: Annotated[bool, typer.Option("--full", help="Every SNR, window length and frame rate.")] = False,
    snr: Annotated[float, typer.Option(metavar="DB", help="Of the main setting.")] = 5,
    seed: Seed = 0,
    epochs: Epochs = None,
    as_json: Json = False,
) -> None:
    """Rerun the paper's experiments into an HTML report. The same command resumes."""
    from simcore.store.reader import open_dataset

    dataset = open_dataset(folder)
    use_compilation_cache()
    from simcore import recognition
    from simcore.cli.progress import progress_display
    from simcore.cli.scores import evaluation_summary
    from simcore.report import write_evaluation

    with progress_display("settings") as progress:
        result = recognition.evaluate(dataset, output, full, snr, seed, epochs, progress)
    write_evaluation(result, output / "report.html")
    print(json.dumps(result, indent=1) if as_json else f"{evaluation_summary(result)}\nSee {output / 'report.html'}.")

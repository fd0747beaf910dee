"""The commands that recognise objects and score predictions."""

import json
from pathlib import Path
from typing import Annotated

import typer

from simcore.cli.common import Folder, Json
from simcore.errors import SimcoreError

app = typer.Typer()


@app.command()
def score(
    folder: Folder,
    files: Annotated[list[Path], typer.Argument(metavar="PREDICTIONS.csv...", help="Several are also fused.")],
    accuracies: Annotated[str | None, typer.Option(metavar="A,B", help="Each file's discount in the fusion.")] = None,
    rule: Annotated[str, typer.Option(help="improved, dempster, murphy, gao, fuzzy or bayes.")] = "improved",
    subset: Annotated[bool, typer.Option("--subset", help="Score only the episodes that the files list.")] = False,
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
    result = recognition.score(open_dataset(folder), files, discounts, rule, subset)
    print(json.dumps(result, indent=1) if as_json else report(result))

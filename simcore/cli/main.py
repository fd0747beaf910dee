"""The `simcore` command. Each command imports what it needs when it runs, so that the light ones start quickly."""

import gc
import json
import os
import sys
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from simcore.errors import DatasetWarning, SimcoreError, suggest

app = typer.Typer(
    help="Simulate infrared images and light curves of objects in space.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


@app.command()
def generate(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in name or a TOML file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key; may be repeated.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate a recipe and write its dataset."""
    from simcore.recipe.loading import load_recipe
    from simcore.recipe.merging import parse_assignment

    started = time.perf_counter()
    loaded = load_recipe(recipe, [parse_assignment(setting) for setting in settings or []])
    _use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.cli.summary import describe, headline
    from simcore.engine.generation import generate as write_dataset

    with warnings.catch_warnings(record=True) as caught, progress_display() as progress:
        warnings.simplefilter("always", DatasetWarning)
        dataset = write_dataset(loaded, output, progress)
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    summary = describe(dataset) | {"seconds": round(time.perf_counter() - started, 2)}
    print(
        json.dumps(summary, indent=1) if as_json else f"{output}: {headline(summary)}, in {summary['seconds']:.1f} s."
    )


@app.command()
def recipes(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The recipe to print.")] = None,
    as_json: Json = False,
) -> None:
    """List the built-in recipes, or print one to edit."""
    import tomllib

    from simcore.recipe.catalogue import built_in_recipes

    texts = {known: path.read_text(encoding="utf-8") for known, path in built_in_recipes().items()}
    if name is None:
        listing = {known: tomllib.loads(text)["description"] for known, text in texts.items()}
        print(json.dumps(listing, indent=1) if as_json else "\n".join(map("  ".join, listing.items())))
    elif name not in texts:
        raise SimcoreError(f"{name} is not a built-in recipe. {suggest(name, texts)}")
    elif as_json:
        print(json.dumps(tomllib.loads(texts[name]), indent=1, default=str))
    else:
        print(texts[name], end="")


@app.command()
def info(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A dataset.")], as_json: Json = False) -> None:
    """Show what a dataset holds."""
    from simcore.cli.summary import describe, report
    from simcore.store.reader import open_dataset

    summary = describe(open_dataset(folder))
    print(json.dumps(summary, indent=1) if as_json else report(summary))


@app.command()
def score(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A dataset.")],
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


def _use_compilation_cache() -> None:
    """Keep compiled kernels in the user's own cache folder, since they are executable code. Call before JAX loads."""
    from platformdirs import user_cache_path

    cache = user_cache_path("simcore") / "kernels"
    with suppress(OSError):  # without a writable home folder, every run compiles
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(cache, os.W_OK):
            os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def main() -> None:
    # Imports and tracing make a million objects that live to the end. Looking through them for garbage, at
    # Python's usual pace and again at exit, takes a second.
    gc.set_threshold(100_000)
    try:
        app(prog_name="simcore")
    except (SimcoreError, OSError) as error:
        sys.exit(str(error))
    finally:
        gc.freeze()

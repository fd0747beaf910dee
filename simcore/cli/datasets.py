"""The commands that make and inspect datasets."""

import json
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simcore.cli.common import Folder, Json, use_compilation_cache
from simcore.cli.warning_lines import printed_warnings
from simcore.errors import DatasetError, SimcoreError, suggest

if TYPE_CHECKING:
    from simcore.store.verification import Verdict

app = typer.Typer()


@app.command()
def generate(
    recipe: Annotated[str, typer.Argument(metavar="RECIPE", help="A built-in name or a TOML file.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a dotted key; may be repeated.")
    ] = None,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Start a local Dask cluster.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="FILE|ADDRESS", help="Join a Dask cluster, by its file or its address.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Simulate a recipe and write its dataset. The same command resumes or mends it."""
    from simcore.recipe.loading import load_recipe
    from simcore.recipe.merging import parse_assignment

    started = time.perf_counter()
    loaded = load_recipe(recipe, [parse_assignment(setting) for setting in settings or []])
    use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.cli.summary import describe, headline
    from simcore.engine.generation import generate as write_dataset

    with printed_warnings(), progress_display("episodes") as progress:
        dataset = write_dataset(loaded, output, progress, workers, scheduler)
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
def info(folder: Folder, as_json: Json = False) -> None:
    """Show what a dataset holds."""
    from simcore.cli.summary import describe, report
    from simcore.store.reader import open_dataset

    summary = describe(open_dataset(folder))
    print(json.dumps(summary, indent=1) if as_json else report(summary))


@app.command()
def verify(folder: Folder, as_json: Json = False) -> None:
    """Check that a dataset is finished, every shard against its checksum, and the manifest against the shards."""
    from simcore.cli.progress import progress_display
    from simcore.store.verification import verify as check

    with progress_display() as progress:
        verdict = check(folder, progress)
    _report(folder, verdict, as_json)


@app.command()
def repair(folder: Folder, as_json: Json = False) -> None:
    """Rebuild a lost or altered manifest from the shards, and verify the dataset."""
    from simcore.cli.progress import progress_display
    from simcore.store.repair import repair as rebuild

    with progress_display() as progress:
        verdict = rebuild(folder, progress)
    _report(folder, verdict, as_json)


def _report(folder: Path, verdict: "Verdict", as_json: bool) -> None:
    """Print a verdict, and fail with the remedy unless the dataset is whole."""
    from simcore.store.manifest import MANIFEST, read_manifest, repair_advice

    if as_json:
        print(json.dumps({"ok": bool(verdict)} | verdict._asdict(), indent=1))
    elif verdict:
        episodes = read_manifest(folder.expanduser()).recipe["episodes"]
        print(f"{folder}: all {verdict.shards:,} shards are whole, and hold {episodes:,} episodes.")
    if not verdict:
        lines = [f"{folder / file} is {fault}." for file, fault in verdict.faults.items()]
        lines[20:] = [f"{len(lines) - 20:,} more shards are at fault, which --json lists."] * (len(lines) > 20)
        lines += [f"{folder} is unfinished."] * (not verdict.complete)
        remake = "Run the same `simcore generate` command again; it keeps whole shards."
        raise DatasetError("\n".join([*lines, repair_advice(folder) if MANIFEST in verdict.faults else remake]))

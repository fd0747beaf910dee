"""The commands that take a dataset to other tools, and to a browser."""

import json
from typing import Annotated

import typer

from simcore.cli.common import Episodes, Folder, Json, parse_episodes, use_compilation_cache
from simcore.cli.warning_lines import printed_warnings

app = typer.Typer()


@app.command()
def view(
    folder: Folder,
    output: Annotated[str, typer.Option("--output", "-o", metavar="PAGE.html", help="The file to write.")],
    episode: Annotated[int, typer.Option(help="The one to show.")] = 0,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page to look at a dataset."""
    from simcore.store.reader import open_dataset

    dataset = open_dataset(folder)
    use_compilation_cache()
    from simcore.cli.progress import progress_display
    from simcore.report.viewer import view as write_view

    with progress_display() as progress:
        write_view(dataset, output, episode, progress)
    print(json.dumps({"page": output, "episode": episode}) if as_json else f"Open {output} in a browser.")


@app.command()
def export(
    folder: Folder,
    kind: Annotated[str, typer.Option("--format", metavar="FORMAT", help="npz, ts, csv, fits or coco.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="PATH", help="A file; for fits and coco a folder.")],
    truth: Annotated[bool, typer.Option("--truth", help="The true series instead of the measured ones.")] = False,
    episodes: Episodes = None,
    bits: Annotated[int | None, typer.Option(metavar="8|16", help="For coco: 16 keeps the counts.")] = None,
    as_json: Json = False,
) -> None:
    """Write a dataset in another tool's format."""
    from simcore.cli.progress import progress_display
    from simcore.store.exports.formats import export as write_export
    from simcore.store.reader import open_dataset

    use_compilation_cache()
    dataset = open_dataset(folder)
    with printed_warnings(), progress_display() as progress:
        count = write_export(dataset, kind, output, truth, parse_episodes(episodes, len(dataset)), progress, bits)
    summary = {"path": output, "format": kind, "episodes": count}
    print(json.dumps(summary) if as_json else f"{output}: {count:,} of {len(dataset):,} episodes, as {kind}.")

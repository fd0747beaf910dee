"""The commands that start an authenticated Dask cluster, one process each."""

from pathlib import Path
from typing import Annotated

import typer

from simcore.cli.common import use_compilation_cache
from simcore.errors import needing_extra

app = typer.Typer(help="Start a cluster that only you can use, for `generate --scheduler FILE`.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="The cluster's address and key, where all nodes see it.")]


@app.command()
def scheduler(
    file: File,
    host: Annotated[str, typer.Option(help="The name or address by which the workers reach this node.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
) -> None:
    """Start a scheduler with a new TLS key, and keep both in FILE, which only you can read."""
    with needing_extra("cluster"):
        from simcore.engine.cluster_nodes import run_scheduler

    run_scheduler(file.expanduser(), host, port)


@app.command()
def worker(
    file: File,
    host: Annotated[
        str | None, typer.Option(help="Where to listen; by default, on the interface that reaches the scheduler.")
    ] = None,
) -> None:
    """Make shards for the scheduler of FILE, with all cores and GPUs that this process may use."""
    use_compilation_cache()
    with needing_extra("cluster"):
        from simcore.engine.cluster_nodes import run_worker

    run_worker(file.expanduser(), host)

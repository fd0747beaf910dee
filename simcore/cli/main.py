"""The `simcore` command. Each command imports what it needs when it runs, so that the light ones start quickly."""

import gc
import logging
import sys

import typer

from simcore.cli import bench, cluster, datasets, outlines, recognition, sharing
from simcore.errors import SimcoreError

app = typer.Typer(
    help="Simulate infrared images and light curves of objects in space.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(datasets.app)
app.add_typer(sharing.app)
app.add_typer(recognition.app)
app.add_typer(outlines.app, name="outline")
app.add_typer(cluster.app, name="cluster")
app.add_typer(bench.app, name="bench")


class _Notices(logging.Handler):
    """Prints what the library logs. It looks up stderr each time, since progress bars replace that."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr, flush=True)


def main() -> None:
    # Imports and tracing make a million objects that live to the end. Looking through them for garbage, at
    # Python's usual pace and again at exit, takes a second.
    gc.set_threshold(100_000)
    log = logging.getLogger("simcore")
    log.setLevel(logging.INFO)
    log.addHandler(_Notices())
    log.propagate = False
    try:
        app(prog_name="simcore")
    except (SimcoreError, OSError) as error:
        sys.exit(str(error))
    finally:
        gc.freeze()

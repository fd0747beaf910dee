"""`simcore bench`, and its tables."""

import json
import os
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from simcore.cli.common import Json, aligned
from simcore.errors import SimcoreError

app = typer.Typer()


@app.callback(invoke_without_command=True)
def bench(
    context: typer.Context,
    device: Annotated[str | None, typer.Option(metavar="cpu|gpu", help="By default the one that JAX prefers.")] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="RESULT.json", help="The plot goes beside it, as .png.")
    ] = None,
    workloads: Annotated[str | None, typer.Option(metavar="A,B", help="Only these.")] = None,
    repeats: Annotated[int, typer.Option(help="Timed runs of each size.")] = 3,
    seconds: Annotated[float, typer.Option(help="Sizes grow while a run takes less.")] = 1,
    as_json: Json = False,
) -> None:
    """Time fixed workloads on this machine's CPU or GPU, and check their results."""
    if context.invoked_subcommand:
        if any(context.params[option.name] != option.default for option in context.command.params if option.name):
            raise SimcoreError("Options before `compare` are those of a run. Write its own after it.")
        return
    if output is not None and output.lower().endswith(".png"):
        raise SimcoreError(f"{output} would hold the JSON. Name a .json file; the plot goes beside it.")
    device = device and device.strip().lower()
    if device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"  # so that compiling is timed
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    from simcore.bench.plot import write_plot
    from simcore.bench.running import run
    from simcore.cli.progress import progress_display
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing

    if output is None and not as_json:
        output = time.strftime("bench-%Y%m%d-%H%M%S.json")
    with ExitStack() as files:
        paths = [] if output is None else [output, output.removesuffix(".json") + ".png"]
        partials = [
            files.enter_context(replacing(path, kind=kind))
            for path, kind in zip(paths, (Kind.BENCHMARK, Kind.PLOT), strict=False)
        ]
        with progress_display() as progress:
            result = run(device, workloads, repeats, seconds, progress)
        print(json.dumps(result, indent=1) if as_json else _table(result))
        if paths:
            partials[0].write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
            write_plot({Path(paths[0]).name: result}, partials[1])
            print(f"See {paths[0]} and {paths[1]}.", file=sys.stderr)
    if wrong := [name for name, workload in result["workloads"].items() if not workload["correct"]]:
        raise SimcoreError(f"The results of {', '.join(wrong)} differ from the reference, so they have no score.")


@app.command()
def compare(
    files: Annotated[list[Path], typer.Argument(metavar="A.json B.json...", help="What `simcore bench` wrote.")],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="PLOT.png", help="Also plot them.")] = None,
    as_json: Json = False,
) -> None:
    """Set runs side by side, each as a multiple of the first."""
    from simcore.bench import results
    from simcore.store.kinds import Kind
    from simcore.store.outputs import replacing

    if output is not None and not output.lower().endswith(".png"):
        raise SimcoreError(f"{output} would hold a PNG plot. Name a .png file; --json prints the figures.")
    runs = {str(file): results.read_result(file.expanduser()) for file in files}
    compared = results.compare(runs)
    if output is not None:
        from simcore.bench.plot import write_plot

        with replacing(output, *(file.expanduser() for file in files), kind=Kind.PLOT) as partial:
            write_plot(runs, partial)
    table = [["", *(str(one[key]) for one in compared["runs"])] for key in ("file", "device")]
    table += [[key, *(str(one[key]) for one in compared["runs"])] for key in ("cores", "jax")]
    for name, own in compared["workloads"].items():
        missing = ["no score" if name in run["workloads"] else "not run" for run in runs.values()]
        cells = [
            why if rate is None else f"{rate:,.0f}" + (f" ({ratio:.2f}×)" if ratio else "")
            for rate, ratio, why in zip(own["rates"], own["ratios"], missing, strict=True)
        ]
        table.append([f"{name}, {own['unit']}/s", *cells])
    print(json.dumps(compared, indent=1) if as_json else aligned(table))


def _table(result: dict[str, Any]) -> str:
    machine, limits = result["machine"], result["ceilings"]
    table = [["workload", "size", "median", "range", "rate", "memory", "compile", "arithmetic", "bandwidth", "check"]]
    for name, own in result["workloads"].items():
        if not own["correct"]:
            failed = [one["what"] for one in own["checks"] if one["error"] is None or one["error"] > one["bound"]]
            table.append([name, "", "", "", "no score", "", "", "", "", f"wrong {', '.join(failed)}"])
            continue
        shares = [f"{share:.1%}" for share in own["share_of_ceiling"].values()]
        for one in own["sizes"]:
            rate, memory = one["size"] / one["median_seconds"], one["peak_device_bytes"] or one["peak_host_bytes"]
            times = (
                f"{1e3 * one['median_seconds']:,.1f} ms",
                f"{1e3 * one['least_seconds']:,.1f} to {1e3 * one['most_seconds']:,.1f}",
            )
            whole = [f"{own['compile_seconds']:.1f} s", *shares, "right"] if rate == own["rate"] else [""] * 4
            table.append(
                [name, f"{one['size']:,}", *times, f"{rate:,.0f} {own['unit']}/s", f"{memory / 1e9:.2f} GB", *whole]
            )
    versions = ", ".join(f"{name} {number}" for name, number in machine["versions"].items())
    head = [
        f"simcore bench, version {result['version']}",
        f"{machine['device']} ({machine['platform']}), with {machine['cores']} host cores",
        versions,
        f"Ceilings: {limits['operations_per_second'] / 1e9:,.0f} GFLOP/s, {limits['bytes_per_second'] / 1e9:,.1f} GB/s",
    ]
    return "\n".join([*head, "", aligned(table)])

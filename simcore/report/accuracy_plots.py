"""Plots of how well recognizers do. `figures` is one recognizer's entry in an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter


class Sweep(NamedTuple):
    """One panel: each recognizer's figures along an axis."""

    title: str
    values: Sequence[float]
    lines: Mapping[str, Sequence[Mapping[str, Any]]]
    published: Mapping[float, float]


def _one_legend(figure: Figure, panels: Sequence[Axes]) -> None:
    entries = {label: line for axes in panels for line, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries.keys(), loc="outside right center", frameon=False)


def sweep_plot(sweeps: Sequence[Sweep], axis: str) -> Figure:
    """Accuracy, with its 95% interval as a band."""
    figure = Figure(figsize=(3 * len(sweeps) + 3.5, 3.4))
    panels = figure.subplots(1, len(sweeps), sharey=True, squeeze=False)[0]
    for axes, sweep in zip(panels, sweeps, strict=True):
        for label, figures in sweep.lines.items():
            (line,) = axes.plot(sweep.values, [entry["accuracy"] for entry in figures], ".-", label=label)
            low, high = np.transpose([entry["interval"] for entry in figures])
            axes.fill_between(sweep.values, low, high, color=line.get_color(), alpha=0.08, linewidth=0)
        if sweep.published:
            axes.plot(list(sweep.published), list(sweep.published.values()), "kx", label="Published, on other data")
        axes.set(title=sweep.title, xlabel=axis, xticks=sweep.values)
    panels[0].set_ylabel("Accuracy")
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    _one_legend(figure, list(panels))
    return figure


def roc_plot(false_positive_rates: Sequence[float], lines: Mapping[str, Mapping[str, Any]]) -> Figure:
    figure = Figure(figsize=(7.5, 3.8))
    axes = figure.subplots()
    for label, figures in lines.items():
        axes.plot(false_positive_rates, figures["roc"], label=f"{label}: AUC {figures['auc']:.4f}")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    _one_legend(figure, [axes])
    return figure


def confusion_plot(classes: Sequence[str], matrices: Mapping[str, Sequence[Sequence[int]]]) -> Figure:
    side = 2.2 + 0.35 * len(classes)
    figure = Figure(figsize=(side * len(matrices) + 1.5, side))
    panels = figure.subplots(1, len(matrices), sharey=True, squeeze=False)[0]
    names = [name if len(name) <= 20 else name[:19] + "…" for name in classes]
    for axes, (title, matrix) in zip(panels, matrices.items(), strict=True):
        counts = np.array(matrix)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none", aspect="auto")
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(names) + 1), [*names, "undecided"], rotation=40, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set(title=title, xlabel="Predicted")
    panels[0].set_ylabel("True")
    return figure

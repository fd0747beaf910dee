"""Plots of one episode, and of a dataset's classes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from simcore.engine.flights import Flight
from simcore.geodesy import EARTH_MEAN_RADIUS

_LIGHT = LinearSegmentedColormap.from_list("light", ["#23304d", "#f2b01e"])
_TIME = "Time since the scene's start (s)"


def curve_plot(
    time: np.ndarray, panels: Mapping[str, np.ndarray], colours: Sequence[str], unit: str, log: bool
) -> Figure:
    """Each panel is [object, frame], two to a row."""
    rows, columns = -(-len(panels) // 2), min(len(panels), 2)
    figure = Figure(figsize=(5.6 * columns, 2.4 * rows + 0.4))
    grid = figure.subplots(rows, columns, sharex=True, squeeze=False)
    for axes, (title, curves) in zip(grid.ravel(), panels.items(), strict=False):
        for curve, colour in zip(curves, colours, strict=True):
            axes.plot(time, curve, "." if len(time) == 1 else "-", color=colour, linewidth=1)
        if log and (curves > 0).any():
            axes.set_yscale("log", nonpositive="mask")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter("{x:g}" if np.nanmax(curves) < 10 * curves[curves > 0].min() else "")
        axes.set(title=title, ylabel=unit)
    for axes in grid.ravel()[len(panels) :]:
        axes.remove()
    figure.supxlabel(_TIME, fontsize="medium")
    return figure


def flight_plot(flight: Flight, window: np.ndarray, observers: np.ndarray) -> Figure:
    """Height against time, and the flight in its own plane. `observers` is [view, xyz], at the window's start."""
    figure = Figure(figsize=(11.2, 3.8))
    profile, plane = figure.subplots(1, 2, width_ratios=[3, 2])
    light = {"c": flight.sunlit, "cmap": _LIGHT, "vmin": 0, "vmax": 1, "s": 6}
    dots = profile.scatter(flight.time, flight.altitude / 1e3, **light)
    profile.axvspan(window[0], window[-1], color="#2f81f7", alpha=0.35, label="Recorded window")
    profile.set(xlabel=_TIME, ylabel="Altitude (km)")
    profile.legend(frameon=False)
    figure.colorbar(dots, ax=profile, label="Visible share of the Sun")

    start = flight.path[:, flight.time.searchsorted(window[0])]
    up = start / np.linalg.norm(start)
    ahead = np.cross(np.cross(flight.path[:, 0], flight.path[:, 1]), up)
    axes = np.stack([ahead / max(np.linalg.norm(ahead), 1e-30), up]) / 1e3
    plane.add_patch(Circle((0, 0), EARTH_MEAN_RADIUS / 1e3, color="#dbe7f3", zorder=0))
    plane.scatter(*axes @ flight.path, **light)
    plane.plot(*axes @ start, "o", color="#2f81f7", label="Recorded window")
    plane.plot(*axes @ observers.T, "k^", label="Observers")
    sun = axes @ flight.sun / np.linalg.norm(flight.sun) * 0.3 * EARTH_MEAN_RADIUS
    plane.annotate("", (sun[0], sun[1]), (0, 0), arrowprops={"arrowstyle": "->", "color": "#c98a00"})
    plane.text(0, 0, "to the Sun ", ha="right" if sun[0] > 0 else "left", va="top", color="#8a5f00")
    plane.set(aspect="equal", xlabel="km, projected on the flight's plane")
    plane.locator_params(nbins=5)
    plane.legend(loc="lower center")
    return figure


def class_plot(labels: np.ndarray, panels: Mapping[str, np.ndarray], colours: Sequence[str]) -> Figure:
    """Histograms by class, of a value for each object."""
    figure = Figure(figsize=(11.2, 2.8))
    for axes, (title, values) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        known = np.isfinite(values)
        edges = np.histogram_bin_edges(values[known].astype(float), 50)
        for label in np.unique(labels):
            counts = np.histogram(values[known & (labels == label)], edges)[0]
            axes.stairs(counts, edges, color=colours[label], fill=True, alpha=0.6)
        axes.set(xlabel=title, ylabel="Objects")
    return figure

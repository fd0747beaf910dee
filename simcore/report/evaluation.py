"""The page of an evaluation: its figures beside the paper's."""

from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from simcore.report.accuracy_plots import Sweep, confusion_plot, roc_plot, sweep_plot
from simcore.report.page import embedded, plot_style, write_page

_METHODS = {"best": "Method best", "improved": "Method paper"}
_RULES = _METHODS | {
    "dempster": "Dempster",
    "murphy": "Murphy",
    "gao": "Gao",
    "fuzzy": "Entropy-weighted fuzzy",
    "bayes": "Naive Bayes",
}


def write_evaluation(report: dict[str, Any], path: str | Path) -> None:
    """Write what `simcore.recognition.evaluate` returned as one self-contained HTML page."""
    main = report["settings"][report["main"]]
    every = sorted(report["settings"].values(), key=itemgetter("duration", "frame_rate", "snr"))
    usual = [setting for setting in every if setting["split"] == "episodes"]
    at_full_rate = [setting for setting in usual if setting["frame_rate"] == main["frame_rate"]]
    windows = [list(group) for _, group in groupby(at_full_rate, itemgetter("duration"))]
    slower = {setting["snr"] for setting in usual if setting not in at_full_rate}
    rates = [setting for setting in usual if setting["snr"] in slower and setting["duration"] == main["duration"]]
    unseen = [setting for setting in every if setting["split"] == "scenes" and setting["snr"] == main["snr"]]

    def scored(labels: dict[str, str]) -> dict[str, str]:
        return {name: label for name, label in labels.items() if name in main["figures"]}

    def sweep(title: str, settings: list[dict[str, Any]], axis: str) -> Sweep:
        lines = {label: [setting["figures"][name] for setting in settings] for name, label in rules.items()}
        stated = {one[axis]: one["published"]["improved"] for one in settings if "improved" in one["published"]}
        return Sweep(title, [setting[axis] for setting in settings], lines, stated)

    rules, methods = scored(_RULES), scored(_METHODS)
    sources = {
        "first_intensity": f"Intensity, {report['bands'][0]}",
        "second_intensity": f"Intensity, {report['bands'][:2][-1]}",
        "temperature": "Temperature",
        "emissivity_area": "Emissivity-area",
        "period": "Period",
        "velocity": "Velocity",
        "four_features": "The last four, fused",
        "improved": "All six, fused: method paper",
        "best": "Method best",
    }
    with plot_style():
        curves = {label: main["figures"][name] for name, label in rules.items()}
        plots = {"roc": roc_plot(report["false_positive_rates"], curves)}
        for key, setting in zip(("confusion", "unseen"), (main, *unseen), strict=False):
            matrices = {label: setting["figures"][name]["confusion"] for name, label in methods.items()}
            plots[key] = confusion_plot(report["classes"], matrices)
        if len(windows[-1]) > 1:
            plots["snr"] = sweep_plot([sweep(f"{one[0]['duration']:g} s", one, "snr") for one in windows], "SNR (dB)")
        if rates:
            plots["rate"] = sweep_plot([sweep(f"{rates[0]['snr']:g} dB", rates, "frame_rate")], "Frame rate (Hz)")
        images = {key: embedded(figure) for key, figure in plots.items()}
    tables = {"sources": scored(sources), "rules": rules, "methods": methods}
    settings = {"main": main, "windows": windows, "rates": rates, "unseen": unseen}
    write_page(path, "evaluation.html", report=report, plots=images, **tables, **settings)

"""`view`: one page that shows an episode, and the dataset's classes."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import color_sequences
from matplotlib.colors import to_hex

from simcore.engine.flights import flight_of
from simcore.errors import DatasetError
from simcore.recognition.flags import fault_counts, flags_in, screened
from simcore.report.dataset_plots import class_plot, curve_plot, flight_plot
from simcore.report.page import embedded, plot_style, write_page
from simcore.report.pictures import sequence
from simcore.store.kinds import Kind
from simcore.store.layout import where_seen, where_unflagged
from simcore.store.outputs import replacing
from simcore.store.reader import Dataset, DatasetSource, as_dataset
from simcore.threads import Progress, no_progress

# A page stays small enough to open, and to send.
_MOST_CHANNELS = 6
_MOST_PICTURES = 150  # of each
_MOST_PIXELS = 2**28  # that are read or rendered for each
_MOST_POINTS = 2000  # of a curve
_SAMPLE_BYTES = 25 * 10**6  # of the series behind the histograms
_COLOURS = [to_hex(colour) for colour in (*color_sequences["tab10"], *color_sequences["tab20"][1::2])]


def view(dataset: DatasetSource, path: str | Path, episode: int = 0, progress: Progress = no_progress) -> None:
    """Write one self-contained HTML page. Frames that the dataset does not store are rendered for it."""
    data = as_dataset(dataset)
    with replacing(path, kind=Kind.PAGE) as partial:  # a path that must not be written is refused before the work
        _write(data, partial, episode, progress)


def _write(data: Dataset, path: Path, episode: int, progress: Progress) -> None:
    item, sizes = data[data.episode_numbers([episode])[0]], data.manifest.layout.sizes
    colours = [_COLOURS[index % len(_COLOURS)] for index in range(len(data.classes))]
    channels = list(np.ndindex(sizes["view"], sizes["band"]))[:_MOST_CHANNELS]
    pictures = max(min(_MOST_PICTURES, _MOST_PIXELS // (sizes["row"] * sizes["col"])), 1)
    frames, sequences, no_frames = np.arange(0, sizes["frame"], -(-sizes["frame"] // pictures)), [], None
    try:
        for done, channel in enumerate(channels, 1):
            sequences.append(sequence(data, item, channel[0], channel[1], frames))
            progress("sequences", done, len(channels))
    except DatasetError as error:
        if episode < data.manifest.imaged_episodes:
            raise
        no_frames = str(error)  # an earlier release's frames may not be determined, and the rest still shows

    labels = data.read("label")[data.read("present")]
    places = np.flatnonzero(item["present"]).tolist()
    objects = [
        {"place": place, "name": data.classes[item["label"][place]], "colour": colours[item["label"][place]]}
        for place in places
    ]
    flagged = {word: int(item[name][places].sum()) for word, name in flags_in(data).items()}
    sampled = range(min(len(data), 1 + _SAMPLE_BYTES // data.manifest.layout.nbytes("measured/irradiance", 1)))
    with plot_style():
        plots = _episode_plots(data, item, channels, [one["colour"] for one in objects])
        sampled_labels, panels, lost = _distributions(data, sampled)
        plots["classes"] = embedded(class_plot(sampled_labels, panels, colours))
    write_page(
        path,
        "view.html",
        data=data,
        sizes=sizes,
        episode=int(episode),
        scene=data.scenes[item["scene"]],
        classes=list(zip(data.classes, colours, np.bincount(labels, minlength=len(colours)).tolist(), strict=True)),
        sampled=len(sampled),
        flagged={word: count for word, count in flagged.items() if count},
        lost=lost,
        plots=plots,
        no_frames=no_frames,
        player={
            "objects": objects,
            "sequences": sequences,
            "frames": frames.tolist(),
            "times": item["time"][frames].tolist(),
        },
    )


def _episode_plots(
    data: Dataset, item: dict[str, np.ndarray], channels: list[Any], colours: list[Any]
) -> dict[str, str]:
    points, present = slice(None, None, -(-len(item["time"]) // _MOST_POINTS)), item["present"]
    time = item["time"][points]
    seen = where_seen(item["measured/irradiance"], item["measured/pixel"])
    seen = where_unflagged(seen, *(item[name] for name in flags_in(data).values()))
    curves = {f"View {view}, {data.bands[band]}": 1e12 * seen[present, view, band, points] for view, band in channels}
    figures = {
        "curves": curve_plot(time, curves, colours, "Irradiance (pW/m²)", log=True),
        "flight": flight_plot(
            flight_of(data.recipe, int(item["episode"])), item["time"], item["sensor/position"][:, 0]
        ),
    }
    if "truth/temperature" in item:
        kelvin = item["truth/temperature"][present, points]
        panels = {"Mean over the surface": kelvin, "Change in the window": kelvin - kelvin[:, :1]}
        figures["temperatures"] = curve_plot(time, panels, colours, "K", log=False)
    return {name: embedded(figure) for name, figure in figures.items()}


def _log_mean(irradiance: np.ndarray) -> np.ndarray:
    """The log₁₀ of each object's mean over the known readings of [object, view, frame], where that is positive."""
    mean = np.ma.masked_invalid(irradiance).mean(axis=(1, 2)).filled(0)
    return np.log10(np.where(mean > 0, mean, np.nan))


def _distributions(data: Dataset, episodes: range) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, int]]:
    """The objects' labels, their values for each histogram, and how many lose a light curve to each flag."""
    present = data.read("present", episodes)
    seen = where_seen(*(data.read(f"measured/{name}", episodes)[present] for name in ("irradiance", "pixel")))
    seen, flag = screened(seen, {word: data.read(name, episodes)[present] for word, name in flags_in(data).items()})
    panels = {f"log₁₀ of mean irradiance in {data.bands[0]} (W/m²)": _log_mean(seen[:, :, 0])}
    if len(data.bands) > 1:
        both = np.where(np.isnan(seen[:, :, :2]).any(axis=2, keepdims=True), np.nan, seen[:, :, :2])
        panels[f"log₁₀ of {data.bands[1]} / {data.bands[0]}"] = _log_mean(both[:, :, 1]) - _log_mean(both[:, :, 0])
    if "truth/temperature" in data.names:
        panels["Mean temperature (K)"] = data.read("truth/temperature", episodes)[present].mean(axis=1)
    return data.read("label", episodes)[present], panels, fault_counts(flag)

"""Light curves as CSV in the long form: a row for each object, view, band and frame."""

import csv
import io
from pathlib import Path

import numpy as np

from simcore.store.exports.request import Request
from simcore.store.outputs import as_text


def expected_bytes(request: Request) -> int:
    data = request.dataset
    data.require(request.series)
    names = sum(max(map(len, group)) for group in (data.scenes, data.classes, data.bands))
    return request.nbytes(request.series) // 4 * (35 + names)


def _cell(name: str) -> str:
    """A name as CSV, to stand in a %-format."""
    text = io.StringIO()
    csv.writer(text).writerow([as_text(name), ""])
    return text.getvalue().removesuffix(",\r\n").replace("%", "%%")


def write(request: Request, path: Path) -> None:
    """An object's rows are one format operation, which is ten times as fast as a csv.writer row by row."""
    data, times = request.dataset, request.dataset.read("time")
    scenes, classes, bands = ([_cell(name) for name in group] for group in (data.scenes, data.classes, data.bands))
    places = np.ndindex(request.size("view"), len(bands), len(times))
    rows = ["", *(f"{view},{bands[band]},{frame},{times[frame]:.12g},%.9g\n" for view, band, frame in places)]
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(f"episode,object,scene,class,view,band,frame,time,{request.series.partition('/')[2]}\n")
        for episode, place, scene, label, series in request.objects():
            start = f"{episode},{place},{scenes[scene]},{classes[label]},"
            file.write((start.join(rows) % tuple(series.ravel().tolist())).replace(",nan\n", ",\n"))

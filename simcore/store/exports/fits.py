"""FITS: a file for each episode, view and band, with its frames as a cube and tables of its frames and objects."""

import json
from pathlib import Path

import numpy as np
from astropy.io import fits

from simcore.store.exports.request import Request
from simcore.store.manifest import si_value

_ZERO = 32768  # FITS has only signed 16-bit integers


def expected_bytes(request: Request) -> int:
    request.dataset.require(request.series, request.pixel)
    return request.nbytes("frames", request.series, request.pixel)


def _ascii(name: str) -> str:
    """FITS holds printable ASCII alone, so the rest is escaped as in JSON."""
    return json.dumps(name)[1:-1].replace("\x7f", r"\u007f")


def _header(request: Request, item: dict[str, np.ndarray], view: int, band: int) -> fits.Header:
    data, sensor = request.dataset, request.dataset.recipe["sensor"]
    settings, start = sensor["bands"][data.bands[band]], np.datetime64(int(item["start_time"]), "ns")
    cards = [
        ("SIMPLE", True),
        ("BITPIX", 16),
        ("NAXIS", 3),
        *((f"NAXIS{axis}", request.size(name)) for axis, name in enumerate(("col", "row", "frame"), 1)),
        ("EXTEND", True),
        ("BSCALE", 1),
        ("BZERO", _ZERO),
        ("BUNIT", "adu"),
        ("ORIGIN", "simcore", "simulated"),
        ("EPISODE", int(item["episode"])),
        ("VIEW", view),
        ("LONGSTRN", "OGIP 1.0"),
        ("SCENE", _ascii(data.scenes[item["scene"]])),
        ("FILTER", _ascii(data.bands[band])),
        ("WAVEMIN", si_value(settings["range"][0]), "[m]"),
        ("WAVEMAX", si_value(settings["range"][1]), "[m]"),
        ("DATE-OBS", str(start + np.timedelta64(round(item["time"][0] * 1e9), "ns")), "the first frame"),
        *_time_cards(item),
        ("EXPTIME", si_value(settings["exposure"]), "[s]"),
        ("CAL_A", item["sensor/calibration"][band, 0], "[W m-2] irradiance = CAL_A * counts + CAL_B"),
        ("CAL_B", item["sensor/calibration"][band, 1], "[W m-2]"),
        ("GAIN", sensor["gain"], "electrons a count"),
        ("RDNOISE", sensor["read_noise"], "electrons"),
        ("FOCALLEN", 1e3 * si_value(sensor["focal_length"]), "[mm]"),
        ("XPIXSZ", 1e6 * si_value(sensor["pixel_pitch"]), "[um]"),
        ("YPIXSZ", 1e6 * si_value(sensor["pixel_pitch"]), "[um]"),
        ("ROWORDER", "TOP-DOWN"),
    ]
    return fits.Header(cards)


def _time_cards(item: dict[str, np.ndarray]) -> list[tuple]:
    start = np.datetime64(int(item["start_time"]), "ns")
    return [("TIMESYS", "TAI"), ("DATEREF", str(start), "TIME counts from this")]


def _table(name: str, columns: dict[str, tuple[np.ndarray, str]], cards: list[tuple]) -> fits.BinTableHDU:
    fields = [(key, values.dtype, values.shape[1:]) for key, (values, _) in columns.items()]
    rows = np.rec.fromarrays([values for values, _ in columns.values()], dtype=fields)
    table = fits.BinTableHDU(rows, fits.Header(cards), name)
    for key, (_, unit) in columns.items():
        table.columns[key].unit = unit or None
    return table


def write(request: Request, folder: Path) -> None:
    data, units = request.dataset, request.dataset.manifest.layout.arrays[request.series].units
    for episode, view, band, stem in request.channels():
        item, path = data[episode], folder / f"{stem}.fits"
        with fits.StreamingHDU(str(path), _header(request, item, view, band)) as cube:
            for image in request.images(episode, view, band):
                cube.write((image ^ np.uint16(_ZERO)).view(np.int16).astype(">i2"))
        places = np.flatnonzero(item["present"])
        frames = {
            "TIME": (item["time"], "s"),
            "POSITION": (item["sensor/position"][view], "m"),
            "ATTITUDE": (item["sensor/attitude"][view], ""),
        }
        objects = {
            "OBJECT": (places, ""),
            "CLASS": (np.array([_ascii(name) for name in data.classes], "S")[item["label"][places]], ""),
            request.series.partition("/")[2].upper(): (item[request.series][places, view, band], units),
            "ROW": (item[request.pixel][places, view, :, 0], "pixel"),
            "COL": (item[request.pixel][places, view, :, 1], "pixel"),
        }
        with fits.open(path, "append") as file:
            file.extend([_table("FRAMES", frames, _time_cards(item)), _table("OBJECTS", objects, [])])

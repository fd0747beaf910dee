"""FITS: a file for each episode, view and band, with its frames as a cube and tables of its frames and objects."""

import json
from pathlib import Path

import numpy as np
from astropy.io import fits

from simcore.store.exports.request import Channel, Request
from simcore.store.exports.wcs import pointing, sky_cards
from simcore.store.layout import where_unflagged
from simcore.store.manifest import si_value

_ZERO = 32768  # FITS has only signed 16-bit integers
_MJD_ZERO = np.datetime64("1858-11-17")


def expected_bytes(request: Request) -> int:
    request.dataset.require(request.series, request.pixel)
    return request.nbytes("frames", request.series, request.pixel)


def _ascii(name: str) -> str:
    """FITS holds printable ASCII alone, so the rest is escaped as in JSON."""
    return json.dumps(name)[1:-1].replace("\x7f", r"\u007f")


def _header(request: Request, channel: Channel, sky: dict[str, np.ndarray]) -> fits.Header:
    data, sensor, (_, view, band, item) = request.dataset, request.dataset.recipe["sensor"], channel
    settings = sensor["bands"][data.bands[band]]
    first = np.datetime64(int(item["start_time"]), "ns") + np.timedelta64(round(item["time"][0] * 1e9), "ns")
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
        ("EPISODE", channel.episode),
        ("VIEW", view),
        ("LONGSTRN", "OGIP 1.0"),
        ("SCENE", _ascii(data.scenes[item["scene"]])),
        ("FILTER", _ascii(data.bands[band])),
        ("WAVEMIN", si_value(settings["range"][0]), "[m]"),
        ("WAVEMAX", si_value(settings["range"][1]), "[m]"),
        ("DATE-OBS", str(first), "the first frame"),
        ("MJD-OBS", sum(_modified_julian_date(first))),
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
        ("WCSAXES", 3),
        ("WCSNAME", "first frame", "the table FRAMES has each frame's CRVAL and CD"),
        *sky_cards({key: values[0] for key, values in sky.items()}, request.size("row"), request.size("col")),
        ("CTYPE3", "TIME"),
        ("CUNIT3", "s"),
        ("CRPIX3", 1.0),
        ("CRVAL3", item["time"][0]),
        ("CD3_3", 1 / si_value(data.recipe["window"]["frame_rate"])),
    ]
    return fits.Header(cards)


def _modified_julian_date(moment: np.datetime64) -> tuple[int, float]:
    """The whole days, and the fraction of a day."""
    day = moment.astype("datetime64[D]")
    return int((day - _MJD_ZERO).astype(int)), float((moment - day) / np.timedelta64(1, "D"))


def _time_cards(item: dict[str, np.ndarray]) -> list[tuple]:
    start = np.datetime64(int(item["start_time"]), "ns")
    day, fraction = _modified_julian_date(start)
    return [
        ("TIMESYS", "TAI"),
        ("DATEREF", str(start), "TIME counts from this"),
        ("MJDREFI", day),
        ("MJDREFF", fraction),
    ]


def _table(name: str, columns: dict[str, tuple[np.ndarray, str]], cards: list[tuple]) -> fits.BinTableHDU:
    fields = [(key, values.dtype, values.shape[1:]) for key, (values, _) in columns.items()]
    rows = np.rec.fromarrays([values for values, _ in columns.values()], dtype=fields)
    table = fits.BinTableHDU(rows, fits.Header(cards), name)
    for key, (_, unit) in columns.items():
        table.columns[key].unit = unit or None
    return table


def write(request: Request, folder: Path) -> None:
    data, units = request.dataset, request.dataset.manifest.layout.arrays[request.series].units
    sensor = data.recipe["sensor"]
    pixel_angle = si_value(sensor["pixel_pitch"]) / si_value(sensor["focal_length"])
    names = "scene", "start_time", "time", "present", "label", "sensor/position", "sensor/attitude"
    for channel in request.channels(*names, "sensor/calibration", request.series, request.pixel, *data.flags):
        (_, view, band, item), path = channel, folder / f"{channel.stem}.fits"
        sky = pointing(item["sensor/attitude"][view], pixel_angle)
        with fits.StreamingHDU(str(path), _header(request, channel, sky)) as cube:
            for image in request.images(channel):
                cube.write((image ^ np.uint16(_ZERO)).view(np.int16).astype(">i2"))
        places = np.flatnonzero(item["present"])
        frames = {
            "TIME": (item["time"], "s"),
            "POSITION": (item["sensor/position"][view], "m"),
            "ATTITUDE": (item["sensor/attitude"][view], ""),
            **{key: (values, "deg") for key, values in sky.items()},
        }
        flags = {name.partition("/")[2].upper(): item[name][places, view, band] for name in data.flags}
        series = item[request.series][places, view, band]
        series = series if request.truth else where_unflagged(series, *flags.values())
        objects = {
            "OBJECT": (places, ""),
            "CLASS": (np.array([_ascii(name) for name in data.classes], "S")[item["label"][places]], ""),
            request.series.partition("/")[2].upper(): (series, units),
            "ROW": (item[request.pixel][places, view, :, 0], "pixel"),
            "COL": (item[request.pixel][places, view, :, 1], "pixel"),
            **{key: (values, "") for key, values in flags.items()},
        }
        with fits.open(path, "append") as file:
            file.extend([_table("FRAMES", frames, _time_cards(item)), _table("OBJECTS", objects, [])])

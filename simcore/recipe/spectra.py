"""A band's response or a material's reflectance, from typed points, a file or a standard filter.

Each becomes points of a wavelength in m and a share from 0 to 1, with wavelengths that never fall. Reading such points
again changes nothing. The message of a ValueError continues the words "KEY = VALUE".
"""

from typing import Any, TypeAlias

import numpy as np

from simcore.errors import suggest
from simcore.recipe import units
from simcore.recipe.spectrum_files import MAX_POINTS, Spectrum, read_spectrum, spelled, standard_filter

Points: TypeAlias = tuple[tuple[float, float], ...]

_KEYS = ("file", "points", "unit", "column", "full_scale")
_NOISE = 0.05  # how far a measured value may lie below 0, as a share of the peak, or above the full scale
_LEAST_PERCENT = 2  # a table that peaks above this is in percent
_OVERLAP = 0.01  # how far, in parts of a wavelength, a table may step back where two measurements were joined
_ENERGY_STEP = 0.02  # over such a part of a wavelength, 1 / λ is a straight line to 0.01%


def read_response(raw: Any) -> Points:
    """The share of photons that a band passes, without the zeros at its ends."""
    if _is_empty(raw):
        return ()
    table, spectrum = _read(raw, (*_KEYS, "per"))
    if (per := table.get("per", spectrum.per)) is None:
        raise ValueError('names a file that speaks of both photons and energy. Add per = "photon" or per = "energy".')
    if (per := str(per).strip().lower()) not in ("photon", "energy"):
        raise ValueError(f'has per = "{per}". It must be "photon" or "energy".')
    return _response(spectrum._replace(per=per), table.get("full_scale"))


def filter_response(name: Any) -> Points:
    """The response of a standard filter."""
    return _response(standard_filter(name), 1)


def read_reflectance(raw: Any) -> Points:
    """The share of light that a material reflects. Its zeros stay, since they say where it is black."""
    if _is_empty(raw):
        return ()
    table, spectrum = _read(raw, _KEYS)
    wavelength, share = _rising(spectrum.wavelength, _shares(spectrum, table.get("full_scale")))
    _check_span(wavelength)
    return _points(wavelength, share)


def written(points: Points) -> list[list[Any]]:
    """Points as a recipe would hold them."""
    return [[units.WAVELENGTH.written(wavelength), share] for wavelength, share in points]


def _is_empty(raw: Any) -> bool:
    return raw is False or (isinstance(raw, list | tuple) and not raw)


def _read(raw: Any, keys: tuple[str, ...]) -> tuple[dict[str, Any], Spectrum]:
    table = {"points": raw} if isinstance(raw, list | tuple) else raw
    if not isinstance(table, dict):
        raise ValueError('must be points, as in [["8 um", 0.9], ["12 um", 0.8]], or { file = "table.csv" }.')
    if unknown := [str(key) for key in table if key not in keys]:
        raise ValueError(f"has no setting {unknown[0]}. {suggest(unknown[0], keys)}")
    if ("file" in table) == ("points" in table):
        raise ValueError("needs either a file or points.")
    if "file" in table:
        spectrum = read_spectrum(table["file"], table.get("unit"), table.get("column"))
    else:
        spectrum = _typed(table["points"], table.get("unit"))
    _check_count(len(spectrum.value))
    return table, spectrum


def _check_count(count: int) -> None:
    if not 2 <= count <= MAX_POINTS:
        raise ValueError(f"has {count:,} point{'s' * (count != 1)}. It needs from 2 to {MAX_POINTS:,}.")


def _typed(points: Any, unit: Any) -> Spectrum:
    """A wavelength without a unit of its own has `unit`."""
    if not isinstance(points, list | tuple) or any(not isinstance(p, list | tuple) or len(p) != 2 for p in points):
        raise ValueError('must be pairs of a wavelength and a share, as in [["8 um", 0.9], ["12 um", 0.8]].')
    _check_count(len(points))
    rows = []
    for point in points:
        try:
            (length, own), (value, sign) = units.WAVELENGTH.split(point[0]), units.NUMBER.split(point[1])
            if not (own or unit):
                raise ValueError(f"has no unit. Write a wavelength, such as {units.WAVELENGTH.example}.")
            if sign not in ("", "%"):
                raise ValueError("has a share that is neither a plain number nor a percentage.")
        except ValueError as error:
            raise ValueError(f"has the point {list(point)}, which {error}") from None
        rows.append((length, own or str(unit), value, sign))
    wavelength, spelling, values, signs = map(np.array, zip(*rows, strict=True))
    for own in set(spelling):
        wavelength[spelling == own] = units.in_metres(wavelength[spelling == own], spelled(own))
    if (is_percent := "%" in signs) and np.any((signs == "") & (values != 0)):
        raise ValueError("has some shares with % and some without. Write all in one way.")
    return Spectrum(wavelength, values, is_percent)


def _shares(spectrum: Spectrum, full_scale: Any) -> np.ndarray:
    value, peak = spectrum.value, spectrum.value.max()
    if full_scale is not None:
        try:
            full_scale = units.NUMBER.above(0).read(full_scale)
        except ValueError as error:
            raise ValueError(f"has a full_scale that {error}") from None
    else:
        full_scale = 100 if spectrum.is_percent or peak > _LEAST_PERCENT else 1
    if not peak <= full_scale * (1 + _NOISE):
        raise ValueError(
            f"peaks at {peak:g}, but a share is at most 1, or 100 in percent. "
            "Set full_scale to the value that stands for all of the light."
        )
    if value.min() < -_NOISE * max(peak, 0):
        where = spectrum.wavelength[value.argmin()] * 1e6
        raise ValueError(f"is {value.min():g} at {where:g} µm, which is too far below 0 to be noise. Mend that point.")
    return np.clip(value / full_scale, 0, 1)


def _rising(wavelength: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A repeated wavelength is a step, so its points keep their order."""
    if wavelength[0] > wavelength[-1]:
        wavelength, share = wavelength[::-1], share[::-1]
    reached = np.maximum.accumulate(wavelength)
    if (is_back := wavelength < reached * (1 - _OVERLAP)).any():
        early, late = reached[is_back][0] * 1e6, wavelength[is_back][0] * 1e6
        raise ValueError(
            f"has {late:g} µm out of order with {early:g} µm. It must be one curve, with rising or falling wavelengths."
        )
    order = np.argsort(wavelength, kind="stable")
    return wavelength[order], share[order]


def _check_span(wavelength: np.ndarray) -> None:
    ends = [units.settle(end) for end in wavelength[[0, -1]]]
    if not all(map(units.WAVELENGTH.allows, ends)):
        low, high = units.WAVELENGTH.low * 1e6, units.WAVELENGTH.high * 1e6
        raise ValueError(
            f"runs from {ends[0] * 1e6:g} to {ends[1] * 1e6:g} µm, and must lie within {low:g} to {high:g} µm. "
            "Check its unit."
        )
    if ends[0] == ends[1]:
        raise ValueError("has only one wavelength. It needs two or more.")


def _response(spectrum: Spectrum, full_scale: Any) -> Points:
    wavelength, share = _rising(spectrum.wavelength, _shares(spectrum, full_scale))
    if not np.any((np.diff(wavelength) > 0) & (share[:-1] + share[1:] > 0)):
        raise ValueError("is 0 everywhere.")
    passing = np.flatnonzero(share)
    kept = slice(max(passing[0] - 1, 0), passing[-1] + 2)
    wavelength, share = wavelength[kept], share[kept]
    _check_span(wavelength)
    return _points(*_per_photon(wavelength, share)) if spectrum.per == "energy" else _points(wavelength, share)


def _per_photon(wavelength: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A response per unit energy over the wavelength, with the same peak. Long pieces are split, since they bend."""
    steps = np.log(wavelength[1:] / wavelength[:-1]) / _ENERGY_STEP
    counts = np.where(share[:-1] + share[1:] > 0, np.ceil(steps).clip(1), 1).astype(int)
    logarithm = np.interp(np.arange(counts.sum() + 1), np.r_[0, counts.cumsum()], np.log(wavelength))
    fine, own = np.exp(logarithm), np.r_[0, counts.cumsum()]
    weight = np.interp(fine, wavelength, share)
    fine[own], weight[own] = wavelength, share
    _check_count(len(fine))
    weight /= fine
    return fine, weight * (share.max() / weight.max())


def _points(wavelength: np.ndarray, share: np.ndarray) -> Points:
    return tuple(zip(map(units.settle, wavelength.tolist()), map(units.settle, share.tolist()), strict=True))

"""What a published spectral table means: which columns hold the spectrum, and in which units.

The message of a ValueError continues the words "KEY = VALUE".
"""

import re
import unicodedata
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simcore.errors import suggest
from simcore.recipe.columns import Column, read_columns
from simcore.recipe.fields import checked_file
from simcore.recipe.units import in_metres

MAX_POINTS = 100_000
_MOST_BYTES = 20 * 10**6
_UNITS = {
    "Angstrom": r"[aå]ngstr(?:o|ö|oe)ms?|å|aa|ang|(?<=[(\[])a(?=[)\]])",
    "nm": r"nm|nanomet(?:er|re)s?",
    "um": r"[uμ]m|microns?|micromet(?:er|re)s?",
    "1/cm": r"cm ?(?:\^|\*\*)?[({]?-1|1 ?/ ?cm|wave ?numbers?(?!\s*[(\[])",
    "mm": r"(?<=[(\[])mm(?=[)\]])",
    "m": r"(?<=[(\[])m(?=[)\]])",
}
_WAVELENGTH = re.compile(r"wave|lambda|λ|(?<![a-z])(?:wl|wvl|lam|freq)", re.IGNORECASE)
_UNCERTAINTY = re.compile(r"(?<![a-z])(?:err|unc|sig(?:ma)?\b|st\.?d|sd\b)|σ|±", re.IGNORECASE)
_NOT_A_SHARE = re.compile(r"absorb|absorpt|emissiv|emittance|optical.density|\bOD\b|\bdB\b|\blog", re.IGNORECASE)
_RESPONSIVITY = re.compile(r"(?<![A-Za-z])[mkµu]?[AV] ?(?:/ ?m?W|W ?\^?-1)\b")
_PERCENT = re.compile(r"%|percent|pct", re.IGNORECASE)
_PERCENT_NOTE = re.compile(r"(?:units?\b.*|\bin )(?<![\d.])(?<!\d )(?:%|percent)", re.IGNORECASE)
# The last is how the Spanish Virtual Observatory marks an energy counter.
_PER_ENERGY = re.compile(r"per[ _](?:unit[ _])?(?:erg|energy)|equal.energy|energy.count|DetectorType = 0", re.I)


class Spectrum(NamedTuple):
    """A table in its own order and scale."""

    wavelength: np.ndarray  # m
    value: np.ndarray
    is_percent: bool = False  # where it says so
    per: str | None = "photon"  # None where it speaks of both photons and energy


def read_spectrum(file: Any, unit: Any = None, column: Any = None) -> Spectrum:
    """`unit` is that of the wavelengths, and `column` names or numbers the values. Either may be left to the file."""
    columns, notes = read_columns(Path(checked_file(file, _MOST_BYTES)), MAX_POINTS)
    named = (one for one in columns if _WAVELENGTH.search(one.label) or _units_in(one.label))
    along = next(named, columns[0])
    values = _chosen(columns, along, column)
    if fault := along.fault or values.fault:
        raise ValueError(fault)
    is_known = ~np.isnan(values.values)
    if (is_lost := is_known & np.isnan(along.values)).any():
        raise ValueError(f"names a file in which the value {values.values[is_lost][0]:g} has no wavelength.")
    wavelength = in_metres(along.values[is_known], _unit_of(along, notes, unit))
    notes += f"\n{values.label}"
    per = "photon" if not _PER_ENERGY.search(notes) else None if "photon" in notes.lower() else "energy"
    is_percent = bool(_PERCENT.search(values.label) or _PERCENT_NOTE.search(notes))
    return Spectrum(wavelength, values.values[is_known], is_percent, per)


def standard_filter(name: Any) -> Spectrum:
    """One of the filters that speclite ships. They are all per photon."""
    from speclite.filters import load_filter

    files = (resources.files("speclite") / "data" / "filters").iterdir()
    known = {file.name.lower(): file.name.removesuffix(".ecsv") for file in files if file.name.endswith(".ecsv")}
    if (found := known.get(f"{name}".strip().lower() + ".ecsv")) is None:
        raise ValueError(f"is not a filter that speclite has. {suggest(str(name), sorted(known.values()))}")
    curve = load_filter(found)
    return Spectrum(in_metres(curve.wavelength, "Angstrom"), np.asarray(curve.response, float))


def spelled(unit: Any) -> str:
    """A unit of wavelength as astropy spells it."""
    text = unicodedata.normalize("NFKC", str(unit)).replace("−", "-").strip()
    known = (name for name, pattern in _UNITS.items() if re.fullmatch(rf"\((?:{pattern})\)", f"({text})", re.I))
    return next(known, text)


def _units_in(text: str) -> set[str]:
    """The units that a text names. One that follows a number, as in "3.6 um band", is not that of a column."""
    around = r"(?<![^\W_])(?<!\d )(?:{})(?![^\W_])"
    return {name for name, pattern in _UNITS.items() if re.search(around.format(pattern), text, re.IGNORECASE)}


def _unit_of(along: Column, notes: str, given: Any) -> str:
    stated = _units_in(along.label)
    if given is not None:
        if len(stated) == 1 and not np.isclose(in_metres(2, *stated), in_metres(2, spelled(given)), atol=0):
            raise ValueError(f'has unit = "{given}", but the file heads its wavelengths "{along.label}". Leave it out.')
        return spelled(given)
    about = [line for line in notes.splitlines() if _WAVELENGTH.search(line) or "unit" in line.lower()]
    if len(stated := stated or _units_in("\n".join(about))) != 1:
        raise ValueError(
            f"needs a unit, since the file does not state one. Its wavelengths run from {np.nanmin(along.values):g} "
            f'to {np.nanmax(along.values):g}. Add unit = "Angstrom", "nm", "um" or "1/cm".'
        )
    return stated.pop()


def _chosen(columns: list[Column], along: Column, wanted: Any) -> Column:
    """The column of values. Numbers count the columns of numbers, from 1."""
    others = {number: one for number, one in enumerate(columns, 1) if one is not along}
    choices = ", ".join(f"{number} ({one.label})" if one.label else str(number) for number, one in others.items())
    if wanted is not None:
        key = str(wanted).strip().casefold()
        for number, one in others.items():
            names = [one.label, *one.headings, re.split(r"\s*[(\[]", one.label)[0]]
            if wanted == number or (isinstance(wanted, str) and key in map(str.casefold, names)):
                return one
        raise ValueError(f"has no column {wanted} of values. Choose from: {choices[:300]}.")
    found = [
        one
        for one in others.values()
        if not (_UNCERTAINTY.search(one.label) or _WAVELENGTH.match(one.label) or _counts_rows(one, columns, along))
    ]
    if len(found) != 1:
        raise ValueError(f"names a file with several columns. Pick one, as in column = 2, from: {choices[:300]}.")
    if _RESPONSIVITY.search(found[0].label):
        remedy = "Convert it to the quantum efficiency, which is A/W × 1.2398 µm / wavelength"
        raise ValueError(f'names a table of "{found[0].label}". {remedy}.')
    if _NOT_A_SHARE.search(found[0].label):
        raise ValueError(f'names a table of "{found[0].label}". Convert it to the share that is passed or reflected.')
    return found[0]


def _counts_rows(one: Column, columns: list[Column], along: Column) -> bool:
    """Whether it is an index before the wavelengths, as pandas and R write."""
    return one is columns[0] and len(columns) > 2 and along is columns[1] and bool(np.all(np.diff(one.values) == 1))

"""Columns of numbers from a FITS, ECSV or VOTable file, or from text as journals and spreadsheets write it."""

import csv
import re
import unicodedata
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

_SIGNATURES = {rb"SIMPLE  =": "fits", rb"\W*# %ECSV": "ascii.ecsv", rb"(?s)\W*<.*VOTABLE": "votable"}
_SAMPLED_LINES = 1000  # from which the delimiter and the columns are found
_MOST_COLUMNS = 1000
_COMMENT = re.compile(r"\s*(?!#N/A|#[A-Z/0]+[!?])(?:[#!]|//|%+\s)+")  # a spreadsheet's error is none
_END_COMMENT = re.compile(r"\s#\s.*")
_WORD = re.compile(r'"[^"]*"|\S+(?:\s[(\[][^()\[\]]*[)\]])?')  # a unit in brackets stays with its heading
_NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[ed][-+]?\d+)?) ?%?", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"[-+]?[.,]?\d")
_DAMAGED = re.compile(r"(?<![a-z])\d|^#|^[-+]?inf", re.IGNORECASE)
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "-", "--"}
_NO_COLUMNS = (
    "names a file without two columns of numbers. Each row needs a wavelength and a value, as plain numbers without "
    "units or separators for thousands."
)


class Column(NamedTuple):
    headings: list[str]  # its name, and perhaps its unit
    values: np.ndarray  # NaN where a cell is empty
    fault: str = ""  # why it cannot be used, in words that continue "KEY = VALUE"

    @property
    def label(self) -> str:
        return " ".join(self.headings)


def read_columns(path: Path, most_rows: int) -> tuple[list[Column], str]:
    """A file's two or more columns of numbers, and the text that describes them.

    The message of a ValueError continues the words "KEY = VALUE".
    """
    with path.open("rb") as file:
        start = file.read(2000)
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, start):
            return _described_columns(path, kind)
    if b"\0" in start:
        raise ValueError('names a file that is not UTF-8 text, FITS or VOTable. Save it as "CSV UTF-8".')
    text = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig", errors="replace")).replace("−", "-")
    lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;"')]
    if len(lines) > most_rows + _SAMPLED_LINES:
        raise ValueError(f"names a file of {len(lines):,} lines. The limit is {most_rows:,} points.")
    return _text_columns(lines)


def _described_columns(path: Path, kind: str) -> tuple[list[Column], str]:
    """Those of a format that states its own names, types and units."""
    from astropy.io import votable
    from astropy.table import Table

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # published tables spell their units in ways that no standard allows
            table = Table.read(path, format=kind, **{"encoding": "utf-8-sig"} if kind == "ascii.ecsv" else {})
            stated = votable.parse(path).iter_fields_and_params() if kind == "votable" else ()
    except Exception as error:  # each reader has kinds of its own
        raise ValueError(f"names a file that holds no readable table: {error}") from None
    columns = [
        Column([name, f"({column.unit})"][: 1 + bool(column.unit)], np.ma.filled(column.astype(float), np.nan))
        for name, column in table.columns.items()
        if column.dtype.kind in "iuf" and column.ndim == 1
    ]
    if len(columns) < 2:
        raise ValueError(_NO_COLUMNS)
    # A table's other metadata is prose, which may speak of anything.
    return columns, "\n".join(f"{item.name} = {item.value}" for item in stated if item.name == "DetectorType")


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        cells = [word.strip('"') for word in _WORD.findall(line)]
    else:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _layout(lines: list[str]) -> tuple[str, int, int]:
    """The delimiter that splits most lines into numbers, and the first two columns that hold them."""
    found: Counter[tuple[str, int, int]] = Counter()
    for delimiter in "\t;| ,":  # the first wins a tie, so "8,5;0,2" has decimal commas
        for line in lines[-_SAMPLED_LINES:]:
            numeric = [index for index, cell in enumerate(_cells(line, delimiter)) if _NUMBER.fullmatch(cell)]
            if len(numeric) > 1 and not (delimiter == " " and re.search(r"\d[,;]\s", line)):
                found[delimiter, numeric[0], numeric[1]] += 1
    if not found:
        raise ValueError(_NO_COLUMNS)
    return found.most_common(1)[0][0]


def _text_columns(lines: list[tuple[int, str]]) -> tuple[list[Column], str]:
    for number, line in lines:
        if len(line) > 30 * _MOST_COLUMNS:
            raise ValueError(f"names a file whose line {number} is too long. Give each wavelength a row of its own.")
    plain = {number: _END_COMMENT.sub("", line) for number, line in lines if not _COMMENT.match(line)}
    delimiter, first, second = _layout(list(plain.values()))
    rows = {number: _cells(line, delimiter) for number, line in plain.items()}

    def has_numbers(cells: list[str]) -> bool:
        """Also for a row with a fault in one cell, which must not be dropped as a title or a note."""
        if len(cells) <= second:
            return False
        if _STARTS_AS_NUMBER.match(cells[first]):
            return bool(_DAMAGED.search(cells[second])) or cells[second].lower() in _MISSING
        is_damaged = _DAMAGED.search(cells[first]) or cells[first].lower() in _MISSING
        return bool(is_damaged and _NUMBER.fullmatch(cells[second]))

    top, *_, bottom = 2 * [number for number, cells in rows.items() if has_numbers(cells)]
    body = {number: cells for number, cells in rows.items() if top <= number <= bottom}
    width = max(map(len, body.values()))
    if width > _MOST_COLUMNS:
        raise ValueError(f"names a file of {width:,} columns. The limit is {_MOST_COLUMNS:,}.")
    above = [line[match.end() :] if (match := _COMMENT.match(line)) else line for n, line in lines if n < top]
    headings = _headings(above, delimiter, width)
    table = [{n: cells[index] if index < len(cells) else "" for n, cells in body.items()} for index in range(width)]
    numeric = [index for index, cells in enumerate(table) if any(map(_NUMBER.fullmatch, cells.values()))]
    _check_commas([cell for index in numeric for cell in table[index].values()])
    return [_column([row[index] for row in headings], table[index]) for index in numeric], "\n".join(above)


def _headings(above: list[str], delimiter: str, width: int) -> list[list[str]]:
    """The one or two rows of names and units that stand right above the numbers."""
    rows: list[list[str]] = []
    for line in [line for line in above if line.strip("-=_+|,; \t")][:-3:-1]:
        cells = _cells(line, delimiter)
        if len(cells) != width and (delimiter == " " or len(cells) < 2):
            break
        rows.insert(0, cells + [""] * width)
    return rows


def _check_commas(cells: list[str]) -> None:
    """A comma in a number is a decimal one, unless it could separate thousands."""
    commas = [cell for cell in cells if "," in cell and _NUMBER.fullmatch(cell)]
    has_points = any("." in cell and _NUMBER.fullmatch(cell) for cell in cells)
    if commas and (has_points or all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell) for cell in commas)):
        raise ValueError(
            f"names a file in which {commas[0]} is ambiguous. Use decimal points, and no separator for thousands."
        )


def _column(headings: list[str], cells: dict[int, str]) -> Column:
    """`cells` are by line number."""
    values, fault = np.full(len(cells), np.nan), ""
    for row, (number, cell) in enumerate(cells.items()):
        if match := _NUMBER.fullmatch(cell):
            values[row] = float(match[1].lower().replace(",", ".").replace("d", "e"))
        elif cell.lower() not in _MISSING:
            fault = fault or f'names a file whose line {number} has "{cell[:40]}" in place of a plain number.'
    is_percent = any(cell.endswith("%") for cell in cells.values())
    return Column([*filter(None, headings), *["%"] * is_percent], values, fault)

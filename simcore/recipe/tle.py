"""Two-line element sets as people paste and download them."""

import re
import unicodedata
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

from simcore.recipe.element_sets import ElementSet, Entry, catalogue_text, history_of

_LENGTH = 69
_COLUMNS = (
    re.compile(
        r"1 \w{5}[A-Z ] .{8} \d\d[ \d]{3}\.\d{8} [-+ 0]\.\d{8} [-+ ][ \d]{5}[-+ 0]\d [-+ ][ \d]{5}[-+ 0]\d . .{4}\d"
    ),
    re.compile(
        r"2 \w{5} [ \d]{3}\.\d{4} [ \d]{3}\.\d{4} [ \d]{7} [ \d]{3}\.\d{4} [ \d]{3}\.\d{4} [ \d]{2}\.\d{8}.{5}\d"
    ),
)


def read_sets(lines: Any, file: Any, wanted: Any) -> tuple[str, list[ElementSet]]:
    """The name and the sets of the one object that is given, or of the one that `wanted` names or numbers.

    The message of a ValueError continues the words "KEY = VALUE".
    """
    if (lines is None) == (file is None):
        raise ValueError("needs either lines or a file.")
    if file is not None:
        text = catalogue_text(file)
    else:
        text = "\n".join(map(str, lines)) if isinstance(lines, list | tuple) else str(lines)
    rows = ["", *filter(None, map(str.strip, unicodedata.normalize("NFKC", text).splitlines()))]
    entries = []
    for (before, first), second in zip(pairwise(rows), rows[2:], strict=False):
        if first.startswith("1 ") and second.startswith("2 "):
            pair = _padded(first), _padded(second)
            entries.append(Entry("" if before.startswith("2 ") else before.removeprefix("0 "), pair[0][2:7], pair))
    if not entries and "MEAN_MOTION" in text:
        raise ValueError('holds an OMM, not two-line elements. Write kind = "omm".')
    if not entries:
        raise ValueError('holds no element set. That is two lines of plain text, which start with "1 " and "2 ".')
    return history_of(entries, wanted, file is not None, element_set)


def element_set(pair: tuple[str, str]) -> ElementSet:
    """The set of two lines, which are checked."""
    _check(pair)
    year, day, kind = int(pair[0][18:20]), float(pair[0][20:32].replace(" ", "0")), pair[0][62]
    epoch = datetime(year + (2000 if year < 57 else 1900), 1, 1, tzinfo=UTC) + timedelta(days=day - 1)
    return ElementSet(epoch, int(kind) if kind.isdecimal() else 0, pair)


def _padded(line: str) -> str:
    """With zeros before the catalogue number, and without whatever follows the checksum."""
    return line[:2] + line[2:7].replace(" ", "0") + line[7:_LENGTH]


def _check(pair: tuple[str, str]) -> None:
    """SGP4 reads by column, so a lost space or a mistyped digit would give another orbit without a word."""
    for number, (line, columns) in enumerate(zip(pair, _COLUMNS, strict=True), 1):
        if not columns.fullmatch(line):
            raise ValueError(
                f"has a line {number} whose columns are out of place. It needs all {_LENGTH}, with every space: {line}"
            )
        total = sum(int(sign) if sign.isdigit() else sign == "-" for sign in line[:-1]) % 10
        if total != int(line[-1]):
            raise ValueError(
                f"has a mistyped line {number}: its checksum is {line[-1]}, and its digits give {total}: {line}"
            )
    if pair[0][2:7] != pair[1][2:7]:
        raise ValueError("has lines of two different objects.")

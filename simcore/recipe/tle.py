"""Two-line element sets as people paste and download them."""

import re
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import Any

from simcore.errors import suggest
from simcore.recipe.fields import checked_file

_MOST_BYTES = 50 * 10**6
_LENGTH = 69
_COLUMNS = (
    re.compile(
        r"1 \w{5}[A-Z ] .{8} \d\d[ \d]{3}\.\d{8} [-+ 0]\.\d{8} [-+ ][ \d]{5}[-+ 0]\d [-+ ][ \d]{5}[-+ 0]\d . .{4}\d"
    ),
    re.compile(
        r"2 \w{5} [ \d]{3}\.\d{4} [ \d]{3}\.\d{4} [ \d]{7} [ \d]{3}\.\d{4} [ \d]{3}\.\d{4} [ \d]{2}\.\d{8}.{5}\d"
    ),
)


def element_set(lines: Any, file: Any, wanted: Any) -> tuple[str, tuple[str, str]]:
    """The name and the two clean lines of the one set that is given, or of the one that `wanted` names or numbers.

    The message of a ValueError continues the words "KEY = VALUE".
    """
    if (lines is None) == (file is None):
        raise ValueError("needs either lines or a file.")
    if file is not None:
        text = Path(checked_file(file, _MOST_BYTES)).read_text(encoding="utf-8-sig", errors="replace")
    else:
        text = "\n".join(map(str, lines)) if isinstance(lines, list | tuple) else str(lines)
    rows = ["", *filter(None, map(str.strip, unicodedata.normalize("NFKC", text).splitlines()))]
    sets = []
    for (before, first), second in zip(pairwise(rows), rows[2:], strict=False):
        if first.startswith("1 ") and second.startswith("2 "):
            pair = _padded(first), _padded(second)
            sets.append((before.removeprefix("0 ") if before and not before.startswith("2 ") else pair[0][2:7], pair))
    if not sets:
        raise ValueError('holds no element set. That is two lines of plain text, which start with "1 " and "2 ".')

    if wanted is not None and (file is not None or len(sets) > 1 or str(wanted).isdecimal()):
        key, names = str(wanted).strip().casefold(), [name for name, _ in sets]
        sets = [
            (name, pair) for name, pair in sets if key == name.casefold() or key.zfill(5) == pair[0][2:7].casefold()
        ]
        if not sets:
            raise ValueError(f"holds no object of that name or number. {suggest(key, names)[:200]}")
    if len({pair for _, pair in sets}) > 1:
        remedy = "Keep the one that you want." if wanted else f'Pick one, as in name = "{sets[0][0]}".'
        raise ValueError(f"holds {len(sets):,} element sets{' of that name' * bool(wanted)}. {remedy}")
    _check(sets[0][1])
    return sets[0][0] if wanted is None else str(wanted), sets[0][1]


def _padded(line: str) -> str:
    """With zeros before the catalogue number, and without whatever follows the checksum."""
    return line[:2] + line[2:7].replace(" ", "0") + line[7:_LENGTH]


def _check(pair: tuple[str, str]) -> None:
    """SGP4 reads by column, so a lost space or a mistyped digit would give another orbit without a word."""
    for number, (line, columns) in enumerate(zip(pair, _COLUMNS, strict=True), 1):
        if not columns.fullmatch(line):
            raise ValueError(
                f"has a line {number} whose columns are out of place. It needs all {_LENGTH}, with every space."
            )
        total = sum(int(sign) if sign.isdigit() else sign == "-" for sign in line[:-1]) % 10
        if total != int(line[-1]):
            raise ValueError(f"has a mistyped line {number}: its checksum is {line[-1]}, and its digits give {total}.")
    if pair[0][2:7] != pair[1][2:7]:
        raise ValueError("has lines of two different objects.")

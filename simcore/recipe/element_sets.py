"""What TLEs and OMMs share: picking one object from a catalogue, and putting its sets in order.

The message of a ValueError continues the words "KEY = VALUE".
"""

import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from sgp4.alpha5 import from_alpha5

from simcore.errors import suggest
from simcore.recipe.fields import checked_file

MAX_SETS = 100_000  # of one object
_MOST_BYTES = 100 * 10**6


class Entry(NamedTuple):
    """A set as its file has it. It is checked only if it is picked."""

    name: str
    number: str  # in the catalogue; either may be empty
    elements: Any


class ElementSet(NamedTuple):
    epoch: datetime
    ephemeris_type: int
    elements: Any  # two lines, or the fields of an OMM


def catalogue_text(file: Any) -> str:
    text = Path(checked_file(file, _MOST_BYTES)).read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text[:100]:
        raise ValueError("names a file that is not UTF-8 text. Save it as plain text with the UTF-8 encoding.")
    return text


def history_of(
    entries: list[Entry], wanted: Any, is_file: bool, check: Callable[[Any], ElementSet]
) -> tuple[str, list[ElementSet]]:
    """The name of one object, and its sets by epoch. Of two with one epoch and type, the later is a correction.

    A name that is no number only labels the sets of one object that a recipe holds itself.
    """
    names = {entry.name for entry in entries} - {""}
    is_label = not is_file and len(names) <= 1 and len(_objects(entries)) == 1 and not str(wanted).isdecimal()
    if wanted is not None and not is_label:
        entries = _picked(entries, str(wanted))
    if len(objects := _objects(entries)) > 1:
        if wanted is not None:
            numbers = ", ".join(map(str, objects[:5]))
            raise ValueError(f"holds {len(objects):,} objects of that name. Pick one by its number: {numbers}.")
        raise ValueError(f'holds {len(entries):,} element sets. Pick one, as in name = "{_label(entries[0])}".')
    if len(entries) > MAX_SETS:
        raise ValueError(f"holds {len(entries):,} element sets of one object. The limit is {MAX_SETS:,}.")

    latest: dict[tuple[datetime, int], tuple[Entry, ElementSet]] = {}
    for entry in entries:
        one = check(entry.elements)
        earlier, other = latest.get(one[:2], (entry, one))
        if entry.name and earlier.name not in ("", entry.name) and other != one:
            raise ValueError(f'holds several objects with one number. Pick one, as in name = "{earlier.name}".')
        latest[one[:2]] = entry, one
    history = [latest[key] for key in sorted(latest)]
    label = next((entry for entry, _ in reversed(history) if entry.name), history[0][0])
    is_own = wanted is not None and not (is_file and str(wanted).isdecimal() and _number(str(wanted)) != objects[0])
    return str(wanted) if is_own else _label(label), [one for _, one in history]


def _number(text: str) -> int | None:
    """A catalogue number in digits, or in Alpha-5, where B2345 is 112345."""
    text = text.strip().upper()
    return from_alpha5(text) if re.fullmatch(r"[0-9]{1,18}|[A-HJ-NP-Z][0-9]{4}", text) else None


def _label(entry: Entry) -> str:
    return entry.name if entry.name and not entry.name.isdecimal() else entry.number or "unnamed"


def _objects(entries: list[Entry]) -> list[int | str]:
    """Objects differ by their numbers, or else by their names."""
    known = dict.fromkeys((entry.number, "" if entry.number else entry.name) for entry in entries)
    return list(dict.fromkeys(_number(number) or number or name for number, name in known))


def _picked(entries: list[Entry], wanted: str) -> list[Entry]:
    key, number = " ".join(wanted.split()).casefold(), _number(wanted)
    picked = [entry for entry in entries if key in (" ".join(entry.name.split()).casefold(), entry.number.casefold())]
    if number is not None:
        picked = [entry for entry in entries if _number(entry.number) == number] or picked
    if not picked:
        hint = suggest(key, dict.fromkeys(map(_label, entries)))
        raise ValueError(f"holds no object of that name or number. {hint[:200]}")
    # A history may name its object only once.
    own = {entry.number for entry in picked} - {""}
    chosen = set(map(id, picked))
    return [entry for entry in entries if id(entry) in chosen or (not entry.name and entry.number in own)]

"""Orbit Mean-Elements Messages (CCSDS 502.0-B) as KVN, XML, JSON or CSV.

The message of a ValueError continues the words "KEY = VALUE".
"""

import csv
import io
import json
import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from xml.etree import ElementTree

from simcore.recipe.element_sets import ElementSet, Entry, catalogue_text, history_of

# What SGP4 needs, with its limits. Angles are in degrees, and the mean motion in turns a day.
_NUMBERS = {
    "MEAN_MOTION": (1e-3, 20),
    "ECCENTRICITY": (0, 0.9999999),
    "INCLINATION": (0, 180),
    "RA_OF_ASC_NODE": (-360, 360),
    "ARG_OF_PERICENTER": (-360, 360),
    "MEAN_ANOMALY": (-360, 360),
    "BSTAR": (-1e3, 1e3),
}
# CelesTrak leaves these out of JSON and CSV, since they never differ.
_CONVENTIONS = {
    "MEAN_ELEMENT_THEORY": ("SGP4", "SGP/SGP4", "SDP4", "SGP4/SDP4", "TLE"),
    "CENTER_NAME": ("EARTH",),
    "REF_FRAME": ("TEME", "TEME OF DATE"),
    "TIME_SYSTEM": ("UTC",),
}
_KVN = re.compile(r"^[ \t]*(\w+)[ \t]*=(.*)", re.MULTILINE)


def read_sets(sets: Any, file: Any, wanted: Any) -> tuple[str, list[ElementSet]]:
    """The name and the sets of the one object that is given, or of the one that `wanted` names or numbers."""
    if (sets is None) == (file is None):
        raise ValueError("needs either a file or sets.")
    messages = sets if file is None else _messages(catalogue_text(file))
    entries = []
    for message in messages if isinstance(messages, list | tuple) else [messages]:
        fields = _fields(message) if isinstance(message, dict) else {}
        if fields.keys() & {"EPOCH", *_NUMBERS}:
            entries.append(Entry(fields.get("OBJECT_NAME", ""), fields.get("NORAD_CAT_ID", ""), fields))
    if not entries:
        raise ValueError("holds no mean elements. An OMM in KVN, XML, JSON or CSV has EPOCH, MEAN_MOTION and more.")
    return history_of(entries, wanted, file is not None, element_set)


def element_set(fields: dict[str, Any]) -> ElementSet:
    """The set of one message, which is checked. It keeps the catalogue number and what SGP4 needs."""
    for key, allowed in _CONVENTIONS.items():
        if fields.get(key, allowed[0]).upper() not in allowed:
            raise ValueError(f"has {key} = {fields[key]}. Only elements with {key} = {allowed[0]} can be flown.")
    if missing := [key for key in ("EPOCH", *_NUMBERS) if key not in fields]:
        raise ValueError(f"has a set without {missing[0]}, which SGP4 needs.")
    epoch, kind = _epoch(fields["EPOCH"]), int(_number({"EPHEMERIS_TYPE": 0} | fields, "EPHEMERIS_TYPE", 0, 9))
    kept = {key: fields[key] for key in ("NORAD_CAT_ID",) if key in fields}
    kept |= {"EPOCH": f"{epoch:%Y-%m-%dT%H:%M:%S.%f}", "EPHEMERIS_TYPE": kind}
    return ElementSet(epoch, kind, kept | {key: _number(fields, key, *limits) for key, limits in _NUMBERS.items()})


def _fields(message: dict[Any, Any]) -> dict[str, str]:
    """Those that have a value, as text."""
    pairs = (
        ("_".join(str(key).upper().split()), str(value).strip()) for key, value in message.items() if value is not None
    )
    return {key: value.removesuffix(".0") if key == "NORAD_CAT_ID" else value for key, value in pairs if value}


def _messages(text: str) -> Any:
    text = text.strip()
    try:
        if text.startswith("<"):
            # sgp4's own reader finds nothing in a document with a namespace, and fails on one without TLE parameters.
            segments = ElementTree.fromstring(text).iterfind(".//{*}segment")
            return [{node.tag.rpartition("}")[2]: node.text for node in segment.iter()} for segment in segments]
        if text.startswith(("[", "{")):
            return json.loads(text)
        if re.search(r"^[ \t]*EPOCH[ \t]*=", text, re.MULTILINE | re.IGNORECASE):
            return _kvn_messages(text)
        if header := re.search(r"^.*\bMEAN[_ ]MOTION\b.*", text, re.MULTILINE | re.IGNORECASE):
            return _csv_messages(text[header.start() :], max(",;\t|", key=header[0].count))
    except (ElementTree.ParseError, json.JSONDecodeError, csv.Error, RecursionError) as error:
        raise ValueError(f"names a file that is damaged or cut short: {error}.") from None
    if re.search(r"^1 .*\n2 ", text, re.MULTILINE):
        raise ValueError('holds two-line elements, not an OMM. Write kind = "tle".')
    return []


def _kvn_messages(text: str) -> list[dict[str, str]]:
    """A message ends where a key comes again."""
    messages: list[dict[str, str]] = [{}]
    for key, value in _KVN.findall(text):
        if key in messages[-1]:
            messages.append({})
        if key != "COMMENT":
            messages[-1][key] = value
    return messages


def _csv_messages(text: str, delimiter: str) -> list[dict[str, str]]:
    """A row without a date is no message: it holds units or notes, or the header again where files were joined."""
    header, *rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in rows if len(row) > 2 and any(re.search(r"\d[-/.:]\d+[-/.:T]\d", cell) for cell in row)]
    for row in rows:
        if "".join(row[len(header) :]).strip():
            raise ValueError(f"has more cells than headings in the row of {row[0]}. Put names with commas in quotes.")
    return [dict(zip(header, row, strict=False)) for row in rows]


def _number(fields: dict[str, Any], key: str, low: float, high: float) -> float:
    """KVN may give a unit in brackets, which is always the standard's. Spreadsheets may write a decimal comma."""
    value = math.nan
    with suppress(ValueError):
        value = float(str(fields[key]).partition("[")[0].replace(",", ".").replace("−", "-"))
    if not low <= value <= high:
        raise ValueError(f"has {key} = {str(fields[key])[:40]}, which is not a number from {low:g} to {high:.7g}.")
    return value


def _epoch(text: str) -> datetime:
    """CCSDS allows a day of the year in place of the month and day."""
    with suppress(ValueError, OverflowError):
        if match := re.fullmatch(r"(\d{4}-\d{3})(T.*)", text):
            text = datetime.strptime(match[1], "%Y-%j").date().isoformat() + match[2]
        epoch = datetime.fromisoformat(text.removesuffix("UTC").strip())
        if re.search(r"[T ]\d\d:\d\d:\d\d", text) and epoch.year >= 1900:
            return epoch.astimezone(UTC) if epoch.tzinfo else epoch.replace(tzinfo=UTC)
    raise ValueError(
        f"has EPOCH = {text[:40]}, which is not a date and time such as 2025-03-01T04:00:00.000000. "
        "A spreadsheet may have changed it."
    )

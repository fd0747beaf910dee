"""Telling what kind of file an output would replace, from its content."""

import json
import re
import tomllib
import zipfile
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

import numpy as np

_HEAD_BYTES = 2**16
_MOST_RECIPE_BYTES = 10**7
# What every page and every exported archive of any release has, and somebody's own is unlikely to.
_OWN_PAGE = '</title>\n<link rel="icon" href="data:,">\n<style>'
_OWN_ARRAYS = {"classes.npy", "scenes.npy", "bands.npy"}


class Kind(StrEnum):
    """Each value names the kind in a message."""

    MODEL = "a model"
    OUTLINE_MODEL = "an outline model"
    ARRAYS = "an archive of arrays"
    SERIES = "a .ts file of series"
    CURVES = "a table of light curves"
    PREDICTIONS = "a table of predictions"
    PAGE = "a web page"
    PLOT = "a PNG image"
    BENCHMARK = "a benchmark's result"
    REPORT = "an evaluation's report"
    # No output is of these kinds.
    RECIPE = "a recipe"
    TABLE = "a table with other columns"
    FOREIGN = "a file of another kind"


INPUT_KINDS = (Kind.RECIPE, Kind.TABLE, Kind.FOREIGN)
_BY_FORMAT = {"simcore-model": Kind.MODEL, "simcore-outline-model": Kind.OUTLINE_MODEL, "simcore-bench": Kind.BENCHMARK}
_BY_SUFFIX = {
    ".npz": {Kind.MODEL, Kind.OUTLINE_MODEL, Kind.ARRAYS},
    ".ts": {Kind.SERIES},
    ".csv": {Kind.CURVES, Kind.PREDICTIONS},
    ".html": {Kind.PAGE},
    ".png": {Kind.PLOT},
    ".json": {Kind.BENCHMARK, Kind.REPORT},
    ".toml": {Kind.RECIPE},
}


def kinds_of(path: Path) -> set[Kind]:
    """The kind that a file's content shows. If it shows none, as when it is damaged, those that its suffix suggests."""
    if kind := _shown_kind(path):
        return {kind}
    return _BY_SUFFIX.get(path.suffix.lower(), {Kind.FOREIGN})


def _shown_kind(path: Path) -> Kind | None:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"\x89PNG"):
        return Kind.PLOT
    if head.startswith(b"\x89HDF"):
        return Kind.FOREIGN
    if head.startswith(b"PK\x03\x04"):
        return _archive_kind(path)
    text = head.decode("utf-8-sig", errors="replace").lstrip()
    if re.match(r"<!doctype html|<html", text, re.IGNORECASE):
        return Kind.PAGE if _OWN_PAGE in text.replace("\r", "") else Kind.FOREIGN
    if re.match(r"(#.*\n)*@problemName", text):
        return Kind.SERIES
    if own := re.match(r'\{\s*"format":\s*"(simcore-[\w-]+)"', text):
        return _BY_FORMAT.get(own[1], Kind.REPORT)
    if path.stat().st_size <= _MOST_RECIPE_BYTES:
        with suppress(ValueError, RecursionError):
            if tomllib.loads(path.read_text(encoding="utf-8-sig")):
                return Kind.RECIPE
    if re.match(r'\{\s*"|\[', text):
        return Kind.FOREIGN
    columns = re.split(r"[,;\t]", text.partition("\n")[0].strip().replace('"', ""))
    if columns[:4] == ["episode", "object", "scene", "class"]:
        return Kind.CURVES
    if "predicted" in columns and {"episode", "file"}.intersection(columns):
        return Kind.PREDICTIONS
    if len(text.strip().splitlines()) > 1:  # somebody's data, such as a filter's table
        return Kind.TABLE if len(columns) > 1 else Kind.FOREIGN
    return None


def _archive_kind(path: Path) -> Kind | None:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        return None
    with archive:
        if not all(name.endswith(".npy") for name in archive.namelist()):
            return Kind.FOREIGN
        if "header.npy" not in archive.namelist():
            return Kind.ARRAYS if _OWN_ARRAYS.issubset(archive.namelist()) else Kind.FOREIGN
        with suppress(Exception), archive.open("header.npy") as header:  # a wrong byte can raise almost anything
            return _BY_FORMAT[json.loads(np.lib.format.read_array(header).item())["format"]]
    return None

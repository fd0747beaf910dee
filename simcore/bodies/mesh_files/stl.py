"""STL files. Each solid of a text file is a part.

trimesh reads the binary form. Its reader of the text form drops a last solid that is cut short without a word, and
renames solids that share a name.
"""

import io
import re
from collections import defaultdict

import numpy as np
from trimesh.exchange.stl import load_stl_binary

from simcore.bodies.mesh_files.faces import Faces, MeshFileError, check_count, text_of, triangles_of

_HEADER, _RECORD = 84, 50  # bytes
_SOLID = re.compile(r"\s*(end\s*)?solid(.*)", re.IGNORECASE)


def read(data: bytes) -> list[Faces]:
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    # A binary file may start with "solid" too, but the top byte of its count is 0.
    if len(data) == _HEADER + count * _RECORD or "\0" in text_of(data[: 2 * _HEADER]):
        return _binary(data, count)
    return _text(text_of(data))


def _binary(data: bytes, count: int) -> list[Faces]:
    held = max(len(data) - _HEADER, 0) // _RECORD
    count = count or held  # a program that writes to a pipe cannot go back to fill it in
    end = _HEADER + count * _RECORD
    if count > held:
        raise MeshFileError(f"is cut short, or is no STL file: it holds {held:,} of its {count:,} triangles.")
    if data[end:].strip(b"\0\r\n\x1a "):
        raise ValueError(f"more follows its {count:,} triangles")
    check_count(count)
    if not count:
        return []
    whole = bytes(_HEADER - 4) + count.to_bytes(4, "little") + data[_HEADER:end]
    return [Faces((), load_stl_binary(io.BytesIO(whole))["vertices"].reshape(-1, 3, 3).astype(float))]


def _text(text: str) -> list[Faces]:
    loops: defaultdict[tuple[str, int], list[float]] = defaultdict(list)  # by name and number of corners
    loop: list[float] = []
    name, is_open = "", False
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        word, *rest = line.lower().split() or [""]
        if word == "vertex":
            is_open = True
            try:
                x, y, z = map(float, rest)
            except ValueError:
                raise ValueError(f"line {number} is cut short, or is not three numbers: {line.strip()}") from None
            loop += x, y, z
        elif loop and word.startswith(("end", "facet", "outer", "solid")):
            if len(loop) < 9:
                raise ValueError(f"the facet before line {number} has fewer than three vertices")
            loops[name, len(loop) // 3] += loop
            loop = []
        if solid := _SOLID.match(line):
            name, is_open = ("", False) if solid[1] else (solid[2], True)
        elif "vertex" in rest:
            raise ValueError(f"line {number} has a vertex that does not start a line")
    if is_open:
        raise MeshFileError("is cut short: its last solid has no endsolid line.")
    return [Faces((name,), triangles_of(np.reshape(own, (-1, count, 3)))) for (name, count), own in loops.items()]

"""PLY files, which have no parts.

trimesh's reader fails on a binary file that mixes triangles with other polygons, as Blender's do, and takes a text file
that is cut short for a smaller mesh.
"""

import io
import re
import struct
from typing import NamedTuple

import numpy as np

from simcore.bodies.mesh_files.faces import Faces, MeshFileError, check_count, corners_at, text_of, triangles_of

_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}
_CODES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
_CODES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
_CODES |= {"int64": "q", "uint64": "Q", "float32": "f", "float64": "d"}
_END = r"(?:\r|\n)[ \t]*end_header[ \t]*(?:\r?\n|\r)"


class _Element(NamedTuple):
    name: str
    rows: int
    # For each property: the struct code of its values, after that of their number if it is a list.
    properties: dict[str, list[str]]


def read(data: bytes) -> list[Faces]:
    elements, body = _parsed(data)
    points, lists, at = np.empty((0, 3)), dict[str, list[np.ndarray]](), 0
    for element in elements:
        if any(len(codes) > 1 for codes in element.properties.values()):
            found, at = _lists(element, body, at)
            lists |= found if element.name == "face" else {}
            continue
        row = np.dtype([(name, code) for name, (code,) in element.properties.items()])
        start, at = at, _within(body, at + element.rows * row.itemsize, element)
        if element.name == "vertex":
            points = np.stack([np.frombuffer(body, row, element.rows, start)[axis] for axis in "xyz"], axis=1)
    if body[at:].strip(b"\0\r\n\x1a "):
        raise ValueError("it holds more than its header lists")
    polygons = lists.get("vertex_indices") or lists.get("vertex_index", [])
    return [Faces((), triangles_of(corners_at(points, indices))) for indices in polygons if indices.shape[1] > 2]


def _parsed(data: bytes) -> tuple[list[_Element], bytes]:
    """The header's elements, and the body in binary. The numbers of a text file all become doubles."""
    if (end := re.search(_END.encode(), data)) and (form := re.search(rb"format\s+(binary\w+)", data[: end.start()])):
        codes = {name: _BYTE_ORDERS[form[1].decode()] + code for name, code in _CODES.items()}
        return _elements(text_of(data[: end.start()]), codes), data[end.end() :]
    header, *body = re.split(_END, text_of(data), maxsplit=1)
    if not body:
        raise ValueError("its header has no end_header line")
    elements = _elements(header, dict.fromkeys(_CODES, "<d"))
    numbers = (float(word) for line in io.StringIO(body[0]) for word in line.split())
    return elements, np.fromiter(numbers, "<d").tobytes()


def _elements(header: str, codes: dict[str, str]) -> list[_Element]:
    elements: list[_Element] = []
    for line in io.StringIO(header, newline=None):
        match line.split():
            case ["element", name, rows] if rows.isdigit():
                elements.append(_Element(name, int(rows), {}))
                check_count(int(rows) * (name == "face"))
            case ["property", *types, name] if elements and len(types) == (3 if "list" in types else 1):
                elements[-1].properties[name] = [codes[kind] for kind in types[-2:]]
            case ["element" | "property", *_]:
                raise ValueError(f"its header has the line {line.strip()}")
    return elements


def _lists(element: _Element, body: bytes, at: int) -> tuple[dict[str, list[np.ndarray]], int]:
    """For each list of vertices, an array [row, vertex] for each length that it has; and where the element ends."""
    places: dict[str, dict[int, list[int]]] = {name: {} for name in element.properties}
    layout = [
        (places[name], struct.Struct(codes[0]) if len(codes) > 1 else None, struct.calcsize(codes[-1]))
        for name, codes in element.properties.items()
    ]
    for _ in range(element.rows):
        for starts, counter, size in layout:
            length = 1
            if counter:
                at = _within(body, at + counter.size, element)
                if (length := int(counter.unpack_from(body, at - counter.size)[0])) < 0:
                    raise ValueError(f"a list of its {element.name} element has {length} values")
                starts.setdefault(length, []).append(at)
            at += length * size
    _within(body, at, element)

    lists = {}
    for name in places.keys() & {"vertex_indices", "vertex_index"}:
        kind = np.dtype(element.properties[name][-1])
        at_each_byte = np.ndarray(max(len(body) - kind.itemsize + 1, 0), kind, body, strides=(1,))
        lists[name] = [
            at_each_byte[np.add.outer(starts, kind.itemsize * np.arange(length))]
            for length, starts in places[name].items()
        ]
    return lists, at


def _within(body: bytes, end: int, element: _Element) -> int:
    if end > len(body):
        raise MeshFileError(f"is cut short: it lacks some of the {element.rows:,} rows of its {element.name} element.")
    return end

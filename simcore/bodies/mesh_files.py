"""STL and OBJ files as triangles, each with its part."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import trimesh

from simcore.errors import suggest

MOST_TRIANGLES = 2_000_000


def read_triangles(path: Path, parts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Corners [triangle, 3, xyz] in the file's unit, without those of no area; and 0, or 1 + an index into `parts`.

    The message of a ValueError continues the file's name.
    """
    data = path.read_bytes()
    try:
        pieces, names = _obj(data, parts) if path.suffix.lower() == ".obj" else _stl(data, parts)
    except Exception as error:  # trimesh's parsers raise all kinds
        raise ValueError(f"is damaged, or is no {path.suffix[1:].upper()} file ({str(error)[:100]}).") from None
    corners = np.concatenate([np.empty((0, 3, 3)), *(triangles for triangles, _ in pieces)])
    part = np.repeat([part for _, part in pieces], [len(triangles) for triangles, _ in pieces]).astype(int)
    if not np.isfinite(corners).all():
        raise ValueError("has a vertex that is not a finite number.")
    if len(corners) > MOST_TRIANGLES:
        raise ValueError(f"has {len(corners):,} triangles. The limit is {MOST_TRIANGLES:,}.")
    area = trimesh.triangles.area(corners) if len(corners) else np.zeros(0)
    if not (has_area := area > 1e-12 * area.sum()).any():
        raise ValueError("has no faces with an area. It may be cut short, or hold only points or lines.")
    if missing := [name for name in parts if name not in names]:
        raise ValueError(f"has no part {missing[0]}. {suggest(missing[0], names)[:300]}")
    return corners[has_area], part[has_area]


def _stl(data: bytes, parts: Sequence[str]) -> tuple[list[tuple[np.ndarray, int]], list[str]]:
    """Each solid of a text STL is a part."""
    scene = trimesh.load_scene(io.BytesIO(data), "stl", process=False)
    named = [(str(mesh.metadata.get("name") or name), mesh.triangles) for name, mesh in scene.geometry.items()]
    return [(corners, 1 + parts.index(name) if name in parts else 0) for name, corners in named], list(dict(named))


def _obj(data: bytes, parts: Sequence[str]) -> tuple[list[tuple[np.ndarray, int]], list[str]]:
    """A part is a material, a group or an object, in that order.

    trimesh gets only vertices and faces, sorted by part: it names parts from the .mtl file, which is often absent,
    and counts negative indices from the file's end instead of from the face.
    """
    vertices: list[str] = []
    faces: dict[int, list[str]] = {}
    current, names, part = {"usemtl": "", "g": "", "o": ""}, [], 0
    for line in re.sub(r"\\\r?\n", " ", data.decode("utf-8-sig", "replace")).splitlines():
        word, *rest = line.partition("#")[0].split() or [""]
        if word == "v":
            vertices.append("v {} {} {}".format(*map(float, rest)))
        elif word == "f":
            indices = [int(corner.partition("/")[0]) for corner in rest]
            corners = [index if index > 0 else len(vertices) + 1 + index if index else 10**12 for index in indices]
            faces.setdefault(part, []).extend([f"f {' '.join(map(str, corners))}"] * (len(corners) > 2))
        elif word in current:
            names.append(" ".join(rest))
            current |= {word: names[-1]} | ({"g": ""} if word == "o" else {})
            part = next((1 + parts.index(name) for name in current.values() if name in parts), 0)
    lines = [*vertices, *(line for part, group in faces.items() if group for line in (f"o {part}", *group))]
    scene = trimesh.load_scene(io.BytesIO("\n".join(lines).encode()), "obj", process=False, split_objects=True)
    meshes = {name: mesh for name, mesh in scene.geometry.items() if isinstance(mesh, trimesh.Trimesh)}
    return [(mesh.triangles, int(name)) for name, mesh in meshes.items()], names

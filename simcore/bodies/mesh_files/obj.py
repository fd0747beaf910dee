"""Wavefront OBJ files. A part is a material, a group or an object, in that order.

trimesh's reader names parts from the .mtl file, which is often absent; counts negative indices from the file's end
instead of from the face; and takes every polygon to be convex.
"""

import io
import re
from collections import defaultdict

import numpy as np

from simcore.bodies.mesh_files.faces import Faces, MeshFileError, corners_at, text_of, triangles_of


def read(data: bytes) -> list[Faces]:
    text = text_of(data)
    if "\0" in text:
        raise ValueError("it holds zero bytes, which text does not")
    vertices: list[tuple[float, float, float]] = []
    faces: defaultdict[tuple[tuple[str, ...], int], list[int]] = defaultdict(list)  # by names and number of corners
    current = {"usemtl": "", "g": "", "o": ""}
    for line in io.StringIO(re.sub(r"\\[ \t]*(\r\n?|\n)", " ", text), newline=None):
        word, *rest = line.partition("#")[0].split() or [""]
        try:
            if word == "v":
                vertices.append((float(rest[0]), float(rest[1]), float(rest[2])))
            elif word == "f":
                indices = (int(corner.partition("/")[0]) for corner in rest)
                own = faces[tuple(current.values()), len(rest)]
                own += [index - 1 if index >= 0 else len(vertices) + index for index in indices]
        except (ValueError, IndexError):
            raise ValueError(f"this line is cut short, or has a wrong number: {line.strip()}") from None
        if word in current:
            current |= {word: line.strip().removeprefix(word).strip()} | ({"g": ""} if word == "o" else {})
        elif word == "surf":
            raise MeshFileError("has free-form surfaces. Export them as polygons.")
        elif word == "f" and not line.endswith("\n") and (len(rest) < 3 or rest[-1].count("/") < rest[0].count("/")):
            raise MeshFileError("is cut short in its last face.")

    points, stated = np.reshape(vertices, (-1, 3)), {name for names, _ in faces for name in names}
    return [
        Faces(_names(names, stated), triangles_of(corners_at(points, np.reshape(indices, (-1, count)))))
        for (names, count), indices in faces.items()
        if count > 2
    ]


def _names(texts: tuple[str, ...], stated: set[str]) -> tuple[str, ...]:
    """All that the text after `usemtl`, `g` and `o` can mean.

    A # may belong to a name or start a comment, and a space may belong to a group's name or part several groups, of
    which the last is the narrowest. What stands before a # is no name of these faces if others have just that name.
    """

    def readings(text: str) -> list[str]:
        bare = text.partition("#")[0].strip()
        return [text] if bare in stated else [text, bare]

    material, group, item = texts
    groups = [] if "#" in group and len(readings(group)) == 1 else group.partition("#")[0].split()
    return (*readings(material), *readings(group), *reversed(groups), *readings(item))

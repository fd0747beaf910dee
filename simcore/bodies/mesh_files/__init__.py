"""Mesh files as triangles, each with its part."""

import struct
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from simcore.bodies.grouping import area_vectors
from simcore.bodies.mesh_files import gltf, obj, ply, stl
from simcore.bodies.mesh_files.faces import MeshFileError, check_count
from simcore.errors import suggest

_READERS = {".stl": stl.read, ".obj": obj.read, ".ply": ply.read, ".glb": gltf.read, ".gltf": gltf.read}
# Text that is not Unicode does not say which of these it is in: Windows' code pages, and that of older Macs.
_CODE_PAGES = [*(f"cp{number}" for number in (*range(1250, 1259), 874, 932, 936, 949, 950)), "mac_roman"]


def read_triangles(path: Path, parts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Corners [triangle, 3, xyz] in the file's unit, without those of no area; and 0, or 1 + an index into `parts`.

    The message of a ValueError continues the file's name.
    """
    data, suffix = path.read_bytes(), path.suffix.lower()
    if data.startswith(b"version https://git-lfs"):
        raise MeshFileError("is a Git LFS pointer, and not the mesh. Run git lfs pull.")
    with np.errstate(all="ignore"):  # what is not finite is refused below
        try:
            found = _READERS[suffix](data)
        except MeshFileError:
            raise
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
            struct.error,
        ) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise MeshFileError(f"is damaged, or is no {suffix[1:].upper()} file ({cause[:150]}).") from None
        check_count(sum(len(faces.corners) for faces in found))
        corners = np.concatenate([np.empty((0, 3, 3)), *(faces.corners for faces in found)])
        area = np.linalg.norm(area_vectors(corners), axis=1)
    if not np.isfinite(area).all():
        raise MeshFileError("has a vertex that is not a finite number.")
    if not (has_area := area > 1e-12 * area.sum()).any():
        raise MeshFileError("has no faces with an area. It may be cut short, or hold only points or lines.")

    names = {_plain(name): None for faces in found for name in faces.names if name}
    numbers = {_spelling(part, names): number for number, part in enumerate(parts, 1)}
    own = [next((numbers[name] for name in map(_plain, faces.names) if name in numbers), 0) for faces in found]
    return corners[has_area], np.repeat(own, [len(faces.corners) for faces in found])[has_area]


def _plain(name: str) -> str:
    """The name with single spaces and composed accents, so that names that look the same are the same."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _spelling(part: str, names: dict[str, None]) -> str:
    """The name in the file of a part in the recipe."""
    wanted = _plain(part)
    if wanted in names:
        return wanted
    for page in _CODE_PAGES:
        stored = wanted.encode(page, "namereplace").decode("utf-8", "backslashreplace")
        if _plain(stored) in names:
            return _plain(stored)
    raise MeshFileError(f"has no part {part}. {suggest(part, names)[:300]}")

"""glTF 2.0 files that hold all their geometry. A part is a material, a node, a mesh or a node above, in that order.

trimesh's reader leaves out fans, sparse accessors, the instances of EXT_mesh_gpu_instancing and all that hangs from a
camera's node, and renames nodes that share a name.
"""

import base64
import json
import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from simcore.bodies.mesh_files.faces import MOST_TRIANGLES, Faces, MeshFileError, check_count, corners_at, text_of

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_INSTANCING = "EXT_mesh_gpu_instancing"
_SERVED = re.compile(rf"\w+?_(materials|texture|lights|techniques)_\w+|KHR_mesh_quantization|{_INSTANCING}")
_DEEPEST = 256  # nodes within nodes


def read(data: bytes) -> list[Faces]:
    file = _File(data)
    found, count = [], 0
    for node, transform, above in file.nodes():
        if "skin" in node:
            raise MeshFileError("has a mesh that a skeleton bends. Apply the pose, and export it without skinning.")
        mesh, transforms = file.item("meshes", node["mesh"]), transform @ file.instances(node)
        for primitive in mesh["primitives"]:
            corners = file.triangles(primitive, node.get("weights", mesh.get("weights", [])))
            check_count(count := count + len(transforms) * max(len(corners), 1))
            placed = np.einsum("ixy,tcy->itcx", transforms[:, :3, :3], corners) + transforms[:, None, None, :3, 3]
            is_mirrored = np.linalg.det(transforms) < 0
            placed[is_mirrored] = placed[is_mirrored, :, ::-1]
            material = file.item("materials", primitive["material"]) if "material" in primitive else {}
            names = tuple(str(item.get("name") or "") for item in (material, node, mesh, *above))
            found.append(Faces(names, placed.reshape(-1, 3, 3)))
    return found


class _File:
    """The JSON document and the buffers of a .glb or .gltf file."""

    def __init__(self, data: bytes) -> None:
        chunks = _chunks(data) if data.startswith(b"glTF") else {b"JSON": data}
        self._root = json.loads(text_of(chunks[b"JSON"]).rstrip("\0"), strict=False)
        self._binary, self._buffers = chunks.get(b"BIN\0", b""), dict[int, bytes]()
        self._accessor = lru_cache(8)(self._decoded)  # primitives often share their vertices
        _check_version(str(self._root["asset"]["version"]))
        for extension in self._root.get("extensionsRequired", []):
            if "compression" in extension:
                raise MeshFileError(f"is compressed with {extension}. Export it without compression.")
            if not _SERVED.fullmatch(extension):
                raise MeshFileError(f"needs the extension {extension}. Export it without that.")

    def item(self, kind: str, index: int) -> dict[str, Any]:
        if not 0 <= index < len(self._root[kind]):
            raise ValueError(f"it names number {index} of its {len(self._root[kind])} {kind}")
        return self._root[kind][index]

    def nodes(self) -> Iterator[tuple[dict[str, Any], np.ndarray, tuple[dict[str, Any], ...]]]:
        """Each node of the default scene that has a mesh, its transform to the scene, and the nodes above it."""
        if "nodes" not in self._root:
            self._root["nodes"] = [{"mesh": index} for index in range(len(self._root.get("meshes", [])))]
        nodes = self._root["nodes"]
        if self._root.get("scenes"):
            roots = self.item("scenes", self._root.get("scene", 0)).get("nodes", [])
        else:
            roots = sorted(set(range(len(nodes))) - {child for node in nodes for child in node.get("children", [])})
        waiting: list[tuple[int, np.ndarray, tuple]] = [(index, np.eye(4), ()) for index in reversed(roots)]
        seen = set()
        while waiting:
            index, outer, above = waiting.pop()
            if index in seen or len(above) > _DEEPEST:
                raise ValueError(f"its node {index} has two parents, or lies more than {_DEEPEST} deep")
            seen.add(index)
            node = self.item("nodes", index)
            own = np.reshape(node["matrix"], (4, 4)).T if "matrix" in node else _transforms(node)[0]
            transform = outer @ own
            waiting += [(child, transform, (node, *above)) for child in reversed(node.get("children", []))]
            if "mesh" in node:
                yield node, transform, above

    def instances(self, node: dict[str, Any]) -> np.ndarray:
        """[instance, 4, 4]: the transforms of the node's copies of its mesh."""
        attributes = node.get("extensions", {}).get(_INSTANCING, {}).get("attributes", {})
        given = attributes.keys() & {"TRANSLATION", "ROTATION", "SCALE"}
        return _transforms({name.lower(): self._accessor(attributes[name]) for name in given})

    def triangles(self, primitive: dict[str, Any], weights: list[float]) -> np.ndarray:
        """[triangle, 3, xyz], with the morph targets at their weights. Points and lines give none."""
        mode = primitive.get("mode", _TRIANGLES)
        if mode not in (_TRIANGLES, _STRIP, _FAN) or "POSITION" not in primitive["attributes"]:
            return np.empty((0, 3, 3))
        points = self._accessor(primitive["attributes"]["POSITION"])
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and "POSITION" in target:
                points = points + weight * self._accessor(target["POSITION"])
        order = self._accessor(primitive["indices"])[:, 0] if "indices" in primitive else np.arange(len(points))
        if mode == _TRIANGLES:
            return corners_at(points, order.reshape(-1, 3))
        first = np.arange(max(len(order) - 2, 0))
        rows = (
            [0 * first, first + 1, first + 2] if mode == _FAN else [first, first + 1 + first % 2, first + 2 - first % 2]
        )
        return corners_at(points, order[np.stack(rows, axis=1)])

    def _decoded(self, index: int) -> np.ndarray:
        """An accessor's values as [element, component]."""
        accessor = self.item("accessors", index)
        kind, shape = np.dtype(_COMPONENTS[accessor["componentType"]]), (accessor["count"], _WIDTHS[accessor["type"]])
        if shape[0] > 3 * MOST_TRIANGLES:
            check_count(-(-shape[0] // 3))
        values = self._array(accessor, kind, shape) if "bufferView" in accessor else np.zeros(shape)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._array(sparse["indices"], index_kind, (sparse["count"], 1))[:, 0].astype(int)
            values[rows] = self._array(sparse["values"], kind, (sparse["count"], shape[1]))
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _array(self, place: dict[str, Any], kind: np.dtype, shape: tuple[int, int]) -> np.ndarray:
        view = self.item("bufferViews", place["bufferView"])
        held = np.frombuffer(self._buffer(view["buffer"]), np.uint8, view["byteLength"], view.get("byteOffset", 0))
        strides = view.get("byteStride") or shape[1] * kind.itemsize, kind.itemsize
        return np.ndarray(shape, kind, held, place.get("byteOffset", 0), strides).astype(float)

    def _buffer(self, index: int) -> bytes:
        uri = self.item("buffers", index).get("uri")
        if uri is None:
            return self._binary
        if not uri.startswith("data:"):
            raise MeshFileError(f"keeps its geometry in another file, {uri[:100]}. Export it as a single GLB file.")
        if index not in self._buffers:
            self._buffers[index] = base64.b64decode(uri.partition(",")[2])
        return self._buffers[index]


def _check_version(version: str) -> None:
    if version.partition(".")[0] != "2":
        raise MeshFileError(f"is of glTF version {version[:20]}. Export it as glTF 2.0.")


def _chunks(data: bytes) -> dict[bytes, bytes]:
    """The first chunk of each type in a GLB file."""
    version, length = struct.unpack_from("<II", data, 4)
    _check_version(str(version))
    if length > len(data):
        raise MeshFileError(f"is cut short: it holds {len(data):,} of its {length:,} bytes.")
    chunks, at = dict[bytes, bytes](), 12
    while at < length:
        size, kind = struct.unpack_from("<I4s", data, at)
        chunks.setdefault(kind, data[at + 8 : at + 8 + size])
        at += 8 + size
    return chunks


def _transforms(node: dict[str, Any]) -> np.ndarray:
    """[transform, 4, 4], from one or many of each of `translation`, `rotation` and `scale`."""
    translation, scale = np.reshape(node.get("translation", [0] * 3), (-1, 3)), node.get("scale", [1] * 3)
    turn = Rotation.from_quat(np.reshape(node.get("rotation", [0, 0, 0, 1]), (-1, 4))).as_matrix()
    linear = turn * np.reshape(scale, (-1, 1, 3))
    matrices = np.tile(np.eye(4), (max(len(linear), len(translation)), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = linear, translation
    return matrices

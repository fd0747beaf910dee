"""An empty shard: every array with its unit, filters and dimension scales, and a copy of the manifest.

Making one takes longer than filling a small one, so a writer makes it once and starts each shard from its bytes.
"""

import io
import posixpath
from collections.abc import Mapping

import h5py
import numpy as np

from simcore.store.chunks import HDF5_FORMAT, chunk_options, record_crcs, reserve_crcs
from simcore.store.layout import CHUNKED, FORMAT_VERSION, Layout
from simcore.store.manifest import Manifest
from simcore.store.shards import embed_manifest


def blank_shard(
    manifest: Manifest, shared: Mapping[str, np.ndarray], episodes: int, imaged: int, is_first: bool
) -> bytes:
    """`shared` holds the arrays that are the same in all episodes. The others take no room until they are written."""
    layout, image, arrays = manifest.layout, io.BytesIO(), {}
    with h5py.File(image, "w", libver=HDF5_FORMAT) as file:
        file.attrs.update(format_version=FORMAT_VERSION, identity=manifest.signature)
        embed_manifest(file, manifest)
        for name, shape in layout.shapes_in_shard(episodes, imaged, is_first).items():
            spec = layout.arrays[name]
            options = chunk_options(name, shape, spec.dtype)
            array = arrays[name] = file.create_dataset(name, shape, spec.dtype, shared.get(name), **options)
            array.attrs.update(units=spec.units, long_name=spec.meaning)
            if name not in CHUNKED:
                reserve_crcs(array)
        record_crcs(file, (array for name, array in arrays.items() if name in shared))
        _attach_scales(file, layout, arrays)
    return image.getvalue()


def _attach_scales(file: h5py.File, layout: Layout, arrays: dict[str, h5py.Dataset]) -> None:
    """Each group has its own copy of the episodes' numbers and of the labels, since xarray opens a group alone."""
    scales: dict[str, h5py.Dataset] = {}

    def scale(group: str, dimension: str, size: int) -> h5py.Dataset:
        path = posixpath.join(group if dimension == "episode" or dimension in layout.labels else "", dimension)
        if path not in scales:
            scales[path] = (
                arrays[path] if path in arrays else _new_scale(file, path, size, layout.labels.get(dimension))
            )
            scales[path].make_scale(dimension)
        return scales[path]

    for name, array in arrays.items():
        for axis, dimension in enumerate(layout.arrays[name].dimensions):
            scale("", dimension, array.shape[axis])
            if name != dimension:
                array.dims[axis].attach_scale(scale(posixpath.dirname(name), dimension, array.shape[axis]))
                array.dims[axis].label = dimension


def _new_scale(file: h5py.File, path: str, size: int, labels: list[str] | None) -> h5py.Dataset:
    if labels:
        scale = file.create_dataset(path, data=np.array(labels, h5py.string_dtype()))
    else:
        scale = file.create_dataset(path, data=np.arange(size), **chunk_options(path, (size,), "int64"))
    scale.attrs["units"] = "1"
    return scale

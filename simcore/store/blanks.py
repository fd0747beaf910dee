"""An empty shard: every array with its unit, filters and dimension scales.

Making one takes longer than filling a small one, so a writer makes it once and starts each shard from its bytes.
"""

import io
from collections.abc import Mapping

import h5py
import numpy as np

from simcore.store.layout import CHUNKED, COMPONENTS, FORMAT_VERSION, FRAME_ARRAYS, MAP_ARRAYS, Layout
from simcore.store.manifest import Manifest


def blank_shard(
    manifest: Manifest, shared: Mapping[str, np.ndarray], episodes: int, imaged: int, is_first: bool
) -> bytes:
    """`shared` holds the arrays that are the same in all episodes. The others take no room until they are written."""
    layout, image, arrays = manifest.layout, io.BytesIO(), {}
    with h5py.File(image, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, identity=manifest.identity)
        for name, spec in layout.arrays.items():
            if (name not in FRAME_ARRAYS or imaged) and (name not in MAP_ARRAYS or is_first):
                shape = layout.shape(name, imaged if name in FRAME_ARRAYS else episodes)
                arrays[name] = file.create_dataset(name, shape, spec.dtype, shared.get(name), **_filters(name, shape))
                arrays[name].attrs.update(units=spec.units, long_name=spec.meaning)
        _attach_scales(file, layout, arrays)
    return image.getvalue()


def _filters(name: str, shape: tuple[int, ...]) -> dict[str, object]:
    if name not in CHUNKED:
        return {}
    chunks = (1,) * CHUNKED[name] + shape[CHUNKED[name] :]
    return {"chunks": chunks, "shuffle": True, "compression": "gzip", "compression_opts": 1}


def _attach_scales(file: h5py.File, layout: Layout, arrays: dict[str, h5py.Dataset]) -> None:
    labels, scales = {**COMPONENTS, "band": layout.bands}, {}
    for dimension in dict.fromkeys(item for name in arrays for item in layout.arrays[name].dimensions):
        if dimension not in arrays:
            names = labels.get(dimension)
            values = np.array(names, h5py.string_dtype()) if names else np.arange(layout.sizes[dimension])
            file.create_dataset(dimension, data=values).attrs["units"] = "1"
        scales[dimension] = file[dimension]
        scales[dimension].make_scale(dimension)
    for name, array in arrays.items():
        for axis, dimension in enumerate(layout.arrays[name].dimensions if name not in scales else ()):
            array.dims[axis].attach_scale(scales[dimension])
            array.dims[axis].label = dimension

"""Writing one shard."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from isal import isal_zlib

from simcore.store.layout import CHUNKED, COMPONENTS, FORMAT_VERSION, FRAME_ARRAYS, Layout
from simcore.store.manifest import PARTIAL, Manifest, Shard, checksum
from simcore.store.sink import Sink


def compress(counts: np.ndarray) -> bytes:
    """One chunk of uint16 as HDF5's shuffle and deflate filters store it.

    HDF5 itself would do that on one thread, with a zlib that is several times slower.
    """
    planes = np.empty((2, counts.size), np.uint8)
    planes[0] = counts.ravel()
    np.right_shift(counts.ravel(), 8, out=planes[1], casting="unsafe")
    return isal_zlib.compress(planes.data, 1)


class ShardWriter:
    """An open shard, with all of its arrays made."""

    def __init__(self, file: h5py.File, sink: Sink, shard: Shard, layout: Layout, imaged: Sequence[int]) -> None:
        self._file, self._sink = file, sink
        self._arrays: dict[str, h5py.Dataset] = {}
        self.counts = {"saturated": 0, "unseen": 0}
        for name, spec in layout.arrays.items():
            if name not in FRAME_ARRAYS or imaged:
                shape = layout.shape(name, len(imaged) if name in FRAME_ARRAYS else shard.episodes)
                self._arrays[name] = self._file.create_dataset(name, shape, spec.dtype, **_filters(name, shape))
                self._arrays[name].attrs.update(units=spec.units, long_name=spec.meaning)
        self._attach_scales(layout)
        if imaged:
            self.write(0, {"imaged_episode": np.array(imaged)})

    def _attach_scales(self, layout: Layout) -> None:
        labels, scales = {**COMPONENTS, "band": layout.bands}, {}
        for dimension in dict.fromkeys(item for name in self._arrays for item in layout.arrays[name].dimensions):
            if dimension not in self._arrays:
                names = labels.get(dimension)
                values = np.array(names, h5py.string_dtype()) if names else np.arange(layout.sizes[dimension])
                self._file.create_dataset(dimension, data=values).attrs["units"] = "1"
            scales[dimension] = self._file[dimension]
            scales[dimension].make_scale(dimension)
        for name, array in self._arrays.items():
            for axis, dimension in enumerate(layout.arrays[name].dimensions if name not in scales else ()):
                array.dims[axis].attach_scale(scales[dimension])
                array.dims[axis].label = dimension

    def write(self, row: int, arrays: Mapping[str, np.ndarray]) -> None:
        for name, values in arrays.items():
            self._arrays[name][row : row + len(values)] = values
            self._sink.check()
        if "present" in arrays:
            is_unseen = np.isnan(arrays["measured/pixel"][..., 0]).all(axis=3).any(axis=2) & arrays["present"]
            self.counts["unseen"] += int(np.count_nonzero(is_unseen))
            self.counts["saturated"] += int(np.count_nonzero(arrays["measured/saturated"]))

    def write_chunk(self, name: str, index: tuple[int, ...], chunk: bytes) -> None:
        array = self._arrays[name]
        array.id.write_direct_chunk(index + (0,) * (array.ndim - len(index)), chunk)
        self._sink.check()


def partial_path(folder: Path, name: str) -> Path:
    """A name of its own for each attempt, since a worker that was given up for lost may still be writing."""
    return folder / f"{name}.{secrets.token_hex(8)}{PARTIAL}"


@contextmanager
def shard_writer(
    path: Path, shard: Shard, manifest: Manifest, shared: Mapping[str, np.ndarray], imaged: Sequence[int]
) -> Iterator[ShardWriter]:
    """Write a shard to a `partial_path`. After an error nothing is left.

    `shared` holds the arrays that are the same in all episodes, and `imaged` lists the episodes with whole frames.
    """
    try:
        with Sink(path) as sink:
            with h5py.File(sink, "w") as file:
                file.attrs.update(format_version=FORMAT_VERSION, identity=manifest.identity)
                writer = ShardWriter(file, sink, shard, manifest.layout, imaged)
                writer.write(0, shared)
                yield writer
                file.attrs.update(writer.counts)
            sink.check()
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _filters(name: str, shape: tuple[int, ...]) -> dict[str, object]:
    if name not in CHUNKED:
        return {}
    chunks = (1,) * CHUNKED[name] + shape[CHUNKED[name] :]
    return {"chunks": chunks, "shuffle": True, "compression": "gzip", "compression_opts": 1}


def describe_shard(path: Path, shard: Shard) -> Shard:
    """The shard's entry in the manifest, with the details of its file."""
    with h5py.File(path) as contents:
        saturated, unseen = int(contents.attrs["saturated"]), int(contents.attrs["unseen"])
    return replace(shard, bytes=path.stat().st_size, sha256=checksum(path), saturated=saturated, unseen=unseen)


def episodes_in(folder: Path, shard: Shard, identity: str) -> range:
    """What a shard's file really holds of a dataset: nothing if it is missing, unreadable or another dataset's."""
    with suppress(OSError, KeyError), h5py.File(folder / shard.file) as contents:
        if contents.attrs["identity"] == identity:
            return range(int(contents["episode"][0]), int(contents["episode"][-1]) + 1)
    return range(0)

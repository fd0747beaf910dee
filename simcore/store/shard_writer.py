"""Writing one shard."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from simcore.store.chunks import HDF5_FORMAT, compress, record_crcs
from simcore.store.layout import FLAG_ARRAYS
from simcore.store.manifest import COUNTS, naming
from simcore.store.sink import Sink

_FULL_SCALE = 65535
_UNUSUAL_COUNT = 1  # far below any usual offset, and above the 0 of a dead pixel
_CACHE_BYTES = 2**19  # for each array, which has one partly written chunk at a time


class Chunk(NamedTuple):
    """A compressed chunk, and which of the two counts that decide its array's fill value it holds."""

    data: bytes
    holds: frozenset[int]

    @classmethod
    def of(cls, counts: np.ndarray) -> "Chunk":
        watched = (_FULL_SCALE, _UNUSUAL_COUNT) if counts.dtype == np.uint16 else ()
        return cls(compress(counts), frozenset(count for count in watched if (counts == count).any()))


class ShardWriter:
    """An open shard, with all of its arrays made."""

    def __init__(self, file: h5py.File, sink: Sink) -> None:
        self._file, self._sink = file, sink
        self._arrays: dict[str, h5py.Dataset] = {}
        self._holds: dict[str, set[int]] = defaultdict(set)  # by compressed array
        self._counts = dict.fromkeys(COUNTS, 0)

    def _array(self, name: str) -> h5py.Dataset:
        if name not in self._arrays:
            self._arrays[name] = self._file[name]
        return self._arrays[name]

    def write(self, row: int, arrays: Mapping[str, np.ndarray]) -> None:
        for name, values in arrays.items():
            array = self._array(name).id  # h5py's slicing would take a third of a small shard's time
            rows = array.get_space()
            rows.select_hyperslab((row, *[0] * (values.ndim - 1)), values.shape)
            array.write(h5py.h5s.create_simple(values.shape), rows, np.ascontiguousarray(values))
            self._sink.check()
        if "present" in arrays:
            is_unseen = np.isnan(arrays["measured/pixel"][..., 0]).all(axis=3).any(axis=2) & arrays["present"]
            self._counts["empty"] += int(np.count_nonzero(~arrays["present"]))
            self._counts["unseen"] += int(np.count_nonzero(is_unseen))
            for name in FLAG_ARRAYS:
                self._counts[posixpath.basename(name)] += int(np.count_nonzero(arrays[name]))

    def write_chunk(self, name: str, index: tuple[int, ...], chunk: Chunk) -> None:
        array = self._array(name)
        array.id.write_direct_chunk(index + (0,) * (array.ndim - len(index)), chunk.data)
        self._holds[name] |= chunk.holds
        self._sink.check()

    def complete(self) -> None:
        """Add what follows from the arrays: checksums, fill values, each group's episode numbers, and the counts."""
        record_crcs(self._file, (array for name, array in self._arrays.items() if name not in self._holds))
        for name, holds in self._holds.items():
            if _FULL_SCALE in holds:
                # Without a fill value of its own, netCDF takes 65,535 for a missing one.
                unused = _rarest_count(self._array(name)) if _UNUSUAL_COUNT in holds else _UNUSUAL_COUNT
                self._array(name).attrs["_FillValue"] = np.array([unused], np.uint16)
        episodes = self._arrays["episode"][()]
        for group in sorted({posixpath.dirname(name) for name in self._arrays} - {""}):
            self._file[f"{group}/episode"][...] = episodes
        self._file.attrs.update(self._counts, episode_range=[episodes[0], episodes[-1] + 1])


def _rarest_count(array: h5py.Dataset) -> int:
    """A count that the array does not hold or, if it holds all 65,536, the rarest."""
    pixels = np.zeros(_FULL_SCALE + 1, np.int64)
    for chunk in array.iter_chunks():
        pixels += np.bincount(array[chunk].ravel(), minlength=len(pixels))
    return int(pixels[:_FULL_SCALE].argmin())


@contextmanager
def shard_writer(path: Path, blank: bytes) -> Iterator[ShardWriter]:
    """Fill a `blank_shard` at a `partial_path`. After an error nothing is left."""
    try:
        with naming(path), Sink(path) as sink:
            sink.write(blank)
            sink.check()
            with h5py.File(sink, "r+", libver=HDF5_FORMAT, rdcc_nbytes=_CACHE_BYTES) as file:
                writer = ShardWriter(file, sink)
                yield writer
                writer.complete()
            sink.check()
    except BaseException:
        path.unlink(missing_ok=True)
        raise

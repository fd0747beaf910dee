"""Reading a shard's chunks straight from the file, with their checksums.

Opening a shard and its arrays in h5py takes many times as long as reading an item, and its handles survive neither
a fork nor a pickle. So h5py is asked once where each array lies in the file, and it is then read from there.
"""

import io
import math
import os
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from isal import isal_zlib

from simcore.store.access import open_shard, unreadable
from simcore.store.chunks import CRC_ATTRIBUTE, FLETCHER_BYTES, decompress
from simcore.store.layout import CHUNKED
from simcore.store.manifest import Manifest, Shard
from simcore.threads import in_order, thread_count

_READ_ONLY = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class _Uncompressed(NamedTuple):
    """Where an uncompressed array lies. One that simcore 0.1 wrote is a single chunk with no checksum."""

    offsets: list[int]  # of each chunk
    size: int  # bytes of values in a chunk
    crcs: list[int]
    unchecked: bytearray  # 1 for each chunk whose checksum is still to be compared


# For a compressed array, the offset and size of each episode's and object's chunk.
_Place = _Uncompressed | np.ndarray


class RowReader:
    """Reads episodes or objects. It keeps no file open, so threads and processes may share it.

    An uncompressed chunk holds many items, so it is checked for the first of them, and again if its file changes.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder, self._manifest, layout = folder, manifest, manifest.layout
        self._prefix = f"{folder}{os.sep}"
        self._forms = {
            name: (
                layout.shape(name, 1)[spec.per_episode :],
                np.dtype(spec.dtype),
                layout.nbytes(name, 1),
                spec.per_episode,
                spec.per_object,
            )
            for name, spec in layout.arrays.items()
        }
        self._places: dict[str, tuple[tuple[int, ...], dict[str, _Place]]] = {}  # by shard, with its file's version

    def read(self, shard: Shard, row: int, names: Collection[str], place: int | None = None) -> dict[str, np.ndarray]:
        """One episode's arrays. With a `place`, those that have an object dimension give that object alone."""
        path = self._prefix + shard.file
        try:
            file = os.open(path, _READ_ONLY)  # a Python file object would take as long as the rest of a small item
            try:
                places = self._located(shard, file, names)
                return {name: self._item(shard, file, name, places[name], row, place) for name in names}
            finally:
                os.close(file)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from None

    def read_rows(self, shard: Shard, name: str, row: int, out: np.ndarray) -> None:
        """Fill `out` with an array's values from the episode at `row` on. Every chunk that it takes is checked."""
        path = self._prefix + shard.file
        try:
            with io.FileIO(path) as file:
                where = self._located(shard, file.fileno(), [name])[name]
                if isinstance(where, _Uncompressed):
                    self._copy(shard, file, name, where, row * self._forms[name][2], out.data.cast("B"))
                else:
                    _inflate(file.fileno(), where[row : row + len(out)].reshape(-1, 2), out)
        except (OSError, ValueError) as error:
            raise unreadable(path, error) from None

    def _located(self, shard: Shard, file: int, names: Collection[str]) -> dict[str, _Place]:
        status = os.fstat(file)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        known, places = self._places.get(shard.file, ((), {}))
        places = places if known == version else {}
        if not all(map(places.__contains__, names)):
            with open_shard(self._folder, self._manifest, shard) as contents:
                places = places | {name: self._place(contents, shard, name) for name in names if name not in places}
            self._places[shard.file] = version, places
        return places

    def _place(self, contents: h5py.File, shard: Shard, name: str) -> _Place:
        array, layout = h5py.h5d.open(contents.id, name.encode()), self._manifest.layout
        rows = shard.episodes if layout.arrays[name].per_episode else len(self._manifest.imaged_in(shard))
        if array.shape != layout.shape(name, rows):
            raise ValueError(f"{name} has another shape than the manifest lists")
        return _compressed_chunks(array) if name in CHUNKED else _uncompressed_chunks(array, layout.nbytes(name, rows))

    def _item(self, shard: Shard, file: int, name: str, where: _Place, row: int, place: int | None) -> np.ndarray:
        shape, dtype, size, per_episode, per_object = self._forms[name]
        start = row * size
        if per_object and place is not None:
            size, shape = size // shape[0], shape[1:]
            start += place * size
        if not isinstance(where, _Uncompressed):
            values = np.empty(shape, dtype)
            _inflate(file, where[row] if place is None else where[row, place : place + 1], values)
            return values
        if not per_episode:  # it may take several chunks
            values = np.empty(shape, dtype)
            self._copy(shard, io.FileIO(file, closefd=False), name, where, 0, values.data.cast("B"))
            return values
        chunk, start = divmod(start, where.size)
        if where.unchecked[chunk]:
            found = self._whole_chunk(shard, file, name, where, chunk)[start : start + size]
            return np.ndarray(shape, dtype, bytearray(found))
        return np.ndarray(shape, dtype, bytearray(_bytes(file, where.offsets[chunk] + start, size)))

    def _copy(
        self, shard: Shard, file: io.FileIO, name: str, where: _Uncompressed, start: int, out: memoryview
    ) -> None:
        """Fill `out` with an uncompressed array's bytes from `start` on."""
        stored = where.size + FLETCHER_BYTES
        chunk, start = divmod(start, where.size)
        while out:
            size = min(len(out), where.size - start)
            if not where.crcs:
                _read_into(file, where.offsets[chunk] + start, out[:size])
            elif not start and len(out) >= stored:  # the next chunk's values overwrite this one's Fletcher-32
                _read_into(file, where.offsets[chunk], out[:stored])
                self._check(shard, name, where, chunk, out[:stored])
            else:
                out[:size] = self._whole_chunk(shard, file.fileno(), name, where, chunk)[start : start + size]
            out, chunk, start = out[size:], chunk + 1, 0

    def _whole_chunk(self, shard: Shard, file: int, name: str, where: _Uncompressed, chunk: int) -> memoryview:
        stored = memoryview(_bytes(file, where.offsets[chunk], where.size + FLETCHER_BYTES))
        self._check(shard, name, where, chunk, stored)
        return stored

    def _check(self, shard: Shard, name: str, where: _Uncompressed, chunk: int, stored: memoryview) -> None:
        """Refuse a damaged chunk. One that was changed through HDF5 has another CRC too, so HDF5 has the last word."""
        if isal_zlib.crc32(stored) != where.crcs[chunk]:
            with open_shard(self._folder, self._manifest, shard) as contents:
                array = contents[name]
                try:
                    array[chunk * array.chunks[0]]
                except OSError:
                    raise ValueError(f"{name} does not match its checksum") from None
        where.unchecked[chunk] = 0


def read_frames(frames: h5py.Dataset, row: int, indices: np.ndarray, out: np.ndarray) -> None:
    """The images at a view, band and frame each. HDF5 itself would inflate them on one thread, and more slowly."""
    chunks = (frames.id.read_direct_chunk((row, *index, 0, 0))[1] for index in indices.tolist())
    with ThreadPoolExecutor(thread_count()) as pool:
        for _ in in_order(pool, lambda job: decompress(*job), zip(chunks, out, strict=True), 2 * thread_count()):
            pass


def _inflate(file: int, chunks: np.ndarray, out: np.ndarray) -> None:
    for chunk, counts in zip(chunks.tolist(), out.reshape(len(chunks), -1), strict=True):
        decompress(_bytes(file, *chunk), counts)


def _bytes(file: int, offset: int, size: int) -> bytes:
    os.lseek(file, offset, os.SEEK_SET)
    if len(found := os.read(file, size)) != size:
        raise ValueError("it is cut short")
    return found


def _read_into(file: io.FileIO, offset: int, out: memoryview) -> None:
    file.seek(offset)
    while out:  # one call reads at most 2 GB
        if not (size := file.readinto(out)):
            raise ValueError("it is cut short")
        out = out[size:]


def _compressed_chunks(array: h5py.h5d.DatasetID) -> np.ndarray:
    chunks = np.zeros((*array.shape[:2], 2), np.int64)

    def note(chunk: h5py.h5d.StoreInfo) -> None:
        chunks[chunk.chunk_offset[:2]] = chunk.byte_offset, chunk.size

    array.chunk_iter(note)
    return chunks


def _uncompressed_chunks(array: h5py.h5d.DatasetID, nbytes: int) -> _Uncompressed:
    if (offset := array.get_offset()) is not None:
        return _Uncompressed([offset], nbytes, [], bytearray(1))
    chunks: list[h5py.h5d.StoreInfo] = []
    array.chunk_iter(chunks.append)
    attribute = h5py.h5a.open(array, CRC_ATTRIBUTE.encode())
    crcs = np.empty(attribute.shape, np.uint32)
    attribute.read(crcs)
    if not chunks or not len(chunks) == len(crcs) == math.ceil(nbytes / (size := chunks[0].size - FLETCHER_BYTES)):
        raise ValueError("an array was not written whole")
    offsets = [chunk.byte_offset for chunk in sorted(chunks)]
    return _Uncompressed(offsets, size, crcs.tolist(), bytearray([1] * len(chunks)))

"""How arrays are cut into chunks, and how a chunk is compressed and checked.

HDF5 checks every chunk that it reads: a compressed one by deflate's Adler-32, and any other by its Fletcher-32 filter.
That filter makes reading four times slower, so each array that has it also lists the CRC-32 of its stored chunks,
which simcore's own reader checks more than ten times as fast.
"""

import math
from collections.abc import Iterable
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib

from simcore.store.layout import CHUNKED

HDF5_FORMAT = ("v110", "v110")  # the first whose headers and chunk indices all have checksums
CRC_ATTRIBUTE = "chunk_crc32"
FLETCHER_BYTES = 4  # at the end of an uncompressed chunk
_CHUNK_BYTES = 2**17


def chunk_options(name: str, shape: tuple[int, ...], dtype: str | np.dtype) -> dict[str, Any]:
    """The arguments for `create_dataset`. An uncompressed chunk holds whole rows of the first dimension."""
    if name in CHUNKED:
        chunks = (1,) * CHUNKED[name] + shape[CHUNKED[name] :]
        return {"chunks": chunks, "shuffle": True, "compression": "gzip", "compression_opts": 1}
    most_rows = max(1, _CHUNK_BYTES // (math.prod(shape[1:]) * np.dtype(dtype).itemsize))
    count = math.ceil(shape[0] / most_rows)  # even chunks leave the least padding in the last
    return {"chunks": (math.ceil(shape[0] / count), *shape[1:]), "fletcher32": True}


def reserve_crcs(array: h5py.Dataset) -> None:
    """Give an uncompressed array the attribute that `record_crcs` fills."""
    array.attrs[CRC_ATTRIBUTE] = np.zeros(math.ceil(len(array) / array.chunks[0]), np.uint32)


def record_crcs(file: h5py.File, arrays: Iterable[h5py.Dataset]) -> None:
    """Note the CRC-32 of each stored chunk of some uncompressed arrays, once they are written."""
    file.flush()  # a direct read of a chunk that is still only in HDF5's cache can crash the process
    for array in arrays:
        rows, *others = array.chunks
        starts = ((row, *[0] * len(others)) for row in range(0, array.id.shape[0], rows))
        crcs = [isal_zlib.crc32(array.id.read_direct_chunk(start)[1]) for start in starts]
        h5py.h5a.open(array.id, CRC_ATTRIBUTE.encode()).write(np.array(crcs, np.uint32))


def compress(counts: np.ndarray) -> bytes:
    """One chunk of uint16 or bool as HDF5's shuffle and deflate filters store it.

    HDF5 itself would do that on one thread, with a zlib that is several times slower.
    """
    if counts.itemsize == 1:
        return isal_zlib.compress(counts.tobytes(), 1)
    planes = np.empty((2, counts.size), np.uint8)
    planes[0] = counts.ravel()
    np.right_shift(counts.ravel(), 8, out=planes[1], casting="unsafe")
    return isal_zlib.compress(planes.data, 1)


def decompress(chunk: bytes, out: np.ndarray) -> None:
    """Fill `out` with what `compress` was given. A damaged chunk raises ValueError."""
    try:
        planes = np.frombuffer(isal_zlib.decompress(chunk), np.uint8).reshape(out.itemsize, *out.shape)
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError(f"a compressed chunk is damaged ({error})") from None
    if len(planes) == 1:
        out[:] = planes[0]
    else:
        np.left_shift(planes[1], 8, out=out, dtype=np.uint16)
        out |= planes[0]

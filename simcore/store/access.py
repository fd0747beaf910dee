"""Opening a shard in h5py, and refusing one that is not what the manifest lists."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from simcore.errors import DatasetError
from simcore.store.manifest import Manifest, Shard

REMEDY = "Run the same `simcore generate` command again to remake it."
# What h5py raises for a file that is missing or damaged.
UNREADABLE = (OSError, KeyError, RuntimeError, ValueError, TypeError, OverflowError)


def shard_path(folder: Path, shard: Shard) -> Path:
    """The path of a shard. One that is missing, or not of its recorded size, is refused."""
    path = folder / shard.file
    if not path.is_file():
        raise DatasetError(f"{path} is missing. {REMEDY}")
    if (size := path.stat().st_size) != shard.bytes:
        raise DatasetError(f"{path} has {size:,} bytes instead of {shard.bytes:,}. {REMEDY}")
    return path


def unreadable(path: Path | str, error: Exception) -> DatasetError:
    """The error for a failed read. A refusal by the system, as for want of permission, is no fault of the shard."""
    if isinstance(error, FileNotFoundError):
        return DatasetError(f"{path} is missing. {REMEDY}")
    if isinstance(error, OSError) and error.errno:
        return DatasetError(f"{path} cannot be read: {error.strerror}.")
    return DatasetError(f"{path} is damaged: {error}. {REMEDY}")


@contextmanager
def open_hdf5(path: Path) -> Iterator[h5py.File]:
    """Open a file for reading, without a lock and whatever else has it open.

    Given a name, HDF5 takes a lock, which many shared file systems lack. Told to take none, it refuses a file that
    this process has open elsewhere, as in xarray. Given a Python file, it does neither.
    """
    with path.open("rb", buffering=0) as raw, h5py.File(raw, "r") as file:
        yield file


def identity_of(file: h5py.File) -> str:
    """The digest by which `Manifest.owns` knows an open shard."""
    digest = np.empty((), h5py.string_dtype())
    h5py.h5a.open(file.id, b"identity").read(digest)  # here and below, h5py's high level doubles the time to open
    return digest.item().decode()


def episodes_of(file: h5py.File) -> range:
    """The episodes that an open shard holds."""
    if not h5py.h5a.exists(file.id, b"episode_range"):  # simcore 0.1 wrote none
        return range(file["episode"][0], file["episode"][-1] + 1)
    ends = np.empty(2, np.int64)
    h5py.h5a.open(file.id, b"episode_range").read(ends)
    return range(*ends.tolist())


@contextmanager
def open_shard(folder: Path, manifest: Manifest, shard: Shard) -> Iterator[h5py.File]:
    path = shard_path(folder, shard)
    try:
        with open_hdf5(path) as file:
            if not manifest.owns(identity_of(file)) or episodes_of(file) != shard.numbers:
                raise DatasetError(
                    f"{path} holds other episodes or classes than the manifest lists. "
                    f"Run `simcore verify {folder}`, which says which of the two is altered and how to mend it."
                )
            yield file
    except UNREADABLE as error:
        raise unreadable(path, error) from None

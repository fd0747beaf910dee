"""What a shard's file says of itself: its episodes, its counts, and its copy of the manifest."""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from simcore.store.access import UNREADABLE, episodes_of, identity_of, open_hdf5
from simcore.store.manifest import COUNTS, PARTIAL, Manifest, Shard, checksum, manifest_text, parse_manifest

SHARD_NAME = re.compile(r"shard-(\d{5})\.h5")
_COPY = "manifest"  # the group whose attributes hold it


def partial_path(folder: Path, name: str) -> Path:
    """A name of its own for each attempt, since a worker that was given up for lost may still be writing."""
    return folder / f"{name}.{secrets.token_hex(8)}{PARTIAL}"


def shard_files(folder: Path) -> list[Path]:
    """The files that are named as shards, in order, whether or not a manifest lists them."""
    return sorted(path for path in folder.glob("shard-*.h5") if SHARD_NAME.fullmatch(path.name))


def embed_manifest(file: h5py.File, manifest: Manifest) -> None:
    """Give a shard all of the manifest but its list of shards, so that a lost manifest can be rebuilt."""
    text = manifest_text(replace(manifest, complete=False, shards=[]), indent=None).encode()
    file.create_group(_COPY).attrs.update(json=np.bytes_(text), sha256=np.bytes_(hashlib.sha256(text).hexdigest()))


def embedded_manifest(file: h5py.File) -> Manifest | None:
    """The manifest of the run that wrote a shard, without its shards. Those of simcore 0.1 have none."""
    if _COPY not in file:
        return None
    attributes = file[_COPY].attrs
    text = bytes(attributes["json"])
    if hashlib.sha256(text).hexdigest().encode() != attributes["sha256"]:
        raise ValueError("its copy of the manifest does not match its checksum")
    return parse_manifest(text, Path())


def counts_of(file: h5py.File) -> dict[str, Any]:
    """A shard's counts, as its entry in the manifest has them."""
    return {name: int(file.attrs[name]) if name in file.attrs else None for name in COUNTS}


def describe_shard(path: Path, shard: Shard) -> Shard:
    """The shard's entry in the manifest, with the details of its file."""
    with open_hdf5(path) as file:
        counts, copy = counts_of(file), embedded_manifest(file)
    libraries = copy.libraries if copy else None
    return replace(shard, bytes=path.stat().st_size, sha256=checksum(path), libraries=libraries, **counts)


def episodes_in(path: Path, manifest: Manifest) -> range:
    """What a file really holds of a dataset: nothing if it is missing, unreadable or another dataset's."""
    with suppress(*UNREADABLE), open_hdf5(path) as file:
        if manifest.owns(identity_of(file)):
            return episodes_of(file)
    return range(0)


def is_described(file: h5py.File, manifest: Manifest, shard: Shard) -> bool:
    """Whether a manifest and its entry say of a shard what the shard says of itself."""
    if not manifest.owns(identity_of(file)) or episodes_of(file) != shard.numbers:
        return False
    if replace(shard, **counts_of(file)) != shard:
        return False
    if copy := embedded_manifest(file):
        fields = ("signature", "layout", "simulation_version", "device", "tiles")
        return all(getattr(copy, field) == getattr(manifest, field) for field in fields)
    layout = manifest.layout
    shapes = layout.shapes_in_shard(shard.episodes, len(manifest.imaged_in(shard)), shard.first_episode == 0)
    listed = {name: (shape, layout.arrays[name].dtype, layout.arrays[name].units) for name, shape in shapes.items()}
    stored = {name: (array.shape, array.dtype.name, array.attrs["units"]) for name, array in _arrays(file).items()}
    return listed == {name: form for name, form in stored.items() if name in listed or not file[name].is_scale}


def passes_own_checksums(file: h5py.File, manifest: Manifest) -> bool:
    """Whether all of a shard can be read, for one whose SHA-256 is lost. Damage to an array raises instead."""
    layout, arrays = manifest.layout, _arrays(file)
    for name, array in arrays.items():
        for chunk in array.iter_chunks() if array.chunks else ():
            array[chunk]
        # HDF5 keeps text where it has no checksum.
        if array.attrs["units"] != (layout.arrays[name].units if name in layout.arrays else "1"):
            return False
        if array.dtype.kind == "O" and list(array.asstr()) != layout.labels[name.rpartition("/")[2]]:
            return False
    return True


def _arrays(file: h5py.File) -> dict[str, h5py.Dataset]:
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)
    return {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}

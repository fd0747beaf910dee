"""`verify`: every shard against the manifest's checksum, and the manifest against what the shards say of themselves."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from simcore.store.access import UNREADABLE, open_hdf5
from simcore.store.journal import noted_checksums
from simcore.store.manifest import MANIFEST, Manifest, Shard, checksum, copy_name, read_manifest
from simcore.store.reader import Dataset, DatasetSource
from simcore.store.shards import episodes_in, is_described, passes_own_checksums, shard_files
from simcore.threads import Progress, in_order, no_progress, thread_count


class Verdict(NamedTuple):
    """True if the dataset is finished and whole."""

    complete: bool
    shards: int
    faults: dict[str, str]  # by file: missing, cut, altered or unreadable

    def __bool__(self) -> bool:
        return self.complete and not self.faults


def verify(folder: DatasetSource, progress: Progress = no_progress) -> Verdict:
    """Read every byte of a dataset. `generate` remakes the shards found at fault, and `repair` the manifest."""
    root = folder.folder if isinstance(folder, Dataset) else Path(folder).expanduser()
    manifest, faults = read_manifest(root), {}
    if not (manifest.lists_every_episode and manifest.follows_recipe) or _leaves_out_shards(root, manifest):
        faults[MANIFEST] = "altered"
    noted = noted_checksums(root)

    def check(shard: Shard) -> dict[str, str]:
        return _faults(root / shard.file, manifest, shard, noted.get(shard.file, set()))

    with ThreadPoolExecutor(thread_count()) as pool:
        for done, found in enumerate(in_order(pool, check, manifest.shards, thread_count()), 1):
            faults |= found
            progress("shards", done, len(manifest.shards))
    for name in manifest.meshes:
        if not (root / name).is_file() or copy_name(root / name) != name:
            faults[name] = "altered" if (root / name).is_file() else "missing"
    return Verdict(manifest.complete, len(manifest.shards), faults)


def _leaves_out_shards(folder: Path, manifest: Manifest) -> bool:
    """Whether the folder has shards of the dataset that are neither listed nor part of an unfinished extension."""
    known = {shard.file for shard in manifest.shards} | noted_checksums(folder).keys()
    return any(episodes_in(path, manifest) for path in shard_files(folder) if path.name not in known)


def _faults(path: Path, manifest: Manifest, shard: Shard, noted: set[str]) -> dict[str, str]:
    """The file at fault, if any. A shard that matches its checksum is sound, so any disagreement is the manifest's."""
    try:
        size, sha256 = path.stat().st_size, checksum(path)
    except FileNotFoundError:
        return {shard.file: "missing"}
    except OSError:
        return {shard.file: "unreadable"}
    if shard.sha256 and sha256 != shard.sha256:
        return {shard.file: "cut" if size < (shard.bytes or 0) else "altered"}
    try:
        with open_hdf5(path) as file:
            if shard.sha256:
                return {} if size == shard.bytes and is_described(file, manifest, shard) else {MANIFEST: "altered"}
            # An unfinished dataset's manifest has no checksums yet for its new shards.
            is_intact = sha256 in noted if noted else passes_own_checksums(file, manifest)
    except UNREADABLE:
        is_intact = False
    return {} if is_intact else {shard.file: "altered"}

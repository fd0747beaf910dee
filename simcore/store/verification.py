"""`verify`: every shard against the manifest's checksum."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from simcore.store.manifest import Shard, checksum, copy_name, read_manifest
from simcore.store.reader import Dataset, DatasetSource
from simcore.threads import Progress, in_order, no_progress, thread_count


class Verdict(NamedTuple):
    """True if the dataset is finished and whole."""

    complete: bool
    shards: int
    faults: dict[str, str]  # by file: missing, cut, altered or unreadable

    def __bool__(self) -> bool:
        return self.complete and not self.faults


def verify(folder: DatasetSource, progress: Progress = no_progress) -> Verdict:
    """Read every byte of a dataset. `generate` remakes the shards that this finds at fault."""
    root = folder.folder if isinstance(folder, Dataset) else Path(folder).expanduser()
    manifest, faults = read_manifest(root), {}
    with ThreadPoolExecutor(thread_count()) as pool:
        found = in_order(pool, lambda shard: _fault(root / shard.file, shard), manifest.shards, thread_count())
        for done, (shard, fault) in enumerate(zip(manifest.shards, found, strict=True), 1):
            if fault:
                faults[shard.file] = fault
            progress("shards", done, len(manifest.shards))
    for name in manifest.meshes:
        if not (root / name).is_file() or copy_name(root / name) != name:
            faults[name] = "altered" if (root / name).is_file() else "missing"
    return Verdict(manifest.complete, len(manifest.shards), faults)


def _fault(path: Path, shard: Shard) -> str | None:
    """An unfinished dataset has no sizes or checksums yet for its new shards."""
    try:
        if path.stat().st_size < (shard.bytes or 0):
            return "cut"
        return "altered" if shard.sha256 and checksum(path) != shard.sha256 else None
    except FileNotFoundError:
        return "missing"
    except OSError:
        return "unreadable"

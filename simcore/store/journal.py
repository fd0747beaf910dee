"""The checksums of shards that a run has made and the manifest does not list yet."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from simcore.store.manifest import PARTIAL, Shard, naming

JOURNAL = "checksums" + PARTIAL


def note_checksum(folder: Path, shard: Shard) -> None:
    with naming(folder / JOURNAL), (folder / JOURNAL).open("a", encoding="ascii") as journal:
        journal.write(f"\n{shard.sha256}  {shard.file}")


def noted_checksums(folder: Path) -> dict[str, set[str]]:
    """The checksums by file. A shard that was made more than once has several."""
    checksums = defaultdict(set)
    with suppress(FileNotFoundError):
        for line in (folder / JOURNAL).read_text(encoding="ascii", errors="replace").splitlines():
            sha256, _, file = line.partition("  ")
            checksums[file].add(sha256)
    return checksums

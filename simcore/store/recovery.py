"""Finding out from the shards themselves what a folder holds, and which of them are whole."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from simcore.errors import DatasetError, ManifestError
from simcore.store.access import UNREADABLE, episodes_of, open_hdf5
from simcore.store.journal import noted_checksums
from simcore.store.manifest import Manifest, Shard, read_manifest, shard_name
from simcore.store.shards import describe_shard, embedded_manifest, is_described, passes_own_checksums, shard_files
from simcore.threads import thread_count


def manifest_from_shards(folder: Path) -> Manifest | None:
    """An unfinished manifest of the folder's shards, or None if none carries a copy. It reads no array.

    The entries of the shards that were found have their `bytes`. The others share the episodes between those evenly.
    """
    files, found = shard_files(folder), {}
    first = last = None
    for path in files:
        with suppress(*UNREADABLE, ManifestError), open_hdf5(path) as file:
            if copy := embedded_manifest(file):
                numbers = episodes_of(file)
                found[path.name] = Shard(path.name, numbers.start, len(numbers), path.stat().st_size)
                first, last = first or copy, copy
                if copy.signature != first.signature:
                    raise DatasetError(
                        f"{folder} has no sound manifest, and {min(found)} and {path.name} are of different datasets. "
                        "Move out the shards that do not belong there."
                    )
    if first is None or last is None:
        return None

    shards: list[Shard] = []
    for number in range(int(max(found)[6:-3]) + 1):
        if shard := found.get(shard_name(number)):
            shards += _between(folder, shards, number, shard.first_episode)
            shards.append(shard)
    later = sum(path.name > shards[-1].file for path in files)
    count = max(last.recipe["episodes"], shards[-1].numbers.stop + later)
    if count > shards[-1].numbers.stop:
        shards += _between(folder, shards, len(shards) + max(later, 1), count)
    return replace(first, recipe=first.recipe | {"episodes": count}, shards=shards)


def _between(folder: Path, before: list[Shard], number: int, episode: int) -> list[Shard]:
    """Entries for the files after `before`, up to shard `number`, which starts at `episode`."""
    start, files = before[-1].numbers.stop if before else 0, number - len(before)
    if episode - start < files or (not files and episode != start):
        raise DatasetError(
            f"{folder} has no sound manifest, and the episodes of {shard_name(number)} do not follow those before it. "
            "Give renamed shards their own names again, or move them out."
        )
    ends = [start + (episode - start) * index // max(files, 1) for index in range(files + 1)]
    return [Shard(shard_name(n), first, stop - first) for n, (first, stop) in enumerate(pairwise(ends), len(before))]


def with_whole_shards(folder: Path, planned: Manifest) -> Manifest:
    """The plan, with the details of each shard that is on disk as it was written. The others have no details.

    A shard must match the SHA-256 in the manifest or the journal. If neither has one, it must pass its own checksums.
    """
    recorded = noted_checksums(folder)
    with suppress(ManifestError):
        for shard in read_manifest(folder).shards:
            if shard.sha256:
                recorded.setdefault(shard.file, set()).add(shard.sha256)

    def examined(shard: Shard) -> Shard:
        path = folder / shard.file
        with suppress(*UNREADABLE, ManifestError):
            found, checksums = describe_shard(path, shard), recorded.get(shard.file)
            with open_hdf5(path) as file:
                if checksums:
                    is_intact = found.sha256 in checksums
                else:  # a shard without a copy of the manifest has no checksums of its own either
                    is_intact = embedded_manifest(file) is not None and passes_own_checksums(file, planned)
                if is_intact and is_described(file, planned, found):
                    return found
        return Shard(shard.file, shard.first_episode, shard.episodes)

    with ThreadPoolExecutor(thread_count()) as pool:
        return replace(planned, shards=list(pool.map(examined, planned.shards)))

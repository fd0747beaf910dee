"""Taking a folder for a dataset without harming what is already in it."""

import json
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simcore.errors import DatasetError
from simcore.store.manifest import MANIFEST, PARTIAL, Manifest, Shard, commit, copy_name, read_manifest, write_manifest
from simcore.store.shards import describe_shard, episodes_in, partial_path
from simcore.threads import thread_count

_LOCK = ".simcore.lock"
_JOURNAL = "checksums" + PARTIAL


@contextmanager
def claim(folder: Path, planned: Manifest) -> Iterator[Manifest]:
    """Hold the folder for one writer. Yields the plan, with the details of each shard that is already whole.

    Call `check_folder` first, so that no lock file appears in somebody else's folder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise DatasetError(f"Another process is writing {folder}. Wait for it, or choose another folder.") from None
    try:
        earlier = check_folder(folder, planned)
        checksums = {shard.sha256 for shard in earlier.shards if shard.sha256} if earlier else set()
        with suppress(FileNotFoundError):
            checksums.update((folder / _JOURNAL).read_text(encoding="ascii", errors="replace").split())
        _sweep(folder)
        with ThreadPoolExecutor(thread_count()) as pool:
            shards = list(pool.map(lambda shard: _kept(folder, shard, checksums, planned.identity), planned.shards))
        try:
            yield replace(planned, shards=shards)
        finally:
            _sweep(folder)
    finally:
        lock.release()
        with suppress(OSError):
            (folder / _LOCK).unlink()


def _sweep(folder: Path) -> None:
    for path in folder.glob(f"shard-*{PARTIAL}"):
        path.unlink(missing_ok=True)


def check_folder(folder: Path, planned: Manifest) -> Manifest | None:
    """The manifest of the same dataset, or None for a new or empty folder. Anything else is refused."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise DatasetError(f"{folder} is a file. Name a new or empty folder.")
    names = {path.name for path in folder.iterdir()} - {_LOCK, MANIFEST + PARTIAL}
    if not names:
        return None
    if MANIFEST not in names:
        raise DatasetError(f"{folder} holds other files, such as {min(names)}. Name a new or empty folder.")

    earlier = read_manifest(folder)
    if key := _first_difference(earlier.recipe | {"episodes": 0}, planned.recipe | {"episodes": 0}):
        key += " or its contents" * key.endswith(".file")
        raise DatasetError(f"{folder} holds another dataset, whose recipe differs in {key}. Choose another folder.")
    if (count := _episodes_held(folder, earlier)) > planned.recipe["episodes"]:
        raise DatasetError(f"{folder} holds {count} episodes. Set episodes to {count} or more, or use another folder.")
    check_same_results(folder, earlier, planned, "this run", "Choose another folder.")
    return earlier


def check_same_results(folder: Path, manifest: Manifest, own: Manifest, writer: str, remedy: str) -> None:
    """Refuse a writer whose bits could differ from those of the manifest's."""
    for field in ("simulation_version", "device", "tiles"):
        if (old := getattr(manifest, field)) != (new := getattr(own, field)):
            raise DatasetError(
                f"{folder} was begun with {field} {old}, and {writer} has {new}, "
                f"so their results could differ. {remedy}"
            )


def _episodes_held(folder: Path, manifest: Manifest) -> int:
    """An unfinished dataset may be finished with fewer episodes than planned, as long as no whole shard is lost."""
    if manifest.complete:
        return manifest.recipe["episodes"]
    held = (episodes_in(folder, shard, manifest.identity) for shard in reversed(manifest.shards))
    return next((numbers.stop for numbers in held if numbers), 0)


def _first_difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    """A dotted key, or nothing. Order counts, because it numbers the classes, scenes and bands."""
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if json.dumps(before) != json.dumps(after):
            inner = _first_difference(before, after) if isinstance(before, dict) and isinstance(after, dict) else ""
            return f"{name}.{inner}" if inner else name
    return ""


def _kept(folder: Path, planned: Shard, checksums: set[str], identity: str) -> Shard:
    """The shard on disk if it holds the planned episodes and is as it was written; otherwise the plan to make it."""
    with suppress(OSError, KeyError):  # missing or unreadable
        found = describe_shard(folder / planned.file, planned)
        if found.sha256 in checksums and episodes_in(folder, planned, identity) == planned.numbers:
            return found
    return planned


def keep_copies(folder: Path, meshes: list[str]) -> None:
    for mesh in meshes:
        copy = folder / copy_name(mesh)
        if not copy.exists() or copy_name(copy) != copy.name:
            commit(shutil.copyfile(mesh, partial_path(folder, "shard-mesh")), copy)


def install(folder: Path, partial: str, shard: Shard) -> None:
    """Give a whole shard its name. Until the manifest has its checksum, the journal does."""
    with (folder / _JOURNAL).open("a", encoding="ascii") as journal:
        journal.write(f"\n{shard.sha256}")
    (folder / partial).replace(folder / shard.file)


def finish(folder: Path, manifest: Manifest) -> None:
    write_manifest(folder, replace(manifest, complete=True))
    (folder / _JOURNAL).unlink(missing_ok=True)


def still_to_make(folder: Path, planned: Manifest, earlier: Manifest | None) -> list[Shard]:
    """The shards that are plainly not there yet, without reading any."""
    before = {(shard.file, shard.episodes): shard.bytes or 0 for shard in earlier.shards} if earlier else {}

    def is_there(shard: Shard) -> bool:
        path, size = folder / shard.file, before.get((shard.file, shard.episodes))
        return size is not None and path.exists() and path.stat().st_size >= size

    return [shard for shard in planned.shards if not is_there(shard)]

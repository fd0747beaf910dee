"""Taking a folder for a dataset without harming what is already in it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from simcore.errors import DatasetError, ManifestError
from simcore.store.journal import JOURNAL, note_checksum
from simcore.store.locking import names_in, sole_writer
from simcore.store.manifest import (
    MANIFEST,
    PARTIAL,
    Manifest,
    Shard,
    commit,
    copy_name,
    naming,
    read_manifest,
    write_manifest,
)
from simcore.store.recovery import manifest_from_shards
from simcore.store.shards import episodes_in, partial_path, shard_files


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold the folder for one writer, and clear it of partial shards before and after.

    Call `check_folder` first, so that no lock file appears in somebody else's folder, and again inside.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with sole_writer(folder):
        _sweep(folder)
        try:
            yield
        finally:
            _sweep(folder)


def _sweep(folder: Path) -> None:
    for path in [*folder.glob(f"shard-*{PARTIAL}"), *folder.glob(f"mesh-*{PARTIAL}")]:
        path.unlink(missing_ok=True)


def check_folder(folder: Path, planned: Manifest) -> Manifest | None:
    """The manifest of the same dataset, or None for a new or empty folder. Anything else is refused."""
    if not folder.exists():
        return None
    if not folder.is_dir():
        raise DatasetError(f"{folder} is a file. Name a new or empty folder.")
    if not (names := names_in(folder) - {MANIFEST + PARTIAL}):
        return None
    if (earlier := _sound_manifest(folder) or manifest_from_shards(folder)) is None:
        raise DatasetError(f"{folder} holds other files, such as {min(names)}. Name a new or empty folder.")
    if earlier.simulation_version != planned.simulation_version:  # before the recipes, whose defaults may differ too
        raise DatasetError(
            f"{folder} has simulation_version {earlier.simulation_version} and this simcore has "
            f"{planned.simulation_version}, so it cannot resume, mend or extend that dataset. Use simcore "
            f"{earlier.libraries['simcore']}, which wrote it, or generate it again in another folder."
        )
    if key := _first_difference(earlier.recipe | {"episodes": 0}, planned.recipe | {"episodes": 0}):
        key += " or its contents" * key.endswith(".file")
        raise DatasetError(f"{folder} holds another dataset, whose recipe differs in {key}. Choose another folder.")
    is_as_finished = earlier.complete and earlier.recipe["episodes"] == planned.recipe["episodes"]
    if not is_as_finished and (count := _episodes_held(folder, earlier)) > planned.recipe["episodes"]:
        raise DatasetError(f"{folder} holds {count} episodes. Set episodes to {count} or more, or use another folder.")
    check_same_results(folder, earlier, planned, "this run", "Choose another folder.")
    return earlier


def _sound_manifest(folder: Path) -> Manifest | None:
    try:
        manifest = read_manifest(folder)
    except ManifestError:
        return None
    return manifest if manifest.lists_every_episode else None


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
    held = (episodes_in(path, manifest) for path in reversed(shard_files(folder)))
    on_disk = next((numbers.stop for numbers in held if numbers), 0)
    return max([on_disk, *(shard.numbers.stop for shard in manifest.shards if shard.bytes)])


def _first_difference(old: dict[str, Any], new: dict[str, Any]) -> str:
    """A dotted key, or nothing. Order counts, because it numbers the classes, scenes and bands."""
    for name in old | new:
        before, after = old.get(name), new.get(name)
        if json.dumps(before) != json.dumps(after):
            inner = _first_difference(before, after) if isinstance(before, dict) and isinstance(after, dict) else ""
            return f"{name}.{inner}" if inner else name
    return ""


def keep_copies(folder: Path, meshes: list[str]) -> None:
    for mesh in meshes:
        copy = folder / copy_name(mesh)
        if not copy.exists() or copy_name(copy) != copy.name:
            partial = partial_path(folder, copy.name)
            with Path(mesh).open("rb") as source, naming(partial), partial.open("wb") as target:
                shutil.copyfileobj(source, target)
            commit(partial, copy)


def install(folder: Path, partial: str, shard: Shard) -> None:
    """Give a whole shard its name. Until the manifest has its checksum, the journal does."""
    note_checksum(folder, shard)
    (folder / partial).replace(folder / shard.file)


def finish(folder: Path, manifest: Manifest) -> None:
    """Write the manifest as complete. The journal stays only for the shards of an extension that may be resumed."""
    write_manifest(folder, replace(manifest, complete=True))
    if {path.name for path in shard_files(folder)} <= {shard.file for shard in manifest.shards}:
        (folder / JOURNAL).unlink(missing_ok=True)


def still_to_make(folder: Path, planned: Manifest, earlier: Manifest | None) -> list[Shard]:
    """The shards that are plainly not there yet, without reading any."""
    sizes = {shard.file: shard.bytes or 0 for shard in earlier.shards} if earlier else {}

    def is_there(shard: Shard) -> bool:
        path = folder / shard.file
        return path.exists() and path.stat().st_size >= sizes.get(shard.file, 0)

    return [shard for shard in planned.shards if not is_there(shard)]

"""`repair`: rebuilding a lost or altered manifest from the shards."""

from dataclasses import replace
from pathlib import Path

from simcore.errors import DatasetError, ManifestError
from simcore.store.folder import finish
from simcore.store.locking import sole_writer
from simcore.store.manifest import MANIFEST, read_manifest, shard_name, write_manifest
from simcore.store.recovery import manifest_from_shards, with_whole_shards
from simcore.store.shards import shard_files
from simcore.store.verification import Verdict, verify
from simcore.threads import Progress, no_progress


def repair(folder: str | Path, progress: Progress = no_progress) -> Verdict:
    """Rebuild a dataset's manifest if it is lost, damaged or altered, and return what `verify` then finds.

    It needs no recipe, simulates nothing, and changes no shard.
    """
    folder = Path(folder).expanduser()
    earlier = None
    try:
        if MANIFEST not in (verdict := verify(folder, progress)).faults:
            return verdict
        earlier = read_manifest(folder)
    except ManifestError:
        if not shard_files(folder):
            raise
    with sole_writer(folder):
        if (rebuilt := manifest_from_shards(folder)) is None:
            raise DatasetError(
                f"No shard in {folder} has a copy of the manifest: they are damaged, or simcore 0.1 wrote them. "
                f"Restore {MANIFEST} from a backup."
            )
        # A damaged shard keeps its old entry, if it has one, so that the rest of the dataset stays readable.
        listed = {(shard.file, shard.numbers): shard for shard in earlier.shards} if earlier else {}
        shards = with_whole_shards(folder, rebuilt).shards
        shards = [shard if shard.sha256 else listed.get((shard.file, shard.numbers), shard) for shard in shards]
        # So do the last shards of an extension, whose loss the others cannot show.
        for shard in earlier.shards[len(shards) :] if earlier else ():
            if shard.sha256 and (shard.file, shard.first_episode) == (shard_name(len(shards)), shards[-1].numbers.stop):
                shards.append(shard)
        rebuilt = replace(rebuilt, recipe=rebuilt.recipe | {"episodes": shards[-1].numbers.stop})
        if all(shard.sha256 for shard in shards):
            finish(folder, replace(rebuilt, shards=shards))
        elif earlier and earlier.complete and earlier.lists_every_episode:  # it can be read, and must stay so
            count = rebuilt.recipe["episodes"]
            raise DatasetError(
                f"{folder} also holds part of an extension to {count:,} episodes. Run `simcore generate` with that "
                f"many, or move out the shards after {earlier.shards[-1].file}."
            )
        else:
            write_manifest(folder, replace(rebuilt, shards=shards))
    return verify(folder, progress)

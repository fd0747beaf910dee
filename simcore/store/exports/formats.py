"""`export`: checks a request, and hands it to its format."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from simcore.errors import DatasetError, SimcoreError, suggest
from simcore.store.exports.request import Request
from simcore.store.kinds import Kind
from simcore.store.outputs import new_folder, replacing
from simcore.store.reader import DatasetSource, as_dataset
from simcore.store.room import check_disk
from simcore.threads import Progress, no_progress

# Each module has `expected_bytes(request)` and `write(request, path)`.
FORMATS = {"npz": "npz", "ts": "time_series", "csv": "light_curves", "fits": "fits", "coco": "coco"}
_FILE_KINDS = {"npz": Kind.ARRAYS, "ts": Kind.SERIES, "csv": Kind.CURVES}  # the others write a folder of frames


def export(
    dataset: DatasetSource,
    format: str,  # noqa: A002
    path: str | Path,
    truth: bool = False,
    episodes: Iterable[int] | None = None,
    progress: Progress = no_progress,
    bits: int | None = None,
) -> int:
    """Write a dataset for other tools, and return how many episodes it holds. Series are measured unless `truth`.

    `fits` and `coco` take the episodes that have whole frames; given `episodes`, they render what is not stored.
    `coco` stretches its frames to 8 bits, as detectors' loaders need, and keeps their counts with `bits=16`.
    """
    data, kind = as_dataset(dataset), format.strip().lower()
    if kind not in FORMATS:
        raise SimcoreError(f"{format} is not a format. {suggest(format, FORMATS)}")
    if bits is not None and (kind != "coco" or bits not in (8, 16)):
        raise SimcoreError(f"bits is 8 or 16, and is for coco alone. It cannot be {bits!r} for {kind}.")
    if kind not in _FILE_KINDS and episodes is None:
        if not data.manifest.imaged_episodes:
            raise DatasetError(
                f"{data.folder} stores no whole frames. Choose episodes to render, as in --episodes 0:1."
            )
        episodes = range(data.manifest.imaged_episodes)
    request = Request(data, data.episode_numbers(episodes), truth, bits or 8, progress)
    writer = import_module(f"simcore.store.exports.{FORMATS[kind]}")
    check_disk(Path(path).expanduser(), writer.expected_bytes(request), "Choose fewer episodes, or another disk.")
    with replacing(path, kind=_FILE_KINDS[kind]) if kind in _FILE_KINDS else new_folder(path) as partial:
        writer.write(request, partial)
    return len(request.episodes)

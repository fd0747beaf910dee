"""`export`: checks a request, and hands it to its format."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from simcore.errors import DatasetError, SimcoreError, suggest
from simcore.store.exports.request import Request
from simcore.store.outputs import new_folder, replacing
from simcore.store.reader import DatasetSource, as_dataset
from simcore.store.room import check_disk
from simcore.threads import Progress, no_progress

# Each module has `expected_bytes(request)` and `write(request, path)`.
FORMATS = {"npz": "npz", "ts": "time_series", "csv": "light_curves", "fits": "fits", "coco": "coco"}
_OF_FRAMES = ("fits", "coco")  # these write a folder


def export(
    dataset: DatasetSource,
    format: str,  # noqa: A002
    path: str | Path,
    truth: bool = False,
    episodes: Iterable[int] | None = None,
    progress: Progress = no_progress,
) -> int:
    """Write a dataset for other tools, and return how many episodes it holds. Series are measured unless `truth`.

    `fits` and `coco` take the episodes that have whole frames; given `episodes`, they render what is not stored.
    """
    data, kind = as_dataset(dataset), format.strip().lower()
    if kind not in FORMATS:
        raise SimcoreError(f"{format} is not a format. {suggest(format, FORMATS)}")
    if kind in _OF_FRAMES and episodes is None:
        if not data.manifest.imaged_episodes:
            raise DatasetError(
                f"{data.folder} stores no whole frames. Choose episodes to render, as in --episodes 0:1."
            )
        episodes = range(data.manifest.imaged_episodes)
    request = Request(data, data.episode_numbers(episodes), truth, progress)
    writer = import_module(f"simcore.store.exports.{FORMATS[kind]}")
    check_disk(Path(path).expanduser(), writer.expected_bytes(request), "Choose fewer episodes, or another disk.")
    with (new_folder if kind in _OF_FRAMES else replacing)(path) as partial:
        writer.write(request, partial)
    return len(request.episodes)

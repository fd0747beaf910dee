"""Reading a dataset, with NumPy and h5py alone."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from simcore.errors import DatasetError, suggest
from simcore.store.layout import FRAME_ARRAYS
from simcore.store.manifest import Manifest, Shard, read_manifest
from simcore.store.selection import Pick, select

_REMEDY = "Run the same `simcore generate` command again to remake it."


class Dataset:
    """A finished dataset. Its items are episodes, as dicts of NumPy arrays without whole frames.

    It holds no open file, so it can be pickled and is safe across a fork.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._starts = [shard.first_episode for shard in manifest.shards]

    @property
    def recipe(self) -> dict[str, Any]:
        """The resolved recipe, which `load_recipe` accepts."""
        return self.manifest.recipe

    @property
    def classes(self) -> list[str]:
        return self.manifest.classes

    @property
    def scenes(self) -> list[str]:
        return list(self.recipe["scenes"])

    @property
    def bands(self) -> list[str]:
        return self.manifest.layout.bands

    @property
    def names(self) -> list[str]:
        """The arrays that `read` knows."""
        return list(self.manifest.layout.arrays)

    @property
    def saturated(self) -> int:
        """How many measurements `measured/saturated` flags."""
        return sum(shard.saturated or 0 for shard in self.manifest.shards)

    def __len__(self) -> int:
        return self.recipe["episodes"]

    def __repr__(self) -> str:
        return f"<simcore.Dataset of {len(self)} episodes in {self.folder}>"

    def __getitem__(self, episode: int) -> dict[str, np.ndarray]:
        shard, row = self._locate(episode)
        specs = {name: spec for name, spec in self.manifest.layout.arrays.items() if name not in FRAME_ARRAYS}
        with self._open(shard) as file:
            return {name: np.asarray(file[name][row if spec.per_episode else ()]) for name, spec in specs.items()}

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        return map(self.__getitem__, range(len(self)))

    def read(self, name: str, episodes: range | None = None) -> np.ndarray:
        """One array over all episodes that have it, or over a run of them."""
        layout = self.manifest.layout
        if name not in layout.arrays:
            raise DatasetError(f"{self.folder} has no array {name}. {suggest(name, layout.arrays)}")
        if name not in FRAME_ARRAYS and not layout.arrays[name].per_episode:
            with self._open(self.manifest.shards[0]) as file:
                return file[name][()]
        count = self.manifest.imaged_episodes if name in FRAME_ARRAYS else len(self)
        run = range(count) if episodes is None else episodes
        if not isinstance(run, range) or run.step != 1 or not 0 <= run.start <= run.stop <= count:
            raise IndexError(f"{run!r} is not a range without a step within the {count} episodes that have {name}.")
        values = np.empty(layout.shape(name, len(run)), layout.arrays[name].dtype)
        touched = slice(bisect_right(self._starts, run.start) - 1, bisect_left(self._starts, run.stop))
        for shard in self.manifest.shards[touched]:
            first, stop = max(run.start, shard.first_episode), min(run.stop, shard.numbers.stop)
            if first < stop:
                with self._open(shard) as file:
                    rows = np.s_[first - shard.first_episode : stop - shard.first_episode]
                    file[name].read_direct(values[first - run.start : stop - run.start], rows)
        return values

    def render(self, episode: int, view: Pick = None, band: Pick = None, frame: Pick = None) -> np.ndarray:
        """Any episode's whole frames as [view, band, frame, row, col]: read if stored, and else simulated again.

        `view`, `band` and `frame` each take an index, a list or a slice; a single index drops its axis.
        """
        shard, row = self._locate(episode)
        if shard.first_episode + row >= self.manifest.imaged_episodes:
            from simcore.engine.rendering import render_stored  # loads JAX

            return render_stored(self.manifest, shard.first_episode + row, view, band, frame)
        selection = select(self.manifest.layout, view, band, frame)
        images = np.empty((len(selection.images), *selection.shape[-2:]), np.uint16)
        with self._open(shard) as file:
            for image, index in zip(images, selection.images, strict=True):
                file["frames"].read_direct(image, (row, *index))
        return images.reshape(selection.shape)

    def _locate(self, episode: int) -> tuple[Shard, int]:
        if not -len(self) <= operator.index(episode) < len(self):
            raise IndexError(f"There is no episode {episode}. {self.folder} holds 0 to {len(self) - 1}.")
        episode = int(episode) % len(self)
        shard = self.manifest.shards[bisect_right(self._starts, episode) - 1]
        return shard, episode - shard.first_episode

    @contextmanager
    def _open(self, shard: Shard) -> Iterator[h5py.File]:
        path = _checked(self.folder, shard)
        try:
            with h5py.File(path) as file:
                if file["episode"][0] != shard.first_episode or file.attrs["identity"] != self.manifest.identity:
                    raise DatasetError(f"{path} holds other episodes than the manifest lists. {_REMEDY}")
                yield file
        except (OSError, KeyError) as error:
            raise DatasetError(f"{path} cannot be read: {error}. {_REMEDY}") from None


def _checked(folder: Path, shard: Shard) -> Path:
    path = folder / shard.file
    if not path.is_file():
        raise DatasetError(f"{path} is missing. {_REMEDY}")
    if (size := path.stat().st_size) != shard.bytes:
        raise DatasetError(f"{path} has {size:,} bytes instead of {shard.bytes:,}. {_REMEDY}")
    return path


def open_dataset(folder: str | Path) -> Dataset:
    """Open a dataset. An unfinished one is refused, and so is one with a shard that is missing or cut short."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if not manifest.complete:
        raise DatasetError(f"{folder} is unfinished. Run the same `simcore generate` command again to finish it.")
    for shard in manifest.shards:
        _checked(folder, shard)
    return Dataset(folder.absolute(), manifest)

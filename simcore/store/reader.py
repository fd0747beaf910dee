"""Reading a dataset, without JAX."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from simcore.errors import DatasetError, ManifestError, suggest
from simcore.store.access import REMEDY, open_shard, shard_path
from simcore.store.items import Items, item_names
from simcore.store.layout import FLAG_ARRAYS, FRAME_ARRAYS, flags_left_out, where_unflagged
from simcore.store.manifest import MANIFEST, Manifest, Shard, read_manifest, repair_advice
from simcore.store.rows import RowReader, read_frames
from simcore.store.selection import Pick, select


class Dataset:
    """A finished dataset. Its items are episodes, as dicts of NumPy arrays without whole frames.

    It holds no open file, so it can be pickled and is safe across a fork.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._count = manifest.recipe["episodes"]
        self._starts = [shard.first_episode for shard in manifest.shards]
        self._item_names = item_names(None, manifest.layout.arrays, "episode")
        self._rows = RowReader(folder, manifest)

    @cached_property
    def recipe(self) -> dict[str, Any]:
        """The resolved recipe, which `load_recipe` accepts."""
        return self.manifest.recipe_in(self.folder)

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
        return self.manifest.count("saturated")

    @property
    def blended(self) -> int:
        """How many measurements `measured/blended` flags."""
        return self.manifest.count("blended")

    @property
    def flags(self) -> list[str]:
        """The arrays that flag readings which are not to be trusted."""
        return [name for name in FLAG_ARRAYS if name in self.manifest.layout.arrays]

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"<simcore.Dataset of {len(self)} episodes in {self.folder}>"

    def __getitem__(self, episode: int) -> dict[str, np.ndarray]:
        return self._rows.read(*self._locate(episode), self._item_names)

    def __iter__(self) -> Iterator[dict[str, np.ndarray]]:
        return map(self.__getitem__, range(len(self)))

    def select(
        self,
        arrays: Iterable[str] | str | None = None,
        by: str = "episode",
        episodes: Iterable[int] | None = None,
        scenes: Iterable[str] | str | None = None,
    ) -> Items:
        """Items of the given arrays, one for each episode or for each object, from the given episodes and scenes.

        Unless an item holds all of `flags` too, its `measured/irradiance` is NaN wherever one of them is set.
        """
        names = item_names(arrays, self.names, by)
        self.require(*names)
        numbers = self.episode_numbers(episodes)
        if scenes is not None:
            wanted = [scenes] if isinstance(scenes, str) else list(scenes)
            if unknown := [str(name) for name in wanted if name not in self.scenes]:
                raise DatasetError(f"{self.folder} has no scene {unknown[0]}. {suggest(unknown[0], self.scenes)}")
            numbers = numbers[np.isin(self.read("scene")[numbers], list(map(self.scenes.index, wanted)))]
            if not len(numbers):
                raise DatasetError(f"None of the chosen episodes is in {', '.join(wanted) or 'no scene'}.")

        fetch = partial(self._fetch_unflagged if flags_left_out(names, self.names) else self._fetch, names)
        if by == "episode":
            return Items(fetch, self._scene_of, numbers, None)
        rows, places = np.nonzero(self.read("present")[numbers])
        return Items(fetch, self._scene_of, numbers[rows], places)

    def _fetch(self, names: list[str], episode: int, place: int | None) -> dict[str, np.ndarray]:
        return self._rows.read(*self._locate(episode), names, place)

    def _fetch_unflagged(self, names: list[str], episode: int, place: int | None) -> dict[str, np.ndarray]:
        shard, row = self._locate(episode)
        if not (shard.saturated or shard.blended):
            return self._rows.read(shard, row, names, place)
        flags = self.flags
        item = self._rows.read(shard, row, {*names, *flags}, place)
        item["measured/irradiance"] = where_unflagged(item["measured/irradiance"], *(item[name] for name in flags))
        return {name: item[name] for name in names}

    def _scene_of(self, episodes: np.ndarray) -> np.ndarray:
        return self.read("scene")[episodes]

    def require(self, *names: str) -> None:
        """Refuse any array that the dataset does not have."""
        for name in names:
            if name not in self.manifest.layout.arrays:
                raise DatasetError(f"{self.folder} has no array {name}. {self.manifest.layout.hint(name)}")

    def episode_numbers(self, episodes: Iterable[int] | None) -> np.ndarray:
        """A user's choice of episodes, checked and sorted. None is all."""
        if episodes is None:
            return np.arange(len(self))
        if not isinstance(episodes, Iterable) or getattr(episodes, "dtype", None) == np.bool_:
            raise DatasetError("episodes must list the episodes' numbers, as in range(3) or [0, 4].")
        is_chosen = np.zeros(len(self), bool)
        for number in episodes:
            if isinstance(number, bool) or not isinstance(number, int | np.integer) or not 0 <= number < len(self):
                raise DatasetError(f"There is no episode {number!r}. {self.folder} holds 0 to {len(self) - 1}.")
            is_chosen[number] = True
        if not is_chosen.any():
            raise DatasetError(f"No episode is chosen. {self.folder} holds 0 to {len(self) - 1}.")
        return np.flatnonzero(is_chosen)

    def read(self, name: str, episodes: range | None = None) -> np.ndarray:
        """One array over all episodes that have it, or over a run of them."""
        layout = self.manifest.layout
        self.require(name)
        if name not in FRAME_ARRAYS and not layout.arrays[name].per_episode:
            return self._rows.read(self.manifest.shards[0], 0, [name])[name]
        count = self.manifest.imaged_episodes if name in FRAME_ARRAYS else len(self)
        run = range(count) if episodes is None else episodes
        if not isinstance(run, range) or run.step != 1 or not 0 <= run.start <= run.stop <= count:
            raise IndexError(f"{run!r} is not a range without a step within the {count} episodes that have {name}.")
        values = np.empty(layout.shape(name, len(run)), layout.arrays[name].dtype)
        touched = slice(bisect_right(self._starts, run.start) - 1, bisect_left(self._starts, run.stop))
        for shard in self.manifest.shards[touched]:
            first, stop = max(run.start, shard.first_episode), min(run.stop, shard.numbers.stop)
            if first >= stop:
                continue
            out, row = values[first - run.start : stop - run.start], first - shard.first_episode
            if name == "frames":
                with open_shard(self.folder, self.manifest, shard) as file:
                    for index, images in enumerate(out, row):
                        indices = np.argwhere(np.ones(images.shape[:3]))
                        read_frames(file[name], index, indices, images.reshape(-1, *images.shape[3:]))
            else:
                self._rows.read_rows(shard, name, row, out)
        return values

    def render(self, episode: int, view: Pick = None, band: Pick = None, frame: Pick = None) -> np.ndarray:
        """Any episode's whole frames as [view, band, frame, row, col]: read if stored, and else simulated again.

        `view`, `band` and `frame` each take an index, a list or a slice; a single index drops its axis.
        """
        shard, row = self._locate(episode)
        if shard.first_episode + row >= self.manifest.imaged_episodes:
            from simcore.engine.rendering import render_stored  # loads JAX

            return render_stored(self.folder, self.manifest, shard.first_episode + row, view, band, frame)
        selection = select(self.manifest.layout, view, band, frame)
        images = selection.allocate()
        with open_shard(self.folder, self.manifest, shard) as file:
            read_frames(file["frames"], row, selection.images, images.reshape(-1, *selection.shape[-2:]))
        return images

    def _locate(self, episode: int) -> tuple[Shard, int]:
        if not -self._count <= operator.index(episode) < self._count:
            raise IndexError(f"There is no episode {episode}. {self.folder} holds 0 to {len(self) - 1}.")
        episode = int(episode) % self._count
        shard = self.manifest.shards[bisect_right(self._starts, episode) - 1]
        return shard, episode - shard.first_episode


def open_dataset(folder: str | Path) -> Dataset:
    """Open a dataset. An unfinished one is refused, and so is one with a shard that is missing or cut short."""
    folder = Path(folder).expanduser()
    manifest = read_manifest(folder)
    if not manifest.complete:
        raise DatasetError(f"{folder} is unfinished. Run the same `simcore generate` command again to finish it.")
    if not manifest.lists_every_episode:
        raise ManifestError(f"{folder / MANIFEST} does not list every episode's shard. {repair_advice(folder)}")
    for shard in manifest.shards:
        shard_path(folder, shard)
    if missing := [name for name in manifest.meshes if not (folder / name).is_file()]:
        raise DatasetError(f"{folder / missing[0]} is missing. {REMEDY}")
    return Dataset(folder.absolute(), manifest)


DatasetSource: TypeAlias = Dataset | str | Path


def as_dataset(source: DatasetSource) -> Dataset:
    return source if isinstance(source, Dataset) else open_dataset(source)

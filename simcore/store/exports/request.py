"""What is to be exported, and how to go through it in flat memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcore.store.layout import where_seen
from simcore.store.reader import Dataset
from simcore.threads import Progress

_BATCH_BYTES = 16 * 10**6


class Request(NamedTuple):
    dataset: Dataset
    episodes: np.ndarray  # sorted
    truth: bool
    progress: Progress

    @property
    def series(self) -> str:
        return "truth/intensity" if self.truth else "measured/irradiance"

    @property
    def pixel(self) -> str:
        return "truth/pixel" if self.truth else "measured/pixel"

    def size(self, dimension: str) -> int:
        return self.dataset.manifest.layout.sizes[dimension]

    def nbytes(self, *names: str) -> int:
        """Of arrays that have a row for each episode."""
        return sum(self.dataset.manifest.layout.nbytes(name, len(self.episodes)) for name in names)

    def batches(self, *names: str) -> Iterator[list[np.ndarray]]:
        """The named arrays for a few of the episodes at a time."""
        size = max(1, _BATCH_BYTES * len(self.episodes) // self.nbytes(*names))
        for numbers in np.split(self.episodes, np.flatnonzero(np.diff(self.episodes // size)) + 1):
            run = range(numbers[0], numbers[-1] + 1)
            yield [self.dataset.read(name, run)[numbers - run.start] for name in names]

    def has_gaps(self) -> bool:
        batches = self.batches("present", "measured/pixel")
        return not self.truth and any(np.isnan(pixel[present]).any() for present, pixel in batches)

    def objects(self) -> Iterator[tuple[int, int, int, int, np.ndarray]]:
        """Each object's episode, place, scene, label and series. What a view does not see has no measurement."""
        done, names = 0, ("episode", "scene", "present", "label", self.series, "measured/pixel")
        for episodes, scenes, present, labels, series, pixel in self.batches(*names):
            series = series if self.truth else where_seen(series, pixel)
            for row, place in np.argwhere(present).tolist():
                yield int(episodes[row]), place, scenes[row], labels[row, place], series[row, place]
            done += len(episodes)
            self.progress("episodes", done, len(self.episodes))

    def images(self, episode: int, view: int, band: int) -> Iterator[np.ndarray]:
        """The whole frames of one view and band, read or rendered a few at a time."""
        step = max(1, 2 * _BATCH_BYTES // (self.size("row") * self.size("col")))
        for first in range(0, self.size("frame"), step):
            yield from self.dataset.render(episode, view, band, slice(first, first + step))

    def channels(self) -> Iterator[tuple[int, int, int, str]]:
        """Each episode's views and bands, with a name that is safe for a file."""
        total = len(self.episodes) * self.size("view") * self.size("band")
        for done, (row, view, band) in enumerate(
            np.ndindex(len(self.episodes), self.size("view"), self.size("band")), 1
        ):
            yield int(self.episodes[row]), view, band, f"episode-{self.episodes[row]:06}-view-{view}-band-{band}"
            self.progress("sequences", done, total)

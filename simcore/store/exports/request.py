"""What is to be exported, and how to go through it in flat memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simcore.store.layout import where_seen, where_unflagged
from simcore.store.reader import Dataset
from simcore.threads import Progress

_BATCH_BYTES = 16 * 10**6


class Channel(NamedTuple):
    """One view and band of an episode."""

    episode: int
    view: int
    band: int
    item: dict[str, np.ndarray]  # the whole episode's

    @property
    def stem(self) -> str:
        """A name that is safe for a file."""
        return f"episode-{self.episode:06}-view-{self.view}-band-{self.band}"


class Request(NamedTuple):
    dataset: Dataset
    episodes: np.ndarray  # sorted
    truth: bool
    bits: int  # of a PNG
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

    def _curves(self) -> Iterator[list[np.ndarray]]:
        """Batches of episode, scene, present, label and the series, which is NaN where unseen or flagged."""
        validity = [] if self.truth else ["measured/pixel", *self.dataset.flags]
        for batch in self.batches("episode", "scene", "present", "label", self.series, *validity):
            if validity:
                series, pixel, *flags = batch[4:]
                batch[4:] = [where_unflagged(where_seen(series, pixel), *flags)]
            yield batch

    def has_gaps(self) -> bool:
        return not self.truth and any(np.isnan(series[present]).any() for _, _, present, _, series in self._curves())

    def objects(self) -> Iterator[tuple[int, int, int, int, np.ndarray]]:
        """Each object's episode, place, scene, label and series."""
        done = 0
        for episodes, scenes, present, labels, series in self._curves():
            for row, place in np.argwhere(present).tolist():
                yield int(episodes[row]), place, scenes[row], labels[row, place], series[row, place]
            done += len(episodes)
            self.progress("episodes", done, len(self.episodes))

    def images(self, channel: Channel) -> Iterator[np.ndarray]:
        """A channel's whole frames, read or rendered a few at a time."""
        step = max(1, 2 * _BATCH_BYTES // (self.size("row") * self.size("col")))
        for first in range(0, self.size("frame"), step):
            yield from self.dataset.render(channel.episode, channel.view, channel.band, slice(first, first + step))

    def channels(self, *names: str) -> Iterator[Channel]:
        """Each episode's views and bands, with its item of the named arrays as `select` gives it."""
        pairs = list(np.ndindex(self.size("view"), self.size("band")))
        items = self.dataset.select(dict.fromkeys(names), episodes=self.episodes)
        for row, (episode, item) in enumerate(zip(self.episodes.tolist(), items, strict=True)):
            for done, (view, band) in enumerate(pairs, row * len(pairs) + 1):
                yield Channel(episode, view, band, item)
                self.progress("sequences", done, len(items) * len(pairs))

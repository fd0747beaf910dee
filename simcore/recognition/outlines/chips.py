"""A dataset's chips as a gallery, made clean by what the dataset says of its sensor."""

from collections.abc import Iterable

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.flags import flags_in
from simcore.recognition.outlines.galleries import TRAINING_SHARE, Batch, Gallery
from simcore.recognition.outlines.levels import focused
from simcore.recognition.provenance import TrainingRecord
from simcore.store.layout import MAP_ARRAYS
from simcore.store.reader import Dataset

_BATCH_PIXELS = 2**18
CHIP_FAULTS = {"is saturated": "saturated", "is blended": "blended"}  # and the flag behind each


class Chips(Gallery):
    """An image is one object in one view and frame, as the mean of its bands that are not saturated."""

    columns = ("episode", "object", "view", "frame")

    def __init__(self, dataset: Dataset, episodes: Iterable[int] | None) -> None:
        if not dataset.manifest.layout.may_be_resolved:
            raise SimcoreError(
                f"{dataset.folder} holds only points, which have no outline. Use `simcore train` and `simcore "
                "recognize`, or a recipe such as close-range."
            )
        self._flags = flags_in(dataset)
        self._items = dataset.select(["chips", "chip_origin", "label", *self._flags.values()], "object", episodes)
        self._dataset, self.path, self.classes = dataset, dataset.folder, dataset.classes
        sizes = dataset.manifest.layout.sizes
        self._shots = list(np.ndindex(sizes["view"], sizes["frame"]))
        self._step = max(_BATCH_PIXELS // sizes["chip_row"] ** 2, 1)  # images
        self._cleaner = ChipCleaner(dataset)

    def __len__(self) -> int:
        return len(self._items) * len(self._shots)

    def split(self, seed: int) -> tuple[Gallery, Gallery]:
        """The first episodes are for training. They are drawn independently, so they need no shuffling."""
        episodes = np.unique(self._items.episodes)
        if len(episodes) < 3:
            raise SimcoreError(f"{self.path} has {len(episodes)} episodes with objects. An evaluation needs 3 or more.")
        first = round(TRAINING_SHARE * len(episodes))
        return Chips(self._dataset, episodes[:first]), Chips(self._dataset, episodes[first:])

    def record_of(self, origins: np.ndarray) -> TrainingRecord:
        return TrainingRecord.of_dataset(self._dataset, origins)

    def in_training(self, record: TrainingRecord, origins: np.ndarray) -> np.ndarray:
        return record.has_episodes(self._dataset, origins)

    def _parts(self) -> Iterable[range]:
        step = max(self._step // len(self._shots), 1)
        return (range(first, min(first + step, len(self._items))) for first in range(0, len(self._items), step))

    def _load(self, part: range) -> Batch:
        items = [self._items[number] for number in part]
        arrays = {name: np.stack([item[name] for item in items]) for name in items[0]}
        chips, flags = arrays["chips"], {word: arrays[name] for word, name in self._flags.items()}
        # Another object's light spoils an outline in every band, and saturation only in its own.
        is_blended = np.any(flags.get("blended", np.zeros_like(flags["saturated"])), axis=2, keepdims=True)
        is_good = ~flags["saturated"] & ~is_blended
        images = self._cleaner.images(chips, arrays["chip_origin"], is_good).reshape(-1, *chips.shape[-2:])
        spoilt = np.flatnonzero(~is_good.any(axis=2)).tolist()
        faults = {row: "is blended" if is_blended.flat[row] else "is saturated" for row in spoilt}
        assert self._items.places is not None
        episodes, places = self._items.episodes[part], self._items.places[part]
        keys = [(*one, *shot) for one in zip(episodes.tolist(), places.tolist(), strict=True) for shot in self._shots]
        runs = np.split(images, range(self._step, len(images), self._step))
        stacks = [stack for run in runs for focus in focused(run) for stack in focus.stacks]
        labels, episodes = arrays["label"].repeat(len(self._shots)), episodes.repeat(len(self._shots))
        return Batch(keys, labels, episodes, stacks, faults, episodes)


class ChipCleaner:
    def __init__(self, dataset: Dataset) -> None:
        slope, offset = dataset.read("sensor/calibration").T[..., None, None, None]
        sensor = dataset.recipe["sensor"]
        self._sky, self._size = (-offset / slope).astype(np.float32), sensor["pixels"]
        self._background = np.float32(sensor["background"] / sensor["gain"])
        self._maps = [dataset.read(name) for name in MAP_ARRAYS if name in dataset.names]

    def images(self, chips: np.ndarray, origin: np.ndarray, is_good: np.ndarray) -> np.ndarray:
        """Counts above the sky as [object, view, frame, row, col], averaged over the bands that are good.

        Off the frame is sky, and so is an image without a good band. With the detector's maps, gains and offsets
        are corrected, and a bad pixel is the mean of its good neighbours.
        """
        lines = origin[:, :, None, :, :, None] + np.arange(chips.shape[-1])
        row, column = lines[..., 0, :, None], lines[..., 1, None, :]
        counts = chips - self._sky
        if self._maps:
            view, band = np.indices(chips.shape[1:3])[..., None, None, None]
            where = view, band, row.clip(0, self._size[0] - 1), column.clip(0, self._size[1] - 1)
            flat, offset, bad = (values[where] for values in self._maps)
            counts = np.where(bad, 0, (counts - offset + self._background) / flat - self._background)
            counts = np.where(bad, _around(counts) / np.maximum(_around((bad == 0).astype(np.float32)), 1), counts)
        counts *= ((row >= 0) & (row < self._size[0])) & ((column >= 0) & (column < self._size[1]))
        counts *= is_good[..., None, None]
        return counts.sum(axis=2) / np.maximum(is_good.sum(axis=2, dtype=np.float32), 1)[..., None, None]


def _around(values: np.ndarray) -> np.ndarray:
    padded = np.pad(values, [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2)
    return padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] + padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:]

"""A tree of image files as a gallery."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.outlines.files import folders_in, image_files, read_image
from simcore.recognition.outlines.galleries import TRAINING_SHARE, UNLABELLED, Batch, Gallery
from simcore.recognition.outlines.levels import in_focus
from simcore.recognition.provenance import TrainingRecord

_BATCH_FILES = 64


class Folder(Gallery):
    """An image's class is the first folder of its path."""

    columns = ("file",)

    def __init__(self, path: Path, files: Sequence[str], classes: list[str] | None = None) -> None:
        self.path, self.files = path, files
        self.classes = classes or sorted({name.partition("/")[0] for name in files if "/" in name})

    def __len__(self) -> int:
        return len(self.files)

    @cached_property
    def _labels(self) -> np.ndarray:
        indices = {name: index for index, name in enumerate(self.classes)}
        return np.array([indices.get(name.partition("/")[0], UNLABELLED) for name in self.files])

    @property
    def _halves(self) -> dict[str, str]:
        """Its folders train and test, as they are spelt, if it is split already."""
        names = {name.lower().removesuffix("ing"): name for name in self.classes}
        return names if {"train", "test"} <= names.keys() else {}

    def check_labelled(self) -> dict[tuple, str]:
        if self._halves:
            raise SimcoreError(f"{self.path} is split already. Name {self.path / self._halves['train']} to train.")
        if len(self.classes) < 2:
            raise SimcoreError(
                f"{self.path} has {len(self.classes)} folders of images. It needs one for each class, and two or more."
            )
        return {
            (f"{name}/",): "holds no PNG, TIFF or JPEG image"
            for name in folders_in(self.path)
            if name not in self.classes
        }

    def split(self, seed: int) -> tuple[Gallery, Gallery]:
        if self._halves:
            train, test = (self.path / self._halves[name] for name in ("train", "test"))
            first, second = Folder(train, image_files(train)), Folder(test, image_files(test))
            if unknown := sorted(set(second.classes) - set(first.classes)):
                raise SimcoreError(f"{test / unknown[0]} is a class that {train} does not have. Name them alike.")
            return first, Folder(test, second.files, first.classes)
        self.check_labelled()
        random, is_tested = np.random.default_rng(seed), np.zeros(len(self), bool)
        for label in range(len(self.classes)):
            own = random.permutation(np.flatnonzero(self._labels == label))
            is_tested[own[round(TRAINING_SHARE * len(own)) :]] = True
        trained, tested = ([self.files[n] for n in np.flatnonzero(rows).tolist()] for rows in (~is_tested, is_tested))
        return Folder(self.path, trained, self.classes), Folder(self.path, tested, self.classes)

    def record_of(self, origins: np.ndarray) -> TrainingRecord:
        return TrainingRecord(images=np.unique(origins).tolist())

    def in_training(self, record: TrainingRecord, origins: np.ndarray) -> np.ndarray:
        return record.has_images(origins.tolist())

    @property
    def inputs(self) -> list[Path]:
        return [path for name in self.files if (path := self.path / name).exists()]

    def _parts(self) -> Iterable[np.ndarray]:
        return np.split(np.arange(len(self)), range(_BATCH_FILES, len(self), _BATCH_FILES))

    def _load(self, part: np.ndarray) -> Batch:
        faults, digests = {}, [""] * len(part)

        def read(row: int) -> np.ndarray:
            try:
                grey = read_image(self.path / self.files[part[row]])
            except ValueError as error:
                faults[row] = str(error)
                return np.zeros((1, 1), np.uint8)
            digests[row] = _digest(grey)
            return grey

        stacks, keys = in_focus(map(read, range(len(part)))).stacks, [(self.files[number],) for number in part]
        return Batch(keys, self._labels[part], part, stacks, faults, np.array(digests))


def _digest(grey: np.ndarray) -> str:
    """It is the same under any name, and in any format that keeps the pixels and their depth."""
    return sha256(f"{grey.shape}".encode() + grey.astype(grey.dtype.newbyteorder("<")).tobytes()).hexdigest()[:16]

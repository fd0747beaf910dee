"""Which whole frames of an episode a user asks for."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from simcore.errors import SimcoreError, suggest
from simcore.store.layout import Layout
from simcore.store.room import check_memory

Pick: TypeAlias = int | str | slice | Sequence[int | str] | None


class Selection(NamedTuple):
    images: np.ndarray  # [image, 3]: view, band and frame
    shape: tuple[int, ...]  # of the result

    def allocate(self) -> np.ndarray:
        check_memory(2 * math.prod(self.shape), "Pick fewer views, bands or frames at a time.")
        return np.empty(self.shape, np.uint16)


def select(layout: Layout, view: Pick, band: Pick, frame: Pick) -> Selection:
    """None is all. As in NumPy, a single index drops its axis. A band may be given by its name."""
    picks = {"view": view, "band": band, "frame": frame}
    axes = [_indices(layout, dimension, pick) for dimension, pick in picks.items()]
    images = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
    return Selection(
        images, (*(size for axis in axes for size in axis.shape), layout.sizes["row"], layout.sizes["col"])
    )


def _indices(layout: Layout, dimension: str, pick: Pick) -> np.ndarray:
    every = np.arange(layout.sizes[dimension])
    if pick is None or isinstance(pick, slice):
        return every[pick or slice(None)]

    def index(item: int | str) -> int:
        if dimension == "band" and isinstance(item, str):
            if item not in layout.bands:
                raise SimcoreError(f"There is no band {item}. {suggest(item, layout.bands)}")
            return layout.bands.index(item)
        if isinstance(item, bool) or not isinstance(item, int | np.integer) or not -len(every) <= item < len(every):
            raise SimcoreError(f"There is no {dimension} {item!r}. They count from 0 to {len(every) - 1}.")
        return int(every[item])

    items = np.array(pick, object)
    return np.array([index(item) for item in items.ravel()], int).reshape(items.shape)

"""Whole frames: the sky's noise, with the objects' patches laid over it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np

from simcore.arrays import Array
from simcore.device import Kernel, tiles_of
from simcore.engine.detection import Instrument, Shots
from simcore.sensor.imaging import Exposures, frames
from simcore.sensor.psf import nearest_pixel

FRAMES = Kernel(frames)
# A tile's place in a list of images, and a call that makes it as [image, row, col], which may stay on the device.
FrameJob: TypeAlias = tuple[slice, Callable[[], Array]]


def frame_jobs(
    instrument: Instrument, shots: Shots, exposure: np.ndarray, band: np.ndarray, tile: int
) -> Iterator[FrameJob]:
    """For the listed images, `tile` at a time."""
    for run, _ in tiles_of(len(exposure), tile * instrument.patch_tile(int(shots.room[exposure].max(initial=0)))):
        patches = {
            number: made.counts[:, :, item]
            for made in instrument.patches(shots, np.unique(exposure[run]))
            for item, number in enumerate(made.exposure.tolist())
        }
        for part, padded in tiles_of(run.stop - run.start, tile):
            index, bands = exposure[run][padded], band[run][padded]
            counts = [patches[number][:, one] for number, one in zip(exposure[run][part], bands, strict=False)]
            place = slice(run.start + part.start, run.start + part.stop)
            yield place, partial(_frames, instrument, shots.exposures, index, bands, counts)


def _frames(
    instrument: Instrument, exposures: Exposures, index: np.ndarray, bands: np.ndarray, counts: list[np.ndarray]
) -> Array:
    """The kernel takes the patches of points. Larger ones are laid over its images on the host."""
    size, pixel = instrument.optics.patch_size, np.asarray(exposures.pixel[..., index].T)
    small = np.zeros((len(index), len(counts[0]), size, size), np.uint16)
    for image, patches in enumerate(counts):
        small[image] = patches if patches.shape[-1] == size else 0
    channel = None if exposures.channel is None else exposures.channel[bands, index]
    address = exposures.key[:, bands, index], exposures.frame[index]
    images = FRAMES(instrument.optics, instrument.detector, *address, pixel, small, channel)
    large = [image for image, patches in enumerate(counts) if patches.shape[-1] > size]
    if large or len(counts) < len(index):
        images = np.asarray(images)[: len(counts)].copy()
    for image in large:
        for centre, patch in zip(np.asarray(nearest_pixel(pixel[image])[0]), counts[image], strict=True):
            lay_over(images[image], patch, centre - len(patch) // 2)
    return images


def lay_over(image: np.ndarray, patch: np.ndarray, first: np.ndarray) -> None:
    """Write what lies on the image of a square patch, whose first row and column are `first`."""
    low, high = first.clip(0, image.shape), (first + len(patch)).clip(0, image.shape)
    if (low < high).all():
        image[*map(slice, low, high)] = patch[*map(slice, low - first, high - first)]

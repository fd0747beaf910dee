"""Whole frames in GalSim: a 9×9 stamp for each object, then shot and read noise with CCDNoise."""

import multiprocessing
import os
import time
from multiprocessing.synchronize import Barrier

import galsim
import numpy as np


def draw(
    sensor: dict, pixels: np.ndarray, electrons: np.ndarray, image: galsim.Image, noise: galsim.CCDNoise
) -> np.ndarray:
    """One frame of 16-bit counts."""
    image.fill(sensor["background"] / sensor["gain"])
    for (row, column), flux in zip(pixels.tolist(), electrons.tolist(), strict=True):
        source = galsim.Gaussian(sigma=sensor["psf_sigma"], flux=flux / sensor["gain"])
        stamp = source.drawImage(nx=9, ny=9, scale=1, center=galsim.PositionD(column, row))
        overlap = stamp.bounds & image.bounds
        image[overlap] += stamp[overlap]
    image.addNoise(noise)
    return np.clip(image.array + (sensor["offset"] + 0.5), 0, 65535).astype(np.uint16)


def _work(sensor: dict, pixels: np.ndarray, electrons: np.ndarray, barrier: Barrier) -> None:
    image = galsim.ImageF(sensor["pixels"][1], sensor["pixels"][0], xmin=0, ymin=0, scale=1)
    noise = galsim.CCDNoise(galsim.BaseDeviate(os.getpid()), gain=sensor["gain"], read_noise=sensor["read_noise"])
    draw(sensor, pixels[0], electrons[0], image, noise)
    barrier.wait()
    for frame in zip(pixels, electrons, strict=True):
        draw(sensor, *frame, image, noise)
    barrier.wait()


def seconds(sensor: dict, pixels: np.ndarray, electrons: np.ndarray, processes: int) -> float:
    """The time for all frames, shared among processes that run together. Their start and warm-up are not counted."""
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(processes + 1, timeout=600)
    shares = [(sensor, pixels[n::processes], electrons[n::processes], barrier) for n in range(processes)]
    workers = [context.Process(target=_work, args=share) for share in shares]
    for worker in workers:
        worker.start()
    barrier.wait()
    started = time.perf_counter()
    barrier.wait()
    elapsed = time.perf_counter() - started
    for worker in workers:
        worker.join()
    return elapsed

"""What a detector without flaws should read, for point sources."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr

from simcore.recipe.schema import Recipe


def deviations(
    recipe: Recipe, episode: Mapping[str, np.ndarray], counts: np.ndarray, origin: tuple[int, int], frame: int = 0
) -> np.ndarray:
    """How far each pixel of the first view and band is from its expected counts, in deviations of its noise."""
    sensor, electrons = recipe.sensor, episode["truth/electrons"][:, 0, 0, frame]
    down, along = (
        np.diff(ndtr((first + np.arange(-0.5, side) - centre[:, None]) / sensor.psf_sigma))
        for first, side, centre in zip(origin, counts.shape, episode["truth/pixel"][:, 0, frame].T, strict=True)
    )
    mean = sensor.background + (down.T * electrons) @ along
    variance = mean + sensor.read_noise**2 + sensor.gain**2 / 12
    return ((counts - sensor.offset) * sensor.gain - mean) / np.sqrt(variance)

"""Finding the objects of a tile whose light overlaps, and measuring them together."""

import numpy as np

from simcore.device import Kernel, to_host
from simcore.engine.closeups import Picture
from simcore.sensor.deblending import normal_equations, solve
from simcore.sensor.imaging import Exposures, Optics
from simcore.sensor.noise import Detector
from simcore.sensor.photometry import Measurement, located
from simcore.sensor.psf import nearest_pixel

NORMAL_EQUATIONS = Kernel(normal_equations)
LOCATED = Kernel(located)


def overlapping(optics: Optics, exposures: Exposures, spans: np.ndarray | int) -> np.ndarray:
    """[object, exposure]: whether an object is on the frame, and near enough to another for their light to mix."""
    (row, column), lit = (
        np.asarray(exposures.pixel),
        np.broadcast_to(spans, exposures.pixel.shape[1:]) / 2 + optics.reach,
    )
    is_near = np.hypot(row - row[:, None], column - column[:, None]) < lit + lit[:, None]
    return (is_near.sum(axis=0) > 1) & np.logical_and(*optics.on_frame(*nearest_pixel(exposures.pixel)[0]))


def fitted_together(
    optics: Optics,
    detector: Detector,
    exposures: Exposures,
    picture: Picture | None,
    counts: np.ndarray,
    alone: Measurement,
    overlaps: np.ndarray,
) -> tuple[Measurement, np.ndarray]:
    """The readings with those of overlapping objects from one fit of them all, and which of those are blended."""
    equations = NORMAL_EQUATIONS(optics, detector, exposures, counts, picture.clear if picture else None)
    expected = picture.electrons if picture else np.asarray(exposures.electrons)
    fit = solve(to_host(equations), expected, float(detector.floor_variance))
    is_fitted = overlaps[:, None] & ~alone.saturated
    electrons, moments = (np.where(is_fitted & ~fit.blended, one, 0).astype(np.float32) for one in fit[:2])
    # An object that no band can tell from its neighbours keeps the position of their common light.
    pixel = to_host(LOCATED(optics, exposures.pixel, electrons, moments))
    pixel = np.where(electrons.any(axis=1), pixel, alone.pixel)
    measured = alone._replace(electrons=np.where(is_fitted, electrons, alone.electrons), pixel=pixel)
    return measured, overlaps[:, None] & fit.blended

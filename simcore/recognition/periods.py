"""The period of a light curve, from its circular average magnitude difference function (Eq. 37)."""

import numpy as np

_DEEP = 0.35  # a valley is deep if it is within this share of the way from the lowest one up to the mean


def camdf(series: np.ndarray, lags: int | None = None) -> np.ndarray:
    """F(k) = mean |I[(i + k) mod N] − I[i]| along the last axis, for the first `lags` values of k."""
    shifts = range(series.shape[-1] if lags is None else lags)
    return np.stack([np.abs(np.roll(series, -lag, axis=-1) - series).mean(axis=-1) for lag in shifts], axis=-1)


def detrended(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The series without its straight line, and how far that line rises from the first frame to the last."""
    ramp = np.linspace(-0.5, 0.5, series.shape[-1], dtype=series.dtype) * (series.shape[-1] > 1)
    rise = series @ ramp / max(ramp @ ramp, 1e-9)
    return series - series.mean(axis=-1, keepdims=True) - rise[..., None] * ramp, rise


def period(series: np.ndarray, frame_rate: float) -> np.ndarray:
    """In s: the first deep valley of the detrended series' CAMDF, or half the window where there is none.

    The lowest valley is often a multiple of the period, since a later one can fall nearer to a whole frame.
    """
    frames = series.shape[-1]
    curve = camdf(detrended(series)[0], frames // 2 + 2)
    before, at, after = curve[..., :-2], curve[..., 1:-1], curve[..., 2:]
    mean = at.mean(axis=-1, keepdims=True)
    has_risen = np.logical_or.accumulate(before >= mean, axis=-1)  # dips on the first slope are noise
    is_valley = (at < before) & (at <= after) & has_risen
    # A valley is a V, so its tip is where two lines of opposite slopes through these three points meet.
    slope = np.maximum(before, after) - at
    shift = (before - after) / np.where(is_valley, 2 * slope, np.inf)
    depth = np.where(is_valley, at - slope * np.abs(shift), np.inf)
    lowest = np.minimum(depth.min(axis=-1), curve.max(axis=-1))[..., None]
    is_deep = depth <= lowest + _DEEP * np.abs(mean - lowest)
    first = is_deep.argmax(axis=-1)
    lag = first + 1 + np.take_along_axis(shift, first[..., None], axis=-1)[..., 0]
    return np.where(is_deep.any(axis=-1), lag, frames / 2) / frame_rate

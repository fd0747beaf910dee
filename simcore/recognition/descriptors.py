"""The physical description of an object that the method `best` learns from: level, colour, rhythm and lighting.

Everything is pooled over the views that see the object, so their order and number do not change its form.
"""

import numpy as np

from simcore.geodesy import EARTH_MEAN_RADIUS
from simcore.recognition.geometry import dot, length, sun_direction, triangulate
from simcore.recognition.lessons import Features
from simcore.recognition.observations import Observations
from simcore.recognition.periods import detrended

_RHYTHM_BINS = 16
_SHARPNESS = 0.75  # the log likelihood of a weak sinusoid rises by about this for each unit of power over the noise
_DYNAMIC_RANGE = 100
_LEAST_FLOOR = 1e-3  # of the mean square
_TWILIGHT = 0.05  # rad of the Sun above the limb, over which the heating goes from none to full
_FAINTEST = 1e-30  # W/m²


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    """Of what is not NaN; NaN, without a warning, where nothing is."""
    is_known = ~np.isnan(values)
    count = is_known.sum(axis=axis, dtype=values.dtype)
    return np.where(is_known, values, 0).sum(axis=axis) / np.where(count > 0, count, np.nan)


def _across_views(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean over the views of [object, view, ...], and each view's departure from it."""
    mean = _mean(values, 1)
    return mean, values - mean[:, None]


def _spread(departures: np.ndarray) -> np.ndarray:
    return np.sqrt(_mean(departures**2, 1))


def _view_levels(log_strength: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """The mean over all bands of [object, view, band]. The log ratios `colour` stand in for the bands that are NaN."""
    offsets = np.cumulative_sum(colour, axis=1, include_initial=True)
    return _mean(log_strength - (offsets - offsets.mean(axis=1, keepdims=True))[:, None], 2)


def level_of(log_strength: np.ndarray, usual_colour: np.ndarray) -> np.ndarray:
    """Log irradiance as the mean over views and bands, from [object, view, band].

    Where a view lacks a band, the object's colour in its other views makes up for it, or else the usual colour.
    """
    colour = _mean(np.diff(log_strength), 1)
    return _mean(_view_levels(log_strength, np.where(np.isnan(colour), usual_colour, colour)), 1)


def describe(observations: Observations) -> Features:
    """`log_strength` is each curve's log irradiance, and `log_range` turns it into intensity. The unknown is NaN."""
    irradiance, observers = observations.irradiance, observations.observers
    position = triangulate(observers, observations.rays)
    distance = length(position[:, :, None] - observers)
    log_range, range_departure = _across_views(np.log(_mean(distance, -1)))

    # In white noise the root mean square measures the level more closely than the mean does.
    strength = np.sqrt(_mean(np.square(irradiance, dtype=float), -1)) + _FAINTEST
    relative = (irradiance / strength[..., None]).astype(np.float32)
    steadiness = _mean(relative, -1)
    log_strength = np.log(strength)
    colour, colour_departure = _across_views(np.diff(log_strength))
    level, level_departure = _across_views(_view_levels(log_strength, np.nan_to_num(colour)))
    level_departure += 2 * np.nan_to_num(range_departure)
    swing, trend = detrended(np.nan_to_num(_mean(relative - steadiness[..., None], 2)))
    trend, trend_departure = _across_views(np.where(np.isnan(level_departure), np.nan, trend))
    sunlit, lighting, phase_departure = _lighting(observations, position)
    peak, rhythm = _rhythm(swing, np.sum(~np.isnan(level_departure), axis=1))

    main = [colour, _mean(np.diff(steadiness), 1), _mean(_mean(steadiness, 2), 1), _spread(level_departure), trend]
    detail = [
        _spread(colour_departure),
        _mean(colour_departure * level_departure[..., None], 1),
        _mean(colour_departure * phase_departure[..., None], 1),
        _spread(trend_departure),
        *_moments(swing),
    ]
    return {
        "usable": ~np.isnan(level),
        "log_strength": log_strength,
        "log_range": log_range,
        "main": np.column_stack([*main, sunlit, *peak]).astype(np.float32),
        "detail": np.column_stack([*detail, *lighting, *rhythm]).astype(np.float32),
    }


def _lighting(observations: Observations, position: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """How sunlit the object is; the cosines of Sun zenith, phase and look angles; and each view's own phase.

    Without a range, the first observer's position stands in for the object's.
    """
    setup = observations.setup
    sun = sun_direction(observations.start_time / 1e9 + setup.start)
    place = _mean(position, -1)
    place = np.where(np.isnan(place), observations.observers[:, :, 0].mean(axis=-1), place)
    up, rays = place / length(place), _mean(observations.rays, -1)
    above_limb = np.arcsin(np.clip(dot(up, sun), -1, 1)) + np.arccos(np.minimum(EARTH_MEAN_RADIUS / length(place), 1))
    phase, phase_departure = _across_views(dot(rays, sun[..., None]))
    return np.tanh(above_limb / _TWILIGHT), [dot(up, sun), phase, _mean(dot(rays, up[..., None]), 1)], phase_departure


def _moments(swing: np.ndarray) -> list[np.ndarray]:
    """The log variance, skewness and log kurtosis of the light curves, which tell glints from smooth swings."""
    square = swing * swing
    variance = square.mean(axis=(1, 2)) + 1e-12
    skewness = np.mean(square * swing, axis=(1, 2)) / variance**1.5
    return [np.log(variance), np.arcsinh(skewness), np.log1p(np.mean(square * square, axis=(1, 2)) / variance**2)]


def _rhythm(swing: np.ndarray, views: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """From the periodogram summed over the views: its peak and floor; and its harmonics and evidence by frequency.

    A bin's evidence is the mean likelihood of a sinusoid at any frequency in it. Unlike the highest peak, that
    still says something where no peak stands clear of the noise.
    """
    frames = swing.shape[-1]
    spectrum = np.fft.rfft(swing, 2 * frames)[..., 1:]
    power = (spectrum.real**2 + spectrum.imag**2) / frames
    floor = np.median(power, axis=-1).sum(axis=1) / (np.log(2) * np.maximum(views, 1))
    power = power.sum(axis=1)
    # Without these limits a clean curve would show every frequency, and look like nothing learnt in noise.
    floor = np.maximum(floor, power.max(axis=1) / _DYNAMIC_RANGE + _LEAST_FLOOR)
    excess = power / floor[:, None]
    highest, height = excess.argmax(axis=1), excess.max(axis=1) + 1e-3
    harmonics = [np.minimum((highest + 1) * order // 2, frames) - 1 for order in (1, 4, 6)]
    harmonic_shares = np.log1p(np.take_along_axis(excess, np.maximum(np.column_stack(harmonics), 0), axis=1))

    # Overlapping triangles, even in log frequency, from a cycle and a half in the window to the Nyquist frequency.
    place = np.interp(np.log(np.arange(1, frames + 1)), np.log([3, max(frames, 4)]), [0, _RHYTHM_BINS - 1])
    shares = np.maximum(1 - np.abs(place - np.arange(_RHYTHM_BINS)[:, None]), 0)
    evidence = []
    for share in shares[shares.any(axis=1)]:
        inside = excess[:, share > 0]
        top = inside.max(axis=1)
        likelihood = np.exp(np.maximum(_SHARPNESS * (inside - top[:, None]), -60)) @ (share[share > 0] / share.sum())
        evidence.append(np.log1p(np.maximum(top + np.log(likelihood) / _SHARPNESS - views, 0)))
    peak = [np.log(height * floor), np.log(highest + 1), np.log(floor)]
    return peak, [harmonic_shares - np.log1p(height)[:, None], *evidence]

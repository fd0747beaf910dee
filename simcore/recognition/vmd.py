"""Variational mode decomposition (Dragomiretskiy and Zosso, 2014) of many series at once, without dual ascent.

The method mirrors a series at its ends, so its spectrum is a cosine transform. Each update only scales that
spectrum, so all of the work is in real numbers.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Bool, Float
from scipy.fft import dct, idct

from simcore.arrays import Array
from simcore.device import Kernel, fill_by_tiles, tile_scale
from simcore.errors import SimcoreError

MOST_MODES = 8
_MOST_SWEEPS = 500
_TILE_SAMPLES = 20_000


class _State(NamedTuple):
    residual: Float[Array, "bin series"]
    modes: Float[jax.Array, "mode bin series"]
    centres: Float[jax.Array, "mode series"]  # cycles a sample
    change: Float[Array, " series"]  # the energy of this sweep's changes


def _solve(
    spectrum: Float[Array, "bin series"], count: Array, penalty: Float[Array, " series"], tolerance: Array
) -> Float[Array, "mode bin series"]:
    """A series stops changing once it has converged, so its modes do not depend on its neighbours in the tile."""
    bins = len(spectrum)
    frequency = np.arange(bins, dtype=np.float32) / (2 * bins)
    moments = np.stack([np.ones_like(frequency), frequency])

    def update(mode: Array, state: _State, is_moving: Bool[Array, " series"]) -> _State:
        old = lax.optimization_barrier(state.modes[mode])
        new = (state.residual + old) / (1 + penalty * (frequency[:, None] - state.centres[mode]) ** 2)
        new = lax.optimization_barrier(jnp.where(is_moving, new, old))
        energy, moment = jnp.matmul(moments, new * new, precision="highest")
        change = jnp.matmul(moments, (new - old) ** 2, precision="highest")[0]
        centres = state.centres.at[mode].set(moment / jnp.maximum(energy, 1e-30))
        return _State(state.residual + (old - new), state.modes.at[mode].set(new), centres, state.change + change)

    def sweep(loop: tuple[Array, _State]) -> tuple[Array, _State]:
        number, state = loop
        is_moving, state = state.change > tolerance, state._replace(change=jnp.zeros_like(state.change))
        return number + 1, lax.fori_loop(0, count, lambda mode, state: update(mode, state, is_moving), state)

    def goes_on(loop: tuple[Array, _State]) -> Array:
        return (loop[0] < _MOST_SWEEPS) & jnp.any(loop[1].change > tolerance)

    even = np.arange(MOST_MODES, dtype=np.float32)[:, None] / (2 * count).astype(jnp.float32)
    modes = jnp.zeros((MOST_MODES, *spectrum.shape), jnp.float32)
    start = _State(spectrum, modes, jnp.ones_like(penalty) * even, jnp.full_like(penalty, jnp.inf))
    return lax.while_loop(goes_on, sweep, (jnp.int32(0), start))[1].modes


_SOLVE = Kernel(_solve)


def decompose(series: np.ndarray, modes: int, penalty: float | np.ndarray, tolerance: float = 1e-6) -> np.ndarray:
    """Split series [case, time] into narrow bands [case, mode, time], whose centres start evenly spread.

    `penalty` is α, for all cases or for each. A case stops when a sweep over its modes changes them by less than
    `tolerance` of its energy, or after 500 sweeps.
    """
    series = np.asarray(series, np.float32)
    if series.ndim != 2 or not np.isfinite(series).all() or not 1 <= modes <= MOST_MODES:
        raise SimcoreError(f"Give finite series as [case, time], and from 1 to {MOST_MODES} modes.")
    penalties = np.broadcast_to(np.asarray(penalty, np.float32), len(series))
    norm = np.maximum(np.linalg.norm(series.astype(float), axis=1), 1e-37).astype(np.float32)[:, None]
    # The mirrored series' Fourier transform has √2 times the orthonormal weight at frequency 0.
    weight = np.where(np.arange(series.shape[1]) == 0, np.float32(np.sqrt(2)), np.float32(1))

    def solve(tile: np.ndarray) -> np.ndarray:
        spectrum = dct(series[tile] / norm[tile], norm="ortho") * weight
        solved = np.asarray(_SOLVE(spectrum.T, np.int32(modes), penalties[tile], np.float32(tolerance)))
        return idct(solved[:modes].transpose(2, 0, 1) / weight, norm="ortho") * norm[tile, None]

    size = 16 if len(series) <= 32 else 16 * tile_scale() * min(max(_TILE_SAMPLES // (16 * series.shape[1]), 1), 8)
    return fill_by_tiles(np.empty((len(series), modes, series.shape[1]), np.float32), size, solve)

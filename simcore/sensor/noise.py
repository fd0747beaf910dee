"""From expected electrons to 16-bit counts: shot noise, read noise, gain, offset and saturation.

The noise of a pixel is a function of its key, frame and place alone. Two neighbouring pixels form a pair,
which shares one call of the generator.
"""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int, UInt32

from simcore.arrays import Array, ScalarField, cos_turns, polynomial
from simcore.threefry import threefry

FULL_SCALE = 65535
_FEW = 16  # electrons, below which Poisson's distribution is inverted term by term
_TERMS = 48  # more than this many arrive with probability 3e-11 where 16 are expected
_SHOT_STREAM = np.uint32(1 << 31)  # set in the frame counter


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Detector:
    """Levels are float32 scalars, in electrons except for `offset`. Make one with `Detector.of`."""

    background: ScalarField
    read_noise: ScalarField
    gain: ScalarField
    offset: ScalarField
    # Shot and read noise are drawn as one number where their sum is smooth and nearly normal in every pixel.
    is_smooth: bool = field(metadata={"static": True})
    is_dim: bool = field(metadata={"static": True})
    dark: Any = None  # electrons in each band's exposure
    maps: Any = None  # PixelMaps

    @property
    def dark_by_band(self) -> Array | float:
        """To add to [..., band, exposure]."""
        return 0.0 if self.dark is None else self.dark[:, None]

    @property
    def floor_variance(self) -> ScalarField:
        """Of a pixel without an object's light or dark charge, in electrons²."""
        return self.background + self.read_noise**2 + self.gain**2 / 12

    @staticmethod
    def of(background: float, read_noise: float, gain: float, offset: float, least_flat: float = 1) -> "Detector":
        single = partial(np.array, dtype=np.float32)
        is_smooth, is_dim = least_flat * background >= 1000 and read_noise >= 1, least_flat * background < _FEW
        return Detector(single(background), single(read_noise), single(gain), single(offset), is_smooth, is_dim)


def _uniform(word: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """In (0, 1], and finest near 0. It goes through int32, which CPUs convert fastest."""
    return (word >> 1).astype(jnp.int32).astype(jnp.float32) * 2.0**-31 + 2.0**-32


def standard_normal(words: tuple[Array, Array], second: Array | bool) -> Array:
    """The first or the second of the two independent deviates of Box and Muller, which reach 6.6."""
    quarter = jnp.where(second, np.float32(0.25), np.float32(0))
    return jnp.sqrt(jnp.abs(2 * jnp.log(_uniform(words[0])))) * cos_turns(_uniform(words[1]) - quarter)


def poisson(mean: Array, words: tuple[Array, Array], second: Array | bool, is_dim: bool) -> Array:
    """A Poisson deviate, from the Cornish–Fisher expansion of its quantile, or by inversion for a small mean."""
    z, root = standard_normal(words, second), jnp.sqrt(jnp.maximum(mean, _FEW))
    skew = polynomial([1 / 3, 0, 1 / 6], z)
    tails = (polynomial([0, -1 / 36, 0, -1 / 72], z) + polynomial([-8 / 405, 0, 7 / 810, 0, 1 / 270], z) / root) / root
    many = jnp.maximum(jnp.floor(mean + (root * z + skew + tails)), 0)
    if not is_dim:
        return many

    # The tail is summed from its far end, where float32 still resolves it.
    chance, log_mean = _uniform(jnp.where(second, words[1], words[0])), jnp.log(jnp.maximum(mean, 1e-30))

    def add_term(state: tuple[jax.Array, jax.Array], term: Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        tail = state[0] + jnp.exp(term[0] * log_mean - mean - term[1])
        return (tail, jnp.where((chance < tail) & (state[1] == 0), term[0], state[1])), None

    terms = np.array([(count, math.lgamma(count + 1)) for count in range(_TERMS, 0, -1)], np.float32)
    (_, few), _ = lax.scan(add_term, (jnp.zeros_like(mean), jnp.zeros_like(many)), terms, unroll=8)
    return jnp.where(mean < _FEW, few, many)


def expose(
    detector: Detector,
    signal: Array | float,
    key: UInt32[Array, "2 ..."],
    frame: UInt32[Array, "..."],
    pair: UInt32[Array, "..."],
    second: Array | bool,
    flaws: tuple[Array | float, Array | float, Array | float] | None = None,
) -> Int[Array, "..."]:
    """The counts of pixel 2·pair + second, which expects `signal` electrons above the background.

    `flaws` are its flat field, and its offset and dark charge in electrons.
    """
    mean = detector.background + signal
    if flaws is not None:
        mean = mean * flaws[0] + flaws[2]
    z = standard_normal(threefry(key, pair, frame), second)
    if detector.is_smooth:
        variance = mean + detector.read_noise**2
        electrons = mean + (jnp.sqrt(variance) * z + mean / (6 * variance) * (z * z - 1))  # with Poisson's skew
    else:
        shot = poisson(mean, threefry(key, pair, frame | _SHOT_STREAM), second, detector.is_dim)
        electrons = shot + detector.read_noise * z
    if flaws is not None:
        electrons += flaws[1]
    return lax.clamp(
        np.float32(0), electrons * (1 / detector.gain) + (detector.offset + 0.5), np.float32(FULL_SCALE)
    ).astype(jnp.int32)

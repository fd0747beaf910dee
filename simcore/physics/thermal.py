"""Facet temperatures (Eq. 10): radiation, conduction, outside heat loads and internal power."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array, Vector, rows
from simcore.bodies.facets import Facets
from simcore.physics.attitude import Coning, Motion, to_body
from simcore.physics.lighting import Illumination, received
from simcore.physics.stepping import SAMPLES_PER_BLOCK


class Wall(NamedTuple):
    """Terms of Eq. 10, each [object]."""

    initial_temperature: Array
    internal: Array  # K m²/s: the power, divided by the heat capacity per area
    emission: Array  # εσ / (ρ c wall)
    diffusivity: Array  # m²/s


class Load(NamedTuple):
    """The outside load at the middle of steps, in K/s. Every array ends in [step, object]."""

    directions: Coning  # of the Sun and of the nadir
    source: Illumination


def conduction_rates(facets: Facets, diffusivity: Array, limit: Array | float) -> Float[Array, "4 facet object"]:
    """Kᵢⱼ / mᵢcᵢ in 1/s for each neighbour.

    Where a facet's rates add up to more than `limit`, its links are weakened, equally in both directions so that
    heat is conserved. That bounds the stiffness of tiny metal bodies, which are uniform either way.
    """
    rates = diffusivity * facets.contact / facets.area
    own = jnp.minimum(1, limit / jnp.maximum(rates[0] + rates[1] + rates[2] + rates[3], 1e-30))
    return rates * jnp.minimum(own, rows(own, facets.topology.neighbours))


def heating(
    normal: Vector, motion: Motion, load: Load, start: Array, step: Array, blocks: Int[Array, ""]
) -> tuple[Float[Array, "normal object"], Float[Array, "normal object"]]:
    """The mean heating in K/s over one step, and the mean in K of the ripple that the rest of it causes.

    The load is sampled at even times along the true motion, under the lighting of the step's middle.
    """
    count = blocks.astype(jnp.float64) * SAMPLES_PER_BLOCK

    def add_block(block: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
        share = (block.astype(jnp.float64) * SAMPLES_PER_BLOCK + np.arange(0.5, SAMPLES_PER_BLOCK)) / count
        turned = lax.optimization_barrier(to_body(motion, load.directions, (start + step * share)[:, None]))
        cos_sun, cos_nadir = (normal.dot(direction) for direction in turned.map(lambda part: part[:, :, None]).split())
        heats = lax.optimization_barrier(received(load.source, cos_sun, cos_nadir))
        leads = (0.5 - share).astype(jnp.float32)
        return sum(heats, totals[0]), sum((heat * lead for heat, lead in zip(heats, leads, strict=True)), totals[1])

    total, moment = lax.fori_loop(0, blocks, add_block, (jnp.zeros_like(normal.x),) * 2)
    return total * (1 / count).astype(jnp.float32), moment * (step / count).astype(jnp.float32)


def advance(
    temperature: Float[Array, "facet object"],
    facets: Facets,
    emission: Float[Array, " object"],
    conduction: Float[Array, "4 facet object"],
    heat: tuple[Array, Array],
    step: Float[Array, ""],
    stages: Int[Array, ""],
) -> Float[Array, "facet object"]:
    """One step of the second-order Runge–Kutta–Legendre method (Meyer, Balsara and Aslam, 2014).

    It is explicit, and its stable step grows with the square of its stages. Facets radiate and conduct at their
    temperature plus the ripple's mean, so a step may span many turns without locking to the spin.
    """
    load, ripple = lax.optimization_barrier(heat)
    base = lax.optimization_barrier(temperature + rows(ripple, facets.topology.normal_of))

    def rate(current: Array) -> Array:
        total = rows(load, facets.topology.normal_of) - emission * (current * current) ** 2
        for rates, neighbour in zip(conduction, facets.topology.neighbours, strict=True):
            total += rates * (rows(current, neighbour) - current)
        return total

    count = stages.astype(jnp.float32)
    reach = 4 * step / (count * count + count - 2)
    first = lax.optimization_barrier(reach * rate(base))

    def weight(stage: Array) -> Array:
        stage = jnp.maximum(stage, 2)
        return (stage * stage + stage - 2) / (2 * stage * (stage + 1))

    def next_change(stage: Array, last: Array, before_last: Array | float) -> Array:
        mu = (2 * stage - 1) / stage * weight(stage) / weight(stage - 1)
        nu = (1 - stage) / stage * weight(stage) / weight(stage - 2)
        current = lax.optimization_barrier(base + last)
        return mu * (last + reach * rate(current) - (1 - weight(stage - 1)) * first) + nu * before_last

    def run_stage(stage: Array, changes: tuple[Array, Array]) -> tuple[Array, Array]:
        return next_change(stage.astype(jnp.float32), *changes), changes[0]

    change, _ = lax.fori_loop(2, stages + 1, run_stage, (first / 3, jnp.zeros_like(first)))
    return temperature + change

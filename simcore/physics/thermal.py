"""Facet temperatures (Eq. 10): radiation, conduction, outside heat loads and internal power."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array, Vector, rows
from simcore.bodies.facets import Facets
from simcore.physics.attitude import Motion, coning_terms, to_body
from simcore.physics.lighting import Lighting, Response, illumination, received
from simcore.physics.stepping import SAMPLES_PER_BLOCK


class Wall(NamedTuple):
    """The terms of Eq. 10, each [object] and divided by the heat capacity per area."""

    absorption: Response  # K/s
    internal: Array  # K/s
    emission: Array  # εσ / (ρ c wall)
    diffusivity: Array  # m²/s


def conduction_rates(facets: Facets, diffusivity: Array, limit: Array | float) -> Float[Array, "4 facet object"]:
    """Kᵢⱼ / mᵢcᵢ in 1/s for each neighbour.

    Where a facet's rates add up to more than `limit`, its links are weakened, equally in both directions so that
    heat is conserved. That bounds the stiffness of tiny metal bodies, which are uniform either way.
    """
    rates = diffusivity * facets.contact / facets.area
    own = jnp.minimum(1, limit / jnp.maximum(rates[0] + rates[1] + rates[2] + rates[3], 1e-30))
    return rates * jnp.minimum(own, rows(own, facets.topology.neighbours))


def heating(
    normal: Vector, wall: Wall, motion: Motion, light: Lighting, start: Array, step: Array, blocks: Int[Array, ""]
) -> tuple[Float[Array, "normal object"], Float[Array, "normal object"]]:
    """The mean heating in K/s over a step, and the mean in K of the ripple that the rest of it causes.

    The load is sampled at even times along the true motion, under the lighting of the step's middle.
    """
    both = jax.tree.map(lambda sun, nadir: jnp.stack([sun, nadir]), light.sun, light.nadir)
    terms, source = lax.optimization_barrier((coning_terms(motion, both), illumination(light, wall.absorption)))
    count = blocks.astype(jnp.float64) * SAMPLES_PER_BLOCK

    def add_block(block: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
        share = (block.astype(jnp.float64) * SAMPLES_PER_BLOCK + np.arange(SAMPLES_PER_BLOCK) + 0.5) / count
        turned = lax.optimization_barrier(to_body(motion, terms, (start + step * share)[:, None]))
        cos_sun, cos_nadir = (
            normal.dot(turned.map(lambda part, which=which: part[which, :, None])) for which in (0, 1)
        )  # type: ignore[misc]
        loads, early = lax.optimization_barrier(
            (received(source, cos_sun, cos_nadir), (0.5 - share).astype(jnp.float32))
        )
        return sum(loads, totals[0]), sum((load * lead for load, lead in zip(loads, early, strict=True)), totals[1])

    total, moment = lax.fori_loop(0, blocks, add_block, (jnp.zeros_like(normal.x),) * 2)
    return total * (1 / count).astype(jnp.float32) + wall.internal, moment * (step / count).astype(jnp.float32)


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
    load, ripple = (rows(part, facets.topology.normal_of) for part in heat)
    base = lax.optimization_barrier(temperature + ripple)

    def rate(current: Array) -> Array:
        total = load - emission * (current * current) ** 2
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
        mu, nu, lag = lax.optimization_barrier((mu, nu, 1 - weight(stage - 1)))
        return mu * (last + reach * rate(lax.optimization_barrier(base + last)) - lag * first) + nu * before_last

    def run_stage(stage: Array, changes: tuple[Array, Array]) -> tuple[Array, Array]:
        return next_change(stage.astype(jnp.float32), *changes), changes[0]

    change, _ = lax.fori_loop(2, stages + 1, run_stage, (first / 3, jnp.zeros_like(first)))
    return temperature + change

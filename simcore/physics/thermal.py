"""Facet temperatures (Eq. 10): radiation, conduction, outside heat loads and internal power."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array, rows, total, turned
from simcore.bodies.facets import Facets
from simcore.physics.attitude import Coning, Motion, coning_terms, to_body
from simcore.physics.finishes import Exchange, Finish, absorbed
from simcore.physics.lighting import Illumination, Lighting, received
from simcore.physics.radiance import by_normal
from simcore.physics.stepping import SAMPLES_PER_BLOCK


class Wall(NamedTuple):
    """Terms of Eq. 10. Each is [object] for a plain body, and else has a row for each facet, normal or link."""

    initial_temperature: Array
    internal: Array  # K m²/s: the power, divided by the heat capacity per area
    emission: Array  # εσ / (ρ c wall)
    diffusivity: Array  # m²/s


class Load(NamedTuple):
    """The outside load at the middle of steps, in K/s. Every array ends in [step, object]."""

    directions: Coning  # of the Sun and of the nadir
    source: Illumination


class Shell(NamedTuple):
    """A tile of objects of one kind of shape."""

    facets: Facets
    wall: Wall
    motion: Motion
    finish: Finish | None  # None for a plain body: convex, matt and of one material


def load_of(motion: Motion, light: Lighting, source: Illumination) -> Load:
    both = jax.tree.map(lambda sun, nadir: jnp.stack([sun, nadir]), light.sun, light.nadir)
    return Load(coning_terms(motion, both), source)


def during(tree: Any, first: Array, count: int) -> Any:
    """A run of steps or frames from arrays that end in [time, object]."""
    return jax.tree.map(lambda values: lax.dynamic_slice_in_dim(values, first, count, values.ndim - 2), tree)


def on_facets(facets: Facets, heating: Array) -> Array:
    """The heating that each facet gets from its normal, and a thin panel's from both. A thinner wall gets more."""
    topology = facets.topology
    own = heating if topology.normal_of is None else rows(heating, topology.normal_of)
    if topology.back_of is not None and topology.has_back is not None:
        own += topology.has_back * rows(heating, topology.back_of)
    return own if facets.fill is None else own / facets.fill


class Thermal(NamedTuple):
    """What every step of a tile has in common."""

    shell: Shell
    area: Float[Array, "normal object"]
    whole_area: Float[Array, " object"]
    conduction: Float[Array, "link facet object"]
    exchange: Exchange | None

    @staticmethod
    def of(shell: Shell, conduction_limit: Array) -> "Thermal":
        facets = shell.facets
        conduction = conduction_rates(facets, shell.wall.diffusivity, conduction_limit)
        area = by_normal(facets.topology, facets.area)
        exchange = Exchange.of(shell.finish, area)
        return Thermal(shell, area, total(area, 0), conduction, exchange)

    @property
    def internal(self) -> Array:
        return self.shell.wall.internal / self.whole_area

    def advance(self, temperature: Array, outside: Array, ripple: Array, step: Array, stages: Array) -> Array:
        facets, load = self.shell.facets, outside + self.internal
        if self.exchange is not None:
            load += self.exchange.heating(by_normal(facets.topology, facets.area * (temperature * temperature) ** 2))
        return advance(temperature, facets, self.shell.wall.emission, self.conduction, (load, ripple), step, stages)


def conduction_rates(facets: Facets, diffusivity: Array, limit: Array | float) -> Float[Array, "link facet object"]:
    """Kᵢⱼ / mᵢcᵢ in 1/s for each neighbour.

    Where a facet's rates add up to more than `limit`, its links are weakened, equally in both directions so that
    heat is conserved. That bounds the stiffness of tiny metal bodies, which are uniform either way.
    """
    rates = diffusivity * facets.contact / facets.relative_mass
    own = jnp.minimum(1, limit / jnp.maximum(sum(jnp.unstack(rates), 0 * facets.area), 1e-30))
    return rates * jnp.minimum(own, rows(own, facets.topology.neighbours))


def heating(
    shell: Shell, load: Load, start: Array, step: Array, blocks: Int[Array, ""]
) -> tuple[Float[Array, "normal object"], Float[Array, "normal object"]]:
    """The mean heating in K/s over one step, and the mean in K of the ripple that the rest of it causes.

    The load is sampled at even times along the true motion, under the lighting of the step's middle.
    """
    normal, count = shell.facets.normal, blocks.astype(jnp.float64) * SAMPLES_PER_BLOCK

    def add_block(block: Array, totals: tuple[Array, Array]) -> tuple[Array, Array]:
        share = (block.astype(jnp.float64) * SAMPLES_PER_BLOCK + np.arange(0.5, SAMPLES_PER_BLOCK)) / count
        directions = lax.optimization_barrier(to_body(shell.motion, load.directions, start + step * share[:, None]))
        sun, nadir = directions.map(lambda part: part[:, :, None]).split()
        if shell.finish is None:
            heats = lax.optimization_barrier(received(load.source, normal.dot(sun), normal.dot(nadir)))
        else:
            heats = lax.optimization_barrier(absorbed(shell.finish, *turned((load.source, sun, nadir))))
        leads = (0.5 - share).astype(jnp.float32)
        return sum(heats, totals[0]), sum((heat * lead for heat, lead in zip(heats, leads, strict=True)), totals[1])

    if shell.finish is None:
        whole, moment = lax.fori_loop(0, blocks, add_block, (jnp.zeros_like(normal.x),) * 2)
    else:
        whole, moment = turned(lax.fori_loop(0, blocks, add_block, (jnp.zeros_like(shell.finish.normal.x),) * 2))
    return whole * (1 / count).astype(jnp.float32), moment * (step / count).astype(jnp.float32)


def advance(
    temperature: Float[Array, "facet object"],
    facets: Facets,
    emission: Float[Array, "*facets object"],
    conduction: Float[Array, "link facet object"],
    heat: tuple[Array, Array],
    step: Float[Array, "*objects"],
    stages: Int[Array, "*objects"],
) -> Float[Array, "facet object"]:
    """One step of the second-order Runge–Kutta–Legendre method (Meyer, Balsara and Aslam, 2014).

    It is explicit, and its stable step grows with the square of its stages, which are even. Facets radiate and conduct
    at their temperature plus the ripple's mean, so a step may span many turns without locking to the spin.
    """
    load, ripple = lax.optimization_barrier(heat)
    base = lax.optimization_barrier(temperature + on_facets(facets, ripple))

    def conducted(values: Array, rate: Array) -> Array:
        for rates, neighbour in zip(conduction, facets.topology.neighbours, strict=True):
            rate += rates * (rows(values, neighbour) - values)
        return rate

    count = stages.astype(jnp.float32)
    reach = 4 * step / (count * count + count - 2)
    first = reach * conducted(base, on_facets(facets, load) - emission * (base * base) ** 2)
    first = lax.optimization_barrier(first)

    def weight(stage: Array) -> Array:
        stage = jnp.maximum(stage, 2)
        return (stage * stage + stage - 2) / (2 * stage * (stage + 1))

    def next_change(stage: Array, last: Array, before_last: Array | float) -> Array:
        """The rate at base + last is that at the base, and what `last` adds to it."""
        mu = (2 * stage - 1) / stage * weight(stage) / weight(stage - 1)
        nu = (1 - stage) / stage * weight(stage) / weight(stage - 2)
        current = base + last
        added = conducted(last, -emission * last * (current + base) * (current * current + base * base))
        return mu * (last + reach * added + weight(stage - 1) * first) + nu * before_last

    def run_pair(pair: Array, changes: tuple[Array, Array]) -> tuple[Array, Array]:
        """In pairs, so that each array is overwritten by its own successor, and none is copied."""
        even, odd = changes
        stage = 2 * pair.astype(jnp.float32)
        odd = lax.optimization_barrier(next_change(stage - 1, even, odd))
        change = next_change(stage, odd, even)
        return jnp.where(stage <= count, change, even) if stages.ndim else change, odd

    changes = next_change(jnp.float32(2), first / 3, 0.0), first / 3
    return temperature + lax.fori_loop(2, stages.max() // 2 + 1, run_pair, changes)[0]

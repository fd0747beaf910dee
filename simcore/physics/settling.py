"""The temperatures of a body that has flown its orbit for ever: the last orbit before the start, repeated."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, accumulate, rows, total
from simcore.physics.attitude import steered
from simcore.physics.lighting import Response, illumination, lighting_at
from simcore.physics.radiance import by_normal
from simcore.physics.stepping import stages_for
from simcore.physics.thermal import Shell, Thermal, during, heating, load_of, on_facets
from simcore.space.kepler import orbital_period, propagate

# Shares of an orbit before the start. Steps shorten toward it, since a wall remembers the last minutes best.
_EDGES = -(np.linspace(1, 0, 97) ** 2)
_MEMORIES = 4  # radiative time constants that are flown
_STIFFEST = 30  # a link's rate times a step
_BLOCKS = 4  # of samples of the load, in a step


class PastOrbit(NamedTuple):
    period: Float[Array, " object"]
    states: Float[Array, "6 step object"]  # at the middle of each step
    sun: Vector
    pole: Vector


def past_orbit(state: np.ndarray, sun: Vector, pole: Vector) -> PastOrbit:
    """On the host, from states [6, object] at the start."""
    period = orbital_period(state)
    return PastOrbit(
        period, propagate(state, (_EDGES[:-1] + _EDGES[1:])[:, None] / 2 * period).swapaxes(0, 1), sun, pole
    )


def settle(
    shell: Shell, past: PastOrbit, absorption: Response, conduction_limit: Array, table: Array
) -> Float[Array, "facet object"]:
    """It starts from the even temperature that balances the orbit's mean load."""
    thermal, facets = Thermal.of(shell, conduction_limit), shell.facets
    position, velocity = Vector(*past.states[:3]).single(), Vector(*past.states[3:]).single()
    light = lax.optimization_barrier(lighting_at(position, past.sun.single(), past.pole, table))
    motion = steered(shell.motion, position, velocity, light.sun)
    load, starts = load_of(motion, light, illumination(light, absorption)), _EDGES[:-1, None] * past.period
    lengths = np.diff(_EDGES)[:, None] * past.period

    def mean_heating(step: Array) -> Array:
        now = during(load, step, 1)
        return heating(shell, now, jnp.asarray(starts)[step], jnp.asarray(lengths)[step], jnp.int32(_BLOCKS))[0]

    heats = lax.map(mean_heating, jnp.arange(len(starts), dtype=jnp.uint32))
    shares = np.diff(_EDGES).astype(np.float32)
    mean = accumulate(lambda step: step[0] * step[1], (heats, shares))

    ones = jnp.ones_like(facets.area)
    gained = on_facets(facets, mean + thermal.internal)
    lost = shell.wall.emission * ones
    if thermal.exchange is not None:
        lost -= on_facets(facets, thermal.exchange.heating(by_normal(facets.topology, facets.area)))
    mass = facets.relative_mass
    even = jnp.maximum((total(mass * gained, 0) / total(mass * lost, 0)) ** 0.25, 1)

    # Each object has its own number of passes and stages, so that its bits do not depend on its tile.
    cooling = 4 * shell.wall.emission * ones
    memory = 1 / jnp.min(cooling * (0.9 * even) ** 3, axis=0) / past.period.astype(jnp.float32)  # in orbits
    passes = jnp.clip(jnp.ceil(_MEMORIES * memory), 1, _MEMORIES + 1)
    hottest = jnp.maximum(on_facets(facets, heats.max(axis=0) + thermal.internal) / shell.wall.emission, 1) ** 0.25
    radiating = jnp.max(cooling * jnp.maximum(hottest, even) ** 3, axis=0)
    smaller = jnp.minimum(1, rows(mass, facets.topology.neighbours) / mass)

    def orbit(state: tuple[Any, Any]) -> tuple[Any, Any]:
        left, start = state
        # Time is stretched in all passes but the last, so that a thick wall settles in a few.
        stretch = jnp.where((left > 1) & (left <= passes), jnp.maximum(memory, 1), 1)

        def step(temperature: Array, now: tuple[Array, Array]) -> tuple[Array, None]:
            outside, length = mean + (now[0] - mean) / stretch, stretch * now[1]  # so the swing keeps its size
            # Long steps weaken the stiffest links, alike both ways. The short last ones restore what that distorts.
            conduction = lax.optimization_barrier(jnp.minimum(thermal.conduction, _STIFFEST / length * smaller))
            fastest = radiating + 2 * jnp.max(sum(jnp.unstack(conduction), 0 * ones), axis=0)
            stages = stages_for(length * fastest)
            return thermal._replace(conduction=conduction).advance(
                temperature, outside, 0 * outside, length, stages
            ), None

        return left - 1, jnp.where(
            left <= passes, lax.scan(step, start, (heats, lengths.astype(jnp.float32)))[0], start
        )

    return lax.while_loop(lambda state: state[0] > 0, orbit, (passes.max(), even * ones))[1]

"""What an observer receives: projected area (Eq. 11), reflection and emission (Eqs. 12–16)."""

from functools import reduce

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, accumulate, positive, rows
from simcore.bodies.facets import Facets, Topology
from simcore.physics.lighting import Illumination, received
from simcore.physics.planck import PlanckFit, fitted_radiance


def by_normal(topology: Topology, values: Float[Array, "*band facet object"]) -> Float[Array, "*band normal object"]:
    """Add up a quantity over the facets that share each normal."""
    for sums in topology.gathering:
        terms = rows(lax.optimization_barrier(values), sums.terms, values.ndim - 2) * sums.counts
        values = reduce(jnp.add, jnp.unstack(terms, axis=-3))
    return values


def glow(
    facets: Facets,
    emissivity: Float[Array, "band #normal object"],
    fit: PlanckFit,
    temperature: Float[Array, "facet object"],
) -> Float[Array, "band normal object"]:
    """The intensity in W/sr that facets emit along their normal."""
    return emissivity * by_normal(facets.topology, facets.area * fitted_radiance(fit, temperature))


def observe(
    normal: Vector,
    area: Float[Array, "normal object"],
    emitted: Float[Array, "time band normal object"],
    reflected: Illumination,
    directions: Vector,
) -> tuple[Float[Array, "view time object"], Float[Array, "view band time object"]]:
    """Projected area in m² and intensity in W/sr of a convex, Lambertian body.

    `directions` are those of the Sun, the nadir and each observer in the body frame, as [direction, time, object].
    """
    sun, nadir = directions.map(lambda part: part[:2]).split()
    sights = directions.map(lambda part: part[2:])

    def seen(index: Array) -> tuple[Array, Array]:
        own, shown = normal.map(lambda part: part[index]), area[index]
        reflection = shown * received(reflected, own.dot(sun), own.dot(nadir))
        head_on = lax.optimization_barrier(emitted[:, :, index].swapaxes(0, 1) + reflection)
        facing = positive(own.dot(sights))
        return shown * facing, head_on * facing[:, None]

    return accumulate(seen, jnp.arange(len(area), dtype=jnp.uint32))

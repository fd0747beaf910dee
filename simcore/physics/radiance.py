"""What an observer receives: projected area (Eq. 11), reflection and emission (Eqs. 12–16)."""

from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, accumulate, positive, rows
from simcore.bodies.facets import Facets, Topology
from simcore.physics.lighting import Illumination, received


def by_normal(topology: Topology, values: Float[Array, "*band facet object"]) -> Float[Array, "*band normal object"]:
    """Add up a quantity over the facets that share each normal."""
    for sums in topology.gathering:
        terms = rows(lax.optimization_barrier(values), sums.terms, values.ndim - 2) * sums.counts
        values = reduce(jnp.add, jnp.unstack(terms, axis=-3))
    return values


def glow(facets: Facets, radiance: Float[Array, "channel facet object"]) -> Float[Array, "channel normal object"]:
    """The intensity in W/sr that facets emit along their normal."""
    return by_normal(facets.topology, facets.area * radiance)


def reflect(reflection: Array, falling: Array) -> Array:
    """Radiance by channel, from `Materials.reflection` and the irradiance. Both start with [Sun and Earth]."""
    return reflection[0] * falling[0] + reflection[1] * falling[1]


def side_radiance(
    topology: Topology,
    emitted: Float[Array, "time band facet object"],
    reflected: Float[Array, "time #view band normal object"],
) -> Float[Array, "time #view band side object"]:
    """In W/(m² sr), of the facets' fronts and then of their backs, if any has one."""
    front = np.arange(emitted.shape[2]) if topology.normal_of is None else topology.normal_of
    normals = [front] if topology.back_of is None else [front, topology.back_of]
    return jnp.concatenate([emitted[:, None] + rows(reflected, normal, 3) for normal in normals], axis=3)


def reflected_radiance(
    normal: Vector, reflection: Float[Array, "2 channel 1 object"], falling: Illumination, directions: Vector
) -> Float[Array, "time 1 channel normal object"]:
    """What `observe` adds up of the reflection, in W/(m² sr)."""
    sun, nadir = directions.map(lambda part: part[:2]).split()
    each = normal.map(lambda part: part[:, None, None])
    irradiance = received(falling, each.dot(sun), each.dot(nadir)).transpose(1, 2, 0, 3)
    return reflect(reflection, irradiance[:, :, None])[:, None]


def observe(
    normal: Vector,
    area: Float[Array, "normal object"],
    emitted: Float[Array, "time channel normal object"],
    reflection: Float[Array, "2 channel 1 object"],
    falling: Illumination,
    directions: Vector,
) -> tuple[Float[Array, "view time object"], Float[Array, "view channel time object"]]:
    """Projected area in m² and intensity in W/sr of a convex, Lambertian body.

    `directions` are those of the Sun, the nadir and each observer in the body frame, as [direction, time, object].
    """
    sun, nadir = directions.map(lambda part: part[:2, :, None]).split()
    sights, light = directions.map(lambda part: part[2:]), jax.tree.map(lambda values: values[..., None, :], falling)
    # A few normals at a time share what is read of the light. The last run is moved back, and skips what it repeats.
    count = len(area)
    size = min(range(min(count, 5), min(count, 8) + 1), key=lambda size: (-count % size, -size))

    def seen(run: Array) -> tuple[Array, Array]:
        first = jnp.minimum(run, count - size)
        own, shown, glowing = jax.tree.map(
            lambda values: lax.dynamic_slice_in_dim(values, first, size, values.ndim - 2), (normal, area, emitted)
        )
        is_new = (first + np.arange(size, dtype=np.uint32) >= run)[:, None]
        own, shown = lax.optimization_barrier((own.map(lambda part: jnp.where(is_new, part, 0)), shown))
        caught = lax.optimization_barrier(shown * received(light, own.dot(sun), own.dot(nadir)))
        head_on = lax.optimization_barrier(glowing.swapaxes(0, 1) + reflect(reflection[:, :, None], caught))
        facing = [positive(one.dot(sights)) for one in own.split()]
        projected = reduce(jnp.add, (shown[n] * facing[n] for n in range(size)))
        return projected, reduce(jnp.add, (head_on[:, :, n] * facing[n][:, None] for n in range(size)))

    return accumulate(seen, jnp.arange(0, count, size, dtype=jnp.uint32))

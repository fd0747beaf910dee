"""What an observer receives: projected area (Eq. 11), reflection and emission (Eqs. 12–16)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, accumulate, positive, rows
from simcore.bodies.facets import Facets, Topology
from simcore.physics.lighting import Lighting, Response, illumination, received
from simcore.physics.planck import PlanckFit, fitted_radiance


class Surface(NamedTuple):
    """A Lambertian surface in each band."""

    emissivity: Float[Array, "band object"]
    reflection: Response  # [band, object], in W/(m² sr)


def by_normal(topology: Topology, values: Float[Array, "facet object"]) -> Float[Array, "normal object"]:
    """Add up a quantity over the facets that share each normal."""
    values = lax.optimization_barrier(values)
    terms = [rows(values, facet) * counts for facet, counts in zip(topology.members, topology.is_member, strict=True)]
    return sum(terms[1:], terms[0])


def glow(
    facets: Facets, surface: Surface, fits: tuple[PlanckFit, ...], temperature: Float[Array, "facet object"]
) -> tuple[Float[Array, "normal object"], ...]:
    """For each band, the intensity in W/sr that facets emit along their normal."""
    return tuple(
        emissivity * by_normal(facets.topology, facets.area * fitted_radiance(fit, temperature))
        for fit, emissivity in zip(fits, surface.emissivity, strict=True)
    )


def observe(
    normal: Vector,
    area: Float[Array, "normal object"],
    emitted: tuple[Float[Array, "normal time object"], ...],
    surface: Surface,
    light: Lighting,
    sights: tuple[Vector, ...],
) -> tuple[Float[Array, "view time object"], Float[Array, "view band time object"]]:
    """Projected area in m² and intensity in W/sr of a convex body.

    The directions in `light`, and `sights` toward the observers, are [time, object] in the body frame.
    """
    sources = [illumination(light, Response(*band)) for band in zip(*surface.reflection, strict=True)]
    sources, sun, nadir, sights = lax.optimization_barrier((sources, light.sun, light.nadir, sights))

    def seen(item: tuple[Vector, Array, tuple[Array, ...]]) -> tuple[list[Array], list[list[Array]]]:
        normal, area, emitted = item
        cos_sun, cos_nadir = normal.dot(sun), normal.dot(nadir)
        head_on = [
            own + area * received(source, cos_sun, cos_nadir) for own, source in zip(emitted, sources, strict=True)
        ]
        head_on, facing = lax.optimization_barrier((head_on, [positive(normal.dot(sight)) for sight in sights]))
        return [area * cosine for cosine in facing], [[band * cosine for band in head_on] for cosine in facing]

    projected, intensity = accumulate(seen, (normal, area, emitted))
    return jnp.array(projected), jnp.array(intensity)

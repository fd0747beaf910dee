"""Light on bodies whose normals differ in more than their direction: in material, in gloss, or by self-shadowing.

A plain body folds its one material into the heating light, in `lighting`. Here the lighting is that of a black
surface, and each normal applies its own finish.
The normals are the last axis here, because that is how tables of shadows are read fastest.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, positive, total, turned
from simcore.bodies.surfaces import Shading
from simcore.constants import STEFAN_BOLTZMANN
from simcore.physics.glints import Lobe, earth_in_mirror, sun_glint
from simcore.physics.lighting import Illumination, Response, from_earth
from simcore.physics.radiance import reflect
from simcore.physics.shading import blocked_share, earth_share, shown


class Finish(NamedTuple):
    normal: Vector
    absorption: Float[Array, "2 object normal"]  # of sunlight and of infrared, over the heat capacity per area
    emissivity: Float[Array, "object normal"]
    specular: Float[Array, "object normal"]  # the share of the reflection that goes into the lobe
    lobe: Lobe | None
    sources: Response  # [Sun and Earth, 1, 1], W/m²
    shading: Shading | None


def absorbed(finish: Finish, light: Illumination, sun: Vector, nadir: Vector) -> Array:
    """In K/s. `light` holds the sunlight and the infrared in W/m², as [2, object, 1]."""
    normal = finish.normal
    cos_sun, cos_nadir = normal.dot(sun), normal.dot(nadir)
    earth = light.earth
    solar, infrared = (
        from_earth(earth._replace(coefficients=earth.coefficients[:, source]), cos_sun, cos_nadir)
        for source in range(2)
    )
    share = earth_share(finish.shading, normal, nadir, earth.sin_radius, smooth=False)
    direct = light.direct[0] * shown(finish.shading, normal, sun, smooth=False)
    return finish.absorption[0] * (direct + share * solar) + finish.absorption[1] * share * infrared


class Exchange(NamedTuple):
    """Radiation that facets send to each other. It is pooled, and comes back to each by how much of its sky is shut.

    That conserves energy, and is exact inside a black sphere.
    """

    sent: Float[Array, "normal object"]
    returned: Float[Array, "normal object"]

    @staticmethod
    def of(finish: Finish | None, area: Array) -> "Exchange | None":
        if finish is None or finish.shading is None:
            return None
        blocked = blocked_share(finish.shading, finish.normal).T
        sent = finish.emissivity.T * blocked
        return Exchange(sent, STEFAN_BOLTZMANN * finish.absorption[1].T * blocked / (total(sent * area, 0) + 1e-30))

    def heating(self, radiating: Float[Array, "normal object"]) -> Array:
        """In K/s, from each normal's Σ area · T⁴."""
        return self.returned * total(self.sent * radiating, 0)


def observe_finished(
    finish: Finish,
    area: Float[Array, "normal object"],
    emitted: Float[Array, "time channel object normal"],
    reflection: Float[Array, "2 channel #normal object"],
    falling: Illumination,
    strength: Float[Array, "time object"],
    directions: Vector,
) -> tuple[
    Float[Array, "view time object"],
    Float[Array, "view channel time object"],
    Float[Array, "time view channel normal object"],
]:
    """What `radiance.observe` and `radiance.reflected_radiance` give, frame by frame."""
    normal, sources = finish.normal, finish.sources
    area, reflection = lax.optimization_barrier(turned((area, reflection)))

    def frame(now: tuple[Array, Illumination, Array, Vector]) -> tuple[Array, Array, Array]:
        glow, light, strength, toward = now
        sun, nadir, *sights = toward.split()
        lit = shown(finish.shading, normal, sun)
        earth = earth_share(finish.shading, normal, nadir, light.earth.sin_radius)
        irradiance = light.direct * lit + earth * from_earth(light.earth, normal.dot(sun), normal.dot(nadir))
        diffuse = lax.optimization_barrier((1 - finish.specular) * irradiance)
        areas, intensities, radiances = [], [], []
        for sight in sights:
            facing = lax.optimization_barrier(shown(finish.shading, normal, sight))
            sent, apparent = diffuse * facing, diffuse
            if (lobe := finish.lobe) is not None:
                clear = [
                    jnp.minimum(part / (positive(normal.dot(way)) + 1e-6), 1)
                    for part, way in ((lit, sun), (facing, sight))
                ]
                glint = jnp.pi * sun_glint(lobe, sun, sight) * clear[0] * clear[1]
                share, daylight = earth_in_mirror(lobe, sun, nadir, sight, light.earth.sin_radius)
                glint, share, daylight = lax.optimization_barrier(
                    (glint, share * jnp.minimum(earth, 1) * facing, daylight)
                )
                mirrored = light.direct * glint + share * (sources.infrared + sources.albedo * strength * daylight)
                sent += finish.specular * mirrored
                apparent += finish.specular * mirrored / jnp.maximum(facing, 1e-3)
            radiances.append(reflect(reflection, apparent))
            areas.append(total(area * facing))
            intensities.append(total(glow * facing + area * reflect(reflection, sent)))
        return jnp.stack(areas), jnp.stack(intensities), jnp.stack(radiances)

    by_frame = jax.tree.map(lambda values: jnp.moveaxis(values, -2, 0)[..., None], (falling, strength, directions))
    areas, intensities, radiances = lax.map(frame, (emitted, *by_frame))
    return jnp.moveaxis(areas, 0, -2), jnp.moveaxis(intensities, 0, -2), turned(radiances)

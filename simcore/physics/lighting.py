"""The light that falls on an object: sunlight, Earth infrared and albedo (Eqs. 7–9)."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector, positive
from simcore.constants import ASTRONOMICAL_UNIT
from simcore.geodesy import EARTH_MEAN_RADIUS
from simcore.physics.earthshine import Earthshine, earthshine, factor
from simcore.space.earth import altitude, sunlit_share
from simcore.space.trajectory import interpolate


class Flight(NamedTuple):
    """Where objects are, as float64 knots in GCRS."""

    path: Float[Array, "knot 6 object"]
    sun: Float[Array, "knot 6 object"]
    pole: Vector  # [object]


class Lighting(NamedTuple):
    """Fields end in [time, object]; directions are GCRS."""

    sun: Vector
    nadir: Vector
    sunlit: Array
    strength: Array  # of sunlight, as a share of that at 1 au
    infrared: Earthshine
    albedo: Earthshine


class Response(NamedTuple):
    """What a surface absorbs or reflects of each source, where that source's angle factor is 1, at 1 au."""

    sunlight: Array
    infrared: Array
    albedo: Array


class Illumination(NamedTuple):
    """The sources weighted by a surface's responses, and added up ahead of the work on each facet."""

    direct: Float[Array, "response ..."]
    earth: Earthshine


def lighting(flight: Flight, table: Float[Array, "height zenith 2 term"], times: Float[Array, " time"]) -> Lighting:
    positions = (interpolate(knots, times)[0].single() for knots in (flight.path, flight.sun))
    position, sun_position = lax.optimization_barrier(tuple(positions))
    return lighting_at(position, sun_position, flight.pole, table)


def lighting_at(position: Vector, sun_position: Vector, pole: Vector, table: Array) -> Lighting:
    to_sun, pole = sun_position - position, pole.single()
    sun, nadir = to_sun.unit(), position.unit() * -1.0
    sin_radius = EARTH_MEAN_RADIUS / (EARTH_MEAN_RADIUS + positive(altitude(position, pole)))
    earth = earthshine(table, sin_radius, jnp.clip(-sun.dot(nadir), -1, 1))
    strength = ASTRONOMICAL_UNIT**2 / to_sun.dot(to_sun)
    return Lighting(sun, nadir, sunlit_share(position, to_sun, pole), strength, *earth)


def illumination(light: Lighting, response: Response) -> Illumination:
    """For responses shaped [response, object]."""
    sunlight, infrared, albedo = (weight[:, None] for weight in response)
    sunlight, albedo = sunlight * light.strength, albedo * light.strength
    coefficients = infrared * light.infrared.coefficients[:, None] + albedo * light.albedo.coefficients[:, None]
    return Illumination(sunlight * light.sunlit, light.albedo._replace(coefficients=coefficients))


def received(light: Illumination, cos_sun: Array, cos_nadir: Array) -> Array:
    """The sum of Eqs. 7–9, or of 12–14, for a normal with the given cosines to the Sun and to the nadir."""
    return light.direct * positive(cos_sun) + from_earth(light.earth, cos_sun, cos_nadir)


def from_earth(earth: Earthshine, cos_sun: Array, cos_nadir: Array) -> Array:
    return positive(factor(earth, cos_nadir, cos_sun))

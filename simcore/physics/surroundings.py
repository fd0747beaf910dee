"""The first light-curve kernel: all that does not depend on an object's shape, for every step and frame at once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector
from simcore.physics.attitude import Motion, attitude, coning_terms, to_body
from simcore.physics.lighting import Flight, Illumination, Response, illumination, lighting
from simcore.physics.stepping import Steps
from simcore.physics.thermal import Load
from simcore.space.trajectory import interpolate


class Viewing(NamedTuple):
    """Every array ends in [frame, object]."""

    directions: Vector  # of the Sun, the nadir and each observer, in the body frame
    reflected: Illumination  # W/(m² sr) in each band


class Surroundings(NamedTuple):
    load: Load
    viewing: Viewing
    sunlit: Float[Array, "object frame"]
    attitude: Float[Array, "object frame 4"]


def surroundings(
    flight: Flight,
    observers: Float[Array, "knot 6 view object"],
    motion: Motion,
    absorption: Response,
    reflection: Response,
    steps: Steps,
    times: Float[Array, " frame"],
    table: Float[Array, "height zenith 2 term"],
) -> Surroundings:
    """`absorption` is [1, object] in K/s, and `reflection` is [band, object]."""
    count = len(steps.start)
    light = lax.optimization_barrier(lighting(flight, table, jnp.concatenate([(steps.start + steps.stop) / 2, times])))
    at_steps = jax.tree.map(lambda values: values[..., :count, :], light)
    at_frames = jax.tree.map(lambda values: values[..., count:, :], light)

    both = jax.tree.map(lambda sun, nadir: jnp.stack([sun, nadir]), light.sun, light.nadir)
    load = Load(coning_terms(motion, both.map(lambda part: part[:, :count])), illumination(at_steps, absorption))

    sights = interpolate(observers - flight.path[:, :, None], times)[0].single()
    sights = lax.optimization_barrier(sights).unit().map(lambda part: part.swapaxes(0, 1))
    directions = jax.tree.map(lambda lights, views: jnp.concatenate([lights[:, count:], views]), both, sights)
    turned = to_body(motion, coning_terms(motion, lax.optimization_barrier(directions)), times[:, None])
    viewing = Viewing(turned, illumination(at_frames, reflection))
    return Surroundings(load, viewing, at_frames.sunlit.T, lax.optimization_barrier(attitude(motion, times[:, None])).T)

"""The first light-curve kernel: all that does not depend on an object's shape, for every step and frame at once."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Float

from simcore.arrays import Array, Vector
from simcore.physics.attitude import Motion, attitude, coning_terms, steered, to_body
from simcore.physics.lighting import Flight, Illumination, Response, illumination, lighting
from simcore.physics.stepping import Steps
from simcore.physics.thermal import Load, load_of
from simcore.space.trajectory import interpolate


class Viewing(NamedTuple):
    """Every array ends in [frame, object]."""

    directions: Vector  # of the Sun, the nadir and each observer, in the body frame
    falling: Illumination  # W/m² of the Sun's light, and of the Earth's own
    strength: Array  # of sunlight, as a share of that at 1 au


class Surroundings(NamedTuple):
    load: Load
    viewing: Viewing
    distance: Float[Array, "object view frame"]  # m
    sunlit: Float[Array, "object frame"]
    attitude: Float[Array, "object frame 4"]


def surroundings(
    flight: Flight,
    observers: Float[Array, "knot 6 view object"],
    motion: Motion,
    absorption: Response,
    sources: Response,
    steps: Steps,
    times: Float[Array, " frame"],
    table: Float[Array, "height zenith 2 term"],
) -> Surroundings:
    """`sources` is [Sun and Earth, 1] in W/m². `absorption` is [1, object] in K/s, or for a `Finish` the sources."""
    count, instants = len(steps.start), jnp.concatenate([(steps.start + steps.stop) / 2, times])

    def apart(tree: Any) -> list[Any]:
        return [
            jax.tree.map(lambda values, part=part: values[..., part, :], tree)
            for part in (np.s_[:count], np.s_[count:])
        ]

    light = lax.optimization_barrier(lighting(flight, table, instants))
    at_steps, at_frames = apart(light)
    when_heated = when_seen = motion
    if motion.at_sun is not None:
        position, velocity = (vector.single() for vector in interpolate(flight.path, instants))
        euler = lax.optimization_barrier(steered(motion, position, velocity, light.sun).euler)
        when_heated, when_seen = (motion._replace(euler=part) for part in apart(euler))
    load = load_of(when_heated, at_steps, illumination(at_steps, absorption))

    sights = interpolate(observers - flight.path[:, :, None], times)[0].single()
    sights = lax.optimization_barrier(sights)
    distance, sights = sights.length().T, sights.unit().map(lambda part: part.swapaxes(0, 1))
    lights = at_frames.sun, at_frames.nadir
    directions = jax.tree.map(
        lambda sun, nadir, views: jnp.concatenate([sun[None], nadir[None], views]), *lights, sights
    )
    turned = to_body(when_seen, coning_terms(when_seen, lax.optimization_barrier(directions)), times[:, None])
    viewing = Viewing(turned, illumination(at_frames, sources), at_frames.strength)
    turn = attitude(when_seen, times[:, None])
    return Surroundings(load, viewing, distance, at_frames.sunlit.T, lax.optimization_barrier(turn).T)

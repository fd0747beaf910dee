"""Pointing and projection (Eqs. 17–19), in float64."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Bool, Float

from simcore.arrays import Array, Vector
from simcore.physics.attitude import quaternion
from simcore.space.earth import is_hidden
from simcore.space.trajectory import interpolate


class Camera(NamedTuple):
    rows: float
    columns: float
    focal_length: float  # in pixels


class Formation(NamedTuple):
    """A tile of episodes, as float64 knots in GCRS."""

    objects: Float[Array, "knot 6 object episode"]
    observers: Float[Array, "knot 6 view episode"]
    aim: Float[Array, "knot 6 episode"]
    pole: Float[Array, "3 episode"]
    radius: Float[Array, "object episode"]  # m about each centre that `clearance` leaves out


class Sightings(NamedTuple):
    position: Float[Array, "episode object frame 3"]
    velocity: Float[Array, "episode object frame 3"]
    sensor_position: Float[Array, "episode view frame 3"]
    sensor_attitude: Float[Array, "episode view frame 4"]
    pixel: Float[Array, "episode object view frame 2"]  # NaN behind the camera
    visible: Bool[Array, "episode object view frame"]
    dilution: Float[Array, "episode object view frame"]  # 1 / range², and 0 where not visible
    distance: Float[Array, "episode object view frame"]  # m
    clearance: Float[Array, "episode object"]  # the least distance in pixels to any object before it
    least_depth: Float[Array, "episode object"]  # m along the boresight, in any view and frame that has it in front
    least_range: Float[Array, "episode object"]  # m
    magnification: Float[Array, "episode object"]  # the most pixels that a metre of it spans, where it is visible


def camera_axes(position: Vector, velocity: Vector, aim: Vector) -> tuple[Vector, Vector, Vector]:
    """+z looks at `aim`, and +y leans toward the Earth; looking straight up or down, it trails the velocity."""
    forward = (aim - position).unit()
    level, sideways = forward.cross(position.unit()), forward.cross(velocity)
    is_vertical = level.dot(level) < 1e-18
    right = Vector(*(jnp.where(is_vertical, other, usual) for other, usual in zip(sideways, level, strict=True))).unit()
    return right, forward.cross(right), forward


def sight(
    formation: Formation,
    camera: Camera,
    times: Float[Array, " frame"],
    shake: Float[Array, "2 episode view frame"] | None = None,
) -> Sightings:
    """Where everything is at each frame, and where each view sees each object. Jitter moves a picture by `shake`."""

    def follow(knots: Array) -> tuple[Vector, Vector]:
        """[episode, object, view, frame], from knots that have the first three in reverse"""
        position, velocity = lax.optimization_barrier(interpolate(knots, times))
        return lax.optimization_barrier((position.map(jnp.transpose), velocity.map(jnp.transpose)))

    position, velocity = follow(formation.objects[:, :, None])
    observer, observer_velocity = follow(formation.observers[:, :, :, None])
    axes = camera_axes(observer, observer_velocity, follow(formation.aim[:, :, None, None])[0])
    right, down, forward = axes = lax.optimization_barrier(axes)

    line = position - observer
    depth = line.dot(forward)
    scale = jnp.where(depth > 0, camera.focal_length / depth, jnp.nan)
    row = (camera.rows / 2 + scale * line.dot(down)).astype(jnp.float32)
    column = (camera.columns / 2 + scale * line.dot(right)).astype(jnp.float32)
    if shake is not None:
        row, column = (
            axis + shift[:, None].astype(jnp.float32) for axis, shift in zip((row, column), shake, strict=True)
        )
    row, column = lax.optimization_barrier((row, column))
    visible = (row >= -0.5) & (row < jnp.float32(camera.rows - 0.5))
    visible &= (column >= -0.5) & (column < jnp.float32(camera.columns - 0.5))
    visible &= ~is_hidden(observer, position, Vector(*formation.pole[:, :, None, None, None]))

    distance = line.length()
    magnification = jnp.where(visible, scale * distance / depth, 0).astype(jnp.float32)
    return Sightings(
        jnp.stack(position, axis=-1)[:, :, 0],
        jnp.stack(velocity, axis=-1)[:, :, 0],
        jnp.stack(observer, axis=-1)[:, 0],
        quaternion(*axes)[:, 0],
        jnp.stack([row, column], axis=-1),
        visible,
        jnp.where(visible, 1 / line.dot(line), 0).astype(jnp.float32),
        distance.astype(jnp.float32),
        _clearance(row, column, formation.radius.T[..., None, None].astype(jnp.float32) * magnification),
        jnp.where(depth > 0, depth.astype(jnp.float32), jnp.inf).min(axis=(2, 3)),
        distance.astype(jnp.float32).min(axis=(2, 3)),
        magnification.max(axis=(2, 3)),
    )


def _clearance(
    row: Float[Array, "episode object view frame"], column: Array, radius: Array
) -> Float[Array, "episode object"]:
    places = jnp.arange(row.shape[1])[:, None, None]

    def nearer(other: Array, least: Array) -> Array:
        squared = (row - row[:, other, None]) ** 2 + (column - column[:, other, None]) ** 2
        gap = jnp.sqrt(squared) - (radius + radius[:, other, None])
        return jnp.where((other < places) & (gap < least), gap, least)

    least = lax.fori_loop(0, row.shape[1] - 1, nearer, jnp.full_like(row, jnp.inf))
    return least.min(axis=(2, 3))

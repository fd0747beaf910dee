"""The second light-curve kernel: steps a tile of objects through their flight, and observes them at each frame."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, UInt32

from simcore.arrays import Array, total, turned
from simcore.physics.finishes import observe_finished
from simcore.physics.planck import PlanckFit, fitted_radiance
from simcore.physics.radiance import glow, observe, reflected_radiance, side_radiance
from simcore.physics.stepping import Steps
from simcore.physics.surroundings import Viewing
from simcore.physics.thermal import Load, Shell, Thermal, during, heating

_FRAMES_PER_BLOCK = 32  # observed together; few enough to stay in a CPU's cache


class Objects(NamedTuple):
    """A tile of objects in their surroundings."""

    shell: Shell
    emission: PlanckFit  # it ends in [facet or 1, object]
    reflection: Float[Array, "2 channel #normal object"]
    load: Load
    viewing: Viewing
    distance: Float[Array, "object view instant"]


class LightCurves(NamedTuple):
    """Intensities are means over the exposure. Area and temperature are those of its middle."""

    intensity: Float[Array, "object view band frame"]
    # The band's second channel, as in `physics.planck`. Over the middle's range squared, it is the mean irradiance.
    photon_intensity: Float[Array, "object view band frame"]
    projected_area: Float[Array, "object view frame"]
    temperature: Float[Array, "object frame"]
    radiance: Float[Array, "object #view band side instant"] | None = None  # of photons


class _Warmth(NamedTuple):
    """What frames need of the facets' temperatures. Between two steps it is interpolated."""

    emitted: Float[Array, "channel _ _"]  # by normal and object, in the order that observing takes
    mean_temperature: Float[Array, " object"]
    radiance: Float[Array, "band facet object"] | None  # of photons


class _Progress(NamedTuple):
    step: UInt32[Array, ""]  # the next one
    time: Float[Array, ""]
    temperature: Float[Array, "facet object"]
    before: _Warmth  # one step ago
    now: _Warmth


def light_curves(
    objects: Objects,
    steps: Steps,
    times: Float[Array, " instant"],
    weights: Float[Array, "band part"],
    resolved: bool = False,
) -> LightCurves:
    """Simulate a tile from the scene's start to the last frame. `resolved` also gives each side's radiance.

    `times` holds the instants of each frame's exposure in turn, and `weights` their shares of each band's.
    """
    bands, parts = weights.shape
    shell, thermal = objects.shell, Thermal.of(objects.shell, steps.conduction_limit)
    facets, area, whole_area = shell.facets, thermal.area, thermal.whole_area

    sides = 1.0 if facets.topology.has_back is None else 1 + facets.topology.has_back

    @jax.jit  # so that it is traced once
    def warmth(temperature: Array) -> _Warmth:
        mean = total(sides * facets.area * temperature, 0) / whole_area
        radiance = fitted_radiance(objects.emission, temperature)
        emitted = glow(facets, radiance)
        emitted = emitted if shell.finish is None else turned(lax.optimization_barrier(emitted))
        return _Warmth(emitted, mean, radiance[bands:] if resolved else None)

    def step_toward(frame_time: Array, state: _Progress) -> _Progress:
        start, stop, blocks, stages = (column[state.step] for column in steps[:4])
        load = during(objects.load, state.step, 1)
        outside, ripple = heating(shell, load, start, stop - start, blocks)
        temperature = thermal.advance(state.temperature, outside, ripple, (stop - start).astype(jnp.float32), stages)
        now = lax.cond(steps.stop[state.step + 1] > frame_time, warmth, lambda _: state.now, temperature)
        return _Progress(state.step + 1, stop, temperature, state.now, now)

    def reach_frame(state: _Progress, time: Array) -> tuple[_Progress, _Warmth]:
        time = jnp.maximum(time, 0)  # the first exposure may begin before the flight
        state = lax.while_loop(lambda state: state.time <= time, lambda state: step_toward(time, state), state)
        earlier = steps.start[state.step - 1]
        share = ((time - earlier) / (state.time - earlier)).astype(jnp.float32)
        return state, jax.tree.map(lambda before, now: before + share * (now - before), state.before, state.now)

    # The last block is moved back to end with the window. Frames that it repeats are already past, and are dropped.
    count = len(times)
    blocks = math.ceil(count / _FRAMES_PER_BLOCK)
    size = math.ceil(count / blocks)

    def observe_block(state: _Progress, first: Array) -> tuple[_Progress, LightCurves]:
        state, frames = lax.scan(reach_frame, state, lax.dynamic_slice_in_dim(times, first, size))
        directions, falling, strength = during(objects.viewing, first, size)
        light = objects.reflection, falling
        if shell.finish is None:
            projected, intensity = observe(facets.normal, area, frames.emitted, *light, directions)
            shine = reflected_radiance(facets.normal, *light, directions)
        else:
            projected, intensity, shine = observe_finished(
                shell.finish, area, frames.emitted, *light, strength, directions
            )
        sides = None
        if frames.radiance is not None:
            sides = jnp.moveaxis(side_radiance(facets.topology, frames.radiance, shine[:, :, bands:]), 0, -2)
        return state, LightCurves(intensity[:, :bands], intensity[:, bands:], projected, frames.mean_temperature, sides)

    def by_object(values: Array) -> Array:
        """[block, ..., frame, object] to [object, ..., frame]"""
        values = jnp.moveaxis(values, (0, -1), (-2, 0))
        whole = values[..., :-1, :].reshape(*values.shape[:-2], (blocks - 1) * size)
        return jnp.concatenate([whole, values[..., -1, blocks * size - count :]], axis=-1)

    temperature = jnp.broadcast_to(shell.wall.initial_temperature, facets.area.shape)
    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(warmth, temperature))
    initial = _Progress(jnp.uint32(0), jnp.float64(0), temperature, blank, blank)
    firsts = jnp.minimum(jnp.arange(blocks, dtype=jnp.uint32) * size, count - size)
    curves = jax.tree.map(by_object, lax.scan(observe_block, initial, firsts)[1])

    def exposed(intensity: Array) -> Array:
        return total(intensity.reshape(*intensity.shape[:-1], -1, parts) * weights[:, None])

    middle = ..., slice(parts // 2, None, parts)
    energy, photons, projected, mean, sides = curves
    if parts > 1:
        photons *= (jnp.repeat(objects.distance[middle], parts, axis=-1) / objects.distance)[:, :, None] ** 2
    return LightCurves(exposed(energy), exposed(photons), projected[middle], mean[middle], sides)

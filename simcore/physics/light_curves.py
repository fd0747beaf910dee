"""The second light-curve kernel: steps a tile of objects through their flight, and observes them at each frame."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, UInt32

from simcore.arrays import Array, accumulate
from simcore.bodies.facets import Facets
from simcore.physics.attitude import Motion
from simcore.physics.planck import PlanckFit
from simcore.physics.radiance import by_normal, glow, observe
from simcore.physics.stepping import Steps
from simcore.physics.surroundings import Viewing
from simcore.physics.thermal import Load, Wall, advance, conduction_rates, heating

_FRAMES_PER_BLOCK = 32  # observed together; few enough to stay in a CPU's cache


class Objects(NamedTuple):
    """A tile of objects of one kind of shape."""

    facets: Facets
    wall: Wall
    emissivity: Float[Array, "band object"]
    motion: Motion
    load: Load
    viewing: Viewing


class LightCurves(NamedTuple):
    intensity: Float[Array, "object view band frame"]
    projected_area: Float[Array, "object view frame"]
    temperature: Float[Array, "object frame"]


class _Warmth(NamedTuple):
    """What frames need of the facets' temperatures. Between two steps it is interpolated."""

    emitted: Float[Array, "band normal object"]
    mean_temperature: Float[Array, " object"]


class _Progress(NamedTuple):
    step: UInt32[Array, ""]  # the next one
    time: Float[Array, ""]
    temperature: Float[Array, "facet object"]
    before: _Warmth  # one step ago
    now: _Warmth


def _during(tree: Any, first: Array, count: int) -> Any:
    """A run of steps or frames from arrays that end in [time, object]."""
    return jax.tree.map(lambda values: lax.dynamic_slice_in_dim(values, first, count, values.ndim - 2), tree)


def light_curves(objects: Objects, steps: Steps, times: Float[Array, " frame"], planck: PlanckFit) -> LightCurves:
    """Simulate a tile from the scene's start to the last frame."""
    facets, wall = objects.facets, objects.wall
    conduction = conduction_rates(facets, wall.diffusivity, steps.conduction_limit)
    area = by_normal(facets.topology, facets.area)
    whole_area = accumulate(lambda part: part, area)

    def warmth(temperature: Array) -> _Warmth:
        mean = accumulate(lambda part: part, by_normal(facets.topology, facets.area * temperature)) / whole_area
        return _Warmth(glow(facets, objects.emissivity, planck, temperature), mean)

    def step_toward(frame_time: Array, state: _Progress) -> _Progress:
        start, stop, blocks, stages = (column[state.step] for column in steps[:4])
        load = _during(objects.load, state.step, 1)
        outside, ripple = heating(facets.normal, objects.motion, load, start, stop - start, blocks)
        heat, length = (outside + wall.internal / whole_area, ripple), (stop - start).astype(jnp.float32)
        temperature = advance(state.temperature, facets, wall.emission, conduction, heat, length, stages)
        now = lax.cond(steps.stop[state.step + 1] > frame_time, warmth, lambda _: state.now, temperature)
        return _Progress(state.step + 1, stop, temperature, state.now, now)

    def reach_frame(state: _Progress, time: Array) -> tuple[_Progress, _Warmth]:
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
        directions, reflected = _during(objects.viewing, first, size)
        projected, intensity = observe(facets.normal, area, frames.emitted, reflected, directions)
        return state, LightCurves(intensity, projected, frames.mean_temperature)

    def by_object(values: Array) -> Array:
        """[block, ..., frame, object] to [object, ..., frame]"""
        values = jnp.moveaxis(values, (0, -1), (-2, 0))
        whole = values[..., :-1, :].reshape(*values.shape[:-2], (blocks - 1) * size)
        return jnp.concatenate([whole, values[..., -1, blocks * size - count :]], axis=-1)

    blank = _Warmth(jnp.zeros((len(objects.emissivity), *area.shape), area.dtype), jnp.zeros_like(whole_area))
    temperature = jnp.broadcast_to(wall.initial_temperature, facets.area.shape)
    initial = _Progress(jnp.uint32(0), jnp.float64(0), temperature, blank, blank)
    firsts = jnp.minimum(jnp.arange(blocks, dtype=jnp.uint32) * size, count - size)
    return jax.tree.map(by_object, lax.scan(observe_block, initial, firsts)[1])

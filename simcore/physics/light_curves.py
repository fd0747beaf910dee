"""The light-curve kernel: steps a tile of objects through their flight, and observes them at each frame."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Float, Int

from simcore.arrays import Array, Vector, accumulate
from simcore.bodies.facets import Facets
from simcore.physics.attitude import Motion, attitude, coning_terms, to_body
from simcore.physics.lighting import Flight, lighting
from simcore.physics.planck import PlanckFit
from simcore.physics.radiance import Surface, by_normal, glow, observe
from simcore.physics.stepping import Schedule
from simcore.physics.thermal import Wall, advance, conduction_rates, heating
from simcore.space.trajectory import interpolate

_FRAMES_PER_BLOCK = 32  # observed together; few enough to stay in a CPU's cache


class Objects(NamedTuple):
    """A tile of objects of one kind of shape. The last axis of every array but the topology's is the object."""

    facets: Facets
    wall: Wall
    surface: Surface
    initial_temperature: Float[Array, " object"]
    motion: Motion
    flight: Flight
    observers: Float[Array, "knot 6 view object"]


class Setting(NamedTuple):
    """What all objects of a recipe share."""

    times: Float[Array, " frame"]
    planck: tuple[PlanckFit, ...]
    earthshine_table: Float[Array, "height zenith term"]


class LightCurves(NamedTuple):
    intensity: Float[Array, "object view band frame"]
    projected_area: Float[Array, "object view frame"]
    temperature: Float[Array, "object frame"]
    sunlit: Float[Array, "object frame"]
    attitude: Float[Array, "object frame 4"]


class _Warmth(NamedTuple):
    """What frames need of the facets' temperatures. Between two steps it is interpolated."""

    emitted: tuple[Float[Array, "normal object"], ...]
    mean_temperature: Float[Array, " object"]


class _Progress(NamedTuple):
    steps: Int[Array, ""]
    temperature: Float[Array, "facet object"]
    before: _Warmth  # one step ago
    now: _Warmth


def _time_after(schedule: Schedule, steps: Array) -> Array:
    coarse = jnp.clip(steps, 0, schedule.coarse_steps).astype(jnp.float64)
    fine = jnp.maximum(steps - schedule.coarse_steps, 0).astype(jnp.float64)
    return coarse * schedule.coarse.step + fine * schedule.fine.step


def light_curves(objects: Objects, schedule: Schedule, setting: Setting) -> LightCurves:
    """Simulate a tile from the scene's start to the last frame."""
    facets, motion = objects.facets, objects.motion
    conduction = conduction_rates(facets, objects.wall.diffusivity, jnp.float32(schedule.conduction_limit))
    area = by_normal(facets.topology, facets.area)
    whole_area = accumulate(lambda part: part, area)

    def warmth(temperature: Array) -> _Warmth:
        mean = accumulate(lambda part: part, by_normal(facets.topology, facets.area * temperature)) / whole_area
        return _Warmth(glow(facets, objects.surface, setting.planck, temperature), mean)

    def step_toward(frame_time: Array, state: _Progress) -> _Progress:
        start, stop, following = (_time_after(schedule, state.steps + ahead) for ahead in range(3))
        is_coarse = state.steps < schedule.coarse_steps
        pace = jax.tree.map(lambda coarse, fine: jnp.where(is_coarse, coarse, fine), schedule.coarse, schedule.fine)
        light = lighting(objects.flight, setting.earthshine_table, ((start + stop) / 2)[None])
        heat = heating(facets.normal, objects.wall, motion, light, start, stop - start, pace.blocks)
        step = (stop - start).astype(jnp.float32)
        temperature = advance(state.temperature, facets, objects.wall.emission, conduction, heat, step, pace.stages)
        now = lax.cond(following > frame_time, warmth, lambda _: state.now, temperature)
        return _Progress(state.steps + 1, temperature, state.now, now)

    def reach_frame(state: _Progress, time: Array) -> tuple[_Progress, _Warmth]:
        state = lax.while_loop(
            lambda state: _time_after(schedule, state.steps) <= time, lambda state: step_toward(time, state), state
        )
        earlier, later = _time_after(schedule, state.steps - 1), _time_after(schedule, state.steps)
        share = ((time - earlier) / (later - earlier)).astype(jnp.float32)
        return state, jax.tree.map(lambda before, now: before + share * (now - before), state.before, state.now)

    def observe_block(state: _Progress, times: Array) -> tuple[_Progress, LightCurves]:
        state, frames = lax.scan(reach_frame, state, times)
        return state, _observe_frames(objects, setting, area, frames, times)

    # The first step has no length: it only fills in the warmth at time 0.
    blank = _Warmth((jnp.zeros_like(area),) * len(setting.planck), jnp.zeros_like(whole_area))
    initial = _Progress(jnp.int64(-1), jnp.broadcast_to(objects.initial_temperature, facets.area.shape), blank, blank)
    count = len(setting.times)
    blocks = math.ceil(count / _FRAMES_PER_BLOCK)
    times = jnp.pad(setting.times, (0, -count % blocks), mode="edge").reshape(blocks, -1)

    def by_object(values: Array) -> Array:
        """[block, ..., time, object] to [object, ..., frame]"""
        values = jnp.moveaxis(values, (0, -1), (-2, 0))
        return values.reshape(*values.shape[:-2], -1)[..., :count]

    curves = jax.tree.map(by_object, lax.scan(observe_block, initial, times)[1])
    return curves._replace(attitude=curves.attitude.swapaxes(1, 2))


def _observe_frames(objects: Objects, setting: Setting, area: Array, frames: _Warmth, times: Array) -> LightCurves:
    """The light curves at a few times, each as [..., time, object]."""
    light = lighting(objects.flight, setting.earthshine_table, times)
    position, observers = interpolate(objects.flight.path, times)[0], interpolate(objects.observers, times)[0]
    sights = (observers.map(lambda part: part.swapaxes(0, 1)) - position).single().unit()

    directions = jax.tree.map(
        lambda *parts: jnp.concatenate([parts[0][None], parts[1][None], parts[2]]), light.sun, light.nadir, sights
    )
    turned = to_body(objects.motion, coning_terms(objects.motion, lax.optimization_barrier(directions)), times[:, None])
    sun, nadir, *views = (Vector(*parts) for parts in zip(*turned, strict=True))

    emitted = tuple(band.swapaxes(0, 1) for band in frames.emitted)
    light_on_body = light._replace(sun=sun, nadir=nadir)
    projected, intensity = observe(objects.facets.normal, area, emitted, objects.surface, light_on_body, tuple(views))
    return LightCurves(
        intensity, projected, frames.mean_temperature, light.sunlit, attitude(objects.motion, times[:, None])
    )

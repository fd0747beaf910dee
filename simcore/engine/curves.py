"""From drawn objects to their light curves, tile by tile."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import jax
import numpy as np

from simcore.arrays import Array, Vector
from simcore.device import Kernel, fetched, tiles_of, to_device
from simcore.engine.cast import Cast
from simcore.engine.forms import Form
from simcore.engine.materials import Materials, sources_of
from simcore.engine.placement import Placement
from simcore.engine.portraits import Portraits, check_radiance
from simcore.engine.schedules import instants_for, schedule_for
from simcore.engine.shells import Tile, build_tile
from simcore.engine.tiles import Tiles, take
from simcore.physics.earthshine import earthshine_table
from simcore.physics.light_curves import Objects, light_curves
from simcore.physics.lighting import Flight
from simcore.physics.settling import PastOrbit, past_orbit, settle
from simcore.physics.surroundings import surroundings
from simcore.recipe.objects import SETTLED
from simcore.recipe.schema import Recipe

SURROUNDINGS = Kernel(surroundings)
SETTLE = Kernel(settle)
LIGHT_CURVES = Kernel(light_curves)
RESOLVED_CURVES = Kernel(partial(light_curves, resolved=True))
_FOR_PORTRAITS = ("attitude", "radiance", "photon_intensity")


class Job(NamedTuple):
    """A padded tile of one of the recipe's objects."""

    name: str
    span: int  # pixels that its exposures are sampled finely enough for; 0 for points
    held: int  # objects, without the padding
    episode: np.ndarray  # rows of the batch
    place: np.ndarray
    values: dict[str, np.ndarray]


class Inputs(NamedTuple):
    tile: Tile
    past: PastOrbit | None
    flight: Flight
    observers: Array


class CurveMaker:
    def __init__(
        self, recipe: Recipe, materials: Materials, forms: list[Form], times: np.ndarray, sight_rate: float
    ) -> None:
        self._recipe, self._materials, self._sources = recipe, materials, sources_of(recipe)
        self.forms = {form.name: form for form in forms}
        self.schedules = {form.name: schedule_for(recipe, materials, form) for form in forms}
        # One round length for all, so that objects, and recipes that differ a little, share their kernels.
        self.steps = 32 * math.ceil((max(schedule.steps for schedule in self.schedules.values()) + 2) / 32)
        self.instants = cache(
            lambda name, span: instants_for(recipe, materials, self.forms[name], self.schedules[name], sight_rate, span)
        )

        def constants(name: str, span: int, _device: object) -> tuple:
            offsets, weights = self.instants(name, span)
            instants = np.add.outer(times, offsets).ravel()
            return to_device((self.schedules[name].table(self.steps), instants, weights, earthshine_table()))

        self._constants = cache(constants)

    def sampled_span(self, name: str, span: float) -> int:
        """The power of two that stands for a resolved object's span. Spans that take the same instants share one.

        An object whose facets would not fit in memory at all of those instants is refused.
        """
        rounded = 2 ** math.ceil(math.log2(span))
        offsets = self.instants(name, rounded).offsets
        check_radiance(self._recipe, self.forms[name], len(offsets))
        while rounded > 1 and np.array_equal(self.instants(name, rounded // 2).offsets, offsets):
            rounded //= 2
        return rounded

    def jobs(self, cast: Cast, tiles: Tiles, portraits: Portraits) -> Iterator[Job]:
        """A batch's tiles. Resolved objects have their own, so that no object's bits depend on the others."""
        names, spans = list(self._recipe.objects), np.zeros(cast.entry.shape, int)
        for where, portrait in portraits.items():
            spans[where] = self.sampled_span(names[cast.entry[where]], portrait.span.max())
        for (name, group), span in product(zip(names, cast.objects, strict=True), np.unique(spans).tolist()):
            chosen = np.flatnonzero(spans.ravel()[group.places] == span)
            size = tiles.intricate if span or self.forms[name].is_intricate else tiles.objects
            for part, padded in tiles_of(len(chosen), size):
                places = group.places[chosen[padded]]
                values = take(group.values, chosen[padded]) | take(cast.angles, places)
                episode, place = np.divmod(places, self._recipe.places)
                yield Job(name, span, part.stop - part.start, episode, place, values)

    def inputs(self, job: Job, placement: Placement) -> Inputs:
        """All of the host's work on a tile."""
        form, formation, episode = self.forms[job.name], placement.formation, job.episode
        pole, sun, past = Vector(*formation.pole[:, episode]), placement.sun[..., episode], None
        if form.item.initial_temperature == SETTLED:
            past = past_orbit(placement.path[:, episode], Vector(*sun[0, :3]), pole)
        tile = build_tile(form, self._materials, self._sources, job.values)
        flight = Flight(formation.objects[:, :, job.place, episode], sun, pole)
        return Inputs(tile, past, flight, formation.observers[..., episode])

    def run(self, job: Job, inputs: Inputs) -> dict[str, Array]:
        """The results stay on the device, and may not be ready yet."""
        (shell, emission, reflection, absorption), past, flight, observers = inputs
        steps, times, weights, table = self._constants(job.name, job.span, jax.config.jax_default_device)  # type: ignore[attr-defined]
        if past is not None:
            settled = SETTLE(shell, past, absorption, steps.conduction_limit, table)
            shell = shell._replace(wall=shell.wall._replace(initial_temperature=settled))
        around = SURROUNDINGS(flight, observers, shell.motion, absorption, self._sources, steps, times, table)
        kernel = RESOLVED_CURVES if job.span else LIGHT_CURVES
        curves = kernel(
            Objects(shell, emission, reflection, around.load, around.viewing, around.distance), steps, times, weights
        )
        return curves._asdict() | {"sunlit": around.sunlit, "attitude": around.attitude}

    def fill(
        self, cast: Cast, placement: Placement, tiles: Tiles, portraits: Portraits, out: dict[str, np.ndarray]
    ) -> None:
        """Write the batch's `truth/` arrays that come from the light-curve kernels, and light its portraits."""
        jobs = list(self.jobs(cast, tiles, portraits))
        for job, curves in zip(jobs, fetched(self.run(job, self.inputs(job, placement)) for job in jobs), strict=True):
            rows, places = job.episode[: job.held], job.place[: job.held]
            weights = self.instants(job.name, job.span).weights
            for item, where in enumerate(zip(rows.tolist(), places.tolist(), strict=True) if job.span else ()):
                portraits[where] = portraits[where].lit(weights, *(curves[key][item] for key in _FOR_PORTRAITS))
            parts = weights.shape[1]
            curves |= {field: curves[field][:, parts // 2 :: parts] for field in ("sunlit", "attitude")}
            for field, series in curves.items():
                if (array := out.get(f"truth/{field}")) is not None:
                    array[rows, places] = series[: job.held]

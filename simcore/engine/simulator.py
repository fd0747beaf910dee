"""The stages of the engine, joined for one recipe."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from simcore.device import tile_scale
from simcore.engine.cast import EMPTY, Cast
from simcore.engine.curves import CurveMaker
from simcore.engine.detection import Instrument, Shots
from simcore.engine.forms import Form
from simcore.engine.framing import FrameJob, frame_jobs
from simcore.engine.layouts import episode_bytes, recipe_layout
from simcore.engine.materials import tabulate_materials
from simcore.engine.placement import Placer, Spacing
from simcore.engine.portraits import portraits_of, radiance_bytes, resolvable
from simcore.engine.ranges import (
    MAX_SPAN,
    check_stated_ranges,
    chip_margin,
    clear_separation,
    nearest_held,
    ranges_of,
    with_automatic_settings,
)
from simcore.engine.scenes import stages_of
from simcore.engine.tiles import choose_tiles
from simcore.errors import RecipeError, SimcoreError
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import MAX_EPISODES, Recipe
from simcore.store.layout import ARRAYS

# Raise this with any change to the arrays that a recipe gives.
SIMULATION_VERSION = 3
_BATCH_BYTES = 384 * 10**6  # for all threads together; with a GPU, whose tiles are larger, up to eight times that
_BATCH_TILES = 6  # of each of the recipe's objects
_RESOLVED_SHARE = 0.25  # of the objects that may be resolved, what batches plan for; if all are, they take more memory
_MOST_LISTED = 10_000_000
_SIGHTED = {f"truth/{field}": field for field in ("position", "velocity", "pixel", "visible")}
_SIGHTED |= {f"sensor/{field}": f"sensor_{field}" for field in ("position", "attitude")}
_NEEDED = ("truth/pixel", "truth/visible")


class Simulator:
    """Simulates any episodes of a recipe. It may be called from several threads."""

    def __init__(self, stated: Recipe, lenient: bool = False) -> None:
        """`lenient` flies any element set, at any range, as simulation version 2 did."""
        if stated.release is None and stated.places > 1:
            raise RecipeError(
                "Without release, all objects of an episode share one point, so none has a chip or a reading of its "
                'own. Set release.speed, such as "10 m/s", with a window.start that gives them time to part; or state '
                "release.min_separation = 0 to allow overlap."
            )
        episode_bytes(stated, recipe_layout(stated, False))  # so that what is far too large is refused at once
        materials, stages = tabulate_materials(stated), stages_of(stated, lenient)
        self._forms = forms = [Form(stated, materials, name) for name in stated.objects]
        if not lenient:
            check_stated_ranges(stated, forms)
        ranges = ranges_of(stated, forms, stages)
        self.recipe = recipe = with_automatic_settings(stated, forms, ranges)
        close = resolvable(recipe, forms, ranges.least)
        self.layout = recipe_layout(recipe, bool(close))
        self._episode_bytes = episode_bytes(recipe, self.layout)

        times = recipe.window.times
        self.curves = CurveMaker(recipe, materials, forms, times, ranges.sight_rate)
        instants = max(len(self.curves.instants(form.name, 0).offsets) for form in forms)
        radiances = [radiance_bytes(recipe, form, instants) for form in close]
        shares = np.array([form.item.weight for form in close]) / sum(item.weight for item in recipe.objects.values())
        self._episode_bytes += int(_RESOLVED_SHARE * self._held * shares @ radiances)
        facets = max(max(len(form.extremes.area), len(form.extremes.normal.x)) for form in forms)
        alike = self._fitting(1) * self._held / len(recipe.objects)
        self.tiles = choose_tiles(recipe, facets, self.curves.steps, instants, max(radiances, default=0), alike)
        is_wide = not all(form.is_intricate or form in close for form in forms)
        self._widest = self.tiles.objects if is_wide else self.tiles.intricate

        blur = recipe.sensor.psf_sigma, float(recipe.sensor.smear)
        span = int(recipe.output.chip_size) - chip_margin(*blur) if stated.output.chip_size == "auto" else math.inf
        span = span if span < MAX_SPAN else math.inf  # a larger object has a refusal of its own
        # Simulation version 2 kept no distance, and its recipes state the separation and the chip's size.
        radii = np.array([0 if lenient else form.largest_radius for form in forms])
        spacing = Spacing(radii, clear_separation(*blur), span)
        for stage in stages:
            stage.least_range = nearest_held(recipe, float(radii.max()), span)
        self.placer = Placer(recipe, stages, times, self.tiles.episodes, spacing)
        self.instrument = Instrument(recipe, self.tiles)
        self.shared = {"time": times, "sensor/calibration": self.instrument.calibration} | self.instrument.maps

    @property
    def _held(self) -> float:
        """Objects in an episode. Drawn ones come in uneven numbers, so they get some room to spare."""
        number = self.recipe.objects_per_episode
        return 1.1 * float(np.mean(number.values)) if number else self.recipe.places

    def _fitting(self, threads: int) -> int:
        """How many episodes a batch has the memory for."""
        return max(1, _BATCH_BYTES * min(tile_scale(), 8) // max(threads, 4) // self._episode_bytes)

    def batch_size(self, count: int, threads: int) -> int:
        """A number of episodes that fills whole tiles, fits in memory, and keeps every thread busy."""
        filling = math.ceil(self._widest * len(self.recipe.objects) / self._held)
        fitting = self._fitting(threads)
        most = min(_BATCH_TILES, fitting // filling)
        if not most:
            return fitting
        turns = max(math.ceil(count / (threads * filling * most)), 1)  # as many for each thread, so none ends alone
        return filling * max(math.ceil(count / (threads * filling * turns)), 1)

    def batches(self, count: int, threads: int) -> list[slice]:
        size = self.batch_size(count, threads)
        return [slice(first, min(first + size, count)) for first in range(0, count, size)]

    def rehearse(self, episodes: np.ndarray) -> None:
        """Raise whatever `run` would, at a fraction of the cost."""
        cast = Cast(self.recipe, episodes)
        placement = self.placer.place(cast)
        list(self.curves.jobs(cast, self.tiles, portraits_of(self.recipe, self._forms, cast, placement)))
        if (drift := self.placer.drift(cast, placement)) is not None:
            self.instrument.streaks(episodes, drift)

    def run(
        self, episodes: np.ndarray, out: dict[str, np.ndarray], finished: Callable[[int], None] = lambda _: None
    ) -> Shots:
        """Fill the arrays of `layout.allocate`, and return what `frame_jobs` needs.

        `finished` is told of each run of exposures as its pixels are made, and may raise to stop the work.
        """
        out = self._with_needed(out, len(episodes))
        shots = self.shots(episodes, out)
        self.instrument.fill(shots, out, finished)
        for name, spec in self.layout.arrays.items():
            if spec.per_object and spec.dtype.startswith("float"):
                out[name][~out["present"]] = np.nan
        return shots

    def _with_needed(self, out: dict[str, np.ndarray], episodes: int) -> dict[str, np.ndarray]:
        """With the truth that the sensor takes, whether or not the recipe keeps it."""
        needed = replace(self.layout, arrays={name: ARRAYS[name] for name in _NEEDED if name not in out})
        return needed.allocate(episodes) | out

    def shots(self, episodes: np.ndarray, out: dict[str, np.ndarray] | None = None) -> Shots:
        """What some episodes' pictures are made from. `out` gets the arrays that take no pixels."""
        out = dict(out or {})
        recipe, cast = self.recipe, Cast(self.recipe, episodes)
        placement = self.placer.place(cast, {field: out[name] for name, field in _SIGHTED.items() if name in out})
        seen = placement.sightings
        arrays = {
            "episode": episodes,
            "scene": cast.scene,
            "start_time": placement.start_time,
            "present": cast.entry != EMPTY,
            "label": np.array([*map(recipe.classes.index, recipe.object_classes), EMPTY])[cast.entry],
            "truth/entry": cast.entry,
        }
        for name in arrays.keys() & out.keys():
            out[name][...] = arrays[name]
        out["truth/photon_intensity"] = photons = np.zeros(self.layout.shape("measured/irradiance", len(episodes)), "f")
        cast.record(placement.release_direction, out)
        portraits = portraits_of(recipe, self._forms, cast, placement)
        self.curves.fill(cast, placement, self.tiles, portraits, out)
        self.instrument.fill_truth(photons, seen, out)
        irradiance = photons * seen.dilution[:, :, :, None]
        exposures = self.instrument.exposures(
            episodes, np.asarray(seen.pixel), irradiance, self.placer.drift(cast, placement)
        )
        return self.instrument.shots(exposures, portraits, seen)

    def frame_jobs(self, shots: Shots, row: int, images: np.ndarray) -> Iterator[FrameJob]:
        """For one episode of a batch. `images` lists a view, band and frame for each."""
        view, band, frame = images.T
        exposure = (row * self.recipe.views + view) * self.recipe.window.frames + frame
        return frame_jobs(self.instrument, shots, exposure, band, self.tiles.images)


def simulator_for(recipe: Recipe) -> Simulator:
    """The last few are kept, so that repeated calls on a recipe do not read the ephemeris again."""
    versions = tuple((status.st_mtime_ns, status.st_size) for status in map(os.stat, recipe.files))
    return _simulator_for(json.dumps(recipe.resolved() | {"episodes": 1}), versions)


@lru_cache(maxsize=4)
def _simulator_for(resolved: str, _versions: tuple) -> Simulator:
    return Simulator(load_recipe(json.loads(resolved)))


def episode_numbers(episodes: Iterable[int]) -> np.ndarray:
    if not isinstance(episodes, Iterable):
        raise SimcoreError(f"episodes must list the episodes' numbers, as in range({episodes}) or [{episodes}].")
    numbers = np.array(list(islice(episodes, _MOST_LISTED + 1)))
    if len(numbers) > _MOST_LISTED:
        raise SimcoreError(f"Over {_MOST_LISTED:,} episodes do not fit in memory. Use generate or stream.")
    if numbers.size and (
        numbers.dtype.kind not in "iu" or numbers.ndim > 1 or not 0 <= numbers.min() <= numbers.max() <= MAX_EPISODES
    ):
        raise SimcoreError(f"An episode's number must be a whole number from 0 to {MAX_EPISODES:,}.")
    return numbers.astype(np.int64)

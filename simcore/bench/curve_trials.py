"""The workloads of the light-curve kernels. Their inputs are on the device already, and their results stay there."""

import json
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import jax
import numpy as np

from simcore.bench.accuracy import INTENSITY_BOUND, TEMPERATURE_BOUND
from simcore.bench.reference.curves import Curve, compare, drawn_values, episode_of, light_curve, rotation
from simcore.bench.reference.light import planck
from simcore.bench.reference.rays import outline_area
from simcore.bench.trials import Check, Trial
from simcore.device import DevicePool, to_device, to_host
from simcore.engine.cast import Cast
from simcore.engine.simulator import Simulator, simulator_for
from simcore.physics.stepping import SAMPLES_PER_BLOCK
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import Recipe
from simcore.threads import one_blas_thread

_MESH_BOUND = 0.03
# Operations for one normal in a sample of the load, for a facet in a stage of the integrator and in Planck's law, and
# for a normal's reflection in one band and frame. They are counted from the plain kernel, with an exponential as 10.
_SAMPLE, _STAGE, _PLANCK, _REFLECTION = 42, 27, 50, 28


def _alone(item: dict[str, Any], overrides: dict[str, Any]) -> Recipe:
    """One object in six-scenes' flights, which is by default its precessing black one."""
    objects = load_recipe("six-scenes").resolved()["objects"]
    others = {f"objects.{name}": False for name in objects if name != "light_decoy_2"}
    return load_recipe("six-scenes", others | {"objects.light_decoy_2": item, "output.chip_size": 0} | overrides)


def operations_of(simulator: Simulator) -> float:
    """Of an average object."""
    sizes, counts = simulator.layout.sizes, []
    for name, form in simulator.curves.forms.items():
        schedule, facets, normals = (
            simulator.curves.schedules[name],
            len(form.extremes.area),
            len(form.extremes.normal.x),
        )
        count = sum(
            steps * (pace.blocks * SAMPLES_PER_BLOCK * normals * _SAMPLE + pace.stages * facets * _STAGE)
            for steps, pace in ((schedule.coarse_steps, schedule.coarse), (schedule.fine_steps, schedule.fine))
        )
        count += min(schedule.fine_steps, 2 * sizes["frame"]) * sizes["band"] * facets * _PLANCK
        seen = 10 + sizes["band"] * _REFLECTION + sizes["view"] * (8 + 2 * sizes["band"])
        counts.append(count + sizes["frame"] * normals * seen)
    return float(np.mean(counts))


def reference_checks(recipe: Recipe, place: int, intensity: np.ndarray, temperature: np.ndarray) -> list[Check]:
    """For an object of episode 0."""
    flown = recipe.resolved() | {"episodes": 1, "output": {"chip_size": 0}}
    errors = compare(intensity, temperature, _reference(json.dumps(flown), place))
    return [
        Check("intensity", errors.intensity, INTENSITY_BOUND),
        Check("temperature in K", errors.temperature, TEMPERATURE_BOUND),
    ]


@cache
def _reference(resolved: str, place: int) -> Curve:
    recipe = load_recipe(json.loads(resolved))
    return light_curve(recipe, _first_episode(recipe), place, (16, 45), 0.04)


def _first_episode(recipe: Recipe) -> dict[str, np.ndarray]:
    """What the reference starts from: the drawn values and the orbits."""
    simulator, cast = simulator_for(recipe), Cast(recipe, np.array([0]))
    arrays, placement = simulator.layout.allocate(1), simulator.placer.place(cast)
    cast.record(placement.release_direction, arrays)
    seen = placement.sightings
    flown = {"truth/position": seen.position, "truth/velocity": seen.velocity, "sensor/position": seen.sensor_position}
    return episode_of(
        {**arrays, **jax.device_get(flown), "truth/entry": cast.entry, "scene": cast.scene, **simulator.shared}, 0
    )


def _trial(recipe: Recipe, check: Callable[[int, dict[str, np.ndarray]], list[Check]]) -> Trial:
    """It goes round one tile of each of the recipe's objects. `check` gets episode 0's, with their places."""
    simulator = simulator_for(recipe)
    maker, tiles = simulator.curves, simulator.tiles
    size = tiles.intricate if any(form.is_intricate for form in maker.forms.values()) else tiles.objects
    cast = Cast(recipe, np.arange(size))
    placement = simulator.placer.place(cast)
    jobs = [(job, to_device(maker.inputs(job, placement))) for job in maker.jobs(cast, tiles, {})]

    def finish(number: int) -> Any:
        curves = jax.block_until_ready(maker.run(*jobs[number % len(jobs)]))
        return curves if number < len(jobs) else None

    def run(objects: int) -> list[Any]:
        with DevicePool() as pool:
            return list(pool.map(finish, range(len(jobs) * -(-objects // (size * len(jobs))))))[: len(jobs)]

    def check_all(results: list[Any]) -> list[Check]:
        firsts = (jax.tree.map(lambda values: values[0], to_host(curves)) for curves in results)
        with one_blas_thread(), DevicePool() as pool:
            return list(chain(*pool.map(check, [int(job.place[0]) for job, _ in jobs], firsts)))

    kept = ("intensity", "projected_area", "temperature", "sunlit", "attitude")
    traffic = sum(simulator.layout.nbytes(f"truth/{name}", 1) for name in kept) / recipe.places
    traffic += sum(leaf.nbytes for leaf in jax.tree.leaves([inputs for _, inputs in jobs])) / (size * len(jobs))
    return Trial(run, check_all, operations_of(simulator), traffic)


def _against_reference(recipe: Recipe) -> Trial:
    return _trial(recipe, lambda place, own: reference_checks(recipe, place, own["intensity"], own["temperature"]))


def heat(folder: Path) -> Trial:
    """A spinning aluminium ball, whose facets all differ and conduct, stepped for 100 s to one frame."""
    ball = {"shape": {"kind": "sphere", "radius": "1 m"}, "material": "aluminium"}
    return _against_reference(_alone(ball, {"window.start": "100 s", "window.duration": "0.1 s"}))


def radiance(folder: Path) -> Trial:
    """A painted ball that is seen in 150 frames, while its temperatures hardly change."""
    ball = {"shape": {"kind": "sphere", "radius": "1 m"}, "wall": "20 cm"}
    return _against_reference(_alone(ball, {}))


def light_curves(folder: Path) -> Trial:
    """The five objects of six-scenes."""
    return _against_reference(load_recipe("six-scenes", {"output.chip_size": 0}))


def mesh(folder: Path) -> Trial:
    """A black, tumbling ring with a bar through it, which shades itself. Its thick wall stays at 300 K."""
    import trimesh  # slow to import

    bar = trimesh.creation.box((0.4, 0.4, 2.4)).apply_translation((0.1, 0.2, 0.3))
    whole = trimesh.util.concatenate(trimesh.creation.torus(1, 0.3, 24, 10), bar)
    whole.export(folder / "ring.stl")
    shape = {"kind": "mesh", "file": folder / "ring.stl", "unit": "m"}
    item = {"shape": shape, "wall": "20 cm", "motion": {"kind": "tumbling", "rate": "60 deg/s"}}
    recipe = _alone(item, {"materials.black_paint.emissivity": 1, "model.facets": 256})

    @cache
    def expected() -> tuple[np.ndarray, np.ndarray]:
        episode = _first_episode(recipe)
        sights = episode["sensor/position"][0, ::15] - episode["truth/position"][0, ::15]
        turned = rotation(drawn_values(recipe, episode, 0), episode["time"][::15]).inv().apply(sights)
        area = np.array([outline_area(whole.triangles, sight, 256) for sight in turned])
        return area, np.outer([planck(band.range, 300.0) for band in recipe.sensor.bands.values()], area)

    def check(place: int, own: dict[str, np.ndarray]) -> list[Check]:
        found = {"projected area": own["projected_area"][0, ::15], "intensity": own["intensity"][0, :, ::15]}
        pairs = zip(found.items(), expected(), strict=True)
        return [Check(what, float(np.abs(values / right - 1).max()), _MESH_BOUND) for (what, values), right in pairs]

    return _trial(recipe, check)

"""Checking an episode against the reference, and the cases that are hardest for the kernels' shortcuts."""

from collections.abc import Collection
from typing import Any

import numpy as np

from simcore.bench.reference.curves import Errors, compare, episode_of, expected_electrons, light_curve
from simcore.bodies.facets import grid
from simcore.engine.simulation import simulate
from simcore.engine.simulator import simulator_for
from simcore.physics.stepping import SAMPLES_PER_BLOCK
from simcore.recipe.loading import load_recipe
from simcore.recipe.schema import Recipe

INTENSITY_BOUND = 0.005  # relative RMS
TEMPERATURE_BOUND = 0.3  # K
HARD_CASES = ("thin wall", "eclipse", "fast spin", "slow frames")


def check_episode(recipe: Recipe, episode: int, objects: Collection[str] = ()) -> dict[str, Errors]:
    """The errors of the named objects, or of all, at four times the facets and a tenth of the step.

    Each is the worse of those in energy and in electrons. The step that is divided is the kernels' shortest
    interval between two samples of the heat load.
    """
    arrays, errors = episode_of(simulate(recipe, [episode]), 0), {}
    curves = simulator_for(recipe).curves
    for place, entry in enumerate(arrays["truth/entry"]):
        name = list(recipe.objects)[entry]
        if name in objects or not objects:
            schedule, form = curves.schedules[name], curves.forms[name]
            rings, segments = grid(recipe.model.facets, form.refinement, form.item.shape.kind)
            step = min(pace.step / (pace.blocks * SAMPLES_PER_BLOCK) for pace in (schedule.coarse, schedule.fine))
            reference = light_curve(recipe, arrays, place, (2 * rings, 2 * segments), step / 10)
            temperature, counted = arrays["truth/temperature"][place], expected_electrons(recipe, arrays, reference)
            electrons = np.where(arrays["truth/visible"][place][:, None], arrays["truth/electrons"][place], counted)
            in_energy = compare(arrays["truth/intensity"][place], temperature, reference)
            errors[name] = Errors(
                *map(max, in_energy, compare(electrons, temperature, reference._replace(intensity=counted)))
            )
    return errors


def hard_case(*cases: str) -> dict[str, Any]:
    """Overrides that give six-scenes a sphere, and some of `HARD_CASES`, in episode 0."""
    objects = load_recipe("six-scenes").resolved()["objects"]
    objects["sphere"] = objects["light_decoy_2"] | {"shape": {"kind": "sphere", "radius": "1 m"}}
    overrides: dict[str, Any] = {"objects": objects}
    for item in objects.values():
        if "thin wall" in cases:
            item["wall"] = "0.1 mm"
        if "fast spin" in cases:
            item["motion"] = item["motion"] | {"rate" if "rate" in item["motion"] else "spin_rate": "5 turns/s"}
    if "slow frames" in cases:
        overrides["window.frame_rate"] = "1 Hz"
    if "eclipse" in cases:  # a low orbit that leaves the Earth's shadow 20 s after the start
        orbit = {"semi_major_axis": "6878 km", "inclination": "23.4 deg", "raan": "0 deg", "true_anomaly": "247.2 deg"}
        overrides |= {"scenes.scene_1.path": {"kind": "elements", **orbit}, "window.start": "12 s"}
        overrides |= {"release.min_separation": 0}
    return overrides

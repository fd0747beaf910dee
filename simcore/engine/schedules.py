"""How finely to divide one of a recipe's objects, and its flight, from the hardest case that it can draw."""

import itertools
import math

import numpy as np

from simcore.bodies.facets import build_facets
from simcore.engine.materials import Materials
from simcore.errors import RecipeError
from simcore.physics.planck import band_radiance
from simcore.physics.stepping import Extremes, Schedule, plan_schedule
from simcore.recipe.schema import Precession, Recipe

# For one object. In six-scenes it takes under a hundred steps, and about a thousand evaluations.
MAX_STEPS, MAX_EVALUATIONS = 500_000, 100_000_000
MAX_REFINEMENT = 4


def refinement_for(recipe: Recipe, materials: Materials, name: str) -> int:
    """How many times the usual segments an object needs.

    Lit from behind it shows a thin crescent, which 33 segments miss by about 0.15% of its reflection at full phase.
    That matters once the reflection outshines the object's own emission threefold, and falls with the segments squared.
    """
    item = recipe.objects[name]
    chosen, temperature = recipe.material_indices(name), np.array([min(item.initial_temperature.bounds[0], 300)])
    black = np.stack([band_radiance(band.range, temperature) for band in recipe.sensor.bands.values()])
    outshines = materials.reflection.sunlight[:, chosen] / np.maximum(
        materials.band_emissivity[:, chosen] * black, 1e-30
    )
    needed = min(math.sqrt(np.max(outshines) / 3), MAX_REFINEMENT) * math.sqrt(512 / recipe.model.facets)
    return min(max(math.ceil(needed), 1), MAX_REFINEMENT)


def schedule_for(recipe: Recipe, materials: Materials, name: str, refinement: int) -> Schedule:
    item = recipe.objects[name]
    chosen = recipe.material_indices(name)
    bounds = {key: number.bounds for key, number, _ in item.shape.numbers()}
    corners = dict(zip(bounds, np.array(list(itertools.product(*bounds.values()))).T, strict=True))
    facets = build_facets(item.shape.kind, corners, recipe.model.facets, refinement)

    if isinstance(item.motion, Precession):
        cone, spin = item.motion.cone_rate.bounds, item.motion.spin_rate.bounds
        rates = [cone, spin, (cone[0] + spin[0], cone[1] + spin[1])]
        low, high = item.motion.half_angle.bounds
        sin_half_angle = math.sin(min(max(math.pi / 2, low), high))
    else:
        cone, spin = item.motion.rate.bounds, (0, 0)
        rates, sin_half_angle = [cone], 1
    sunlight, infrared, albedo = materials.absorption[:, chosen]
    worst = Extremes(
        heat_capacity=float(materials.heat_capacity[chosen].min()) * item.wall.bounds[0],
        emissivity=float(materials.emissivity[chosen].max()),
        absorbed=float(np.maximum(np.hypot(sunlight, infrared), infrared + albedo).max()),
        internal=item.internal_power.bounds[1] / float(facets.area.sum(axis=0).min()),
        initial_temperature=item.initial_temperature.bounds[1],
        cone_rate=max(map(abs, cone)),
        spin_rate=max(map(abs, spin)),
        slowest_rate=min(max(low, -high, 0) for low, high in rates),
        sin_half_angle=sin_half_angle,
        conduction_rate=float(materials.diffusivity[chosen].max() * (facets.contact.sum(0) / facets.area).max()),
        facets=recipe.model.facets * refinement**2,
    )
    schedule = plan_schedule(worst, recipe.window.start, recipe.window.end)
    if schedule.steps > MAX_STEPS or schedule.evaluations > MAX_EVALUATIONS:
        raise RecipeError(
            f"objects.{name} changes so fast that its flight takes {schedule.steps:,} steps and "
            f"{schedule.evaluations:,} evaluations. The limits are {MAX_STEPS:,} and {MAX_EVALUATIONS:,}. "
            "Thicken its wall, slow its motion, lower its internal_power, or end the window sooner."
        )
    return schedule

"""How finely to divide the flight of one of a recipe's objects, from the hardest case that it can draw."""

import math

import numpy as np

from simcore.engine.forms import Form
from simcore.engine.materials import Materials
from simcore.errors import RecipeError
from simcore.physics.exposure import Changes, Instants, instant_count, instants_of
from simcore.physics.glints import SUN_SPREAD
from simcore.physics.stepping import Extremes, Schedule, plan_schedule
from simcore.recipe.distributions import Distribution
from simcore.recipe.objects import Pointing, Precession, Tumbling
from simcore.recipe.schema import Recipe

# For one object. In six-scenes it takes under a hundred steps, and about a thousand evaluations.
MAX_STEPS, MAX_EVALUATIONS = 500_000, 100_000_000
MAX_INSTANTS = 1_000_000  # of all frames' exposures
_UNSEEN_RIPPLE = 0.005  # of the emission
_NEAREST_SUN = 1.035  # sunlight at perihelion, as a share of that at 1 au
_MOST_OVERHANG = 300  # s that an exposure may reach past the flight, whose orbits are extrapolated there


def _rates(motion: object) -> tuple[list[tuple[float, float]], float]:
    """The bounds of the cone's rate, the spin's, and any others that the light can vary at; and sin(half angle)."""
    if isinstance(motion, Precession):
        cone, spin = motion.cone_rate.bounds, motion.spin_rate.bounds
        low, high = motion.half_angle.bounds
        return [cone, spin, (cone[0] + spin[0], cone[1] + spin[1])], math.sin(min(max(math.pi / 2, low), high))
    if isinstance(motion, Tumbling):
        fastest = max(map(abs, motion.rate.bounds))
        return ([motion.rate.bounds] if motion.kind == "tumbling" else [(0, fastest), (0, fastest / 2)]), 1
    return [(0, 0), motion.spin_rate.bounds if isinstance(motion, Pointing) else (0, 0)], 0


def schedule_for(recipe: Recipe, materials: Materials, form: Form) -> Schedule:
    item, chosen, facets = form.item, form.materials, form.extremes
    (thin, thinnest), (thick, _) = map(form.extreme_walls, item.wall.bounds)
    rates, sin_half_angle = _rates(item.motion)
    sides = 1 if facets.topology.has_back is None else 1 + int(facets.topology.has_back.max())
    sunlight, infrared, albedo = materials.absorption[:, chosen] * np.array([[_NEAREST_SUN], [1], [_NEAREST_SUN]])
    initial, capacity = item.initial_temperature, materials.heat_capacity[chosen]
    # Between two parts, the better conductor can feed the lighter wall.
    diffusivity = materials.diffusivity[chosen] * (capacity / capacity.min() if item.parts else 1)
    worst = Extremes(
        heat_capacity=float(capacity.min() * np.min(thinnest * thin.relative_mass / thin.area)) / sides,
        emissivity=float(materials.emissivity[chosen].max()),
        absorbed=float(np.maximum(np.hypot(sunlight, infrared), infrared + albedo).max()),
        internal=item.internal_power.bounds[1] / float(facets.area.sum(axis=0).min()),
        initial_temperature=initial.bounds[1] if isinstance(initial, Distribution) else math.inf,
        cone_rate=max(map(abs, rates[0])),
        spin_rate=max(map(abs, rates[1])) if len(rates) > 1 else 0,
        slowest_rate=min(max(low, -high, 0) for low, high in rates),
        sin_half_angle=sin_half_angle,
        conduction_rate=float(
            diffusivity.max() * max(np.max(one.contact.sum(0) / one.relative_mass) for one in (thin, thick))
        ),
        facets=recipe.model.facets * form.refinement**2,
    )
    overhang = max(band.exposure for band in recipe.sensor.bands.values()) / 2
    schedule = plan_schedule(worst, recipe.window.start - overhang, recipe.window.end + overhang)
    if schedule.steps > MAX_STEPS or schedule.evaluations > MAX_EVALUATIONS:
        raise RecipeError(
            f"objects.{form.name} changes so fast that its flight takes {schedule.steps:,} steps and "
            f"{schedule.evaluations:,} evaluations. The limits are {MAX_STEPS:,} and {MAX_EVALUATIONS:,}. "
            "Thicken its wall, slow its motion, lower its internal_power, or end the window sooner."
        )
    return schedule


def instants_for(
    recipe: Recipe, materials: Materials, form: Form, schedule: Schedule, sight_rate: float, span: float
) -> Instants:
    """When to sample each frame's exposures, for an object that is `span` pixels across."""
    rates, sin_half_angle = _rates(form.item.motion)
    cone, spin = (max(map(abs, bounds)) for bounds in (*rates, (0, 0))[:2])
    is_symmetric = form.is_revolved and form.item.motion.kind != "torque_free"
    outline = cone * sin_half_angle if is_symmetric else cone + spin
    slopes = np.where(materials.specular > 0, np.hypot(materials.roughness, SUN_SPREAD), np.inf)[form.materials]
    # A spin about an axis of symmetry shows only by the ripple in temperature, which a fast one leaves no time for.
    slowest = max(rates[1][0], -rates[1][1]) - cone if len(rates) > 1 else 0
    shown = 0 if is_symmetric and schedule.fading < _UNSEEN_RIPPLE * slowest else spin
    changes = Changes(cone + shown + sight_rate, outline + sight_rate, float(slopes.min()), schedule.fading)

    window, exposures = recipe.window, [band.exposure for band in recipe.sensor.bands.values()]
    counts = [instant_count(changes, exposure, span / recipe.sensor.psf_sigma) for exposure in exposures]
    if (total := window.frames * sum(dict(zip(exposures, counts, strict=True)).values())) > MAX_INSTANTS:
        raise RecipeError(
            f"objects.{form.name} changes so much during its exposures that they take {total:,} instants to average. "
            f"The limit is {MAX_INSTANTS:,}. Shorten the exposures or the window, slow its motion, or thicken its wall."
        )
    spare = min(window.start, window.duration - (window.frames - 1) / window.frame_rate)
    if max(exposures) / 2 > spare + _MOST_OVERHANG:
        raise RecipeError(
            f"An exposure of {max(exposures):g} s is centred on its frame, and so reaches more than {_MOST_OVERHANG} s "
            "past the scene's start or the window's end. Shorten it, or raise window.start or window.duration."
        )
    return instants_of(exposures, counts)

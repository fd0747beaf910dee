"""A tile of drawn objects as the kernels take it: facets, walls, finishes and motions."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from simcore.arrays import Vector, turned
from simcore.bodies.facets import Facets
from simcore.bodies.surfaces import Body, Shadows, inertia
from simcore.constants import STEFAN_BOLTZMANN
from simcore.engine.forms import Form
from simcore.engine.materials import Materials
from simcore.engine.tiles import take
from simcore.physics.attitude import Motion, precession
from simcore.physics.finishes import Finish
from simcore.physics.glints import SUN_SPREAD, Lobe
from simcore.physics.lighting import Response
from simcore.physics.planck import PlanckFit
from simcore.physics.thermal import Shell, Wall

Values = dict[str, np.ndarray]


class Tile(NamedTuple):
    shell: Shell
    emission: PlanckFit  # it ends in [facet or 1, object]
    reflection: np.ndarray  # [Sun and Earth, channel, normal or 1, object]
    absorption: Response


def build_tile(form: Form, materials: Materials, sources: Response, values: Values) -> Tile:
    """An object that settles has no initial temperature yet."""
    size = form.size(values)
    body = cache(lambda: form.body(size))  # a plain object may do without it
    motion, initial = _motion(form, body, values), values.get("initial_temperature", np.zeros_like(values["wall"]))
    bare = form.facets(size) if form.is_plain else body().facets
    facets, thickness = form.walled(bare, size, values["wall"], values["material"])
    if not form.is_plain:
        walled = body()._replace(facets=facets)
        return _finished(form, walled, materials, sources, values | {"wall": thickness}, motion, initial)
    material = take(materials, values["material"].astype(int)[None])
    capacity = material.heat_capacity[0] * thickness
    absorption = Response(*(material.absorption / capacity).astype(np.float32))
    emission = material.emissivity[0] * STEFAN_BOLTZMANN / capacity
    terms = initial, values["internal_power"] / capacity, _by_wall(emission, facets), material.diffusivity[0]
    shell = Shell(facets, Wall(*(term.astype(np.float32) for term in terms)), motion, None)
    return Tile(shell, material.emission, material.reflection, absorption)


def _by_wall(emission: np.ndarray, facets: Facets) -> np.ndarray:
    """A facet with less than the mean wall cools faster."""
    return emission if facets.fill is None else emission / facets.fill


def _finished(
    form: Form, body: Body, materials: Materials, sources: Response, values: Values, motion: Motion, initial: np.ndarray
) -> Tile:
    parts = form.part_materials(values["material"])
    topology = body.facets.topology
    sides = 1 if topology.has_back is None else 1 + topology.has_back
    facet = np.zeros(1, int) if len(parts) == 1 else body.part
    normal = facet if len(parts) == 1 else facet[topology.gathering[0].terms[0]]
    part = take(materials, parts)
    capacity, conductivity = part.heat_capacity * values["wall"], (part.diffusivity * part.heat_capacity)[facet]
    if len(parts) > 1:  # two half-links in series
        beyond = conductivity[topology.neighbours]
        conductivity = 2 * conductivity * beyond / np.maximum(conductivity + beyond, 1e-30)

    emission = _by_wall((part.emissivity * STEFAN_BOLTZMANN / capacity)[facet] * sides, body.facets)
    terms = initial, (values["internal_power"] / capacity)[normal], emission, conductivity / part.heat_capacity[facet]
    by_part = np.stack([part.solar_absorptance, part.emissivity]) / capacity, part.emissivity, part.specular
    lobe = _lobe(body, part.roughness[normal]) if form.is_glossy else None
    absorption, emissivity, specular = (rows.astype(np.float32)[..., normal, :] for rows in by_part)
    own = turned((body.facets.normal, absorption, emissivity, specular, lobe))
    shading = (
        body.shading._replace(blocked=body.shading.blocked.T)
        if isinstance(body.shading, Shadows)
        else turned(body.shading)
    )
    finish = Finish(*own, sources=Response(*(row[..., None] for row in sources)), shading=shading)  # type: ignore[misc]
    shell = Shell(body.facets, Wall(*(term.astype(np.float32) for term in terms)), motion, finish)
    fit = PlanckFit(*(numbers.take(facet, axis=-2) for numbers in part.emission))
    return Tile(shell, fit, part.reflection.take(normal, axis=-2), sources)


def _lobe(body: Body, roughness: np.ndarray) -> Lobe:
    """A facet of a curved surface stands for a spread of normals. That widens its lobe, and so joins it to the next."""
    x, y, z = body.facets.normal
    level, length = np.hypot(x, y), np.maximum(np.sqrt(x * x + y * y + z * z), 1e-6)
    is_pole, level = level < 1e-6, np.maximum(level, 1e-6)
    around = Vector(np.where(is_pole, 1, -y / level), np.where(is_pole, 0, x / level), 0 * z)
    variance = roughness**2 + SUN_SPREAD**2 + body.spread
    return Lobe(body.facets.normal * (1 / length), around, variance.astype(np.float32))


def _motion(form: Form, body: Callable[[], Body], values: Values) -> Motion:
    own = {key.removeprefix("motion."): value for key, value in values.items() if key.startswith("motion.")}
    kind, zero = form.item.motion.kind, np.zeros_like(values["wall"])
    axis = own["axis_azimuth"], own["axis_elevation"]
    match kind:
        case "precession":
            return precession(
                *axis, own["half_angle"], own["cone_phase"], own["spin_phase"], own["cone_rate"], own["spin_rate"]
            )
        case "tumbling":
            return precession(*axis, zero + np.pi / 2, own["cone_phase"], own["spin_phase"], own["rate"], zero)
        case "fixed":
            turn = own.get("azimuth", axis[0]), own.get("elevation", axis[1]), zero, own.get("roll", own["cone_phase"])
            return precession(*turn, zero, zero, zero)
        case "nadir" | "sun":
            upright = precession(zero, zero + np.pi / 2, zero, own["roll"], zero, zero, own["spin_rate"])
            return upright._replace(at_sun=np.array(kind == "sun"))

    from simcore.physics.tumbling import free_rotation  # SciPy is slow to import

    density = form.densities(values["material"])
    rate = np.stack(Vector.toward(own["spin_phase"], own["rate_elevation"]) * own["rate"], axis=1)
    steady, frequency, wobble = free_rotation(inertia(body().moments, density), rate)
    motion = precession(*axis, zero, own["cone_phase"], zero, steady, 2 * np.pi * frequency)
    return motion._replace(wobble=wobble.astype(np.float32))

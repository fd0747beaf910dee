"""One of a recipe's objects as facets: the shape's builder, and the material of each part."""

from collections.abc import Mapping
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from simcore.bodies.facets import Facets, Interior, build_facets, evening_rate, lumped_facets
from simcore.bodies.meshes import prepared
from simcore.bodies.panels import panelled, panelled_interior, panelled_skin
from simcore.bodies.revolved import fragment, revolved
from simcore.bodies.skins import Skin, revolved_skin
from simcore.bodies.surfaces import Body, centre_of_mass
from simcore.bodies.walls import revolved_interior, revolved_wall, with_interior
from simcore.constants import STEFAN_BOLTZMANN
from simcore.engine.materials import Materials, through_band
from simcore.errors import RecipeError
from simcore.physics.spectra import blackbody_radiance
from simcore.recipe.distributions import Distribution
from simcore.recipe.objects import SETTLED, Box, BoxWing, Fragment, Mesh, Plate
from simcore.recipe.schema import Recipe

MAX_REFINEMENT = 4
_NEGLIGIBLE_EVENING = 1e-3  # the share of a body's differences in temperature that conduction may remove unseen
_COLD = 150  # K; a wall forgets no slower than it does at this temperature
Size = Mapping[str, np.ndarray]


class Form:
    def __init__(self, recipe: Recipe, materials: Materials, name: str) -> None:
        self.name, self.item, self._facets = name, recipe.objects[name], recipe.model.facets
        shape, parts = self.item.shape, self.item.parts
        self.materials = recipe.material_indices(self.item.materials)  # all that it may be made of
        self._density, self._conductivity = materials.density, materials.diffusivity * materials.heat_capacity
        self.is_revolved = not isinstance(shape, Plate | Box | BoxWing | Mesh)
        self.refinement = self._refinement(recipe, materials) if self.is_revolved else 1
        self.is_glossy = bool(materials.specular[self.materials].any())
        self.is_plain = not (self.is_glossy or isinstance(shape, Fragment | Plate | BoxWing | Mesh))

        self.is_intricate = not (self.is_plain or isinstance(shape, Plate))  # so that it takes small tiles

        names = ["body", "wings"] if isinstance(shape, BoxWing) else [None, *parts]
        # For each part, its own material; or −1 for the object's, which may be drawn.
        self._own = np.array([recipe.material_indices([parts[part]])[0] if part in parts else -1 for part in names])
        if isinstance(shape, Mesh):
            try:
                self._mesh = prepared(Path(shape.file), list(parts), self._facets)
            except ValueError as error:
                raise RecipeError(f"objects.{name}.shape.file: {shape.file} {error}") from None
            except ModuleNotFoundError as error:
                raise RecipeError(f"objects.{name} is a mesh, which needs {error.name}. It is not installed.") from None
            for scale in shape.scale.bounds:
                if not 1e-3 <= (across := 2 * self._mesh.radius * shape.unit * scale) <= 2e3:
                    raise RecipeError(
                        f"objects.{name}.shape is {across:.3g} m across its corners, and must be from 1 mm to 2 km. "
                        "Check its unit and scale."
                    )
        is_closed = not isinstance(shape, Plate | Fragment)
        thickest = np.full(self._corners, self.item.wall.bounds[1])
        self._walls_touch = is_closed and bool(self._interior(self._extreme_sizes, thickest).conductance.any())
        is_simple = self.is_revolved and self.is_plain and not self._walls_touch
        self.is_lumped = is_simple and self._hardly_conducts(recipe, materials)

    def size(self, values: Size) -> dict[str, np.ndarray]:
        return {key: values[f"shape.{key}"] for key, _, _ in self.item.shape.numbers()}

    def part_materials(self, material: np.ndarray) -> np.ndarray:
        """[part, object], from each object's own."""
        return np.where(self._own[:, None] < 0, material, self._own[:, None]).astype(int)

    def densities(self, material: np.ndarray) -> np.ndarray:
        return self._density[self.part_materials(material)]

    def facets(self, size: Size) -> Facets:
        """`body(size).facets`, without the work on the rest."""
        if self.is_revolved and self.is_plain:
            build = lumped_facets if self.is_lumped else build_facets
            return build(self.item.shape.kind, size, self._facets, self.refinement)
        return self.body(size).facets

    def walled(self, facets: Facets, size: Size, wall: np.ndarray, material: np.ndarray) -> tuple[Facets, np.ndarray]:
        """The facets with what lies behind them, and each object's mean wall in m, which is at most `wall`."""
        if isinstance(self.item.shape, Plate):
            return facets, wall
        if self.is_revolved and not self._walls_touch:
            return facets, revolved_wall(self.item.shape.kind, size, wall) / facets.area.sum(axis=0, dtype=float)
        interior = self._interior(size, wall)
        if not self._walls_touch:
            interior = interior._replace(opposite=interior.opposite[:0])
        return with_interior(facets, interior, self._conductivity[self.part_materials(material)].min(axis=0))

    def _interior(self, size: Size, wall: np.ndarray) -> Interior:
        shape = self.item.shape
        if isinstance(shape, Mesh):
            return self._mesh.interior(shape.unit * size["scale"], wall)
        if self.is_revolved:
            return revolved_interior(shape.kind, size, wall, self._facets, self.refinement)
        return panelled_interior(shape.kind, size, wall, self._facets)

    def body(self, size: Size) -> Body:
        shape = self.item.shape
        if isinstance(shape, Mesh):
            return self._mesh.body(shape.unit * size["scale"])
        if isinstance(shape, Fragment):
            return fragment(size, self._facets, self.refinement)
        if self.is_revolved:
            return revolved(shape.kind, size, self._facets, self.refinement)
        return panelled(shape.kind, size, self._facets)

    def skin(self, size: Size, material: np.ndarray) -> Skin:
        """About each object's centre of mass."""
        shape = self.item.shape
        if isinstance(shape, Mesh):
            skin = self._mesh.skin(shape.unit * size["scale"])
        elif self.is_revolved:
            skin = revolved_skin(shape.kind, size, self._facets // (1 + isinstance(shape, Fragment)), self.refinement)
        else:
            skin = panelled_skin(shape.kind, size, self._facets)
        body = self.body(size)
        centre = centre_of_mass(body.moments, self.densities(material)).astype(np.float32)
        facet = np.asarray(body.facets.topology.normal_of)[skin.facet] if self.is_lumped else skin.facet
        return Skin(skin.corners - centre[:, None, :, None], facet)

    @cached_property
    def _extreme_sizes(self) -> Size:
        """Every corner of the sizes that it can draw."""
        bounds = {key: number.bounds for key, number, _ in self.item.shape.numbers()}
        return dict(zip(bounds, np.array(list(product(*bounds.values()))).T, strict=True))

    @property
    def _corners(self) -> int:
        return len(next(iter(self._extreme_sizes.values())))

    @cached_property
    def extremes(self) -> Facets:
        return self.facets(self._extreme_sizes)

    def extreme_walls(self, wall: float) -> tuple[Facets, np.ndarray]:
        """`walled` at every corner of its sizes, in the material that conducts best."""
        best = self.materials[self._conductivity[self.materials].argmax()]
        return self.walled(self.extremes, self._extreme_sizes, *(np.full(self._corners, one) for one in (wall, best)))

    @cached_property
    def largest_radius(self) -> float:
        """Of a sphere about the centre of mass that holds it. A drawn material may move that centre in a mesh."""
        materials = self.materials if self.item.parts and isinstance(self.item.shape, Mesh) else self.materials[:1]
        skins = (self.skin(self._extreme_sizes, np.full(self._corners, material)) for material in materials)
        return max(float(np.sqrt(np.max(np.sum(skin.corners**2, axis=2)))) for skin in skins)

    def _hardly_conducts(self, recipe: Recipe, materials: Materials) -> bool:
        """In all the time that its wall remembers."""
        chosen, flown = self.materials, np.inf if self.item.initial_temperature == SETTLED else recipe.window.end
        cooling = 4 * np.maximum(materials.emissivity[chosen], 1e-9) * STEFAN_BOLTZMANN * _COLD**3
        memory = np.minimum(materials.heat_capacity[chosen] * self.item.wall.bounds[1] / cooling, flown)
        facets = build_facets(self.item.shape.kind, self._extreme_sizes, self._facets, self.refinement)
        return bool(np.max(materials.diffusivity[chosen] * memory) * evening_rate(facets) < _NEGLIGIBLE_EVENING)

    def _refinement(self, recipe: Recipe, materials: Materials) -> int:
        """How many times the usual segments it needs.

        Lit from behind it shows a thin crescent, which 33 segments miss by about 0.15% of its reflection at full phase.
        That matters once the reflection outshines its own emission threefold, and falls with the segments squared.
        """
        initial, chosen = self.item.initial_temperature, self.materials
        temperature = np.array(min(initial.bounds[0], 300) if isinstance(initial, Distribution) else 300)
        emitted = [
            [blackbody_radiance(through_band(recipe, name, band)[0], temperature) for name in self.item.materials]
            for band in recipe.sensor.bands
        ]
        reflected = recipe.environment.solar_constant * materials.reflection[0, : len(emitted)][:, chosen]
        outshines = np.max(reflected / np.maximum(emitted, 1e-30))
        needed = min(np.sqrt(outshines / 3), MAX_REFINEMENT) * np.sqrt(512 / self._facets)
        return int(np.clip(np.ceil(needed), 1, MAX_REFINEMENT))

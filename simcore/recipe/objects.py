"""The keys of an object, its shape and its motion."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from simcore.errors import suggest
from simcore.recipe import units
from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import Drawn, Fixed, Names, Table, at_most, existing_file
from simcore.recipe.quantities import HalfTurn, Rate, Size, default

SETTLED = "settled"
_MESH_BYTES = 200 * 10**6
_GLTF = (".glb", ".gltf")


class Sphere(Table):
    kind: Literal["sphere"]
    radius: Size


class RoundShape(Table):
    kind: Literal["cone", "cylinder", "ball_base_cone"]
    radius: Size
    height: Size


class ConeCylinder(Table):
    kind: Literal["cone_cylinder"]
    radius: Size
    cone_height: Size
    cylinder_height: Size


class Fragment(Table):
    kind: Literal["fragment"]
    radius: Size
    half_angle: Annotated[Distribution, Drawn(units.ANGLE.within(math.radians(1), math.pi / 2))]


class Plate(Table):
    kind: Literal["plate"]
    length: Size
    width: Size


class Box(Table):
    kind: Literal["box"]
    length: Size
    width: Size
    height: Size


class BoxWing(Table):
    kind: Literal["box_wing"]
    length: Size
    width: Size
    height: Size
    wing_length: Size
    wing_width: Size


class Mesh(Table):
    kind: Literal["mesh"]
    file: Annotated[str, existing_file(_MESH_BYTES)]
    unit: Annotated[float, Fixed(units.LENGTH.within(1e-9, 1e3))]
    scale: Annotated[Distribution, Drawn(units.NUMBER.within(1e-3, 1e3))] = default(1)

    @model_validator(mode="before")
    @classmethod
    def _gltf_is_in_metres(cls, raw: Any) -> Any:
        """The other formats have no unit of their own."""
        is_gltf = isinstance(raw, dict) and Path(str(raw.get("file"))).suffix.lower() in _GLTF
        return {"unit": "m"} | raw if is_gltf else raw

    @field_validator("unit", mode="before")
    @classmethod
    def _one_of_it(cls, raw: Any) -> Any:
        return f"1 {raw}" if isinstance(raw, str) and raw.strip()[:1].isalpha() else raw

    @field_validator("file")
    @classmethod
    def _is_mesh(cls, file: str) -> str:
        if Path(file).suffix.lower() not in (".stl", ".obj", ".ply", *_GLTF):
            raise ValueError("is not an STL, OBJ, PLY or glTF file. Export it as one of those.")
        return file


class Precession(Table):
    kind: Literal["precession"]
    cone_rate: Rate
    spin_rate: Rate
    half_angle: HalfTurn


class Tumbling(Table):
    kind: Literal["tumbling", "torque_free"]
    rate: Rate


class Still(Table):
    """An angle that is left out is uniformly random."""

    kind: Literal["fixed"]
    azimuth: Annotated[Distribution | None, Drawn(units.ANGLE, None)] = None
    elevation: Annotated[Distribution | None, Drawn(units.ANGLE.within(-math.pi / 2, math.pi / 2), None)] = None
    roll: Annotated[Distribution | None, Drawn(units.ANGLE, None)] = None


class Pointing(Table):
    kind: Literal["nadir", "sun"]
    roll: Annotated[Distribution, Drawn(units.ANGLE)] = default("0 deg")
    spin_rate: Rate = default("0 deg/s")


Shape = Sphere | RoundShape | ConeCylinder | Fragment | Plate | Box | BoxWing | Mesh


class Object(Table):
    class_: Annotated[str | None, Field(alias="class", min_length=1)] = None
    weight: Annotated[float, Fixed(units.NUMBER.above(0, 1e12))] = 1
    shape: Annotated[Shape, Field(discriminator="kind")]
    material: Names
    parts: Annotated[dict[str, str], at_most(31)] = default({})
    wall: Annotated[Distribution, Drawn(units.LENGTH.within(1e-6, 1))]
    initial_temperature: Annotated[Distribution | str, Drawn(units.TEMPERATURE.within(1, 4000), SETTLED)]
    internal_power: Annotated[Distribution, Drawn(units.POWER.within(0, 1e9))] = default("0 W")
    motion: Annotated[Precession | Tumbling | Still | Pointing, Field(discriminator="kind")]

    @property
    def materials(self) -> list[str]:
        """All that it may be made of."""
        return [*self.material, *self.parts.values()]

    @model_validator(mode="after")
    def _parts_exist(self) -> "Object":
        """A mesh's own are checked when it is read."""
        known = ["body", "wings"] if isinstance(self.shape, BoxWing) else []
        for name in () if isinstance(self.shape, Mesh) else self.parts:
            if name not in known:
                hint = suggest(name, known) if known else "Only a box_wing or a mesh has parts."
                raise ValueError(f"has no part {name}. {hint}")
        return self

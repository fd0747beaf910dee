"""The keys of a scene: its start, its path and its observers."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from simcore.recipe import units
from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import Drawn, DrawnInstant, Table, at_most
from simcore.recipe.quantities import Angle, Elevation, HalfTurn, default
from simcore.recipe.tle import element_set

Coordinate = Annotated[Distribution, Drawn(units.LENGTH.within(-1e9, 1e9))]
Speed = Annotated[Distribution, Drawn(units.SPEED.within(-2e4, 2e4))]


class Place(Table):
    latitude: Elevation
    longitude: Angle


class Arc(Table):
    kind: Literal["arc"]
    origin: Place
    destination: Place
    duration: Annotated[Distribution, Drawn(units.TIME.within(1, 1e5))]


class Elements(Table):
    kind: Literal["elements"]
    semi_major_axis: Annotated[Distribution, Drawn(units.LENGTH.above(0, 5e8))]
    eccentricity: Annotated[Distribution, Drawn(units.NUMBER.within(0, 0.99))] = default(0)
    inclination: HalfTurn
    raan: Angle
    argument_of_perigee: Angle = default("0 deg")
    true_anomaly: Angle


class _Triple(Table):
    @model_validator(mode="before")
    @classmethod
    def _from_list(cls, raw: Any) -> Any:
        if isinstance(raw, dict):
            return raw
        if not isinstance(raw, list) or len(raw) != 3:
            raise ValueError("must be a list of x, y and z, each with its unit.")
        return dict(zip("xyz", raw, strict=True))


class Position(_Triple):
    x: Coordinate
    y: Coordinate
    z: Coordinate


class Velocity(_Triple):
    x: Speed
    y: Speed
    z: Speed


class State(Table):
    kind: Literal["state"]
    position: Position
    velocity: Velocity


class Tle(Table):
    """A `file` is read when the recipe is, so the recipe and its datasets hold the lines themselves."""

    kind: Literal["tle"]
    name: str | None = None
    lines: tuple[str, str] = ("", "")
    file: None = None

    @model_validator(mode="before")
    @classmethod
    def _read(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or raw.keys() - cls.model_fields.keys():
            return raw  # which is then refused
        name, lines = element_set(raw.get("lines"), raw.get("file"), raw.get("name"))
        return {"kind": raw["kind"], "name": name, "lines": lines}


class Relative(Table):
    kind: Literal["relative"]
    range: Annotated[Distribution, Drawn(units.LENGTH.within(1, 1e9))]
    azimuth: Angle
    elevation: Elevation


Orbit = Arc | Elements | State | Tle


class Scene(Table):
    start: Annotated[datetime | Distribution, DrawnInstant(units.INSTANT)]
    path: Annotated[Orbit, Field(discriminator="kind")]
    observers: Annotated[
        tuple[Annotated[Orbit | Relative, Field(discriminator="kind")], ...], Field(min_length=1), at_most(32)
    ]

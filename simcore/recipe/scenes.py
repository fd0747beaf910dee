"""The keys of a scene: its start, its path and its observers."""

from abc import abstractmethod
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from simcore.recipe import omm, tle, units
from simcore.recipe.distributions import Distribution
from simcore.recipe.element_sets import ElementSet
from simcore.recipe.fields import Drawn, DrawnInstant, FixedOrNone, Table, at_most
from simcore.recipe.quantities import Angle, Elevation, HalfTurn, default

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


class MeanElements(Table):
    """One object's element sets for SGP4, in the order of their epochs.

    A `file` is read when the recipe is, so the recipe and its datasets hold the sets themselves.
    """

    kind: str
    name: str | None = None
    file: None = None
    max_age: Annotated[float | None, FixedOrNone(units.TIME.above(0))] = None

    @abstractmethod
    def element_sets(self) -> list[ElementSet]: ...

    @classmethod
    @abstractmethod
    def _read(cls, raw: dict[str, Any]) -> dict[str, Any]:
        """The name and the clean sets of the object that a table picks."""

    @model_validator(mode="before")
    @classmethod
    def _with_sets(cls, raw: Any) -> Any:
        if not isinstance(raw, dict) or raw.keys() - cls.model_fields.keys():
            return raw  # which is then refused
        return raw | {"file": None} | cls._read(raw)


class Tle(MeanElements):
    kind: Literal["tle"]
    lines: tuple[str, ...] = ()

    def element_sets(self) -> list[ElementSet]:
        return [tle.element_set(pair) for pair in zip(self.lines[::2], self.lines[1::2], strict=True)]

    @classmethod
    def _read(cls, raw: dict[str, Any]) -> dict[str, Any]:
        name, sets = tle.read_sets(raw.get("lines"), raw.get("file"), raw.get("name"))
        return {"name": name, "lines": [line for one in sets for line in one.elements]}


class Omm(MeanElements):
    kind: Literal["omm"]
    sets: tuple[dict[str, Any], ...] = ()

    def element_sets(self) -> list[ElementSet]:
        return list(map(omm.element_set, self.sets))

    @classmethod
    def _read(cls, raw: dict[str, Any]) -> dict[str, Any]:
        name, sets = omm.read_sets(raw.get("sets"), raw.get("file"), raw.get("name"))
        return {"name": name, "sets": [one.elements for one in sets]}


class Relative(Table):
    kind: Literal["relative"]
    range: Annotated[Distribution, Drawn(units.LENGTH.within(1, 1e9))]
    azimuth: Angle
    elevation: Elevation


Orbit = Arc | Elements | State | Tle | Omm


class Scene(Table):
    start: Annotated[datetime | Distribution, DrawnInstant(units.INSTANT)]
    path: Annotated[Orbit, Field(discriminator="kind")]
    observers: Annotated[
        tuple[Annotated[Orbit | Relative, Field(discriminator="kind")], ...], Field(min_length=1), at_most(32)
    ]

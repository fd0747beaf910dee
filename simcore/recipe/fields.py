"""The kinds of value that a recipe's tables hold, as pydantic field types."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, PlainValidator, model_validator
from pydantic_core import PydanticCustomError, core_schema

from simcore.errors import suggest
from simcore.recipe.distributions import Distribution, read_distribution
from simcore.recipe.units import Dimension


class Table(BaseModel):
    """A table of a recipe. It cannot be changed, and refuses keys that it does not know."""

    model_config = ConfigDict(frozen=True, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, raw: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in raw if isinstance(raw, dict) else ():
            if key not in known:
                raise PydanticCustomError("unknown_key", "{hint}", {"key": key, "hint": suggest(str(key), known)})
        return raw

    def numbers(self, prefix: str = "") -> Iterator[tuple[str, Distribution, str]]:
        """Every number in or below this table that may be drawn, with its dotted key and its unit."""
        for name, value in self:
            if isinstance(value, Distribution):
                yield prefix + name, value, type(self).model_fields[name].metadata[0].dimension.unit
            elif isinstance(value, Table):
                yield from value.numbers(f"{prefix}{name}.")
            elif isinstance(value, tuple):
                for index, item in enumerate(value):
                    if isinstance(item, Table):
                        yield from item.numbers(f"{prefix}{name}.{index}.")


@dataclass(frozen=True)
class Fixed:
    """Annotates a constant."""

    dimension: Dimension

    def read(self, raw: Any) -> Any:
        if isinstance(raw, dict):
            raise ValueError("must be a constant. Only numbers in an object, the release or a scene can be drawn.")
        return self.dimension.read(raw)

    def write(self, value: Any) -> Any:
        return self.dimension.written(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self.write)
        return core_schema.no_info_plain_validator_function(self.read, serialization=writer)


class Drawn(Fixed):
    """Annotates a constant or a distribution."""

    def read(self, raw: Any) -> Distribution:
        return read_distribution(raw, self.dimension)

    def write(self, value: Distribution) -> Any:
        return value.written(self.dimension)


def whole(low: int, high: int, *words: str) -> PlainValidator:
    """Annotates a whole number from `low` to `high`, or one of `words`."""

    def read(raw: Any) -> int | str:
        if isinstance(raw, str) and raw.strip().lower() in words:
            return raw.strip().lower()
        text = re.fullmatch(r"([-+]?\d+)(\.0*)?", str(raw).strip())
        if text is None or not low <= int(text[1]) <= high:
            choices = "".join(f', or "{word}"' for word in words)
            raise ValueError(f"must be a whole number from {low:,} to {high:,}{choices}.")
        return int(text[1])

    return PlainValidator(read)


def at_most(count: int) -> BeforeValidator:
    """Annotates a list or a table of names. Pydantic's own limit would look at every item first."""

    def check(raw: Any) -> Any:
        if isinstance(raw, dict | list | tuple) and len(raw) > count:
            raise ValueError(f"has {len(raw):,} entries. The limit is {count:,}.")
        return raw

    return BeforeValidator(check)


def some_of(*names: str) -> PlainValidator:
    """Annotates "all", "none" or a list of `names`. All spellings of one choice give one value."""

    def read(raw: Any) -> str | tuple[str, ...]:
        items = raw.split(",") if isinstance(raw, str) else raw
        if not isinstance(items, list | tuple):
            raise ValueError(f'must be "all", "none", or a list such as ["{names[1]}"].')
        chosen = {str(item).strip().lower().removeprefix("truth/") for item in items} - {""}
        if chosen in ({"all"}, set(names)):
            return "all"
        if chosen != {"none"} and (unknown := chosen - set(names)):
            raise ValueError(f"has {min(unknown)}, which is not a choice here. {suggest(min(unknown), names)}")
        return tuple(name for name in names if name in chosen)

    return PlainValidator(read)


def _read_instant(raw: Any) -> datetime:
    try:
        instant = datetime.fromisoformat(str(raw).strip())
    except ValueError:
        raise ValueError("is not a date and time. Write one such as 2021-03-21T04:00:00Z.") from None
    if instant.tzinfo is None:
        raise ValueError("has no time zone. Write a time in UTC with Z, such as 2021-03-21T04:00:00Z, or an offset.")
    return instant.astimezone(UTC) if MINYEAR < instant.year < MAXYEAR else instant  # those two can overflow


def _read_names(raw: Any) -> tuple[str, ...]:
    names = raw["choice"] if isinstance(raw, dict) and list(raw) == ["choice"] else [raw]
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise ValueError('must be a name, or { choice = ["name", ...] }.')
    return tuple(names)


def _read_pair(raw: Any) -> Any:
    if not isinstance(raw, list | tuple) or len(raw) != 2:
        raise ValueError("must be a list of two values.")
    return raw


PAIR = BeforeValidator(_read_pair)
Instant = Annotated[datetime, PlainValidator(_read_instant), PlainSerializer(datetime.isoformat)]
Names = Annotated[
    tuple[str, ...],
    PlainValidator(_read_names),
    PlainSerializer(lambda names: names[0] if len(names) == 1 else {"choice": list(names)}),
]

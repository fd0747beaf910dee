"""The kinds of value that a recipe's tables hold, as pydantic field types."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer, PlainValidator, model_validator
from pydantic_core import PydanticCustomError, core_schema

from simcore.errors import suggest
from simcore.recipe.distributions import Distribution, read_distribution
from simcore.recipe.units import Dimension, read_instant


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
        fields = type(self).model_fields
        for name, value in vars(self).items():
            if isinstance(value, Distribution):
                yield prefix + name, value, fields[name].metadata[0].dimension.unit
            elif isinstance(value, Table):
                yield from value.numbers(f"{prefix}{name}.")
            elif isinstance(value, tuple):
                for index, item in enumerate(value):
                    if isinstance(item, Table):
                        yield from item.numbers(f"{prefix}{name}.{index}.")


class Fixed:
    """Annotates a constant."""

    def __init__(self, dimension: Dimension) -> None:
        self.dimension = dimension

    def read(self, raw: Any) -> Any:
        if isinstance(raw, dict):
            raise ValueError("must be a constant. Only numbers in an object, the release or a scene can be drawn.")
        return self.dimension.read(raw)

    def write(self, value: Any) -> Any:
        return self.dimension.written(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(self.write)
        return core_schema.no_info_plain_validator_function(self.read, serialization=writer)


class FixedOrNone(Fixed):
    """Annotates a constant that may be left out."""

    def read(self, raw: Any) -> Any:
        return None if raw is None else super().read(raw)

    def write(self, value: Any) -> Any:
        return None if value is None else super().write(value)


class Drawn(Fixed):
    """Annotates a constant or a distribution, or else one of `words`."""

    def __init__(self, dimension: Dimension, *words: str | None) -> None:
        super().__init__(dimension)
        self.words = words

    def read(self, raw: Any) -> Any:
        word = raw.strip().lower() if isinstance(raw, str) else raw
        if isinstance(word, str | None) and word in self.words:
            return word
        if isinstance(word, str) and word.isalpha() and any(self.words):
            raise ValueError(f'is neither {self.dimension.noun} nor "{self.words[0]}".')
        return read_distribution(raw, self.dimension)

    def write(self, value: Any) -> Any:
        return value.written(self.dimension) if isinstance(value, Distribution) else value


class DrawnInstant(Drawn):
    """Annotates a date and time, or a distribution of them."""

    def read(self, raw: Any) -> datetime | Distribution:
        return super().read(raw) if isinstance(raw, dict | list) else read_instant(raw)

    def write(self, value: datetime | Distribution) -> Any:
        return value.isoformat() if isinstance(value, datetime) else super().write(value)


class Counted(Drawn):
    """Annotates a whole number, or a distribution of them. Its `uniform` includes both ends."""

    def read(self, raw: Any) -> Any:
        is_odd = isinstance(raw, bool) or (isinstance(raw, dict) and raw.keys() & {"normal", "log_uniform"})
        number = None if is_odd else super().read(raw)
        if is_odd or (number and any(value % 1 for value in number.values)):
            raise ValueError("must be a whole number, or a uniform or a choice of whole numbers.")
        return number

    def write(self, value: Distribution | None) -> Any:
        return super().write(value and replace(value, values=tuple(map(int, value.values))))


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


def checked_file(raw: Any, most_bytes: int) -> str:
    """The absolute path of a file that a recipe names."""
    if not isinstance(raw, str | Path):
        raise ValueError("must be a file's name in quotes.")
    path = Path(raw).expanduser().absolute()
    if not path.is_file():
        near = [other.name for other in path.parent.glob(f"*{path.suffix}")][:1000]
        raise ValueError(f"names {path}, which is not a file. {suggest(path.name, near)[:200] * bool(near)}".strip())
    if path.stat().st_size > most_bytes:
        raise ValueError(f"names a file that is too large. The limit is {most_bytes // 10**6} MB.")
    return str(path)


def existing_file(most_bytes: int) -> PlainValidator:
    return PlainValidator(lambda raw: checked_file(raw, most_bytes))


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
Names = Annotated[
    tuple[str, ...],
    PlainValidator(_read_names),
    PlainSerializer(lambda names: names[0] if len(names) == 1 else {"choice": list(names)}),
]

"""How `extends` and overrides change a recipe."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from simcore.errors import RecipeError, suggest
from simcore.recipe.distributions import is_distribution

COLLECTIONS = {("objects",), ("scenes",), ("materials",), ("sensor", "bands")}
_NAMED = {("parts",), ("band_emissivity",)}  # below an object or a material
_OPTIONAL = {("release",), ("release", "speed"), ("objects_per_episode",)}


def merge(base: Any, change: Any, key: tuple[str, ...] = ()) -> Any:
    """Tables merge. Lists, distributions and a table with a new `kind` replace. `false` removes."""
    if not isinstance(change, dict):
        return change
    if isinstance(base, list) and all(str(index).isdecimal() for index in change):
        return _merge_items(base, change, key)
    if key not in COLLECTIONS and _replaces(base, change):
        base = None
    if isinstance(base, dict):
        base = _inherited(base, change, key)
    merged = dict(base) if isinstance(base, dict) else {}
    for name, value in change.items():
        if value is False and key in COLLECTIONS and name not in merged:
            raise RecipeError(f"{'.'.join((*key, name))} = false has nothing to remove. {suggest(name, merged)}")
        if value is False and (key in COLLECTIONS or key[2:] in _NAMED or (*key, name) in _OPTIONAL):
            merged.pop(name, None)
        else:
            merged[name] = merge(merged.get(name), value, (*key, name))
    return merged


def _replaces(base: Any, change: dict[str, Any]) -> bool:
    if not isinstance(base, dict):
        return True
    if is_distribution(base):
        return list(base) != list(change)
    return "kind" in change and change["kind"] != base.get("kind")


def _inherited(base: dict[str, Any], change: dict[str, Any], key: tuple[str, ...]) -> dict[str, Any]:
    """A table without the keys that a change makes obsolete."""
    obsolete: Iterable[str] = ()
    if base.get("kind") in ("tle", "omm"):
        obsolete = _obsolete_of_element_sets(base, change, key)
    elif key[:-1] == ("sensor", "bands") and any(change.get(name) for name in ("range", "response", "filter")):
        obsolete = {"response", "filter"} - change.keys()
    elif key[:-1] == ("sensor", "bands") and "response" in change:
        obsolete = ["filter"]
    elif _is_spectrum(key) and change.keys() & {"file", "points"}:
        obsolete = base  # its unit, column and scale were those of the old table
    return {name: value for name, value in base.items() if name not in obsolete}


def _is_spectrum(key: tuple[str, ...]) -> bool:
    return key[:-2] + key[-1:] in {("sensor", "bands", "response"), ("materials", "reflectance")}


def _obsolete_of_element_sets(base: dict[str, Any], change: dict[str, Any], key: tuple[str, ...]) -> set[str]:
    """New sets replace all, and a new file is searched for the old name. A new name must not relabel old sets."""
    typed = {"lines", "sets"}
    if change.keys() & {"file", *typed}:
        return {"file", *typed} if "file" in change else {"file", "name", *typed}
    if base.keys() & typed and change.get("name", base.get("name")) != base.get("name"):
        raise RecipeError(f"{'.'.join(key)}.name cannot pick another object by itself. Give its file or lines too.")
    return set()


def _merge_items(base: list[Any], change: dict[str, Any], key: tuple[str, ...]) -> list[Any]:
    merged = list(base)
    for index, value in change.items():
        if int(index) >= len(merged):
            raise RecipeError(f"{'.'.join(key)} has no item {index}. Its items count from 0 to {len(merged) - 1}.")
        merged[int(index)] = merge(merged[int(index)], value, (*key, str(index)))
    return merged


def nest(overrides: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Dotted keys as nested tables. Where two set the same key, the later one holds."""
    tree: dict[str, Any] = {}
    for dotted, value in overrides:
        change = plain(value)
        for name in reversed(_split(dotted)):
            change = {name: change}
        tree = _overlay(tree, change, dotted)
    return tree


def _overlay(earlier: Any, later: Any, dotted: str) -> Any:
    """Like `merge`, but `false` stays, for the recipe that the overrides will change."""
    if isinstance(earlier, list) and isinstance(later, dict):
        return merge(earlier, later, (dotted,))
    if not (isinstance(earlier, dict) and isinstance(later, dict)) or is_distribution(earlier):
        return later
    return earlier | {name: _overlay(earlier.get(name), value, dotted) for name, value in later.items()}


def plain(value: Any) -> Any:
    """A copy of a Python value with the containers that TOML would give."""
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return [plain(item) for item in value]
    return value


def _split(dotted: str) -> list[str]:
    """The parts of a key. A name with a dot in it is quoted, and `observers[0]` is `observers.0`."""
    parts = re.findall(r'"([^"]+)"|([^.\[\]]+)', str(dotted).strip())
    if not parts:
        raise RecipeError("An override has an empty key. Write one such as window.frame_rate.")
    return [quoted or bare for quoted, bare in parts]


def parse_assignment(text: str) -> tuple[str, Any]:
    """KEY=VALUE from a command line. The value is TOML, or else text whose quotes the shell has removed."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise RecipeError(f"--set {text} is not KEY=VALUE. Write it like --set episodes=600.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        if re.fullmatch(r"\[[^\[\]{}]*\]", value):
            return key, [item.strip().strip("\"'") for item in value[1:-1].split(",")]
        if value.startswith(("[", "{")):
            raise RecipeError(f"--set {key} is not valid TOML: {error}. Put the argument in single quotes.") from None
        return key, value

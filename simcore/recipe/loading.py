"""From a name, a file or a table to a validated Recipe."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from simcore.errors import RecipeError
from simcore.recipe.catalogue import find_recipe, library_materials
from simcore.recipe.materials import Material
from simcore.recipe.merging import merge, nest, plain
from simcore.recipe.messages import explain
from simcore.recipe.schema import Recipe

RecipeSource: TypeAlias = Recipe | str | Path | Mapping[str, Any]
MAX_FILE_BYTES = 10_000_000
# tomllib's time and memory grow with the square of a key's parts.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")


def load_recipe(source: RecipeSource, overrides: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None) -> Recipe:
    """Read and check a recipe.

    `source` is a built-in name, a TOML file, a dict with a file's keys, or a Recipe.
    `overrides` maps dotted keys to values, as `--set` does, or lists such pairs.
    """
    if isinstance(source, Recipe) and not overrides:
        return source
    if isinstance(source, Recipe):
        label, raw = "recipe", source.resolved()
    elif isinstance(source, Mapping):
        label, raw = "recipe", _extend(plain(source), Path(), ())
    else:
        label, raw = str(source), _read(find_recipe(source), ())
    try:
        raw = merge(raw, nest(overrides.items() if isinstance(overrides, Mapping) else overrides or ()))
        raw = _with_library(raw)
        return Recipe.model_validate(raw)
    except RecipeError as error:
        raise RecipeError(f"{label}: {error}") from None
    except ValidationError as error:
        raise RecipeError("\n".join(f"{label}: {line}" for line in explain(error, raw))) from None


def _read(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise RecipeError(f"{path} extends itself, directly or through another recipe.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise RecipeError(f"{path} is too large for a recipe. The limit is {MAX_FILE_BYTES // 10**6} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        raw = tomllib.loads(text)
    except UnicodeDecodeError:
        raise RecipeError(f"{path} is not UTF-8 text, as TOML must be. Save it with the UTF-8 encoding.") from None
    except RecursionError:
        raise RecipeError(f"{path} nests its lists or tables far deeper than any setting.") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text and quantities need straight quotes, as in "2 mm", and spaces must be plain ones.'
        raise RecipeError(f"{path} is not valid TOML: {error}. {hint}") from None
    try:
        return _extend(raw, path.parent, (*children, path.resolve()))
    except RecursionError:
        raise RecipeError(f"{path} nests its tables, or extends other recipes, far too deeply.") from None
    except RecipeError as error:
        raise RecipeError(f"{path}: {error}") from None


def _extend(raw: dict[str, Any], folder: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    parent = raw.pop("extends", None)
    _anchor(raw, folder)
    if parent is None:
        return merge({}, raw)
    if not isinstance(parent, str | Path):
        raise RecipeError('extends must name one recipe, as in extends = "six-scenes".')
    return merge(_read(find_recipe(parent, folder), children), raw)


def _anchor(node: Any, folder: Path) -> None:
    """Make each `file` relative to the recipe that names it."""
    if isinstance(node, dict) and isinstance(node.get("file"), str | Path):
        node["file"] = str(folder / Path(node["file"]).expanduser())
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key != "parts":
            _anchor(child, folder)


def _with_library(raw: dict[str, Any]) -> dict[str, Any]:
    """Define the library's materials that the objects name. A recipe may change some keys of one, or replace it."""
    own, library = raw.get("materials", {}), library_materials()
    if not isinstance(own, dict):
        return raw
    used = [name for name in dict.fromkeys([*own, *_words(raw.get("objects"))]) if name in library]
    required = {key for key, field in Material.model_fields.items() if field.is_required()}
    used = [name for name in used if not (isinstance(own.get(name), dict) and required <= own[name].keys())]
    return raw | {"materials": own | {name: merge(library[name], own.get(name, {})) for name in used}}


def _words(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from _words(child)

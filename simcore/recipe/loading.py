"""From a name, a file or a table to a validated Recipe."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from simcore.errors import RecipeError
from simcore.recipe.catalogue import find_recipe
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
    if parent is None:
        return merge({}, raw)
    if not isinstance(parent, str | Path):
        raise RecipeError('extends must name one recipe, as in extends = "six-scenes".')
    return merge(_read(find_recipe(parent, folder), children), raw)

"""Where the built-in recipes and materials are."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from simcore.errors import RecipeError, suggest


def built_in_recipes() -> dict[str, Path]:
    """Their files by name: beside the package in a checkout, and inside it once installed."""
    package = Path(__file__).parents[1]
    folder = package / "recipes" if (package / "recipes").is_dir() else package.parent / "datasets"
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def find_recipe(name: str | Path, folder: Path = Path()) -> Path:
    """A built-in recipe by its name, or else a file relative to `folder`."""
    built_in = built_in_recipes()
    if isinstance(name, str) and name in built_in:
        return built_in[name]
    path = folder / Path(name).expanduser()
    if not path.is_file():
        known = [*built_in, *(str(Path(name).parent / near.name) for near in path.parent.glob("*.toml"))]
        raise RecipeError(f"{path} is neither a built-in recipe nor a file. {suggest(str(name), known)}")
    return path


@cache
def library_materials() -> dict[str, dict[str, Any]]:
    """The surfaces that any recipe may name, as a recipe would define them."""
    library = tomllib.loads(Path(__file__).with_name("surfaces.toml").read_text(encoding="utf-8"))
    return {name: surface | library["wall"] for name, surface in library["surfaces"].items()}

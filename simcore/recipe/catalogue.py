"""Where the built-in recipes are."""

from pathlib import Path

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

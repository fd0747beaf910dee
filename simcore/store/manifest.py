"""manifest.json: what a dataset is, and which shards make it up."""

import hashlib
import json
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from simcore.errors import DatasetError
from simcore.store.layout import FORMAT_VERSION, Layout, Spec

MANIFEST = "manifest.json"
PARTIAL = ".partial"  # the suffix of a file until it is whole


@dataclass(frozen=True)
class Shard:
    """Its size, checksum and counts are known once the shard is written."""

    file: str
    first_episode: int
    episodes: int
    bytes: int | None = None
    sha256: str | None = None
    saturated: int | None = None  # measurements
    unseen: int | None = None  # objects that some view never sees
    empty: int | None = None  # places

    @property
    def numbers(self) -> range:
        return range(self.first_episode, self.first_episode + self.episodes)


@dataclass(frozen=True)
class Manifest:
    complete: bool
    simulation_version: int
    device: str
    tiles: dict[str, int]
    libraries: dict[str, str]
    classes: list[str]
    recipe: dict[str, Any]
    layout: Layout
    shards: list[Shard]

    @cached_property
    def identity(self) -> str:
        """A digest of the recipe without `episodes`. Each shard carries it."""
        recipe = {key: value for key, value in self.recipe.items() if key != "episodes"}
        return hashlib.sha256(json.dumps(recipe).encode()).hexdigest()

    @property
    def objects(self) -> int:
        return self.recipe["episodes"] * self.layout.sizes["object"] - sum(shard.empty or 0 for shard in self.shards)

    @property
    def meshes(self) -> list[str]:
        """The copies in the dataset's folder. Each is named by its checksum, so they are part of its identity."""
        return list(dict.fromkeys(shape["file"] for shape in _mesh_shapes(self.recipe)))

    def recipe_in(self, folder: Path) -> dict[str, Any]:
        """The recipe with the paths of those copies."""
        return with_files(self.recipe, lambda name: str(folder.absolute() / name))

    @property
    def imaged_episodes(self) -> int:
        """How many episodes, from the first on, have their whole frames stored."""
        wanted = self.recipe["output"]["full_frames"]
        return self.recipe["episodes"] if wanted == "all" else min(wanted, self.recipe["episodes"])

    def imaged_in(self, shard: Shard) -> range:
        return range(shard.first_episode, min(shard.numbers.stop, self.imaged_episodes))


def _mesh_shapes(recipe: dict[str, Any]) -> list[dict[str, Any]]:
    return [item["shape"] for item in recipe["objects"].values() if "file" in item["shape"]]


def with_files(recipe: dict[str, Any], rename: Callable[[str], str]) -> dict[str, Any]:
    changed = deepcopy(recipe)
    for shape in _mesh_shapes(changed):
        shape["file"] = rename(shape["file"])
    return changed


def copy_name(file: str | Path) -> str:
    """What a dataset calls its copy of a mesh."""
    return f"mesh-{checksum(Path(file))[:32]}{Path(file).suffix.lower()}"


def si_value(quantity: str) -> float:
    """A manifest's recipe has each quantity as a number and its SI unit."""
    return float(quantity.split()[0])


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        cause = (
            f"it has no {MANIFEST}" if folder.is_dir() else "it is a file" if folder.exists() else "it does not exist"
        )
        raise DatasetError(f"{folder} is not a dataset: {cause}. Name a folder that `simcore generate` wrote.")
    try:
        fields = json.loads(path.read_bytes())
        if fields.pop("format") != "simcore":
            raise KeyError("format")
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise DatasetError(f"{folder} has format version {version}, which is newer than this simcore. Upgrade it.")
        layout = fields.pop("layout")
        arrays = {name: Spec(tuple(spec.pop("dimensions")), **spec) for name, spec in layout.pop("arrays").items()}
        shards = [Shard(**shard) for shard in fields.pop("shards")]
        return Manifest(layout=Layout(arrays, **layout), shards=shards, **fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DatasetError(f"{path} is damaged, or is not a simcore manifest. Use another folder.") from None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    fields = {"format": "simcore", "format_version": FORMAT_VERSION, **asdict(manifest)}
    fields["layout"]["arrays"] = {name: spec._asdict() for name, spec in manifest.layout.arrays.items()}
    partial = folder / (MANIFEST + PARTIAL)
    partial.write_text(json.dumps(fields, indent=1) + "\n", encoding="utf-8")
    commit(partial, folder / MANIFEST)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def commit(partial: Path, final: Path) -> None:
    """Give a whole file its final name, once its contents would survive a power cut."""
    flush(partial)
    partial.replace(final)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())

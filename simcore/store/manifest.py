"""manifest.json: what a dataset is, and which shards make it up."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from simcore.errors import DatasetError, ManifestError
from simcore.store.layout import FORMAT_VERSION, Layout, Spec

MANIFEST = "manifest.json"
PARTIAL = ".partial"  # the suffix of a file until it is whole
COUNTS = ("saturated", "blended", "unseen", "empty")  # the fields of a Shard that its file has as attributes


@dataclass(frozen=True)
class Shard:
    """Its size, checksum and counts are known once the shard is written."""

    file: str
    first_episode: int
    episodes: int
    bytes: int | None = None
    sha256: str | None = None
    saturated: int | None = None  # measurements
    blended: int | None = None  # measurements; simulation version 2 has no such flag
    unseen: int | None = None  # objects that some view never sees
    empty: int | None = None  # places
    libraries: dict[str, str] | None = field(default=None, compare=False)  # the versions that made it

    @property
    def numbers(self) -> range:
        return range(self.first_episode, self.first_episode + self.episodes)


def shard_name(number: int) -> str:
    return f"shard-{number:05}.h5"


@dataclass(frozen=True)
class Manifest:
    complete: bool
    simulation_version: int
    device: str
    tiles: dict[str, int]
    libraries: dict[str, str]  # the versions that began the dataset
    classes: list[str]
    recipe: dict[str, Any]
    layout: Layout
    shards: list[Shard]

    @cached_property
    def identity(self) -> str:
        """A digest of the recipe without `episodes`."""
        recipe = {key: value for key, value in self.recipe.items() if key != "episodes"}
        return hashlib.sha256(json.dumps(recipe).encode()).hexdigest()

    @cached_property
    def signature(self) -> str:
        """A digest of the identity and of what gives a shard's numbers their meaning. Each shard carries it."""
        arrays = {name: (spec.dimensions, spec.dtype) for name, spec in self.layout.arrays.items()}
        meaning = self.identity, self.classes, self.layout.bands, self.layout.sizes, arrays
        return hashlib.sha256(json.dumps(meaning, sort_keys=True).encode()).hexdigest()

    def owns(self, digest: str) -> bool:
        """Whether a shard with this `identity` attribute is one of the dataset's. simcore 0.1 wrote the identity."""
        return digest in (self.signature, self.identity)

    @property
    def lists_every_episode(self) -> bool:
        """Whether the shards follow each other from the first episode to the last, with checksums once complete."""
        stop = 0
        for number, shard in enumerate(self.shards):
            if (shard.file, shard.first_episode) != (shard_name(number), stop) or (self.complete and not shard.sha256):
                return False
            stop += shard.episodes
        return stop == self.recipe["episodes"]

    @property
    def follows_recipe(self) -> bool:
        """Whether the classes and bands are the recipe's, in its order."""
        classes = dict.fromkeys(item.get("class") or name for name, item in self.recipe["objects"].items())
        return (self.classes, self.layout.bands) == (list(classes), list(self.recipe["sensor"]["bands"]))

    def count(self, what: str) -> int:
        """The total of one of `COUNTS` over all shards."""
        return sum(getattr(shard, what) or 0 for shard in self.shards)

    @property
    def objects(self) -> int:
        return self.recipe["episodes"] * self.layout.sizes["object"] - self.count("empty")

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


def repair_advice(folder: Path) -> str:
    return f"Run `simcore repair {folder}` to rebuild the manifest from the shards."


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if path.is_file():
        return parse_manifest(path.read_bytes(), folder)
    if any(folder.glob("shard-*.h5")):
        raise ManifestError(f"{path} is missing. {repair_advice(folder)}")
    cause = f"it has no {MANIFEST}" if folder.is_dir() else "it is a file" if folder.exists() else "it does not exist"
    raise ManifestError(f"{folder} is not a dataset: {cause}. Name a folder that `simcore generate` wrote.")


def parse_manifest(text: bytes, folder: Path) -> Manifest:
    """The manifest that `manifest_text` wrote. `folder` is named in errors."""
    try:
        fields = json.loads(text)
        if fields.pop("format") != "simcore":
            raise KeyError("format")
        if (version := fields.pop("format_version")) > FORMAT_VERSION:
            raise DatasetError(f"{folder} has format version {version}, which is newer than this simcore. Upgrade it.")
        layout = fields.pop("layout")
        arrays = {name: Spec(tuple(spec.pop("dimensions")), **spec) for name, spec in layout.pop("arrays").items()}
        shards = [Shard(**{"libraries": fields["libraries"], **shard}) for shard in fields.pop("shards")]
        manifest = Manifest(layout=Layout(arrays, **layout), shards=shards, **fields)
        # These fail if a key is lost or of the wrong type, which is better found here than in the middle of a read.
        _ = manifest.lists_every_episode, manifest.follows_recipe, manifest.imaged_episodes, manifest.meshes
        _ = manifest.layout.episode_bytes()
    except (ValueError, KeyError, TypeError, AttributeError, IndexError):
        advice = repair_advice(folder) if any(folder.glob("shard-*.h5")) else "Use another folder."
        raise ManifestError(f"{folder / MANIFEST} is damaged, or is not a simcore manifest. {advice}") from None
    return manifest


def manifest_text(manifest: Manifest, indent: int | None = 1) -> str:
    """The manifest as JSON. A shard lists its libraries only if they are not the manifest's."""
    fields = {"format": "simcore", "format_version": FORMAT_VERSION, **asdict(replace(manifest, shards=[]))}
    fields["layout"]["arrays"] = {name: spec._asdict() for name, spec in manifest.layout.arrays.items()}
    fields["shards"] = [dict(vars(shard)) for shard in manifest.shards]
    for shard in fields["shards"]:
        if shard["libraries"] in (None, manifest.libraries):
            del shard["libraries"]
    return json.dumps(fields, indent=indent)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    partial = folder / (MANIFEST + PARTIAL)
    try:
        with naming(folder / MANIFEST):
            partial.write_text(manifest_text(manifest) + "\n", encoding="utf-8")
            commit(partial, folder / MANIFEST)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Name the file that is being written in a system's error that names none, as that of a full disk does not."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = str(path)
        raise


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def commit(partial: Path, final: Path) -> None:
    """Give a whole file its final name, once its contents would survive a power cut."""
    flush(partial)
    partial.replace(final)


def flush(path: Path) -> None:
    with naming(path), path.open("rb+") as file:
        os.fsync(file.fileno())

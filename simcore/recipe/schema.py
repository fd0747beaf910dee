"""A recipe's keys with their units, limits and defaults, and the rules between them. Values are held in SI units."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PlainSerializer, model_validator

from simcore.errors import suggest
from simcore.recipe import units
from simcore.recipe.catalogue import library_materials
from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import Counted, Drawn, Fixed, Table, at_most, some_of, whole
from simcore.recipe.materials import Material
from simcore.recipe.merging import plain
from simcore.recipe.objects import SETTLED, Mesh, Object
from simcore.recipe.quantities import Share, default
from simcore.recipe.scenes import Arc, Scene
from simcore.recipe.sensors import Sensor

MAX_EPISODES = 2**31 - 1
MAX_FRAMES = 100_000
MAX_OBJECTS = 256
MAX_SCENES = 2000
# What `output.truth` picks from. "parameters" stands for all drawn values.
TRUTH = (
    *("entry", "intensity", "pixel", "visible", "mask", "bounds", "projected_area", "temperature", "sunlit"),
    *("position", "velocity", "attitude", "parameters", "electrons", "magnitude", "background"),
)

Flux = Annotated[float, Fixed(units.FLUX.within(0, 1e5))]


class Window(Table):
    start: Annotated[float, Fixed(units.TIME.within(0, 1e5))] = default("0 s")
    duration: Annotated[float, Fixed(units.TIME.within(1e-6, 1e5))]
    frame_rate: Annotated[float, Fixed(units.FREQUENCY.within(1e-5, 1e6))]

    @property
    def frames(self) -> int:
        """How many frames fall before the window's end."""
        return math.ceil(self.duration * self.frame_rate * (1 - 1e-11))

    @property
    def times(self) -> np.ndarray:
        """The time of each frame, in s since the scene's start."""
        return self.start + np.arange(self.frames) / self.frame_rate

    @property
    def end(self) -> float:
        return self.start + self.duration


class Output(Table):
    chip_size: Annotated[int | Literal["auto"], whole(0, 2304, "auto")] = "auto"
    full_frames: Annotated[int | Literal["all"], whole(0, MAX_EPISODES, "all")] = 1
    shard_episodes: Annotated[int | Literal["auto"], whole(1, 1_000_000, "auto")] = "auto"
    truth: Annotated[Literal["all"] | tuple[str, ...], some_of(*TRUTH), PlainSerializer(plain)] = "all"


class Model(Table):
    facets: Annotated[int, whole(32, 32768)] = 512


class Environment(Table):
    solar_constant: Flux = default("1361 W/m2")
    earth_infrared: Flux = default("237 W/m2")
    albedo: Share = 0.3


class Release(Table):
    speed: Annotated[Distribution | None, Drawn(units.SPEED.within(0, 1e3), None)] = None
    min_separation: Annotated[Distribution | str, Drawn(units.NUMBER.within(0), "auto")] = "auto"

    @model_validator(mode="after")
    def _can_separate(self) -> "Release":
        if self.speed is None and not (
            isinstance(self.min_separation, Distribution) and not self.min_separation.bounds[1]
        ):
            raise ValueError('needs a speed, such as "10 m/s". Only with min_separation = 0 may it be left out.')
        return self


class Recipe(Table):
    """Everything that defines a dataset. Make one with `load_recipe`."""

    description: str = ""
    seed: Annotated[int, whole(0, 2**64 - 1)] = 0
    episodes: Annotated[int, whole(1, MAX_EPISODES)]
    objects_per_episode: Annotated[Distribution | None, Counted(units.NUMBER.within(0, MAX_OBJECTS), None)] = None
    window: Window
    output: Output = default({})
    model: Model = default({})
    environment: Environment = default({})
    release: Release | None = None
    sensor: Sensor
    objects: Annotated[dict[str, Object], Field(min_length=1), at_most(MAX_OBJECTS)]
    materials: Annotated[dict[str, Material], at_most(2000)]
    scenes: Annotated[dict[str, Scene], Field(min_length=1), at_most(MAX_SCENES)]

    @property
    def object_classes(self) -> list[str]:
        """The class of each of `objects`."""
        return [item.class_ or name for name, item in self.objects.items()]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(self.object_classes))

    @property
    def places(self) -> int:
        """How many objects an episode holds at most."""
        return int(self.objects_per_episode.bounds[1]) if self.objects_per_episode else len(self.objects)

    @property
    def files(self) -> list[str]:
        """The meshes that it names."""
        return list(dict.fromkeys(item.shape.file for item in self.objects.values() if isinstance(item.shape, Mesh)))

    @property
    def views(self) -> int:
        return len(next(iter(self.scenes.values())).observers)

    def material_indices(self, names: Iterable[str]) -> list[int]:
        return [list(self.materials).index(name) for name in names]

    def resolved(self) -> dict[str, Any]:
        """The recipe as JSON values in SI units, with every default. `load_recipe` reads it back unchanged."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    @model_validator(mode="after")
    def _names_exist(self) -> "Recipe":
        for name, item in self.objects.items():
            uses = [("material", one) for one in item.material] + [(f"parts.{a}", b) for a, b in item.parts.items()]
            for key, material in uses:
                if material not in self.materials:
                    hint = suggest(material, [*self.materials, *library_materials()])
                    raise ValueError(f'objects.{name}.{key} = "{material}" is not among the materials. {hint}')
                if unknown := self.materials[material].band_emissivity.keys() - self.sensor.bands.keys():
                    hint = suggest(min(unknown), self.sensor.bands)
                    raise ValueError(f"materials.{material}.band_emissivity.{min(unknown)} is not a band. {hint}")
        if not self.places:
            raise ValueError("objects_per_episode is always 0. It must be from 1 to 256, or be able to draw that.")
        track = self.sensor.track
        if track != "path" and track not in self.objects:
            hint = suggest(track, ["path", *self.objects])
            raise ValueError(f'sensor.track = "{track}" is neither "path" nor an object. {hint}')
        if track != "path" and self.objects_per_episode is not None:
            raise ValueError(
                f'sensor.track = "{track}" may be absent from an episode, since objects_per_episode is set. '
                'Track "path".'
            )
        for name, item in self.objects.items():
            if item.weight != 1 and self.objects_per_episode is None:
                raise ValueError(f"objects.{name}.weight has no effect alone. Set objects_per_episode too.")
        return self

    @model_validator(mode="after")
    def _window_fits(self) -> "Recipe":
        window = self.window
        if window.frames > MAX_FRAMES:
            raise ValueError(
                f"window.duration and window.frame_rate make {window.frames:,} frames. The limit is {MAX_FRAMES:,}."
            )
        for name, band in self.sensor.bands.items():
            if band.exposure * window.frame_rate > 1 + 1e-9:
                raise ValueError(
                    f"sensor.bands.{name}.exposure = {band.exposure:g} s is longer than the "
                    f"{1 / window.frame_rate:g} s between frames. Shorten it, or lower window.frame_rate."
                )
        for name, scene in self.scenes.items():
            if isinstance(scene.path, Arc) and window.end > (flight := scene.path.duration.bounds[0]) + 1e-9:
                raise ValueError(
                    f"window runs from {window.start:g} s to {window.end:g} s, but the flight of scenes.{name} "
                    f"spans 0 s to {flight:g} s. Lower window.start or window.duration."
                )
        return self

    @model_validator(mode="after")
    def _can_settle(self) -> "Recipe":
        arcs = [name for name, scene in self.scenes.items() if isinstance(scene.path, Arc)]
        for name, item in self.objects.items():
            key = f'objects.{name}.initial_temperature = "{SETTLED}"'
            if item.initial_temperature == SETTLED and arcs:
                raise ValueError(f"{key} needs an orbit, but scenes.{arcs[0]} is an arc. Give a temperature.")
            if item.initial_temperature == SETTLED and min(self.materials[m].emissivity for m in item.materials) < 0.01:
                raise ValueError(f"{key} needs emissivities of 0.01 or more, or it never settles. Give a temperature.")
        return self

    @model_validator(mode="after")
    def _views_agree(self) -> "Recipe":
        for name, scene in self.scenes.items():
            if len(scene.observers) != self.views:
                raise ValueError(
                    f"scenes.{name}.observers lists {len(scene.observers)}, but scenes.{next(iter(self.scenes))} "
                    f"has {self.views}. Give all scenes equally many."
                )
        return self

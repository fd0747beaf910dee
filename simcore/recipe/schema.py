"""Every key of a recipe, with its unit, limits and default. Values are held in SI units."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, field_validator, model_validator

from simcore.errors import suggest
from simcore.recipe import units
from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import PAIR, Drawn, Fixed, Instant, Names, Table, at_most, some_of, whole
from simcore.recipe.merging import plain

MAX_EPISODES = 2**31 - 1
MAX_FRAMES = 100_000
MAX_OBJECTS = 256
MAX_SCENES = 2000
MAX_BAND_RATIO = 40  # the fit of Planck's law holds up to this
# What `output.truth` picks from. "parameters" stands for all drawn values.
TRUTH = (
    *("entry", "intensity", "pixel", "visible", "projected_area", "temperature", "sunlit"),
    *("position", "velocity", "attitude", "parameters"),
)

Share = Annotated[float, Fixed(units.NUMBER.within(0, 1))]
Electrons = Annotated[float, Fixed(units.NUMBER.within(0, 1e12))]
Flux = Annotated[float, Fixed(units.FLUX.within(0, 1e5))]
OpticalLength = Annotated[float, Fixed(units.LENGTH.within(1e-7, 1e3))]
Wavelength = Annotated[float, Fixed(units.LENGTH.within(1e-7, 1e-4))]
Side = Annotated[int, whole(1, 8192)]
Size = Annotated[Distribution, Drawn(units.LENGTH.within(1e-3, 1e3))]
Angle = Annotated[Distribution, Drawn(units.ANGLE)]
HalfTurn = Annotated[Distribution, Drawn(units.ANGLE.within(0, math.pi))]
Rate = Annotated[Distribution, Drawn(units.ROTATION_RATE.within(-200 * math.pi, 200 * math.pi))]


def _default(raw: Any) -> Any:
    """A default as a recipe would write it; it is validated like any other value."""
    return raw


class Window(Table):
    start: Annotated[float, Fixed(units.TIME.within(0, 1e5))] = _default("0 s")
    duration: Annotated[float, Fixed(units.TIME.within(1e-6, 1e5))]
    frame_rate: Annotated[float, Fixed(units.FREQUENCY.within(1e-5, 1e6))]

    @property
    def frames(self) -> int:
        """How many frames fall before the window's end."""
        return math.ceil(self.duration * self.frame_rate * (1 - 1e-11))

    @property
    def end(self) -> float:
        return self.start + self.duration


class Output(Table):
    chip_size: Annotated[int, whole(0, 256)] = 9
    full_frames: Annotated[int | Literal["all"], whole(0, MAX_EPISODES, "all")] = 1
    shard_episodes: Annotated[int | Literal["auto"], whole(1, 1_000_000, "auto")] = "auto"
    truth: Annotated[Literal["all"] | tuple[str, ...], some_of(*TRUTH), PlainSerializer(plain)] = "all"


class Model(Table):
    facets: Annotated[int, whole(32, 32768)] = 512


class Environment(Table):
    solar_constant: Flux = _default("1361 W/m2")
    earth_infrared: Flux = _default("237 W/m2")
    albedo: Share = 0.3


class Release(Table):
    speed: Annotated[Distribution, Drawn(units.SPEED.within(0, 1e3))]
    min_separation: Annotated[Distribution, Drawn(units.NUMBER.within(0))] = _default(0)


class Band(Table):
    range: Annotated[tuple[Wavelength, Wavelength], PAIR]
    exposure: Annotated[float, Fixed(units.TIME.within(1e-9))]

    @field_validator("range")
    @classmethod
    def _rises(cls, edges: tuple[float, float]) -> tuple[float, float]:
        if edges[0] >= edges[1]:
            raise ValueError("is backwards or empty. Put the shorter wavelength first.")
        if edges[1] > MAX_BAND_RATIO * edges[0]:
            raise ValueError(f"is too wide. Its ends may differ by a factor of {MAX_BAND_RATIO}; split it.")
        return edges


class Sensor(Table):
    pixels: Annotated[tuple[Side, Side], PAIR] = (1024, 1024)
    focal_length: OpticalLength = _default("2 m")
    pixel_pitch: OpticalLength = _default("20 um")
    aperture: OpticalLength = _default("0.9 m")
    psf_sigma: Annotated[float, Fixed(units.NUMBER.within(0.1, 8))] = 0.5
    track: str = "path"
    efficiency: Annotated[float, Fixed(units.NUMBER.within(1e-6, 1))] = 0.4
    background: Electrons = 10000
    read_noise: Electrons = 100
    gain: Annotated[float, Fixed(units.NUMBER.within(1e-3, 1e12))] = 100
    offset: Annotated[float, Fixed(units.NUMBER.within(0, 65535))] = 1000
    bands: Annotated[dict[str, Band], Field(min_length=1), at_most(32)]


class Sphere(Table):
    kind: Literal["sphere"]
    radius: Size


class RoundShape(Table):
    kind: Literal["cone", "cylinder", "ball_base_cone"]
    radius: Size
    height: Size


class ConeCylinder(Table):
    kind: Literal["cone_cylinder"]
    radius: Size
    cone_height: Size
    cylinder_height: Size


class Precession(Table):
    kind: Literal["precession"]
    cone_rate: Rate
    spin_rate: Rate
    half_angle: HalfTurn


class Tumbling(Table):
    kind: Literal["tumbling"]
    rate: Rate


class Object(Table):
    class_: Annotated[str | None, Field(alias="class", min_length=1)] = None
    weight: Annotated[float, Fixed(units.NUMBER.above(0, 1e12))] = 1
    shape: Annotated[Sphere | RoundShape | ConeCylinder, Field(discriminator="kind")]
    material: Names
    wall: Annotated[Distribution, Drawn(units.LENGTH.within(1e-6, 1))]
    initial_temperature: Annotated[Distribution, Drawn(units.TEMPERATURE.within(1, 4000))]
    internal_power: Annotated[Distribution, Drawn(units.POWER.within(0, 1e9))] = _default("0 W")
    motion: Annotated[Precession | Tumbling, Field(discriminator="kind")]


class Material(Table):
    solar_absorptance: Share
    emissivity: Share
    density: Annotated[float, Fixed(units.DENSITY.within(1, 1e5))]
    specific_heat: Annotated[float, Fixed(units.SPECIFIC_HEAT.within(1, 1e5))]
    conductivity: Annotated[float, Fixed(units.CONDUCTIVITY.within(0, 1e5))]


class Place(Table):
    latitude: Annotated[Distribution, Drawn(units.ANGLE.within(-math.pi / 2, math.pi / 2))]
    longitude: Angle


class Arc(Table):
    kind: Literal["arc"]
    origin: Place
    destination: Place
    duration: Annotated[Distribution, Drawn(units.TIME.within(1, 1e5))]


class Elements(Table):
    kind: Literal["elements"]
    semi_major_axis: Annotated[Distribution, Drawn(units.LENGTH.above(0, 5e8))]
    eccentricity: Annotated[Distribution, Drawn(units.NUMBER.within(0, 0.99))] = _default(0)
    inclination: HalfTurn
    raan: Angle
    argument_of_perigee: Angle = _default("0 deg")
    true_anomaly: Angle


class Scene(Table):
    start: Instant
    path: Annotated[Arc | Elements, Field(discriminator="kind")]
    observers: Annotated[tuple[Elements, ...], Field(min_length=1), at_most(32)]


class Recipe(Table):
    """Everything that defines a dataset. Make one with `load_recipe`."""

    description: str = ""
    seed: Annotated[int, whole(0, 2**64 - 1)] = 0
    episodes: Annotated[int, whole(1, MAX_EPISODES)]
    objects_per_episode: Annotated[int, whole(1, MAX_OBJECTS)] | None = None
    window: Window
    output: Output = _default({})
    model: Model = _default({})
    environment: Environment = _default({})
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
        """How many objects an episode holds."""
        return self.objects_per_episode or len(self.objects)

    @property
    def views(self) -> int:
        return len(next(iter(self.scenes.values())).observers)

    def material_indices(self, name: str) -> list[int]:
        """Those of `materials` that an object can draw."""
        return [list(self.materials).index(material) for material in self.objects[name].material]

    def resolved(self) -> dict[str, Any]:
        """The recipe as JSON values in SI units, with every default. `load_recipe` reads it back unchanged."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)

    @model_validator(mode="after")
    def _names_exist(self) -> "Recipe":
        for name, item in self.objects.items():
            for material in item.material:
                if material not in self.materials:
                    hint = suggest(material, self.materials)
                    raise ValueError(f'objects.{name}.material = "{material}" is not among the materials. {hint}')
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
    def _views_agree(self) -> "Recipe":
        for name, scene in self.scenes.items():
            if len(scene.observers) != self.views:
                raise ValueError(
                    f"scenes.{name}.observers lists {len(scene.observers)}, but scenes.{next(iter(self.scenes))} "
                    f"has {self.views}. Give all scenes equally many."
                )
        return self

"""What is drawn for a batch of episodes: their scenes, their objects, and every number of those."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcore.recipe.distributions import Distribution
from simcore.recipe.fields import Table
from simcore.recipe.schema import Recipe
from simcore.store.layout import Spec, parameter_name, parameter_spec
from simcore.threefry import named_key, threefry

# Angles that are always uniformly random, and so have no key in a recipe.
_PHASES = ["motion.cone_phase", "motion.spin_phase"]
_CONE_AXIS = ["motion.axis_azimuth", "motion.axis_elevation"]
_RATE_ELEVATION = "motion.rate_elevation"  # of a torque-free body's first angular velocity, in its own axes
MAX_ATTEMPTS = 100
EMPTY = -1
_RELEASE_DIRECTION = ["release.azimuth", "release.elevation"]


class Group(NamedTuple):
    """The episodes of one scene, or the objects of one of the recipe's `objects`."""

    places: np.ndarray  # indices into the batch's episodes, or into its flattened [episode, object]
    values: dict[str, np.ndarray]  # by key below the scene or the object


@dataclass(frozen=True)
class Cast:
    """Each draw is addressed by the seed, its key, its episode and its object, so it disturbs no other."""

    recipe: Recipe
    episodes: np.ndarray

    def shares(self, key: str, episode: np.ndarray, who: np.ndarray | int = 0) -> np.ndarray:
        """Uniform numbers in (0, 1)."""
        high, low = threefry(named_key(self.recipe.seed, key), episode.astype(np.uint32), np.asarray(who, np.uint32))
        return (high * 2.0**20 + (low >> 12) + 0.5) * 2.0**-52

    def draw(self, key: str, number: Distribution, episode: np.ndarray, who: np.ndarray | int = 0) -> np.ndarray:
        if not number.is_drawn:
            return np.full(np.broadcast(episode, who).shape, number.values[0])
        return number.quantile(self.shares(key, episode, who))

    def jitter(self, episodes: np.ndarray) -> np.ndarray:
        """Standard normal numbers as [axis, episode, view, frame]."""
        from scipy.special import ndtri  # slow to import

        who = np.arange(self.recipe.views)[:, None] << 20 | np.arange(self.recipe.window.frames)
        return ndtri([self.shares(f"sensor.jitter.{axis}", episodes[:, None, None], who) for axis in range(2)])

    def direction(self, key: str, index: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """Azimuth and elevation, uniform on the sphere, for some of the objects."""
        episode, who = self.episode_of[index], self.identity[index]
        azimuth, height = (self.shares(f"{key}.{part}", episode, who) for part in ("azimuth", "elevation"))
        return 2 * np.pi * azimuth, np.arcsin(2 * height - 1)

    @cached_property
    def scene(self) -> np.ndarray:
        return self.episodes % len(self.recipe.scenes)

    @cached_property
    def episode_of(self) -> np.ndarray:
        """For each object of the batch."""
        return np.repeat(self.episodes, self.recipe.places)

    @cached_property
    def _names(self) -> np.ndarray:
        return np.concatenate([named_key(0, name)[0] for name in self.recipe.objects])

    @cached_property
    def entry(self) -> np.ndarray:
        """Which of the recipe's objects each place holds, as [episode, object]. EMPTY places come last."""
        if (number := self.recipe.objects_per_episode) is None:
            return np.argsort(self.shares("order", self.episodes[:, None], self._names), axis=1)
        weights = np.cumsum([item.weight for item in self.recipe.objects.values()])
        shares = self.shares("weight", self.episodes[:, None], np.arange(self.recipe.places))
        if number.kind == "uniform":
            number = Distribution("choice", tuple(range(int(number.values[0]), int(number.values[1]) + 1)))
        is_held = np.arange(self.recipe.places) < self.draw("objects_per_episode", number, self.episodes)[:, None]
        return np.where(is_held, np.searchsorted(weights, shares * weights[-1]), EMPTY)

    @cached_property
    def identity(self) -> np.ndarray:
        """What addresses each object's draws: its name where that is unique, so other objects may come and go."""
        if self.recipe.objects_per_episode is None:
            return self._names[self.entry].ravel()
        return np.tile(np.arange(self.recipe.places), len(self.episodes))

    @cached_property
    def scenes(self) -> list[Group]:
        groups = []
        for number, (name, scene) in enumerate(self.recipe.scenes.items()):
            index = np.flatnonzero(self.scene == number)
            groups.append(Group(index, self._draw_table(f"scenes.{name}", scene, self.episodes[index])))
        return groups

    @cached_property
    def objects(self) -> list[Group]:
        groups = []
        for number, (name, item) in enumerate(self.recipe.objects.items()):
            index = np.flatnonzero(self.entry == number)
            address = self.episode_of[index], self.identity[index]
            values = self._draw_table(f"objects.{name}", item, *address)
            values["material"] = self.draw(f"objects.{name}.material", _material_choice(self.recipe, name), *address)
            groups.append(Group(index, values))
        return groups

    @cached_property
    def angles(self) -> dict[str, np.ndarray]:
        """Each object's cone axis and phases."""
        angles = {key: 2 * np.pi * self.shares(key, self.episode_of, self.identity) for key in _PHASES}
        if _tumbles_freely(self.recipe):
            angles[_RATE_ELEVATION] = self.direction("motion.rate")[1]
        return angles | dict(zip(_CONE_AXIS, self.direction("motion.axis"), strict=True))

    @cached_property
    def release(self) -> dict[str, np.ndarray]:
        """Each object's speed, and each episode's least separation if the recipe states one."""
        release = self.recipe.release
        if release is None or release.speed is None:
            return {}
        drawn = {"release.speed": self.draw("release.speed", release.speed, self.episode_of, self.identity)}
        if isinstance(release.min_separation, Distribution):
            drawn["release.min_separation"] = self.draw("release.min_separation", release.min_separation, self.episodes)
        return drawn

    def _draw_table(
        self, key: str, table: Table, episode: np.ndarray, who: np.ndarray | int = 0
    ) -> dict[str, np.ndarray]:
        return {name: self.draw(f"{key}.{name}", number, episode, who) for name, number, _ in table.numbers()}

    def record(self, release_direction: np.ndarray, out: dict[str, np.ndarray]) -> None:
        """Fill in the arrays that `parameter_specs` lists."""
        for key, values, index, per_episode in self._drawn(release_direction):
            if (array := out.get(parameter_name(key, per_episode))) is not None:
                array[...] = np.nan
                array.reshape(-1)[index] = values

    def _drawn(self, release_direction: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray | slice, bool]]:
        for table, groups in (("objects", self.objects), ("scenes", self.scenes)):
            for name, group in zip(getattr(self.recipe, table), groups, strict=True):
                for key, values in group.values.items():
                    yield f"{table}.{name}.{key}", values, group.places, table == "scenes"
        for key, values in (
            self.angles | self.release | dict(zip(_RELEASE_DIRECTION, release_direction, strict=True))
        ).items():
            yield key, values, slice(None), key == "release.min_separation"


def _tumbles_freely(recipe: Recipe) -> bool:
    return any(item.motion.kind == "torque_free" for item in recipe.objects.values())


def _material_choice(recipe: Recipe, name: str) -> Distribution:
    """Of indices into the recipe's materials."""
    indices = tuple(map(float, recipe.material_indices(recipe.objects[name].material)))
    return Distribution("choice" if len(indices) > 1 else "constant", indices)


def parameter_specs(recipe: Recipe) -> dict[str, Spec]:
    """An array for every value that is drawn."""
    numbers = [(*number, False) for name, item in recipe.objects.items() for number in item.numbers(f"objects.{name}.")]
    numbers += [(f"objects.{name}.material", _material_choice(recipe, name), "", False) for name in recipe.objects]
    numbers += [(*number, True) for name, scene in recipe.scenes.items() for number in scene.numbers(f"scenes.{name}.")]
    angles = _PHASES + _CONE_AXIS + [_RATE_ELEVATION] * _tumbles_freely(recipe)
    if recipe.release is not None and recipe.release.speed is not None:
        numbers += [(*number, number[0] == "release.min_separation") for number in recipe.release.numbers("release.")]
        angles += _RELEASE_DIRECTION
    drawn = [(key, unit, per_episode) for key, number, unit, per_episode in numbers if number.is_drawn]
    drawn += [(key, "rad", False) for key in angles]
    return {parameter_name(key, per_episode): parameter_spec(unit, per_episode) for key, unit, per_episode in drawn}

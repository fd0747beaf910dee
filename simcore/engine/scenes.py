"""A scene's Sun, path and observers at the knots of a trajectory, and the refusal of those that cannot fly."""

from datetime import timedelta
from functools import cached_property

import numpy as np

from simcore.arrays import Vector
from simcore.errors import RecipeError
from simcore.recipe.schema import Arc, Elements, Scene, Window
from simcore.space.earth import altitude
from simcore.space.ephemeris import FIRST_DATE, LAST_DATE, Epoch
from simcore.space.kepler import lambert, propagate, state_from_elements
from simcore.space.trajectory import knot_times


class Stage:
    """One scene of a recipe, ready to fly."""

    def __init__(self, name: str, scene: Scene, window: Window) -> None:
        self._key, self._scene, self._end = f"scenes.{name}", scene, window.end
        if not FIRST_DATE <= scene.start <= LAST_DATE - timedelta(seconds=window.end):
            raise RecipeError(
                f"{self._key}.start = {scene.start.isoformat()} puts the flight outside the ephemeris, "
                f"which spans {FIRST_DATE.date()} to {(LAST_DATE - timedelta(days=1)).date()}."
            )
        self.epoch = Epoch(scene.start)
        self.sun = self.epoch.sun(knot_times(window.end))
        self._is_drawn = any(number.is_drawn for _, number, _ in scene.numbers())

    def knots(self, values: dict[str, np.ndarray]) -> np.ndarray:
        """The path and then each observer as [knot, 6, body, episode]; one episode stands for all if none differs."""
        return self._fly(values) if self._is_drawn else self._constant_knots

    @cached_property
    def _constant_knots(self) -> np.ndarray:
        return self._fly({key: np.array(number.values) for key, number, _ in self._scene.numbers()})

    def _fly(self, values: dict[str, np.ndarray]) -> np.ndarray:
        flights = {"path": self._scene.path} | {f"observers.{n}": item for n, item in enumerate(self._scene.observers)}
        times = np.append(knot_times(self._end), self._end)
        knots = np.stack([propagate(self._state(key, flight, values), times) for key, flight in flights.items()], 2)

        positions = knots[times <= self._end, :3].swapaxes(0, 1)
        heights = altitude(Vector(*positions), Vector(*self.epoch.pole))
        for body, (key, flight) in enumerate(flights.items()):
            if (depth := -heights[:, body].min()) > 1:
                remedy = (
                    "Lengthen its duration" if isinstance(flight, Arc) else "semi_major_axis is from the Earth's centre"
                )
                raise RecipeError(
                    f"{self._key}.{key} runs {depth / 1e3:,.1f} km below the Earth's surface before the window ends. "
                    f"{remedy}."
                )
            if body and np.linalg.norm(positions[:, :, body] - positions[:, :, 0], axis=0).min() < 1:
                raise RecipeError(f"{self._key}.{key} meets the path, so it has no direction to look in. Move it.")
        return knots[:-1]

    def _state(self, key: str, flight: Arc | Elements, values: dict[str, np.ndarray]) -> np.ndarray:
        own = {name: values[f"{key}.{name}"] for name, _, _ in flight.numbers()}
        if isinstance(flight, Elements):
            return state_from_elements(**own)
        origin = self.epoch.ground(own["origin.latitude"], own["origin.longitude"], 0)
        destination = self.epoch.ground(own["destination.latitude"], own["destination.longitude"], own["duration"])
        state = lambert(origin, destination, own["duration"])
        if np.isnan(state).any():
            raise RecipeError(
                f"{self._key}.{key} has no coasting arc below escape speed. "
                "Lengthen its duration, or bring its origin and destination closer."
            )
        return state

"""A scene's Sun, path and observers at the knots of a trajectory, and the refusal of those that cannot fly."""

import warnings
from datetime import datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simcore.arrays import Vector
from simcore.engine.cast import MAX_ATTEMPTS, Cast, Group
from simcore.errors import DatasetWarning, RecipeError
from simcore.geodesy import EARTH_EQUATORIAL_RADIUS
from simcore.recipe.objects import SETTLED
from simcore.recipe.scenes import Arc, Elements, MeanElements, Orbit, Relative, Scene, State
from simcore.recipe.schema import Recipe, Window
from simcore.recipe.units import instant_of
from simcore.space.earth import altitude, is_hidden
from simcore.space.ephemeris import FIRST_DATE, LAST_DATE, Epoch
from simcore.space.kepler import companion, inverse_axis, lambert, least_radius, propagate, state_from_elements
from simcore.space.satellites import FlightError, Satellite
from simcore.space.trajectory import closest_approach, knot_times

Values = dict[str, np.ndarray]
_REMEDIES = {
    "arc": "Lengthen its duration",
    "elements": "semi_major_axis is from the Earth's centre",
    "state": "Its position is from the Earth's centre",
    "tle": "Use elements of that date",
    "omm": "Use elements of that date",
    "relative": "Raise its elevation, or lower its range",
}


class Flown(NamedTuple):
    """Episodes of a scene, on the last axis. One stands for all if none differs."""

    bodies: np.ndarray  # [knot, 6, body, episode]: the path, and then each observer
    sun: np.ndarray  # [knot, 6, episode]
    pole: np.ndarray
    start_time: np.ndarray


class Stage:
    """One scene of a recipe, ready to fly. With `whole_orbit`, its path must also clear the ground before the start.

    A `lenient` one flies element sets of any age and type, without a warning.
    """

    def __init__(
        self, name: str, scene: Scene, window: Window, whole_orbit: bool = False, lenient: bool = False
    ) -> None:
        self._key, self._scene, self._window, self._whole_orbit = f"scenes.{name}", scene, window, whole_orbit
        self._flights = {"path": scene.path} | {f"observers.{n}": item for n, item in enumerate(scene.observers)}
        self._times = np.append(knot_times(window.end), [window.start, window.end])
        self._is_drawn = any(number.is_drawn for _, number, _ in scene.numbers())
        for start in [scene.start] if isinstance(scene.start, datetime) else map(instant_of, scene.start.bounds):
            if not FIRST_DATE <= start <= LAST_DATE - timedelta(seconds=window.end):
                raise RecipeError(
                    f"{self._key}.start = {start.isoformat()} puts the flight outside the ephemeris, "
                    f"which spans {FIRST_DATE.date()} to {(LAST_DATE - timedelta(days=1)).date()}."
                )
        self.epoch = Epoch(start)  # the only one, unless the start is drawn
        self.sun = self.epoch.sun(knot_times(window.end))
        self.least_range = 0.0  # m; an episode is drawn again if an observer's drawn orbit comes nearer to the path
        self._tracks: dict[str, np.ndarray] = {}
        self._satellites = {
            key: Satellite(flight) for key, flight in self._flights.items() if isinstance(flight, MeanElements)
        }
        for key in () if lenient else self._satellites:
            self._check_elements(key)

    @property
    def is_perturbed(self) -> bool:
        """Whether the path follows SGP4, and not a two-body orbit."""
        return "path" in self._satellites

    def knots(self) -> np.ndarray:
        """Those of a scene in which nothing is drawn."""
        return self._constant.bodies

    def fly(self, cast: Cast, group: Group) -> Flown:
        """Redraw the numbers of any episode that breaks a rule; `group.values` then holds those that were flown."""
        if not self._is_drawn:
            return self._constant
        values, episodes = group.values, cast.episodes[group.places]
        epochs, failing = np.full(len(episodes), self.epoch), np.arange(len(episodes))
        knots = np.empty((len(self._times), 6, len(self._flights), len(episodes)))
        # Only flights that are tied to the calendar gain from another start, and a start takes long to set up.
        is_dated = any(isinstance(flight, Arc | MeanElements) for flight in self._flights.values())
        for attempt in range(MAX_ATTEMPTS):
            for key, number, _ in self._scene.numbers() if attempt else ():
                if key != "start" or is_dated:
                    values[key][failing] = cast.draw(f"{self._key}.{key}", number, episodes[failing], attempt)
            if "start" in values and (is_dated or not attempt):
                epochs[failing] = [Epoch(instant_of(start)) for start in values["start"][failing]]
            knots[..., failing], faults = self._fly(
                {key: drawn[failing] for key, drawn in values.items()}, epochs[failing]
            )
            failing = failing[faults != ""]
            if not len(failing):
                return self._flown(knots, epochs if "start" in values else epochs[:1])
        rules, counts = np.unique(faults[faults != ""], return_counts=True)
        raise RecipeError(f"{rules[counts.argmax()]} Episode {episodes[failing[0]]} fails in all {MAX_ATTEMPTS} draws.")

    @cached_property
    def _constant(self) -> Flown:
        epochs = np.array([self.epoch])
        knots, (fault,) = self._fly(
            {key: np.array(number.values[:1]) for key, number, _ in self._scene.numbers()}, epochs
        )
        if fault:
            raise RecipeError(fault)
        return self._flown(knots, epochs)

    def _flown(self, knots: np.ndarray, epochs: np.ndarray) -> Flown:
        suns = [self.sun if epoch is self.epoch else epoch.sun(self._times[:-2]) for epoch in epochs]
        start_time = np.array([epoch.tai_nanoseconds for epoch in epochs])
        return Flown(knots[:-2], np.stack(suns, axis=-1), _poles(epochs), start_time)

    def _fly(self, values: Values, epochs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """States at `_times` as [time, 6, body, episode], and the first rule that each episode breaks, if any."""
        faults, pole = np.full(len(epochs), "", object), Vector(*_poles(epochs))
        bodies: list[np.ndarray] = []
        flown, shown = self._times <= self._window.end, self._times >= self._window.start

        def rule(is_broken: np.ndarray, message: str) -> None:
            faults[is_broken & (faults == "")] = f"{self._key}.{key} {message}."

        for key, flight in self._flights.items():
            own = {name: values[f"{key}.{name}"] for name, _, _ in flight.numbers()}
            with np.errstate(invalid="ignore", divide="ignore"):  # a flight that is not bound is NaN
                states = (
                    companion(bodies[0], **own)
                    if isinstance(flight, Relative)
                    else self._states(key, flight, own, epochs)
                )
                position = Vector(*states[flown, :3].swapaxes(0, 1))
                depth = -np.min(altitude(position, pole), axis=0)
            bodies.append(states)
            if isinstance(flight, Arc):
                remedy = "Lengthen its duration, or bring its origin and destination closer"
                rule(np.isnan(depth), f"has no coasting arc below escape speed. {remedy}")
            rule(
                np.isnan(depth),
                "is not in a closed orbit of the Earth. Its speed must be below escape, and not straight up",
            )
            below = f"{depth[0] / 1e3:,.1f} km below" if len(depth) == 1 else "below"
            rule(depth > 1, f"runs {below} the Earth's surface before the window ends. {_REMEDIES[flight.kind]}")
            path = Vector(*bodies[0][flown, :3].swapaxes(0, 1))
            if key == "path" and self._whole_orbit:
                is_low = least_radius(states[0]) < EARTH_EQUATORIAL_RADIUS
                rule(
                    is_low, 'has an orbit that meets the ground, so nothing can have "settled" on it. Raise its perigee'
                )
            if key != "path":
                is_on_path = np.min((position - path).dot(position - path), axis=0) < 0.99
                rule(is_on_path, "meets the path, so it has no direction to look in. Move it")
            if key != "path" and self._is_drawn:
                with np.errstate(invalid="ignore", divide="ignore"):
                    is_behind = np.any(is_hidden(position, path, pole)[shown[flown]], axis=0)
                rule(is_behind, "has the Earth between it and the path during the window. Bring their orbits closer")
            if key != "path" and self._is_drawn and not isinstance(flight, Relative):
                apart = (states - bodies[0])[:-2, :, None]
                is_near = closest_approach(apart, self._window.start, self._window.end)[0] < self.least_range
                rule(is_near, f"comes within {self.least_range:,.0f} m of the path, which is too near its objects")
        return np.stack(bodies, axis=2), faults

    def _states(self, key: str, flight: Orbit, own: Values, epochs: np.ndarray) -> np.ndarray:
        if isinstance(flight, MeanElements):
            return np.stack([self._track(key, epoch) for epoch in epochs], axis=-1)
        if isinstance(flight, Elements):
            return propagate(state_from_elements(**own), self._times)
        if isinstance(flight, State):
            state = np.stack(list(own.values()))
            is_bound = (inverse_axis(state) > 0) & (least_radius(state) > 1)
            return propagate(np.where(is_bound, state, np.nan), self._times)
        ends = np.empty((2, 3, len(epochs)))
        for epoch in dict.fromkeys(epochs):
            at = {name: numbers[epochs == epoch] for name, numbers in own.items()}
            ends[0][:, epochs == epoch] = epoch.ground(at["origin.latitude"], at["origin.longitude"], 0)
            ends[1][:, epochs == epoch] = epoch.ground(
                at["destination.latitude"], at["destination.longitude"], at["duration"]
            )
        return propagate(lambert(ends[0], ends[1], own["duration"]), self._times)

    def _track(self, key: str, epoch: Epoch) -> np.ndarray:
        if epoch is self.epoch and key in self._tracks:
            return self._tracks[key]
        try:
            states = self._satellites[key].states(epoch, self._times)
        except FlightError as error:
            raise RecipeError(f"{self._key}.{key} {error}") from None
        return self._tracks.setdefault(key, states) if epoch is self.epoch else states

    def _check_elements(self, key: str) -> None:
        """Refuse sets of the wrong type or too far from any start, and warn of those that are weeks away."""
        try:
            doubt = self._satellites[key].check(self._scene.start, self._window.end)
        except FlightError as error:
            raise RecipeError(f"{self._key}.{key} {error}") from None
        if doubt:
            self._track(key, self.epoch)  # a set that has decayed is refused, and needs no warning
            warnings.warn(f"{self._key}.{key} {doubt}", DatasetWarning, stacklevel=2)


def _poles(epochs: np.ndarray) -> np.ndarray:
    return np.stack([epoch.pole for epoch in epochs], axis=-1)


def stages_of(recipe: Recipe, lenient: bool = False) -> list[Stage]:
    """`lenient` is for a stored dataset, whose element sets were flown whatever their age and type."""
    settles = any(item.initial_temperature == SETTLED for item in recipe.objects.values())
    return [Stage(name, scene, recipe.window, settles, lenient) for name, scene in recipe.scenes.items()]

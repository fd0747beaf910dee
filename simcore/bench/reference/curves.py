"""One object's light curve."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.spatial.transform import Rotation

from simcore.bench.reference import sky
from simcore.bench.reference.light import SurfaceInBand
from simcore.bench.reference.mesh import revolve
from simcore.constants import ASTRONOMICAL_UNIT, STEFAN_BOLTZMANN
from simcore.recipe.schema import Recipe
from simcore.space.ephemeris import Epoch

_SKY_INTERVAL = 0.5  # s for which the Earth's light is held; the eclipse is sampled five times as often
_SLIGHT_CONDUCTION = 0.02  # of a facet's difference from its neighbours, in one step
_EXPOSURE_ANGLE = 0.02  # rad that a body turns between two samples of an exposure


class Curve(NamedTuple):
    intensity: np.ndarray  # [view, band, frame]
    photons: np.ndarray  # the same in photons a second and sr
    projected_area: np.ndarray  # [view, frame]
    temperature: np.ndarray
    sunlit: np.ndarray
    position: np.ndarray  # [frame, 3]
    attitude: Rotation


class Errors(NamedTuple):
    intensity: float  # the RMS of each frame's relative error, in the worst view and band
    overall: float  # the RMS error over the RMS intensity, in which the deep minima of a curve count for little
    temperature: float  # K, at the worst frame


def compare(intensity: np.ndarray, temperature: np.ndarray, reference: Curve) -> Errors:
    relative = np.sqrt(np.mean((intensity / reference.intensity - 1) ** 2, axis=-1))
    overall = np.linalg.norm(intensity - reference.intensity, axis=-1) / np.linalg.norm(reference.intensity, axis=-1)
    return Errors(float(relative.max()), float(overall.max()), float(np.abs(temperature - reference.temperature).max()))


def drawn_values(recipe: Recipe, episode: Mapping[str, np.ndarray], place: int) -> dict[str, float]:
    """Every number of one object, by its key below the object."""
    name, item = list(recipe.objects.items())[episode["truth/entry"][place]]
    values = {key: number.values[0] for key, number, _ in item.numbers()}
    values["material"] = list(recipe.materials).index(item.material[0])
    for array, drawn in episode.items():
        if array.startswith((f"truth/parameters/objects.{name}.", "truth/parameters/motion.")):
            values[array.removeprefix("truth/parameters/").removeprefix(f"objects.{name}.")] = drawn[place]
    return values


def rotation(values: Mapping[str, float], times: np.ndarray) -> Rotation:
    """Eqs. 1–6."""
    names = ("axis_azimuth", "axis_elevation", "cone_phase", "spin_phase")
    azimuth, elevation, cone_phase, spin_phase = (values[f"motion.{name}"] for name in names)
    cone_frame = Rotation.from_euler("ZY", [azimuth, np.pi / 2 - elevation])
    euler = cone_frame * Rotation.from_euler(
        "ZYZ", [cone_phase, values.get("motion.half_angle", np.pi / 2), spin_phase]
    )
    cone_rate = values["motion.rate"] if "motion.rate" in values else values["motion.cone_rate"]
    coning = Rotation.from_rotvec(np.outer(cone_rate * times, cone_frame.apply([0, 0, 1])))
    return coning * euler * Rotation.from_rotvec(np.outer(values.get("motion.spin_rate", 0) * times, [0, 0, 1]))


def light_curve(
    recipe: Recipe, episode: Mapping[str, np.ndarray], place: int, grid: tuple[int, int], step: float
) -> Curve:
    """Simulate an object again from one episode's drawn values, first state and observers' positions.

    `grid` counts rings and segments. Steps are at most `step` long and end on every frame.
    Conduction is implicit unless it is slight; the loads are taken at mid-step.
    """
    values, frames = drawn_values(recipe, episode, place), episode["time"]
    kind = list(recipe.objects.values())[episode["truth/entry"][place]].shape.kind
    mesh = revolve(kind, {key.removeprefix("shape."): value for key, value in values.items()}, values["wall"], *grid)
    material, environment = list(recipe.materials.values())[int(values["material"])], recipe.environment
    capacity = material.density * material.specific_heat * mesh.volume

    scene = list(recipe.scenes)[episode["scene"]]
    start = recipe.scenes[scene].start
    if not isinstance(start, datetime):
        start = datetime.fromtimestamp(float(episode[f"truth/episode_parameters/scenes.{scene}.start"]), UTC)
    epoch = Epoch(start)
    state = np.concatenate([episode["truth/position"][place, 0], episode["truth/velocity"][place, 0]])
    flight = sky.coast(sky.coast(state, frames[0], -1)(0), 0, frames[-1] + 1)
    instants = np.arange(0, frames[-1] + 1, _SKY_INTERVAL / 5)
    positions, suns = flight(instants)[:3].T, epoch.sun(instants)[:, :3]
    shares = np.array([sky.sunlit(position, sun, epoch.pole) for position, sun in zip(positions, suns, strict=True)])
    to_sun = sky.unit(suns - positions)
    solar_flux = environment.solar_constant * (ASTRONOMICAL_UNIT / np.linalg.norm(suns - positions, axis=1).mean()) ** 2

    @lru_cache(maxsize=2)
    def earth_light(time: float) -> sky.EarthLight:
        return sky.EarthLight(flight(time)[:3], suns[np.searchsorted(instants, time)], epoch.pole)

    def irradiances(time: float, normals: np.ndarray, earth: sky.EarthLight) -> tuple[np.ndarray, np.ndarray]:
        """Sunlight, direct and by way of the Earth, and the Earth's infrared (Eqs. 7–9)."""
        infrared, albedo = earth.on(normals)
        direct = np.interp(time, instants, shares) * np.maximum(to_sun[np.searchsorted(instants, time)] @ normals, 0)
        return solar_flux * (direct + environment.albedo * albedo), environment.earth_infrared * infrared

    @lru_cache(maxsize=2)
    def solver(length: float) -> Callable[[np.ndarray], np.ndarray]:
        """The inverse of capacity / length − conduction. Where conduction is slight, its first order is enough."""
        conduction, rate = material.conductivity * mesh.laplacian, capacity / length
        if np.max(-conduction.diagonal() / rate) < _SLIGHT_CONDUCTION:
            return (sparse.diags_array(1 / rate) + conduction / rate / rate[:, None]).tocsr().dot
        matrix = sparse.diags_array(rate).tocsc() - conduction
        return splu(matrix, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True}).solve

    def warm(temperature: np.ndarray, start: float, stop: float) -> np.ndarray:
        """Eq. 10."""
        count = int(np.ceil((stop - start) / step))
        length = round((stop - start) / count, 12)
        solve = solver(length)
        middles = start + (np.arange(count) + 0.5) * length
        for time, turn in zip(middles, rotation(values, middles).as_matrix(), strict=True):
            earth = earth_light((time // _SKY_INTERVAL + 0.5) * _SKY_INTERVAL)
            sunlight, infrared = irradiances(time, turn @ mesh.normal.T, earth)
            flux = material.solar_absorptance * sunlight + values["internal_power"] / mesh.area.sum()
            flux += material.emissivity * (infrared - STEFAN_BOLTZMANN * (temperature**2) ** 2)
            temperature = solve(capacity / length * temperature + flux * mesh.area)
        return temperature

    surfaces = {name: SurfaceInBand(recipe, material, name) for name in recipe.sensor.bands}
    rate = sum(abs(values.get(f"motion.{name}", 0)) for name in ("rate", "cone_rate", "spin_rate"))

    def exposed(name: str, time: float, sights: np.ndarray, temperature: np.ndarray) -> np.ndarray:
        """Eq. 16 as [view, energy and photons], averaged over the band's exposure while the body turns."""
        exposure, surface = recipe.sensor.bands[name].exposure, surfaces[name]
        count = int(rate * exposure / _EXPOSURE_ANGLE) + 1
        emitted, total = surface.emitted(temperature), np.zeros((len(sights), 2))
        for turn in rotation(values, time + exposure * ((np.arange(count) + 0.5) / count - 0.5)).as_matrix():
            normals = turn @ mesh.normal.T
            radiance = emitted + surface.reflected(*irradiances(time, normals, earth_light(time)))
            total += mesh.area * np.maximum(sights @ normals, 0) @ radiance
        return total / count

    temperature, now = np.full(len(mesh.area), values["initial_temperature"]), 0.0
    attitude, path, results = rotation(values, frames), flight(frames)[:3].T, []
    for frame, time in enumerate(frames):
        temperature, now = warm(temperature, now, time) if time > now else temperature, time
        sights = sky.unit(episode["sensor/position"][:, frame] - path[frame])
        light = np.stack([exposed(name, time, sights, temperature) for name in surfaces], axis=1)
        shown = np.maximum(sights @ attitude[frame].as_matrix() @ mesh.normal.T, 0) @ mesh.area  # Eq. 11
        results.append((light[..., 0], light[..., 1], shown, np.average(temperature, weights=mesh.area)))
    intensity, photons, area, mean = (np.stack(series, axis=-1) for series in zip(*results, strict=True))
    return Curve(intensity, photons, area, mean, np.interp(frames, instants, shares), path, attitude)


def expected_electrons(recipe: Recipe, episode: Mapping[str, np.ndarray], curve: Curve) -> np.ndarray:
    """The electrons of a curve's photons in each exposure, as [view, band, frame], were the object always in view."""
    sensor = recipe.sensor
    squared_range = np.sum((episode["sensor/position"] - curve.position) ** 2, axis=-1)[:, None]
    exposures = np.array([[band.exposure] for band in sensor.bands.values()])
    return curve.photons / squared_range * np.pi * sensor.aperture**2 / 4 * exposures * sensor.efficiency


def episode_of(arrays: Mapping[str, np.ndarray], row: int) -> dict[str, np.ndarray]:
    """One episode of what `simulate` returns."""
    return {name: array if name in ("time", "sensor/calibration") else array[row] for name, array in arrays.items()}

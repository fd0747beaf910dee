"""Format version 1: every array's name, dimensions, type and unit."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simcore.errors import suggest

FORMAT_VERSION = 1


class Spec(NamedTuple):
    dimensions: tuple[str, ...]
    dtype: str
    units: str
    meaning: str

    @property
    def per_episode(self) -> bool:
        return self.dimensions[0] == "episode"

    @property
    def per_object(self) -> bool:
        return "object" in self.dimensions


def _spec(dimensions: str, dtype: str, units: str, meaning: str) -> Spec:
    return Spec(tuple(dimensions.split()), dtype, units, meaning)


ARRAYS = {
    "episode": _spec("episode", "int64", "1", "the episode's number"),
    "scene": _spec("episode", "int32", "1", "index into the scenes"),
    # A unit of "nanoseconds since 1970" would make xarray read the start as UTC, 37 s late.
    "start_time": _spec("episode", "int64", "ns", "the scene's start, in TAI from 1970-01-01T00:00:00 TAI"),
    "present": _spec("episode object", "bool", "1", "whether the place holds an object"),
    "label": _spec("episode object", "int32", "1", "index into the classes"),
    "time": _spec("frame", "float64", "s", "time since the scene's start"),
    "chips": _spec("episode object view band frame chip_row chip_col", "uint16", "counts", "pixels around the object"),
    "chip_origin": _spec("episode object view frame axis", "int32", "pixel", "the chip's first row and column"),
    "imaged_episode": _spec("imaged_episode", "int64", "1", "the episodes that have whole frames"),
    "frames": _spec("imaged_episode view band frame row col", "uint16", "counts", "whole frames"),
    "measured/irradiance": _spec("episode object view band frame", "float32", "W m-2", "with the detector's noise"),
    "measured/pixel": _spec("episode object view frame axis", "float32", "pixel", "with the detector's noise"),
    "measured/saturated": _spec("episode object view band frame", "bool", "1", "whether a pixel is at full scale"),
    "measured/blended": _spec("episode object view band frame", "bool", "1", "whether it is lost in another's light"),
    "sensor/position": _spec("episode view frame xyz", "float64", "m", "GCRS"),
    "sensor/attitude": _spec("episode view frame quaternion", "float64", "1", "camera to GCRS, scalar last"),
    "sensor/calibration": _spec("band coefficient", "float64", "W m-2", "irradiance = a * counts + b"),
    "sensor/flat_field": _spec("view band row col", "float32", "1", "each pixel's relative response"),
    "sensor/offset_field": _spec("view band row col", "float32", "counts", "each pixel's own offset"),
    "sensor/bad_pixels": _spec("view band row col", "uint8", "1", "0 good, 1 dead, 2 hot"),
    "truth/entry": _spec("episode object", "int32", "1", "index into the recipe's objects"),
    "truth/intensity": _spec("episode object view band frame", "float32", "W sr-1", "emitted plus reflected"),
    "truth/electrons": _spec("episode object view band frame", "float32", "1", "expected of its own light"),
    "truth/magnitude": _spec("episode object view band frame", "float32", "mag", "AB, above the atmosphere"),
    "truth/background": _spec("episode object view band frame", "float32", "1", "electrons in a pixel behind it"),
    "truth/pixel": _spec("episode object view frame axis", "float32", "pixel", "row and column"),
    "truth/visible": _spec("episode object view frame", "bool", "1", "in the frame, and not behind the Earth"),
    "truth/mask": _spec("episode object view band frame chip_row chip_col", "bool", "1", "the object's own pixels"),
    "truth/bounds": _spec("episode object view frame edge", "float32", "pixel", "the box around its outline"),
    "truth/projected_area": _spec("episode object view frame", "float32", "m2", "area shown to the observer"),
    "truth/temperature": _spec("episode object frame", "float32", "K", "area-weighted mean"),
    "truth/sunlit": _spec("episode object frame", "float32", "1", "visible share of the Sun's disc"),
    "truth/position": _spec("episode object frame xyz", "float64", "m", "GCRS"),
    "truth/velocity": _spec("episode object frame xyz", "float64", "m s-1", "GCRS"),
    "truth/attitude": _spec("episode object frame quaternion", "float32", "1", "body to GCRS, scalar last"),
}
FLAG_ARRAYS = ("measured/saturated", "measured/blended")  # datasets of simulation version 2 have only the first
CHIP_ARRAYS = ("chips", "chip_origin", "truth/mask")
RESOLVED_ARRAYS = ("truth/mask", "truth/bounds")  # only where an object may span more than a pixel
FRAME_ARRAYS = ("imaged_episode", "frames")
MAP_ARRAYS = ("sensor/flat_field", "sensor/offset_field", "sensor/bad_pixels")  # in the first shard only
LARGE_ARRAYS = FRAME_ARRAYS + MAP_ARRAYS  # which items leave out

# How many leading dimensions a compressed array's chunks are one item long in.
CHUNKED = {"chips": 2, "truth/mask": 2, "frames": 4}
COMPONENTS = {
    "axis": ["row", "col"],
    "xyz": list("xyz"),
    "quaternion": list("xyzw"),
    "coefficient": ["a", "b"],
    "edge": ["top", "left", "bottom", "right"],
}


def where_seen(irradiance: np.ndarray, pixel: np.ndarray) -> np.ndarray:
    """`measured/irradiance` with NaN where `measured/pixel` says that the view does not see the object."""
    return np.where(np.isnan(pixel[..., None, :, 0]), np.nan, irradiance)


def where_unflagged(irradiance: np.ndarray, *flags: np.ndarray) -> np.ndarray:
    """`measured/irradiance` with NaN where any of the given `FLAG_ARRAYS` is set."""
    return np.where(np.any(flags, axis=0), np.nan, irradiance)


def flags_left_out(names: Collection[str], every: Collection[str]) -> list[str]:
    """The flags that blank `measured/irradiance` in an item of `names`: none if it holds them all itself."""
    flags = [name for name in FLAG_ARRAYS if name in every]
    return flags if "measured/irradiance" in names and not all(name in names for name in flags) else []


def parameter_name(key: str, per_episode: bool = False) -> str:
    """The array that holds a drawn value. A slash in a user's name would start an HDF5 group."""
    return f"truth/{'episode_' * per_episode}parameters/{key.replace('%', '%25').replace('/', '%2F')}"


def parameter_spec(unit: str, per_episode: bool = False) -> Spec:
    return _spec("episode" if per_episode else "episode object", "float64", unit or "1", "as drawn")


@dataclass(frozen=True)
class Layout:
    """The arrays of one dataset, and the sizes of all dimensions but the two that count episodes."""

    arrays: Mapping[str, Spec]
    sizes: Mapping[str, int]
    bands: list[str]

    @property
    def may_be_resolved(self) -> bool:
        """Whether an object of the recipe can span more than a pixel. Only then is there an `edge` dimension."""
        return "edge" in self.sizes

    def shape(self, name: str, episodes: int) -> tuple[int, ...]:
        return tuple(self.sizes.get(dimension, episodes) for dimension in self.arrays[name].dimensions)

    @property
    def labels(self) -> dict[str, list[str]]:
        """The names along each dimension that has any."""
        return {**COMPONENTS, "band": self.bands}

    def shapes_in_shard(self, episodes: int, imaged: int, is_first: bool) -> dict[str, tuple[int, ...]]:
        """The arrays of a shard of so many episodes, of which `imaged` have whole frames."""
        return {
            name: self.shape(name, imaged if name in FRAME_ARRAYS else episodes)
            for name in self.arrays
            if (name not in FRAME_ARRAYS or imaged) and (name not in MAP_ARRAYS or is_first)
        }

    def hint(self, name: str) -> str:
        """What to say to someone who asks for an array that is not here."""
        if name in RESOLVED_ARRAYS and not self.may_be_resolved:
            return "No object of the recipe can span more than a pixel."
        if name in CHIP_ARRAYS and "chips" not in self.arrays:
            return "The recipe's output.chip_size is 0."
        if name in MAP_ARRAYS:
            return "The recipe's sensor has no non-uniformity and no bad pixels."
        if name in FLAG_ARRAYS:
            return "An earlier simcore wrote the dataset, and had no such flag."
        if name in ARRAYS or (name.startswith("truth/") and not any("parameters/" in known for known in self.arrays)):
            return "The recipe's output.truth leaves it out."
        return suggest(str(name), self.arrays)

    def nbytes(self, name: str, episodes: int) -> int:
        return math.prod(self.shape(name, episodes)) * np.dtype(self.arrays[name].dtype).itemsize

    def episode_bytes(self) -> int:
        """The size in memory of one episode without whole frames."""
        return sum(self.nbytes(name, 1) for name, spec in self.arrays.items() if spec.per_episode)

    def allocate(self, episodes: int) -> dict[str, np.ndarray]:
        """Uninitialised arrays for everything that has a row for each episode."""
        specs = self.arrays.items()
        return {name: np.empty(self.shape(name, episodes), spec.dtype) for name, spec in specs if spec.per_episode}

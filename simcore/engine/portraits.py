"""Which objects span more than a pixel, and what it takes to draw each of them."""

from typing import NamedTuple

import numpy as np

from simcore.arrays import Array, Vector
from simcore.bodies.facets import Facets
from simcore.bodies.skins import Skin
from simcore.engine.cast import Cast
from simcore.engine.forms import Form
from simcore.engine.placement import Placement
from simcore.engine.ranges import MAX_SPAN
from simcore.engine.tiles import take
from simcore.errors import RecipeError
from simcore.recipe.schema import Recipe
from simcore.recipe.sensors import Sensor
from simcore.sensor.raster import EMPTY
from simcore.space.earth import is_hidden

MAX_RADIANCE_BYTES = 500 * 10**6


class Portrait(NamedTuple):
    """One object of a batch, in all views and frames."""

    corners: np.ndarray  # [3, xyz, triangle], from the centre of mass
    sides: np.ndarray  # [front and back, triangle]
    span: np.ndarray  # [view, frame]: pixels across its bounding sphere, and 0 where it is a point or cannot be seen
    projection: np.ndarray  # [view, frame, 3, xyz], as in `Poses` but from GCRS
    # The results of the light-curve kernels. An instant is one of those at which a frame's exposures are sampled.
    attitude: np.ndarray = np.empty(0)  # [frame, instant, 3, 3]
    radiance: np.ndarray = np.empty(0)  # [view, band, frame, instant, side], of photons
    intensity: np.ndarray = np.empty(0)  # [view, band, frame], of photons
    weights: np.ndarray = np.empty(0)  # [band, instant]

    def lit(self, weights: np.ndarray, attitude: np.ndarray, radiance: np.ndarray, intensity: np.ndarray) -> "Portrait":
        """With one object's results as the kernels give them, which run through the instants of all frames."""
        views, bands, frames = intensity.shape
        radiance = radiance.swapaxes(2, 3).reshape(len(radiance), bands, frames, weights.shape[1], -1).copy()
        radiance = np.broadcast_to(radiance, (views, *radiance.shape[1:]))
        turns = _matrices(attitude.reshape(frames, -1, 4))
        return self._replace(attitude=turns, radiance=radiance, intensity=intensity, weights=weights)

    @property
    def counts(self) -> tuple[int, int, int]:
        """Of triangles and of sides, as the kernel takes them, and of instants."""
        return self.sides.shape[1], _round_count(self.radiance.shape[-1] + 1), self.weights.shape[1]


Portraits = dict[tuple[int, int], Portrait]  # by the episode's row in the batch, and the place


def _matrices(quaternions: Array) -> np.ndarray:
    x, y, z, w = np.moveaxis(np.asarray(quaternions), -1, 0)
    halves = [
        [0.5 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 0.5 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 0.5 - x * x - y * y],
    ]
    return 2 * np.moveaxis(np.array(halves), (0, 1), (-2, -1))


def resolvable(recipe: Recipe, forms: list[Form], least_range: float) -> list[Form]:
    """Those whose largest object may span a pixel."""
    return [form for form in forms if 2 * form.largest_radius * recipe.sensor.focal_pixels > least_range]


def radiance_bytes(recipe: Recipe, form: Form, instants: int) -> int:
    """Of one resolved object, whose frames each take so many instants."""
    sides = len(form.extremes.area) * (1 if form.extremes.topology.has_back is None else 2)
    images = recipe.window.frames * instants * len(recipe.sensor.bands) * (1 if form.is_plain else recipe.views)
    return 4 * sides * images


def check_radiance(recipe: Recipe, form: Form, instants: int) -> None:
    if (size := radiance_bytes(recipe, form, instants)) > MAX_RADIANCE_BYTES:
        raise RecipeError(
            f"objects.{form.name} spans more than a pixel, and its facets take {size / 1e6:,.0f} MB in all frames. The "
            f"limit is {MAX_RADIANCE_BYTES / 1e6:.0f} MB. Lower model.facets, the frames or the exposures."
        )


def portraits_of(recipe: Recipe, forms: list[Form], cast: Cast, placement: Placement) -> Portraits:
    """Without what the light-curve kernels add. An object that is too close to draw is refused."""
    portraits, focal = {}, recipe.sensor.focal_pixels
    for form, group in zip(forms, cast.objects, strict=True):
        near = np.flatnonzero(placement.sightings.least_depth.ravel()[group.places] < 2 * form.largest_radius * focal)
        for part in np.array_split(near, 1 + len(near) // 16) if len(near) else ():
            values = take(group.values, part)
            skins, sides = _padded(form.skin(form.size(values), values["material"]), form.extremes)
            rows, places = np.divmod(group.places[part], recipe.places)
            radius = np.sqrt(np.max(np.sum(skins**2, axis=2), axis=(1, 2)))
            for *where, corners, spans, projection in zip(
                rows.tolist(),
                places.tolist(),
                skins,
                *_as_seen(recipe.sensor, placement, rows, places, radius),
                strict=True,
            ):
                if (span := spans.max()) > MAX_SPAN:
                    raise RecipeError(
                        f"objects.{form.name} spans {span:,.0f} pixels in episode {cast.episodes[where[0]]}. The limit "
                        f"is {MAX_SPAN:,}. Move the observers away, or lower sensor.focal_length."
                    )
                if span:
                    portraits[where[0], where[1]] = Portrait(corners, sides, spans, projection)
    return portraits


def _round_count(count: int) -> int:
    """Shapes whose counts round alike share a kernel. Most have a little more than a power of two."""
    return 576 << ((count - 1) // 576).bit_length()


def _padded(skin: Skin, facets: Facets) -> tuple[np.ndarray, np.ndarray]:
    """Corners and sides. After EMPTY come the facets' fronts, and then their backs."""
    front, has_back = skin.facet + 1, facets.topology.has_back
    back = np.where(has_back is not None and has_back[skin.facet, 0], front + len(facets.area), EMPTY)
    spare = (0, _round_count(len(front)) - len(front))
    corners = np.pad(skin.corners, ((0, 0), (0, 0), (0, 0), spare), "edge")
    return corners, np.pad([front, back], ((0, 0), spare), constant_values=EMPTY).astype(np.int32)


def _as_seen(
    sensor: Sensor, placement: Placement, rows: np.ndarray, places: np.ndarray, radius: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The spans and projections of some objects. One whose centre is off the frame may still reach into it."""
    seen, diameter = placement.sightings, 2 * radius[:, None, None, None]
    observer, position = seen.sensor_position[rows], seen.position[rows, places, None]
    right, down, forward = np.moveaxis(_matrices(seen.sensor_attitude[rows]), -1, 0)
    line = position - observer
    depth, squared, *offsets = (np.sum(line * other, axis=-1, keepdims=True) for other in (forward, line, down, right))
    with np.errstate(divide="ignore", invalid="ignore"):
        across = [
            sensor.focal_pixels / depth * (axis - forward * offset / depth)
            for axis, offset in zip((down, right), offsets, strict=True)
        ]
        span = diameter * np.maximum(*np.linalg.norm(across, axis=-1, keepdims=True))
    middle = (np.array(sensor.pixels) - 1) / 2
    is_shown = np.all((np.abs(seen.pixel[rows, places] - middle) < middle + 0.5 + span / 2) & (span > 1), axis=-1)
    is_shown &= ~is_hidden(Vector(*observer.T), Vector(*position.T), Vector(*placement.formation.pole[:, rows])).T
    return np.where(is_shown, span[..., 0], 0), np.stack([*across, -line / (diameter * np.sqrt(squared))], axis=-2)

"""`render`: whole frames of any episode, on request."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from simcore.device import DevicePool
from simcore.engine.detection import Shots
from simcore.engine.framing import FrameJob
from simcore.engine.simulator import SIMULATION_VERSION, Simulator, episode_numbers, simulator_for
from simcore.errors import DatasetError
from simcore.recipe.loading import RecipeSource, load_recipe
from simcore.store.access import REMEDY
from simcore.store.manifest import Manifest, copy_name
from simcore.store.selection import Pick, select
from simcore.threads import in_order


def render(recipe: RecipeSource, episode: int, view: Pick = None, band: Pick = None, frame: Pick = None) -> np.ndarray:
    """An episode's whole frames as uint16 [view, band, frame, row, col], with the same noise as its chips.

    `view`, `band` and `frame` each take an index, a list or a slice; a single index drops its axis.
    """
    simulator = simulator_for(load_recipe(recipe))
    selection = select(simulator.layout, view, band, frame)
    images = selection.allocate()
    shots = _shots(simulator, int(episode_numbers([episode])[0]))
    with DevicePool() as pool:
        draw_frames(pool, simulator.frame_jobs(shots, 0, selection.images), images)
    return images


@lru_cache(maxsize=1)
def _shots(simulator: Simulator, episode: int) -> Shots:
    """Kept, so that asking for an episode's frames one by one simulates it once."""
    return simulator.shots(np.array([episode]))


def render_stored(folder: Path, manifest: Manifest, episode: int, view: Pick, band: Pick, frame: Pick) -> np.ndarray:
    """`render` for a stored dataset. One of the released simulation version 2 is drawn from its chips and truth."""
    if altered := [name for name in manifest.meshes if copy_name(folder / name) != name]:
        raise DatasetError(f"{folder / altered[0]} is altered, so new frames would not match the chips. {REMEDY}")
    if manifest.simulation_version == SIMULATION_VERSION:
        return render(manifest.recipe_in(folder), episode, view, band, frame)

    from simcore.engine import earlier_frames  # SciPy is slow to import

    if manifest.simulation_version != earlier_frames.VERSION:
        raise DatasetError(
            f"This dataset has simulation_version {manifest.simulation_version} and this simcore has "
            f"{SIMULATION_VERSION}, so new frames would not match its chips. "
            f"Render with simcore {manifest.libraries['simcore']}, or generate the dataset again."
        )
    selection = select(manifest.layout, view, band, frame)
    images, stored = selection.allocate(), earlier_frames.earlier_episode(folder, manifest.identity, episode)
    with DevicePool() as pool:
        draw_frames(pool, stored.frame_jobs(selection.images), images)
    stored.lay_chips(selection.images, images)
    return images


def draw_frames(pool: DevicePool, jobs: Iterable[FrameJob], out: np.ndarray) -> None:
    """Run `Simulator.frame_jobs` into an array [..., row, col]."""
    images = out.reshape(-1, *out.shape[-2:])
    for _ in in_order(pool, lambda job: np.copyto(images[job[0]], job[1]()), jobs, 4 * pool.threads):
        pass

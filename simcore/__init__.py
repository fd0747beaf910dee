"""A GPU-accelerated infrared simulator and dataset generator for space objects."""

from typing import TYPE_CHECKING

from simcore.lazy import lazy_names

if TYPE_CHECKING:
    from simcore.engine.generation import generate as generate
    from simcore.engine.rendering import render as render
    from simcore.engine.simulation import simulate as simulate
    from simcore.engine.streaming import stream as stream
    from simcore.errors import BlendingWarning as BlendingWarning
    from simcore.errors import DatasetError as DatasetError
    from simcore.errors import DatasetWarning as DatasetWarning
    from simcore.errors import RecipeError as RecipeError
    from simcore.errors import SaturationWarning as SaturationWarning
    from simcore.errors import SimcoreError as SimcoreError
    from simcore.recipe.loading import load_recipe as load_recipe
    from simcore.recipe.schema import Recipe as Recipe
    from simcore.report.viewer import view as view
    from simcore.store.exports.formats import export as export
    from simcore.store.reader import Dataset as Dataset
    from simcore.store.reader import open_dataset as open_dataset
    from simcore.store.repair import repair as repair
    from simcore.store.verification import verify as verify

# Each name is imported when first used, so that reading a dataset does not load JAX.
_HOMES = {
    "BlendingWarning": "errors",
    "Dataset": "store.reader",
    "DatasetError": "errors",
    "DatasetWarning": "errors",
    "Recipe": "recipe.schema",
    "RecipeError": "errors",
    "SaturationWarning": "errors",
    "SimcoreError": "errors",
    "export": "store.exports.formats",
    "generate": "engine.generation",
    "load_recipe": "recipe.loading",
    "open_dataset": "store.reader",
    "render": "engine.rendering",
    "repair": "store.repair",
    "simulate": "engine.simulation",
    "stream": "engine.streaming",
    "verify": "store.verification",
    "view": "report.viewer",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)

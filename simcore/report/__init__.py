"""Plots, and self-contained HTML pages."""

from typing import TYPE_CHECKING

from simcore.lazy import lazy_names

if TYPE_CHECKING:
    from simcore.report.evaluation import write_evaluation as write_evaluation

_HOMES = {"write_evaluation": "evaluation"}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)

"""Recognising objects, and fusing and scoring anyone's predictions. It knows a dataset only through its files."""

from typing import TYPE_CHECKING

from simcore.lazy import lazy_names

if TYPE_CHECKING:
    from simcore.recognition.evaluation import evaluate as evaluate
    from simcore.recognition.fusion import RULES as RULES
    from simcore.recognition.fusion import decide as decide
    from simcore.recognition.fusion import fuse as fuse
    from simcore.recognition.models import Model as Model
    from simcore.recognition.models import load_model as load_model
    from simcore.recognition.models import recognize as recognize
    from simcore.recognition.predictions import UNDECIDED as UNDECIDED
    from simcore.recognition.provenance import TrainingOverlapWarning as TrainingOverlapWarning
    from simcore.recognition.rocket import RocketClassifier as RocketClassifier
    from simcore.recognition.scoring import score as score
    from simcore.recognition.training import train as train

_HOMES = {
    "Model": "models",
    "RULES": "fusion",
    "RocketClassifier": "rocket",
    "TrainingOverlapWarning": "provenance",
    "UNDECIDED": "predictions",
    "decide": "fusion",
    "evaluate": "evaluation",
    "fuse": "fusion",
    "load_model": "models",
    "recognize": "models",
    "score": "scoring",
    "train": "training",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = lazy_names(__name__, _HOMES)

"""Fusing and scoring recognizers' predictions. It knows a dataset only through its files."""

from simcore.recognition.fusion import RULES, UNDECIDED, decide, fuse
from simcore.recognition.scoring import score

__all__ = ["RULES", "UNDECIDED", "decide", "fuse", "score"]

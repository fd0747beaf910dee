"""The model file: a NumPy .npz of plain arrays with a JSON header. It holds no pickle, and zip checks its bytes."""

import json
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from simcore.errors import SimcoreError
from simcore.recognition.provenance import TrainingRecord

MODEL_VERSION = 2
POINT_TARGETS, OUTLINES = "simcore-model", "simcore-outline-model"
_COMMANDS = {POINT_TARGETS: "simcore", OUTLINES: "simcore outline"}
# Version 1 lacks these arrays. With these values the features are those that its models were trained on.
_VERSION_1 = {"classifier/scaling/band_sets": np.array([[True]]), "classifier/roundness": np.array(0.0)}


def _flattened(tree: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(tree, tuple):
        for field, value in tree._asdict().items():  # type: ignore[attr-defined]
            yield from _flattened(value, f"{name}/{field}")
    else:
        yield name, np.asarray(tree)


def restored(kind: Any, arrays: Any, name: str = "classifier") -> Any:
    """The named tuples that `write_archive` stored, given the outermost one's type."""
    if not hasattr(kind, "_fields"):
        return arrays[name]
    return kind(*(restored(inner, arrays, f"{name}/{field}") for field, inner in get_type_hints(kind).items()))


def write_archive(path: Path, header: dict[str, Any], classifier: tuple, kind: str = POINT_TARGETS) -> None:
    text = json.dumps({"format": kind, "version": MODEL_VERSION, **header}, default=asdict)
    arrays: dict[str, Any] = dict(_flattened(classifier, "classifier"))
    with path.open("wb") as file:
        np.savez(file, header=np.array(text), **arrays)


@contextmanager
def open_archive(path: Path, kind: str = POINT_TARGETS) -> Iterator[tuple[dict[str, Any], Any]]:
    """The header and the arrays. Whatever is found missing or malformed while they are open is reported as damage."""
    if not path.is_file():
        cause = "it is a folder" if path.is_dir() else "it does not exist"
        raise SimcoreError(f"{path} is not a model: {cause}. Name a file that `{_COMMANDS[kind]} train` wrote.")
    with path.open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(arrays["header"].item())
            if (found := header.pop("format")) != kind:
                raise SimcoreError(f"{path} is a model for `{_COMMANDS[found]} recognize`. Use that command.")
            if (version := header.pop("version")) > MODEL_VERSION:
                raise SimcoreError(f"{path} has model version {version}, which is newer than this simcore. Upgrade it.")
            record = None if version == 1 else header["training"]
            header["training"] = None if record is None else TrainingRecord(**record)
            yield header, ChainMap(_VERSION_1, arrays) if version == 1 else arrays  # type: ignore[arg-type]
        except SimcoreError:
            raise
        except Exception:  # a wrong byte can make zipfile and NumPy raise almost anything
            raise SimcoreError(f"{path} is damaged, or is not a simcore model. Train it again.") from None

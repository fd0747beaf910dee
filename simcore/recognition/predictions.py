"""The file of predictions: writing it, and reading it as any tool or spreadsheet may have saved it."""

import csv
import io
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from simcore.errors import SimcoreError, suggest
from simcore.store.outputs import as_text

UNDECIDED = -1
IN_TRAINING = "in_training"  # the column that is 1 for what the model was trained on, and else 0
_KEYS = ("episode", "object", "predicted")
_SHOTS = ("view", "frame")
_DELIMITERS = ",;\t"
_MARKS = {"": False, "no": False, "false": False, "yes": True, "true": True}


class Predictions(NamedTuple):
    predicted: np.ndarray  # class indices, or UNDECIDED
    scores: np.ndarray | None  # [row, class]


class Recognition(NamedTuple):
    """A model's predictions, with a row for each object."""

    episode: np.ndarray
    object: np.ndarray  # the place in the episode's arrays
    predicted: np.ndarray  # indices into the model's classes, or UNDECIDED
    scores: np.ndarray  # [row, class]
    in_training: np.ndarray  # whether the model was trained on the object's episode
    fault: np.ndarray  # why the object could not be described: "saturated", "blended" or "unseen"; and else ""


def check_class_names(classes: list[str], columns: Sequence[str] = _KEYS[:2]) -> None:
    reserved = (*columns, "predicted", "undecided")
    if taken := [name for name in classes if name in reserved or _folded(name) == _folded(IN_TRAINING)]:
        raise SimcoreError(f'A class is named "{taken[0]}", which a file of predictions uses itself. Rename it.')


class Written(NamedTuple):
    outcomes: dict[str, int]  # how many rows each class got, and "undecided"
    in_training: int  # rows


def write_predictions(
    path: Path,
    classes: list[str],
    batches: Iterable[tuple[Iterable[tuple], np.ndarray, np.ndarray, np.ndarray]],
    columns: Sequence[str] = _KEYS[:2],
) -> Written:
    """Each batch has its rows' values of `columns`, predictions, scores, and which of the rows were in training.

    The file has a column for the last only if any row was.
    """
    names = [*map(as_text, classes), "undecided"]
    counts, marked = np.zeros(len(names), int), 0
    with path.open("w+", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*columns, "predicted", *names[:-1]])
        for keys, predicted, scores, in_training in batches:
            np.add.at(counts, predicted, 1)
            if in_training.any() and not marked:
                _add_marks(file)
            marked += int(in_training.sum())
            numbers = np.column_stack([scores, in_training]) if marked else scores
            writer.writerows(
                [*map(as_text, map(str, key)), names[best], *(f"{number:.6g}" for number in own)]
                for key, best, own in zip(keys, predicted.tolist(), numbers.tolist(), strict=True)
            )
    return Written(dict(zip([*classes, "undecided"], counts.tolist(), strict=True)), marked)


def _add_marks(file: TextIO) -> None:
    """Write what an open file has so far again, with a last column that marks none of its rows."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as copy:
        file.seek(0)
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        file.seek(0)
        rows = ([*row, "0" if number else IN_TRAINING] for number, row in enumerate(csv.reader(copy)))
        csv.writer(file, lineterminator="\n").writerows(rows)


class Table(NamedTuple):
    """A file's rows, in its own order."""

    path: Path
    objects: list[tuple[int, ...]]  # episode and object, and then view and frame if it has both
    predictions: Predictions
    in_training: set[tuple[int, ...]]  # those of the objects that it marks so

    def arranged(self, wanted: list[tuple[int, ...]], known: Collection[tuple[int, ...]]) -> Predictions:
        """The rows of the wanted objects. Missing, repeated and unknown ones are refused by name."""
        counts = Counter(self.objects)
        faults = {
            "not in the dataset": [key for key in counts if key not in known],
            "repeated": [key for key, count in counts.items() if count > 1],
            "missing (--subset scores only the episodes that are listed)": [key for key in wanted if key not in counts],
        }
        if lines := [f"{self.path}: {_named(keys)} {fault}." for fault, keys in faults.items() if keys]:
            raise SimcoreError("\n".join(lines))
        rows = {key: row for row, key in enumerate(self.objects)}
        order, (predicted, scores) = [rows[key] for key in wanted], self.predictions
        return Predictions(predicted[order], None if scores is None else scores[order])


def _named(keys: list[tuple[int, ...]]) -> str:
    names = ", ".join(" ".join(map("{} {}".format, (*_KEYS[:2], *_SHOTS), key)) for key in keys[:5])
    return names + (f" and {len(keys) - 5:,} more are" if len(keys) > 5 else " are" if len(keys) > 1 else " is")


def _folded(name: str) -> str:
    return re.sub(r"^'|[\s_-]", "", name).casefold()


def _lookup(names: list[str]) -> dict[str, int]:
    """Indices by name, and by name without case or spacing where that is not ambiguous."""
    folded = Counter(_folded(name) for name in names)
    indices = {_folded(name): index for index, name in enumerate(names) if folded[_folded(name)] == 1}
    return indices | {spelling: index for index, name in enumerate(names) for spelling in (as_text(name), name)}


def read_predictions(path: Path, classes: list[str]) -> Table:
    """The columns episode, object and predicted, and then either a score for every class or none."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SimcoreError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    above, delimiter = _header(path, lines := io.StringIO(text).readlines())
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(above + reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise SimcoreError(f"{path}, line {above + reader.line_num}, is not CSV: {error}.") from None
    columns = _columns(path, rows[0][1], classes)
    folded = [_folded(cell) for cell in rows[0][1]]
    others = {name: column for column, name in reversed([*enumerate(folded)]) if column not in columns}
    shots = [others[name] for name in _SHOTS] if set(_SHOTS) <= others.keys() else []
    mark = others.get(_folded(IN_TRAINING))
    if len(rows) == 1:
        raise SimcoreError(f"{path} has no rows below its header.")

    outcomes = {"undecided": UNDECIDED} | _lookup(classes)
    objects, predicted, scores, in_training = [], [], [], set()
    for line, row in rows[1:]:
        try:
            if len(row) <= max(columns + shots) or any(row[len(rows[0][1]) :]):
                raise ValueError(f"it has {len(row)} cells, and the header has {len(rows[0][1])}.")
            episode, place, name, *numbers = (row[column] for column in columns)
            if (outcome := outcomes.get(name, outcomes.get(_folded(name)))) is None:
                raise ValueError(f'"{name}" is not a class. {suggest(name, [*classes, "undecided"])}')
            objects.append(tuple(map(_whole, (episode, place, *(row[column] for column in shots)))))
            predicted.append(outcome)
            if mark is not None and mark < len(row) and _is_marked(row[mark]):
                in_training.add(objects[-1])
            scores.append([_score(number, decimal_comma=delimiter != ",") for number in numbers])
        except ValueError as error:
            raise SimcoreError(f"{path}, line {line}: {error}") from None
    return Table(path, objects, Predictions(np.array(predicted), np.array(scores) if scores[0] else None), in_training)


def _header(path: Path, lines: list[str]) -> tuple[int, str]:
    """How many lines lie above the header, such as a title or Excel's `sep=` line; and what separates the cells.

    The header is the first line with a cell for each key, or else the first with as many of them as any has.
    """
    delimiters, most, found = _DELIMITERS, 0, None
    for number, line in enumerate(lines):
        if stated := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            delimiters = stated[1] + delimiters
        for delimiter in delimiters if _KEYS[0] in line.casefold() else ():
            cells = {_folded(cell.replace('"', "")) for cell in line.split(delimiter)}
            if (count := len(cells & set(_KEYS))) > most:
                most, found = count, (number, delimiter)
        if most == len(_KEYS):
            break
    if found is None:
        raise SimcoreError(f"{path} has no header. Its columns must be {','.join(_KEYS)}, then a score for each class.")
    return found


def _columns(path: Path, header: list[str], classes: list[str]) -> list[int]:
    """Where the keys are, and then the scores. Other columns are ignored."""
    names = [*_KEYS, *classes]
    indices = _lookup(names)
    found = [indices.get(cell, indices.get(_folded(cell))) for cell in header]
    has_scores = any(index is not None and index >= len(_KEYS) for index in found)
    needed = range(len(names) if has_scores else len(_KEYS))
    for index in needed:
        if (count := found.count(index)) != 1:
            raise SimcoreError(
                f"{path} has {count or 'no'} column{'s' * (count > 1)} named {names[index]} in its header. "
                f"It needs {','.join(_KEYS)}, and a score for every class or for none: {','.join(classes)}."
            )
    return [found.index(index) for index in needed]


def _whole(cell: str) -> int:
    """As 12, 12.0 or 1.2e+01. Three zeros after a point may be a thousands separator, and are refused."""
    if re.fullmatch(r"\d([.,]\d*)?[eE]\+?\d\d?", cell) and (number := float(cell.replace(",", "."))).is_integer():
        return int(number)
    if (match := re.fullmatch(r"(-?\d+)(?:[.,]0{1,2})?", cell)) is None:
        raise ValueError(f'"{cell}" is not a plain whole number.')
    return int(match[1])


def _is_marked(cell: str) -> bool:
    if (number := re.fullmatch(r"([01])(?:[.,]0*)?(?:[eE]\+?0+)?", cell)) is None and cell.casefold() not in _MARKS:
        raise ValueError(f'{IN_TRAINING} is "{cell}". It must be 1 for a training object, and else 0.')
    return number[1] == "1" if number else _MARKS[cell.casefold()]


def _score(cell: str, decimal_comma: bool) -> float:
    number = cell.replace(",", ".") if decimal_comma else cell
    if (match := re.fullmatch(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2}|[eE]-\d+)?)\s*(%?)", number)) is None:
        raise ValueError(f'the score "{cell}" is not a finite number.')
    return float(match[1]) / (100 if match[2] else 1)

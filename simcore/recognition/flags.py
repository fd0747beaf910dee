"""Which of a dataset's readings may be used, given its flags for saturation and blending."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from simcore.store.layout import FLAG_ARRAYS, where_unflagged
from simcore.store.reader import Dataset

UNSEEN = "unseen"  # the fault of an object that is left out, but not for its flags
_MOST_FLAGGED = 0.5  # of a light curve's readings, and of an object's
_REMEDIES = {
    "saturated": "Against saturation, generate the dataset with a shorter exposure or a higher sensor.gain.",
    "blended": "Against blending, generate the dataset with a larger release.min_separation.",
}


class Screened(NamedTuple):
    irradiance: np.ndarray  # [object, view, band, frame], NaN where it must not be used
    flag: np.ndarray  # for each object that lost a whole light curve, its commonest flag; and else ""


def flags_in(dataset: Dataset) -> dict[str, str]:
    """The dataset's arrays of flags, by the words "saturated" and "blended"."""
    return {name.removeprefix("measured/"): name for name in FLAG_ARRAYS if name in dataset.names}


def screened(irradiance: np.ndarray, flags: Mapping[str, np.ndarray]) -> Screened:
    """Remove the flagged readings from [object, view, band, frame], in which unseen ones are NaN already.

    Saturation takes a light curve's brightest readings, so what remains of a mostly flagged one does not stand for
    it. Such a curve is removed whole, and so are all curves of an object whose readings are mostly flagged.
    """
    if not any(flag.any() for flag in flags.values()):
        return Screened(irradiance, np.full(len(irradiance), ""))
    irradiance = where_unflagged(irradiance, *flags.values())
    flagged = np.any(list(flags.values()), axis=0).sum(axis=-1)
    readings = flagged + np.sum(~np.isnan(irradiance), axis=-1)
    is_lost = flagged > _MOST_FLAGGED * readings
    is_lost[flagged.sum(axis=(1, 2)) > _MOST_FLAGGED * readings.sum(axis=(1, 2))] = True
    irradiance[is_lost] = np.nan
    commonest = np.argmax([flag.sum(axis=(1, 2, 3)) for flag in flags.values()], axis=0)
    return Screened(irradiance, np.where(is_lost.any(axis=(1, 2)), np.array(list(flags))[commonest], ""))


def fault_counts(faults: np.ndarray) -> dict[str, int]:
    """How many objects have each fault, given a word for each object, or "" for none."""
    names, counts = np.unique_counts(faults[faults != ""])
    return dict(zip(names.tolist(), counts.tolist(), strict=True))


def listed(counts: Mapping[str, int]) -> str:
    """The counts as a phrase, such as "12 saturated, 3 unseen"."""
    return ", ".join(f"{count:,} {fault}" for fault, count in counts.items())


def remedies(faults: Iterable[str]) -> str:
    """A sentence, after a space, for each of the faults that is a flag."""
    return "".join(f" {_REMEDIES[fault]}" for fault in faults if fault in _REMEDIES)

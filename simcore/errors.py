"""What simcore raises for a mistake that the user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class SimcoreError(Exception):
    """A mistake in the input. The message names the key or file, the cause and the remedy."""


class RecipeError(SimcoreError, ValueError):
    """A recipe that cannot be simulated."""


class DatasetError(SimcoreError):
    """A folder that cannot be read or written as a dataset."""


class ManifestError(DatasetError):
    """A folder whose manifest is lost or damaged."""


class UnfitError(SimcoreError):
    """A dataset that a method of recognition cannot learn from."""


class DatasetWarning(UserWarning):
    """A dataset was written as its recipe asks, but may not be what the user wants."""


class SaturationWarning(DatasetWarning):
    """Some measurements touch a pixel at full scale."""


class BlendingWarning(DatasetWarning):
    """The light of some objects cannot be told from that of others."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a wrong one, or else all of them."""
    by_lower = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[nearest[0]]}?"
    return f"Choose from: {', '.join(by_lower.values())}." if by_lower else "None is defined."


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around imports of what only an optional extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SimcoreError(f"This needs {error.name}. In a clone, run: pip install '.[{extra}]'") from None

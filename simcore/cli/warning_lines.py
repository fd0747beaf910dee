"""The library's warnings as plain lines on stderr."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from simcore.errors import DatasetWarning


@contextmanager
def printed_warnings() -> Iterator[None]:
    """Print a block's warnings once it has ended, so that they follow its progress bars."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DatasetWarning)
        yield
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)

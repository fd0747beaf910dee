"""The file by which a cluster's processes find and trust each other: the scheduler's address, and a TLS key.

Whoever can connect to a Dask scheduler can run code as its owner, so only the owner may read or write the file.
"""

import json
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from distributed import Security

from simcore.errors import SimcoreError

_FORMAT = "simcore cluster"
_MOST_BYTES = 100_000
_ROLES = ("client", "scheduler", "worker")


class Access(NamedTuple):
    address: str
    certificate: str  # signed by its own key, and the only one that the cluster trusts
    key: str

    @property
    def security(self) -> Security:
        keys = {f"tls_{role}_cert": self.certificate for role in _ROLES} | {f"tls_{r}_key": self.key for r in _ROLES}
        return Security(require_encryption=True, tls_ca_file=self.certificate, **keys)


def read_access(path: Path) -> Access | None:
    """None if there is no such file yet."""
    try:
        with path.open("rb") as file:
            status, text = os.fstat(file.fileno()), file.read(_MOST_BYTES)
        fields = json.loads(text)
        if fields.pop("format") != _FORMAT:
            raise KeyError("format")
        access = Access(**fields)
    except FileNotFoundError:
        return None
    except (IsADirectoryError, ValueError, KeyError, TypeError, AttributeError):
        raise SimcoreError(f"{path} is not a file that `simcore cluster scheduler` wrote. Name another.") from None
    if not _is_private(status):
        raise SimcoreError(
            f"{path} belongs to another user, or others can open it, so its key cannot be trusted. "
            "Remove it, and start the scheduler again."
        )
    return access


@contextmanager
def published(path: Path, access: Access) -> Iterator[None]:
    """Keep the file while the scheduler runs. It appears whole, and replaces only that of an earlier scheduler."""
    read_access(path)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            if not _is_private(os.fstat(descriptor)):
                raise SimcoreError(f"The file system of {path} cannot keep a key from other users. Use another.")
            json.dump({"format": _FORMAT, **access._asdict()}, file, indent=1)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    try:
        yield
    finally:
        with suppress(SimcoreError, OSError):
            if read_access(path) == access:
                path.unlink()


def _is_private(status: os.stat_result) -> bool:
    """Windows has no such modes; there a file is as private as its folder."""
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IRWXG | stat.S_IRWXO))

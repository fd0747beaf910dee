"""Keeping a folder for one writer, on any file system."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, SoftFileLease, Timeout

from simcore.errors import DatasetError

LOCK_PREFIX = ".simcore."
_LEASE_SECONDS = 15
# What flock fails with on Lustre, NFS and FUSE mounts that do not offer it. 524 is Linux's own ENOTSUPP.
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, 524)


def names_in(folder: Path) -> set[str]:
    """The names in a folder, without its locks."""
    return {path.name for path in folder.iterdir() if not path.name.startswith(LOCK_PREFIX)}


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Refuse every other writer of an existing folder, until the block ends or this process dies.

    Without flock, the lock is a file that its holder keeps renewing. A second writer watches that file for one lease,
    and takes over if it is not renewed, so a job that was killed on another machine blocks nobody.
    """
    path = folder / f"{LOCK_PREFIX}lock"
    with ExitStack() as held:
        try:
            try:
                held.enter_context(FileLock(path, blocking=False, fallback_to_soft=False))
            except OSError as error:
                if error.errno not in _NO_FLOCK:
                    raise
                _remove(path)
                lease = SoftFileLease(path.with_suffix(".lease"), lease_duration=_LEASE_SECONDS)
                held.enter_context(lease.acquire(timeout=1.2 * _LEASE_SECONDS))
        except Timeout:
            raise DatasetError(f"Another process is writing {folder}. Wait for it, or choose another folder.") from None
        held.callback(_remove, path)  # while it is still held, or it could be the next writer's
        yield


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()

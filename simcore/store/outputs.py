"""Files that are written for the user, other than datasets."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from simcore.errors import SimcoreError
from simcore.store.journal import JOURNAL
from simcore.store.kinds import INPUT_KINDS, Kind, kinds_of
from simcore.store.locking import LOCK_PREFIX, names_in, sole_writer
from simcore.store.manifest import MANIFEST, PARTIAL, commit

_UNFINISHED = "unfinished" + PARTIAL
_TEMPORARY = re.compile(rf"\.[0-9a-f]{{8}}\{PARTIAL}")
_OF_DATASET = re.compile(r"(shard-\d+\.h5|mesh-[0-9a-f]{32}\.\w+)(\..+\.partial)?")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: str | Path, *inputs: Path, kind: Kind | None = None) -> Iterator[Path]:
    """A temporary file that takes the place of `path` once it is whole. After an error the old file is as it was.

    It replaces only an empty file or one of its own kind, and never an input or a part of a dataset. A path that cannot
    be written is refused before the work starts. So is another kind of output, if `kind` says what is to be written.
    """
    given, target = path, Path(path).expanduser().resolve()
    if _TEMPORARY.fullmatch(target.name) and target.is_file() and not target.stat().st_size:
        yield target  # a caller is replacing a file with this one, and has made the checks
        return
    if target.is_dir() or str(given).endswith(("/", os.sep)):
        raise SimcoreError(f"{given} is a folder. Name a file to write.")
    if target.exists() and not target.is_file():
        raise SimcoreError(f"{given} is not a plain file. Name a file to write.")
    if _is_of_dataset(target) or _is_of_dataset(Path(path).expanduser()):
        raise SimcoreError(f"{given} is part of a dataset. Name another file.")
    if target.exists() and any(other.exists() and target.samefile(other) for other in inputs):
        raise SimcoreError(f"{given} is an input. Name another file.")
    _check_kind(given, target, {kind} if kind else set(Kind).difference(INPUT_KINDS))
    partial = target.with_name(f".{secrets.token_hex(4)}{PARTIAL}")
    try:
        with suppress(FileExistsError):  # it is a file, which the next line reports better
            target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
    except OSError as error:
        raise SimcoreError(f"{given} cannot be written: {error.strerror}. Name another file.") from None
    try:
        yield partial
        _check_kind(given, target, {kind} if kind else kinds_of(partial))
        commit(partial, target)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise SimcoreError(f"{given} cannot be written: {error.strerror}. Make room, or use another disk.") from None
    finally:
        partial.unlink(missing_ok=True)


def _is_of_dataset(path: Path) -> bool:
    """Whether a path is a dataset's own file, or is where a dataset would keep one."""
    name = path.name.lower()
    if not (name in (MANIFEST, JOURNAL) or name.startswith(LOCK_PREFIX) or _OF_DATASET.fullmatch(name)):
        return False
    return path.exists() or (path.parent / MANIFEST).exists() or any(path.parent.glob("shard-*.h5"))


def _check_kind(given: str | Path, target: Path, written: set[Kind]) -> None:
    if target.is_file() and target.stat().st_size and not written & (found := kinds_of(target)):
        what = next(iter(found)) if len(found) == 1 else Kind.FOREIGN
        raise SimcoreError(f"{given} is {what}, which this output would replace. Name another file, or delete it.")


@contextmanager
def new_folder(path: str | Path) -> Iterator[Path]:
    """A temporary folder whose contents become those of `path` once they are whole.

    `path` must be new or empty, and a second writer of it is refused.
    """
    target = Path(path).expanduser()
    partial, is_new = target / _UNFINISHED, not target.exists()
    _check_is_empty(path, target)  # before the lock, so that none appears in somebody else's folder
    try:
        target.mkdir(parents=True, exist_ok=True)
        with sole_writer(target):
            _check_is_empty(path, target)
            shutil.rmtree(partial, ignore_errors=True)  # a killed run may have left it
            partial.mkdir()
            try:
                yield partial
                for entry in sorted(partial.iterdir(), key=Path.is_file):  # an index comes after what it lists
                    entry.rename(target / entry.name)
            finally:
                shutil.rmtree(partial)
    except OSError as error:
        cause = error.strerror or error
        raise SimcoreError(f"{path} cannot be written: {cause}. Mend that, or name another folder.") from None
    finally:
        if is_new:
            with suppress(OSError):  # it holds the output, or another writer's lock
                target.rmdir()


def _check_is_empty(given: str | Path, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or names_in(folder) - {_UNFINISHED}):
        cause = "holds other files" if folder.is_dir() else "is a file"
        raise SimcoreError(f"{given} {cause}. Name a new or empty folder.")


def as_text(name: str) -> str:
    """A name for a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula."""
    return "'" + name if name.lstrip().startswith(("=", "+", "-", "@")) else name

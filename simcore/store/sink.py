"""A file for HDF5 to write to, which never lets it see a failure.

HDF5 crashes the process when it closes a file that it could not write, as on a full disk.
"""

import io
from pathlib import Path
from typing import Any


class Sink(io.FileIO):
    """After a failure, writes are held in memory, where HDF5 can read them back. `check` raises the failure."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._failure: BaseException | None = None
        self._held: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._failure is not None:
            raise self._failure

    def write(self, data: Any, /) -> int:
        start, whole = self.tell(), memoryview(data).cast("B")
        try:
            rest = whole
            while rest and self._failure is None:
                rest = rest[super().write(rest) :]
        except BaseException as failure:  # Ctrl-C too
            self._failure = failure
        if self._failure is not None:
            self._held.append((start, bytes(whole)))
        return len(whole)

    def readinto(self, buffer: Any, /) -> int:
        start, target = self.tell(), memoryview(buffer).cast("B")
        found = super().readinto(target) or 0
        target[found:] = bytes(len(target) - found)
        for offset, data in self._held:
            first, last = max(start, offset), min(start + len(target), offset + len(data))
            if first < last:
                target[first - start : last - start] = data[first - offset : last - offset]
        return len(target)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as failure:
            self._failure = self._failure or failure
            return size or 0

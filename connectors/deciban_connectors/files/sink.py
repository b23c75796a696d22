"""JSON Lines out: to a file, which a resumed run cuts back to its last commit, or to a pipe."""

import contextlib
import gzip
import io
import logging
import os
import select
import stat
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from deciban_connectors.contract import ConnectorError, Output
from deciban_connectors.files.source import STANDARD_STREAM, is_gzipped

log = logging.getLogger(__name__)

_CHECKED_BYTES = 1 << 16
_PATIENCE_SECONDS = 5.0  # for a reader that takes nothing while we are stopping


class Mark(Struct, frozen=True):
    """The committed length of an output file, and a checksum of the bytes just before it."""

    length: int = 0
    checksum: int = 0


_NO_FILE = Mark(0, 1)  # output has gone only to pipes, so no file that has anything in it is ours


class Sink:
    def __init__(self, name: str, file: io.FileIO, rewindable: bool, stopping: Callable[[], bool]) -> None:
        self._name = name
        self._file = file
        self._rewindable = rewindable
        self._stopping = stopping
        self._length = 0
        self._last_file = _NO_FILE
        self._mark: Mark | None = None
        self._synced = -1  # the length that is on the disk

    @classmethod
    def open(cls, path: str, stopping: Callable[[], bool]) -> "Sink":
        """Open the output, and as yet change nothing in it."""
        if path == STANDARD_STREAM:
            return cls.on_descriptor(1, "standard output", stopping)
        with _writing(path):
            # /dev/stdout may lead to a regular file, which is the shell's to cut and not ours.
            device = path.startswith(("/dev/std", "/dev/fd/")) or (
                Path(path).exists() and not stat.S_ISREG(Path(path).stat().st_mode)
            )
            return cls(path, io.FileIO(path, "a" if device else "a+"), not device, stopping)

    @classmethod
    def on_descriptor(cls, descriptor: int, name: str, stopping: Callable[[], bool]) -> "Sink":
        with _writing(name):
            return cls(name, io.FileIO(descriptor, "w", closefd=False), False, stopping)

    def rewind(self, mark: Mark) -> None:
        """Drop whatever was written after the commit that made `mark`."""
        if not self._rewindable:
            self._last_file = mark if mark.length else _NO_FILE
            return
        with _writing(self._name):
            if not os.fstat(self._file.fileno()).st_size:
                if mark.length:
                    log.warning("%s is new or empty: it gets only the records from here on", self._name)
            elif self._mark_at(mark.length) == mark:
                self._file.truncate(mark.length)
                self._length = mark.length
            else:
                raise ConnectorError(
                    f"{self._name} is not the file that this state has been writing: "
                    "put that file back, or name one that does not exist yet"
                )

    def write(self, records: list[Output]) -> None:
        if not records:
            return
        text = b"\n".join([*[record[2] or b"" for record in records], b""])
        if is_gzipped(self._name):
            text = gzip.compress(text, compresslevel=1, mtime=0)  # a member a batch, so each end is a mark
        with _writing(self._name):
            try:
                self._write_all(memoryview(text))
            except OSError:
                if self._rewindable:
                    self._file.truncate(self._length)  # a full disk leaves no half line
                raise
        self._length += len(text)

    def mark(self) -> Mark:
        if not self._rewindable:
            return self._last_file
        if self._mark is None or self._mark.length != self._length:
            with _writing(self._name):
                self._mark = self._mark_at(self._length)
        return self._mark

    def sync(self) -> None:
        """Put what was written on the disk, before a commit refers to it."""
        if self._rewindable and self._synced != self._length:
            with _writing(self._name):
                os.fsync(self._file.fileno())
            self._synced = self._length

    def close(self) -> None:
        self._file.close()

    def _mark_at(self, length: int) -> Mark:
        start = max(length - _CHECKED_BYTES, 0)
        tail = os.pread(self._file.fileno(), length - start, start)
        return Mark(start + len(tail), zlib.crc32(tail))

    def _write_all(self, left: memoryview) -> None:
        # A signal ends a blocked write only once it has written something, so wait for room first.
        last_progress = time.monotonic()
        while left:
            if select.select([], [self._file], [], 0.5)[1]:
                left = left[self._file.write(left[: select.PIPE_BUF] if self._stopping() else left) or 0 :]
                last_progress = time.monotonic()
            elif self._stopping() and time.monotonic() - last_progress > _PATIENCE_SECONDS:
                raise ConnectorError(f"stopped in the middle of a batch: nothing is reading {self._name}")


@contextlib.contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise ConnectorError(f"stopped: the reader of {name} has closed it") from None
    except OSError as error:
        raise ConnectorError(f"cannot write {name}: {error.strerror}") from None

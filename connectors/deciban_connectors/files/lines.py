"""JSON Lines from a file, a gzip file or a pipe, in large blocks and bounded memory."""

import codecs
import contextlib
import gzip
import io
import logging
import os
import select
import stat
import time
import zlib
from collections.abc import Callable
from itertools import count, repeat

import msgspec

from deciban_connectors.contract import ConnectorError, Record
from deciban_connectors.files.source import STANDARD_STREAM, Layout, Position, Reading, is_gzipped
from deciban_connectors.files.text import explained, is_utf8, refuse_other_formats

log = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 19
QUIET_SECONDS = 0.5


class LineSource:
    """One record a line. Blank lines are passed over but counted, so an offset is a line number."""

    def __init__(self, path: str, layout: Layout, resumable: bool) -> None:
        standard = path == STANDARD_STREAM
        self.name = "standard input" if standard else path
        # Without O_NONBLOCK, opening a named pipe waits for a writer, deaf to signals.
        self._file = io.FileIO(0, closefd=False) if standard else io.FileIO(path, opener=_open_at_once)
        self.live = standard or not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._gzip = gzip.GzipFile(fileobj=self._file) if is_gzipped(path) and not self.live else None
        self._max_record_bytes = layout.max_record_bytes
        self._encoding = encoding = layout.encoding or "utf-8"
        self._decoder = None if is_utf8(encoding) else codecs.getincrementaldecoder(encoding)()
        self._recoded = b""  # read in another encoding, and not yet handed on
        self._resumable = resumable and not self.live
        self._unfinished = b""  # the start of a line whose end has not been read
        self._wait_seconds, self._block_bytes = QUIET_SECONDS, 0
        self._failure: ConnectorError | None = None
        self.parts: list[str] = []
        self.position = Position()
        self.columns: list[str] | None = None
        self.warnings: list[str] = []
        self.reading = Reading()

    def prepare(self, stopping: Callable[[], bool]) -> None:
        """A gzip file's checksum comes last, too late to keep damaged lines out of stored state."""
        if self._gzip is not None and self._resumable:
            with explained(self.name, None), contextlib.suppress(EOFError):
                while self._gzip.read(BLOCK_BYTES) and not stopping():
                    pass
            self._gzip.rewind()

    def hurry(self, records: int) -> None:
        """From now on, wait for none, and read about so many at a time."""
        line_bytes = self.position.consumed // self.position.lines if self.position.lines else 256
        self._wait_seconds, self._block_bytes = 0.0, min(records * line_bytes, BLOCK_BYTES)

    def read(self) -> list[Record] | None:
        if self.live and not select.select([self._file], [], [], self._wait_seconds)[0]:
            return []
        # Unless hurried, it is sized from the position alone, so that a resumed run cuts the same batches.
        held = len(self._unfinished)
        block = self._read_block(
            max(self._block_bytes, held) if self._block_bytes else BLOCK_BYTES - held % BLOCK_BYTES
        )
        if not block:
            return self._last_line()
        text = self._unfinished + block
        end = text.rfind(b"\n") + 1
        if len(text) - end > self._max_record_bytes + len(codecs.BOM_UTF8 + b"\r"):
            end = len(text)  # enough of it to be rejected for its size; the rest is dropped as it comes
        self._unfinished = text[end:]
        return self._consume(text[:end]) if end else []

    def skip_to(self, position: Position, stopping: Callable[[], bool]) -> bool:
        left, checksum = position.consumed, 0
        while left and not stopping() and (block := self._read_block(min(left, BLOCK_BYTES))):
            left -= len(block)
            checksum = zlib.crc32(block, checksum)
        self.position = position
        return not left and checksum == position.checksum

    def progress(self) -> float | None:
        return None if self.live else self._file.tell() / max(os.fstat(self._file.fileno()).st_size, 1)

    def close(self) -> None:
        self._file.close()

    def _read_block(self, size: int) -> bytes:
        """Up to `size` bytes of UTF-8. From a pipe in another encoding, all that has come."""
        if self._decoder is None:
            return self._read_bytes(size)
        while len(self._recoded) < (1 if self.live else size):
            block = self._read_bytes(size)
            with explained(self.name, self._encoding):
                self._recoded += self._decoder.decode(block, final=not block).encode()
            if not block:
                break
        end = len(self._recoded) if self.live else size
        block, self._recoded = self._recoded[:end], self._recoded[end:]
        return block

    def _read_bytes(self, size: int) -> bytes:
        """What could be read before a fault comes first, and the fault after it."""
        block = b""
        try:
            with explained(self.name, None):
                if self._gzip is None:
                    return self._file.read(size)
                while (
                    not self._failure and len(block) < size and (part := self._gzip.read1(size - len(block)))
                ):
                    block += part
        except ConnectorError as error:
            self._failure = error
        if self._failure and not block:
            raise self._failure
        return block

    def _last_line(self) -> list[Record] | None:
        text, self._unfinished = self._unfinished, b""
        if not text.strip():
            return None
        if self._resumable and not self.position.in_long_line and not _is_whole_object(text):
            log.warning(
                "line %d of %s is unfinished: it is left for the next run", self.position.lines + 1, self.name
            )
            return None
        return self._consume(text)

    def _consume(self, text: bytes) -> list[Record]:
        before = self.position
        if not before.consumed:
            refuse_other_formats(self.name, text, None)
        # `cat` of several exports leaves byte-order marks at the start of later lines too.
        lines = text.split(b"\n")
        if b"\xef" in text:
            lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
        if b"\r" in text:
            lines = [line.removesuffix(b"\r") for line in lines]
        self.position = Position(
            consumed=before.consumed + len(text),
            checksum=zlib.crc32(text, before.checksum) if self._resumable else 0,
            lines=before.lines + len(lines) - 1,
            in_long_line=len(lines[-1]) > self._max_record_bytes or (before.in_long_line and len(lines) == 1),
        )
        if before.in_long_line:
            lines[0] = b""
        if not lines[-1]:
            lines.pop()
        arrival = time.time() if self.live else None
        records = map(Record, lines, count(before.lines + 1), repeat(0), repeat(None), repeat(arrival))
        if all(map(bytes.strip, lines)):
            return list(records)
        return [record for record, line in zip(records, lines, strict=True) if line.strip()]


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def _is_whole_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True

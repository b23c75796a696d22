"""JSON Lines from a file, a gzip file or a pipe, in large blocks and bounded memory."""

import codecs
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
from deciban_connectors.files.source import STANDARD_STREAM, Position, is_gzipped

log = logging.getLogger(__name__)

BLOCK_BYTES = 1 << 19
QUIET_SECONDS = 0.5
_OTHER_FORMATS = {
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "is UTF-16 text: save it as UTF-8",
    (b"\x1f\x8b",): "is gzipped: give it a name that ends in .gz, or pipe it through zcat",
    (b"PAR1",): "is a Parquet file: give it a name that ends in .parquet",
    (b"PK\x03\x04",): "is a zip archive or a workbook: unpack it, or save it as CSV",
}


class LineSource:
    """One record a line. Blank lines are passed over but counted, so an offset is a line number."""

    def __init__(self, path: str, max_record_bytes: int, resumable: bool) -> None:
        standard = path == STANDARD_STREAM
        self.name = "standard input" if standard else path
        # Without O_NONBLOCK, opening a named pipe waits for a writer, deaf to signals.
        self._file = io.FileIO(0, closefd=False) if standard else io.FileIO(path, opener=_open_at_once)
        self.live = standard or not stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._gzip = gzip.GzipFile(fileobj=self._file) if is_gzipped(path) and not self.live else None
        self._max_record_bytes = max_record_bytes
        self._resumable = resumable and not self.live
        self._unfinished = b""  # the start of a line whose end has not been read
        self._failure: ConnectorError | None = None
        self.position = Position()
        self.columns: list[str] | None = None
        self.warnings: list[str] = []

    def prepare(self, stopping: Callable[[], bool]) -> None:
        pass

    def read(self) -> list[Record] | None:
        if self.live and not select.select([self._file], [], [], QUIET_SECONDS)[0]:
            return []
        # Sized from the position alone, so that a resumed run cuts the same batches.
        block = self._read_block(BLOCK_BYTES - len(self._unfinished) % BLOCK_BYTES)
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
        """Up to `size` bytes. What could be read before a fault comes first, and the fault after it."""
        block = b""
        try:
            if self._gzip is None:
                return self._file.read(size)
            while not self._failure and len(block) < size and (part := self._gzip.read1(size - len(block))):
                block += part
        except EOFError:
            self._failure = ConnectorError(f"{self.name} is cut short: its gzip data ends in the middle")
        except (OSError, zlib.error) as error:
            self._failure = ConnectorError(f"cannot read {self.name}: {error}")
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
            self._refuse_other_formats(text)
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

    def _refuse_other_formats(self, start: bytes) -> None:
        for signatures, problem in _OTHER_FORMATS.items():
            if start.startswith(signatures):
                raise ConnectorError(f"{self.name} {problem}")


def _open_at_once(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)


def _is_whole_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line.removeprefix(codecs.BOM_UTF8), type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True

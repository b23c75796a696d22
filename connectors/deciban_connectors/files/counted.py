"""A source whose position is a count of records: a table, or a JSON document."""

import zlib
from collections.abc import Callable, Iterator

import msgspec

from deciban_connectors.contract import Record
from deciban_connectors.files.source import PART, Position, Reading

_encode_lines = msgspec.json.Encoder().encode_lines


class CountedSource:
    """A subclass sets `_batches`: records, each with its text as written if the source is resumable.

    Batches are cut from the start of the file, so a resumed run has the same ones.
    """

    live = False

    def __init__(self, path: str, resumable: bool) -> None:
        self.name = path
        self.parts: list[str] = []
        self.position = Position()
        self.columns: list[str] | None = None
        self.warnings: list[str] = []
        self.reading = Reading()
        self._resumable = resumable
        self._batches: Iterator[tuple[list[Record], list[str]]] = iter(())
        self._rest: tuple[list[Record], list[str]] = ([], [])
        self._header: list[str] = []  # a part of the checksum

    def read(self) -> list[Record] | None:
        return self._take(None) or None

    def skip_to(self, position: Position, stopping: Callable[[], bool]) -> bool:
        while (left := position.consumed - self.position.consumed) and not stopping() and self._take(left):
            pass
        return (self.position.consumed, self.position.checksum) == (position.consumed, position.checksum)

    def _take(self, most: int | None) -> list[Record]:
        records, written = self._rest if self._rest[0] else next(self._batches, self._rest)
        count = len(records[:most])
        self._rest = records[count:], written[count:]
        if count:
            before = self.position
            header = [] if before.consumed else [self._header]
            checksum = before.checksum
            if self._resumable:
                checksum = zlib.crc32(_encode_lines([*header, *written[:count]]), checksum)
            self.position = Position(
                before.consumed + count, checksum, lines=records[count - 1].offset % PART
            )
        return records[:count]

"""The input files of a run as one stream of decoded records, merged by time, and where each stands."""

import logging
import math
import zlib
from collections import deque
from collections.abc import Callable, Container, Mapping

from msgspec import Struct, field

from deciban_connectors.buffer import PartitionBuffer
from deciban_connectors.contract import Record
from deciban_connectors.files.lines import LineSource
from deciban_connectors.files.source import PART, Position, Source, changed_file
from deciban_connectors.merge import merge

log = logging.getLogger(__name__)

_BATCH_RECORDS = 10_000
_SORTED_RECORDS = 100_000  # of an unsorted file are held at a time, in about 100 MB

Decode = Callable[[list[Record]], None]


class Bookmark(Struct, frozen=True):
    """A position between two of a source's blocks, and the records after it that were handed out too."""

    position: Position = field(default_factory=Position)
    records: int = 0
    checksum: int = 0  # of those records


class Inputs:
    """`sources` are prepared, by their inputs' names. A tie in time goes to the earlier one."""

    def __init__(self, sources: Mapping[str, Source], decode: Decode, unsorted: Container[str]) -> None:
        self._inputs = [
            _Input(name, source, decode, sorts=name in unsorted and not source.live)
            for name, source in sources.items()
        ]

    def resume(self, bookmarks: Mapping[str, Bookmark], stopping: Callable[[], bool]) -> None:
        """Pass over what an earlier run handed out. If `stopping()`, nothing may be read."""
        for each in self._inputs:
            if not each.resume(bookmarks.get(each.name, Bookmark()), stopping) and not stopping():
                raise changed_file(each.source.name)

    def read(self, most: int, briskly: bool = False) -> list[Record] | None:
        """The next records. None: every input has ended. After a RetriableError it may be called again."""
        for each in self._inputs:
            if briskly and isinstance(each.source, LineSource):
                each.source.hurry(most)
                most = _BATCH_RECORDS if each.source.live else most  # a stop would lose what is held back
            if each.buffer.lagging and not each.buffer.ready:
                each.read()
        buffers = [each.buffer for each in self._inputs]
        if not any(buffer.records or buffer.lagging for buffer in buffers):
            return None
        return merge(buffers, min(most, _BATCH_RECORDS) if len(buffers) > 1 else most).records

    def put_back(self, records: list[Record]) -> None:
        """The last ones that were read."""
        for each in self._inputs:
            each.buffer.put_back([record for record in records if record.input == each.name])

    def bookmarks(self) -> dict[str, Bookmark]:
        """A pipe has none."""
        return {each.name: each.bookmark() for each in self._inputs if not each.source.live}


class _Input:
    def __init__(self, name: str, source: Source, decode: Decode, *, sorts: bool) -> None:
        self.name, self.source, self._decode, self._sorts = name, source, decode, sorts
        self.buffer = PartitionBuffer()
        self.buffer.lagging = True
        self._ended = False
        self._undecoded: list[Record] = []
        self._blocks: deque[tuple[Position, list[Record]]] = deque()  # each with the position before it
        self._summed = self._checksum = 0  # the first block's records that are in a bookmark already

    def resume(self, bookmark: Bookmark, stopping: Callable[[], bool]) -> bool:
        if self.source.live or bookmark == Bookmark():
            return True
        log.info("resuming %s after record %d", self.source.name, bookmark.position.lines + bookmark.records)
        if bookmark.position.consumed and not self.source.skip_to(bookmark.position, stopping):
            return False
        while len(self._undecoded) < bookmark.records and not self._ended:
            self._read_block()
        passed, self._undecoded = self._undecoded[: bookmark.records], self._undecoded[bookmark.records :]
        return (len(passed), _checksum(passed)) == (bookmark.records, bookmark.checksum)

    def read(self) -> None:
        if not (self._undecoded or self._ended):
            self._read_block()
        if self._undecoded:
            self._decode(self._undecoded)
            self.buffer.extend(self._undecoded)
            self._undecoded = []
        self.buffer.lagging = not self._ended

    def bookmark(self) -> Bookmark:
        if not (handed_out := self._drop_blocks()):
            return Bookmark(self._blocks[0][0] if self._blocks else self.source.position)
        position, records = self._blocks[0]
        self._checksum = _checksum(records[self._summed : handed_out], self._checksum)
        self._summed = handed_out
        return Bookmark(position, handed_out, self._checksum)

    def _read_block(self) -> None:
        self._drop_blocks()
        position = self.source.position
        records = self._read_records()
        while self._sorts and not self._ended and len(records) < _SORTED_RECORDS:
            records += self._read_records()
        if records:
            records = self._by_time(records) if self._sorts else records
            self._blocks.append((position, records))
            self._undecoded += records

    def _read_records(self) -> list[Record]:
        records = self.source.read()
        self._ended = records is None
        for record in records or ():
            record.input = self.name
            if record.offset >= PART:
                record.source, record.offset = divmod(record.offset, PART)
        return records or []

    def _by_time(self, records: list[Record]) -> list[Record]:
        """A record with no time stays behind the one before it."""
        self._decode(records)
        times, time = [], -math.inf
        for record in records:
            times.append(time := time if record.time is None else record.time)
        if time == -math.inf:
            log.warning(
                "%s has no times, so its labels cannot be placed among the events, and most may miss them: "
                "name their time in input.labels_time",
                self.source.name,
            )
        return [records[at] for at in sorted(range(len(records)), key=times.__getitem__)]

    def _drop_blocks(self) -> int:
        """Forget the blocks that were handed out whole. Returns how much of the next one was."""
        waiting = len(self.buffer.records) + len(self._undecoded)
        handed_out = sum(len(records) for _, records in self._blocks) - waiting
        while self._blocks and handed_out >= len(self._blocks[0][1]):
            handed_out -= len(self._blocks.popleft()[1])
            self._summed = self._checksum = 0
        return handed_out


def _checksum(records: list[Record], earlier: int = 0) -> int:
    return zlib.crc32("".join([ascii(record.value) for record in records]).encode(), earlier)

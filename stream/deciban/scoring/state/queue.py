"""The rows of one group, in the order of their sort bytes, with bounded memory."""

import heapq

from deciban_connectors import raw
from deciban_connectors.disk.rows import Rows
from deciban_connectors.disk.table import Order

AHEAD = 64  # entries that are read from the disk at a time, and that stay when the queue is sifted


class Queue:
    """An entry is a row's sort bytes and then its key. One whose row has changed is passed over.

    It has the rows that are in memory, and of those on disk the first few: all up to `_read_to`. Most come in
    order, and wait in a line. Only the others pay for a heap.
    """

    def __init__(self, rows: Rows, order: Order, group: int) -> None:
        self._rows, self._order, self._group = rows, order, group
        self._tag, self._start, self._width = order.group.start, order.sort.start, len(order.sort)
        self._line: list[bytes] = []
        self._front = 0  # the line's entries before this one have left
        self._heap: list[bytes] = []
        self._read_to: bytes | None = b"" if rows.on_disk else None  # None: to the end
        self._sift_at = AHEAD

    def offer(self, key: bytes, row: bytes, before: bytes | None) -> bool:
        """Take a row of this group, unless it was here already as `before`. True if it is now the first."""
        if before is not None and self._has(before, row, self._start):
            return False
        if len(self._line) - self._front + len(self._heap) >= self._sift_at:
            self._sift()
        entry, line = row[self._start : self._start + self._width] + key, self._line
        if len(line) > self._front and _precedes(entry, line[-1]):  # either may be out of order
            heapq.heappush(self._heap, line.pop())
        if len(line) > self._front and _precedes(entry, line[-1]):
            heapq.heappush(self._heap, entry)
        else:
            line.append(entry)
            if len(line) - self._front > 1:
                return False
        return self._least() is entry

    def peek(self) -> bytes | None:
        """The first entry, whose row may have changed."""
        least = self._least()
        while self._read_to is not None and (least is None or least[: self._width] > self._read_to):
            found = self._rows.ordered(self._order, bytes([self._group]), self._read_to, AHEAD)
            for sort, key in found:
                if not self._rows.is_cached(key):
                    heapq.heappush(self._heap, sort + key)
            self._read_to, least = found[-1][0] if len(found) == AHEAD else None, self._least()
        return least

    def pop(self) -> str | None:
        """After `peek`: that entry's id, if its row has not changed. It must then leave its place."""
        entry = self._take_least()
        return raw.text_at(entry, self._width, len(entry) - self._width) if self._holds(entry) else None

    def first(self) -> bytes | None:
        """The first entry whose row has not changed."""
        while (entry := self.peek()) is not None and not self._holds(entry):
            self._take_least()
        return entry

    def _least(self) -> bytes | None:
        if self._is_heap_first():
            return self._heap[0]
        return self._line[self._front] if self._front < len(self._line) else None

    def _take_least(self) -> bytes:
        if self._is_heap_first():
            return heapq.heappop(self._heap)
        entry, self._line[self._front] = self._line[self._front], b""
        self._front += 1
        if 2 * self._front > len(self._line) + AHEAD:
            del self._line[: self._front]
            self._front = 0
        return entry

    def _is_heap_first(self) -> bool:
        if not self._heap:
            return False
        return self._front == len(self._line) or _precedes(self._heap[0], self._line[self._front])

    def _holds(self, entry: bytes) -> bool:
        row = self._rows.get(entry[self._width :])
        return row is not None and self._has(row, entry, 0)

    def _has(self, row: bytes, data: bytes, start: int) -> bool:
        """Whether a row is in this group, with the sort bytes that `data` has from `start`."""
        if len(row) < self._start + self._width or row[self._tag] != self._group:
            return False
        return not raw.compare(row, self._start, data, start, self._width)

    def _sift(self) -> None:
        """Drop the entries that are out of date, and those that the disk can give again."""
        entries, width, has_left = sorted(self._line[self._front :] + self._heap), self._width, False
        line: list[bytes] = []
        for entry in entries:
            if line and entry == line[-1]:
                continue
            if len(line) >= AHEAD and self._rows.on_disk and not self._rows.is_cached(entry[width:]):
                has_left = True
            elif len(line) < AHEAD or self._holds(entry):
                line.append(entry)
        if has_left and (self._read_to is None or line[AHEAD - 1][:width] < self._read_to):
            self._read_to = line[AHEAD - 1][:width]
        self._line, self._front, self._heap = line, 0, []
        self._sift_at = 2 * len(line) + AHEAD


def _precedes(entry: bytes, other: bytes) -> bool:
    order = raw.compare(entry, 0, other, 0, min(len(entry), len(other)))
    return order < 0 or (order == 0 and len(entry) < len(other))

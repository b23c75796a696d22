"""Values by key, of which the latest written stay in memory and the rest go to disk.

A commit appends its changes to a journal. They reach the table only once newer ones push them out of memory,
so a row that lives briefly never does, and a small run has no table to pay for. Opening replays the journal.
Where only the front of a long value has changed, the journal takes only that: a patch.
"""

import heapq
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from threading import Lock

from deciban_connectors import raw
from deciban_connectors.disk import scratch
from deciban_connectors.disk.table import Changes, Extent, Journalled, Order, Table

ROW_BYTES = 170  # what Python adds to a key and its value
JOURNALS_A_CACHE = 3  # the journal has each version of a row, and the cache only the last
JOURNAL_FLOOR_BYTES = 1 << 19
RELIEF_ROWS, RELIEF_BYTES = 20_000, 16 << 20  # an edit under this size is stored whole or not at all
LEAST_SPARED = 256  # bytes, by a patch
FILTERS_A_CACHE = 32
PAGE = 1000  # rows of a scan


class _Cached:
    __slots__ = ("commit", "is_pending", "key", "unchanged", "value")

    def __init__(self, key: bytes) -> None:
        self.key = key
        self.value: bytes | None = None
        self.commit = 0  # the number of the last that has it whole; 0 once it has left memory
        self.is_pending = False
        self.unchanged = 0  # bytes at its end, since the last commit

    def size(self) -> int:
        return ROW_BYTES + len(self.key) + (0 if self.value is None else len(self.value))


class Rows:
    """One thread changes it. Others may `get` while that one commits."""

    def __init__(self, cache_bytes: int, orders: Sequence[Order] = ()) -> None:
        self.cache_bytes = cache_bytes
        self.pending: Changes = {}  # since the last commit
        self.pending_bytes = 0  # at most
        self.on_disk = False  # whether the table may have any row
        self.extent = Extent()  # of the journal
        self.disk = 0, 0  # which database it is in, and the bytes of all that, as of the last commit
        self.store_pending: Callable[[], None] | None = None  # set by a connector, for `relieve`
        self._orders = tuple(orders)
        self._table: Table | None = None
        self._journalled = False
        self._cache: dict[bytes, _Cached] = {}
        self._written: list[_Cached] = []  # the pending ones
        self._commits: deque[tuple[list[_Cached], int]] = deque()  # each one's rows, the last first, and size
        self._number = 1  # of the next commit
        self._spilled: bytearray | None = None  # a Bloom filter of the table's keys, if it has seen them all
        self._size = self._journal_size = 0

    def get(self, key: bytes) -> bytes | None:
        cached = self._cache.get(key)
        if cached is not None:
            return cached.value
        if not self.on_disk or self._table is None or not self._may_be_on_disk(key):
            return None
        return self._table.get(key)

    def put(self, key: bytes, value: bytes | None) -> bool:
        """None deletes. True if the key was in memory."""
        cached = self._cache.get(key)
        was_cached = cached is not None
        if cached is not None:
            self._size -= cached.size()
            if value is None or cached.value is None or not self._journalled:
                cached.unchanged = 0
            else:
                same = raw.common_end(value, cached.value)
                cached.unchanged = min(cached.unchanged, same) if cached.is_pending else same
            cached.value = value
        else:
            cached = _Cached(key)
            cached.value, self._cache[key] = value, cached
        self._size += cached.size()
        self._make_pending(cached)
        return was_cached

    def is_cached(self, key: bytes) -> bool:
        return key in self._cache

    def cached(self) -> Iterator[tuple[bytes, bytes]]:
        """The rows in memory, which `ordered` knows nothing of."""
        for cached in self._cache.values():
            if cached.value is not None:
                yield cached.key, cached.value

    def ordered(
        self, order: Order, group: bytes, after: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]:
        """The sort bytes and keys of a group's next rows on disk. With no `after`, of its last ones.

        A row may have changed in memory since.
        """
        return self._table.ordered(order, group, after, limit) if self.on_disk and self._table else []

    def scan(self, start: bytes = b"", end: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        """By key, from `start` to before `end`. Rows may change meanwhile, but new ones may be missed."""
        cached = sorted([key for key in self._cache if start <= key and (end is None or key < end)])
        for key, _ in groupby(heapq.merge(cached, self._keys_on_disk(start, end))):
            if (value := self.get(key)) is not None:
                yield key, value

    def needs_relief(self) -> bool:
        return len(self.pending) > RELIEF_ROWS or self.pending_bytes > RELIEF_BYTES

    def relieve(self) -> None:
        """Call it between the steps of a long edit, wherever the rows may be stored as they stand."""
        if self.needs_relief() or (not self._journalled and len(self.pending) > RELIEF_ROWS // 8):
            (self.store_pending or self.commit)()

    def attach(
        self,
        database: sqlite3.Connection,
        name: str,
        extent: Extent,
        place: str,
        advice: str,
        lock: "Lock | None" = None,
    ) -> None:
        """Become what a database holds under this name. `extent` is as the last commit there left it.

        Nothing is written before a commit. Errors name the `place`, and give `advice` if it is damaged.
        """
        table = Table(database, name, self._orders, place, advice, lock)
        self.clear()
        self._table, self._journalled, self.extent, self.on_disk = table, True, extent, extent.on_disk
        for changes in table.journal(extent):
            for key, value in changes.items():
                if not isinstance(value, tuple):
                    self.put(key, value)
                elif (before := self._cache.get(key)) is not None and before.value is not None:
                    # With none, the table or a later commit has the row.
                    self.put(key, value[0] + before.value[-value[1] :])
            self._retire_pending()

    def clear(self) -> None:
        """Become empty, and let go of any database."""
        self.pending, self._cache, self._written, self._commits = {}, {}, [], deque()
        self._size = self._journal_size = self.pending_bytes = 0
        self._spilled = None
        self._table, self._journalled, self.on_disk, self.extent = None, False, False, Extent()

    def commit(self, flush: bool = False) -> None:
        """Within a transaction of the attached database, in which `extent` must then be stored too.

        With `flush` the journal is emptied, and with it the versions that were replaced.
        """
        if self.on_disk and self._table is not None:
            self._table.prepare()  # an order may be new
        last = self.extent.last + bool(self.pending)
        changes = None
        if self.pending:
            self._carry_forward()
            changes = self._as_journalled() if self._journalled else None
            self._retire_pending()
        self._spill(-1 if flush else self.cache_bytes)
        first = last + 1 - len(self._commits)
        if self._journalled and self._table is not None:
            if first > self.extent.first:
                self._table.trim(first)
            if changes is not None and first <= last:  # after the trim, so that it takes the freed pages
                self._table.append(last, changes)
        self.extent = Extent(first, last, self.on_disk)
        if self._table is not None:
            self.disk = self._table.database()

    def _make_pending(self, cached: _Cached) -> None:
        self.pending[cached.key] = cached.value
        self.pending_bytes += cached.size()
        if not cached.is_pending:
            cached.is_pending = True
            self._written.append(cached)

    def _as_journalled(self) -> Journalled:
        changes: Journalled = self.pending.copy()  # type: ignore[assignment]
        for cached in self._written:
            if cached.unchanged >= LEAST_SPARED and cached.value is not None:
                changes[cached.key] = cached.value[: len(cached.value) - cached.unchanged], cached.unchanged
        return changes

    def _carry_forward(self) -> None:
        """Journal the oldest rows again once the journal far outweighs them, so that its start can go."""
        excess = self._journal_size - JOURNALS_A_CACHE * max(self._size, JOURNAL_FLOOR_BYTES)
        number = self._number - len(self._commits)
        for written, size in self._commits:
            if excess <= 0:
                break
            while written:
                cached = written.pop()
                if cached.commit == number:
                    cached.unchanged = 0
                    if not cached.is_pending:
                        self._make_pending(cached)
            excess, number = excess - size, number + 1

    def _retire_pending(self) -> None:
        whole, size = [], 0
        while self._written:
            cached = self._written.pop()
            cached.is_pending = False
            if cached.unchanged >= LEAST_SPARED:
                size += cached.size() - cached.unchanged
                continue
            size += cached.size()
            if cached.value is None and not self.on_disk:  # so the deletion has nothing to hide
                self._size -= cached.size()
                self._drop(cached)
            else:
                cached.commit = self._number
                whole.append(cached)
        self._commits.append((whole, size))
        self._journal_size += size
        self.pending, self.pending_bytes = {}, 0
        self._number += 1

    def _drop(self, cached: _Cached) -> None:
        del self._cache[cached.key]
        cached.commit = 0

    def _spill(self, cache_bytes: int) -> None:
        """Move the oldest rows to the table: no more than needed, so that a commit costs what it added."""
        moved: list[_Cached] = []
        while self._commits:
            written, size = self._commits[0]
            number = self._number - len(self._commits)
            while written:
                cached = written[-1]
                if cached.commit == number:
                    if self._size <= cache_bytes:
                        break
                    moved.append(cached)
                    self._size -= cached.size()
                written.pop()
            if written:
                break
            self._commits.popleft()
            self._journal_size -= size
        if not moved:
            return
        if self._table is None:
            database, place = scratch.database()
            self._table = Table(database, "rows", self._orders, place, "run again")
        if not self.on_disk:
            self._spilled = bytearray(max(self.cache_bytes, 0) // FILTERS_A_CACHE + 1)
        if (spilled := self._spilled) is not None:
            for cached in moved:
                bit = _bit_of(cached.key, spilled)
                spilled[bit >> 3] |= 1 << (bit & 7)
        self._table.write({cached.key: cached.value for cached in moved})
        self.on_disk = True
        for cached in moved:
            self._drop(cached)

    def _may_be_on_disk(self, key: bytes) -> bool:
        spilled = self._spilled
        if spilled is None:
            return True
        bit = _bit_of(key, spilled)
        return spilled[bit >> 3] >> (bit & 7) & 1 == 1

    def _keys_on_disk(self, start: bytes, end: bytes | None) -> Iterator[bytes]:
        while self.on_disk and self._table and (keys := self._table.keys(start, PAGE)):
            for key in keys:
                if end is not None and key >= end:
                    return
                yield key
            start = keys[-1] + b"\0"


def _bit_of(key: bytes, bloom_filter: bytearray) -> int:
    return abs(hash(key) >> 1) % (8 * len(bloom_filter))

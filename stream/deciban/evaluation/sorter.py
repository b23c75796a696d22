"""An external merge sort: more entries than fit in memory, in their order."""

import pickle
import sqlite3
import zlib
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

Entry = tuple[Any, ...]

# As pickled. A merge holds up to two chunks of each run.
RUN_BYTES, CHUNK_BYTES = 1 << 22, 1 << 14
_WEIGH_EVERY = 61  # entries. A prime, so that kinds that take turns are all weighed


class Sorter:
    """Entries are tuples, which their first `width` items tell apart.

    They wait in the `database` or, with none, compressed in memory.
    """

    def __init__(self, width: int, database: sqlite3.Connection | None) -> None:
        self._width, self._database = width, database
        self._run: list[Entry] = []
        self._run_bytes = 0
        self._chunks: list[tuple[Entry, Any]] = []  # the first key of each, with its row or its bytes
        if database is not None:
            database.executescript("CREATE TABLE chunks (packed); BEGIN")

    def add(self, entries: list[Entry]) -> None:
        if weighed := entries[::_WEIGH_EVERY]:
            self._run += entries
            self._run_bytes += len(pickle.dumps(weighed)) * len(entries) // len(weighed)
        if self._run_bytes >= RUN_BYTES:
            self.end_run()

    def end_run(self) -> None:
        """Put away what was added since the last."""
        run, size = sorted(self._run), len(self._run) * CHUNK_BYTES // max(self._run_bytes, 1) + 1
        for start in range(0, len(run), size):
            self._chunks.append((run[start][: self._width], self._put(run[start : start + size])))
        self._run, self._run_bytes = [], 0

    def __iter__(self) -> Iterator[list[Entry]]:
        """In batches. Chunks are opened in order of their first keys, so all before the next are in hand."""
        self.end_run()
        pool: list[Entry] = []
        left = 0
        for first, chunk in sorted(self._chunks):
            if len(pool) > 2 * left:  # or the same entries would be sorted again for each chunk
                pool.sort()
                ready = bisect_left(pool, first)
                yield pool[:ready]
                del pool[:ready]
                left = len(pool)
            pool += self._get(chunk)
        yield sorted(pool)

    def _put(self, entries: list[Entry]) -> Any:
        packed = pickle.dumps(entries)
        if self._database is None:
            return zlib.compress(packed, 1)
        return self._database.execute("INSERT INTO chunks VALUES (?)", (packed,)).lastrowid

    def _get(self, chunk: Any) -> Any:
        if self._database is None:
            return pickle.loads(zlib.decompress(chunk))
        [(packed,)] = self._database.execute("SELECT packed FROM chunks WHERE rowid = ?", (chunk,))
        return pickle.loads(packed)

"""One store's rows and journal as SQLite tables. SQLite checks no content, so each row has a checksum."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import msgspec
from msgspec import Struct

from deciban_connectors.contract import ConnectorError

Changes = dict[bytes, bytes | None]
# A patch is a value's new front, and the length of the end that it keeps.
Journalled = dict[bytes, bytes | tuple[bytes, int] | None]
_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR


class Order(NamedTuple):
    """Two ranges of a value's bytes: the group that its row is in, unless they are zeros, and its rank."""

    group: range
    sort: range


class Extent(Struct, frozen=True, array_like=True):
    """The numbers of a journal's commits, so that a lost one shows."""

    first: int = 1
    last: int = 0
    on_disk: bool = False  # whether any has moved on to the table


class DamagedError(ConnectorError):
    """What a disk gave back is not what was stored."""


def explained(error: Exception, place: str, advice: str) -> ConnectorError:
    """For an OSError, or one of SQLite's."""
    if isinstance(error, OSError):
        cause = error.strerror
    elif getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
        return DamagedError(f"the state in {place} is damaged ({ascii(str(error))[1:-1]}): {advice}")
    else:
        cause = str(error)
    return ConnectorError(
        f"cannot use the state folder {place} ({cause}): its last commit is intact, "
        "so check the disk's free space and the folder's permissions, and run again"
    )


class Table:
    """The connection must allow any thread. The caller begins and ends its transactions, if it wants any.

    Threads that use it at once must share a `lock`, since a connection has room for only one error.
    """

    def __init__(
        self,
        database: sqlite3.Connection,
        name: str,
        orders: Sequence[Order],
        place: str,
        advice: str,
        lock: "threading.Lock | None" = None,
    ) -> None:
        self._database, self._place, self._advice = database, place, advice
        self._rows, self._journal, self._orders = f"{name}_rows", f"{name}_journal", orders
        self._select = f"SELECT value FROM {self._rows} WHERE key = ?"
        self._lock = lock or threading.Lock()
        self._is_prepared = False

    def get(self, key: bytes) -> bytes | None:
        found = self._ask(self._select, (key,))
        return self._checked(found[0][0], crc32(key)) if found else None

    def keys(self, start: bytes, limit: int) -> list[bytes]:
        found = self._ask(f"SELECT key FROM {self._rows} WHERE key >= ? ORDER BY key LIMIT ?", (start, limit))
        return [key for (key,) in found]

    def ordered(
        self, order: Order, group: bytes, after: bytes | None, limit: int
    ) -> list[tuple[bytes, bytes]]:
        grouping, sort, is_in = _in_sql(order)
        rank = f"ORDER BY {sort} DESC" if after is None else f"AND {sort} > ? ORDER BY {sort}"
        query = f"SELECT {sort}, key FROM {self._rows} WHERE {is_in} AND {grouping} = ? {rank} LIMIT {limit}"
        return self._ask(query, (group,) if after is None else (group, after))

    def write(self, changes: Changes) -> None:
        self.prepare()
        is_own = not self._database.in_transaction
        if is_own:
            self._ask("BEGIN")
        rows = changes.items() if self._orders else sorted(changes.items())
        self._each(
            f"DELETE FROM {self._rows} WHERE key = ?", [(key,) for key, value in rows if value is None]
        )
        self._each(
            f"INSERT INTO {self._rows} VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
            [(key, _sealed(value, crc32(key))) for key, value in rows if value is not None],
        )
        if is_own:
            self._ask("COMMIT")

    def append(self, number: int, changes: Journalled) -> None:
        self.prepare()
        content = _sealed(msgspec.msgpack.encode(changes), number & 0xFFFFFFFF)
        self._ask(f"INSERT INTO {self._journal} VALUES (?, ?)", (number, content))

    def trim(self, before: int) -> None:
        self.prepare()
        self._ask(f"DELETE FROM {self._journal} WHERE number < ?", (before,))

    def journal(self, extent: Extent) -> Iterator[Journalled]:
        for number in range(extent.first, extent.last + 1):
            found = self._ask(f"SELECT content FROM {self._journal} WHERE number = ?", (number,))
            content = self._checked(found[0][0] if found else None, number & 0xFFFFFFFF)
            yield msgspec.msgpack.decode(content, type=Journalled)

    def database(self) -> tuple[int, int]:
        """What tells it from others, and its size in bytes."""
        return id(self._database), self._ask("PRAGMA page_count")[0][0] * self._ask("PRAGMA page_size")[0][0]

    def prepare(self) -> None:
        if self._is_prepared:
            return
        # Rows with an order are met in about that order, so they lie as they came. Others lie by key.
        layout = "" if self._orders else "WITHOUT ROWID"
        self._ask(f"CREATE TABLE IF NOT EXISTS {self._rows} (key BLOB PRIMARY KEY, value BLOB) {layout}")
        self._ask(f"CREATE TABLE IF NOT EXISTS {self._journal} (number INTEGER PRIMARY KEY, content BLOB)")
        for order in self._orders:
            grouping, sort, is_in = _in_sql(order)
            name = f"{self._rows}_{order.group.start}_{order.sort.start}"
            self._ask(f"CREATE INDEX IF NOT EXISTS {name} ON {self._rows} ({grouping}, {sort}) WHERE {is_in}")
        self._is_prepared = True

    def _checked(self, sealed: object, seed: int) -> bytes:
        if not isinstance(sealed, bytes) or crc32(value := sealed[:-4], seed).to_bytes(4) != sealed[-4:]:
            raise explained(ValueError("wrong checksum in a row"), self._place, self._advice)
        return value

    def _ask(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            with self._lock:
                return self._database.execute(query, values).fetchall()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise explained(error, self._place, self._advice) from None

    def _each(self, query: str, rows: Iterable[Sequence[bytes]]) -> None:
        try:
            self._database.executemany(query, rows)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise explained(error, self._place, self._advice) from None


def _sealed(value: bytes, seed: int) -> bytes:
    return value + crc32(value, seed).to_bytes(4)


def _in_sql(order: Order) -> tuple[str, str, str]:
    """A query uses an index only if it spells these as the index does."""
    group, sort = (f"substr(value, {each.start + 1}, {len(each)})" for each in order)
    return group, sort, f"{group} != x'{bytes(len(order.group)).hex()}'"

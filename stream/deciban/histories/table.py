# cython: boundscheck=False, wraparound=False, cdivision=True
"""Rows of numbers, found by a key of two hashes. Those in use are in flat arrays, in front of a store."""

import secrets
import struct
from array import array
from typing import Any

from deciban.errors import damaged
from deciban.histories.updates import field_key
from deciban_connectors import raw
from deciban_connectors.disk.rows import Rows

_WORD = 2**64 - 1
_FIRST_SLOT_BITS = 4
_NO_KEYS, _NO_CELLS, _NO_INDICES = array("q", [0]), array("d", [0.0]), array("i", [0])
STORED, CHANGED, ABSENT = 0, 1, 2  # what a row of the arrays is, beside the store
KEY = struct.Struct(">QBQ")  # in the store: a hash, the table, a hash. So an entity's rows lie together


class Table:
    """A row is known by the position of its first cell, which holds the time of its last use.

    A position is good until `clear`. In the store, the `named` columns come last and are followed by a hash
    of each name, since they follow the config.
    """

    def __init__(
        self, store: Rows, number: int, columns: dict[str, float], named: tuple[str, ...] = ()
    ) -> None:
        self.number = number
        self.columns = (*columns, *named)
        self.width = len(self.columns)
        self.size = 0  # rows, in the arrays or the store
        self.changed = 0  # rows of the arrays that the store lacks
        self._store = store
        self._blank = array("d", [*columns.values(), *[0.0] * len(named)])
        self._fixed = len(columns)
        self._names = [(field_key(name) >> 32).to_bytes(4) for name in named]
        self._suffix = b"".join(self._names)
        self._format = struct.Struct(f"<{self.width}d")
        self._key, self._value = bytearray(KEY.size), bytearray(8 * self.width) + self._suffix
        # Random, so that nobody can choose values that crowd one part of the index. No result depends on it.
        self._multiplier = secrets.randbits(64) | 1
        self.clear()

    def find(self, first: int, second: int) -> int:
        """The row, to be read, or -1."""
        index = self._slots[self._slot(first, second)]
        if index < 0 and not self._has_all:
            index = self._fetch(first, second)
        return -1 if index < 0 or self._states[index] == ABSENT else index * self.width

    def find_or_add(self, first: int, second: int) -> int:
        """The row, to be changed."""
        index = self._slots[self._slot(first, second)]
        if index < 0:
            index = self._fetch(first, second)
        self._mark(index)
        return index * self.width

    def store_changes(self) -> None:
        for place in range(self.changed):
            index = self._changed[place]
            self._store.put(
                self._key_of(self.keys[2 * index], self.keys[2 * index + 1]), self._value_of(index)
            )
            self._states[index] = STORED
        self.changed = 0

    def shed(self) -> None:
        """Empty the arrays of all but the changed rows."""
        kept = []
        for place in range(self.changed):
            index = self._changed[place]
            kept.append((self.keys[2 * index], self.keys[2 * index + 1], self._value_of(index)))
        self.clear()
        for first, second, value in kept:
            index = self._append(first, second)
            self._read(index, value)
            self._mark(index)

    def clear(self) -> None:
        """Empty the arrays, once their changes are stored."""
        self._arrays: tuple[array[Any], ...] = array("q"), array("d"), array("i"), array("i")
        self._length = self.changed = 0
        self._has_all = not self.size
        self._reserve(8)
        self._reindex()

    def cached_bytes(self) -> int:
        return self._length * 8 * (self.width + 3)

    def nbytes(self) -> int:
        """As a cap counts them: 8 for each cell and each half of a key, and 8 to find the row."""
        return self.size * 8 * (self.width + 3)

    def encoded(self, cells: dict[str, float]) -> bytes:
        """A row for the store, from one whose columns may differ."""
        ours = [cells.get(self.columns[column], self._blank[column]) for column in range(self.width)]
        return self._format.pack(*ours) + self._suffix

    def decoded(self, value: bytes) -> tuple[float, ...]:
        if self._has_our_columns(value):
            return self._format.unpack_from(value)
        count, rest = divmod(len(value) - 8 * self._fixed, 12)
        if count < 0 or rest:
            raise damaged("row of the histories", "it has the wrong length")
        cells, names = struct.unpack_from(f"<{self._fixed + count}d", value), value[len(value) - 4 * count :]
        named = {names[4 * place : 4 * place + 4]: cells[self._fixed + place] for place in range(count)}
        return (*cells[: self._fixed], *[named.get(name, 0.0) for name in self._names])

    def _has_our_columns(self, value: bytes) -> bool:
        start, size = 8 * self.width, len(self._suffix)
        return len(value) == start + size and not raw.compare(value, start, self._suffix, 0, size)

    def _fetch(self, first: int, second: int) -> int:
        """Give a key its place in the arrays, with the store's row or else a blank one."""
        value = None if self._has_all else self._store.get(self._key_of(first, second))
        if value is not None and not self._has_our_columns(value):
            value = self._format.pack(*self.decoded(value))
        index = self._append(first, second)
        if value is None:
            for column in range(self.width):
                self.cells[index * self.width + column] = self._blank[column]
            self._states[index] = ABSENT
        else:
            self._read(index, value)
        return index

    def _append(self, first: int, second: int) -> int:
        index = self._length
        if index == len(self._states):
            self._reserve(index + index // 8 + 8)
        self._length += 1
        self.keys[2 * index], self.keys[2 * index + 1] = first, second
        self._slots[self._slot(first, second)] = index
        if 2 * self._length > len(self._slots):  # each further probe would miss the processor's cache
            self._reindex()
        return index

    def _mark(self, index: int) -> None:
        if self._states[index] != CHANGED:
            self.size += self._states[index] == ABSENT
            self._states[index] = CHANGED
            self._changed[self.changed] = index
            self.changed += 1

    def _read(self, index: int, data: bytes) -> None:
        self._states[index] = STORED
        for column in range(self.width):
            self.cells[index * self.width + column] = cell = raw.double_at(data, 8 * column)
            if cell != cell:
                raise damaged("row of the histories", "a count is not a number")

    def _value_of(self, index: int) -> bytes:
        for column in range(self.width):
            raw.put_double(self._value, 8 * column, self.cells[index * self.width + column])
        return raw.first_bytes(self._value, len(self._value))

    def _key_of(self, first: int, second: int) -> bytes:
        """As `KEY` packs it."""
        raw.put_whole(self._key, 0, 8, first)
        raw.put_whole(self._key, 8, 1, self.number)
        raw.put_whole(self._key, 9, 8, second)
        return raw.first_bytes(self._key, len(self._key))

    def _reindex(self) -> None:
        bits = max(_FIRST_SLOT_BITS, int(2 * self._length).bit_length())
        self._shift = 64 - bits
        self._slots = array("i", [-1]) * (1 << bits)
        for index in range(self._length):
            self._slots[self._slot(self.keys[2 * index], self.keys[2 * index + 1])] = index

    def _slot(self, first: int, second: int) -> int:
        """The slot that has this key's row, or else the free one where it belongs."""
        mixed = first ^ second
        slot = ((mixed * self._multiplier) & _WORD) >> self._shift
        while True:
            index = self._slots[slot]
            if index < 0 or (self.keys[2 * index] == first and self.keys[2 * index + 1] == second):
                return slot
            slot = (slot + 1) & (len(self._slots) - 1)

    def _reserve(self, rows: int) -> None:
        # Compiled, these are views, which pin their arrays.
        self.keys, self.cells, self._states, self._changed = _NO_KEYS, _NO_CELLS, _NO_INDICES, _NO_INDICES
        for each, length in zip(self._arrays, (2 * rows, self.width * rows, rows, rows), strict=True):
            each.frombytes(bytes(each.itemsize * (length - len(each))))
        self.keys, self.cells, self._states, self._changed = self._arrays

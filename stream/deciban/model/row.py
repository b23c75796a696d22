# cython: boundscheck=False, wraparound=False, cdivision=True
"""An event's inputs as a row of slots and values: how they travel from the histories to the last lesson.

A packed value starts with two bytes, which hold its kind (3 bits) and its name's slot (13). A name that has
no slot follows them. Then comes the value: as many bytes as its kind says, or a length and so many bytes.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from deciban_connectors import raw

SMALL, WHOLE, REAL, TEXT, NO, YES, OTHER, END = 0, 1, 2, 3, 4, 5, 6, 7  # stored, but for the last
# A name past either limit is spelt out in each row, so that a stream of ever new names takes no memory.
MOST_SLOTS, LONGEST_NAME = 4096, 128
SPELT = 8191  # in place of a slot
LARGEST_WHOLE = 2**31 - 1  # of that kind, which is stored with as much added

_pack, _unpack = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


class Row:
    """It never changes. Its features are those that are `given`, and then the packed ones, which win."""

    def __init__(self, given: dict[Any, Any] | None, slots: "Slots | None" = None, data: bytes = b"") -> None:
        self.given = given  # the event's own, while they are still the objects that were decoded
        self.slots, self.data = slots, data
        self._all = None if data else given or {}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.features())

    def features(self) -> dict[Any, Any]:
        """By name, for all that is rare. The dict must not be changed."""
        if self._all is None:
            features, cursor = {} if self.given is None else self.given.copy(), Cursor()
            cursor.start(self)
            while cursor.advance():
                features[cursor.name] = cursor.value()
            self._all = features
        return self._all


class Cursor:
    """Goes through a row's packed values. A number makes no object unless `value` is asked for."""

    def __init__(self) -> None:
        self.name: Any = None
        self.kind = END
        self.number = 0.0  # for a kind up to REAL
        self._data = b""
        self._names: list[str] = []
        self._at = self._start = 0  # where the value ends and starts

    def start(self, row: Row) -> None:
        self._data, self._at = row.data, 0
        if row.slots is not None:
            self._names = row.slots.names

    def advance(self) -> bool:
        """False at the end. Raises ValueError if the row is damaged."""
        if self._at == len(self._data):
            self.kind = END
            return False
        head = raw.whole_at(self._data, self._take(2), 2)
        self.kind, slot = head >> 13, head & SPELT
        if slot < len(self._names):
            self.name = self._names[slot]
        elif slot == SPELT:
            start = self._take_counted(4)
            self.name = raw.text_at(self._data, start, self._at - start)
        else:
            raise ValueError("a feature's slot has no name")
        self._start = self._at
        if self.kind == SMALL:
            self.number = raw.whole_at(self._data, self._take(1), 1) + 0.0
        elif self.kind == WHOLE:
            self.number = raw.whole_at(self._data, self._take(4), 4) + 0.0 - LARGEST_WHOLE
        elif self.kind == REAL:
            self.number = raw.double_at(self._data, self._take(8))
        elif self.kind == TEXT:
            self._take_counted(1)
        elif self.kind == OTHER:
            self._take_counted(4)
        elif self.kind == END:
            raise ValueError("a feature's value is of no kind")
        return True

    def value(self) -> Any:
        if self.kind <= WHOLE:
            whole = int(self.number)
            return whole
        if self.kind == REAL:
            return self.number
        if self.kind == TEXT:
            return raw.text_at(self._data, self._start + 1, self._at - self._start - 1)
        return _unpack(self._data[self._start + 4 : self._at]) if self.kind == OTHER else self.kind == YES

    def _take(self, size: int) -> int:
        if size > len(self._data) - self._at:
            raise ValueError("a row of features is cut short")
        self._at += size
        return self._at - size

    def _take_counted(self, size: int) -> int:
        return self._take(raw.whole_at(self._data, self._take(size), size))


class Slots:
    """Names, each of which keeps its slot for good, and room to write one row at a time."""

    def __init__(self, names: list[str] | None = None) -> None:
        self.names = names or []
        self._slots = {name: slot for slot, name in enumerate(self.names)}
        self._buffer, self._size = bytearray(256), 0
        self._cursor = Cursor()

    def __reduce__(self) -> tuple[Any, ...]:
        return Slots, (self.names,)

    def slot(self, name: str) -> int:
        slot = self._slots.get(name)
        if slot is not None:
            return slot
        if len(self.names) >= MOST_SLOTS or len(name) > LONGEST_NAME:
            return SPELT
        self._slots[name] = len(self.names)
        self.names.append(name)
        return len(self.names) - 1

    def may_hold_any(self, features: dict[Any, Any]) -> bool:
        for name in features:
            if name in self._slots or len(name) > LONGEST_NAME:
                return True
        return len(self.names) >= MOST_SLOTS

    def start(self) -> None:
        self._size = 0

    def add_whole(self, name: str, value: int) -> None:
        if 0 <= value < 256:
            at = self._open(name, SMALL, 1)
            raw.put_whole(self._buffer, at, 1, value)
        elif -LARGEST_WHOLE <= value <= LARGEST_WHOLE:
            at = self._open(name, WHOLE, 4)
            raw.put_whole(self._buffer, at, 4, value + LARGEST_WHOLE)
        else:
            self._add_counted(name, OTHER, 4, _pack(value))

    def add_real(self, name: str, value: float) -> None:
        at = self._open(name, REAL, 8)
        raw.put_double(self._buffer, at, value)

    def add(self, name: str, value: Any) -> None:
        if type(value) is float:
            self.add_real(name, value)
        elif type(value) is str and len(value) < 64:
            self._add_counted(name, TEXT, 1, value.encode())
        elif type(value) is bool:
            self._open(name, YES if value else NO, 0)
        elif type(value) is int and -(2**62) < value < 2**62:
            self.add_whole(name, value)
        else:
            self._add_counted(name, OTHER, 4, _pack(value))

    def row(self, given: dict[Any, Any] | None) -> Row:
        """With what was added since `start`."""
        return Row(given, self, raw.first_bytes(self._buffer, self._size))

    def packed(self, row: Row) -> bytes:
        """All of a row's features, by these slots."""
        if row.slots is self and not row.given:
            return row.data
        if row.given and row.slots is not None and row.slots.may_hold_any(row.given):
            row = Row(row.features())  # or a value that is hidden would escape an erasure
        self.start()
        if row.given is not None:
            for name, value in row.given.items():
                self.add(name, value)
        cursor = self._cursor
        cursor.start(row)
        while cursor.advance():
            size = cursor._at - cursor._start
            at = self._open(cursor.name, cursor.kind, size)
            raw.put_bytes(self._buffer, at, row.data, cursor._start, size)
        return raw.first_bytes(self._buffer, self._size)

    def _add_counted(self, name: str, kind: int, size: int, data: bytes) -> None:
        self._put_counted(self._open(name, kind, size + len(data)), size, data)

    def _put_counted(self, at: int, size: int, data: bytes) -> None:
        raw.put_whole(self._buffer, at, size, len(data))
        raw.put_bytes(self._buffer, at + size, data, 0, len(data))

    def _open(self, name: str, kind: int, size: int) -> int:
        """Write a value's head, and return where its `size` bytes go."""
        slot = self.slot(name)
        at = self._reserve(2)
        raw.put_whole(self._buffer, at, 2, kind << 13 | slot)
        if slot == SPELT:
            spelt = name.encode()
            self._put_counted(self._reserve(4 + len(spelt)), 4, spelt)
        return self._reserve(size)

    def _reserve(self, size: int) -> int:
        self._size += size
        if self._size > len(self._buffer):
            self._buffer.extend(bytes(self._size))
        return self._size - size

"""A partition's entries by id and by deadline, packed so that a million take little memory and no GC time."""

import heapq
import struct
from collections.abc import Iterable

from deciban.errors import NONSENSE, damaged
from deciban.scoring.state.entries import ENTRY, Case, Entry, pack_into, unpack
from deciban.scoring.state.room import Room

Timer = tuple[float, int, str]  # the deadline, a serial number that settles ties, and the id
_TIMER = struct.Struct(">dQ")  # stored in front of the entry
_TIMER_BYTES = _TIMER.size


class OpenCases:
    def __init__(self, room: Room, stored: bool) -> None:
        self.serial = 0
        self.packed: dict[str, bytes] = {}
        self.changes: dict[str, bytes | None] | None = {} if stored else None
        self._room = room
        self._buffer = bytearray()  # a new one would be grown several times for each entry
        self._timers: list[Timer] = []  # a heap, also of entries since removed

    def get(self, case_id: str) -> Entry | None:
        packed = self.packed.get(case_id)
        if packed is None:
            return None
        try:
            return unpack(packed[_TIMER_BYTES:])
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None

    def entry(self, case_id: str) -> Entry:
        entry = self.get(case_id)
        assert entry is not None
        return entry

    def case(self, case_id: str) -> Case:
        entry = self.get(case_id)
        if not isinstance(entry, Case):
            raise damaged(ENTRY, "a label is in a case's place")
        return entry

    def timer(self, case_id: str) -> Timer:
        deadline, serial = _TIMER.unpack_from(self.packed[case_id])
        return deadline, serial, case_id

    def holds(self, timer: Timer) -> bool:
        """Whether the entry that was given this timer is still here."""
        packed = self.packed.get(timer[2])
        return packed is not None and _stored_serial(packed) == timer[1]

    def add(self, case_id: str, entry: Entry, deadline: float) -> Timer:
        self.serial += 1
        timer = deadline, self.serial, case_id
        self._store(case_id, _TIMER.pack(deadline, self.serial), entry)
        self._schedule(timer)
        return timer

    def update(self, case_id: str, entry: Entry) -> None:
        """Replace an entry, which keeps its timer."""
        self._store(case_id, self.packed[case_id][:_TIMER_BYTES], entry)

    def reschedule(self, case_id: str, deadline: float) -> None:
        serial = self.timer(case_id)[1]
        self._put(case_id, _TIMER.pack(deadline, serial) + self.packed[case_id][_TIMER_BYTES:])
        self._schedule((deadline, serial, case_id))

    def remove(self, case_id: str) -> None:
        self._put(case_id, None)

    def pop_due(self, now: float) -> str | None:
        """The id with the earliest deadline, if that has come. It must then be removed or rescheduled."""
        timers = self._timers
        while timers and timers[0][0] <= now:
            timer = heapq.heappop(timers)
            if timer[2] in self.packed and self.timer(timer[2]) == timer:
                return timer[2]
        return None

    def timers(self) -> list[Timer]:
        """Those of all entries, in the order in which the entries came."""
        self._sift()
        return sorted(self._timers, key=_serial)

    def load(self, changes: Iterable[tuple[str, bytes | None]]) -> None:
        """Take stored changes, before the partition takes its room. `timers` must follow the last of them."""
        for case_id, packed in changes:
            if packed is None:
                self.packed.pop(case_id, None)
            elif len(packed) <= _TIMER_BYTES:
                raise ValueError("an entry is cut short")
            else:
                self.packed[case_id] = packed

    def _schedule(self, timer: Timer) -> None:
        heapq.heappush(self._timers, timer)
        if len(self._timers) > 2 * len(self.packed) + 64:
            self._sift()

    def _sift(self) -> None:
        self._timers = [self.timer(case_id) for case_id in self.packed]
        heapq.heapify(self._timers)

    def _store(self, case_id: str, timer: bytes, entry: Entry) -> None:
        pack_into(entry, self._buffer, _TIMER_BYTES)
        self._buffer[:_TIMER_BYTES] = timer
        self._put(case_id, bytes(self._buffer))

    def _put(self, case_id: str, packed: bytes | None) -> None:
        room, before = self._room, self.packed.get(case_id)
        if before is not None:
            room.entries -= 1
            room.size -= len(before)
        if packed is not None:
            self.packed[case_id] = packed
            room.entries += 1
            room.size += len(packed)
        elif before is not None:
            del self.packed[case_id]
        if self.changes is not None:
            self.changes[case_id] = packed


def _stored_serial(packed: bytes) -> int:
    """Asked for several times a record, and compiled this is far quicker than `struct`."""
    serial = 0
    for place in range(8, 16):
        serial = serial << 8 | packed[place]
    return serial


def _serial(timer: Timer) -> int:
    return timer[1]

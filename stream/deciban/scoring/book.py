"""A shard's entries by id and by deadline, packed so that a million take little memory and no GC time."""

import heapq
import math
import struct
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from deciban.scoring.entries import Entry, pack, unpack

_TURN = struct.Struct(">dQ")  # the deadline, and a serial number that settles ties


class Book:
    """Nearly every entry is due a window after the clock, its `horizon`, so it joins the end of a queue.

    One that is due later waits in a small heap until the horizon reaches it.
    """

    def __init__(self, journaled: bool) -> None:
        self.serial = 0
        self.changes: dict[str, bytes | None] | None = {} if journaled else None
        self._queue: OrderedDict[str, bytes] = OrderedDict()
        self._ahead: dict[str, bytes] = {}
        self._ahead_turns: list[tuple[float, int, str]] = []  # also of entries since removed
        self._first_deadline = math.inf  # never later than the queue's first
        self._in_order = True

    def size(self) -> int:
        return len(self._queue) + len(self._ahead)

    def has(self, case_id: str) -> bool:
        return self._packed(case_id) is not None

    def get(self, case_id: str) -> Entry | None:
        packed = self._packed(case_id)
        return None if packed is None else unpack(packed[_TURN.size :])

    def deadline(self, case_id: str) -> float:
        deadline: float = _TURN.unpack_from(self._holder(case_id)[case_id])[0]
        return deadline

    def add(self, case_id: str, entry: Entry, deadline: float, horizon: float) -> None:
        self.serial += 1
        packed = _TURN.pack(deadline, self.serial) + pack(entry)
        if deadline > horizon:
            self._ahead[case_id] = packed
            heapq.heappush(self._ahead_turns, (deadline, self.serial, case_id))
            if len(self._ahead_turns) > 2 * len(self._ahead) + 64:
                self._index_ahead()
        else:
            self._queue[case_id] = packed
            self._first_deadline = min(self._first_deadline, deadline)
        self._note(case_id, packed)

    def update(self, case_id: str, entry: Entry) -> None:
        """Replace an entry, which keeps its turn."""
        holder = self._holder(case_id)
        holder[case_id] = packed = holder[case_id][: _TURN.size] + pack(entry)
        self._note(case_id, packed)

    def remove(self, case_id: str) -> None:
        del self._holder(case_id)[case_id]
        self._note(case_id, None)

    def reach(self, horizon: float) -> None:
        """Queue the entries that the horizon has come to. Must precede `add` and `first_due`."""
        if not self._in_order:
            self._sort(horizon)
        turns = self._ahead_turns
        while turns and turns[0][0] <= horizon:
            deadline, serial, case_id = heapq.heappop(turns)
            packed = self._ahead.get(case_id)
            if packed is not None and _TURN.unpack_from(packed)[1] == serial:
                self._queue[case_id] = self._ahead.pop(case_id)
                self._first_deadline = min(self._first_deadline, deadline)

    def first_due(self, now: float) -> str | None:
        if now < self._first_deadline:
            return None
        if not self._queue:
            self._first_deadline = math.inf
            return None
        case_id = next(iter(self._queue))
        self._first_deadline = self.deadline(case_id)
        return case_id if self._first_deadline <= now else None

    def bring_forward(self, case_id: str, deadline: float) -> None:
        packed = self._holder(case_id)[case_id]
        before, serial = _TURN.unpack_from(packed)
        if deadline < before:
            packed = _TURN.pack(deadline, serial) + packed[_TURN.size :]
            self.load([(case_id, packed)])
            self._note(case_id, packed)

    def ids(self) -> Iterator[str]:
        return chain(self._queue, self._ahead)

    def oldest(self, count: int) -> list[Entry]:
        return [unpack(packed[_TURN.size :]) for _, packed in islice(self.dump(), count)]

    def dump(self) -> Iterator[tuple[str, bytes]]:
        return chain(self._queue.items(), self._ahead.items())

    def load(self, changes: Iterable[tuple[str, bytes | None]]) -> None:
        for case_id, packed in changes:
            if packed is None:
                self._holder(case_id).pop(case_id, None)
            else:
                self._holder(case_id)[case_id] = packed
        self._in_order = False

    def _packed(self, case_id: str) -> bytes | None:
        packed = self._queue.get(case_id)
        return self._ahead.get(case_id) if packed is None else packed

    def _holder(self, case_id: str) -> dict[str, bytes]:
        return self._ahead if case_id in self._ahead else self._queue

    def _note(self, case_id: str, packed: bytes | None) -> None:
        if self.changes is not None:
            self.changes[case_id] = packed

    def _sort(self, horizon: float) -> None:
        self._queue.update(self._ahead)
        self._ahead.clear()
        for deadline, _, case_id in sorted(_turns(self._queue)):
            if deadline > horizon:
                self._ahead[case_id] = self._queue.pop(case_id)
            else:
                self._queue.move_to_end(case_id)
        self._index_ahead()
        self._first_deadline = -math.inf
        self._in_order = True

    def _index_ahead(self) -> None:
        self._ahead_turns = sorted(_turns(self._ahead))


def _turns(entries: dict[str, bytes]) -> list[tuple[float, int, str]]:
    turns = zip(map(_TURN.unpack_from, entries.values()), entries, strict=True)
    return [(deadline, serial, case_id) for (deadline, serial), case_id in turns]

"""The ids closed lately, so that a record sent again changes nothing. The newest keep their case."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from deciban.errors import NONSENSE, damaged
from deciban.events.labels import VOID, Label
from deciban.scoring.state.entries import ENTRY, Case, pack, unpack_case
from deciban.scoring.state.room import Room
from deciban.scoring.state.watermark import Watermark

# How an id was closed. These are stored.
NO = 0
YES = 1
DROPPED = 2
EXPIRED_AS_NO = 3
VOIDED = 4
STOPPED = 5
ENDINGS: dict[Label | None, int] = {False: NO, True: YES, VOID: VOIDED}


class ClosedChanges(Struct):
    kept: int  # how many of those closed before are still remembered: the newest
    ids: list[str]
    endings: bytes
    starts: list[float]
    cases: dict[str, bytes | None] = {}
    amended: dict[str, int] = {}  # endings


class ClosedIds:
    """First in, first out."""

    def __init__(self, room: Room, keep: float, stored: bool) -> None:
        self.endings: dict[str, int] = {}  # in the order of `_ids`
        self.cases: dict[str, bytes] = {}  # those that are kept
        self.changed = False
        self._room, self._keep = room, keep
        self._ids: deque[str] = deque()
        self._starts: deque[float] = deque()  # each is remembered for a window from then
        self._stored = 0  # how many of the oldest are in the changelog
        self._kept: deque[tuple[float, str]] = deque()  # the start and id of each of `cases`
        self._changed_cases: dict[str, bytes | None] | None = {} if stored else None
        self._amended: dict[str, int] = {}

    def add(self, case_id: str, ending: int, start: float, case: Case) -> None:
        self.endings[case_id] = ending
        self._amended.pop(case_id, None)  # of an earlier case with this id
        self._ids.append(case_id)
        self._starts.append(start)
        self._room.closed += 1
        self.changed = True
        if self._keep:
            self._kept.append((start, case_id))
            self._put(case_id, pack(case))

    def case(self, case_id: str) -> Case | None:
        packed = self.cases.get(case_id)
        try:
            return None if packed is None else unpack_case(packed)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None

    def amend(self, case_id: str, ending: int, case: Case) -> None:
        """Replace a case that is kept."""
        self.endings[case_id] = ending
        if self._changed_cases is not None:
            self._amended[case_id] = ending
        self._put(case_id, pack(case))

    def oldest(self, default: float) -> float:
        """When the earliest that is remembered was closed."""
        return self._starts[0] if self._starts else default

    def make_room(self) -> None:
        room = self._room
        while self.endings and room.closed + room.entries > room.max_entries:
            self._forget_oldest()
        while self.cases and room.kept_size + room.size > room.max_size:
            self._put(self._kept.popleft()[1], None)

    def expire(self, watermark: Watermark) -> None:
        while self.cases and self._kept[0][0] + self._keep <= watermark.now:
            self._put(self._kept.popleft()[1], None)
        while self.endings and not watermark.is_running(self._starts[0]):
            if self._ids[0] in self.cases and self._starts[0] <= watermark.now:  # kept for over a window
                return
            self._forget_oldest()

    def forget(self, case_id: str) -> bool:
        """Only a snapshot stores this."""
        if self.endings.pop(case_id, None) is None:
            return False
        place = self._ids.index(case_id)
        if case_id in self.cases:
            self._kept.remove((self._starts[place], case_id))
            self._put(case_id, None)
        del self._ids[place], self._starts[place]
        self._room.closed -= 1
        self._stored -= place < self._stored
        return True

    def take_changes(self) -> ClosedChanges:
        kept, added = self._stored, len(self._ids) - self._stored
        ids = list(islice(reversed(self._ids), added))[::-1]
        endings = bytes(islice(reversed(self.endings.values()), added))[::-1]
        starts = list(islice(reversed(self._starts), added))[::-1]
        changes = ClosedChanges(kept, ids, endings, starts, self._changed_cases or {}, self._amended)
        self._stored, self.changed, self._changed_cases, self._amended = len(self._ids), False, {}, {}
        return changes

    def dump(self, part_size: int) -> Iterator[ClosedChanges]:
        ids, endings, starts = list(self._ids), bytes(self.endings.values()), list(self._starts)
        for kept in range(0, len(ids), part_size):
            part = slice(kept, kept + part_size)
            yield ClosedChanges(kept, ids[part], endings[part], starts[part])

    def index(self) -> None:
        """After the last `load`."""
        self._kept = deque(
            [each for each in zip(self._starts, self._ids, strict=True) if each[1] in self.cases]
        )
        if len(self._kept) != len(self.cases):
            raise damaged(ENTRY, "it is kept, but was never closed")

    def load(self, changes: ClosedChanges) -> None:
        """Before the partition takes its room."""
        while len(self.endings) > changes.kept:
            del self.endings[self._ids.popleft()]
            self._starts.popleft()
        self.endings.update(zip(changes.ids, changes.endings, strict=True))
        self._ids.extend(changes.ids)
        self._starts.extend(changes.starts)
        if not len(self.endings) == len(self._ids) == len(self._starts):
            raise ValueError("a closed id is doubled, or has no time")
        self.endings.update(
            {case_id: it for case_id, it in changes.amended.items() if case_id in self.endings}
        )
        for case_id, packed in changes.cases.items():
            if packed is None:
                self.cases.pop(case_id, None)
            else:
                self.cases[case_id] = packed
        self._stored, self.changed = len(self._ids), False

    def _put(self, case_id: str, packed: bytes | None) -> None:
        self._room.kept_size += len(packed or b"") - len(self.cases.get(case_id, b""))
        if packed is None:
            del self.cases[case_id]
        else:
            self.cases[case_id] = packed
        if self._changed_cases is not None:
            self._changed_cases[case_id] = packed
        self.changed = True

    def _forget_oldest(self) -> None:
        if self._ids[0] in self.cases:
            self._put(self._kept.popleft()[1], None)
        del self.endings[self._ids.popleft()]
        self._starts.popleft()
        self._room.closed -= 1
        self._stored = max(self._stored - 1, 0)
        self.changed = True


def is_repeated(label: Label, ending: int) -> bool:
    """Whether a label says nothing new of an id that closed so."""
    return ending == ENDINGS[label] or (label is False and ending in (EXPIRED_AS_NO, STOPPED))

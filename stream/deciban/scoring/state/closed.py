"""The ids that were closed lately, so that a record sent again changes nothing."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from deciban.scoring.state.room import Room
from deciban.scoring.state.watermark import Watermark

# How an id was closed. These are stored.
NO = 0
YES = 1
DROPPED = 2
EXPIRED_AS_NO = 3
VOIDED = 4


class ClosedChanges(Struct):
    kept: int  # how many of those closed before are still remembered: the newest
    ids: list[str]
    endings: bytes
    starts: list[float]


class ClosedIds:
    """First in, first out."""

    def __init__(self, room: Room) -> None:
        self.endings: dict[str, int] = {}  # in the order of `_ids`
        self.changed = False
        self._room = room
        self._ids: deque[str] = deque()
        self._starts: deque[float] = deque()  # each is remembered for a window from then
        self._stored = 0  # how many of the oldest are in the changelog

    def add(self, case_id: str, ending: int, start: float) -> None:
        self.endings[case_id] = ending
        self._ids.append(case_id)
        self._starts.append(start)
        self._room.closed += 1
        self.changed = True

    def oldest(self, default: float) -> float:
        """When the earliest that is remembered was closed."""
        return self._starts[0] if self._starts else default

    def make_room(self) -> None:
        room = self._room
        while self.endings and room.closed + room.entries > room.max_entries:
            self._forget_oldest()

    def expire(self, watermark: Watermark) -> None:
        while self.endings and not watermark.is_running(self._starts[0]):
            self._forget_oldest()

    def forget(self, case_id: str) -> bool:
        """Only a snapshot stores this."""
        if self.endings.pop(case_id, None) is None:
            return False
        place = self._ids.index(case_id)
        del self._ids[place], self._starts[place]
        self._room.closed -= 1
        self._stored -= place < self._stored
        return True

    def take_changes(self) -> ClosedChanges:
        kept, added = self._stored, len(self._ids) - self._stored
        ids = list(islice(reversed(self._ids), added))[::-1]
        endings = bytes(islice(reversed(self.endings.values()), added))[::-1]
        starts = list(islice(reversed(self._starts), added))[::-1]
        self._stored, self.changed = len(self._ids), False
        return ClosedChanges(kept, ids, endings, starts)

    def dump(self, part_size: int) -> Iterator[ClosedChanges]:
        ids, endings, starts = list(self._ids), bytes(self.endings.values()), list(self._starts)
        for kept in range(0, len(ids), part_size):
            part = slice(kept, kept + part_size)
            yield ClosedChanges(kept, ids[part], endings[part], starts[part])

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
        self._stored, self.changed = len(self._ids), False

    def _forget_oldest(self) -> None:
        del self.endings[self._ids.popleft()]
        self._starts.popleft()
        self._room.closed -= 1
        self._stored = max(self._stored - 1, 0)
        self.changed = True

"""The ids that were closed lately, so that a record sent again changes nothing."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from deciban.scoring.clock import Clock

# How an id was closed. These are stored.
NO = 0
YES = 1
DROPPED = 2
EXPIRED_AS_NO = 3


class ClosedChanges(Struct, array_like=True):
    kept: int  # how many of those closed before are still remembered: the newest
    ids: list[str]
    endings: bytes
    starts: list[float]


class ClosedIds:
    """First in, first out."""

    def __init__(self) -> None:
        self.endings: dict[str, int] = {}
        self._ids: deque[str] = deque()
        self._starts: deque[float] = deque()  # each is remembered for a window from then
        self._stored = 0  # how many of the oldest are in the journal
        self.changed = False

    def add(self, case_id: str, ending: int, start: float) -> None:
        self.endings[case_id] = ending
        self._ids.append(case_id)
        self._starts.append(start)
        self.changed = True

    def trim(self, room: int) -> None:
        while len(self.endings) > room:
            self._forget_oldest()

    def expire(self, clock: Clock) -> None:
        while self.endings and not clock.is_running(self._starts[0]):
            self._forget_oldest()

    def take_changes(self) -> ClosedChanges:
        kept, added = self._stored, len(self._ids) - self._stored
        ids = list(islice(reversed(self._ids), added))[::-1]
        starts = list(islice(reversed(self._starts), added))[::-1]
        self._stored, self.changed = len(self._ids), False
        return self._changes(kept, ids, starts)

    def dump(self, part_size: int) -> Iterator[ClosedChanges]:
        ids, starts = iter(self._ids), iter(self._starts)
        for kept in range(0, len(self._ids), part_size):
            yield self._changes(kept, list(islice(ids, part_size)), list(islice(starts, part_size)))

    def load(self, changes: ClosedChanges) -> None:
        self.trim(changes.kept)
        self.endings.update(zip(changes.ids, changes.endings, strict=True))
        self._ids.extend(changes.ids)
        self._starts.extend(changes.starts)
        self._stored, self.changed = len(self._ids), False

    def _changes(self, kept: int, ids: list[str], starts: list[float]) -> ClosedChanges:
        return ClosedChanges(kept, ids, bytes(map(self.endings.__getitem__, ids)), starts)

    def _forget_oldest(self) -> None:
        del self.endings[self._ids.popleft()]
        self._starts.popleft()
        self._stored = max(self._stored - 1, 0)
        self.changed = True

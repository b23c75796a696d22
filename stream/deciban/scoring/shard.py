"""All that is kept for one input partition, within its share of `max_open`."""

from deciban.config.schema import Labels
from deciban.scoring.book import Book
from deciban.scoring.clock import NEVER, Clock
from deciban.scoring.closed import ClosedIds
from deciban.scoring.entries import Entry
from deciban.scoring.sample import Sample

# After a gap in the stream a million cases may be due at once, which no transaction would hold.
EXPIRIES_AT_ONCE = 50_000  # over all shards
EXPIRIES_A_RECORD = 32


class Shard:
    def __init__(self, number: int, shard_count: int, labels: Labels, journaled: bool) -> None:
        self.number = number
        self.room = max(labels.max_open // shard_count, 1)
        self.burst = max(EXPIRIES_AT_ONCE // shard_count, EXPIRIES_A_RECORD)
        self.expiries = 0  # made lately: each record takes some off, and at `burst` the rest must wait
        self.clock = Clock(labels.window)
        self.sample = Sample()
        self.book = Book(journaled)
        self.closed = ClosedIds()
        self.label_shapes: list[int] = []
        self.touched = False  # since its last journal entry

    def count_record(self) -> None:
        self.touched = True
        self.expiries = max(self.expiries - EXPIRIES_A_RECORD, 0)

    def admits(self, case_id: str) -> bool:
        """Whether a new id may have an entry."""
        self.sample.review(self.book.size(), self.room, self.clock.now, self.clock.window)
        return self.sample.has(case_id)

    def keep(self, case_id: str, entry: Entry) -> int:
        """Hold an entry until its deadline. Returns how many entries that pushed out."""
        horizon = self.clock.horizon()
        self.book.reach(horizon)
        self.book.add(case_id, entry, self.clock.deadline(entry.start), horizon)
        evicted = self._shrink() if self.book.size() > self.room else 0
        self.closed.trim(self.room - self.book.size())
        return evicted

    def close(self, case_id: str, ending: int, time: float) -> None:
        self.closed.add(case_id, ending, max(time, self.clock.now))
        self.closed.trim(max(self.room - self.book.size(), 0))

    def is_late(self, case_id: str, entry: Entry, time: float) -> bool:
        """Whether a label's own time is past the window. The clock of a sparse stream would not show it."""
        if entry.start == NEVER or time <= entry.start + self.clock.window:
            return False
        return not self.clock.is_set() or time > self.book.deadline(case_id)

    def next_expired(self) -> tuple[str, Entry] | None:
        """Take out an entry whose window has passed, the earliest first."""
        self.book.reach(self.clock.horizon())
        while self.expiries < self.burst and (case_id := self.book.first_due(self.clock.now)) is not None:
            entry = self._entry(case_id)
            self.book.remove(case_id)
            if not self.clock.is_running(entry.start):
                self.expiries += 1
                return case_id, entry
            self.keep(case_id, entry)
        return None

    def reschedule(self) -> None:
        """After the clock was first set, or set back."""
        for case_id in list(self.book.ids()):
            self.book.bring_forward(case_id, self.clock.deadline(self._entry(case_id).start))

    def _entry(self, case_id: str) -> Entry:
        entry = self.book.get(case_id)
        assert entry is not None
        return entry

    def _shrink(self) -> int:
        before = self.book.size()
        while self.book.size() > self.room:
            self.sample.shrink()
            for case_id in [held for held in self.book.ids() if not self.sample.has(held)]:
                self.book.remove(case_id)
        return before - self.book.size()

"""All that is kept for one input partition."""

from collections.abc import Callable, Iterator

from deciban.config.schema import Config
from deciban.errors import damaged
from deciban.events.event import NEVER
from deciban.scoring.state.closed import ClosedIds
from deciban.scoring.state.entries import ENTRY, Case, Entry
from deciban.scoring.state.open_cases import OpenCases
from deciban.scoring.state.room import Room, Sample
from deciban.scoring.state.stops import Stops
from deciban.scoring.state.turns import Turns
from deciban.scoring.state.watermark import LONGEST_GAP, Watermark

# After a gap in the stream a million cases may be due at once, which no transaction would hold.
ENDINGS_AT_ONCE = 50_000  # over all partitions
ENDINGS_A_RECORD = 32
FURTHEST_LEAD = 7 * 86_400.0  # of an event over those that follow it
INDEXED_AT_ONCE = 2000  # entries: a few milliseconds of work


class Partition:
    """Every entry comes and goes through here, so that the indexes over the entries stay true."""

    def __init__(self, number: int, partition_count: int, config: Config, room: Room, stored: bool) -> None:
        labels = config.labels
        self.number = number
        self.room = room
        self.watermark = Watermark(labels.window)
        self.sample = Sample()
        self.cases = OpenCases(room, stored)
        self.closed = ClosedIds(room, labels.keeping, stored)
        self.turns = Turns(self.cases, self.watermark, labels)
        self.stops = Stops()
        self.label_shapes: list[int] = []
        # The unlabelled cases of each entity, oldest first, where cases are rescored.
        self.by_entity: dict[int, dict[str, None]] | None = {} if config.output.rescore else None
        self.burst = max(ENDINGS_AT_ONCE // partition_count, ENDINGS_A_RECORD)
        self.endings = (
            0  # and turns, made lately: each record takes some off, and at `burst` the rest must wait
        )
        self.touched = False  # since its last changelog entry
        self.indexed = True
        self.scored = 0
        self.latest_event = NEVER  # its time. It is not stored

    def count_record(self) -> None:
        self.endings = max(self.endings - ENDINGS_A_RECORD, 0)

    def count_event(self, time: float) -> None:
        self.scored += 1
        # The latest may have been wild, before the watermark was set or under an endless window.
        is_borne_out = self.latest_event <= self.watermark.now + min(self.watermark.window, FURTHEST_LEAD)
        self.latest_event = max(time, self.latest_event if is_borne_out else self.watermark.now)

    def admits(self, case_id: str) -> bool:
        """Whether a new id may have an entry."""
        self.sample.review(len(self.cases.packed), self.room, self.watermark.now, self.watermark.window)
        return self.sample.has(case_id)

    def add(self, case_id: str, entry: Entry) -> None:
        self.cases.add(case_id, entry, self.deadline(entry))
        self._index(case_id, entry)
        self.closed.make_room()

    def update(self, case_id: str, case: Entry) -> None:
        if self.by_entity is not None:
            self._index_entities(case_id, _entities(self.cases.entry(case_id)), _entities(case))
        self.cases.update(case_id, case)

    def replace(self, case_id: str, case: Case, revised: Case) -> None:
        if revised.settles == case.settles:
            self.update(case_id, revised)
        else:
            self.remove(case_id)
            self.add(case_id, revised)

    def remove(self, case_id: str) -> None:
        self.turns.held.discard(case_id)
        if self.by_entity is not None:
            self._index_entities(case_id, _entities(self.cases.entry(case_id)), set())
        self.cases.remove(case_id)

    def close(self, case_id: str, ending: int, time: float, case: Case) -> None:
        self.closed.add(case_id, ending, max(time, self.watermark.now), case)
        self.closed.make_room()

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """The open ones, and the cases that are kept."""
        for case_id in list(self.cases.packed):
            yield case_id, self.cases.entry(case_id)
        for case_id in list(self.closed.cases):
            if (case := self.closed.case(case_id)) is not None:
                yield case_id, case

    def rewrite(self, case_id: str, entry: Entry) -> None:
        """Edit one of the `entries`."""
        if isinstance(entry, Case) and case_id in self.closed.cases:
            self.closed.amend(case_id, self.closed.endings[case_id], entry)
        else:
            self.update(case_id, entry)

    def is_unsettled(self, entry: Entry) -> bool:
        return isinstance(entry, Case) and entry.settles is not None and entry.settles > self.watermark.now

    def is_plausible(self, case: Case) -> bool:
        """Whether a case has a time of its own that was not wild."""
        return self.is_unsettled(case) or self.watermark.is_running(case.start)

    def deadline(self, entry: Entry) -> float:
        if isinstance(entry, Case) and entry.settles is not None and self.is_unsettled(entry):
            return entry.settles
        return self.watermark.deadline(entry.start)

    def follow_watermark(self, before: float) -> None:
        """Deadlines are set anew when the watermark moves from a time `before` that was unset or wrong."""
        if before == self.watermark.now or 0.0 < self.watermark.now - before <= LONGEST_GAP:
            return
        self.turns.clear(before == NEVER and self.turns.timed)
        now = self.turns.clock(NEVER)
        for case_id in list(self.cases.packed):
            entry = self.cases.entry(case_id)
            deadline = self.deadline(entry)
            past = 0.0 < self.watermark.now - entry.start <= LONGEST_GAP
            if past and not self.watermark.is_wild(entry.start) and not self.is_unsettled(entry):
                deadline = entry.start + self.watermark.window  # it was not late when it came
            self.cases.reschedule(case_id, deadline)
            if isinstance(entry, Case):
                if entry.settles is None and (entry.start == NEVER or self.watermark.is_wild(entry.start)):
                    entry.since = now
                    self.cases.update(case_id, entry)
                self.turns.add(case_id, entry)

    def evict_unsampled(self) -> dict[str, Entry]:
        evicted = {}
        for case_id in [held for held in self.cases.packed if not self.sample.has(held)]:
            evicted[case_id] = self.cases.entry(case_id)
            self.remove(case_id)
        return evicted

    def take_room(self, times: int) -> None:
        """1 when it is put in service, and -1 when it is taken out."""
        self.room.entries += times * len(self.cases.packed)
        self.room.size += times * sum(map(len, self.cases.packed.values()))
        self.room.closed += times * len(self.closed.endings)
        self.room.kept_size += times * sum(map(len, self.closed.cases.values()))

    def index(self, pace: Callable[[], None]) -> None:
        """After a restore, since only the entries are stored. `pace` is called between pieces of the work."""
        if self.indexed:
            return
        if not self.cases.packed.keys().isdisjoint(self.closed.endings.keys()):
            raise damaged(ENTRY, "its id is closed too")
        pace()
        self.closed.index()
        for done, (_, _, case_id) in enumerate(self.cases.timers()):
            if done % INDEXED_AT_ONCE == 0:
                pace()
            self._index(case_id, self.cases.entry(case_id))
        self.indexed = True

    def _index(self, case_id: str, entry: Entry) -> None:
        if isinstance(entry, Case):
            self.turns.add(case_id, entry)
            if self.by_entity is not None:
                self._index_entities(case_id, set(), _entities(entry))

    def _index_entities(self, case_id: str, before: set[int], after: set[int]) -> None:
        assert self.by_entity is not None
        for key in after - before:
            self.by_entity.setdefault(key, {})[case_id] = None
        for key in before - after:
            del self.by_entity[key][case_id]
            if not self.by_entity[key]:
                del self.by_entity[key]


def _entities(entry: Entry) -> set[int]:
    """Those on whose yes an entry is rescored."""
    if isinstance(entry, Case) and entry.label is None and entry.visit is not None:
        return set(entry.visit.keys.values())
    return set()

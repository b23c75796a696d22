"""All that is kept for one input partition."""

from collections.abc import Callable

from deciban.config.schema import Config
from deciban.errors import damaged
from deciban.events.event import NEVER
from deciban.scoring.state.closed import ClosedIds
from deciban.scoring.state.entries import ENTRY, Case, Entry
from deciban.scoring.state.holdback import Holdback
from deciban.scoring.state.open_cases import OpenCases, Timer
from deciban.scoring.state.room import Room, Sample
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
        self.closed = ClosedIds(room)
        self.holdback = Holdback(self.cases, partition_count)
        self.label_shapes: list[int] = []
        # The unlabelled cases of each entity, oldest first, where cases are rescored.
        self.by_entity: dict[int, dict[str, None]] | None = {} if config.output.rescore else None
        # In the other modes every lesson waits for its deadline, which is the order of the events already.
        self.reorders = labels.on_expiry == "drop" and not labels.corrections
        self.burst = max(ENDINGS_AT_ONCE // partition_count, ENDINGS_A_RECORD)
        self.endings = 0  # made lately: each record takes some off, and at `burst` the rest must wait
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
        self._index(self.cases.add(case_id, entry, self.deadline(entry)), entry)
        self.closed.make_room()

    def update(self, case_id: str, case: Case) -> None:
        if self.by_entity is not None:
            self._index_entities(case_id, _entities(self.cases.entry(case_id)), _entities(case))
        self.cases.update(case_id, case)

    def remove(self, case_id: str) -> None:
        if self.holdback.held:
            self.holdback.held.discard(self.cases.timer(case_id)[1])
        if self.by_entity is not None:
            self._index_entities(case_id, _entities(self.cases.entry(case_id)), set())
        self.cases.remove(case_id)

    def close(self, case_id: str, ending: int, time: float) -> None:
        self.closed.add(case_id, ending, max(time, self.watermark.now))
        self.closed.make_room()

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
        for case_id in list(self.cases.packed):
            entry = self.cases.entry(case_id)
            deadline = self.deadline(entry)
            past = 0.0 < self.watermark.now - entry.start <= LONGEST_GAP
            if past and not self.watermark.is_wild(entry.start) and not self.is_unsettled(entry):
                deadline = entry.start + self.watermark.window  # it was not late when it came
            self.cases.reschedule(case_id, deadline)
        self.holdback.delays.newest_deadline = self.watermark.now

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

    def index(self, pace: Callable[[], None]) -> None:
        """After a restore, since only the entries are stored. `pace` is called between pieces of the work."""
        if self.indexed:
            return
        if not self.cases.packed.keys().isdisjoint(self.closed.endings.keys()):
            raise damaged(ENTRY, "its id is closed too")
        pace()
        timers = self.cases.timers()
        if self.reorders or self.by_entity is not None:
            for done, timer in enumerate(timers):
                if done % INDEXED_AT_ONCE == 0:
                    pace()
                self._index(timer, self.cases.entry(timer[2]))
        self.indexed = True

    def _index(self, timer: Timer, entry: Entry) -> None:
        if not isinstance(entry, Case):
            return
        if self.reorders and entry.settles is None:
            if entry.label is None:
                self.holdback.await_label(timer)
            else:
                self.holdback.hold(timer)
        if self.by_entity is not None:
            self._index_entities(timer[2], set(), _entities(entry))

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

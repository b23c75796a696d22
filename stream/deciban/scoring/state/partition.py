"""All that is kept for one input partition."""

import math
from collections.abc import Iterator

from deciban.config.schema import Config
from deciban.events.event import NEVER
from deciban.scoring.state import layout
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.case_rows import CaseRows
from deciban.scoring.state.closed import ClosedIds
from deciban.scoring.state.entries import EarlyLabel, Unsampled
from deciban.scoring.state.open_cases import Filing, OpenCases
from deciban.scoring.state.recent import RecentRisks
from deciban.scoring.state.room import Room, Sample
from deciban.scoring.state.stops import Stops
from deciban.scoring.state.turns import Turns
from deciban.scoring.state.watermark import LONGEST_GAP, Watermark

CACHE_BYTES = 128 << 20  # over all of a worker's partitions
# After a gap in the stream a million cases may be due at once, which no transaction would hold.
ENDINGS_AT_ONCE = 10_000  # over all partitions
ENDINGS_A_RECORD = 32
FURTHEST_LEAD = 7 * 86_400.0  # of an event over those that follow it


class Partition:
    def __init__(self, number: int, partition_count: int, config: Config) -> None:
        labels, filing = config.labels, filing_of(config)
        is_capped = labels.max_open is not None or labels.max_open_bytes is not None
        self.number = number
        self.table = CaseRows(CACHE_BYTES // partition_count, is_capped, filing.places)
        self.watermark = Watermark(labels.window)
        self.sample = Sample()
        self.cases = OpenCases(self.table, filing, labels.settling)
        self.closed = ClosedIds(self.table, labels.keeping)
        self.turns = Turns(self.table, self.cases, self.watermark, labels)
        self.stops = Stops()
        self.recent = RecentRisks(self.table, config)
        self.label_shapes: list[int] = []
        self.burst = max(ENDINGS_AT_ONCE // partition_count, ENDINGS_A_RECORD)
        # With the turns, those made lately. Each record takes some off, and at `burst` the rest must wait.
        self.endings = 0
        self.touched = False  # since its head was last stored
        self.scored = 0
        # None of these is stored.
        self.latest_event = NEVER  # its time
        self.settled = math.inf  # the watermark of so long ago that no record from before it is still awaited

    @property
    def room(self) -> Room:
        return self.table.room

    def settled_time(self) -> float:
        """No record from before it is still awaited."""
        return min(self.watermark.now, self.settled)

    def count_record(self) -> None:
        self.endings = max(self.endings - ENDINGS_A_RECORD, 0)

    def count_event(self, time: float) -> None:
        self.scored += 1
        # The latest may have been wild, before the watermark was set or under an endless window.
        is_borne_out = self.latest_event <= self.watermark.now + min(self.watermark.window, FURTHEST_LEAD)
        self.latest_event = max(time, self.latest_event if is_borne_out else self.watermark.now)

    def knows(self, case_id: str) -> bool:
        """Whether it has had the event with this id."""
        row = self.table.get(case_id)
        return row is not None and row[layout.TIMER] != layout.EARLY_LABEL

    def entry(self, case_id: str) -> Entry | None:
        """Open or kept."""
        return self.cases.get(case_id) or self.closed.case(case_id)

    def admits(self, case_id: str) -> bool:
        """Whether a new id may have an entry."""
        self.sample.review(len(self.cases), self.table.room, self.watermark.now, self.watermark.window)
        return self.sample.has(case_id)

    def add(self, case_id: str, entry: Entry) -> None:
        self.cases.add(case_id, entry, self.deadline(entry))
        self.closed.make_room()

    def leave_out(self, case_id: str, case: Case) -> None:
        """Of a case that is not in the sample, keep what its label needs to reach the histories."""
        if case.visit is not None:
            self.closed.serial += 1
            trace = Unsampled(case.start, case.visit, case.label)
            self.cases.file(case_id, trace, self.deadline(case), self.closed.serial)
            self.closed.make_room()

    def replace(self, case_id: str, case: Case, revised: Case) -> None:
        if revised.settles == case.settles:
            self.cases.update(case_id, revised)
        else:
            self.add(case_id, revised)

    def close(self, case_id: str, ending: int, time: float, case: Case) -> None:
        time = max(time, self.watermark.now, min(case.start, self.watermark.posted))
        self.closed.add(case_id, ending, case.start if time == NEVER else time, case)
        self.closed.make_room()

    def entries(self) -> Iterator[tuple[str, Entry | Unsampled]]:
        """The open ones, and the cases that are kept."""
        for case_id, row in self.table.scan():
            if row[layout.CLOSED] != layout.ID_ALONE:
                yield case_id, self.table.body(row)

    def rewrite(self, case_id: str, entry: Entry | Unsampled) -> None:
        """Edit one of the `entries`."""
        ending = self.closed.ending(case_id)
        if isinstance(entry, Case) and ending is not None:
            self.closed.amend(case_id, ending, entry)
        else:
            self.cases.update(case_id, entry)

    def is_unsettled(self, entry: Entry | Unsampled) -> bool:
        return isinstance(entry, Case) and entry.settles is not None and entry.settles > self.watermark.now

    def is_plausible(self, case: Case) -> bool:
        """Whether a case has a time of its own that was not wild."""
        return self.is_unsettled(case) or self.watermark.is_running(case.start)

    def deadline(self, entry: Entry | Unsampled) -> float:
        if isinstance(entry, Case) and entry.settles is not None and self.is_unsettled(entry):
            return entry.settles
        deadline = self.watermark.deadline(entry.start)
        if isinstance(entry, EarlyLabel) and entry.has_happened:  # however far behind its event still is
            own = entry.start + self.watermark.window
            return max(deadline, own) if self.watermark.is_set() else own
        return deadline

    def follow_watermark(self, before: float) -> None:
        """Deadlines are set anew when the watermark moves from a time `before` that was unset or wrong."""
        if before == self.watermark.now or 0.0 < self.watermark.now - before <= LONGEST_GAP:
            return
        if not (before == NEVER and self.turns.timed):
            self.turns.forget_delays()
        now = self.turns.clock(NEVER)
        for case_id, entry in self.cases.scan(without_deadline=before == NEVER):
            deadline = self.deadline(entry)
            past = 0.0 < self.watermark.now - entry.start <= LONGEST_GAP
            if past and not self.watermark.is_wild(entry.start) and not self.is_unsettled(entry):
                deadline = entry.start + self.watermark.window  # it was not late when it came
            is_untimed = entry.start == NEVER or self.watermark.is_wild(entry.start)
            if isinstance(entry, Case) and entry.settles is None and is_untimed:
                entry.since = now
            self.cases.reschedule(case_id, entry, deadline)

    def evict_unsampled(self) -> Iterator[tuple[str, Entry]]:
        """Each is gone once the next is asked for."""
        for queue in self.table.by_rank:
            while (first := queue.first()) is not None:
                if self.sample.has(case_id := first[layout.SINCE - layout.RANK :].decode()):
                    break
                yield case_id, (entry := self.cases.entry(case_id))
                self.cases.remove(case_id)
                if isinstance(entry, Case):
                    self.leave_out(case_id, entry)


def filing_of(config: Config) -> Filing:
    places = len(config.fields.entities) if config.output.rescore else 0
    return Filing(config.labels.on_expiry == "drop", places, config.fields.ignore)

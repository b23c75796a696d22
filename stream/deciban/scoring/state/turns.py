"""When each lesson is taught. There is one rule: by any age, the same share of each class has been.

Where silence is taken for a no, a yes is taught when it comes, and each case is counted once, at an age drawn
from the yeses' delays. Where both classes are reported, a label waits for the age at which neither is ahead.
"""

import heapq
import math

from msgspec import Struct

from deciban.config.schema import Labels
from deciban.errors import damaged
from deciban.events.event import NEVER
from deciban.scoring import lots
from deciban.scoring.state import delays
from deciban.scoring.state.delays import Delays, DelaysState
from deciban.scoring.state.deliveries import Deliveries, DeliveriesState
from deciban.scoring.state.entries import ENTRY, Case
from deciban.scoring.state.open_cases import OpenCases
from deciban.scoring.state.queues import Queues, Waiting
from deciban.scoring.state.watermark import Watermark

LEVELS = delays.LEVELS
# What a case can wait for. Each has queues for the ages from an event, and for those from a due time.
SILENCE, LABEL, BATCH_END = 0, 1, 2
FEW_OPEN = 32  # cases: a label that passes no more than so many can skew little
IN_A_ROW = 3.0  # labels. In the midst of more, the delays that have shown may be just the first of a batch
RARE = 4.0  # noes for each yes: with fewer, lessons in parts are too noisy to be worth it
COMPLETE = 0.9  # of the cases: where so many get a label, a silent one is most likely a slow no
FEWEST_ENDED, ENDED_MEMORY = 100, 10_000  # cases


class TurnsState(Struct, array_like=True):
    timed: bool
    delays: tuple[DelaysState, DelaysState]
    deliveries: DeliveriesState
    counted_from: int
    unlabelled: float


class Turns:
    """Ages are in seconds. In a stream without times, each case counts as one."""

    def __init__(self, cases: OpenCases, watermark: Watermark, labels: Labels) -> None:
        self.deliveries = Deliveries(labels.expected_rate)
        self.held: set[str] = set()  # the cases that have a label, and wait only for their turn
        self.counted_from = 0  # a serial number: of the cases since then,
        self.unlabelled = 0.0  # so many ended without a label
        self.timed = False
        self.kind = SILENCE  # of the turn that `pop` gave
        self._cases, self._watermark, self._labels = cases, watermark, labels
        self._reports_noes = labels.on_expiry == "drop"
        self._popped_at = 0.0
        self._delays: list[Delays] = []
        self._queues: list[Queues] = []
        self._oldest: list[Waiting] = []  # a heap of all cases, where noes are reported
        self._yeses_lead = False
        self.clear(False)

    def clear(self, keep_delays: bool) -> None:
        """For a new clock. Every case must then be added again."""
        labels, self.held, self._oldest = self._labels, set(), []
        if not keep_delays:
            self._delays = [Delays(labels.window, labels.window), Delays(labels.settling, labels.window)]
            self.deliveries.heard_until = self.deliveries.last_time = NEVER
        self._queues = [Queues() for _ in range(2 * (BATCH_END + 1))]
        self._queues[2 * BATCH_END].set_ages([-math.inf] * LEVELS)
        self._follow_delays()

    def clock(self, time: float) -> float:
        """The present, as a record with this time finds it."""
        now = max(self._watermark.now, self._watermark.corrected(time))
        self.timed = self.timed or now != NEVER
        return float(self._cases.serial) if now == NEVER else now

    def expects_noes(self) -> bool:
        """Whether the yeses are rare and come first, and nearly every other case gets its no in the end."""
        is_rare = RARE * self.deliveries.yeses < self.deliveries.noes
        if not (self._yeses_lead and is_rare) or (oldest := self._oldest_case()) is None:
            return False
        ended = oldest[1] - self.counted_from
        if ended > ENDED_MEMORY:
            self.counted_from, self.unlabelled = self.counted_from + ended // 2, self.unlabelled / 2.0
            ended -= ended // 2
        return ended >= FEWEST_ENDED and self.unlabelled <= (1.0 - COMPLETE) * ended

    def open(self, case_id: str, case: Case, now: float, presumed: bool) -> None:
        """Before it is added. A case that is `presumed` is taught as a no when its turn comes."""
        case.since = since = now if case.settles is None else case.settles - self._labels.settling
        case.presumed, case.turn = presumed, int(LEVELS * lots.lot(case_id, lots.TURN)) if presumed else None
        measured = self._delays[case.settles is not None]
        if since < measured.first:
            measured.first = since

    def measure(self, case_id: str, case: Case, previous: bool | None, time: float, reported: bool) -> None:
        """Note a case's new label. Unless noes are `reported`, one only confirms the silence."""
        label, since, now = case.label, self.since(case), self.clock(time)
        measured, lot = self._delays[case.settles is not None], lots.lot(case_id, lots.DELAY)
        start = since if case.start == NEVER else min(case.start, since)
        moved = previous is not None and measured.withdraw(previous, start, lot, now)
        if label is True or (label is False and reported):
            moved = measured.observe(label, start, lot, since, now) or moved
        if isinstance(label, bool):
            self.deliveries.note_label(label, now if self.timed else 0.0, label or not case.presumed)
        if moved:
            self._follow_delays()

    def must_wait(self, case_id: str, case: Case, time: float) -> bool:
        """Whether a case that has just got its label could skew the model, if it were taught now."""
        age = self.clock(time) - self.since(case)
        if age >= 0.0 and (len(self._cases.packed) <= FEW_OPEN or self._is_oldest(case_id)):
            return False
        if self.deliveries.pouring or self.deliveries.ahead() == (case.label is True):
            return True
        return age < self._delays[case.settles is not None].level_from

    def add(self, case_id: str, case: Case) -> None:
        """A case that is new, or was restored."""
        if self._reports_noes:
            if len(self._oldest) > 2 * len(self._cases.packed) + 64:
                self._oldest = sorted([each for each in self._oldest if self._cases.holds(each)])
            heapq.heappush(self._oldest, (self.since(case), self._cases.timer(case_id)[1], case_id))
        for kind in range(BATCH_END + 1):
            self.index(case_id, case, kind)

    def index(self, case_id: str, case: Case, kind: int) -> None:
        """Queue a case for one kind of turn, if it waits for it."""
        level = self._level(case, kind)
        if level is None:
            return
        if not 0 <= level < LEVELS:
            raise damaged(ENTRY, "it waits at a level that does not exist")
        if kind == LABEL:
            self.held.add(case_id)
        queues = self._queues[2 * kind + (case.settles is not None and kind != BATCH_END)]
        if queues.size > 4 * len(self._cases.packed) + 64:
            queues.sift(self._cases)
        queues.push(level, (self.since(case), self._cases.timer(case_id)[1], case_id))

    def pop(self) -> tuple[str, Case] | None:
        """The oldest case whose turn has come. Its `kind` is left here."""
        now = self._watermark.now if self.timed else float(self._cases.serial)
        oldest = self._oldest_case() if self.held else None
        if oldest is not None and oldest[2] in self.held:  # no earlier case is silent
            case = self._cases.case(oldest[2])
            if case.settles is None or oldest[0] <= now:
                self.kind = LABEL
                return oldest[2], case
        while not self.deliveries.pouring:
            found = self._pop_queued(now)
            if found is None:
                break
            if (valid := self._as_queued(found[0], found[1], found[2])) is not None:
                if self.kind == SILENCE and not valid.stopped:
                    self.deliveries.note_silence(self._popped_at)
                return found[0][2], valid
        return None

    def is_ahead(self, case: Case) -> bool:
        """Whether a held case is known to be ahead of the other class."""
        measured = self._delays[case.settles is not None]
        return measured.has_both()

    def since(self, case: Case) -> float:
        """Format 2 did not store it."""
        if case.since is not None:
            return case.since
        if case.settles is not None:
            return case.settles - self._labels.settling
        return 0.0 if case.start == NEVER else case.start

    def state(self, whole: bool) -> TurnsState:
        by_event, by_due = self._delays
        measured = by_event.state(whole), by_due.state(whole)
        return TurnsState(self.timed, measured, self.deliveries.state(), self.counted_from, self.unlabelled)

    def restore(self, state: TurnsState) -> None:
        self.timed, self.counted_from, self.unlabelled = state.timed, state.counted_from, state.unlabelled
        for measured, stored in zip(self._delays, state.delays, strict=True):
            measured.restore(stored)
        self.deliveries.restore(state.deliveries)
        self._follow_delays()

    def _oldest_case(self) -> Waiting | None:
        while self._oldest and not self._cases.holds(self._oldest[0]):
            heapq.heappop(self._oldest)
        return self._oldest[0] if self._oldest else None

    def _is_oldest(self, case_id: str) -> bool:
        oldest = self._oldest_case()
        return oldest is not None and oldest[2] == case_id

    def _pop_queued(self, now: float) -> tuple[Waiting, int, int] | None:
        """With its place among the queues, and its level."""
        place = level = -1
        oldest: Waiting | None = None
        for each in range(2 * BATCH_END + 1):
            if each >> 1 == LABEL and self.deliveries.crowd > IN_A_ROW:
                continue
            queues = self._queues[each]
            until = self.deliveries.believed_until(now) if each >> 1 == SILENCE else now
            due = queues.oldest_due(until, self.deliveries.ahead() if each >> 1 == LABEL else -1)
            if due >= 0 and (oldest is None or queues.head(due) < oldest):
                oldest, place, level = queues.head(due), each, due
        if oldest is None:
            return None
        queues = self._queues[place]
        queues.pop(level)
        self._popped_at = queues.time_of(level, oldest[0])
        return oldest, place, level

    def _as_queued(self, waiting: Waiting, place: int, level: int) -> Case | None:
        """The case, if it still waits there."""
        if not self._cases.holds(waiting):
            return None
        case, self.kind = self._cases.case(waiting[2]), place >> 1
        return case if self.since(case) == waiting[0] and self._level(case, self.kind) == level else None

    def _level(self, case: Case, kind: int) -> int | None:
        """Of the queue in which it waits. A label waits at that of its class."""
        if kind == SILENCE:
            return case.turn
        if kind == BATCH_END:
            return 0 if case.in_batch else None
        return int(case.label) if self._reports_noes and isinstance(case.label, bool) else None

    def _follow_delays(self) -> None:
        for due, measured in enumerate(self._delays):
            guess = [measured.horizon * ((level + 0.5) / LEVELS) ** 2 for level in range(LEVELS)]
            self._queues[2 * SILENCE + due].set_ages(measured.ages(True) or guess)
            self._queues[2 * LABEL + due].set_ages([measured.level_from] * LEVELS)
        # Most noes must be slow, and come after most yeses. Else waiting costs little, and is safer.
        noes, yeses = self._delays[0].ages(False), self._delays[0].ages(True)
        self._yeses_lead = self._delays[0].has_both() and noes[LEVELS // 4] > max(
            yeses[3 * LEVELS // 4], self._labels.window / 4.0
        )

"""When each lesson is taught. There is one rule: by any age, the same share of each class has been.

Where silence is taken for a no, a yes is taught when it comes, and each case is counted once, at an age drawn
from the yeses' delays. Where both classes are reported, a label waits for the age at which neither is ahead.
"""

import math

from msgspec import Struct

from deciban.config.schema import Labels
from deciban.events.event import NEVER
from deciban.scoring import lots
from deciban.scoring.state import delays, layout
from deciban.scoring.state.case import Case
from deciban.scoring.state.case_rows import CaseRows
from deciban.scoring.state.delays import Delays, DelaysState
from deciban.scoring.state.deliveries import Deliveries, DeliveriesState
from deciban.scoring.state.open_cases import OpenCases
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

    def __init__(self, table: CaseRows, cases: OpenCases, watermark: Watermark, labels: Labels) -> None:
        self.deliveries = Deliveries(labels.expected_rate)
        self.counted_from = 0  # a serial number: of the cases since then,
        self.unlabelled = 0.0  # so many ended without a label
        self.timed = False
        self.kind = SILENCE  # of the turn that `pop` gave
        self._table, self._cases, self._watermark, self._labels = table, cases, watermark, labels
        self._due_place = self._due_level = 0
        self._delays: list[Delays] = []
        self._queues = table.turns
        self._queues[2 * BATCH_END].set_ages([-math.inf] * LEVELS)
        self._yeses_lead = False
        self.forget_delays()

    def forget_delays(self) -> None:
        """For a new clock."""
        labels = self._labels
        self._delays = [Delays(labels.window, labels.window), Delays(labels.settling, labels.window)]
        self.deliveries.heard_until = self.deliveries.last_time = NEVER
        self._follow_delays()

    def label_ages(self, from_due: bool, label: bool) -> list[float]:
        """The ages by which each further share of a class's labels has come. Safe from any thread."""
        return self._delays[from_due].ages(label)

    def clock(self, time: float) -> float:
        """The present, as a record with this time finds it."""
        now = max(self._watermark.now, self._watermark.corrected(time))
        self.timed = self.timed or now != NEVER
        return float(self._cases.serial) if now == NEVER else now

    def expects_noes(self) -> bool:
        """Whether the yeses are rare and come first, and nearly every other case gets its no in the end."""
        is_rare = RARE * self.deliveries.yeses < self.deliveries.noes
        if not (self._yeses_lead and is_rare) or (oldest := self._table.by_age.first()) is None:
            return False
        ended = layout.serial_at(oldest, 8) - self.counted_from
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
        label, since, now = case.label, self._cases.since(case), self.clock(time)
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
        age = self.clock(time) - self._cases.since(case)
        if age >= 0.0 and (len(self._cases) <= FEW_OPEN or self._oldest_id() == case_id):
            return False
        if self.deliveries.pouring or self.deliveries.ahead() == (case.label is True):
            return True
        return age < self._delays[case.settles is not None].level_from

    def pop(self) -> tuple[str, Case] | None:
        """The oldest case whose turn has come. Its `kind` is left here."""
        now = self._watermark.now if self.timed else float(self._cases.serial)
        oldest = self._oldest_id() if self._table.own.held else None
        if oldest is not None and self._cases.is_held(oldest):  # no earlier case is silent
            case = self._cases.case(oldest)
            if case.settles is None or self._cases.since(case) <= now:
                self.kind = LABEL
                return oldest, case
        while not self.deliveries.pouring and self._find_due(now):
            queues = self._queues[self._due_place]
            due_at, self.kind = queues.due_at(self._due_level), self._due_place >> 1
            if (case_id := queues.pop(self._due_level)) is not None:
                case = self._cases.case(case_id)
                if self.kind == SILENCE and not case.stopped:
                    self.deliveries.note_silence(due_at)
                return case_id, case
        return None

    def is_ahead(self, case: Case) -> bool:
        """Whether a held case is known to be ahead of the other class."""
        measured = self._delays[case.settles is not None]
        return measured.has_both()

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

    def _oldest_id(self) -> str | None:
        """Of all cases, where noes are reported."""
        oldest = self._table.by_age.first()
        return None if oldest is None else oldest[layout.ENTITY_COUNT - layout.SINCE :].decode()

    def _find_due(self, now: float) -> bool:
        """Whether any case has reached its age. The place and level of the oldest are left here."""
        oldest: bytes | None = None
        for each in range(2 * BATCH_END + 1):
            if each >> 1 == LABEL and self.deliveries.crowd > IN_A_ROW:
                continue
            queues = self._queues[each]
            until = self.deliveries.believed_until(now) if each >> 1 == SILENCE else now
            due = queues.oldest_due(until, self.deliveries.ahead() if each >> 1 == LABEL else -1)
            if due >= 0 and (oldest is None or queues.head(due) < oldest):
                oldest, self._due_place, self._due_level = queues.head(due), each, due
        return oldest is not None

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

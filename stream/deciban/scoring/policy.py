"""When a case is over, and which of its labels stands: the `labels` section of the config."""

import math

from deciban.config.schema import Labels
from deciban.events.envelopes import INSERT
from deciban.events.event import NEVER
from deciban.events.labels import VOID, Label
from deciban.events.rejects import CAUSES, Rejected
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.entries import Unsampled
from deciban.scoring.state.partition import Partition

FURTHEST_DUE = 5 * 365 * 86_400.0  # past its event, and past the window: anything later is a placeholder
_AT_A_TIE: list[Label] = [False, VOID, True]  # the later one here stands


class LabelPolicy:
    def __init__(self, labels: Labels) -> None:
        self.silence_is_no = labels.on_expiry == "negative"
        self.corrections = labels.corrections
        self._window = labels.window
        self._grace, self._keep = labels.settling, labels.keeping

    def settles(self, due: float | None, now: float) -> float | None:
        """When a case with this due time ends, for an event at `now`. None where the window applies."""
        if due is None or not now < due + self._grace <= now + max(FURTHEST_DUE, self._window) + self._grace:
            return None
        return due + self._grace

    def presumes_no(self, partition: Partition, case: Case) -> bool:
        """Whether a new case is taught as a no while it is silent."""
        return self.silence_is_no or (case.settles is None and partition.turns.expects_noes())

    def opens_own_label(self, partition: Partition, time: float) -> bool:
        """Whether an event that carries its label is a case like the silent ones beside it."""
        return self.silence_is_no and time != NEVER and len(partition.cases) > 0

    def is_default(self, change: str, entry: Entry | None) -> bool:
        """Whether a changed row's no only says that no yes has come, which is silence."""
        return self.silence_is_no and (change == INSERT or (isinstance(entry, Case) and entry.label is None))

    def replaces(self, label: Label, time: float, standing: Label, standing_time: float) -> bool:
        """By the labels' own times. One that has none is taken as it comes."""
        return time == NEVER or (time, _AT_A_TIE.index(label)) > (standing_time, _AT_A_TIE.index(standing))

    def time_of(self, time: float, standing_time: float) -> float:
        """What counts as the time of a label that comes to stand."""
        if time != NEVER or standing_time == NEVER:
            return max(time, standing_time)
        return math.nextafter(standing_time, math.inf)

    def runs_on(self, partition: Partition, entry: Entry | Unsampled) -> bool:
        """Whether an entry whose timer has run out still has time, by its own start."""
        settled = isinstance(entry, Case) and entry.settles is not None
        if settled and (self.silence_is_no or entry.label is not None):
            return False
        return partition.watermark.is_running(entry.start)

    def is_in_time(self, case: Case, time: float) -> bool:
        """Whether a label's own time shows that it was, whenever it came."""
        return NEVER < case.start <= time <= max(case.start + self._window, case.settles or NEVER)

    def is_late(self, partition: Partition, case_id: str, case: Case, label: Label, time: float) -> bool:
        """Whether a label's own time is past its case's end, which a sparse stream's watermark hides."""
        if case.label is not None or self.silence_is_no:  # it may correct the case while that is kept
            time = NEVER if label is False and case.label is None else time - self._keep
        if case.start == NEVER or time <= max(case.start + self._window, case.settles or NEVER):
            return False
        watermark = partition.watermark
        return not watermark.is_set() or (
            not watermark.is_wild(time) and time > partition.cases.deadline(case_id)
        )


def contradiction() -> Rejected:
    return Rejected(
        "contradicting_label",
        CAUSES["contradicting_label"] + ", which stands, since labels.corrections is false",
    )


def late_label() -> Rejected:
    return Rejected("late_label", CAUSES["late_label"] + ": labels.window or labels.keep may be too short")

"""What a case teaches: early lessons while it is open, the rest when it closes, and corrections afterwards.

A case remembers what it has taught. Each lesson is the difference from what it should have taught by now.
"""

import math

import msgspec

from deciban.events.event import NEVER
from deciban.events.labels import Label
from deciban.events.rejects import Reject
from deciban.histories import Visit
from deciban.model.bounds import probability
from deciban.scoring import fates
from deciban.scoring.forwarding import ForwardedRecords
from deciban.scoring.policy import LabelPolicy
from deciban.scoring.publisher import Publisher
from deciban.scoring.results import Results
from deciban.scoring.resume import Counted
from deciban.scoring.runner import ModelRunner
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state import layout, turns
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.closed import DROPPED, ENDINGS, EXPIRED_AS_NO, STOPPED
from deciban.scoring.state.entries import EarlyLabel, Unsampled
from deciban.scoring.state.partition import Partition

FORGOTTEN_A_RECORD = 64  # closed ids, at most


class Teacher:
    def __init__(
        self,
        policy: LabelPolicy,
        publisher: Publisher,
        runner: ModelRunner,
        histories: SharedHistories | None,
        forwarded: ForwardedRecords,
        results: Results,
    ) -> None:
        self.heard_until = math.inf  # the time up to which all labels have come
        self._forwarded = forwarded
        self._policy = policy
        self._publisher = publisher
        self._runner = runner
        self._histories = histories
        self._results = results

    def note_event(self, partition: Partition, time: float) -> None:
        """Before it is scored, since it may show that a batch of labels is over."""
        deliveries, now = partition.turns.deliveries, partition.turns.clock(time)
        waited = deliveries.pouring or deliveries.has_news or deliveries.crowd > turns.IN_A_ROW
        deliveries.note_event(now if partition.turns.timed else NEVER, now)
        if waited:
            self.take_turns(partition)

    def revise(self, partition: Partition, case_id: str, case: Case, revised: Case) -> None:
        """Silence that was taught with the old evidence is taken back, and taught with the new."""
        self._runner.teach(case_id, case, 0.0, 0.0, False)
        revised.since, revised.presumed, revised.turn = case.since, case.presumed, case.turn
        if revised.settles != case.settles:
            partition.turns.open(case_id, revised, partition.turns.clock(NEVER), self._policy.silence_is_no)
        self.teach_early(partition, case_id, revised)
        partition.replace(case_id, case, revised)

    def take_label(
        self,
        partition: Partition,
        case_id: str,
        case: Case,
        previous: Label | None,
        time: float,
        counted: Counted | None,
    ) -> None:
        """An open case has a new label. If it is `counted`, that is replayed, and has been taught."""
        if counted is not None and counted.label is not None:
            case.in_batch = counted.in_batch
        elif not self._await_turn(partition, case_id, case, previous, time):
            self.end(partition, case_id, case)
            return
        partition.cases.update(case_id, case)

    def correct(
        self, partition: Partition, case_id: str, case: Case, previous: Label | None, time: float
    ) -> None:
        """A closed case has a new label."""
        assert case.label is not None
        self._measure(partition, case_id, case, previous, time)
        if case.judged:
            self._runner.misjudged(case_id, case, previous is True)
            self._count_decision(case, previous is True, -1, case.events)
        self._settle(partition, case_id, case, previous is None and not case.presumed)
        if previous is None and case.judged and partition.closed.ending(case_id) == DROPPED:
            self._results.note_learned(case_id)
        partition.closed.amend(case_id, ENDINGS[case.label], case)

    def take_turns(self, partition: Partition) -> None:
        """Teach the lessons whose turn has come: as many as one transaction can hold."""
        while partition.endings < partition.burst:
            found = partition.turns.pop()
            if found is None:
                break
            case_id, case = found
            partition.endings += 1
            if partition.turns.kind == turns.LABEL:
                self.end(partition, case_id, case)
                continue
            if partition.turns.kind == turns.SILENCE:
                self._foretell(partition, case)
                case.turn = None
                if (
                    case.stopped
                    and partition.stops.are_acted_on()
                    and not self._publisher.decisions.let_through
                ):
                    self._runner.hold(case_id, case)
            case.in_batch = False
            self.teach_early(partition, case_id, case)
            partition.cases.update(case_id, case)

    def end_due(self, partition: Partition) -> None:
        """End the entries that are due, unless what they await may be on its way, and take the turns."""
        watermark = partition.watermark
        settled = partition.settled_time()
        expiring = min(watermark.now, max(settled, self.heard_until))
        self._end_until(partition, layout.CASE, expiring)
        self._end_until(partition, layout.EARLY_LABEL, settled)
        self._end_until(partition, layout.UNSAMPLED, expiring)
        self.take_turns(partition)
        if watermark.is_set():
            partition.closed.expire(watermark, settled, FORGOTTEN_A_RECORD)

    def end_all(self, partition: Partition) -> None:
        """No record will ever follow. Labels that are known to be ahead of the other class stay unjudged."""
        cases, rows = partition.cases, partition.table.rows
        while (case_id := cases.pop_due(layout.EARLY_LABEL, math.inf)) is not None:
            self.end(partition, case_id, cases.entry(case_id))
            rows.relieve()
        is_complete, held, last = True, partition.table.own.held, ""  # complete so far
        while held and (case_id := cases.pop_due(layout.CASE, math.inf)) is not None:
            if case_id == last:  # it was queued twice
                continue
            last = case_id
            if not cases.is_held(case_id):
                is_complete = False
                continue
            held, case = held - 1, cases.case(case_id)
            if is_complete or not partition.turns.is_ahead(case):
                self.end(partition, case_id, case)
                rows.relieve()
        if last:
            partition.table.open()  # for the timers of those that stay

    def teach_early(self, partition: Partition, case_id: str, case: Case) -> None:
        """A presumed case counts as an event from its turn on, and as a yes from when that comes."""
        weight = _weight(partition, case) if case.presumed else 0.0
        yeses, events = weight * (case.label is True), weight * (case.turn is None)
        self._runner.teach(case_id, case, yeses, events, False)

    def end(self, partition: Partition, case_id: str, entry: Entry | Unsampled) -> None:
        if isinstance(entry, Case):
            self._close(partition, case_id, entry)
            return
        partition.cases.remove(case_id)
        if isinstance(entry, EarlyLabel):
            self._end_wait(partition, case_id, entry)
        elif entry.label is None and self._policy.silence_is_no:
            self.tell_histories(partition, entry.visit, None, False)

    def _close(self, partition: Partition, case_id: str, case: Case) -> None:
        results = self._results
        if case.turn is not None or not case.presumed:
            self._foretell(partition, case)
        if case.label is not None:
            ending = ENDINGS[case.label]
        elif case.stopped and partition.stops.are_acted_on():
            ending = STOPPED
        else:
            ending = self._expire(partition, case_id, case)
        partition.turns.unlabelled += not isinstance(case.label, bool)
        if isinstance(case.label, bool) and not self._policy.silence_is_no:
            partition.turns.deliveries.note_taught(case.label)
        self._settle(partition, case_id, case, not case.presumed)
        if case.judged:
            results.note_learned(case_id)
        elif ending == DROPPED:
            results.note_ending(fates.EXPIRED, case_id)
        else:
            is_void = case.label is not None and not isinstance(case.label, bool)
            results.void_labels += is_void
            results.stopped += not is_void
            results.note_ending(fates.VOIDED if is_void else fates.STOPPED, case_id)
        partition.close(case_id, ending, NEVER, case)

    def tell_histories(
        self, partition: Partition, visit: Visit | None, previous: Label | None, label: Label
    ) -> None:
        """A label acts on its entities' histories at once, however long its lesson waits."""
        self._results.yeses += label is True
        self._results.noes += label is False
        if self._histories is not None and visit is not None:
            self._histories.note_label(partition.number, partition.watermark.now, visit, previous, label)

    def _end_until(self, partition: Partition, timer: int, time: float) -> None:
        cases = partition.cases
        while partition.endings < partition.burst:
            case_id = cases.pop_due(timer, time)
            if case_id is None:
                break
            entry = cases.unsampled(case_id) or cases.entry(case_id)
            if self._policy.runs_on(partition, entry):
                cases.reschedule(case_id, entry, entry.start + partition.watermark.window)
            else:
                partition.endings += 1
                self.end(partition, case_id, entry)

    def _await_turn(
        self, partition: Partition, case_id: str, case: Case, previous: Label | None, time: float
    ) -> bool:
        """Teach what a new label can teach at once. True if its case must stay open."""
        self._measure(partition, case_id, case, previous, time)
        if not isinstance(case.label, bool):
            return False
        if not (self._policy.silence_is_no or partition.turns.must_wait(case_id, case, time)):
            return False
        case.in_batch = case.presumed and partition.turns.deliveries.pouring
        if not case.in_batch:
            self.teach_early(partition, case_id, case)
        return True

    def _measure(
        self, partition: Partition, case_id: str, case: Case, previous: Label | None, time: float
    ) -> None:
        was = previous if isinstance(previous, bool) else None
        partition.turns.measure(case_id, case, was, time, not self._policy.silence_is_no)
        if case.stopped:
            partition.stops.yeses += (case.label is True) - (was is True)

    def _foretell(self, partition: Partition, case: Case) -> None:
        if case.stopped:
            now = partition.turns.clock(NEVER)
            partition.stops.foretell(probability(case.log_odds), now, partition.watermark.window)

    def _settle(self, partition: Partition, case_id: str, case: Case, whole: bool) -> None:
        """Teach all that is left, and judge the score by the label."""
        weight = _weight(partition, case) if isinstance(case.label, bool) else 0.0
        self._runner.teach(case_id, case, weight * (case.label is True), weight, whole)
        case.turn = None
        case.judged = isinstance(case.label, bool) and not (case.stopped and partition.stops.are_acted_on())
        if case.judged:
            self._runner.judge(case_id, case.log_odds, case.model_version, case.label is True, weight)
            self._count_decision(case, case.label is True, 1, weight)

    def _count_decision(self, case: Case, label: bool, times: int, weight: float) -> None:
        """Of a decision that stops the outcome, only the cases that it let through can tell."""
        if self._publisher.decides:
            details = case.details
            tested = details.decision if case.stands_for == 1.0 else details.let_through or details.decision
            self._results.note_decided(tested, label, times, weight)

    def _expire(self, partition: Partition, case_id: str, case: Case) -> int:
        self._results.expired += 1
        if not self._policy.silence_is_no:
            return DROPPED
        case.label = False
        if self._publisher.wants(self._results, "expired"):
            score = self._publisher.last_score("expired", case_id, case, self._runner.learner.version)
            score.label = False
            self._publisher.publish(
                self._results, partition.number, case_id.encode(), score, case.details.headers
            )
        self.tell_histories(partition, case.visit, None, False)
        return EXPIRED_AS_NO

    def _end_wait(self, partition: Partition, case_id: str, label: EarlyLabel) -> None:
        results = self._results
        if label.forwarded and not self._forwarded.take(case_id, partition.number):
            results.ended_waits += 1  # another partition has claimed it
        elif label.reject is None:
            results.leave_out(label.label)
            results.note_ending(fates.UNSAMPLED, case_id)
        else:
            reject = msgspec.json.decode(label.reject, type=Reject)
            results.reject(partition.number, case_id.encode(), reject, None)
            results.note_ending(fates.REJECTED, case_id, reject)
            if partition.watermark.is_set():
                results.missed.append(case_id)
                if label.start > partition.watermark.now:  # its event may be yet to come
                    results.misplaced.append(case_id)


def _weight(partition: Partition, case: Case) -> float:
    """A stopped case teaches nothing, and one that was let through teaches for those that were not."""
    if (case.stopped or case.stands_for != 1.0) and partition.stops.are_acted_on():
        return 0.0 if case.stopped else case.weight * case.stands_for
    return case.weight

"""The life of a case, as one state machine.

    an id that is      an event              a label                   its deadline
    new                open                  waits for its event       -
    a waiting label    open, then labelled   repeated or corrected     rejected
    open               revised               labelled                  expired, so closed
    labelled           passed over           repeated or corrected     learned, so closed
    closed             passed over           repeated or late          forgotten

A labelled case is one whose lesson waits. Where it need not, the case is learned and closed at once.
"""

from typing import Any

import msgspec

from deciban.events.event import NEVER, Event, EventReader
from deciban.events.features import check_count
from deciban.events.labels import VOID, Label
from deciban.events.limits import MAX_RECORD_BYTES
from deciban.events.rejects import CAUSES, Reject, Rejected, Rejecter
from deciban.histories import Visit
from deciban.model.bounds import probability
from deciban.model.prediction import Prediction
from deciban.scoring import fates
from deciban.scoring.policy import LabelPolicy
from deciban.scoring.publisher import Publisher, copied_fields
from deciban.scoring.records import Score
from deciban.scoring.results import WATCH_EVERY, Results
from deciban.scoring.resume import Counted
from deciban.scoring.runner import ModelRunner
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state.closed import DROPPED, EXPIRED_AS_NO, NO, VOIDED, YES
from deciban.scoring.state.entries import Case, EarlyLabel, Entry, pack
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.shapes import is_label_shape, note_label_shape
from deciban_connectors.contract import Headers, Record

_ENDINGS: dict[Label | None, int] = {False: NO, True: YES, VOID: VOIDED}
_LABELS_OF_CASES = (fates.JOINED, fates.REPEATED, fates.PASSED_OVER)


class Cases:
    """One batch's work. A record is rejected before it has changed anything."""

    def __init__(
        self,
        reader: EventReader,
        rejecter: Rejecter,
        policy: LabelPolicy,
        publisher: Publisher,
        runner: ModelRunner,
        histories: SharedHistories | None,
        results: Results,
    ) -> None:
        self._reader = reader
        self._rejecter = rejecter
        self._policy = policy
        self._publisher = publisher
        self._runner = runner
        self._histories = histories
        self._results = results

    def take(self, partition: Partition, record: Record, event: Event, counted: Counted | None) -> str:
        """Returns the record's fate. With `counted` it is replayed, and the histories have had it."""
        case_id, label = event.id, event.label
        if case_id is None:
            features = self._reader.features(event, label is None) or {}
            self._score(partition, record.key, event, features, None, None)
            return fates.SCORED
        entry = partition.cases.get(case_id)
        ending = partition.closed.endings.get(case_id) if entry is None else None
        if label is None:
            features = self._reader.features(event, True) or {}
            if ending is not None or (isinstance(entry, Case) and entry.label is not None):
                self._results.resent_events += 1
                return fates.RESENT
            if isinstance(entry, Case):
                self._revise(partition, case_id, entry, event, features, counted)
                return fates.REVISED
            self._score(partition, case_id.encode(), event, features, entry, counted)
            partition.holdback.pass_overdue()
            return fates.SCORED
        if ending is not None:
            return self._repeat(label, ending)
        if isinstance(entry, Case):
            return self._take_label(partition, case_id, entry, event, label)
        return self._take_new_label(partition, record, case_id, entry, event, label, counted)

    def witnessed(self, event: Event, fate: str) -> float:
        """The time that a record bears witness to. A stray label has none, nor has its arrival."""
        if event.label is None or fate == fates.SCORED:
            return event.start
        # What is learned must not depend on labels that are later replaced, not even through the time.
        return event.time if fate in _LABELS_OF_CASES and not self._policy.corrections else NEVER

    def end_due(self, partition: Partition) -> None:
        """End the entries whose time has come: as many as one transaction can hold."""
        watermark = partition.watermark
        while partition.endings < partition.burst:
            case_id = partition.holdback.pop_released()
            if case_id is not None:
                entry = partition.cases.entry(case_id)
            else:
                case_id = partition.cases.pop_due(watermark.now)
                if case_id is None:
                    break
                entry = partition.cases.entry(case_id)
                if self._policy.runs_on(partition, entry):
                    partition.cases.reschedule(case_id, entry.start + watermark.window)
                    continue
            partition.endings += 1
            self._end(partition, case_id, entry)
        if watermark.is_set():
            partition.closed.expire(watermark)

    def end_all(self, partition: Partition) -> None:
        """No record will ever follow."""
        for _, _, case_id in sorted(partition.cases.timers()):
            entry = partition.cases.entry(case_id)
            # Where silence means no, the yeses must not be learned without the noes of their time.
            unbiased = entry.label is not None and not self._policy.silence_is_no
            if unbiased or isinstance(entry, EarlyLabel):
                self._end(partition, case_id, entry)

    def _score(
        self,
        partition: Partition,
        key: bytes | None,
        event: Event,
        features: dict[str, Any],
        early: EarlyLabel | None,
        counted: Counted | None,
    ) -> None:
        """An event that is new, with or without its own label."""
        results, case_id, label, time = self._results, event.id, event.label, event.start
        now = partition.watermark.corrected(time)
        inputs, visit, update = features, None, None
        if self._histories is not None and counted is not None:
            inputs, visit = self._histories.histories.shown(features) | counted.features, counted.visit
        elif self._histories is not None:
            self._histories.catch_up(now)
            seen = self._histories.read(features, now)
            inputs, visit, update = seen.inputs, seen.visit, seen.update
        prediction = self._runner.predict(inputs)
        score = self._publisher.new_score(case_id, event.written_time, prediction, event.copied)
        partition.count_event(now)
        self._count(partition, score, features)
        if results.traces:
            results.scored = score, inputs
        if self._histories is not None:
            self._histories.note_event(partition.number, now, update)
        if counted is not None and counted.label is not None:  # that label is about to be replayed too
            self._note_label(partition, visit, counted.label, VOID)
        if early is not None and case_id is not None:
            partition.remove(case_id)
            results.ended_waits += 1
        if label is not None:
            self._note_label(partition, visit, None, label)
        if isinstance(label, bool):
            score.kind, score.label, score.revised_probability = "outcome", label, score.probability

        if label is not None and (case_id is None or not self._policy.defers_own_label(partition, time)):
            if isinstance(label, bool):
                score.revised_probability = self._runner.learn_now(prediction, event, inputs)
            else:
                results.void_labels += 1
                results.note_ending(fates.VOIDED, case_id)
            if case_id is not None:
                partition.close(case_id, _ENDINGS[label], now)
        elif case_id is not None and early is None and not partition.admits(case_id):
            self._leave_out(label)
            results.note_ending(fates.UNSAMPLED, case_id)
        elif case_id is not None:
            case = _as_case(score, prediction, inputs, time, label, visit, event.headers)
            if counted is not None:
                case.inputs = counted.inputs or b""
            case.weight = 1.0 if event.weight is None else event.weight
            case.settles = self._policy.settles(event.due, max(now, partition.watermark.now))
            partition.add(case_id, case)
        self._publisher.publish(results, partition.number, key, score, event.headers)
        if early is not None and case_id is not None and label is None:
            self._label(partition, case_id, case, early.label, None)

    def _revise(
        self,
        partition: Partition,
        case_id: str,
        case: Case,
        event: Event,
        features: dict[str, Any],
        counted: Counted | None,
    ) -> None:
        now = partition.watermark.corrected(event.start)
        merged, visit, update = case.features | features, case.visit, None
        if self._histories is not None and counted is not None:
            merged = self._histories.histories.shown(merged)
        elif self._histories is not None:
            seen = self._histories.read(features, now, case)
            merged, visit, update = seen.inputs, seen.visit, seen.update
        check_count(merged)
        if len(pack(merged)) > MAX_RECORD_BYTES:
            raise Rejected("too_large", f"the case's evidence would be over {MAX_RECORD_BYTES:,} bytes")
        prediction = self._runner.predict(merged)
        if self._histories is not None:
            self._histories.note_event(partition.number, now, update)
        written_time = case.written_time if event.written_time is None else event.written_time
        score = self._publisher.new_score(case_id, written_time, prediction, _merged_copies(case, event))
        mark_revision(score, case)
        headers = event.headers or case.headers
        revised = _as_case(score, prediction, merged, case.start, None, visit, headers)
        if counted is not None:
            revised.inputs = case.inputs
        revised.weight = case.weight if event.weight is None else event.weight
        settles = self._policy.settles(event.due, max(now, partition.watermark.now))
        revised.settles = case.settles if settles is None else settles
        if revised.settles == case.settles:
            partition.update(case_id, revised)
        else:
            partition.remove(case_id)
            partition.add(case_id, revised)
        self._results.revisions += 1
        if self._results.traces:
            self._results.scored = score, merged
        self._publisher.publish(self._results, partition.number, case_id.encode(), score, headers)

    def _take_label(self, partition: Partition, case_id: str, case: Case, event: Event, label: Label) -> str:
        """A label for a case that is open or labelled."""
        if case.label == label or (case.label is not None and not self._policy.corrections):
            return self._repeat(label, _ENDINGS[case.label])
        foregone = label is False and case.label is None and self._policy.silence_is_no
        if not foregone and self._policy.is_late(partition, case_id, case, event.time):
            raise _late()
        if not event.from_labels:
            note_label_shape(partition.label_shapes, event, case, self._reader)
        if event.weight is not None:
            case.weight = event.weight
        self._label(partition, case_id, case, label, event.headers)
        return fates.JOINED

    def _label(
        self, partition: Partition, case_id: str, case: Case, label: Label, headers: Headers | None
    ) -> None:
        results, previous = self._results, case.label
        kind = "outcome" if previous is None else "correction"
        score = self._publisher.last_score(kind, case_id, case, self._runner.learner.labels)
        score.label = _as_published(label)
        if previous is None:
            results.joined_labels += 1
        else:
            score.previous_label = _as_published(previous)
            results.corrections += 1
        self._note_label(partition, case.visit, previous, label)

        case.label = label
        timer = partition.cases.timer(case_id)
        if self._policy.defers(partition, case) and (label != VOID or self._policy.corrections):
            partition.update(case_id, case)
        elif case.settles is None and isinstance(label, bool) and partition.holdback.must_wait(timer, label):
            partition.update(case_id, case)
            partition.holdback.hold(timer)
        else:
            self._end(partition, case_id, case)
        if label != VOID or previous is not None:
            score.revised_probability = self._runner.predict(case.features).probability
            self._publisher.publish(
                results, partition.number, case_id.encode(), score, headers or case.headers
            )

    def _take_new_label(
        self,
        partition: Partition,
        record: Record,
        case_id: str,
        early: EarlyLabel | None,
        event: Event,
        label: Label,
        counted: Counted | None,
    ) -> str:
        """A label for an id that has no case: it came with its event, or before it."""
        features = None
        if not (
            event.from_labels or (partition.label_shapes and is_label_shape(partition.label_shapes, event))
        ):
            features = self._reader.features(event, False)
        fate = fates.EARLY
        if early is not None and (early.label == label or not self._policy.corrections):
            self._repeat(label, _ENDINGS[early.label])
            fate = fates.REPEATED_EARLY
        if features is not None:
            self._score(partition, case_id.encode(), event, features, early, counted)
            fate = fates.SCORED
        elif early is not None:
            partition.cases.update(case_id, EarlyLabel(early.start, label, early.reject))
        elif partition.admits(case_id):
            reject = None
            if partition.sample.always_had(case_id):
                unmatched = Rejected("unmatched_label", CAUSES["unmatched_label"])
                reject = msgspec.json.encode(self._rejecter.reject(record, event.fields, unmatched))
            self._results.early_labels += 1
            partition.add(case_id, EarlyLabel(event.time, label, reject))
        else:
            self._leave_out(label)
            fate = fates.UNSAMPLED
        return fate

    def _repeat(self, label: Label, ending: int) -> str:
        """A label for an id that has one already, or has expired."""
        if ending == _ENDINGS[label] or (ending == EXPIRED_AS_NO and label is False):
            self._results.repeated_labels += 1
            return fates.REPEATED
        if ending in (DROPPED, EXPIRED_AS_NO) or self._policy.corrections:
            raise _late()
        message = ", which stands; with labels.corrections the later one would"
        raise Rejected("contradicting_label", CAUSES["contradicting_label"] + message)

    def _end(self, partition: Partition, case_id: str, entry: Entry) -> None:
        results = self._results
        partition.remove(case_id)
        if isinstance(entry, EarlyLabel):
            if entry.reject is None:
                self._leave_out(entry.label)
                results.note_ending(fates.UNSAMPLED, case_id)
            else:
                reject = msgspec.json.decode(entry.reject, type=Reject)
                results.reject(partition.number, case_id.encode(), reject, None)
                results.note_ending(fates.REJECTED, case_id, reject)
            return
        ending = DROPPED if entry.label is None else _ENDINGS[entry.label]
        if isinstance(entry.label, bool):
            self._runner.learn_case(case_id, entry, entry.label)
        elif entry.label is not None:
            results.void_labels += 1
            results.note_ending(fates.VOIDED, case_id)
        else:
            results.expired += 1
            if self._policy.silence_is_no:
                ending = EXPIRED_AS_NO
                score = self._publisher.last_score("expired", case_id, entry, self._runner.learner.labels)
                score.label = False
                self._publisher.publish(results, partition.number, case_id.encode(), score, entry.headers)
                self._note_label(partition, entry.visit, None, False)
                self._runner.learn_case(case_id, entry, False)
            else:
                results.note_ending(fates.EXPIRED, case_id)
        partition.close(case_id, ending, NEVER)

    def _note_label(
        self, partition: Partition, visit: Visit | None, previous: Label | None, label: Label
    ) -> None:
        """A label acts on its entities' histories at once, however long its lesson waits."""
        self._results.yeses += label is True
        self._results.noes += label is False
        if self._histories is not None and visit is not None:
            self._histories.note_label(partition.number, partition.watermark.now, visit, previous, label)

    def _count(self, partition: Partition, score: Score, features: dict[str, Any]) -> None:
        results = self._results
        results.scores += 1
        if isinstance(score.decision, str):
            results.decisions[score.decision] += 1
        if partition.scored % WATCH_EVERY == 0:
            results.watched.append((features, score.probability))

    def _leave_out(self, label: Label | None) -> None:
        """A record whose id is not in the sample."""
        self._results.unsampled_events += label is None
        self._results.unsampled_labels += label is not None
        self._results.unsampled_yeses += label is True


def mark_revision(score: Score, case: Case) -> None:
    """Make a score the one that follows the last that was published for a case."""
    revision, log_odds = case.rescored or (case.revision, case.log_odds)
    score.kind, score.revision, score.previous_probability = "revision", revision + 1, probability(log_odds)


def _as_case(
    score: Score,
    prediction: Prediction,
    features: dict[str, Any],
    start: float,
    label: Label | None,
    visit: Visit | None,
    headers: Headers | None,
) -> Case:
    time = float(score.time) if isinstance(score.time, int) and score.time.bit_length() > 63 else score.time
    reasons = [(reason.feature, reason.value, reason.log_odds) for reason in score.reasons]
    case = Case(
        start, features, prediction.inputs(), time, score.log_odds, score.prior, score.revision, reasons
    )
    case.label, case.model_version, case.visit, case.headers = label, score.model_version, visit, headers
    if score.copied is not None:
        case.copied = msgspec.json.encode(score.copied)
    return case


def _as_published(label: Label) -> bool | None:
    return label if isinstance(label, bool) else None


def _merged_copies(case: Case, event: Event) -> dict[str, Any] | None:
    if event.copied is None:
        return None
    earlier = copied_fields(case) or {}
    return {name: earlier.get(name) if value is None else value for name, value in event.copied.items()}


def _late() -> Rejected:
    return Rejected("late_label", CAUSES["late_label"] + ": labels.window may be too short")

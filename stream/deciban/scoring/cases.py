"""The life of a case, as one state machine.

    an id that is      an event              a label                   its deadline
    new                open                  waits for its event       -
    a waiting label    open, then labelled   repeated or corrected     rejected
    open               revised               labelled                  expired, so kept
    labelled           passed over           repeated or corrected     kept
    kept               passed over           repeated or corrected     closed
    closed             passed over           repeated or late          forgotten

A labelled case stays open until it can be judged fairly. Where it need not, it is kept at once.
"""

import math
from copy import copy
from typing import Any

import msgspec

from deciban.events.envelopes import INSERT
from deciban.events.event import NEVER, Event, EventReader
from deciban.events.features import check_count
from deciban.events.labels import VOID, Label
from deciban.events.limits import MAX_RECORD_BYTES
from deciban.events.rejects import CAUSES, Rejected, Rejecter
from deciban.model.row import Row
from deciban.scoring import fates
from deciban.scoring.kept_scores import as_case, mark_revision, others_with
from deciban.scoring.known_fields import KnownFields
from deciban.scoring.policy import LabelPolicy, contradiction, late_label
from deciban.scoring.publisher import Publisher, copied_fields
from deciban.scoring.records import Score
from deciban.scoring.results import WATCH_EVERY, Results
from deciban.scoring.resume import Counted
from deciban.scoring.runner import ModelRunner
from deciban.scoring.shared_histories import SharedHistories
from deciban.scoring.state.case import Case, Entry
from deciban.scoring.state.closed import DROPPED, ENDINGS, EXPIRED_AS_NO, STOPPED, is_repeated
from deciban.scoring.state.entries import EarlyLabel, pack
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.shapes import is_label_shape, note_label_shape
from deciban.scoring.state.worker import State
from deciban.scoring.teacher import Teacher
from deciban_connectors.contract import Headers, Record

_SAME_TIME = 1e-3  # seconds
MOST_STOPPED_BLINDLY = 1000  # cases of a partition
_SILENT = (DROPPED, EXPIRED_AS_NO, STOPPED)  # endings
_LABELS_OF_CASES = (fates.JOINED, fates.CORRECTED, fates.REPEATED, fates.PASSED_OVER)


class Cases:
    """One batch's work. A record is rejected before it has changed anything."""

    def __init__(
        self,
        reader: EventReader,
        known: KnownFields,
        rejecter: Rejecter,
        policy: LabelPolicy,
        publisher: Publisher,
        runner: ModelRunner,
        histories: SharedHistories | None,
        state: State,
        results: Results,
        stops: bool,
    ) -> None:
        self.teacher = Teacher(policy, publisher, runner, histories, state.forwarded, results)
        self._forwarded, self._own = state.forwarded, state.partitions
        self._stops = stops  # whether a decision can stop an outcome
        self._reader, self._known = reader, known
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
            features = self.features(event, label is None) or {}
            self._score(partition, event.key, event, features, None, None)
            return fates.SCORED
        entry = partition.cases.get(case_id)
        ending = partition.closed.ending(case_id)
        self.clear_default(event, entry)
        if (label := event.label) is None:
            features = self.features(event, True) or {}
            if ending is not None or (isinstance(entry, Case) and entry.label is not None):
                self._results.resent_events += 1
                return fates.RESENT
            if isinstance(entry, Case):
                self._revise(partition, case_id, entry, event, features, counted)
                return fates.REVISED
            self._score(partition, case_id.encode(), event, features, entry, counted)
            return fates.SCORED
        if ending is not None:
            kept = partition.closed.case(case_id)
            self.check_label(partition, case_id, kept, ending, event, label)
            return self._take_late_label(partition, case_id, kept, ending, event, label)
        self.check_label(partition, case_id, entry, None, event, label)
        if isinstance(entry, Case):
            return self._take_label(partition, case_id, entry, event, label, counted)
        return self._take_new_label(partition, record, case_id, entry, event, label, counted)

    def clear_default(self, event: Event, entry: Entry | None) -> None:
        """Take a no off a changed row where it only stands for silence."""
        if event.label is False and event.change is not None and self._policy.is_default(event.change, entry):
            event.label = None

    def check_label(
        self,
        partition: Partition,
        case_id: str,
        entry: Entry | None,
        ending: int | None,
        event: Event,
        label: Label,
    ) -> None:
        """Raises Rejected if it is too late, or may not correct. With an `ending`, it is a kept case."""
        policy = self._policy
        if ending is not None:
            if _repeats_ending(entry, ending, label):
                return
            if not isinstance(entry, Case) or (
                ending == DROPPED and not policy.is_in_time(entry, event.time)
            ):
                raise late_label() if ending in _SILENT or policy.corrections else contradiction()
            if _ends_silence(entry, ending, label):
                return
        if entry is None or label == entry.label:
            return
        if entry.label is not None and not policy.corrections:
            raise contradiction()
        if (
            ending is None
            and isinstance(entry, Case)
            and policy.is_late(partition, case_id, entry, label, event.time)
        ):
            time = self._own_time(partition, event, entry.start, entry.labelled_at)
            if entry.label is None or policy.replaces(label, time, entry.label, entry.labelled_at):
                raise late_label()

    def features(self, event: Event, required: bool) -> dict[str, Any] | None:
        """With numbers that came as text read as numbers."""
        features = self._reader.features(event, required)
        names = None if features is None else self._runner.learner.texts_for_numbers(features)
        return features if features is None or names is None else self._known.with_numbers(features, names)

    def is_label(self, partition: Partition, event: Event) -> bool:
        """Whether a record has nothing but what a label may have, so is no event."""
        return self._own_features(partition, event) is None

    def witnessed(self, event: Event, fate: str) -> float:
        """The time that a record bears witness to. A stray label has none, nor has its arrival."""
        if event.label is None or fate == fates.SCORED:
            return event.start
        return event.time if fate in _LABELS_OF_CASES else NEVER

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
        now, teacher = partition.watermark.corrected(time), self.teacher
        visit, update, known = None, None, None
        if counted is None:
            teacher.note_event(partition, time)
        if self._histories is None:
            inputs = Row(features)
        elif counted is not None:
            inputs, visit = Row(self._histories.histories.shown(features) | counted.features), counted.visit
        else:
            self._histories.catch_up(now)
            seen = self._histories.read(features, now)
            inputs, visit, update, known = seen.row, seen.visit, seen.update, seen.known
        prediction = self._runner.predict(inputs)
        score = results.answer = self._publisher.new_score(
            case_id, event.written_time, prediction, event.copied, event.value, partition.recent
        )
        partition.count_event(now)
        weight = 1.0 if event.weight is None else event.weight
        results.note_score(score, weight)
        self._count(partition, score, features, event.value)
        if results.traces:
            results.scored = score, inputs
        unlearned = None
        if known is not None:  # it was delivered late, and must not be learned with what came after it
            unlearned = {name: value for name, value in inputs.features().items() if name not in known}
            prediction = self._runner.predict(inputs := Row(known))
        if self._histories is not None:
            self._histories.note_event(partition.number, now, update)
        if counted is not None and counted.label is not None:  # that label is about to be replayed too
            teacher.tell_histories(partition, visit, counted.label, VOID)
        if early is not None and case_id is not None:
            partition.cases.remove(case_id)
            results.ended_waits += 1
        case = None if case_id is None else as_case(score, prediction.inputs(), inputs, time, visit)
        if case is not None:
            details = case.details
            details.headers, details.value, details.unlearned = event.headers, event.value, unlearned
            details.receipts = None if early is None else early.receipts
            case.weight = weight
            case.labelled_at = NEVER if label is None or now != time else event.time
        if isinstance(label, bool):
            if event.change == INSERT:  # its label may be only the column's default
                self._publisher.publish(results, partition.number, key, copy(score), event.headers)
            score.kind, score.label, score.revised_probability = "outcome", label, score.probability

        is_open = False
        if label is not None and (case_id is None or not self._policy.opens_own_label(partition, time)):
            if isinstance(label, bool):
                score.revised_probability = self._runner.learn_now(
                    prediction, event, inputs, self._shows(score.kind)
                )
                if unlearned and score.revised_probability is not None:
                    score.revised_probability = self._runner.probability(inputs.features() | unlearned)
                results.note_decided(score.decision, label, 1, weight)
            else:
                results.void_labels += 1
                results.note_ending(fates.VOIDED, case_id)
            if case_id is not None and case is not None:
                case.label, case.judged = label, isinstance(label, bool)
                case.yeses, case.events = case.weight * (label is True), case.weight * case.judged
                partition.close(case_id, ENDINGS[label], now, case)
        elif case_id is not None and early is None and not partition.admits(case_id):
            results.leave_out(label)
            results.note_ending(fates.UNSAMPLED, case_id)
            if case is not None:
                case.label = label
                partition.leave_out(case_id, case)
        elif case_id is not None and case is not None:
            is_open = True
            case.settles = self._policy.settles(event.due, max(now, partition.watermark.now))
            self._note_decision(partition, case, score)
            if counted is None:
                presumed = self._policy.presumes_no(partition, case)
                partition.turns.open(case_id, case, partition.turns.clock(time), presumed)
            else:
                counted.reopen(case)
            partition.add(case_id, case)
        if label is not None:
            teacher.tell_histories(partition, visit, None, label)
        if is_open and case_id is not None and case is not None and label is not None:
            case.label = label
            teacher.take_label(partition, case_id, case, None, time, counted)
            if isinstance(label, bool) and self._shows(score.kind):
                score.revised_probability = self._runner.revised(case)
        self._publisher.publish(results, partition.number, key, score, event.headers)
        if early is not None and case_id is not None and case is not None and label is None:
            case.labelled_at = early.labelled_at
            self._label(partition, case_id, case, early.label, time, None, counted)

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
        merged, visit, update = case.scored_features | features, case.visit, None
        if self._histories is not None and counted is not None:
            merged = self._histories.histories.shown(merged)
        elif self._histories is not None:
            seen = self._histories.read(features, now, case)
            merged, visit, update = seen.inputs, seen.visit, seen.update
        check_size(merged)
        prediction = self._runner.predict(inputs := Row(merged))
        if self._histories is not None:
            self._histories.note_event(partition.number, now, update)
        written_time = case.details.written_time if event.written_time is None else event.written_time
        value, copied = (
            case.details.value if event.value is None else event.value,
            _merged_copies(case, event),
        )
        score = self._results.answer = self._publisher.new_score(
            case_id, written_time, prediction, copied, value, partition.recent
        )
        mark_revision(score, case)
        if self._results.traces:
            self._results.scored = score, inputs
        unlearned = {name: merged[name] for name in case.details.unlearned or () if name in merged}
        if unlearned:
            inputs = Row({name: it for name, it in merged.items() if name not in unlearned})
            prediction = self._runner.predict(inputs)
        headers = event.headers or case.details.headers
        revised = as_case(score, prediction.inputs(), inputs, case.start, visit)
        revised.details.headers, revised.details.value = headers, value
        revised.details.unlearned = unlearned or None
        revised.details.others, revised.receipts = others_with(case, case), case.receipts
        revised.weight = case.weight if event.weight is None else event.weight
        settles = self._policy.settles(event.due, max(now, partition.watermark.now))
        revised.settles = case.settles if settles is None else settles
        revised.stopped, revised.stands_for = case.stopped, case.stands_for
        self._note_decision(partition, revised, score)
        if counted is None:
            self.teacher.revise(partition, case_id, case, revised)
        else:
            counted.reopen(revised)
            partition.replace(case_id, case, revised)
        self._results.revisions += 1
        self._publisher.publish(self._results, partition.number, case_id.encode(), score, headers)

    def _take_label(
        self,
        partition: Partition,
        case_id: str,
        case: Case,
        event: Event,
        label: Label,
        counted: Counted | None,
    ) -> str:
        """A label for a case that is open or labelled."""
        time = self._own_time(partition, event, case.start, case.labelled_at)
        if not self._replaces(partition, case_id, case, label, time):
            return fates.REPEATED
        if not event.from_labels:
            note_label_shape(partition.label_shapes, event, case, self._reader)
        if event.weight is not None:
            case.weight = event.weight
        case.labelled_at = self._policy.time_of(time, case.labelled_at)
        fate = fates.JOINED if case.label is None else fates.CORRECTED
        self._label(partition, case_id, case, label, event.time, event.headers, counted)
        return fate

    def _take_late_label(
        self, partition: Partition, case_id: str, case: Case | None, ending: int, event: Event, label: Label
    ) -> str:
        """A label for an id that has closed."""
        if case is None or _repeats_ending(case, ending, label):
            self._results.repeated_labels += 1
            return fates.REPEATED
        time = self._own_time(partition, event, case.start, case.labelled_at)
        if not _ends_silence(case, ending, label) and not self._replaces(
            partition, case_id, case, label, time
        ):
            return fates.REPEATED
        if event.weight is not None:
            case.weight = event.weight
        case.labelled_at = self._policy.time_of(time, case.labelled_at)
        self._label(partition, case_id, case, label, event.time, event.headers, None)
        return fates.JOINED if ending == DROPPED else fates.CORRECTED

    def _own_time(self, partition: Partition, event: Event, start: float, standing: float) -> float:
        """A label's own time, if it has one that can be believed. `start` is its event's."""
        watermark = partition.watermark
        if watermark.is_wild(event.time) and not start <= event.time <= watermark.now:
            return NEVER
        # A row that comes again with another label has only its event's time, and beats only its like.
        is_row = event.time == start != NEVER and not event.from_labels and standing < start + _SAME_TIME
        return NEVER if is_row and self._reader.features(event, False) is not None else event.time

    def _replaces(self, partition: Partition, case_id: str, case: Case, label: Label, time: float) -> bool:
        """Whether a label comes to stand. One that repeats the standing label renews its time."""
        if case.label is None or self._corrects(label, time, case.label, case.labelled_at):
            return True
        if label == case.label and time > case.labelled_at:
            case.labelled_at = time
            partition.rewrite(case_id, case)
        return False

    def _corrects(self, label: Label, time: float, standing: Label, standing_time: float) -> bool:
        """If it does not, it is counted as a repeat."""
        corrects = label != standing and self._policy.replaces(label, time, standing, standing_time)
        self._results.repeated_labels += not corrects
        return corrects

    def _label(
        self,
        partition: Partition,
        case_id: str,
        case: Case,
        label: Label,
        time: float,
        headers: Headers | None,
        counted: Counted | None,
    ) -> None:
        results, previous = self._results, case.label
        kind = "outcome" if previous is None else "correction"
        score = None
        if (label != VOID or previous is not None) and self._shows(kind):
            score = self._publisher.last_score(kind, case_id, case, self._runner.learner.version)
            score.label = _as_published(label)
            if previous is not None:
                score.previous_label = _as_published(previous)
        results.joined_labels += previous is None
        results.corrections += previous is not None
        self.teacher.tell_histories(partition, case.details.visit, previous, label)

        case.label = label
        if case_id in partition.cases:
            self.teacher.take_label(partition, case_id, case, previous, time, counted)
        else:
            self.teacher.correct(partition, case_id, case, previous, time)
        if score is not None:
            score.revised_probability = self._runner.revised(case)
            results.answer = results.answer or score
            self._publisher.publish(
                results, partition.number, case_id.encode(), score, headers or case.details.headers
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
        features = self._own_features(partition, event)
        fate, time = fates.EARLY, self._own_time(partition, event, math.inf, NEVER)
        if early is not None and not self._corrects(label, time, early.label, early.labelled_at):
            fate = fates.REPEATED_EARLY
            if label != early.label:
                event.label = None  # the event takes the label that stands
        if features is not None:
            self._score(partition, case_id.encode(), event, features, early, counted)
            fate = fates.SCORED
        elif early is not None:
            if event.label is not None:
                early.label, early.labelled_at = label, self._policy.time_of(time, early.labelled_at)
                partition.cases.update(case_id, early)
        elif (unsampled := partition.cases.unsampled(case_id)) is not None:
            self._results.leave_out(label)
            fate = fates.UNSAMPLED
            if unsampled.label is None or (label != unsampled.label and self._policy.corrections):
                self.teacher.tell_histories(partition, unsampled.visit, unsampled.label, label)
                unsampled.label = label
                partition.cases.update(case_id, unsampled)
        elif partition.admits(case_id) or self._is_wanted_elsewhere(partition, case_id, label):
            reject = None
            if partition.sample.always_had(case_id):
                unmatched = Rejected("unmatched_label", CAUSES["unmatched_label"])
                reject = msgspec.json.encode(
                    self._rejecter.reject(record, event.fields, event.secrets, unmatched)
                )
            self._results.early_labels += 1
            has_happened = record.arrival is not None and NEVER < event.time <= record.arrival
            partition.add(case_id, EarlyLabel(event.time, label, reject, time, has_happened))
        else:
            self._results.leave_out(label)
            fate = fates.UNSAMPLED
        return fate

    def _is_wanted_elsewhere(self, partition: Partition, case_id: str, label: Label) -> bool:
        """Whether another worker may have kept the case of a label that is not in this sample."""
        others = [each for number, each in self._forwarded.heard.items() if number not in self._own]
        if others and label is True and self._histories is not None:
            return True
        return partition.sample.is_under(case_id, max([each.threshold for each in others], default=0))

    def _own_features(self, partition: Partition, event: Event) -> dict[str, Any] | None:
        if event.from_labels or (partition.label_shapes and is_label_shape(partition.label_shapes, event)):
            return None
        features = self.features(event, False)
        # A caller who names no known field beside a label has given its reason, and no event.
        is_foreign = event.is_posted and not self._known.has_any(features or {}, self._runner.learner)
        return None if is_foreign else features

    def _shows(self, kind: str) -> bool:
        """Whether anyone would see such a record. If not, its probability is not worked out."""
        return self._publisher.answers or self._publisher.wants(self._results, kind)

    def _note_decision(self, partition: Partition, case: Case, score: Score) -> None:
        # An empty model that stops every event would never learn otherwise.
        is_stuck = score.model_version == 0 and partition.cases.serial >= MOST_STOPPED_BLINDLY
        if self._stops and (score.decision or score.let_through) and not is_stuck:
            self._publisher.decisions.note(case, score)

    def _count(
        self, partition: Partition, score: Score, features: dict[str, Any], value: float | None
    ) -> None:
        results = self._results
        if partition.recent.size:
            partition.recent.add(self._publisher.decisions.risk(score.probability, value), score.id)
        if partition.scored % WATCH_EVERY == 0:
            results.watched.append((features, score.probability))


def _repeats_ending(kept: Entry | None, ending: int, label: Label) -> bool:
    return (kept is None or ending == STOPPED) and is_repeated(label, ending)


def _ends_silence(kept: Case, ending: int, label: Label) -> bool:
    """Silence is no label, so the first yes corrects it whatever the policy."""
    return ending in _SILENT and label is not False and kept.labelled_at == NEVER


def check_size(evidence: dict[str, Any]) -> None:
    check_count(evidence)
    if len(pack(evidence)) > MAX_RECORD_BYTES:
        raise Rejected("too_large", f"the case's evidence would be over {MAX_RECORD_BYTES:,} bytes")


def _as_published(label: Label) -> bool | None:
    return label if isinstance(label, bool) else None


def _merged_copies(case: Case, event: Event) -> dict[str, Any] | None:
    if event.copied is None:
        return None
    earlier = copied_fields(case.details) or {}
    return {name: earlier.get(name) if value is None else value for name, value in event.copied.items()}

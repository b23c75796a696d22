"""What each record means, given what is known of its id."""

from collections.abc import Callable
from typing import Any

from deciban.config.schema import Config
from deciban.scoring.cases import Cases
from deciban.scoring.clock import NEVER
from deciban.scoring.closed import DROPPED, EXPIRED_AS_NO, NO, YES
from deciban.scoring.entries import Case, EarlyLabel
from deciban.scoring.events import Event, EventReader
from deciban.scoring.features import FeatureReader
from deciban.scoring.judge import Judge
from deciban.scoring.rejecter import Rejecter
from deciban.scoring.rejects import CAUSES, Rejected
from deciban.scoring.shapes import is_label_shape, note_label_shape
from deciban.scoring.shard import Shard
from deciban_connectors.contract import Record

_PREVIEWED = ("id", "probability", "log_odds", "prior", "model_version", "reasons")


class Scorer:
    def __init__(self, config: Config, judge: Judge, source_name: Callable[[bool], str]) -> None:
        self._judge = judge
        self._events = EventReader(config.fields, config.labels.implied)
        self._rejecter = Rejecter(self._events.privacy, source_name)
        self._features = FeatureReader(config.fields)
        self._cases = Cases(judge, config.labels.on_expiry == "negative")

    def process(self, records: list[Record], shards: dict[int, Shard]) -> None:
        """What comes of the records is added to the judge's results."""
        self._judge.results.events += len(records)
        for record in records:
            shard = shards[record.shard]
            shard.count_record()
            try:
                self._apply(shard, record, self._events.read(record))
            except Rejected as error:
                key, encoded = self._rejecter.key(record), self._rejecter.encode(record, error)
                self._judge.results.reject(record.shard, key, error.cause, encoded)

    def preview(self, fields: dict[str, Any]) -> dict[str, Any]:
        event = self._events.read(Record(fields, 0))
        score = self._judge.score(event, self._required_features(event))
        return {name: getattr(score, name) for name in _PREVIEWED}

    def wait(self, shard: Shard, seconds: float, until: float) -> None:
        """Let time pass on a shard that has no records, and at least up to the time `until`."""
        if shard.clock.wait(0.0):  # too few records came to set it
            shard.reschedule()
        shard.clock.wait(seconds)
        if shard.clock.advance(until):
            shard.reschedule()
        shard.expiries = 0
        self._cases.expire_due(shard)

    def finish(self, shard: Shard) -> None:
        """No record will ever follow: expire all that is due, and give up on the labels that wait."""
        while shard.expiries:
            shard.expiries = 0
            self._cases.expire_due(shard)
        for case_id in list(shard.book.ids()):
            entry = shard.book.get(case_id)
            if isinstance(entry, EarlyLabel):
                shard.book.remove(case_id)
                self._cases.expire(shard, case_id, entry, NEVER)

    def _apply(self, shard: Shard, record: Record, event: Event) -> None:
        time = self._keep_time(shard, record, event)
        if event.id is None:
            self._score_alone(shard, record.key, event)
        elif event.label is None:
            self._take_evidence(shard, event.id, event, time)
        else:
            self._take_label(shard, record, event.id, event, time)

    def _keep_time(self, shard: Shard, record: Record, event: Event) -> float:
        """Move the clock and expire what is due. Returns the record's time, or NEVER."""
        clock, time = shard.clock, event.time
        if event.label is None:
            clock.by_field = time is not None
        if time is None and not clock.by_field:
            time = record.timestamp
        if time is None:
            return NEVER
        if clock.vote(time, shard.book.size()):
            shard.reschedule()
        self._cases.expire_due(shard)
        return time

    def _score_alone(self, shard: Shard, key: bytes | None, event: Event) -> None:
        features = self._features.read(event.fields)
        if features is None:
            if event.label is None:
                raise _empty()
            features = {}
        judge = self._judge
        score = judge.score(event, features)
        if event.label is not None:
            judge.learn_scored(score, features, event.label)
        judge.results.scores += 1
        judge.results.publish(shard.number, key, score)

    def _take_evidence(self, shard: Shard, case_id: str, event: Event, time: float) -> None:
        features = self._required_features(event)
        entry = shard.book.get(case_id)
        if case_id in shard.closed.endings or (isinstance(entry, Case) and entry.label is not None):
            self._judge.results.resent_events += 1
        elif isinstance(entry, Case):
            self._cases.revise(shard, case_id, entry, event, features)
        else:
            self._cases.open(shard, case_id, event, features, time, entry)

    def _take_label(self, shard: Shard, record: Record, case_id: str, event: Event, time: float) -> None:
        label = event.label is True
        entry = shard.book.get(case_id)
        if isinstance(entry, Case) and entry.label is None:
            if not record.from_labels:
                note_label_shape(shard.label_shapes, event.fields, entry, self._features)
            if not shard.is_late(case_id, entry, time):
                self._cases.label(shard, case_id, entry, label, time)
                return
            shard.book.remove(case_id)
            self._cases.expire(shard, case_id, entry, time)
            self._repeat(label, self._cases.expired_ending)
            return
        ending = shard.closed.endings.get(case_id) if entry is None else YES if entry.label else NO
        if ending is not None and not isinstance(entry, EarlyLabel):
            self._repeat(label, ending)
            return
        features = self._features_beside_label(shard, record, event)
        if ending is not None:
            self._repeat(label, ending)
        if features is not None:
            self._cases.take_labelled(shard, case_id, event, features, time)
        elif entry is None:
            self._hold_label(shard, record, case_id, label, time)

    def _features_beside_label(self, shard: Shard, record: Record, event: Event) -> dict[str, Any] | None:
        if record.from_labels or (shard.label_shapes and is_label_shape(shard.label_shapes, event.fields)):
            return None
        return self._features.read(event.fields)

    def _required_features(self, event: Event) -> dict[str, Any]:
        features = self._features.read(event.fields)
        if features is None:
            raise _empty()
        return features

    def _repeat(self, label: bool, ending: int) -> None:
        """A label for an id that has one already, or has expired."""
        if ending == DROPPED or (ending == EXPIRED_AS_NO and label):
            raise Rejected("late_label", CAUSES["late_label"] + ": labels.window may be too short")
        if label != (ending == YES):
            raise Rejected("contradicting_label", CAUSES["contradicting_label"] + ", which stands")
        self._judge.results.repeated_labels += 1

    def _hold_label(self, shard: Shard, record: Record, case_id: str, label: bool, time: float) -> None:
        results = self._judge.results
        if not shard.admits(case_id):
            results.unsampled_labels += 1
            return
        reject = None
        if shard.sample.always_had(case_id):
            reject = self._rejecter.encode(record, Rejected("unmatched_label", CAUSES["unmatched_label"]))
        results.early_labels += 1
        results.evicted_cases += shard.keep(case_id, EarlyLabel(time, label, reject))


def _empty() -> Rejected:
    return Rejected("empty", CAUSES["empty"] + "; see fields.features and fields.label")

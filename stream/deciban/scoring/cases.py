"""The life of a case: opened, revised, then labelled or expired."""

from typing import Any

from deciban.model.bounds import probability
from deciban.scoring.clock import NEVER
from deciban.scoring.closed import DROPPED, EXPIRED_AS_NO, NO, YES
from deciban.scoring.entries import Case, EarlyLabel, Entry, pack
from deciban.scoring.events import Event
from deciban.scoring.features import check_count
from deciban.scoring.judge import Judge
from deciban.scoring.limits import MAX_RECORD_BYTES
from deciban.scoring.rejects import Rejected
from deciban.scoring.shard import Shard


class Cases:
    """When silence means no, a yes is known long before the noes of its time. Learning it at once would
    skew the model, so every lesson is deferred to its case's deadline."""

    def __init__(self, judge: Judge, silence_is_no: bool) -> None:
        self._judge = judge
        self._silence_is_no = silence_is_no
        self.expired_ending = EXPIRED_AS_NO if silence_is_no else DROPPED

    def open(
        self,
        shard: Shard,
        case_id: str,
        event: Event,
        features: dict[str, Any],
        time: float,
        early: EarlyLabel | None,
    ) -> None:
        judge = self._judge
        score = judge.score(event, features)
        judge.results.scores += 1
        judge.results.publish(shard.number, case_id.encode(), score)
        if early is not None:
            shard.book.remove(case_id)
            judge.results.ended_waits += 1
        if early is not None or shard.admits(case_id):
            case = judge.as_case(score, features, time)
            judge.results.evicted_cases += shard.keep(case_id, case)
            if early is not None and shard.sample.has(case_id):
                self.label(shard, case_id, case, early.label, time)
        else:
            judge.results.unsampled_events += 1

    def take_labelled(
        self, shard: Shard, case_id: str, event: Event, features: dict[str, Any], time: float
    ) -> None:
        """An event that carries its own label. Beside silent cases it must wait its turn, as they do."""
        judge, label = self._judge, event.label is True
        score = judge.score(event, features)
        if shard.book.has(case_id):  # the same label, which came early
            shard.book.remove(case_id)
            judge.results.ended_waits += 1
        if not (self._silence_is_no and shard.book.size() and time != NEVER):
            judge.learn_scored(score, features, label)
            shard.close(case_id, YES if label else NO, time)
        else:
            score.kind, score.label, score.revised_probability = "outcome", label, score.probability
            if shard.admits(case_id):
                case = judge.as_case(score, features, time)
                case.label = label
                judge.results.evicted_cases += shard.keep(case_id, case)
            else:
                judge.results.unsampled_labels += 1
        judge.results.scores += 1
        judge.results.publish(shard.number, case_id.encode(), score)

    def revise(self, shard: Shard, case_id: str, case: Case, event: Event, features: dict[str, Any]) -> None:
        merged = case.features | features
        check_count(merged)
        if len(pack(merged)) > MAX_RECORD_BYTES:
            raise Rejected("too_large", f"the case's evidence would be over {MAX_RECORD_BYTES:,} bytes")
        judge = self._judge
        score = judge.score(event, merged)
        score.kind = "revision"
        score.revision = case.revision + 1
        score.previous_probability = probability(case.log_odds)
        if score.time is None:
            score.time = case.written_time
        shard.book.update(case_id, judge.as_case(score, merged, case.start))
        judge.results.revisions += 1
        judge.results.publish(shard.number, case_id.encode(), score)

    def label(self, shard: Shard, case_id: str, case: Case, label: bool, time: float) -> None:
        judge = self._judge
        outcome = judge.last_score("outcome", case_id, case, label)
        if self._silence_is_no:
            case.label = label
            shard.book.update(case_id, case)
        else:
            judge.learn_case(case, label)
            shard.book.remove(case_id)
            shard.close(case_id, YES if label else NO, time)
        outcome.revised_probability = judge.probability_today(case)
        judge.results.joined_labels += 1
        judge.results.publish(shard.number, case_id.encode(), outcome)

    def expire_due(self, shard: Shard) -> None:
        if shard.clock.is_set():
            while (due := shard.next_expired()) is not None:
                self.expire(shard, due[0], due[1], NEVER)
            shard.closed.expire(shard.clock)

    def expire(self, shard: Shard, case_id: str, entry: Entry, time: float) -> None:
        """End an entry that is already out of the book."""
        judge = self._judge
        if isinstance(entry, EarlyLabel):
            if entry.reject is None:
                judge.results.unsampled_labels += 1
            else:
                judge.results.reject(shard.number, case_id.encode(), "unmatched_label", entry.reject)
        elif entry.label is not None:
            judge.learn_case(entry, entry.label)
            shard.close(case_id, YES if entry.label else NO, time)
        else:
            judge.results.expired += 1
            if self._silence_is_no:
                score = judge.last_score("expired", case_id, entry, False)
                judge.results.publish(shard.number, case_id.encode(), score)
                judge.learn_case(entry, False)
            shard.close(case_id, self.expired_ending, time)

"""Records that were posted, and so have a caller who waits: taken or refused whole, and each answered."""

from typing import Any

from msgspec import Struct

from deciban.events.event import Event
from deciban.events.labels import VOID, Label
from deciban.events.rejects import Rejected
from deciban.scoring import receipts
from deciban.scoring.batch import BatchScorer, Rules
from deciban.scoring.cases import check_size
from deciban.scoring.forwarding import home_of
from deciban.scoring.policy import contradiction
from deciban.scoring.records import Notice, Score
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import EarlyLabel
from deciban.scoring.state.partition import Partition
from deciban.scoring.state.worker import State
from deciban_connectors.contract import Record


class Refused(Struct):
    """Nothing of the post was taken, because of one of its records."""

    index: int
    cause: str
    message: str


class Posts:
    """For one batch. Each record is decoded, and has an id."""

    def __init__(self, scoring: BatchScorer, rules: Rules, state: State) -> None:
        self._scoring, self._rules, self._state = scoring, rules, state

    def are_at_home(self, records: list[Record]) -> bool:
        """Give each its partition. False if one of those is another worker's."""
        for record in records:
            record.partition = home_of(record.decoded.id, self._state.partition_count)
        return all(record.partition in self._state.partitions for record in records)

    def refusal(self, records: list[Record]) -> Refused | None:
        """It changes nothing."""
        labels: dict[str, Label | None] = {}  # of each id in this post so far
        evidence: dict[str, dict[str, Any] | None] = {}
        for index, record in enumerate(records):
            event, partition = record.decoded, self._partition(record)
            standing = labels.get(event.id)
            try:
                if receipts.find(partition, event) is None:
                    evidence[event.id] = self._check(partition, event, evidence.get(event.id))
                if len({standing, event.label} - {None}) > 1 and not self._rules.policy.corrections:
                    raise contradiction()
            except Rejected as error:
                return Refused(index, error.cause, str(error))
            labels[event.id] = standing if event.label is None else event.label
        return None

    def take(self, record: Record, moves_time: bool) -> Score | Notice:
        event, partition, results = record.decoded, self._partition(record), self._scoring.results
        results.events += 1
        if (receipt := receipts.find(partition, event)) is not None:
            results.retries += 1
            return receipts.first_answer(partition, event.id, receipt, self._rules.publisher)
        record.partition = partition.number
        self._scoring.post(partition, record, moves_time)
        if results.answer is not None:
            return results.answer
        answer = self._unpublished(partition, event)
        receipts.keep(partition, event, answer)
        return answer

    def _check(
        self, partition: Partition, event: Event, earlier: dict[str, Any] | None
    ) -> dict[str, Any] | None:
        """Raise what taking it would, or why a caller cannot mean it.

        `earlier` is the id's evidence so far in the same post, and is returned with this record's.
        """
        case_id, cases, resume = event.id or "", self._scoring.cases, self._rules.resume
        if resume is not None and resume.passes_over(event, partition.watermark) and event.label is None:
            raise Rejected(
                "closed_id", "the event is from before input.start, or the initial model has had it"
            )
        entry, ending = partition.entry(case_id), partition.closed.ending(case_id)
        cases.clear_default(event, None if ending is not None else entry)
        if earlier is None and isinstance(entry, Case):
            earlier = entry.features
        if event.label is not None:
            cases.check_label(partition, case_id, entry, ending, event, event.label)
            if ending is not None or earlier is not None or cases.is_label(partition, event):
                return earlier
        elif ending is not None and entry is None:
            raise Rejected("closed_id", "this id's case has closed, and its score is no longer kept")
        features = cases.features(event, True) or {}
        self._rules.known.check(features, self._state.learner, earlier is None)
        self._scoring.runner.predict(features)  # the model may refuse a value
        if earlier is not None and ending is None:
            check_size(features := earlier | features)
        return features

    def _partition(self, record: Record) -> Partition:
        return self._state.holder(record.decoded.id) or self._state.partitions[record.partition]

    def _unpublished(self, partition: Partition, event: Event) -> Score | Notice:
        """For a record that published nothing: how its case stands."""
        case_id, publisher, learner = event.id or "", self._rules.publisher, self._state.learner
        case = partition.entry(case_id)
        if not isinstance(case, Case):
            return Notice("waiting" if isinstance(case, EarlyLabel) else "passed_over", case_id)
        if event.label is None:
            score = publisher.scores(case_id, case)[-1]
        elif isinstance(case.label, bool):
            score = publisher.last_score("outcome", case_id, case, learner.version)
            score.label, score.revised_probability = case.label, learner.score(case.row).probability
        else:
            return Notice("void" if event.label == VOID else "passed_over", case_id)
        score.passed_over = True
        return score

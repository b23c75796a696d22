"""All that a batch of records caused."""

from bisect import insort_left
from collections import Counter, defaultdict, deque
from typing import Any

from deciban.events.labels import Label
from deciban.events.rejects import Reject
from deciban.model.row import Row, Slots
from deciban.scoring.fates import LEARNED, Fate
from deciban.scoring.lessons import Lesson
from deciban.scoring.records import Notice, Score
from deciban_connectors.contract import Headers, Output

LISTED_SCORES = 8  # the latest, and the highest
WATCH_EVERY = 11  # events. A prime, so that sources that take turns are all sampled

COUNTERS = {
    "events": "records read, of any kind",
    "scores": "events scored for the first time",
    "revisions": "scores revised with more evidence",
    "rescores": "scores revised after a yes on one of their entities",
    "labels": "cases of this worker that closed as a yes or a no, and so were learned and judged",
    "joined_labels": "labels that found their event's case",
    "early_labels": "labels that came before their event, and waited",
    "forwarded_labels": "labels that had no case on this worker, and were offered to every partition",
    "forwarded_events": "events of a topic that went to the worker which takes their id's posts",
    "repeated_labels": "labels for an id that already had that label or a later one, not learned",
    "void_labels": "cases closed by a label in labels.void, with nothing learned",
    "corrections": "labels that replaced an earlier one",
    "resent_events": "events for a closed id, not scored again",
    "retries": "records that their case had had already, with input.http",
    "passed_over": "records from before input.start, or that the initial model had seen",
    "expired": "cases that had no label within the window",
    "stopped": "cases that taught nothing, since their decision stopped the outcome",
    "wild_times": "records whose time was over a window from their partition's watermark",
    "time_jumps": "moves of a watermark to a time that had seemed wild",
    "unsampled_events": "events scored but not kept, past max_open",
    "unsampled_labels": "labels passed over because their id was not kept, past max_open",
    "unsampled_yeses": "yeses passed over or given up, past max_open",
    "evicted_cases": "cases and waiting labels given up when the sample shrank, past max_open",
    "evicted_entities": "entity values whose history was given up, past max_entities",
    "evicted_details": "usuals and meetings of entities that were given up, past max_entities",
}


class Results:
    """If it `publishes`, records are encoded as `outputs`. If it `traces`, it has every fate.

    A trace is a backtest's, whose events may stand for others, so there decisions count by weight.
    """

    def __init__(self, *, publishes: bool = False, traces: bool = False) -> None:
        self.publishes, self.traces = publishes, traces
        self.fates: list[Fate] = []
        self.scored: tuple[Score, Row] | None = None  # the record in hand: its score and inputs
        self.answer: Score | Notice | None = None  # the first that the record in hand published for its case
        self.outputs: list[Output] = []
        self.records: deque[Score] = deque(maxlen=LISTED_SCORES)
        self.riskiest: list[Score] = []  # of first scores, the highest first
        self._least_risk = 0.0  # that earns a place there
        self.rejected: list[tuple[int, bytes | None, Reject, Headers | None]] = []
        self.causes: Counter[str] = Counter()
        self.decisions: defaultdict[str, float] = defaultdict(int)  # of first scores
        self.decidable = 0.0  # all of those, with a decision or not
        self.decided: defaultdict[tuple[str, bool], float] = defaultdict(int)  # judged, by label too
        self.watched: list[tuple[dict[str, Any], float]] = []  # a sample of features and probabilities
        self.lessons: list[Lesson] = []  # only if state is stored
        self.slots = Slots()  # of their rows
        self.lesson_count = 0
        # If it traces: each judged score's id, version, probability, label and weight. Weight 0 withdraws it.
        self.judged: list[tuple[str | None, int, float, bool, float]] = []
        self.taught: list[tuple[float, float]] = []  # if it traces: the yeses and events of each lesson

        # For each judged score: the probability that had been published, and its label.
        self.probabilities: list[float] = []
        self.answers: list[bool] = []
        self.withdrawn: list[tuple[float, bool]] = []  # the same, of those that were judged wrongly before

        self.missed: list[str] = []  # the ids of labels that were rejected for want of their case
        self.misplaced: list[str] = []  # of records far from their place in time, and of labels with no time

        self.wild_time: tuple[float, float] | None = None  # the latest, and the watermark beside it
        self.jumps: list[tuple[int, float, float]] = []  # partition, from, to

        self.events = self.scores = self.revisions = self.rescores = self.resent_events = 0
        self.labels = self.joined_labels = self.early_labels = self.repeated_labels = 0
        self.forwarded_labels = self.forwarded_events = self.retries = 0
        self.void_labels = self.corrections = self.expired = self.stopped = 0
        self.passed_over = self.wild_times = self.time_jumps = 0
        self.unsampled_events = self.unsampled_labels = self.unsampled_yeses = self.evicted_cases = 0
        self.evicted_entities = self.evicted_details = 0
        self.ended_waits = 0  # early labels whose event came
        self.yeses = self.noes = 0  # as they became known, which may be long before their lessons

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in COUNTERS}

    def note_score(self, score: Score, weight: float) -> None:
        self.scores += 1
        self.decidable += weight if self.traces else 1
        if isinstance(score.decision, str):
            self.decisions[score.decision] += weight if self.traces else 1
        if self.publishes and score.probability >= self._least_risk:
            insort_left(self.riskiest, score, key=_safety)
            if len(self.riskiest) > LISTED_SCORES:
                self._least_risk = self.riskiest.pop().probability

    def note_decided(self, decision: object, label: bool, times: int, weight: float) -> None:
        if isinstance(decision, str):
            self.decided[decision, label] += times * weight if self.traces else times

    def note_ending(self, what: str, case_id: str | None, reject: Reject | None = None) -> None:
        if self.traces:
            self.fates.append(Fate(what, case_id, reject))

    def note_learned(self, case_id: str | None) -> None:
        self.labels += 1
        self.note_ending(LEARNED, case_id)

    def leave_out(self, label: Label | None) -> None:
        """A record whose id is not in the sample."""
        self.unsampled_events += label is None
        self.unsampled_labels += label is not None
        self.unsampled_yeses += label is True

    def reject(self, partition: int, key: bytes | None, reject: Reject, headers: Headers | None) -> None:
        self.rejected.append((partition, key, reject, headers))
        self.causes[reject.cause] += 1


def _safety(score: Score) -> float:
    return -score.probability

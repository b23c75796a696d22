"""The model's side of an event: score it, learn from it, and publish what came of that."""

from typing import Any

import msgspec

from deciban.model.bounds import probability
from deciban.model.learner import Learner
from deciban.model.reasons import Reason
from deciban.scoring.entries import Case
from deciban.scoring.events import Event
from deciban.scoring.records import Score
from deciban.scoring.rejects import Rejected
from deciban.scoring.results import Results

_NO_REASONS: list[Any] = []
_pack_into = msgspec.msgpack.Encoder().encode_into


class Judge:
    def __init__(self, learner: Learner, reasons: int, journaled: bool) -> None:
        self.learner = learner
        self.results = Results()
        self._reasons = reasons
        self._journaled = journaled

    def score(self, event: Event, features: dict[str, Any]) -> Score:
        """Changes nothing that is learned, so an event that the model refuses leaves no trace."""
        learner = self.learner
        try:
            log_odds = learner.score(features)
        except (ValueError, TypeError) as error:
            raise Rejected("bad_feature", str(error)) from None
        reasons = learner.reasons(self._reasons) if self._reasons else _NO_REASONS
        return Score(
            "score",
            event.id,
            event.written_time,
            probability(log_odds),
            log_odds,
            learner.prior,
            0,
            learner.labels,
            reasons,
        )

    def learn_scored(self, score: Score, features: dict[str, Any], label: bool) -> None:
        """Learn from the event just scored, and make its score the outcome."""
        score.kind = "outcome"
        score.label = label
        score.revised_probability = probability(self.learner.learn_scored(label))
        self._note_lesson(features, label, None, score.probability)

    def as_case(self, score: Score, features: dict[str, Any], start: float) -> Case:
        """The event just scored, to be kept until its label comes."""
        reasons = [(reason.feature, reason.value, reason.log_odds) for reason in score.reasons]
        time = score.time if isinstance(score.time, str) else _storable(score.time)
        memo = self.learner.memo()
        return Case(start, features, memo, time, score.log_odds, score.prior, score.revision, reasons)

    def last_score(self, kind: str, case_id: str, case: Case, label: bool) -> Score:
        reasons = [Reason(name, value, log_odds) for name, value, log_odds in case.reasons]
        return Score(
            kind,
            case_id,
            case.written_time,
            probability(case.log_odds),
            case.log_odds,
            case.prior,
            case.revision,
            self.learner.labels,
            reasons,
            None,
            label,
        )

    def learn_case(self, case: Case, label: bool) -> None:
        self.learner.learn(case.features, label, 1.0, case.memo)
        self._note_lesson(case.features, label, case.memo, probability(case.log_odds))

    def probability_today(self, case: Case) -> float:
        return probability(self.learner.score(case.features))

    def _note_lesson(self, features: dict[str, Any], label: bool, memo: bytes | None, said: float) -> None:
        results = self.results
        results.labels += 1
        results.probabilities.append(said)
        results.answers.append(label)
        if self._journaled:
            _pack_into((features, label, memo), results.lessons, -1)


def _storable(time: Any) -> Any:
    return float(time) if isinstance(time, int) and time.bit_length() > 63 else time

"""The model's side of a batch: it predicts, learns, and notes each lesson and each judged score."""

from typing import Any

from deciban.errors import NONSENSE, damaged
from deciban.events.event import Event
from deciban.events.rejects import Rejected
from deciban.model import bounds
from deciban.model.learner import Learner
from deciban.model.prediction import Prediction
from deciban.model.row import Row
from deciban.scoring.lessons import Lesson
from deciban.scoring.results import Results
from deciban.scoring.state.case import Case
from deciban.scoring.state.entries import ENTRY


class ModelRunner:
    def __init__(self, learner: Learner, results: Results, stored: bool) -> None:
        self.learner = learner
        self._results = results
        self._stored = stored
        self._spare: Prediction | None = None

    def predict(self, features: dict[str, Any] | Row) -> Prediction:
        """Good until the next call, which fills it anew."""
        try:
            self._spare = self.learner.score(features, self._spare)
        except (ValueError, TypeError) as error:
            raise Rejected("bad_feature", str(error)) from None
        return self._spare

    def learn_now(self, prediction: Prediction, event: Event, row: Row, revises: bool) -> float | None:
        """Learn from an event that came with its label. If it `revises`, return its new probability."""
        label, weight = event.label is True, 1.0 if event.weight is None else event.weight
        self.judge(event.id, prediction.log_odds, prediction.version, label, weight)
        self._results.note_learned(event.id)
        if weight:
            self._note(event.id, event.start, row, weight * label, weight, None, True)
        if revises:
            return bounds.probability(self.learner.learn_and_rescore(prediction, label, weight))
        self.learner.learn(prediction, label, weight)
        return None

    def probability(self, features: dict[str, Any]) -> float:
        return bounds.probability(self.learner.log_odds(Row(features)))

    def revised(self, case: Case) -> float:
        """A case's probability by today's model."""
        try:
            if case.details.unlearned:
                return self.probability(case.scored_features)
            return bounds.probability(self.learner.log_odds(case.row))
        except NONSENSE as error:  # its features were scored once, so they have changed since
            raise damaged(ENTRY, error) from None

    def teach(self, case_id: str, case: Case, yeses: float, events: float, whole: bool) -> None:
        """Bring what a case has taught to these amounts."""
        more_yeses, more_events = yeses - case.yeses, events - case.events
        if not (more_yeses or more_events):
            return
        case.yeses, case.events = yeses, events
        self._give(case_id, case, more_yeses, more_events, whole)

    def hold(self, case_id: str, case: Case) -> None:
        """A stopped case has no outcome to teach, but its like must not slip under the threshold."""
        if case.model_version not in (0, self.learner.version):
            self._give(case_id, case, 0.0, 0.0, False)

    def _give(self, case_id: str, case: Case, yeses: float, events: float, whole: bool) -> None:
        try:
            self._note(case_id, case.start, case.row, yeses, events, case.inputs, whole)
            self.learner.teach(case.row, yeses, events, case.inputs, whole)
        except NONSENSE as error:
            raise damaged(ENTRY, error) from None

    def judge(self, case_id: str | None, log_odds: float, version: int, label: bool, weight: float) -> None:
        results, probability = self._results, bounds.probability(log_odds)
        results.probabilities.append(probability)
        results.answers.append(label)
        if results.traces:
            results.judged.append((case_id, version, probability, label, weight))

    def misjudged(self, case_id: str, case: Case, label: bool) -> None:
        """Take back a judgement, which this label had made."""
        results, probability = self._results, bounds.probability(case.log_odds)
        results.withdrawn.append((probability, label))
        if results.traces:
            results.judged.append((case_id, case.model_version, probability, label, 0.0))

    def _note(
        self,
        case_id: str | None,
        time: float,
        row: Row,
        yeses: float,
        events: float,
        inputs: bytes | None,
        whole: bool,
    ) -> None:
        results = self._results
        results.lesson_count += 1
        if results.traces and (yeses or events):
            results.taught.append((yeses, events))
        if self._stored:
            results.lessons.append(
                Lesson(case_id, time, results.slots.packed(row), yeses, events, inputs, whole)
            )

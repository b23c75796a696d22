"""The model's side of a batch: it predicts, learns, and notes each lesson."""

from typing import Any

from deciban.errors import NONSENSE, damaged
from deciban.events.event import Event
from deciban.events.rejects import Rejected
from deciban.model import bounds
from deciban.model.learner import Learner
from deciban.model.prediction import Prediction
from deciban.scoring.fates import LEARNED
from deciban.scoring.lessons import Lesson, learn, pack_lesson
from deciban.scoring.results import Results
from deciban.scoring.state.entries import ENTRY, Case


class ModelRunner:
    def __init__(self, learner: Learner, results: Results, stored: bool) -> None:
        self.learner = learner
        self._results = results
        self._stored = stored
        self._spare: Prediction | None = None

    def predict(self, features: dict[str, Any]) -> Prediction:
        """Good until the next call, which fills it anew."""
        try:
            self._spare = self.learner.score(features, self._spare)
        except (ValueError, TypeError) as error:
            raise Rejected("bad_feature", str(error)) from None
        return self._spare

    def learn_now(self, prediction: Prediction, event: Event, features: dict[str, Any]) -> float:
        """Learn from an event that came with its label, and return its revised probability."""
        label, weight = event.label is True, 1.0 if event.weight is None else event.weight
        self._note(event.id, prediction.log_odds, prediction.labels, label, weight)
        if self._stored:
            pack_lesson(Lesson(event.id, event.start, features, label, weight, None), self._results.lessons)
        return bounds.probability(self.learner.learn_and_rescore(prediction, label, weight))

    def learn_case(self, case_id: str, case: Case, label: bool) -> None:
        lesson = Lesson(case_id, case.start, case.features, label, case.weight, case.inputs)
        self._note(case_id, case.log_odds, case.model_version, label, case.weight)
        if self._stored:
            pack_lesson(lesson, self._results.lessons)
        try:
            learn(self.learner, lesson)
        except NONSENSE as error:  # its features were scored once, so they have changed since
            raise damaged(ENTRY, error) from None

    def _note(
        self, case_id: str | None, log_odds: float, model_version: int, label: bool, weight: float
    ) -> None:
        results = self._results
        results.labels += 1
        results.note_ending(LEARNED, case_id)
        results.probabilities.append(bounds.probability(log_odds))
        results.versions.append(model_version)
        results.answers.append(label)
        results.weights.append(weight)

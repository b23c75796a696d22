# cython: boundscheck=False, wraparound=False, cdivision=True
"""The whole model: score an event, and learn from its label. Not safe across threads."""

from collections.abc import Iterator
from typing import Any

from deciban.model import edits, weights
from deciban.model.parameters import Parameters
from deciban.model.prediction import Prediction
from deciban.model.row import Row
from deciban.model.settings import Settings
from deciban.model.update import Update
from deciban.model.weights import Summary, Weight


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.model = Parameters(settings)
        self._update = Update(self.model)
        self._fresh = Prediction()  # for the scores that a lesson needs and nobody sees

    @property
    def settings(self) -> Settings:
        return self.model.settings

    @property
    def version(self) -> int:
        """The lessons that it has learned."""
        return self.model.base.labels

    @property
    def labels(self) -> int:
        """The events that it has counted. One may take several lessons."""
        return self.model.events

    @property
    def positives(self) -> float:
        return max(self.model.base.yes, 0.0)

    @property
    def negatives(self) -> float:
        return max(self.model.base.no, 0.0)

    @property
    def size(self) -> int:
        return self.model.vocabulary.size()

    @property
    def evictions(self) -> int:
        return self.model.vocabulary.evictions

    def score(self, x: dict[Any, Any] | Row, reuse: Prediction | None = None) -> Prediction:
        """`reuse` is a prediction that the caller has finished with: refilling it is quicker."""
        prediction = Prediction() if reuse is None else reuse
        prediction.make(self.model, x)
        return prediction

    def log_odds(self, x: dict[Any, Any] | Row) -> float:
        """A score with no reasons. It is quickest for the very row that was last taught."""
        if isinstance(x, Row) and self._fresh.features is x:
            self._fresh.remake(self.model)
            return self._fresh.log_odds
        return self.score(x, self._fresh).log_odds

    def texts_for_numbers(self, x: dict[Any, Any]) -> list[Any] | None:
        """The features that have text here, and mostly numbers so far."""
        names, known = None, self.model.vocabulary.features
        for name, value in x.items():
            if type(value) is str:
                feature = known.get(name)
                if feature is not None and feature.has_numbers and 2 * feature.spread.seen > feature.learned:
                    names = [*(names or ()), name]
        return names

    def learn(
        self,
        event: Prediction | dict[Any, Any] | Row,
        label: bool,
        weight: float = 1.0,
        inputs: bytes | None = None,
    ) -> None:
        """Learn from a prediction, or from features and the `inputs` that their prediction had."""
        if not isinstance(event, Prediction):
            prediction = self.score(event, self._fresh)
        else:
            prediction = event
            if not prediction.is_current(self.model):
                inputs = prediction.inputs()
                prediction = self.score(prediction.features, self._fresh)
        if weight:
            self.model.events += 1
            self._update.apply(prediction, weight if label else 0.0, weight, inputs, True)

    def teach(
        self, x: dict[Any, Any] | Row, yeses: float, events: float, inputs: bytes | None, whole: bool
    ) -> None:
        """Add so many yeses and events, by weight. Unless `whole`, either may come alone, or be below 0."""
        if yeses or events:
            prediction = self.score(x, self._fresh)
            self.model.events += 1 if events > 0.0 else -1 if events < 0.0 else 0
            self._update.apply(prediction, yeses, events, inputs, whole)
        elif inputs:  # with neither, it is an event whose outcome was stopped
            self._update.hold(self.score(x, self._fresh), inputs)

    def learn_and_rescore(self, prediction: Prediction, label: bool, weight: float = 1.0) -> float:
        """Learn, and return the event's log-odds from the updated weights. The prediction is used up."""
        self.learn(prediction, label, weight)
        prediction.remake(self.model)
        return prediction.log_odds

    def expect(self, rate: float | None) -> None:
        """Start from this share of yeses. Labels soon outweigh it."""
        edits.expect(self.model, rate)

    def change(self, settings: Settings) -> None:
        """Go on under other settings. Those that cannot change raise ValueError."""
        edits.change(self.model, settings)

    def forget_value(self, name: Any, value: Any) -> int:
        """Erase one value of a feature. Returns how many cells went, those of pairs included."""
        return edits.forget_value(self.model, name, value)

    def rename(self, name: str, new: str) -> None:
        edits.rename(self.model, name, new)

    def values(self, name: Any) -> list[Any]:
        """Each that it holds of a feature, with counts or not."""
        return edits.values(self.model, name)

    def forget_feature(self, name: Any) -> int:
        """Erase a feature and its pairs. Returns how many cells went."""
        return edits.forget_feature(self.model, name)

    def feature_names(self) -> list[Any]:
        return list(self.model.vocabulary.features)

    def weights(self, name: Any = None) -> Iterator[Weight]:
        return weights.rows(self.model, name)

    def summaries(self) -> list[Summary]:
        return weights.summaries(self.model)

    def strengths(self) -> list[tuple[Any, str, float]]:
        return [summary[:3] for summary in self.summaries()]

    def duplicates(self) -> list[tuple[Any, Any, float]]:
        return weights.duplicates(self.model)

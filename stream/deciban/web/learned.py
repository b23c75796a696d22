"""What the model has learned, in the shape that the page draws."""

import heapq
from typing import Any

from msgspec import Struct, structs

from deciban.events.derived import Parse
from deciban.histories import sentence
from deciban.model.learner import Learner
from deciban.model.weights import LeafWeight, Weight
from deciban.monitor.tally import constant_loss

FEATURES_SHOWN = 50
VALUES_SHOWN = 25  # toward yes, and as many toward no
DUPLICATES_SHOWN = 10
_HALF_SUPPORT_NATS = 10.0  # about five yeses where one event in twenty is a yes, or two at one in 150


class FeatureRow(Struct):
    feature: Any
    kind: str
    effect: float
    presence: float


class ModelSummary(Struct):
    labels: int
    size: int
    evictions: int
    symmetric: bool
    feature_count: int
    matches: int  # features whose name has the text searched for
    features: list[FeatureRow]  # the strongest first
    duplicates: list[tuple[Any, Any, float]]


class ValueRow(Struct, array_like=True, gc=False):
    value: Any
    positives: float
    negatives: float
    log_odds: float


class WordedRow(ValueRow):
    words: str | None  # what a derived number, or a pair with one, means at this value


class FeatureDetail(Struct):
    feature: Any
    curve: list[ValueRow]  # a number's knots, in order
    values: list[ValueRow]  # the other values, the strongest and best supported first
    value_count: int
    matches: int
    cells: list[ValueRow]  # of a pair's grid, beside the `values` of its leaves


def summarise(learner: Learner, search: str = "", limit: int | None = FEATURES_SHOWN) -> ModelSummary:
    summaries, wanted = learner.summaries(), search.lower()
    found = [row for row in summaries if wanted in _searched(row.feature)] if wanted else summaries
    return ModelSummary(
        labels=learner.labels,
        size=learner.size,
        evictions=learner.evictions,
        symmetric=learner.settings.symmetric,
        feature_count=len(summaries),
        matches=len(found),
        features=[FeatureRow(row.feature, row.kind, row.effect, row.presence) for row in found[:limit]],
        duplicates=learner.duplicates()[:DUPLICATES_SHOWN],
    )


class FeatureReading:
    """Takes a feature's weights one by one, and keeps `limit` values in each direction."""

    def __init__(
        self,
        learner: Learner,
        parse: Parse,
        feature: Any,
        kind: str,
        search: str = "",
        limit: int | None = VALUES_SHOWN,
    ) -> None:
        self._detail = FeatureDetail(feature, [], [], 0, 0, [])
        self._parse = parse
        self._is_grid = kind == "pair"
        self._takes_knots = kind == "number"
        self._search = search.lower()
        self._limit = limit
        labels = learner.positives + learner.negatives
        self._usual_rate = learner.positives / labels if labels and not learner.settings.symmetric else 0.5
        self._heaps: tuple[list[tuple[float, int, ValueRow]], ...] = [], []  # toward no, toward yes

    def add(self, weight: Weight) -> None:
        detail, value = self._detail, weight.value
        if self._is_grid and not isinstance(weight, LeafWeight):
            detail.cells.append(_worded_row(weight, self._parse))
            return
        # Knots come first and ascend. A number after them is a token from a list.
        is_knot = self._takes_knots and type(value) in (int, float)
        if is_knot and (not detail.curve or value > detail.curve[-1].value):
            detail.curve.append(_worded_row(weight, self._parse))
            return
        self._takes_knots &= value is None
        detail.value_count += 1
        if self._search and self._search not in _searched(value):
            return
        detail.matches += 1
        heap = self._heaps[weight.log_odds > 0]
        if len(heap) != self._limit:
            heapq.heappush(heap, (self._rank(weight), -detail.matches, _row(weight)))
        elif abs(weight.log_odds) > heap[0][0]:
            heapq.heappushpop(heap, (self._rank(weight), -detail.matches, _row(weight)))

    def detail(self) -> FeatureDetail:
        self._detail.values = [row for _, _, row in sorted(self._heaps[0] + self._heaps[1], reverse=True)]
        return self._detail

    def _rank(self, weight: Weight) -> float:
        """The weight's size, shrunk as far as its counts could have come from the usual rate of yeses."""
        yes, seen = weight.positives, weight.positives + weight.negatives
        if not seen:
            return 0.0
        support = max(constant_loss(yes, seen, self._usual_rate) - constant_loss(yes, seen, yes / seen), 0.0)
        return abs(weight.log_odds) * support / (support + _HALF_SUPPORT_NATS)


def _row(weight: Weight) -> ValueRow:
    """Rounded, since a report holds every value."""
    return ValueRow(
        weight.value, round(weight.positives, 1), round(weight.negatives, 1), round(weight.log_odds, 4)
    )


def _worded_row(weight: Weight, parse: Parse) -> WordedRow:
    words = sentence(weight.feature, _rounded(weight.value), parse)
    return WordedRow(**structs.asdict(_row(weight)), words=words)


def _rounded(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_rounded, value))
    return float(f"{value:.3g}") if isinstance(value, float) else value


def _searched(item: Any) -> str:
    """As the page spells it, so that a report's search finds the same."""
    if isinstance(item, tuple):
        return " ".join(map(_searched, item))
    return "missing" if item is None else str(item).lower()

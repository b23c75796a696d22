"""What the model has learned, in the shape that the page draws."""

import heapq
import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from deciban.events.derived import Parse
from deciban.histories.sentences import duration, sentence
from deciban.histories.titles import seconds_in_unit, title
from deciban.model.learner import Learner
from deciban.model.weights import LeafWeight, Weight
from deciban.monitor.tally import constant_loss
from deciban.scoring.state.worker import State

FEATURES_SHOWN = 50
VALUES_SHOWN = 25  # toward yes, and as many toward no
DUPLICATES_SHOWN = 10
_HALF_SUPPORT_NATS = 10.0  # about five yeses where one event in twenty is a yes, or two at one in 150
_BOUND = re.compile(r"(?<=over |p to )-?\d(?:,?\d)*(?:\.\d+)?(?:e[-+]\d+)?")  # in a leaf's condition
# What the page puts between and around names and values. The report's search has the same.
_PUNCTUATION = re.compile(r'\sx\s|[\u00d7\u2026,;"()]')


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
    titles: dict[str, str]  # of the derived ones among those


class ValueRow(Struct, array_like=True, gc=False):
    value: Any
    positives: float
    negatives: float
    log_odds: float


class WordedRow(ValueRow):
    words: str  # a derived feature at this value, or a leaf's conditions


class FeatureDetail(Struct):
    feature: Any
    seconds: list[float]  # in the unit of each of its names, or 0 where that is no duration
    curve: list[ValueRow]  # a number's knots, in order
    values: list[ValueRow]  # the other values, the strongest and best supported first
    value_count: int
    matches: int
    cells: list[ValueRow]  # of a pair's grid, beside the `values` of its leaves


def summarise(state: State, search: str = "", limit: int | None = FEATURES_SHOWN) -> ModelSummary:
    learner, parse, terms = state.learner, parser(state), _terms(search)
    found = summaries = learner.summaries()
    if terms:
        found = [it for it in summaries if _has(terms, (it.feature, *titles([it.feature], parse).values()))]
    duplicates = learner.duplicates()[:DUPLICATES_SHOWN]
    named = [row.feature for row in found[:limit]] + [name for row in duplicates for name in row[:2]]
    return ModelSummary(
        labels=learner.labels,
        size=learner.size,
        evictions=learner.evictions,
        symmetric=learner.settings.symmetric,
        feature_count=len(summaries),
        matches=len(found),
        features=[FeatureRow(row.feature, row.kind, row.effect, row.presence) for row in found[:limit]],
        duplicates=duplicates,
        titles=titles(named, parse),
    )


def titles(features: Iterable[Any], parse: Parse) -> dict[str, str]:
    return {name: title(it) for feature in features for name in _parts(feature) if (it := parse(name))}


def parser(state: State) -> Parse:
    return state.derivations.among(state.learner.feature_names())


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
        self._detail = FeatureDetail(
            feature, [seconds_in_unit(parse(it)) for it in _parts(feature)], [], [], 0, 0, []
        )
        self._parse = parse
        self._is_grid = kind == "pair"
        self._takes_knots = kind == "number"
        self._terms = _terms(search)
        self._limit = limit
        labels = learner.positives + learner.negatives
        self._usual_rate = learner.positives / labels if labels and not learner.settings.symmetric else 0.5
        self._heaps: tuple[list[tuple[float, int, ValueRow]], ...] = [], []  # toward no, toward yes

    def add(self, weight: Weight) -> None:
        detail, value = self._detail, weight.value
        if self._is_grid and not isinstance(weight, LeafWeight):
            detail.cells.append(_row(weight, self._parse))
            return
        # Knots come first and ascend. A number after them is a token from a list.
        is_knot = self._takes_knots and type(value) in (int, float)
        if is_knot and (not detail.curve or value > detail.curve[-1].value):
            detail.curve.append(_row(weight, self._parse))
            return
        self._takes_knots &= value is None
        detail.value_count += 1
        if self._terms and not _has(self._terms, _words(weight, self._parse) or value):
            return
        detail.matches += 1
        heap = self._heaps[weight.log_odds > 0]
        if len(heap) != self._limit:
            heapq.heappush(heap, (self._rank(weight), -detail.matches, _row(weight, self._parse)))
        elif abs(weight.log_odds) > heap[0][0]:
            heapq.heappushpop(heap, (self._rank(weight), -detail.matches, _row(weight, self._parse)))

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


def _row(weight: Weight, parse: Parse) -> ValueRow:
    """Rounded, since a report holds every value."""
    row = weight.value, round(weight.positives, 1), round(weight.negatives, 1), round(weight.log_odds, 4)
    return WordedRow(*row, words) if (words := _words(weight, parse)) else ValueRow(*row)


def _words(weight: Weight, parse: Parse) -> str | None:
    if isinstance(weight, LeafWeight):
        return _rule(weight, parse)
    return sentence(weight.feature, _rounded(weight.value), parse)


def _rounded(value: Any) -> Any:
    return float(f"{value:.4g}") if isinstance(value, float) and not value.is_integer() else value


def _rule(leaf: LeafWeight, parse: Parse) -> str:
    asked = [
        (name, parse(name), it) for name, it in zip(leaf.feature, leaf.value, strict=True) if it != "any"
    ]
    return "; ".join(
        f"{title(derived) if derived else name}: {_with_durations(condition, seconds_in_unit(derived))}"
        for name, derived, condition in asked
    )


def _with_durations(condition: str, seconds: float) -> str:
    def worded(bound: re.Match[str]) -> str:
        number = float(bound[0].replace(",", ""))
        return "-" * (number < 0) + duration(abs(number) * seconds)

    return _BOUND.sub(worded, condition) if seconds else condition


def _parts(feature: Any) -> tuple[Any, ...]:
    return feature if isinstance(feature, tuple) else (feature,)


def _terms(search: str) -> list[str]:
    return [term for part in _PUNCTUATION.split(search.lower()) if (term := part.strip())]


def _has(terms: list[str], item: Any) -> bool:
    text = _searched(item)
    return all(term in text for term in terms)


def _searched(item: Any) -> str:
    """As the page spells it, so that a report's search finds the same."""
    if isinstance(item, tuple):
        return " ".join(map(_searched, item))
    return "missing" if item is None else str(item).lower()

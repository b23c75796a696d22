"""What the model has learned, in the shape that the page draws."""

import heapq
from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from deciban.model.learner import Learner
from deciban.model.weights import Weight

FEATURES_SHOWN = 50
VALUES_SHOWN = 50
DUPLICATES_SHOWN = 10


class Strength(Struct):
    feature: Any
    kind: str
    strength: float


class ModelSummary(Struct):
    labels: int = 0
    size: int = 0
    evictions: int = 0
    symmetric: bool = False
    feature_count: int = 0
    features: list[Strength] = []  # the strongest first
    duplicates: list[tuple[Any, Any, float]] = []


class FeatureDetail(Struct):
    feature: Any
    curve: list[dict[str, Any]]  # a number's knots, in order
    values: list[dict[str, Any]]  # the most telling of the other values, from yes to no
    values_read: int
    complete: bool  # whether every value was read


def summarise(learner: Learner) -> ModelSummary:
    strengths = learner.strengths()
    return ModelSummary(
        labels=learner.labels,
        size=learner.size,
        evictions=learner.evictions,
        symmetric=learner.settings.symmetric,
        feature_count=len(strengths),
        features=[Strength(*row) for row in strengths[:FEATURES_SHOWN]],
        duplicates=learner.duplicates()[:DUPLICATES_SHOWN],
    )


def describe(feature: Any, kind: str, weights: Iterable[Weight], complete: bool = True) -> FeatureDetail:
    knots: list[Weight] = []
    values: list[Weight] = []
    for weight in weights:
        # Knots come first and ascend. A number after them is a token from a list.
        is_number = kind == "number" and type(weight.value) in (int, float)
        is_knot = is_number and not values and (not knots or weight.value > knots[-1].value)
        (knots if is_knot else values).append(weight)
    if len(knots) == 1:  # one point makes no curve
        values.append(knots.pop())
    telling = sorted(heapq.nlargest(VALUES_SHOWN, values, key=_influence), key=lambda row: -row.log_odds)
    return FeatureDetail(feature, _as_dicts(knots), _as_dicts(telling), len(values), complete)


def _influence(weight: Weight) -> float:
    return abs(weight.log_odds) * (weight.positives + weight.negatives)


def _as_dicts(weights: list[Weight]) -> list[dict[str, Any]]:
    return [weight._asdict() for weight in weights]

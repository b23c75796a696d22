"""What the model has learned, as rows to read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from deciban.model.feature import Feature
    from deciban.model.learner import Learner
    from deciban.model.pair import Pair


class Weight(NamedTuple):
    """One value of a feature. For a number it is a knot, and for a pair both are tuples of two."""

    feature: Any
    value: Any
    positives: float  # with symmetric=True, how often the feature agreed with the label
    negatives: float
    log_odds: float  # what the value adds today


def rows(learner: Learner, name: Any = None) -> Iterator[Weight]:
    """Every row, or one feature's. The model may learn between two rows."""
    features = learner.vocabulary.features
    for feature in list(features.values()) if name is None else [features[name]] if name in features else []:
        yield from _feature_rows(learner, feature)
    for pair in list(learner.pairing.pairs):
        if name in (None, _name(pair)):
            yield from _pair_rows(learner, pair)


def strengths(learner: Learner) -> list[tuple[Any, str, float]]:
    """Each feature and pair, its kind, and how far it moves the log-odds of an event that has it."""
    sharpness = learner.common.sharpness
    found = [
        (feature.name, _kind(feature), sharpness * feature.strength)
        for feature in learner.vocabulary.features.values()
    ]
    found += [(_name(pair), "pair", sharpness * pair.term.strength) for pair in learner.pairing.pairs]
    return sorted(found, key=lambda row: -row[2])


def duplicates(learner: Learner) -> list[tuple[Any, Any, float]]:
    """Two features whose evidence goes together, and their correlation, the closest first."""
    links = [link for link in learner.twins.links if link.feature.order < link.twin.order]
    return sorted(
        ((link.feature.name, link.twin.name, link.correlation) for link in links), key=lambda row: -row[2]
    )


def _feature_rows(learner: Learner, feature: Feature) -> Iterator[Weight]:
    knots = {knot.position: knot.cell for knot in feature.knots.knots} if feature.has_numbers else {}
    for cells, is_token in ((knots, False), (feature.cells, not learner.settings.symmetric)):
        for value in list(cells):
            if (cell := cells.get(value)) is not None:
                kept = learner.base.kept(cell.stamp)
                # Alone in a list, any counted value weighs as itself, even one that is a number.
                log_odds = learner.weight(feature, [value] if is_token else value)
                yield Weight(feature.name, value, cell.yes * kept, cell.no * kept, log_odds)


def _pair_rows(learner: Learner, pair: Pair) -> list[Weight]:
    counts: dict[tuple[Any, Any], tuple[float, float]] = {}
    for index, cell in enumerate(pair.grid):
        if cell is not None:
            values, kept = pair.values_at(index), learner.base.kept(cell.stamp)
            yes, no = counts.get(values, (0.0, 0.0))  # several levels can stand for one number
            counts[values] = yes + cell.yes * kept, no + cell.no * kept
    return [
        Weight(_name(pair), values, *both, learner.pair_weight(pair, values))
        for values, both in counts.items()
    ]


def _name(pair: Pair) -> tuple[Any, Any]:
    return pair.first.name, pair.second.name


def _kind(feature: Feature) -> str:
    return "number" if feature.has_numbers else "category"

"""What the model has learned, as rows to read."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from deciban.model.counts.cells import Cell
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.features.pairs import Pair, PairReading
from deciban.model.parameters import Parameters


class Weight(NamedTuple):
    """One value of a feature. A number has knots and pockets, None is absence, and a pair has tuples."""

    feature: Any
    value: Any
    positives: float  # with symmetric=True, how often the feature agreed with the label
    negatives: float
    log_odds: float  # what the value adds today


class Summary(NamedTuple):
    """A feature or a pair, over the events that were learned lately."""

    feature: Any
    kind: str  # number, category or pair
    effect: float  # the mean size of its reason, with 0 for an event that lacks it
    presence: float  # the share of events that have it
    values: int


def rows(model: Parameters, name: Any = None) -> Iterator[Weight]:
    """Every row, or one feature's. The model may learn between rows, but knots and grids are read whole."""
    features = model.vocabulary.features
    for feature in list(features.values()) if name is None else [features[name]] if name in features else []:
        yield from _feature_rows(model, feature)
    for pair in list(model.pairs.active):
        if name in (None, _name(pair)):
            yield from _pair_rows(model, pair)


def summaries(model: Parameters) -> list[Summary]:
    """The largest effect first."""
    found = []
    for feature in model.vocabulary.features.values():
        kind, presence = "number" if feature.has_numbers else "category", feature.presence(model.base)
        found.append(
            Summary(
                feature.name, kind, model.published(feature.strength) * presence, presence, feature.size()
            )
        )
    for pair in model.pairs.active:
        presence = min(pair.first.presence(model.base), pair.second.presence(model.base))
        found.append(
            Summary(_name(pair), "pair", model.published(pair.term.strength) * presence, presence, pair.size)
        )
    return sorted(found, key=lambda summary: -summary.effect)


def duplicates(model: Parameters) -> list[tuple[Any, Any, float]]:
    """Two features whose evidence goes together, and their correlation, the closest first."""
    links = [link for link in model.twins.links if link.feature.order < link.twin.order]
    return sorted(
        ((link.feature.name, link.twin.name, link.correlation) for link in links), key=lambda row: -row[2]
    )


def _feature_rows(model: Parameters, feature: Feature) -> Iterator[Weight]:
    reading = Reading(feature)

    def row(value: Any, held: Any, *cells: Cell) -> Weight:
        reading.hold(held, model.symmetric)
        reading.weigh(model.base)
        log_odds = model.published(reading.contribute(model.bias.corrections.share))
        yes = no = 0.0
        for cell in cells:
            kept = model.base.kept(cell.stamp)
            yes, no = yes + cell.yes * kept, no + cell.no * kept
        return Weight(feature.name, value, max(yes, 0.0), max(no, 0.0), log_odds)

    if feature.has_numbers:
        places = {knot.position: [knot.cell] for knot in feature.knots.knots}
        for pocket in feature.pockets.proven:
            places.setdefault(pocket.high if pocket.below == -math.inf else pocket.low, []).append(
                pocket.cell
            )
        yield from [row(position, position, *places[position]) for position in sorted(places)]
    for value in list(feature.cells):
        if (cell := feature.cells.get(value)) is not None:
            # Alone in a list, any counted value weighs as itself, even one that is a number.
            yield row(value, value if model.symmetric else [value], cell)
    if feature.usual and feature.absence.differs(model.base):
        yield row(None, None, feature.absence)


def _pair_rows(model: Parameters, pair: Pair) -> list[Weight]:
    counts: dict[tuple[Any, Any], tuple[float, float]] = {}
    for index, cell in enumerate(pair.grid):
        if cell is not None:
            values, kept = pair.values_at(index), model.base.kept(cell.stamp)
            yes, no = counts.get(values, (0.0, 0.0))  # several levels can stand for one number
            counts[values] = yes + cell.yes * kept, no + cell.no * kept
    return [
        Weight(_name(pair), values, max(yes, 0.0), max(no, 0.0), _pair_weight(model, pair, values))
        for values, (yes, no) in counts.items()
    ]


def _pair_weight(model: Parameters, pair: Pair, values: tuple[Any, Any]) -> float:
    readings, both = Readings(), PairReading()
    for feature, value in sorted(
        zip((pair.first, pair.second), values, strict=True), key=lambda side: side[0].order
    ):
        reading = Reading(feature)
        reading.hold(value, model.symmetric)
        reading.weigh(model.base)
        readings.all.append(reading)
    both.weigh(pair, readings, model.base, model.pairs.overlap)
    return model.published(both.contribute(model.width.shrinkage, model.bias.corrections.share))


def _name(pair: Pair) -> tuple[Any, Any]:
    return pair.first.name, pair.second.name

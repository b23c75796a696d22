"""What the model has learned, as rows to read."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from deciban.model.counts.cells import Cell
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.features.pairs import Pair, PairReading
from deciban.model.leaves import words
from deciban.model.parameters import Parameters
from deciban.model.prediction import Prediction

LEAF_GROUPS = 20  # that are summarised


class Weight(NamedTuple):
    """One value of a feature. A number has knots, None is absence, and a pair or a leaf has tuples."""

    feature: Any
    value: Any
    positives: float  # with symmetric=True, how often the feature agreed with the label
    negatives: float
    log_odds: float  # what the value adds today


class LeafWeight(Weight):
    """Its value is its conditions."""


class Summary(NamedTuple):
    """A feature, a pair, or the leaves on a set of features, over the events that were learned lately."""

    feature: Any
    kind: str  # number, category, pair or leaves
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
    if name is None or isinstance(name, tuple):
        yield from _leaf_rows(model, name)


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
            Summary(
                _name(pair),
                "pair",
                model.published(model.kept() * pair.term.strength) * presence,
                presence,
                pair.size,
            )
        )
    return sorted(found + _leaf_summaries(model), key=lambda summary: -summary.effect)


def duplicates(model: Parameters) -> list[tuple[Any, Any, float]]:
    """Two features whose evidence goes together, and their correlation, the closest first."""
    links = [link for link in model.twins.links if link.feature.order < link.twin.order]
    return sorted(
        ((link.feature.name, link.twin.name, link.correlation) for link in links), key=lambda row: -row[2]
    )


def _feature_rows(model: Parameters, feature: Feature) -> Iterator[Weight]:
    reading, prediction = Reading(feature), Prediction()

    def row(value: Any, held: Any, cell: Cell | None, yes: float = 0.0, no: float = 0.0) -> Weight:
        reading.hold(held, model.symmetric)
        if cell is not None:
            kept = model.base.kept(cell.stamp)
            yes, no = yes + cell.yes * kept, no + cell.no * kept
        return Weight(feature.name, value, max(yes, 0.0), max(no, 0.0), prediction.alone(model, reading))

    if feature.has_numbers:
        knots = {knot.position: knot for knot in feature.knots.knots}
        pockets = {at: counts for at, *counts in feature.steps.counts} if feature.steps else {}
        yield from [row(at, at, knots.get(at), *pockets.get(at, ())) for at in sorted(knots.keys() | pockets)]
    for value in list(feature.cells):
        if (cell := feature.cells.get(value)) is not None:
            # A number that has a cell came in a list.
            yield row(value, value if isinstance(value, (str, bool, tuple)) else [value], cell)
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
    return model.published(
        model.kept() * both.contribute(model.width.shrinkage, model.bias.corrections.share)
    )


def _leaf_rows(model: Parameters, names: tuple[Any, ...] | None) -> list[Weight]:
    """Those on one feature are in its own rows. Leaves with the same conditions share a row."""
    scale, found = _leaf_scale(model), dict[Any, Weight]()
    for group, members in model.forest.groups().items():
        if names is None or set(names) == set(group):
            for tree, node, yes, no, weight in members:
                key = group, words.rule(tree, node, model.forest.columns)
                before = found[key].log_odds if key in found else 0.0
                found[key] = LeafWeight(*key, max(yes, 0.0), max(no, 0.0), before + scale * weight)
    return list(found.values())


def _leaf_summaries(model: Parameters) -> list[Summary]:
    found, scale = [], _leaf_scale(model)
    # These have a line already.
    paired = [set(names) for names in (*model.named_pairs, *map(_name, model.pairs.active))]
    events = {tree: max(tree.events(), 1e-9) for tree in model.forest.trees}
    for group, members in model.forest.groups().items():
        effect = scale * sum(
            abs(weight) * max(yes + no, 0.0) / events[tree] for tree, _, yes, no, weight in members
        )
        if effect and set(group) not in paired:
            presence = min(model.vocabulary.features[name].presence(model.base) for name in group)
            found.append(Summary(group, "leaves", effect, presence, len(members)))
    return sorted(found, key=lambda summary: -summary.effect)[:LEAF_GROUPS]


def _leaf_scale(model: Parameters) -> float:
    return model.calibration.share() * model.published(1.0)


def _name(pair: Pair) -> tuple[Any, Any]:
    return pair.first.name, pair.second.name

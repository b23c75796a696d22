"""Changes to a model that no label makes: other settings, and erasing what it knows."""

import math
from collections.abc import Iterator
from typing import Any

from deciban.model.counts.cells import Cell
from deciban.model.features.feature import Feature
from deciban.model.features.pairs import Pair
from deciban.model.parameters import Parameters
from deciban.model.settings import Settings
from deciban.model.values import input_key, plain_name, plain_value

FIXED = ("symmetric", "decorrelate")  # what was learned means something else under the other choice


def expect(model: Parameters, rate: float | None) -> None:
    if rate is not None and not 0.0 < rate < 1.0:
        raise ValueError(f"the expected rate must be above 0 and below 1, not {rate!r}")
    model.revision += 1
    model.base.expected = 0.5 if rate is None else rate
    model.base.derive()


def change(model: Parameters, settings: Settings) -> None:
    before = model.settings
    for name in FIXED:
        if getattr(settings, name) != getattr(before, name):
            raise ValueError(
                f"{name} cannot change on a made model: it is {getattr(before, name)}, "
                f"and {getattr(settings, name)} needs a new model"
            )
    model.revision += 1
    if settings.half_life != before.half_life:
        for cell in _cells(model):  # the past has faded at the old rate
            cell.fade(model.base)
    were_named = model.named_pairs
    model.configure(settings)
    if settings.pairs != before.pairs:
        joint = [
            model.vocabulary.features.get(names) for names in were_named if names not in model.named_pairs
        ]
        grids = [
            pair
            for pair in model.pairs.active
            if (pair.first.name, pair.second.name) not in model.named_pairs
        ]
        model.vocabulary.drop([*joint, *grids])
    model.vocabulary.confine(model.base)


def forget_feature(model: Parameters, name: Any) -> int:
    name, size = plain_name(name), model.vocabulary.size()
    model.revision += 1
    model.vocabulary.drop(
        [model.vocabulary.features.get(name), *(joint for joint, _ in _joints(model, name))]
    )
    return size - model.vocabulary.size()


def rename(model: Parameters, name: str, new: str) -> None:
    features, new = model.vocabulary.features, plain_name(new)
    if new in features:
        forget_feature(model, name)
        return
    model.revision += 1
    model.vocabulary.drops += 1  # its old name has gone
    feature = features[name]
    feature.name, feature.counted.key = new, input_key(new)
    model.vocabulary.features = {each.name: each for each in features.values()}
    for pair in _pairs_of(model, feature):
        pair.term.key = input_key([pair.first.name, pair.second.name])


def values(model: Parameters, name: Any) -> list[Any]:
    if (feature := model.vocabulary.features.get(name)) is None:
        return []
    held = [*feature.cells, *feature.levels]
    for joint, side in _joints(model, name):
        held += [both[side] for both in (*joint.cells, *joint.levels) if both is not None]
    if feature.has_numbers:
        held += [knot.position for knot in feature.knots.knots]
    return [value for value in held if value is not None]


def forget_value(model: Parameters, name: Any, value: Any) -> int:
    name, value, size = plain_name(name), plain_value(name, value), model.vocabulary.size()
    feature = model.vocabulary.features.get(name)
    if feature is None or model.symmetric:  # which keeps no values
        return 0
    model.revision += 1
    _forget_category(model, feature, value)
    for joint, side in _joints(model, name):
        for both in {*joint.cells, *joint.levels} - {None}:
            if both[side] == value:
                _forget_category(model, joint, both)
    model.vocabulary.drop(_forget_knot(model, feature, value))
    return size - model.vocabulary.size()


def _forget_category(model: Parameters, feature: Feature, value: Any) -> None:
    feature.cells.pop(value, None)
    if value in feature.levels:
        level = feature.levels.index(value)
        feature.levels[level] = None  # the others keep their rows
        model.forest.forget(feature, level, True)
        for pair in _pairs_of(model, feature):
            pair.forget(feature, level)


def _forget_knot(model: Parameters, feature: Feature, value: Any) -> list[Pair]:
    """Returns the pairs that must go with it."""
    positions = [knot.position for knot in feature.knots.knots] if feature.has_numbers else []
    if isinstance(value, (bool, str)) or not positions:
        return []
    model.forest.forget(feature, value, False)
    holders: list[Feature | Pair] = [feature, *_pairs_of(model, feature)]
    for holder in holders:
        if holder.steps is not None and holder.steps.shows(value):
            holder.steps = None
    if value not in positions:
        return []
    if len(positions) > 1:
        knot, is_exact = feature.knots.knots[positions.index(value)], feature.knots.are_exact()
        if is_exact:  # among so few, the mean or the neighbours' shares of its counts would give it away
            knot.yes = knot.no = knot.correction = knot.squares = knot.traffic = 0.0
        feature.knots.merge(positions.index(value), model.base)
        if is_exact:
            _spread_by_knots(feature)
        return []
    model.kalman.release(feature.slope)
    model.forest.release(feature)
    feature.has_numbers, feature.steps = False, None
    return _pairs_of(model, feature)


def _spread_by_knots(feature: Feature) -> None:
    knots, spread = feature.knots.knots, feature.spread
    traffic = sum(knot.traffic for knot in knots) or 1.0
    spread.mean = mean = sum(knot.traffic * knot.position for knot in knots) / traffic
    spread.deviation = math.sqrt(sum(knot.traffic * (knot.position - mean) ** 2 for knot in knots) / traffic)


def _joints(model: Parameters, name: Any) -> Iterator[tuple[Feature, int]]:
    """The named pairs of two categories that have this one, and on which side."""
    for names in model.named_pairs:
        if name in names and names in model.vocabulary.features:
            yield model.vocabulary.features[names], names.index(name)


def _pairs_of(model: Parameters, feature: Feature) -> list[Pair]:
    return [pair for pair in model.pairs.active if feature in (pair.first, pair.second)]


def _cells(model: Parameters) -> Iterator[Cell]:
    for feature in model.vocabulary.features.values():
        yield from feature.cells.values()
        yield feature.absence
        if feature.has_numbers:
            yield from feature.knots.knots
    for pair in model.pairs.active:
        yield from (cell for cell in pair.grid if cell is not None)

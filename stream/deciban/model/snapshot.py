"""A model as bytes. One that is loaded goes on exactly as the one that was saved."""

import struct
from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import Any, TypeVar

import msgspec

from deciban.envelope import Format, Migration
from deciban.errors import NONSENSE, damaged
from deciban.model.counts.cells import Cell
from deciban.model.counts.knots import Knot, Knots
from deciban.model.features.feature import Feature
from deciban.model.features.pairs import Pair
from deciban.model.features.twins import Link, Twins
from deciban.model.learner import Learner
from deciban.model.leaves import snapshot as leaves
from deciban.model.parameters import Parameters
from deciban.model.regression.kalman import Term
from deciban.model.settings import Settings
from deciban.model.stored import version_1, version_3
from deciban.model.stored import version_2 as stored

FORMAT = Format(
    "model",
    b"modl",
    version_3.Model,
    Migration(version_1.Model, version_1.lift),
    Migration(stored.Model, version_3.lift),
)

_CELL_CODES = {"yes": "d", "no": "d", "correction": "d", "squares": "d", "stamp": "q", "level": "q"}
_Stored = TypeVar("_Stored", bound=msgspec.Struct)


def dump(learner: Learner) -> bytes:
    model = learner.model
    kalman, twins = model.kalman, model.twins
    return FORMAT.seal(
        version_3.Model(
            settings={name: getattr(model.settings, name) for name in Settings.__struct_fields__},
            base=_copy(model.base, version_3.BaseRate),
            width=_copy(model.width, stored.Width),
            kalman=stored.Filter(
                kalman.trend,
                kalman.trend_squares,
                kalman.log_noise_scale,
                _sparse(kalman.covariance),
                _sparse(kalman.momentum),
            ),
            bias=_copy(model.bias, version_3.BiasAndDrift),
            twins=stored.Twins(
                [None if owner is None else owner.order for owner in twins.owners],
                _sparse(twins.moments),
                [
                    stored.Link(to.feature.order, to.twin.order, to.correlation, to.ratio)
                    for to in twins.links
                ],
            ),
            features=[_dump_feature(feature) for feature in model.vocabulary.features.values()],
            usual=[feature.order for feature in model.vocabulary.usual.all],
            pairs=[_dump_pair(pair) for pair in model.pairs.active],
            admitted=model.vocabulary.admitted,
            evictions=model.vocabulary.evictions,
            steps=model.steps,
            calibration=_copy(model.calibration, version_3.Calibration),
            events=model.events,
            forest=leaves.dump(model.forest),
        )
    )


def load(sealed: bytes) -> Learner:
    saved = FORMAT.unseal(sealed)
    try:
        learner = Learner(Settings(**saved.settings))
        _load_model(learner.model, saved)
    except NONSENSE as error:
        raise damaged(FORMAT.name, error) from None
    return learner


def _load_model(model: Parameters, saved: version_3.Model) -> None:
    _fill(model.base, saved.base)
    _fill(model.width, saved.width)
    _fill(model.bias, saved.bias)
    _fill(model.calibration, saved.calibration)
    _fill(model.kalman, saved.kalman, "covariance", "momentum")
    model.kalman.covariance = _dense(saved.kalman.covariance, len(model.kalman.covariance))
    model.kalman.momentum = _dense(saved.kalman.momentum, len(model.kalman.momentum))
    model.base.derive()
    model.width.derive()
    model.steps, model.events = saved.steps, saved.events
    features = {feature.order: _load_feature(feature) for feature in saved.features}
    vocabulary = model.vocabulary
    vocabulary.features.update((feature.name, feature) for feature in features.values())
    vocabulary.admitted, vocabulary.evictions = saved.admitted, saved.evictions
    vocabulary.values = sum(feature.size() for feature in features.values())
    vocabulary.usual.all = [features[order] for order in dict.fromkeys(saved.usual)]
    for feature in vocabulary.usual.all:
        feature.usual = True
    model.pairs.active = [_load_pair(pair, features) for pair in saved.pairs]
    leaves.load(model.forest, saved.forest, features)
    _load_twins(model.twins, saved.twins, features)
    for term in _terms(model):
        if term.slot >= 0:
            model.kalman.core[term.slot] = term
            model.kalman.span = max(model.kalman.span, term.slot + 1)


def _terms(model: Parameters) -> Iterator[Term]:
    yield from model.bias.terms
    for feature in model.vocabulary.features.values():
        yield feature.counted
        if feature.has_numbers:
            yield feature.slope
    yield from (pair.term for pair in model.pairs.active)


def _load_twins(twins: Twins, saved: stored.Twins, features: dict[int, Feature]) -> None:
    for slot, order in enumerate(saved.owners):
        twins.owners[slot] = None if order is None else features[order]
    twins.moments = _dense(saved.moments, len(twins.moments))
    twins.links = [
        Link(features[to.feature], features[to.twin], to.correlation, to.ratio) for to in saved.links
    ]


def _dump_feature(feature: Feature) -> version_3.Feature:
    numbers = (
        _copy(feature, version_3.Numbers, knots=_dump_knots(feature.knots)) if feature.has_numbers else None
    )
    values, cells, absence = list(feature.cells), _pack(feature.cells.values()), _pack([feature.absence])
    return _copy(feature, version_3.Feature, values=values, cells=cells, absence=absence, numbers=numbers)


def _load_feature(saved: version_3.Feature) -> Feature:
    feature = Feature(_hashable(saved.name), 0, 0.0, 0.0)
    _fill(feature, saved, "name", "levels", "values", "cells", "absence", "numbers", "steps")
    feature.steps = saved.steps
    [feature.absence] = _unpack(saved.absence)
    feature.levels = list(map(_hashable, saved.levels))
    feature.cells = dict(zip(map(_hashable, saved.values), _unpack(saved.cells), strict=True))
    if saved.numbers is not None:
        feature.start_numbers(0.0)
        _fill(feature, saved.numbers, "knots")
        _load_knots(feature.knots, saved.numbers.knots)
    if not all(map(feature.has_level, {cell.level for cell in feature.cells.values()} - {-1})):
        raise ValueError("a value has a level that does not exist")
    return feature


def _dump_knots(knots: Knots) -> version_3.Knots:
    return _copy(
        knots,
        version_3.Knots,
        passing_below=knots.floor.passing,
        positions=[knot.position for knot in knots.knots],
        traffics=[knot.traffic for knot in knots.knots],
        ranks=[knot.rank for knot in knots.knots],
        passing=[knot.passing for knot in knots.knots],
        cells=_pack(knots.knots),
    )


def _load_knots(knots: Knots, saved: version_3.Knots) -> None:
    knots.seen, knots.traffic, knots.crowded = saved.seen, saved.traffic, saved.crowded
    knots.floor.passing = saved.passing_below
    knots.knots = [Knot(position) for position in saved.positions]
    columns = saved.traffics, saved.ranks, saved.passing, _unpack(saved.cells)
    for knot, fields in zip(knots.knots, zip(*columns, strict=True), strict=True):
        knot.traffic, knot.rank, knot.passing, cell = fields
        for name in _CELL_CODES:
            setattr(knot, name, getattr(cell, name))
    knots.reindex()


def _dump_pair(pair: Pair) -> version_3.Pair:
    cells = {index: cell for index, cell in enumerate(pair.grid) if cell is not None}
    first, second, packed = pair.first.order, pair.second.order, _pack(cells.values())
    return _copy(pair, version_3.Pair, first=first, second=second, indexes=list(cells), cells=packed)


def _load_pair(saved: version_3.Pair, features: dict[int, Feature]) -> Pair:
    pair = Pair(features[saved.first], features[saved.second], 0, 0.0)
    _fill(pair, saved, "first", "second", "indexes", "cells", "steps")
    pair.steps = saved.steps
    if pair.gap and not (pair.first.has_numbers and pair.second.has_numbers):
        raise ValueError("a pair has a difference of features that are not numbers")
    for index, cell in zip(saved.indexes, _unpack(saved.cells), strict=True):
        pair.grid[index] = cell
    if not all(map(pair.has_place, saved.indexes)):
        raise ValueError("a pair has a cell that stands for no values")
    pair.size = len(saved.indexes)
    return pair


def _copy(source: Any, form: type[_Stored], **given: Any) -> _Stored:
    """The stored form of an object. A field that is not `given` is its attribute of that name."""
    for name, kind in form.__annotations__.items():
        if name not in given:
            value = getattr(source, name)
            given[name] = _copy(value, kind) if isinstance(kind, type(msgspec.Struct)) else value
    return form(**given)


def _fill(target: Any, saved: msgspec.Struct, *skipped: str) -> None:
    """The reverse of `_copy`."""
    for name in saved.__struct_fields__:
        if name not in skipped:
            value = getattr(saved, name)
            if isinstance(value, msgspec.Struct):
                _fill(getattr(target, name), value)
            else:
                setattr(target, name, value)


def _pack(cells: Collection[Cell]) -> stored.Cells:
    return stored.Cells(
        **{
            name: struct.pack(f"<{len(cells)}{code}", *map(attrgetter(name), cells))
            for name, code in _CELL_CODES.items()
        }
    )


def _unpack(packed: stored.Cells) -> Iterator[Cell]:
    count = len(packed.yes) // 8
    columns = [struct.unpack(f"<{count}{code}", getattr(packed, name)) for name, code in _CELL_CODES.items()]
    for fields in zip(*columns, strict=True):
        cell = Cell()
        cell.yes, cell.no, cell.correction, cell.squares, cell.stamp, cell.level = fields
        yield cell


def _sparse(values: list[float]) -> dict[int, float]:
    return {index: value for index, value in enumerate(values) if value}


def _dense(nonzero: dict[int, float], length: int) -> list[float]:
    values = [0.0] * length
    for index, value in nonzero.items():
        values[index] = value
    return values


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value

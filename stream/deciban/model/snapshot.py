"""A model as bytes. One that is loaded goes on exactly as the one that was saved."""

import struct
from collections.abc import Iterable, Iterator
from itertools import starmap
from operator import attrgetter
from typing import Any

import msgspec

from deciban.envelope import Format
from deciban.errors import StoredDataError
from deciban.model.cell import Cell
from deciban.model.feature import Feature
from deciban.model.knots import Knot
from deciban.model.learner import Learner
from deciban.model.pair import Pair
from deciban.model.settings import Settings
from deciban.model.shares import Term
from deciban.model.twins import Link

FORMAT = Format("model", b"modl", 1)


class _Fields:
    """Attributes, by dotted path, that are stored as a row in this order. A change needs a new format."""

    def __init__(self, *paths: str) -> None:
        self.of = attrgetter(*paths)
        self._places = [(attrgetter(owner) if owner else None, name) for owner, _, name in map(_split, paths)]

    def restore(self, target: Any, row: Iterable[Any]) -> None:
        for (owner, name), value in zip(self._places, row, strict=True):
            setattr(owner(target) if owner else target, name, value)


def _split(path: str) -> tuple[str, str, str]:
    return path.rpartition(".")


def _under(owner: str, names: str) -> list[str]:
    return [f"{owner}.{name}" for name in names.split()]


_TERM = "share variance strength slot"
_EFFECT = "score information"
_LEARNER = _Fields(
    *_under("base", "labels yes no"),
    *_under("width", "features relevant"),
    *_under("shares", "trend trend_squares log_restlessness"),
    *_under("common", "run_mean recent_mean lasting_mean typical_error sharpness sharpness_variance"),
    *(
        path
        for term in ("bias", "run", "recent", "lasting", "corrections")
        for path in _under(f"common.{term}", _TERM)
    ),
    *_under("vocabulary", "admitted values evictions"),
    "pairing.random",
    "descent.steps",
)
_FEATURE = _Fields(
    *("order", "relevance", "attention", "strength", "learned", "stamp"),
    *_under("counted", _TERM),
    *_under("count_effect", _EFFECT),
)
_NUMBERS = _Fields(
    *_under("knots", "seen traffic crowded floor.passing floor.demand"),
    *_under("spread", "seen mean deviation"),
    *_under("slope", _TERM),
    *_under("slope_effect", _EFFECT),
    *_under("residual_effect", _EFFECT),
)
_KNOT = _Fields("position", "traffic", "rank", "passing", "demand")
_PAIR = _Fields("size", "born", "benefit", "score", "information", *_under("term", _TERM))
_CELL = struct.Struct("<4dqb")
_cell_fields = attrgetter("yes", "no", "correction", "squares", "stamp", "level")


class _Model(msgspec.Struct):
    settings: Settings
    learner: tuple[Any, ...]
    covariance: dict[int, float]  # these three without their zeros
    momentum: dict[int, float]
    moments: dict[int, float]
    features: list[tuple[Any, list[Any], list[Any], list[Any], bytes, Any]]
    pairs: list[tuple[int, int, list[Any], list[int], bytes]]  # features go by their order
    trials: list[tuple[int, int, list[Any], list[int], bytes]]
    owners: list[int | None]
    links: list[tuple[int, int, float, float]]


def dump(learner: Learner) -> bytes:
    twins = learner.twins
    covariance, momentum, moments = map(_nonzero, _arrays(learner))
    model = _Model(
        learner.settings,
        _LEARNER.of(learner),
        covariance,
        momentum,
        moments,
        [_dump_feature(feature) for feature in learner.vocabulary.features.values()],
        [_dump_pair(pair) for pair in learner.pairing.pairs],
        [_dump_pair(pair) for pair in learner.pairing.trials],
        [None if owner is None else owner.order for owner in twins.owners],
        [(link.feature.order, link.twin.order, link.correlation, link.ratio) for link in twins.links],
    )
    return FORMAT.seal(model)


def load(sealed: bytes) -> Learner:
    model: _Model = FORMAT.unseal(sealed, _Model)
    try:
        return _build(model)
    except (ValueError, TypeError, LookupError, ArithmeticError, struct.error) as error:
        raise StoredDataError(f"the model is damaged ({error}): restore it from a backup") from None


def _build(model: _Model) -> Learner:
    learner = Learner(model.settings)
    _LEARNER.restore(learner, model.learner)
    learner.base.derive()
    learner.width.derive()
    for target, stored in zip(
        _arrays(learner), (model.covariance, model.momentum, model.moments), strict=True
    ):
        for index, value in stored.items():
            target[index] = value
    features = {feature.order: feature for feature in starmap(_load_feature, model.features)}
    learner.vocabulary.features.update((feature.name, feature) for feature in features.values())
    learner.pairing.pairs = [_load_pair(features[a], features[b], *rest) for a, b, *rest in model.pairs]
    learner.pairing.trials = [_load_pair(features[a], features[b], *rest) for a, b, *rest in model.trials]
    learner.twins.owners[:] = [None if order is None else features[order] for order in model.owners]
    learner.twins.links = [Link(features[a], features[b], *rest) for a, b, *rest in model.links]
    for term in _terms(learner):
        if term.slot >= 0:
            learner.shares.core[term.slot] = term
            learner.shares.span = max(learner.shares.span, term.slot + 1)
    return learner


def _arrays(learner: Learner) -> tuple[Any, Any, Any]:
    return learner.shares.covariance, learner.shares.momentum, learner.twins.moments


def _nonzero(values: Any) -> dict[int, float]:
    return {index: value for index, value in enumerate(memoryview(values).tolist()) if value}


def _terms(learner: Learner) -> Iterator[Term]:
    for feature in learner.vocabulary.features.values():
        yield feature.counted
        if feature.has_numbers:
            yield feature.slope
    yield from (pair.term for pair in learner.pairing.pairs)


def _dump_feature(feature: Feature) -> Any:
    numbers = None
    if feature.has_numbers:
        knots = feature.knots.knots
        numbers = _NUMBERS.of(feature), list(map(_KNOT.of, knots)), _pack(knot.cell for knot in knots)
    cells = feature.cells
    return feature.name, _FEATURE.of(feature), feature.levels, list(cells), _pack(cells.values()), numbers


def _load_feature(name: Any, row: Any, levels: Any, values: Any, cells: bytes, numbers: Any) -> Feature:
    feature = Feature(_hashable(name), 0, 0.0, 0.0)
    _FEATURE.restore(feature, row)
    feature.levels = list(map(_hashable, levels))
    feature.cells = dict(zip(map(_hashable, values), _unpack(cells), strict=True))
    if numbers is not None:
        row, knot_rows, cells = numbers
        feature.start_numbers(0.0)
        _NUMBERS.restore(feature, row)
        feature.knots.knots = [Knot(0.0) for _ in knot_rows]
        for knot, knot_row, cell in zip(feature.knots.knots, knot_rows, _unpack(cells), strict=True):
            _KNOT.restore(knot, knot_row)
            knot.cell = cell
        feature.knots.reindex()
    return feature


def _dump_pair(pair: Pair) -> Any:
    cells = {index: cell for index, cell in enumerate(pair.grid) if cell is not None}
    return pair.first.order, pair.second.order, _PAIR.of(pair), list(cells), _pack(cells.values())


def _load_pair(first: Feature, second: Feature, *stored: Any) -> Pair:
    row, indexes, cells = stored
    pair = Pair(first, second, 0, 0.0)
    _PAIR.restore(pair, row)
    for index, cell in zip(indexes, _unpack(cells), strict=True):
        pair.grid[index] = cell
    return pair


def _pack(cells: Iterable[Cell]) -> bytes:
    return b"".join(starmap(_CELL.pack, map(_cell_fields, cells)))


def _unpack(packed: bytes) -> Iterator[Cell]:
    for fields in _CELL.iter_unpack(packed):
        cell = Cell()
        cell.yes, cell.no, cell.correction, cell.squares, cell.stamp, cell.level = fields
        yield cell


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value

"""The third model format. What it does not define is as in the second."""

import math
import struct
from typing import Annotated, Any, TypeVar

from msgspec import Meta, Struct, structs

from deciban.model.counts import cells
from deciban.model.counts.steps import Steps
from deciban.model.regression import calibration
from deciban.model.stored import version_2
from deciban.model.stored.version_2 import Cells, Count, Effect, Filter, Spread, Term, Twins, Width

_Form = TypeVar("_Form", bound=Struct)


class BaseRate(Struct):
    labels: Count
    yes: float
    no: float
    expected: Annotated[float, Meta(gt=0, lt=1)]
    caution: Annotated[float, Meta(ge=0)]
    lag: Annotated[float, Meta(ge=0)]
    clock: Annotated[float, Meta(ge=0)]


class BiasAndDrift(Struct):
    run_mean: float
    recent_mean: float
    lasting_mean: float
    typical_error: float
    bias: Term
    run: Term
    recent: Term
    lasting: Term
    corrections: Term
    imbalance: float = 0.0


class Calibration(Struct):
    values: Annotated[list[float], Meta(min_length=10, max_length=10)]
    covariance: Annotated[list[float], Meta(min_length=100, max_length=100)]
    lead: float


class Knots(Struct):
    seen: Count
    traffic: float
    crowded: float
    passing_below: float
    positions: list[float]
    traffics: list[float]
    ranks: list[float]
    passing: list[float]
    cells: Cells


class Numbers(Struct):
    knots: Knots
    spread: Spread
    slope: Term
    slope_effect: Effect


class Feature(Struct):
    name: Any
    order: Count
    relevance: float
    gate: float
    strength: float
    learned: Count
    stamp: Count
    recent: float
    counted: Term
    count_effect: Effect
    levels: list[Any]
    values: list[Any]
    cells: Cells
    absence: Cells  # one
    numbers: Numbers | None
    steps: Steps | None


class Pair(Struct):
    first: int  # features go by their order
    second: int
    born: Count
    term: Term
    gap: Annotated[float, Meta(ge=0)]
    indexes: list[Count]  # of the cells in its grid
    cells: Cells
    steps: Steps | None


class Column(Struct):
    feature: int
    kind: Annotated[int, Meta(ge=0, le=2)]
    gain: Annotated[float, Meta(ge=0)]
    values: bytes  # in the sample: 8-byte little-endian floats


class Tree(Struct):
    """Each has an item for each node."""

    left: Annotated[list[int], Meta(min_length=1, max_length=63)]
    column: list[int]
    minus: list[int]
    cut: list[float]
    levels: list[int]
    missing: list[int]
    yes: list[float]
    no: list[float]
    weight: list[float]
    doubt: list[Annotated[float, Meta(ge=0)]]


class Forest(Struct):
    columns: Annotated[list[Column | None], Meta(max_length=62)] = []
    trees: Annotated[list[Tree], Meta(max_length=32)] = []
    facts: bytes = b""  # of the sample's rows: six 8-byte little-endian floats each
    threshold: float = -1e300
    oldest: Annotated[int, Meta(ge=0, lt=32)] = 0
    lessons: Count = 0
    due: Count = 32
    random: Annotated[int, Meta(gt=0, lt=2**31 - 1)] = 1


class Model(Struct):
    settings: dict[str, Any]
    base: BaseRate
    width: Width
    kalman: Filter
    bias: BiasAndDrift
    twins: Twins
    features: list[Feature]
    usual: list[int]  # by their order
    pairs: list[Pair]
    admitted: Count
    evictions: Count
    steps: Count
    calibration: Calibration
    events: int
    forest: Forest


def lift(old: version_2.Model) -> Model:
    for feature in old.features:
        if feature.numbers is None:  # its absence's own weight was never added, so it grew without limit
            feature.absence.correction = feature.absence.squares = bytes(8)
    lifted: dict[str, Any] = {
        "base": BaseRate(**structs.asdict(old.base), lag=0.0, clock=0.0),
        "bias": BiasAndDrift(*[getattr(old.bias, name) for name in BiasAndDrift.__struct_fields__[:-1]]),
        "calibration": _as_curve(old),
        "events": old.base.labels,
        "features": [_feature(feature, old) for feature in old.features],
        "pairs": [_as(Pair, pair, steps=_of_surface(pair.surface)) for pair in old.pairs],
        "forest": Forest(),
    }
    return _as(Model, old, **lifted)


def _as(form: type[_Form], old: Struct, **given: Any) -> _Form:
    return form(
        **{name: given[name] if name in given else getattr(old, name) for name in form.__struct_fields__}
    )


def _feature(feature: version_2.Feature, old: version_2.Model) -> Feature:
    if feature.numbers is None:
        return _as(Feature, feature, steps=None)
    numbers = _as(Numbers, feature.numbers, knots=_as(Knots, feature.numbers.knots))
    steps = _of_pockets(feature.numbers.pockets, old.base.labels, old.settings["half_life"] or math.inf)
    return _as(Feature, feature, numbers=numbers, steps=steps)


def _of_pockets(pockets: version_2.Pockets, labels: int, half_life: float) -> Steps | None:
    """A pocket held its own values, and reached halfway to the other label."""
    proven, packed = [pocket for pocket in pockets.watched if pocket.proven], pockets.cells
    columns = [struct.unpack(f"<{len(proven)}d", it) for it in (packed.yes, packed.no, packed.correction)]
    stamps = struct.unpack(f"<{len(proven)}q", packed.stamp)
    edges, weights, counts = [], [0.0], []
    for pocket, stamp, yes, no, weight in zip(proven, stamps, *columns, strict=True):
        kept = 0.5 ** ((labels - stamp) / half_life)
        edges.append(min(pocket.low, math.nextafter((pocket.below + pocket.low) / 2.0, math.inf)))
        edges.append(max(math.nextafter(pocket.high, math.inf), (pocket.high + pocket.above) / 2.0))
        weights += [kept * weight, 0.0]
        counts.append((pocket.high if pocket.below == -math.inf else pocket.low, kept * yes, kept * no))
    return Steps(edges, [], weights, counts) if proven else None


def _of_surface(surface: version_2.Surface | None) -> Steps | None:
    if surface is None:
        return None
    rows, columns = surface.down.rows, surface.across.rows
    weights = [surface.values[16 * row + column] for row in range(rows) for column in range(columns)]
    return Steps(surface.down.edges[1:rows], surface.across.edges[1:columns], weights)


def _as_curve(old: version_2.Model) -> Calibration:
    """A sharpness and an offset are a straight curve. With this lead and no share for leaves, scores stay."""
    base = cells.BaseRate(old.settings["smoothing"], None)
    base.yes, base.no, base.expected = old.base.yes, old.base.no, old.base.expected
    base.derive()
    sharpness, offset = old.bias.sharpness, old.bias.offset
    values = [sharpness] * 8 + [offset + (sharpness - 1.0) * base.log_odds, 0.0]
    return Calibration(values, list(calibration.Calibration().covariance), 40.0 if old.base.labels else 0.0)

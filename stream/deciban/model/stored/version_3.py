"""The third model format. What it does not define is as in the second."""

from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from deciban.model.counts import cells
from deciban.model.regression import calibration
from deciban.model.stored import version_2
from deciban.model.stored.version_2 import Count, Feature, Filter, Pair, Term, Twins, Width


class BaseRate(Struct):
    labels: Count
    yes: float
    no: float
    expected: Annotated[float, Meta(gt=0, lt=1)]
    caution: Annotated[float, Meta(ge=0)]
    lag: Annotated[float, Meta(ge=0)]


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
    values: Annotated[list[float], Meta(min_length=9, max_length=9)]
    covariance: Annotated[list[float], Meta(min_length=81, max_length=81)]
    lead: float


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
    trials: list[Pair]
    admitted: Count
    evictions: Count
    steps: Count
    random: Annotated[int, Meta(gt=0, lt=2**31)]
    calibration: Calibration
    events: int


def lift(old: version_2.Model) -> Model:
    for feature in old.features:
        if feature.numbers is None:  # its absence's own weight was never added, so it grew without limit
            feature.absence.correction = feature.absence.squares = bytes(8)
    lifted: dict[str, Any] = {
        "base": BaseRate(**structs.asdict(old.base), lag=0.0),
        "bias": BiasAndDrift(*[getattr(old.bias, name) for name in BiasAndDrift.__struct_fields__[:-1]]),
        "calibration": _as_curve(old),
        "events": old.base.labels,
    }
    return Model(**structs.asdict(old) | lifted)


def _as_curve(old: version_2.Model) -> Calibration:
    """A sharpness and an offset are a straight curve. Its lead is such that the scores stay as they were."""
    base = cells.BaseRate(old.settings["smoothing"], None)
    base.yes, base.no, base.expected = old.base.yes, old.base.no, old.base.expected
    base.derive()
    sharpness, offset = old.bias.sharpness, old.bias.offset
    values = [sharpness] * 8 + [offset + (sharpness - 1.0) * base.log_odds]
    return Calibration(values, list(calibration.Calibration().covariance), 40.0 if old.base.labels else 0.0)

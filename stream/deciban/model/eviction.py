# cython: boundscheck=False, wraparound=False, cdivision=True
"""Room under `max_values`. What is rare goes first, and of equally rare values the oldest."""

from array import array
from typing import Any

from deciban.model.base_rate import BaseRate
from deciban.model.feature import Feature
from deciban.model.pair import Pair

KEPT = 0.9  # of a limit: one sweep makes room for many events


def evict_values(
    features: dict[Any, Feature], pairs: list[Pair], base: BaseRate, size: int, limit: int
) -> list[Feature | Pair]:
    """Remove single values, and return the numbers and pairs that must go, since those go whole."""
    worths = array("d")
    owners: list[Any] = []
    values: list[Any] = []
    for feature in features.values():
        for value, cell in feature.cells.items():
            worths.append(_worth((cell.yes + cell.no) * base.kept(cell.stamp), cell.stamp, base, limit))
            owners.append(feature)
            values.append(value)
        if feature.has_numbers:
            worths.append(_worth(_counted(feature, base), feature.stamp, base, limit))
            owners.append(feature)
            values.append(None)
    for pair in pairs:
        worths.append(0.0 if 4 * pair.size > limit else (base.labels - pair.born) / (pair.size + 1.0))
        owners.append(pair)
        values.append(None)
    whole = []
    for index in _least_first(worths):
        if size <= KEPT * limit:
            break
        owner = owners[index]
        if values[index] is not None:
            del owner.cells[values[index]]
            size -= 1
        else:
            whole.append(owner)
            size -= owner.size if isinstance(owner, Pair) else len(owner.knots.knots)
    return whole


def rarest_features(features: dict[Any, Feature], base: BaseRate, limit: int) -> list[Feature]:
    """A feature takes the memory of many values, so their number has a limit of its own."""
    candidates = list(features.values())
    worths = array("d")
    for feature in candidates:
        worths.append(_worth(feature.learned, feature.stamp, base, limit))
    order = _least_first(worths)
    return [candidates[index] for index in order[: len(candidates) - int(KEPT * limit)]]


def _least_first(worths: "array[float]") -> list[int]:
    return sorted(range(len(worths)), key=worths.__getitem__)


def _counted(feature: Feature, base: BaseRate) -> float:
    """A number's counts, over all its knots."""
    count = 0.0
    for knot in feature.knots.knots:
        count += (knot.cell.yes + knot.cell.no) * base.kept(knot.cell.stamp)
    return count


def _worth(count: float, stamp: int, base: BaseRate, limit: float) -> float:
    return count / (1.0 + (base.labels - stamp) / limit)

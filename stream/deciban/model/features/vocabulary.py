# cython: boundscheck=False, wraparound=False, cdivision=True
"""The features that the model holds, kept within its limits. The rare go first, and then the old."""

from array import array
from collections.abc import Sequence
from typing import Any

from deciban.model.counts.cells import BaseRate
from deciban.model.features.feature import Feature
from deciban.model.features.pairs import Pair, Pairs
from deciban.model.features.twins import Twins
from deciban.model.features.usual import UsualFeatures
from deciban.model.leaves.forest import Forest
from deciban.model.regression.kalman import Filter

KEPT = 0.9  # of a limit: one sweep makes room for many events
VALUES_PER_FEATURE = 10  # a feature takes the memory of many values, so their number has a limit too,
FEWEST_FEATURES = 10_000  # but never one below this
MOST_NEW = 500  # features a lesson, once each must displace another
LARGEST_PAIR = 0.25  # of the limit: a larger pair goes before anything else


class Vocabulary:
    def __init__(self, max_values: int, kalman: Filter, pairs: Pairs, twins: Twins, forest: Forest) -> None:
        self.max_values = max_values
        self.kalman = kalman
        self.pairs = pairs
        self.twins = twins
        self.forest = forest
        self.features: dict[Any, Feature] = {}
        self.usual = UsualFeatures()
        self.admitted = 0
        self.values = 0  # of the features; the pairs and the forest have theirs
        self.evictions = 0
        self.drops = 0  # rises whenever a feature may have gone

    def size(self) -> int:
        return self.values + self.pairs.size() + self.forest.size

    def max_features(self) -> int:
        return max(self.max_values // VALUES_PER_FEATURE, FEWEST_FEATURES)

    def admissible(self, unknown: dict[Any, Any], labels: int) -> list[Any]:
        """Of a flood of names, every so many. The first moves on, so that one which recurs gets its turn."""
        names = sorted(unknown, key=ascii)
        if len(self.features) < int(KEPT * self.max_features()):
            return names
        step = (len(names) + MOST_NEW - 1) // MOST_NEW
        return names[labels % step :: step]

    def admit(self, name: Any, share: float, gate: float) -> Feature:
        feature = self.features[name] = Feature(name, self.admitted, share, gate)
        self.admitted += 1
        self.kalman.admit(feature.counted)
        return feature

    def confine(self, base: BaseRate) -> None:
        size, max_features = self.size(), self.max_features()
        if size <= self.max_values and len(self.features) <= max_features:
            return
        if size > self.max_values:
            self.drop(self._evict_values(base, size))
        if len(self.features) > max_features:
            self._remove(self._rarest_features(base, max_features))
        self.evictions += size - self.size()

    def drop(self, victims: list[Any]) -> None:
        """Drop these features and pairs, the features left with no value, and whatever refers to either."""
        gone, features, self.values = set(victims), [], 0
        for feature in self.features.values():
            self.values += feature.size()
            if feature in gone or not feature.size():
                features.append(feature)
        for pair in self.pairs.active.copy():
            if pair in gone:
                self.pairs.drop(pair)
        self._remove(features)

    def _remove(self, features: list[Feature]) -> None:
        self.drops += 1
        for feature in features:
            del self.features[feature.name]
            self.values -= feature.size()
            self.kalman.release(feature.counted)
            self.forest.release(feature)
            if feature.has_numbers:
                self.kalman.release(feature.slope)
        self.usual.all = [feature for feature in self.usual.all if feature.name in self.features]
        for pair in self.pairs.active.copy():
            if pair.first.name not in self.features or pair.second.name not in self.features:
                self.pairs.drop(pair)
        self.twins.review()

    def _evict_values(self, base: BaseRate, size: int) -> list[Any]:
        """Remove single values, and return the numbers and pairs that must go, since those go whole."""
        limit = self.max_values
        worths = array("d")
        owners: list[Any] = []
        values: list[Any] = []
        for feature in self.features.values():
            for value, cell in feature.cells.items():
                worths.append(_worth((cell.yes + cell.no) * base.kept(cell.stamp), cell.stamp, base, limit))
                owners.append(feature)
                values.append(value)
            if feature.has_numbers:
                fits = feature.number_size() <= KEPT * limit  # else all the rest would go, and then it too
                worths.append(_worth(_counted(feature, base), feature.stamp, base, limit) if fits else 0.0)
                owners.append(feature)
                values.append(None)
        for pair in self.pairs.active:
            too_large = pair.size > LARGEST_PAIR * limit
            worths.append(0.0 if too_large else (base.labels - pair.born) / (pair.size + 1.0))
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
                size -= owner.size if isinstance(owner, Pair) else owner.number_size()
        return whole

    def _rarest_features(self, base: BaseRate, limit: int) -> list[Any]:
        candidates = list(self.features.values())
        worths = []
        for feature in candidates:
            worths.append(_worth(feature.learned, feature.stamp, base, limit))
        order = _least_first(worths)
        return [candidates[index] for index in order[: len(candidates) - int(KEPT * limit)]]


def _least_first(worths: Sequence[float]) -> list[int]:
    return sorted(range(len(worths)), key=worths.__getitem__)


def _counted(feature: Feature, base: BaseRate) -> float:
    """A number's counts, over all its knots."""
    count = 0.0
    for knot in feature.knots.knots:
        count += (knot.yes + knot.no) * base.kept(knot.stamp)
    return count


def _worth(count: float, stamp: int, base: BaseRate, limit: float) -> float:
    return count / (1.0 + (base.labels - stamp) / limit)

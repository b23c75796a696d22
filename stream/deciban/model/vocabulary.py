# cython: boundscheck=False, wraparound=False, cdivision=True
"""The features that the model holds, kept within its limits."""

from typing import Any

from deciban.model.base_rate import BaseRate
from deciban.model.eviction import evict_values, rarest_features
from deciban.model.feature import Feature
from deciban.model.pair import Pair
from deciban.model.pairing import Pairing
from deciban.model.shares import Shares
from deciban.model.twins import Twins


class Vocabulary:
    def __init__(self, max_values: int, shares: Shares, pairing: Pairing, twins: Twins) -> None:
        self.max_values = max_values
        self.max_features = max(max_values // 10, 10_000)
        self.shares = shares
        self.pairing = pairing
        self.twins = twins
        self.features: dict[Any, Feature] = {}
        self.admitted = 0
        self.values = 0  # of the features; the pairs have theirs
        self.evictions = 0

    def size(self) -> int:
        return self.values + self.pairing.size()

    def admit(self, name: Any, share: float, attention: float) -> Feature:
        feature = self.features[name] = Feature(name, self.admitted, share, attention)
        self.admitted += 1
        self.shares.admit(feature.counted)
        return feature

    def confine(self, base: BaseRate) -> None:
        size = self.size()
        if size > self.max_values:
            self._drop(evict_values(self.features, self.pairing.pairs, base, size, self.max_values))
        if len(self.features) > self.max_features:
            self._drop(rarest_features(self.features, base, self.max_features))
        self.evictions += size - self.size()

    def _drop(self, victims: list[Any]) -> None:
        """Drop these, the features that are left with no value, and whatever refers to either."""
        gone = set(victims)
        self.values = 0
        for feature in list(self.features.values()):
            if feature in gone or not feature.size():
                gone.add(feature)
                del self.features[feature.name]
                self.shares.release(feature.counted)
                if feature.has_numbers:
                    self.shares.release(feature.slope)
            else:
                self.values += feature.size()
        pairs: list[Pair] = self.pairing.pairs + self.pairing.trials
        for pair in pairs:
            if pair in gone or pair.first in gone or pair.second in gone:
                self.pairing.drop(pair)
        self.twins.review()

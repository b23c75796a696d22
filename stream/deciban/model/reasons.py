# cython: boundscheck=False, wraparound=False, cdivision=True
"""Why an event scored as it did."""

from typing import Any

from msgspec import Struct

from deciban.model.base_rate import BaseRate
from deciban.model.common import Common
from deciban.model.feature import Feature
from deciban.model.pair import Pair


class Reason(Struct, frozen=True, gc=False):
    """What one value adds to the log-odds. A pair's feature and value are lists of two."""

    feature: Any
    value: Any
    log_odds: float


class Explanation(Struct, frozen=True):
    """`prior` and the reasons add up to `log_odds`. The strongest reason comes first."""

    probability: float
    log_odds: float
    prior: float
    reasons: list[Reason]


class Ranking:
    """The strongest reasons of the event just weighed. Only those that get in are built."""

    def __init__(self, limit: int) -> None:
        self.limit = limit  # -1: all
        self.reasons: list[Reason] = []
        self._strengths: list[float] = []
        self._floor = -1.0

    def add_feature(self, feature: Feature, base: BaseRate, common: Common) -> None:
        if type(feature.value) is list:
            for token in feature.value:
                cell = feature.cells.get(token)
                if cell is not None:
                    part = feature.part(
                        cell.evidence(base), cell.faded_correction(base), common.corrections.share
                    )
                    self._add(feature.name, token, common.sharpness * part)
        elif type(feature.value) is tuple:  # a named pair of categories
            self._add(list(feature.name), list(feature.value), common.sharpness * feature.contribution)
        else:
            self._add(feature.name, feature.value, common.sharpness * feature.contribution)

    def add_pair(self, pair: Pair, common: Common) -> None:
        log_odds = common.sharpness * pair.contribution
        if pair.placed and abs(log_odds) > self._floor:
            self._add([pair.first.name, pair.second.name], [pair.first.value, pair.second.value], log_odds)

    def _add(self, name: Any, value: Any, log_odds: float) -> None:
        strength = abs(log_odds)
        if strength <= self._floor:
            return
        low, high = 0, len(self._strengths)
        while low < high:
            middle = (low + high) >> 1
            other = self._strengths[middle]
            if other < strength:
                high = middle
            else:
                low = middle + 1
        self._strengths.insert(low, strength)
        self.reasons.insert(low, Reason(name, value, log_odds))
        if len(self.reasons) > self.limit >= 0:
            self.reasons.pop()
            self._strengths.pop()
        if len(self.reasons) == self.limit > 0:
            self._floor = self._strengths[self.limit - 1]

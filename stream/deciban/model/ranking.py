# cython: boundscheck=False, wraparound=False, cdivision=True
"""A score's strongest reasons. Only those that stay in are built."""

from typing import Any

from deciban.model import bounds
from deciban.model.features import feature as features
from deciban.model.features.feature import Reading, Readings
from deciban.model.features.pairs import PairReading
from deciban.model.leaves import words
from deciban.model.leaves.walk import Walk
from deciban.model.reasons import Reason

FORESEEN = 16  # reasons: up to this limit, the weakest that stays in is found before any is built


class Ranking:
    def __init__(self, readings: Readings, walk: Walk) -> None:
        self._readings, self._walk = readings, walk
        self._strongest = bounds.zeros(FORESEEN)

    def start(self, limit: int, feature_scale: float, leaf_scale: float, corrections_share: float) -> None:
        """The arguments are those of `Prediction`."""
        self._limit, self._corrections_share = limit, corrections_share
        self._feature_scale, self._leaf_scale = feature_scale, leaf_scale
        self._floor = 0.0  # no weaker reason can stay in
        self._kept: list[_Candidate] = []
        for place in range(min(limit, FORESEEN)):
            self._strongest[place] = 0.0

    def reasons(self, pairs: list[PairReading], say: words.Say | None) -> list[Reason]:
        walk = self._walk
        for reading in self._readings.all:
            reading.reason = self._feature_scale * reading.contribution
        walk.group()
        for group in range(1, walk.groups):
            used = walk.sets[group]
            if not used & (used - 1) and self._joins_its_feature(group):
                walk.sums[group] = 0.0
            self._expect(self._leaf_scale * walk.sums[group])
        for reading in self._readings.all:
            if reading.kind != features.TOKENS:
                self._expect(reading.reason)
        for reading in self._readings.all:
            if reading.kind == features.TOKENS or abs(reading.reason) >= self._floor:
                self._rank(reading)
        for pair in pairs:
            log_odds = self._feature_scale * pair.contribution
            if pair.placed and abs(log_odds) >= self._floor:
                names = [pair.pair.first.name, pair.pair.second.name]
                self._add(names, [pair.first.held(), pair.second.held()], log_odds, -1)
        for group in range(1, walk.groups):
            log_odds = self._leaf_scale * walk.sums[group]
            if abs(log_odds) >= self._floor and log_odds:
                feature = walk.only_feature(group)
                if feature is None:
                    self._add(None, None, log_odds, group)
                else:  # it is absent, or a list with no known token
                    self._add(feature.name, self._readings.value_of(feature), log_odds, -1)
        return self._built(say)

    def _joins_its_feature(self, group: int) -> bool:
        """Leaves that read one feature are part of its reason, if it has one."""
        feature = self._walk.only_feature(group)
        reading = None if feature is None else self._readings.of(feature)
        if reading is None or (reading.kind == features.TOKENS and not reading.tokens):
            return False
        reading.reason += self._leaf_scale * self._walk.sums[group]
        return True

    def _rank(self, reading: Reading) -> None:
        name = reading.feature.name
        if type(reading.value) is list:
            of_leaves = reading.reason - self._feature_scale * reading.contribution
            for token, evidence, correction in reading.tokens:
                own = self._feature_scale * reading.part(evidence, correction, self._corrections_share)
                self._add(name, token, own + of_leaves / len(reading.tokens), -1)
        elif type(reading.value) is tuple:  # a named pair of categories
            self._add(list(name), list(reading.value), reading.reason, -1)
        elif reading.kind != features.ABSENT or reading.reason:
            self._add(name, reading.held(), reading.reason, -1)

    def _expect(self, log_odds: float) -> None:
        """Raise the floor by a reason that will be added."""
        strength, place = abs(log_odds), self._limit - 1
        if strength > self._floor and 0 <= place < FORESEEN:
            while place and self._strongest[place - 1] < strength:
                self._strongest[place] = self._strongest[place - 1]
                place -= 1
            self._strongest[place] = strength
            self._floor = self._strongest[self._limit - 1]

    def _add(self, name: Any, value: Any, log_odds: float, group: int) -> None:
        """`group` is that of some leaves, which are named only if they stay in; else -1."""
        strength = abs(log_odds)
        if strength < self._floor:
            return
        low, high = 0, len(self._kept)
        while low < high:
            middle = (low + high) >> 1
            other = self._kept[middle]
            if abs(other.log_odds) < strength:
                high = middle
            else:
                low = middle + 1
        self._kept.insert(low, _Candidate(name, value, log_odds, group))
        if len(self._kept) > self._limit >= 0:
            self._kept.pop()
        if len(self._kept) == self._limit > 0:
            other = self._kept[self._limit - 1]
            self._floor = max(self._floor, abs(other.log_odds))

    def _built(self, say: words.Say | None) -> list[Reason]:
        reasons = []
        for kept in self._kept:
            if kept.group < 0:
                reasons.append(Reason(kept.name, kept.value, kept.log_odds))
            else:
                reasons.append(words.reason(self._walk, kept.group, self._readings, kept.log_odds, say))
        return reasons


class _Candidate:
    def __init__(self, name: Any, value: Any, log_odds: float, group: int) -> None:
        self.name, self.value, self.log_odds, self.group = name, value, log_odds, group

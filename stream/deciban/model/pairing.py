# cython: boundscheck=False, wraparound=False, cdivision=True
"""Which pairs count. A few candidates at a time are put on trial, so the cost is fixed at any width."""

import math

from deciban.model.base_rate import BaseRate
from deciban.model.feature import Feature
from deciban.model.pair import Pair
from deciban.model.shares import Shares

SEATS = 10
MOST_TRIALS = 32  # at once, while the model is young and has all its pairs to find
FEWEST_TRIALS = 4
YOUNG = 2000.0  # labels. Past it trials grow fewer and longer
FIRST_TRIAL = 20  # labels
PROOF = 2.5  # nats that a candidate must have saved
PATIENCE = 300.0  # labels
FIRST_SHARE = 0.2
OVERLAP = 0.5  # how much of the two features' own evidence a pair takes for given


class Pairing:
    def __init__(self, shares: Shares, decorrelate: bool) -> None:
        self.shares = shares
        self.first_share = FIRST_SHARE if decorrelate else 1.0
        self.overlap = OVERLAP if decorrelate else 1.0
        self.pairs: list[Pair] = []
        self.trials: list[Pair] = []
        self.random = 1  # part of the state, so that a loaded model draws what it would have drawn

    def size(self) -> int:
        size = 0
        for pair in self.pairs:
            size += pair.size
        return size

    def pin(self, first: Feature, second: Feature, labels: int) -> None:
        """Count a named pair from now on."""
        if not self._holds(first, second):
            self._seat(Pair(first, second, labels, self.first_share))

    def drop(self, pair: Pair) -> None:
        self.shares.release(pair.term)
        (self.pairs if pair in self.pairs else self.trials).remove(pair)

    def judge(self, base: BaseRate, event: int, error: float, variance: float, repeats: float) -> None:
        """Credit each pair with the loss that it saved on this event, or would have."""
        for pair in self.pairs:
            saved = pair.contribution * (error + 0.5 * variance * pair.contribution)
            pair.benefit += 0.002 * repeats * (saved - pair.benefit)
        for pair in self.trials:
            pair.weigh(base, event, self.overlap)
            share = pair.score / (pair.information + 3.0)
            score = repeats * error * pair.evidence
            information = repeats * variance * pair.evidence * pair.evidence
            pair.benefit += share * (score - 0.5 * information * share)
            pair.score += score
            pair.information += information

    def learn(self, base: BaseRate, label: bool, weight: float, error: float, repeats: float) -> None:
        for pair in self.pairs:
            if pair.placed:
                pair.learn(base, label, weight, error)
        if repeats:
            for pair in self.trials:
                if pair.placed:
                    pair.learn(base, label, repeats * weight, 0.0)

    def search(self, present: list[Feature], labels: int) -> None:
        """End one trial that is decided, and start one if there is room."""
        age = max(1.0, labels / YOUNG)
        patience = PATIENCE * math.sqrt(age)
        for pair in self.trials:
            if pair.benefit > PROOF and pair.score > 0.0:
                self.trials.remove(pair)
                self._promote(pair, pair.benefit / (labels - pair.born))
                break
            if labels - pair.born > patience * (1.0 + max(0.0, min(PROOF, pair.benefit))):
                self.trials.remove(pair)
                break
        if (
            len(self.trials) < max(FEWEST_TRIALS, MOST_TRIALS / age)
            and labels >= FIRST_TRIAL
            and len(present) > 1
        ):
            first = self._draw(present)
            second = self._draw(present)
            if first.order > second.order:
                first, second = second, first
            usable = first is not second and min(first.coordinate, second.coordinate) >= 0.0
            if usable and not self._holds(first, second):
                self.trials.append(Pair(first, second, labels, self.first_share))

    def _promote(self, candidate: Pair, benefit: float) -> None:
        if len(self.pairs) >= SEATS:
            weakest = self.pairs[0]
            for pair in self.pairs:
                if pair.benefit < weakest.benefit:
                    weakest = pair
            if weakest.benefit >= benefit:
                return
            self.drop(weakest)
        candidate.benefit = 2.0 * benefit  # it gets time to earn its share
        self._seat(candidate)

    def _seat(self, pair: Pair) -> None:
        self.pairs.append(pair)
        self.shares.admit(pair.term)

    def _draw(self, present: list[Feature]) -> Feature:
        """The strongest of a few features drawn at random: the wider the event, the more."""
        best = present[self._below(len(present))]
        for _ in range(len(present) // 6):
            feature = present[self._below(len(present))]
            if feature.strength > best.strength:
                best = feature
        return best

    def _below(self, limit: int) -> int:
        self.random = self.random * 48271 % 2147483647  # Park and Miller's generator
        return self.random % limit

    def _holds(self, first: Feature, second: Feature) -> bool:
        pairs = self.pairs + self.trials
        for pair in pairs:  # noqa: SIM110 (a generator would not compile to C)
            if pair.first is first and pair.second is second:
                return True
        return False

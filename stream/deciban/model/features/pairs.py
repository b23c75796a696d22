# cython: boundscheck=False, wraparound=False, cdivision=True
"""Joint counts of two features on a small grid, and the search for the pairs that are worth it."""

import math
from typing import Any

from deciban.model import bounds
from deciban.model.counts.cells import BaseRate, Cell
from deciban.model.features import feature as features
from deciban.model.features.feature import Feature, Reading, Readings
from deciban.model.regression.kalman import Filter, Term
from deciban.model.regression.surface import Spot, Surface
from deciban.model.values import input_key

MAX_PAIRS = 10
MOST_TRIALS = 32  # at once, while the model is young and has all its pairs to find
FEWEST_TRIALS = 3
YOUNG = 1000.0  # labels. Past it trials grow fewer and longer
FIRST_TRIAL = 20  # labels
PROOF = 1.0  # nats that a candidate must have saved
RARE_PROOF = 4.0  # where yeses are so rare that a lucky one saves a nat,
RARE_PACE = 0.1  # which is from a base rate of 0.5% down
PATIENCE = 1000.0  # labels
FIRST_SHARE = 0.2
SHARE_VARIANCE = 0.1
COHORT = 100.0  # lessons of lag
TRIAL_PRECISION = 3.0  # draws a candidate's share toward 0
BENEFIT_RATE = 0.002
HEAD_START = 2.0  # times its benefit on trial, so that a new pair has time to earn its share
OVERLAP = 0.5  # how much of the two features' own evidence a pair takes for given
CLOSE = 0.25  # deviations: two numbers that stay this near each other have nothing but a diagonal on a grid
GAP_RATE = 0.02
GAP_OUTLIER = 10.0  # times the gap
FEATURES_PER_DRAW = 6  # the wider the event, the more a draw favours its strong features


class Pair:
    def __init__(self, first: Feature, second: Feature, born: int, share: float) -> None:
        self.first = first
        self.second = second
        self.grid: list[Cell | None] = [None] * (features.LEVELS * features.LEVELS)
        self.size = 0  # cells in use
        self.surface: Surface | None = None  # once it is active
        self.gap = 0.0  # if it has a number against its difference from the other: the usual size of that
        self.term = Term(input_key([first.name, second.name]), share, SHARE_VARIANCE)
        self.born = born  # labels learned before it
        self.benefit = 0.0  # on trial, the loss that it would have saved; then, what it saves a label
        self.score = self.information = 0.0  # on trial: the sums that estimate its share

    def has_place(self, index: int) -> bool:
        if self.gap and max(index // features.LEVELS, index % features.LEVELS) >= features.NUMBER_LEVELS:
            return False
        return self.first.has_level(index // features.LEVELS) and self.second.has_level(
            index % features.LEVELS
        )

    def values_at(self, index: int) -> tuple[Any, Any]:
        first, level = self.first.value_at(index // features.LEVELS), index % features.LEVELS
        if not self.gap:
            return first, self.second.value_at(level)
        squashed = bounds.clip(2.0 * level / (features.NUMBER_LEVELS - 1) - 1.0, 0.9)
        return first, first + self.gap * squashed / (1.0 - abs(squashed))

    def has_parted(self) -> bool:
        """Whether its numbers have turned out not to be close."""
        return self.gap > 0.0 and self.gap > CLOSE * self.first.spread.deviation

    def forget(self, feature: Feature, category: int) -> None:
        """Clear the row or column of one of a feature's `levels`."""
        level = features.NUMBER_LEVELS + category
        for other in range(features.LEVELS):
            row, column = (level, other) if feature is self.first else (other, level)
            if self.grid[row * features.LEVELS + column] is not None:
                self.grid[row * features.LEVELS + column] = None
                self.size -= 1


class PairReading:
    """What a pair says of one event. It reads the four cells around the event's place on the grid."""

    def __init__(self) -> None:
        self.placed = False  # whether the event has a place on the grid
        self.corner = 0
        self.down = self.across = self.evidence = self.correction = self.input = self.contribution = 0.0
        self.spot = Spot()
        self.detail = 0.0  # what the surface adds

    def weigh(self, pair: Pair, readings: Readings, base: BaseRate, overlap: float) -> None:
        """The joint counts against the odds that the two features lead one to expect."""
        first, second = readings.of(pair.first), readings.of(pair.second)
        self.pair = pair
        self.evidence = self.correction = self.detail = 0.0
        self.placed = False
        if first is None or second is None or min(first.coordinate, second.coordinate) < 0.0:
            return
        spot, along = self.spot, second.coordinate
        # A category takes its place on the surface by its evidence.
        spot.first = first.number if first.kind == features.NUMBER else first.evidence
        spot.second = second.number if second.kind == features.NUMBER else second.evidence
        if pair.gap:
            if not first.kind == second.kind == features.NUMBER:
                return
            spot.second -= spot.first
            along = (features.NUMBER_LEVELS - 1) * (0.5 + 0.5 * spot.second / (abs(spot.second) + pair.gap))
        if pair.surface is not None:
            self.detail = pair.surface.read(spot)
        self.placed, self.first, self.second = True, first, second
        row, column = int(first.coordinate), int(along)
        self.corner = row * features.LEVELS + column
        self.down, self.across = first.coordinate - row, along - column
        yes = no = 0.0
        for neighbour in range(4):
            part = self._part(neighbour)
            cell = pair.grid[self._index(neighbour)] if part else None
            if cell is not None:
                if base.fading:
                    part *= base.kept(cell.stamp)
                yes += part * cell.yes
                no += part * cell.no
                self.correction += part * cell.correction
        yes, no = max(yes, 0.0), max(no, 0.0)
        expected = base.log_odds + overlap * (first.evidence + second.evidence)
        odds = math.exp(bounds.clip(expected, bounds.MAX_LOG_ODDS))
        self.evidence = math.log((yes + yes / odds + base.smoothing) / (no + no * odds + base.smoothing))

    def contribute(self, shrinkage: float, corrections_share: float) -> float:
        self.input = shrinkage * self.evidence
        self.contribution = (
            self.pair.term.share * self.input + corrections_share * shrinkage * self.correction + self.detail
        )
        return self.contribution

    def count(self, base: BaseRate, yes: float, no: float, error: float) -> None:
        pair = self.pair
        if pair.gap and self.placed and self.spot.second:
            pair.gap += GAP_RATE * (min(abs(self.spot.second), GAP_OUTLIER * pair.gap) - pair.gap)
        for neighbour in range(4 if self.placed else 0):
            part = self._part(neighbour)
            if part:
                cell = pair.grid[self._index(neighbour)]
                if cell is None:
                    cell = pair.grid[self._index(neighbour)] = Cell()
                    pair.size += 1
                cell.learn(base, part * yes, part * no, part * error)

    def _part(self, neighbour: int) -> float:
        down = self.down if neighbour & 2 else 1.0 - self.down
        return down * (self.across if neighbour & 1 else 1.0 - self.across)

    def _index(self, neighbour: int) -> int:
        return self.corner + (neighbour >> 1) * features.LEVELS + (neighbour & 1)


class Pairs:
    """The pairs that count. A few candidates at a time are on trial, so the cost is fixed at any width."""

    def __init__(self, kalman: Filter, decorrelate: bool) -> None:
        self.kalman = kalman
        self.first_share = FIRST_SHARE if decorrelate else 1.0
        self.overlap = OVERLAP if decorrelate else 1.0
        self.active: list[Pair] = []
        self.trials: list[Pair] = []
        self.random = 1  # part of the state, so that a loaded model draws what it would have drawn
        self._trial_readings: list[PairReading] = []

    def size(self) -> int:
        size = 0
        for pair in self.active:
            size += pair.size
        return size

    def pin(self, first: Feature, second: Feature, labels: int) -> None:
        """Count a named pair from now on."""
        if not self._holds(first, second):
            self._activate(Pair(first, second, labels, self.first_share))

    def drop(self, pair: Pair) -> None:
        self.kalman.release(pair.term)
        (self.active if pair in self.active else self.trials).remove(pair)

    def credit(self, readings: list[PairReading], error: float, variance: float, repeats: float) -> None:
        """Credit each active pair with the loss that it saved on this event."""
        for reading in readings:
            saved = reading.contribution * (error + 0.5 * variance * reading.contribution)
            reading.pair.benefit += BENEFIT_RATE * repeats * (saved - reading.pair.benefit)

    def refine(self, readings: list[PairReading], error: float, doubt: float) -> None:
        for reading in readings:
            if reading.placed and reading.pair.surface is not None:
                reading.pair.surface.learn(reading.spot, error, doubt)

    def test_trials(
        self, readings: Readings, base: BaseRate, error: float, variance: float, repeats: float
    ) -> None:
        """Credit each candidate with the loss that it would have saved, at its best share so far."""
        while len(self._trial_readings) < len(self.trials):
            self._trial_readings.append(PairReading())
        for index in range(len(self.trials)):
            pair, reading = self.trials[index], self._trial_readings[index]
            reading.weigh(pair, readings, base, self.overlap)
            share = pair.score / (pair.information + TRIAL_PRECISION)
            score = repeats * error * reading.evidence
            information = repeats * variance * reading.evidence * reading.evidence
            pair.benefit += share * (score - 0.5 * information * share)
            pair.score += score
            pair.information += information

    def count_trials(self, base: BaseRate, yes: float, no: float) -> None:
        """Count the event that the candidates were just tested on."""
        for index in range(len(self.trials)):
            reading = self._trial_readings[index]
            reading.count(base, yes, no, 0.0)

    def search(self, readings: Readings, base: BaseRate) -> None:
        """End one trial that is decided, and start one if there is room."""
        labels, proof = base.labels, max(PROOF, min(RARE_PROOF, RARE_PACE * RARE_PROOF / base.pace))
        age = max(1.0, labels / YOUNG)
        patience = PATIENCE * math.sqrt(age)
        for pair in self.trials:
            if pair.benefit > proof and pair.score > 0.0 and not pair.has_parted():
                self.trials.remove(pair)
                self._promote(pair, pair.benefit / (labels - pair.born), base.lag)
                break
            if pair.has_parted() or labels - pair.born > patience * (
                1.0 + max(0.0, min(PROOF, pair.benefit))
            ):
                self.trials.remove(pair)
                break
        room = len(self.trials) < max(FEWEST_TRIALS, MOST_TRIALS / age)
        if room and labels >= FIRST_TRIAL and len(readings.all) > 1:
            first = self._draw(readings.all)
            second = self._draw(readings.all)
            if first.feature.order > second.feature.order:
                first, second = second, first
            usable = first is not second and min(first.coordinate, second.coordinate) >= 0.0
            if usable and not self._holds(first.feature, second.feature):
                pair = Pair(first.feature, second.feature, labels, self.first_share)
                pair.gap = _first_gap(first, second)
                self.trials.append(pair)

    def _promote(self, candidate: Pair, benefit: float, lag: float) -> None:
        if len(self.active) >= MAX_PAIRS:
            weakest = self.active[0]
            for pair in self.active:
                if pair.benefit < weakest.benefit:
                    weakest = pair
            if weakest.benefit >= benefit:
                return
            self.drop(weakest)
        # The lessons of a cohort share their errors, so a new share must not follow the first that come.
        candidate.term.variance = SHARE_VARIANCE / (1.0 + lag / COHORT)
        candidate.benefit = HEAD_START * benefit
        self._activate(candidate)

    def _activate(self, pair: Pair) -> None:
        self.active.append(pair)
        pair.surface = Surface()
        self.kalman.admit(pair.term)

    def _draw(self, readings: list[Reading]) -> Reading:
        """The strongest of a few features drawn at random."""
        best = readings[self._below(len(readings))]
        for _ in range(len(readings) // FEATURES_PER_DRAW):
            reading = readings[self._below(len(readings))]
            if reading.feature.strength > best.feature.strength:
                best = reading
        return best

    def _below(self, limit: int) -> int:
        self.random = self.random * 48271 % 2147483647  # Park and Miller's generator
        return self.random % limit

    def _holds(self, first: Feature, second: Feature) -> bool:
        pairs = self.active + self.trials
        for pair in pairs:  # noqa: SIM110 (a generator would not compile to C)
            if pair.first is first and pair.second is second:
                return True
        return False


def _first_gap(first: Reading, second: Reading) -> float:
    """Above 0 for two numbers that seem to measure one thing, so that what tells is their difference."""
    if not first.kind == second.kind == features.NUMBER:
        return 0.0
    one, other = first.feature.spread, second.feature.spread
    close = CLOSE * min(one.deviation, other.deviation)
    return 0.5 * close if max(abs(one.mean - other.mean), abs(first.number - second.number)) < close else 0.0

# cython: boundscheck=False, wraparound=False, cdivision=True
"""A named pair with a number in it: joint counts on a small grid."""

import math
from typing import Any

from deciban.model import bounds
from deciban.model.counts.cells import BaseRate, Cell
from deciban.model.counts.steps import Steps
from deciban.model.features import feature as features
from deciban.model.features.feature import Feature, Readings
from deciban.model.regression.kalman import Filter, Term
from deciban.model.values import input_key

FIRST_SHARE = 0.2
SHARE_VARIANCE = 0.1
OVERLAP = 0.5  # how much of the two features' own evidence a pair takes for given


class Pair:
    def __init__(self, first: Feature, second: Feature, born: int, share: float) -> None:
        self.first = first
        self.second = second
        self.grid: list[Cell | None] = [None] * (features.LEVELS * features.LEVELS)
        self.size = 0  # cells in use
        # Only a pair that an earlier release found has these two.
        self.steps: Steps | None = None
        self.gap = 0.0  # if it has a number against its difference from the other: the usual size of that
        self.term = Term(input_key([first.name, second.name]), share, SHARE_VARIANCE)
        self.born = born  # labels learned before it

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
        self.detail = 0.0  # what its steps add

    def weigh(self, pair: Pair, readings: Readings, base: BaseRate, overlap: float) -> None:
        """The joint counts against the odds that the two features lead one to expect."""
        first, second = readings.of(pair.first), readings.of(pair.second)
        self.pair = pair
        self.evidence = self.correction = self.detail = 0.0
        self.placed = False
        if first is None or second is None or min(first.coordinate, second.coordinate) < 0.0:
            return
        along = second.coordinate
        one = first.number if first.kind == features.NUMBER else first.evidence
        other = second.number if second.kind == features.NUMBER else second.evidence
        if pair.gap:
            if not first.kind == second.kind == features.NUMBER:
                return
            other -= one
            along = (features.NUMBER_LEVELS - 1) * (0.5 + 0.5 * other / (abs(other) + pair.gap))
        if pair.steps is not None:
            self.detail = pair.steps.at(one, other, base.clock)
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
    def __init__(self, kalman: Filter, decorrelate: bool) -> None:
        self.kalman = kalman
        self.first_share = FIRST_SHARE if decorrelate else 1.0
        self.overlap = OVERLAP if decorrelate else 1.0
        self.active: list[Pair] = []

    def size(self) -> int:
        size = 0
        for pair in self.active:
            size += pair.size
        return size

    def pin(self, first: Feature, second: Feature, labels: int) -> None:
        """Count a named pair from now on."""
        for pair in self.active:
            if pair.first is first and pair.second is second:
                return
        pair = Pair(first, second, labels, self.first_share)
        self.active.append(pair)
        self.kalman.admit(pair.term)

    def drop(self, pair: Pair) -> None:
        self.kalman.release(pair.term)
        self.active.remove(pair)

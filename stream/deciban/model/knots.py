# cython: boundscheck=False, wraparound=False, cdivision=True
"""Counts for a number. A value shares its count between the knots on either side, and reads from both."""

import math
from array import array

from deciban.model.base_rate import BaseRate
from deciban.model.cell import Cell

EXACT_KNOTS = 32  # the first distinct values get a knot each, so small codes are counted like categories
MAX_KNOTS = 64
HORIZON = 8192.0  # values: knots are placed for the recent traffic, so they follow a range that moves
REVIEW_EVERY = 64  # a power of two
INFINITE = float("inf")


class Knot:
    __slots__ = ("cell", "demand", "passing", "position", "rank", "traffic")

    def __init__(self, position: float) -> None:
        self.position = position
        self.cell = Cell()
        self.traffic = 0.0  # recent count
        self.rank = 0.5  # the share of the traffic below it
        self.passing = 0.0  # recent values between this knot and the next
        self.demand = 0.0  # the same, with badly predicted ones weighing more


class Knots:
    """`weigh` a value first; `lower`, `upper` and `fraction` then say where it is."""

    def __init__(self, first: float) -> None:
        self.knots = [Knot(first)]
        self.floor = Knot(-INFINITE)  # holds `passing` and `demand` for values below every knot
        self.seen = 0
        self.traffic = 0.0
        self.crowded = 0.0  # the demand at which a gap gets a new knot
        self._positions = array("d", [first, INFINITE])
        self.evidence = self.correction = self.rank = 0.0
        self.locate(first)

    def reindex(self) -> None:
        """Copy the positions side by side, for the search. One past the last is infinite."""
        count = len(self.knots)
        if count >= len(self._positions):
            self._positions = array("d", [0.0]) * min(4 * count, MAX_KNOTS + 2)
        for index in range(count):
            knot = self.knots[index]
            self._positions[index] = knot.position
        self._positions[count] = INFINITE

    def locate(self, value: float) -> None:
        low, span = 0, len(self.knots)
        while span > 1:  # a binary search with no branch to mispredict
            half = span >> 1
            low += half * (self._positions[low + half] <= value)
            span -= half
        self.index = low
        self.fraction = max(0.0, value - self._positions[low]) / (
            self._positions[low + 1] - self._positions[low]
        )
        self.lower = self.knots[low]
        self.upper = self.knots[low + (self.fraction > 0.0)]

    def weigh(self, value: float, base: BaseRate) -> None:
        """Locate a value, and interpolate its `evidence`, `correction` and `rank`."""
        self.locate(value)
        self.evidence = self.lower.cell.evidence(base)
        if self.fraction:
            self.evidence = self._between(self.evidence, self.upper.cell.evidence(base))
        lower, upper = self.lower.cell.correction, self.upper.cell.correction
        if base.fading:
            lower, upper = self.lower.cell.faded_correction(base), self.upper.cell.faded_correction(base)
        self.correction = self._between(lower, upper)
        self.rank = self._between(self.lower.rank, self.upper.rank)

    def nearest(self, rank: float) -> float:
        return min(self.knots, key=lambda knot: abs(knot.rank - rank)).position

    def _between(self, lower: float, upper: float) -> float:
        return lower + self.fraction * (upper - lower)

    def learn(
        self, value: float, base: BaseRate, label: bool, weight: float, error: float, surprise: float
    ) -> None:
        """Count the located value. `surprise` is its error over the typical one."""
        self.seen += 1
        self.traffic += 1.0
        added = False
        if value != self.lower.position:
            gap = self.floor if value < self.lower.position else self.lower
            demand = 0.5 + 0.5 * surprise
            added = len(self.knots) < EXACT_KNOTS or gap.demand + demand > self.crowded
            if added:
                self._add(value, gap, base)
            else:
                gap.passing += 1.0
                gap.demand += demand
        self.lower.cell.learn(base, label, weight * (1.0 - self.fraction), error)
        self.lower.traffic += 1.0 - self.fraction
        if self.fraction:
            self.upper.cell.learn(base, label, weight * self.fraction, error)
            self.upper.traffic += self.fraction
        if len(self.knots) > MAX_KNOTS:
            self._merge_quietest(base)
        if self.seen & (REVIEW_EVERY - 1) == 0:
            self._review(1.0 - REVIEW_EVERY / HORIZON)
        elif added:
            self._review(1.0)

    def _add(self, value: float, gap: Knot, base: BaseRate) -> None:
        knot = Knot(value)
        knot.cell.fade(base)
        knot.cell.correction = self.correction * base.kept(base.labels - 1)
        self._inherit(knot, self.lower, gap.passing * (1.0 - self.fraction), base)
        self._inherit(knot, self.upper, gap.passing * self.fraction, base)
        knot.passing = gap.passing = gap.passing / 2.0
        knot.demand = gap.demand = gap.demand / 2.0
        self.knots.insert(0 if gap is self.floor else self.index + 1, knot)
        self.reindex()
        self.locate(value)

    def _inherit(self, heir: Knot, donor: Knot, traffic: float, base: BaseRate) -> None:
        if traffic > 0.0:
            self._move(donor, heir, traffic / max(donor.traffic, 2.0 * traffic), base)

    def _move(self, donor: Knot, heir: Knot, part: float, base: BaseRate) -> None:
        donor.cell.fade(base)
        heir.cell.fade(base)
        heir.cell.take_from(donor.cell, part)
        heir.traffic += part * donor.traffic
        donor.traffic *= 1.0 - part

    def _merge_quietest(self, base: BaseRate) -> None:
        index, least = 0, INFINITE
        for i in range(len(self.knots)):
            knot = self.knots[i]
            if knot.traffic < least and knot is not self.lower:
                index, least = i, knot.traffic
        knot = self.knots.pop(index)
        self.reindex()
        self.locate(knot.position)
        self._move(knot, self.upper, self.fraction, base)
        self._move(knot, self.lower, 1.0, base)
        gap = self.lower if index else self.floor
        gap.passing += knot.passing
        gap.demand = (gap.demand + knot.demand) / 2.0

    def _review(self, kept: float) -> None:
        """Age the traffic, and work out the ranks from it."""
        self.floor.passing *= kept
        self.floor.demand *= kept
        self.traffic *= kept
        below = 0.0
        for knot in self.knots:
            knot.traffic *= kept
            knot.passing *= kept
            knot.demand *= kept
            knot.rank = min(1.0, (below + knot.traffic / 2.0) / self.traffic)
            below += knot.traffic
        wanted = min(MAX_KNOTS, 2.0 + 1.5 * math.pow(self.seen, 1.0 / 3.0))
        self.crowded = 1.5 * self.traffic / wanted

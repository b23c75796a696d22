# cython: boundscheck=False, wraparound=False, cdivision=True
"""Counts for a number. A value shares its count between the knots on either side, and reads from both."""

import math

from deciban.model import bounds, flat
from deciban.model.counts.cells import BaseRate, Cell

EXACT_KNOTS = 32  # the first distinct values get a knot each, so small codes are counted like categories
MAX_KNOTS = 64
HORIZON = 8192.0  # values: knots are placed for the recent traffic, so they follow a range that moves
REVIEW_EVERY = 64  # a power of two
CROWDED = 1.5  # times its fair part of the traffic: what passes through a gap that gets a new knot
KNOTS_PER_CUBE_ROOT = 1.5  # of the values seen, as for the bins of a histogram
CHANCE = 3.0  # nats that a knot may seem to tell by luck
NATS_PER_SHARE = 5.0  # past that, these are worth as much as a fair part of the traffic
SPREAD_HORIZON = 5000.0  # values
STANDARD_LIMIT = 3.0  # deviations: a slope says nothing more of what lies beyond
OUTLIER = 10.0  # deviations: a value beyond this moves the spread as if it were there
INFINITE = float("inf")


class Knot(Cell):
    __slots__ = ("passing", "position", "rank", "traffic")

    def __init__(self, position: float) -> None:
        self.yes = self.no = self.correction = self.squares = 0.0
        self.stamp, self.level = 0, -1
        self.position = position
        self.traffic = 0.0  # recent count
        self.rank = 0.5  # the share of the traffic below it
        self.passing = 0.0  # recent values between this knot and the next


class Place:
    """Where a value lies among the knots, and what they say there."""

    def __init__(self) -> None:
        self.index = 0  # of the knot at or below it
        self.fraction = 0.0  # of the way to the next
        self.evidence = self.correction = self.rank = 0.0

    def between(self, lower: float, upper: float) -> float:
        return lower + self.fraction * (upper - lower)


class Knots:
    def __init__(self, first: float) -> None:
        self.knots = [Knot(first)]
        self.floor = Knot(-INFINITE)  # holds `passing` for values below every knot
        self.seen = 0
        self.traffic = 0.0
        self.crowded = 0.0
        self._positions, self._eighths = bounds.zeros(MAX_KNOTS + 8), bounds.zeros(8)
        self.reindex()
        flat.untrack(self)
        flat.untrack(self.knots)

    def reindex(self) -> None:
        """Copy the positions side by side, for the search. Those past the last are infinite."""
        if not 0 < len(self.knots) <= MAX_KNOTS + 1:
            raise ValueError(f"a number has {len(self.knots)} knots")
        for index in range(len(self.knots)):
            knot = self.knots[index]
            self._positions[index] = knot.position
        for index in range(len(self.knots), MAX_KNOTS + 8):
            self._positions[index] = INFINITE
        for index in range(8):
            self._eighths[index] = self._positions[8 * index + 8]

    def locate(self, value: float, place: Place) -> None:
        """Count the knots at or below it, by eights and then singly: few lines of the cache, no branch."""
        eights = ones = 0
        for index in range(8):
            eights += self._eighths[index] <= value
        for index in range(1, 8):
            ones += self._positions[8 * eights + index] <= value
        low = min(8 * eights + ones, len(self.knots) - 1)
        place.index = low
        place.fraction = max(0.0, value - self._positions[low]) / (
            self._positions[low + 1] - self._positions[low]
        )

    def weigh(self, value: float, base: BaseRate, place: Place) -> None:
        self.locate(value, place)
        lower = self.knots[place.index]
        place.evidence = lower.evidence(base)
        place.correction = lower.faded_correction(base)
        place.rank = lower.rank
        if place.fraction:
            upper = self.knots[place.index + 1]
            place.evidence = place.between(place.evidence, upper.evidence(base))
            place.correction = place.between(place.correction, upper.faded_correction(base))
            place.rank = place.between(place.rank, upper.rank)

    def are_exact(self) -> bool:
        """Whether every value so far has a knot of its own."""
        return len(self.knots) < EXACT_KNOTS

    def nearest(self, rank: float) -> float:
        return min(self.knots, key=lambda knot: abs(knot.rank - rank)).position

    def learn(self, value: float, place: Place, base: BaseRate, yes: float, no: float, error: float) -> None:
        """Count a value that was just weighed."""
        self.seen += 1
        self.traffic += 1.0
        lower, fraction, added = self.knots[place.index], place.fraction, False
        if value != lower.position:
            gap = self.floor if value < lower.position else lower
            added = self.are_exact() or gap.passing + 1.0 > self.crowded
            if added:
                lower, fraction = self._add(value, place, gap, base), 0.0
            else:
                gap.passing += 1.0
        rest = 1.0 - fraction
        lower.learn(base, rest * yes, rest * no, rest * error)
        lower.traffic += rest
        if fraction:
            upper = self.knots[place.index + 1]
            upper.learn(base, fraction * yes, fraction * no, fraction * error)
            upper.traffic += fraction
        if len(self.knots) > MAX_KNOTS:
            self.merge(self._least_worth(lower), base)
        if self.seen & (REVIEW_EVERY - 1) == 0:
            self._review(1.0 - REVIEW_EVERY / HORIZON * base.pace)
        elif added:
            self._review(1.0)

    def _add(self, value: float, place: Place, gap: Knot, base: BaseRate) -> Knot:
        knot = Knot(value)
        knot.fade(base)
        knot.correction = place.correction * base.kept(base.labels - 1)
        self._inherit(knot, self.knots[place.index], gap.passing * (1.0 - place.fraction), base)
        if place.fraction:
            self._inherit(knot, self.knots[place.index + 1], gap.passing * place.fraction, base)
        knot.passing = gap.passing = gap.passing / 2.0
        self.knots.insert(0 if gap is self.floor else place.index + 1, knot)
        self.reindex()
        return knot

    def _inherit(self, heir: Knot, donor: Knot, traffic: float, base: BaseRate) -> None:
        if traffic > 0.0:
            self._move(donor, heir, traffic / max(donor.traffic, 2.0 * traffic), base)

    def _move(self, donor: Knot, heir: Knot, part: float, base: BaseRate) -> None:
        donor.fade(base)
        heir.fade(base)
        heir.take_from(donor, part)
        heir.traffic += part * donor.traffic
        donor.traffic *= 1.0 - part

    def _least_worth(self, spared: Knot) -> int:
        """A knot is worth its part of the traffic, and what it alone tells of the label."""
        index, least, fair = 0, INFINITE, self.traffic / MAX_KNOTS
        for i in range(len(self.knots)):
            knot = self.knots[i]
            worth = knot.traffic / fair
            if worth < least and knot is not spared:
                in_use = min(1.0, knot.traffic)
                worth += in_use * max(0.0, self._information(i) - CHANCE) / NATS_PER_SHARE
                if worth < least:
                    index, least = i, worth
        return index

    def _information(self, index: int) -> float:
        """The nats that merging a knot would lose."""
        knot = self.knots[index]
        lower = self.knots[index - 1 if index else 1]
        upper = self.knots[index + 1 if index + 1 < len(self.knots) else index - 1]
        part = 0.0 if lower is upper else (knot.position - lower.position) / (upper.position - lower.position)
        return _pooling_loss(knot, 1.0 - part, lower) + _pooling_loss(knot, part, upper)

    def merge(self, index: int, base: BaseRate) -> None:
        """Remove a knot, and give its counts to its neighbours."""
        knot = self.knots.pop(index)
        self.reindex()
        place = Place()
        self.locate(knot.position, place)
        if place.fraction:
            self._move(knot, self.knots[place.index + 1], place.fraction, base)
        self._move(knot, self.knots[place.index], 1.0, base)
        gap = self.knots[index - 1] if index else self.floor
        gap.passing = (gap.passing + knot.passing) / 2.0  # or it would be split again at once

    def _review(self, kept: float) -> None:
        """Age the traffic, and work out the ranks from it."""
        self.floor.passing *= kept
        self.traffic *= kept
        below = 0.0
        for knot in self.knots:
            knot.traffic *= kept
            knot.passing *= kept
            knot.rank = min(1.0, (below + knot.traffic / 2.0) / self.traffic)
            below += knot.traffic
        wanted = min(MAX_KNOTS, 2.0 + KNOTS_PER_CUBE_ROOT * math.pow(self.seen, 1.0 / 3.0))
        self.crowded = CROWDED * self.traffic / wanted


def _pooling_loss(cell: Cell, part: float, other: Cell) -> float:
    yes, no = part * cell.yes, part * cell.no
    return _entropy(yes + other.yes, no + other.no) - _entropy(yes, no) - _entropy(other.yes, other.no)


def _entropy(yes: float, no: float) -> float:
    if min(yes, no) < 1e-9:
        return 0.0
    return yes * math.log(1.0 + no / yes) + no * math.log(1.0 + yes / no)


class Spread:
    """A number's recent mean and deviation, which standardise it for its slope."""

    def __init__(self) -> None:
        self.seen = 0
        self.mean = 0.0
        self.deviation = 0.0

    def standardise(self, value: float) -> float:
        standard = (value - self.mean) / self.deviation if self.deviation else 0.0
        return max(-STANDARD_LIMIT, min(STANDARD_LIMIT, standard))

    def learn(self, value: float) -> None:
        self.seen += 1
        if self.seen > SPREAD_HORIZON and not bounds.one_in_eight(self.seen):  # by now a sample does as well
            return
        rate = bounds.SAMPLE / SPREAD_HORIZON if self.seen > SPREAD_HORIZON else 1.0 / self.seen
        step = value - self.mean
        if self.deviation:
            step = bounds.clip(step, OUTLIER * self.deviation)
        self.mean += rate * step
        self.deviation = math.sqrt((1.0 - rate) * (self.deviation * self.deviation + rate * step * step))

    def confine(self, knots: Knots) -> None:
        """Recover from an outlier that came too early to be known for one, by where the inner knots lie."""
        if len(knots.knots) >= 8:
            low = knots.knots[2]
            high = knots.knots[len(knots.knots) - 3]
            if self.deviation > OUTLIER * (high.position - low.position) > 0.0:
                self.mean = (low.position + high.position) / 2.0
                self.deviation = (high.position - low.position) / 2.0

# cython: boundscheck=False, wraparound=False, cdivision=True
"""Stretches of a number where one label is the rule. They are too narrow for knots, so each has a cell."""

import math

from deciban.model import bounds
from deciban.model.counts.cells import BaseRate, Cell

MAX_POCKETS = 8
MAX_WATCHED = 32  # pockets and candidates together
PATIENCE = 3000  # values that a candidate may wait for its next label, for each that it has
UNEXPECTED = 0.75  # the error from which a label's value becomes a candidate
PROOF = 12.0  # nats: how unlikely the model must have thought a candidate's run of labels
MAX_SURPRISE = 5.0  # nats a label, so that no proof rests on one or two
FIRST_STEP = 2.5  # nats: the most that one label moves a pocket's weight
LEAST_STEP = 0.2  # so that it can always change
INFINITE = float("inf")


class Pocket:
    """`label` has been seen from `low` to `high`, and the other no nearer than `below` and `above`."""

    def __init__(self, value: float, label: bool) -> None:
        self.below, self.low, self.high, self.above = -INFINITE, value, value, INFINITE
        self.label = label
        self.surprise = 0.0  # nats, of its labels after the first
        self.expires = 0  # values seen, after which a candidate can be replaced
        self.proven = False
        self.cell = Cell()  # since the proof. Its correction is the pocket's weight

    def holds(self, value: float) -> bool:
        """Its edges lie halfway to the other label."""
        return self.low <= value <= self.high or self.below + self.low < 2.0 * value < self.high + self.above

    def learn(self, base: BaseRate, yes: float, no: float, error: float) -> None:
        """No share scales its weight, since the rest of the number may be noise. A mixed one moves slowly."""
        cell, weight = self.cell, max(abs(yes), abs(no))
        cell.count(base, yes, no)
        step = FIRST_STEP / (1.0 + max(0.0, min(cell.yes, cell.no)) / max(weight, 1.0))
        cell.correction += min(weight, 1.0) * max(step, LEAST_STEP) * error

    def has_failed(self) -> bool:
        """Whether the other label has become the commoner."""
        lead = self.cell.yes - self.cell.no
        return (lead if self.label else -lead) < -1.0


class Pockets:
    """A label that the model did not expect starts a candidate, which is proven by a run of its like."""

    def __init__(self) -> None:
        self.watched: list[Pocket] = []  # in order, and none overlaps another
        self.proven: list[Pocket] = []
        self.last_label = False
        self._starts = bounds.zeros(MAX_WATCHED)
        self._ends = bounds.zeros(MAX_WATCHED)
        self._vacant = 0  # values seen, before which there is no room for a candidate

    def reindex(self) -> None:
        if len(self.watched) > MAX_WATCHED:
            raise ValueError(f"a number has {len(self.watched)} pockets")
        self.proven, self._vacant = [], 0
        for index in range(len(self.watched)):
            pocket = self.watched[index]
            self._starts[index], self._ends[index] = pocket.below, pocket.above
            if pocket.proven:
                self.proven.append(pocket)

    def at(self, value: float) -> Pocket | None:
        for pocket in self.proven:
            if pocket.holds(value):
                return pocket
        return None

    def follow(self, value: float, label: bool, error: float, seen: int) -> None:
        """Move the edges around a value, which is the number's `seen`th, or start a candidate there."""
        turned, self.last_label = label != self.last_label, label
        index, span = -1, len(self.watched) + 1
        while span > 1:
            half = span >> 1
            index += half * (self._starts[index + half] < value)
            span -= half
        if index >= 0 and value < self._ends[index]:
            pocket = self.watched[index]
            if label != pocket.label:
                self._contradict(pocket, index, value)
                return
            pocket.low, pocket.high = min(pocket.low, value), max(pocket.high, value)
            if turned and not pocket.proven:  # labels that come in a row tell of their time, not of the value
                self._confirm(pocket, error)
        elif abs(error) > UNEXPECTED and seen >= self._vacant and self._has_room(seen):
            self._watch(value, label, seen)

    def drop(self, pocket: Pocket) -> None:
        self.watched.remove(pocket)
        self.reindex()

    def _confirm(self, candidate: Pocket, error: float) -> None:
        candidate.expires += PATIENCE
        candidate.surprise -= math.log(max(1.0 - abs(error), math.exp(-MAX_SURPRISE)))
        if candidate.surprise > PROOF:
            if len(self.proven) >= MAX_POCKETS:
                weakest = self.proven[0]
                for pocket in self.proven:
                    if abs(pocket.cell.correction) < abs(weakest.cell.correction):
                        weakest = pocket
                self.drop(weakest)
            candidate.proven = True
            self.reindex()

    def _contradict(self, pocket: Pocket, index: int, value: float) -> None:
        if value < pocket.low:
            pocket.below = self._starts[index] = value
        elif value > pocket.high:
            pocket.above = self._ends[index] = value
        elif not pocket.proven or pocket.has_failed():
            self.drop(pocket)

    def _has_room(self, seen: int) -> bool:
        """A candidate that has expired makes room."""
        if len(self.watched) < MAX_WATCHED:
            return True
        oldest = self.watched[0]
        for pocket in self.watched:
            if oldest.proven or (pocket.expires < oldest.expires and not pocket.proven):
                oldest = pocket
        if oldest.expires > seen:
            self._vacant = oldest.expires
            return False
        self.drop(oldest)
        return True

    def _watch(self, value: float, label: bool, seen: int) -> None:
        """A new candidate reaches as far as its neighbours."""
        candidate, index, count = Pocket(value, label), 0, len(self.watched)
        while index < count and self._starts[index] < value:
            index += 1
        candidate.below = self._ends[index - 1] if index else -INFINITE
        candidate.above = self._starts[index] if index < count else INFINITE
        if candidate.below < value < candidate.above:  # else the other label has had this very value
            candidate.expires = seen + PATIENCE
            self.watched.insert(index, candidate)
            self.reindex()

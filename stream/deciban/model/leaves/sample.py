# cython: boundscheck=False, wraparound=False, cdivision=True
"""The lessons that trees are grown from: a priority sample, which favours the recent and the badly predicted.

A row's weight makes up for the like of it that were left out, and fades with the `BaseRate`'s clock.
"""

import heapq
import math
from array import array
from typing import Any

from deciban.model.leaves import columns as slots
from deciban.model.leaves.tree import Tree

ROWS = 16_384
TREES = 32
YESES, EVENTS, OFFSET, IMPORTANCE, CLOCK, PRIORITY, FACTS = 0, 1, 2, 3, 4, 5, 6  # of a row


class Sample:
    def __init__(self) -> None:
        self.size = 0
        self.threshold = -1e300  # the highest priority that was left out
        self.values = array("f")  # column after column, each with room for ROWS
        self.facts = array("d", bytes(8 * FACTS * ROWS))
        self.ends = array("B", bytes(TREES * ROWS))  # the last leaf of each row in each tree
        self.queue: list[tuple[float, int]] = []  # a heap of the rows, by priority

    def open_column(self, slot: int) -> None:
        """The rows so far have no value in it."""
        if (slot + 1) * ROWS > len(self.values):
            room = min(2 * slot + 8, slots.SLOTS) * ROWS
            self.values = array("f", bytes(self.values).ljust(4 * room, b"\0"))
        for row in range(self.size):
            self.values[slot * ROWS + row] = slots.MISSING

    def offer(self, importance: float, clock: float, lot: float) -> int:
        """The row that a lesson is to fill, or -1."""
        priority = math.log(importance / lot) + clock
        if self.size < ROWS:
            row = self.size
            self.size += 1
            heapq.heappush(self.queue, (priority, row))
        else:
            lowest, row = self.queue[0]
            self.threshold = max(self.threshold, min(priority, lowest))
            if priority <= lowest:
                return -1
            heapq.heapreplace(self.queue, (priority, row))
        at = row * FACTS
        self.facts[at + IMPORTANCE], self.facts[at + CLOCK] = importance, clock
        self.facts[at + PRIORITY] = priority
        return row

    def put(self, row: int, values: Any, span: int, yeses: float, events: float, offset: float) -> None:
        for slot in range(span):
            self.values[slot * ROWS + row] = values[slot]
        at = row * FACTS
        self.facts[at + YESES], self.facts[at + EVENTS], self.facts[at + OFFSET] = yeses, events, offset

    def weight(self, row: int, clock: float, floor: float) -> float:
        """`floor` is the threshold's weight, at this clock."""
        at = row * FACTS
        return max(math.exp(self.facts[at + CLOCK] - clock), floor / self.facts[at + IMPORTANCE])

    def value(self, row: int, column: int, minus: int) -> float:
        value = self.values[column * ROWS + row]
        return value if minus == slots.ZERO else value - self.values[minus * ROWS + row]

    def route(self, row: int, tree: Tree, number: int) -> None:
        self.ends[row * TREES + number] = tree.end(self.values, row, ROWS)

    def route_all(self, tree: Tree, number: int) -> None:
        for row in range(self.size):
            self.route(row, tree, number)

    def column(self, slot: int) -> Any:
        return self.values[slot * ROWS : slot * ROWS + self.size]

    def all_facts(self) -> Any:
        return self.facts[: self.size * FACTS]

    def restore(self, facts: "array[float]", threshold: float) -> None:
        if len(facts) % FACTS or len(facts) > ROWS * FACTS:
            raise ValueError("the sample has the wrong length")
        self.size, self.threshold = len(facts) // FACTS, threshold
        for at in range(self.size * FACTS):
            self.facts[at] = facts[at]
        self.queue = sorted(zip(facts[PRIORITY::FACTS], range(self.size), strict=True))

    def restore_column(self, slot: int, kind: int, values: "array[float]") -> None:
        if len(values) != self.size:
            raise ValueError("a column of the sample has the wrong length")
        for row in range(self.size):
            value = self.values[slot * ROWS + row] = values[row]
            if kind == slots.LEVEL and (value < 0.0 or value >= slots.LEVELS):
                raise ValueError("the sample has a level that does not exist")

    def blank(self, slot: int, value: float) -> None:
        held = array("f", [value])[0]
        for at in range(slot * ROWS, slot * ROWS + self.size):
            if self.values[at] == held:
                self.values[at] = slots.MISSING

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
        self.size = self._room = self._width = 0  # rows held; rows and columns that there is room for
        self.threshold = -1e300  # the highest priority that was left out
        self.random = 1  # part of the state, so that a loaded model draws what it would have drawn
        self._values = array("d")  # column after column
        self.facts = array("d")
        self.ends = array("B")  # the last leaf of each row in each tree
        self._queue: list[tuple[float, int]] = []  # a heap of the rows, by priority

    def draw(self) -> float:
        """Between 0 and 1, by Park and Miller's generator."""
        self.random = self.random * 48271 % 2147483647
        return self.random / 2147483647.0

    def open_column(self, slot: int) -> None:
        """The rows so far have no value in it."""
        if slot >= self._width:
            self._reserve(self._room, min(2 * slot + 4, slots.SLOTS))
        for row in range(self.size):
            self._values[slot * self._room + row] = slots.MISSING

    def _reserve(self, room: int, width: int) -> None:
        columns = [self.column(slot).ljust(8 * room, b"\0") for slot in range(self._width)]
        self._values = array("d", b"".join(columns).ljust(8 * room * width, b"\0"))
        self.facts = array("d", bytes(self.facts).ljust(8 * FACTS * room, b"\0"))
        self.ends = array("B", bytes(self.ends).ljust(TREES * room, b"\0"))
        self._room, self._width = room, width

    def offer(self, importance: float, clock: float) -> int:
        """The row that a lesson is to fill, or -1."""
        priority = math.log(importance / self.draw()) + clock
        if self.size < ROWS:
            row = self.size
            if row == self._room:
                self._reserve(min(2 * row + 64, ROWS), self._width)
            self.size += 1
            heapq.heappush(self._queue, (priority, row))
        else:
            lowest, row = self._queue[0]
            self.threshold = max(self.threshold, min(priority, lowest))
            if priority <= lowest:
                return -1
            heapq.heapreplace(self._queue, (priority, row))
        at = row * FACTS
        self.facts[at + IMPORTANCE], self.facts[at + CLOCK] = importance, clock
        self.facts[at + PRIORITY] = priority
        return row

    def put(self, row: int, values: Any, span: int, yeses: float, events: float, offset: float) -> None:
        for slot in range(span):
            self._values[slot * self._room + row] = values[slot]
        at = row * FACTS
        self.facts[at + YESES], self.facts[at + EVENTS], self.facts[at + OFFSET] = yeses, events, offset

    def weight(self, row: int, clock: float, floor: float) -> float:
        """`floor` is the threshold's weight, at this clock."""
        at = row * FACTS
        return max(math.exp(self.facts[at + CLOCK] - clock), floor / self.facts[at + IMPORTANCE])

    def value(self, row: int, column: int, minus: int) -> float:
        value = self._values[column * self._room + row]
        return value if minus == slots.ZERO else value - self._values[minus * self._room + row]

    def route(self, row: int, tree: Tree, number: int) -> None:
        self.ends[row * TREES + number] = tree.end(self._values, row, self._room)

    def route_all(self, tree: Tree, number: int) -> None:
        for row in range(self.size):
            self.route(row, tree, number)

    def column(self, slot: int) -> bytes:
        return memoryview(self._values)[slot * self._room : slot * self._room + self.size].tobytes()

    def all_facts(self) -> bytes:
        return memoryview(self.facts)[: self.size * FACTS].tobytes()

    def restore(self, facts: "array[float]") -> None:
        """Before any column is opened."""
        if len(facts) % FACTS or len(facts) > ROWS * FACTS:
            raise ValueError("the sample has the wrong length")
        self.facts = facts
        self._reserve(len(facts) // FACTS, 0)
        self.size = self._room
        self._queue = sorted(zip(facts[PRIORITY::FACTS], range(self.size), strict=True))

    def restore_column(self, slot: int, kind: int, values: "array[float]") -> None:
        if len(values) != self.size:
            raise ValueError("a column of the sample has the wrong length")
        for row in range(self.size):
            value = self._values[slot * self._room + row] = values[row]
            if kind == slots.LEVEL and (value < 0.0 or value >= slots.LEVELS):
                raise ValueError("the sample has a level that does not exist")

    def blank(self, slot: int, value: float) -> int:
        """Returns in how many rows."""
        count = 0
        for at in range(slot * self._room, slot * self._room + self.size):
            if self._values[at] == value:
                self._values[at] = slots.MISSING
                count += 1
        return count

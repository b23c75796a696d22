# cython: boundscheck=False, wraparound=False, cdivision=True
"""The lessons that trees are grown from: a priority sample, which favours the recent and the badly predicted.

A row's weight makes up for the like of it that were left out, and fades with the `BaseRate`'s clock.
"""

import math
from array import array
from typing import Any

from deciban.model import flat
from deciban.model.leaves import columns as slots
from deciban.model.leaves import tree as trees
from deciban.model.leaves.tree import Tree

ROWS = 16_384  # a power of two
TREES = 32
PADDING = 72  # rows: columns a power of two apart would contend for the same lines of the cache
YESES, EVENTS, OFFSET, IMPORTANCE, CLOCK, PRIORITY, FACTS = 0, 1, 2, 3, 4, 5, 6  # of a row


class Sample:
    def __init__(self) -> None:
        self.size = self.room = self._width = 0  # rows held; rows and columns that there is room for
        self.threshold = -1e300  # the highest priority that was left out
        self.random = 1  # part of the state, so that a loaded model draws what it would have drawn
        self.values = array("d")  # column after column
        self.facts = array("d")
        self.ends = array("B")  # the last leaf of each row, tree after tree
        # Once it is full, a heap of the rows by priority.
        self._queue, self._priorities = array("i"), array("d")
        self._faded, self._epoch = array("d"), 0.0  # each row's weight at that clock, or 0 until it is needed

    def draw(self) -> float:
        """Between 0 and 1, by Park and Miller's generator."""
        self.random = self.random * 48271 % 2147483647
        return self.random / 2147483647.0

    def open_column(self, slot: int) -> None:
        """The rows so far have no value in it."""
        if slot >= self._width:
            self._reserve(self.room, min(2 * slot + 4, slots.SLOTS))
        for row in range(self.size):
            self.values[slot * self.room + row] = slots.MISSING

    def _reserve(self, room: int, width: int) -> None:
        self.values = array("d", _widened(bytes(self.values), 8 * self.room, 8 * room, width))
        self.ends = array("B", _widened(bytes(self.ends), self.room, room, TREES))
        self.facts = array("d", bytes(self.facts).ljust(8 * FACTS * room, b"\0"))
        self._faded = array("d", bytes(8 * room))
        self.room, self._width = room, width

    def offer(self, importance: float, clock: float) -> int:
        """The row that a lesson is to fill, or -1."""
        priority = math.log(importance / self.draw()) + clock
        if self.size < ROWS:
            row = self.size
            if row == self.room:
                self._reserve(4 * row + PADDING if 4 * row < ROWS else ROWS + PADDING, self._width)
            self.size += 1
        else:
            if not len(self._queue):
                self._build_queue()
            lowest, row = self._priorities[0], self._queue[0]
            self.threshold = max(self.threshold, min(priority, lowest))
            if priority <= lowest:
                return -1
            self._sink(0, row, priority)
        at = row * FACTS
        self.facts[at + IMPORTANCE], self.facts[at + CLOCK] = importance, clock
        self.facts[at + PRIORITY], self._faded[row] = priority, 0.0
        return row

    def _build_queue(self) -> None:
        self._queue, self._priorities = array("i", bytes(4 * ROWS)), array("d", [1e308]) * (ROWS + 1)
        for row in range(ROWS - 1, -1, -1):
            self._sink(row, row, self.facts[row * FACTS + PRIORITY])

    def _sink(self, at: int, row: int, priority: float) -> None:
        """Put a row at a place in the heap, or as far below it as it belongs."""
        while 2 * at + 1 < ROWS:
            child = 2 * at + 1
            child += self._priorities[child + 1] < self._priorities[child]
            if child == ROWS or priority <= self._priorities[child]:
                break
            self._queue[at], self._priorities[at] = self._queue[child], self._priorities[child]
            at = child
        self._queue[at], self._priorities[at] = row, priority

    def put(
        self, row: int, values: list[float], span: int, yeses: float, events: float, offset: float
    ) -> None:
        for slot in range(span):
            self.values[slot * self.room + row] = values[slot]
        at = row * FACTS
        self.facts[at + YESES], self.facts[at + EVENTS], self.facts[at + OFFSET] = yeses, events, offset

    def weigh(self, weights: list[float], clock: float) -> None:
        """Each row's: exp(its clock - this clock), or the threshold's weight over its importance if more."""
        epoch, floor = float(math.ceil(clock)), math.exp(self.threshold - clock)
        is_stale, since, self._epoch = epoch != self._epoch, math.exp(epoch - clock), epoch
        for row in range(self.size):
            if is_stale or not self._faded[row]:
                self._faded[row] = math.exp(self.facts[row * FACTS + CLOCK] - epoch)
            weights[row] = max(self._faded[row] * since, floor / self.facts[row * FACTS + IMPORTANCE])

    def value(self, row: int, column: int, minus: int) -> float:
        value = self.values[column * self.room + row]
        return value if minus == slots.ZERO else value - self.values[minus * self.room + row]

    def part(self, leaf: "flat.Leaf", order: list[int], spare: list[int], start: int, end: int) -> int:
        """Bring the rows that go left to the front of a stretch of `order`, and return where they end.

        The bits above a row's number are the caller's. Each row is written to both sides, to spare a branch.
        """
        first, second, is_difference = (
            leaf.column * self.room,
            leaf.minus * self.room,
            leaf.minus != slots.ZERO,
        )
        cut, rights, by_level, missing = leaf.cut, leaf.rights, leaf.levels != 0, leaf.missing & 1
        middle, others, no_level, row_bits = start, 0, float(slots.NO_LEVEL), ROWS - 1
        for position in range(start, end):
            entry = order[position]
            value = self.values[first + (entry & row_bits)]
            if is_difference:
                value -= self.values[second + (entry & row_bits)]
            if by_level:
                value = value if value < no_level else no_level
                level = int(value)
                side = rights >> level & 1
            else:
                side = 1 - (value <= cut) if missing else value > cut
            order[middle] = spare[others] = entry
            middle, others = middle + 1 - side, others + side
        for position in range(others):
            order[middle + position] = spare[position]
        return middle

    def route(self, tree: Tree, number: int) -> None:
        """Find each row's last leaf, a split at a time."""
        held: list[Any] = []
        order, spare = flat.wholes(held, self.size), flat.wholes(held, self.size)
        starts, ends = flat.wholes(held, trees.NODES), flat.wholes(held, trees.NODES)
        for position in range(self.size):
            order[position] = position
        starts[0], ends[0], first = 0, self.size, number * self.room
        for node in range(tree.size):
            start, end, left = starts[node], ends[node], tree.leaves[node].left
            if left:
                middle = self.part(flat.leaf(tree.leaves, node), order, spare, start, end)
                starts[left], ends[left], starts[left + 1], ends[left + 1] = start, middle, middle, end
            else:
                for position in range(start, end):
                    self.ends[first + order[position]] = node

    def column(self, slot: int) -> bytes:
        return memoryview(self.values)[slot * self.room : slot * self.room + self.size].tobytes()

    def all_facts(self) -> bytes:
        return memoryview(self.facts)[: self.size * FACTS].tobytes()

    def restore(self, facts: "array[float]") -> None:
        """Before any column is opened."""
        if len(facts) % FACTS or len(facts) > ROWS * FACTS:
            raise ValueError("the sample has the wrong length")
        self.facts = facts
        self.size = len(facts) // FACTS
        self._reserve(self.size + PADDING, 0)

    def restore_column(self, slot: int, kind: int, values: "array[float]") -> None:
        if len(values) != self.size:
            raise ValueError("a column of the sample has the wrong length")
        for row in range(self.size):
            value = self.values[slot * self.room + row] = values[row]
            if kind == slots.LEVEL and (value < 0.0 or value >= slots.LEVELS):
                raise ValueError("the sample has a level that does not exist")

    def blank(self, slot: int, value: float) -> int:
        """Returns in how many rows."""
        count = 0
        for at in range(slot * self.room, slot * self.room + self.size):
            if self.values[at] == value:
                self.values[at] = slots.MISSING
                count += 1
        return count


def _widened(columns: bytes, size: int, new_size: int, count: int) -> bytes:
    return b"".join([columns[at * size : (at + 1) * size].ljust(new_size, b"\0") for at in range(count)])

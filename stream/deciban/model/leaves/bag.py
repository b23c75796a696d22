# cython: boundscheck=False, wraparound=False, cdivision=True
"""What one tree is grown from: some of the sample's rows and their errors, in columns of coarse bins."""

import math
from typing import Any

from deciban.model import flat
from deciban.model.leaves import columns as slots
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.sample import Sample
from deciban.model.leaves.tree import Tree

MOST_ROWS = 3000  # these two bound the time that a tree takes
MOST_SLOTS = 24
WIDTH = 28  # with the differences of close numbers
CUTS = 15  # between a number's bins
BINS, ABSENT = slots.NO_LEVEL + 1, slots.NO_LEVEL  # room for every level, and then the bin of missing values
CLOSE = 0.25  # of a number's spread: two that stay this near have their difference as a column
PROBES = 16  # rows that tell


class Bag:
    def __init__(self, sample: Sample) -> None:
        self.sample, room = sample, min(sample.size, MOST_ROWS) + 1
        self.size = self.width = 0
        held: list[Any] = []
        self._held, self.rows, self.bins = held, flat.wholes(held, room), flat.octets(held, WIDTH * room)
        self.errors, self.doubts = flat.doubles(held, room), flat.doubles(held, room)
        self.column, self.minus = flat.wholes(held, WIDTH), flat.wholes(held, WIDTH)
        self.has_levels, self._values = flat.wholes(held, WIDTH), flat.doubles(held, room)
        self._cutters, self._cuts = flat.wholes(held, CUTS), flat.doubles(held, CUTS)

    def choose_rows(self, errors: list[float], doubts: list[float]) -> None:
        """About half. A row's chance follows its error, and it stands for those that were not drawn."""
        rows, size, total = self.rows, 0, 1e-300
        for row in range(self.sample.size):
            total += abs(errors[row]) + doubts[row]
        scale = min(self.sample.size / 2.0, MOST_ROWS) / total
        for row in range(self.sample.size):
            rows[size] = row  # and it stays only if it is drawn
            size += (self.sample.draw() < scale * (abs(errors[row]) + doubts[row])) & (size < MOST_ROWS)
        self.size = size
        for index in range(size):
            row = rows[index]
            chance = min(1.0, scale * (abs(errors[row]) + doubts[row]))
            self.errors[index], self.doubts[index] = errors[row] / chance, doubts[row] / chance

    def choose_columns(self, columns: Columns, pairs: Any) -> None:
        """The more promising, the likelier. With `pairs`, only one, and one that is paired with it."""
        drawn = []
        for slot in range(columns.span):
            if columns.promise[slot]:
                drawn.append((-math.log(self.sample.draw()) / columns.promise[slot], slot))
        drawn.sort()
        chosen = [slot for _, slot in drawn]
        if pairs is not None and chosen:
            first = columns.features[chosen[0]].name
            partners = {name for pair in pairs if first in pair for name in pair}
            chosen = [
                chosen[0],
                *[slot for slot in chosen[1:] if columns.features[slot].name in partners][:1],
            ]
        for slot in chosen[:MOST_SLOTS]:
            self._add_column(columns, slot, slots.ZERO)

    def _add_column(self, columns: Columns, slot: int, minus: int) -> None:
        self.column[self.width], self.minus[self.width] = slot, minus
        self.has_levels[self.width] = columns.kinds[slot] == slots.LEVEL
        self.width += 1

    def add_differences(self, columns: Columns) -> None:
        """Of numbers such as the amounts asked and paid, where cuts on each would draw a staircase."""
        for one in range(self.width):
            for other in range(one):
                first, second = self.column[one], self.column[other]
                are_numbers = columns.kinds[first] == columns.kinds[second] == slots.NUMBER
                if are_numbers and self.width < WIDTH and self._are_close(first, second):
                    self._add_column(columns, min(first, second), max(first, second))

    def _are_close(self, first: int, second: int) -> bool:
        sample, near = self.sample, 0
        for probe in range(PROBES):
            at = probe * self.size // PROBES
            far = (at + self.size // 2 + 1) % self.size
            row, other = self.rows[at], self.rows[far]
            spread = sample.value(row, first, slots.ZERO) - sample.value(other, first, slots.ZERO)
            near += abs(sample.value(row, first, second)) < CLOSE * abs(spread)
        return 8 * near >= 5 * PROBES

    def bin(self, old: Tree) -> None:
        """A number is cut at the values of a few rows. So the cuts follow the errors, as the rows do."""
        sample = self.sample
        for cut in range(CUTS):
            index = int(sample.draw() * self.size)
            self._cutters[cut] = self.rows[index]
        values, cuts, bins, size, width, absent = (
            self._values,
            self._cuts,
            self.bins,
            self.size,
            WIDTH,
            ABSENT,
        )
        for place in range(self.width):
            self._gather(self.column[place], self.minus[place])
            if self.has_levels[place]:
                for index in range(size):
                    value = values[index] if values[index] < absent else absent + 0.0
                    low = int(value)
                    bins[index * width + place] = low
                continue
            self._find_cuts(self.column[place], self.minus[place], old)
            for index in range(size):  # a binary search with no branch to mispredict
                value = values[index]
                low = 8 * (value > cuts[7])
                low += 4 * (value > cuts[low + 3])
                low += 2 * (value > cuts[low + 1])
                bins[index * width + place] = low + (value > cuts[low]) + absent * (value != value)

    def _gather(self, column: int, minus: int) -> None:
        sample = self.sample
        for index in range(self.size):
            self._values[index] = sample.values[column * sample.room + self.rows[index]]
        for index in range(0 if minus == slots.ZERO else self.size):
            self._values[index] -= sample.values[minus * sample.room + self.rows[index]]

    def _find_cuts(self, column: int, minus: int, old: Tree) -> None:
        """Up to half are those of the tree that is replaced, so that a narrow region is found again."""
        node, leaves = 0, old.leaves
        for count in range(CUTS):
            value, at = self.sample.value(self._cutters[count], column, minus), count
            # Every other cut is just below its value, so that a common value can have a bin of its own.
            value = 1e300 if value != value else value - (count & 1) * (1e-9 * abs(value) + 1e-300)
            while node < old.size and not (
                leaves[node].left and leaves[node].column == column and leaves[node].minus == minus
            ):
                node += 1
            if node < old.size and 2 * count < CUTS:
                value, node = leaves[node].cut, node + 1
            while at and self._cuts[at - 1] > value:
                self._cuts[at] = self._cuts[at - 1]
                at -= 1
            self._cuts[at] = value

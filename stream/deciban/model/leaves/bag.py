# cython: boundscheck=False, wraparound=False, cdivision=True
"""What one tree is grown from: some of the sample's rows and their errors, in columns of coarse bins."""

import math
from array import array

from deciban.model.leaves import columns as slots
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.sample import Sample

MOST_ROWS = 3000  # these two bound the time that a tree takes
MOST_SLOTS = 24
WIDTH = 28  # with the differences of close numbers
CUTS = 15  # between a number's bins
BINS, ABSENT = 26, 25  # room for every level, and then the bin of missing values
CLOSE = 0.25  # of a number's spread: two that stay this near have their difference as a column
PROBES = 16  # rows that tell


class Bag:
    def __init__(self) -> None:
        self.random = 1  # part of the state, so that a loaded model draws what it would have drawn
        self.size = self.width = 0
        self.rows = array("i", bytes(4 * (MOST_ROWS + 1)))
        self.errors = array("d", bytes(8 * (MOST_ROWS + 1)))
        self.doubts = array("d", bytes(8 * (MOST_ROWS + 1)))
        self.bins = array("B", bytes(WIDTH * (MOST_ROWS + 1)))
        self.column, self.minus = array("i", bytes(4 * WIDTH)), array("i", bytes(4 * WIDTH))
        self.has_levels = array("B", bytes(WIDTH))
        self._cutters = array("i", bytes(4 * CUTS))
        self._cuts = array("d", bytes(8 * CUTS))

    def draw(self) -> float:
        """Between 0 and 1, by Park and Miller's generator."""
        self.random = self.random * 48271 % 2147483647
        return self.random / 2147483647.0

    def choose_rows(self, errors: "array[float]", doubts: "array[float]", count: int) -> None:
        """About half. A row's chance follows its error, and it stands for those that were not drawn."""
        total = 1e-300
        for row in range(count):
            total += abs(errors[row]) + doubts[row]
        scale, self.size = min(count / 2.0, MOST_ROWS) / total, 0
        for row in range(count):
            chance = min(1.0, scale * (abs(errors[row]) + doubts[row]))
            if self.draw() < chance and self.size < MOST_ROWS:
                self.rows[self.size] = row
                self.errors[self.size], self.doubts[self.size] = errors[row] / chance, doubts[row] / chance
                self.size += 1

    def choose_columns(self, columns: Columns, most: int) -> None:
        """The more promising, the likelier."""
        columns.weigh()
        drawn = []
        for slot in range(columns.span):
            if columns.promise[slot]:
                drawn.append((-math.log(self.draw()) / columns.promise[slot], slot))
        drawn.sort()
        self.width = 0
        for _, slot in drawn[: min(most, MOST_SLOTS)]:
            self.add_column(columns, slot, slots.ZERO)

    def add_column(self, columns: Columns, slot: int, minus: int) -> None:
        self.column[self.width], self.minus[self.width] = slot, minus
        self.has_levels[self.width] = columns.kinds[slot] == slots.LEVEL
        self.width += 1

    def add_differences(self, columns: Columns, sample: Sample) -> None:
        """Of numbers such as the amounts asked and paid, where cuts on each would draw a staircase."""
        for one in range(self.width):
            for other in range(one):
                first, second = self.column[one], self.column[other]
                are_numbers = columns.kinds[first] == columns.kinds[second] == slots.NUMBER
                if are_numbers and self.width < WIDTH and self._are_close(sample, first, second):
                    self.add_column(columns, min(first, second), max(first, second))

    def _are_close(self, sample: Sample, first: int, second: int) -> bool:
        near = 0
        for probe in range(PROBES):
            at = probe * self.size // PROBES
            far = (at + self.size // 2 + 1) % self.size
            row, other = self.rows[at], self.rows[far]
            spread = sample.value(row, first, slots.ZERO) - sample.value(other, first, slots.ZERO)
            near += abs(sample.value(row, first, second)) < CLOSE * abs(spread)
        return 8 * near >= 5 * PROBES

    def bin(self, sample: Sample) -> None:
        """A number is cut at the values of a few rows. So the cuts follow the errors, as the rows do."""
        for cut in range(CUTS):
            index = int(self.draw() * self.size)
            self._cutters[cut] = self.rows[index]
        for place in range(self.width):
            column, minus = self.column[place], self.minus[place]
            if not self.has_levels[place]:
                self._find_cuts(sample, column, minus)
            for index in range(self.size):
                value = sample.value(self.rows[index], column, minus)
                if value != value:
                    low = ABSENT
                elif self.has_levels[place]:
                    low = int(value)
                else:  # a binary search with no branch to mispredict
                    low = 8 * (value > self._cuts[7])
                    low += 4 * (value > self._cuts[low + 3])
                    low += 2 * (value > self._cuts[low + 1])
                    low += value > self._cuts[low]
                self.bins[index * WIDTH + place] = low

    def _find_cuts(self, sample: Sample, column: int, minus: int) -> None:
        for count in range(CUTS):
            value, at = sample.value(self._cutters[count], column, minus), count
            # Every other cut is just below its value, so that a common value can have a bin of its own.
            value = 1e300 if value != value else value - (count & 1) * (1e-9 * abs(value) + 1e-300)
            while at and self._cuts[at - 1] > value:
                self._cuts[at] = self._cuts[at - 1]
                at -= 1
            self._cuts[at] = value

# cython: boundscheck=False, wraparound=False, cdivision=True
"""Growing one tree from a bag, the best split first, as in gradient boosting."""

import math
from typing import Any

from deciban.model import flat
from deciban.model.leaves import bag as bags
from deciban.model.leaves import tree as trees
from deciban.model.leaves.bag import Bag
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.tree import Tree

PRIOR = 2.0  # doubt that every leaf starts with, at no error
DEEPEST = 8  # conditions
LEAST = 0.2  # error and doubt together, on either side of a split
LUCK = 0.3  # the gain that each further level brings by chance
GAINS_KEPT = 0.97  # per tree
INDEX = 16  # the bit at which a row's index in the bag starts, above its number in the sample
INFINITE = float("inf")


class Grower:
    """A split's *gain* is twice the loss that it would save."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        held: list[Any] = []
        self._held, rows, nodes = held, self.bag.size, trees.NODES
        # Each open node has a stretch of `_order`, and a histogram: the error and doubt in each bin.
        self._order, self._spare = flat.wholes(held, rows), flat.wholes(held, rows)
        self._histograms = flat.doubles(held, 2 * bags.BINS * self.bag.width * nodes // 2)
        self._start, self._end = flat.wholes(held, nodes), flat.wholes(held, nodes)
        self._histogram, self._depth = flat.wholes(held, nodes), flat.wholes(held, nodes)
        self._error, self._doubt = flat.doubles(held, nodes), flat.doubles(held, nodes)
        # Its best split: the gain, the bag's column, and the bins that go left, as bits.
        self._gain = flat.doubles(held, nodes)
        self._place, self._lefts = flat.wholes(held, nodes), flat.wholes(held, nodes)
        self._ranked, self._pulls = flat.wholes(held, bags.BINS), flat.doubles(held, bags.BINS)
        self._near, self._values = flat.wholes(held, rows), flat.doubles(held, rows)

    def grow(self, columns: Columns, room: int, proof: float) -> Tree:
        """With no cells yet. A split stays if, with those below it, it gains `proof` times the noise."""
        bag, tree, squares = self.bag, Tree(), 0.0
        for index in range(bag.size):
            self._order[index] = index << INDEX | bag.rows[index]
            squares += bag.errors[index] * bag.errors[index]
        self._start[0], self._end[0], self._histogram[0], self._depth[0] = 0, bag.size, 0, 0
        self._count(0)
        self._find_split(0)
        while tree.size + 2 <= min(room, trees.NODES):
            best = -1
            for node in range(tree.size):
                if not tree.leaves[node].left and self._gain[node] > (0.0 if best < 0 else self._gain[best]):
                    best = node
            if best < 0:
                break
            self._split(tree, best)
        return self._pruned(tree, columns, proof * squares / (self._doubt[0] + 1e-12))

    def _count(self, node: int) -> None:
        bag, histograms, first = self.bag, self._histograms, self._histogram[node]
        bins, width, stride = bag.bins, bag.width, 2 * bags.BINS
        for at in range(first, first + stride * width):
            histograms[at] = 0.0
        for position in range(self._start[node], self._end[node]):
            index = self._order[position] >> INDEX
            error, doubt, row = bag.errors[index], bag.doubts[index], index * bags.WIDTH
            for place in range(width):
                at = first + place * stride + 2 * bins[row + place]
                histograms[at] += error
                histograms[at + 1] += doubt

    def _find_split(self, node: int) -> None:
        first = self._histogram[node]
        self._error[node] = self._doubt[node] = self._gain[node] = 0.0
        for each in range(bags.BINS):
            self._error[node] += self._histograms[first + 2 * each]
            self._doubt[node] += self._histograms[first + 2 * each + 1]
        for place in range(self.bag.width if self._depth[node] < DEEPEST else 0):
            at = first + 2 * place * bags.BINS
            count = self._rank(at, self.bag.has_levels[place] != 0)
            luck = LUCK * max(0, count - 2) * self.bag.has_levels[place]
            for absent in range(1 + self._is_met(at + 2 * bags.ABSENT)):
                self._try_splits(node, place, count, absent, luck)

    def _try_splits(self, node: int, place: int, count: int, absent: int, luck: float) -> None:
        """After each of the ranked bins. `absent` is 1 if missing values go left."""
        histograms, at = self._histograms, self._histogram[node] + 2 * place * bags.BINS
        error, doubt = (
            absent * histograms[at + 2 * bags.ABSENT],
            absent * histograms[at + 2 * bags.ABSENT + 1],
        )
        lefts, all_error, all_doubt = absent << bags.ABSENT, self._error[node], self._doubt[node]
        unsplit = all_error * all_error / (all_doubt + PRIOR) + luck
        for rank in range(count):
            each = self._ranked[rank]
            error, doubt = error + histograms[at + 2 * each], doubt + histograms[at + 2 * each + 1]
            lefts |= 1 << each
            other, left, right = all_error - error, doubt + PRIOR, all_doubt - doubt + PRIOR
            # Multiplied out, the gain tells with no division that most splits are no better.
            if error * error * right + other * other * left > (self._gain[node] + unsplit) * left * right:
                gain = self._gain_of(node, error, doubt) - luck
                if gain > self._gain[node]:
                    self._gain[node], self._place[node], self._lefts[node] = gain, place, lefts

    def _is_met(self, at: int) -> bool:
        """An empty bin may hold what a subtraction left."""
        return abs(self._histograms[at]) + self._histograms[at + 1] > 1e-9

    def _rank(self, first: int, by_error: bool) -> int:
        """List the bins that have rows, and return how many."""
        ranked, pulls, count = self._ranked, self._pulls, 0
        for each in range(bags.ABSENT if by_error else bags.CUTS + 1):
            ranked[count] = each
            count += self._is_met(first + 2 * each)
        for rank in range(count if by_error else 0):
            each, at = ranked[rank], rank
            pull = self._histograms[first + 2 * each] / (self._histograms[first + 2 * each + 1] + PRIOR)
            while at and pulls[at - 1] > pull:
                ranked[at], pulls[at] = ranked[at - 1], pulls[at - 1]
                at -= 1
            ranked[at], pulls[at] = each, pull
        return count

    def _gain_of(self, node: int, error: float, doubt: float) -> float:
        """If this much of a node's error and doubt went left."""
        other_error, other_doubt = self._error[node] - error, self._doubt[node] - doubt
        if min(abs(error) + doubt, abs(other_error) + other_doubt) < LEAST:
            return 0.0
        apart = error * error / (doubt + PRIOR) + other_error * other_error / (other_doubt + PRIOR)
        return apart - self._error[node] * self._error[node] / (self._doubt[node] + PRIOR)

    def _split(self, tree: Tree, node: int) -> None:
        bag, place, lefts = self.bag, self._place[node], self._lefts[node]
        column, minus, first = bag.column[place], bag.minus[place], self._histogram[node]
        levels = ~lefts & ((1 << bags.ABSENT) - 1) if bag.has_levels[place] else 0
        cut = 0.0 if levels else self._exact_cut(node)
        left = tree.split(node, column, minus, cut, levels, 1 - (lefts >> bags.ABSENT))
        start, end = self._start[node], self._end[node]
        middle = bag.sample.part(flat.leaf(tree.leaves, node), self._order, self._spare, start, end)
        self._start[left], self._end[left] = start, middle
        self._start[left + 1], self._end[left + 1] = middle, end
        self._depth[left] = self._depth[left + 1] = self._depth[node] + 1
        larger = 2 * middle < start + end
        if not self._is_met(first + 2 * (place * bags.BINS + bags.ABSENT)):
            tree.leaves[node].missing = 2 + larger  # it takes effect in the pruned copy
        # Only the smaller child is counted: the other has the rest of its parent's histogram.
        other = 2 * bags.BINS * bag.width * (tree.size // 2)
        self._histogram[left + larger], self._histogram[left + 1 - larger] = first, other
        self._count(left + 1 - larger)
        for at in range(2 * bags.BINS * bag.width):
            self._histograms[first + at] -= self._histograms[other + at]
        self._find_split(left)
        self._find_split(left + 1)

    def _exact_cut(self, node: int) -> float:
        """Sort the rows of the two bins beside the split, and cut at the best gap between them."""
        bag, place, lefts = self.bag, self._place[node], self._lefts[node]
        first, below = self._histogram[node] + 2 * place * bags.BINS, bags.CUTS
        while not lefts >> below & 1:
            below -= 1
        above = below + 1
        while above <= bags.CUTS and not self._is_met(first + 2 * above):
            above += 1
        if above > bags.CUTS:  # it parts only the missing values from the rest
            return INFINITE
        near, values, count, error, doubt = self._near, self._values, 0, 0.0, 0.0
        beside = 1 << below | 1 << above
        for position in range(self._start[node], self._end[node]):
            index = self._order[position] >> INDEX
            each = bag.bins[index * bags.WIDTH + place]
            near[count] = index
            count += beside >> each & 1
            is_left = (lefts & ~beside) >> each & 1
            error, doubt = error + is_left * bag.errors[index], doubt + is_left * bag.doubts[index]
        for position in range(count):
            values[position] = bag.sample.value(bag.rows[near[position]], bag.column[place], bag.minus[place])
        self._sort_near(count)
        best, low, high = -1e300, 0.0, 0.0
        for position in range(count - 1):
            error, doubt = error + bag.errors[near[position]], doubt + bag.doubts[near[position]]
            if values[position] < values[position + 1] and self._gain_of(node, error, doubt) > best:
                best, low, high = self._gain_of(node, error, doubt), values[position], values[position + 1]
        return _roundest(low, high)

    def _sort_near(self, count: int) -> None:
        """Shell's sort, since Python's would make an object of each row."""
        near, values, gap = self._near, self._values, count
        while gap > 1:
            gap = max(1, gap * 3 // 8) | 1
            for position in range(gap, count):
                index, value, at = near[position], values[position], position
                while at >= gap and values[at - gap] > value:
                    near[at], values[at] = near[at - gap], values[at - gap]
                    at -= gap
                near[at], values[at] = index, value

    def _pruned(self, tree: Tree, columns: Columns, cost: float) -> Tree:
        """From the bottom up, so that a split which gains nothing alone can lead to one that does."""
        idle, one = 0, 1
        for node in range(tree.size - 1, -1, -1):
            left = tree.leaves[node].left
            own = self._gain[node]
            self._gain[node] = max(0.0, own - cost + self._gain[left] + self._gain[left + 1]) if left else 0.0
            if not self._gain[node]:
                idle |= one << node
            elif own > cost:
                columns.gains[tree.leaves[node].column] += own - cost
        for slot in range(columns.span):
            columns.gains[slot] *= GAINS_KEPT
        return tree.without(idle)


def _roundest(low: float, high: float) -> float:
    """A number of few digits in the middle half of a gap. So it reads well, and is no event's own value."""
    middle = (low + high) / 2.0
    if not low < high:
        return middle
    unit = math.pow(10.0, math.ceil(math.log10(max(abs(low), abs(high)))))
    for _ in range(20):
        cut = unit * math.floor(middle / unit + 0.5)
        if abs(cut - middle) <= (high - low) / 4.0:
            return cut
        unit /= 10.0
    return middle

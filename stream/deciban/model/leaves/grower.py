# cython: boundscheck=False, wraparound=False, cdivision=True
"""Growing one tree from a bag, the best split first, as in gradient boosting."""

import math
from array import array

from deciban.model import bounds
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
INFINITE = float("inf")


class Grower:
    """A split's *gain* is twice the loss that it would save."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        # Each open node has a stretch of `_order`, and a histogram: the error and doubt in each bin.
        self._order = array("i", bytes(4 * self.bag.size))
        self._histograms = array("d", bytes(8 * 2 * bags.BINS * self.bag.width * trees.NODES // 2))
        self._start, self._end = bounds.whole_zeros(trees.NODES), bounds.whole_zeros(trees.NODES)
        self._histogram, self._depth = bounds.whole_zeros(trees.NODES), bounds.whole_zeros(trees.NODES)
        self._error, self._doubt = bounds.zeros(trees.NODES), bounds.zeros(trees.NODES)
        # Its best split: the gain, the bag's column, and the bins that go left, as bits.
        self._gain = bounds.zeros(trees.NODES)
        self._place, self._lefts = bounds.whole_zeros(trees.NODES), bounds.whole_zeros(trees.NODES)
        self._ranked = bounds.whole_zeros(trees.NODES)
        self._near = array("i", bytes(4 * self.bag.size))
        self._values = array("d", bytes(8 * self.bag.size))

    def grow(self, columns: Columns, room: int, proof: float) -> Tree:
        """With no cells yet. A split stays if, with those below it, it gains `proof` times the noise."""
        bag, tree, squares = self.bag, Tree(), 0.0
        for index in range(bag.size):
            self._order[index] = index
            squares += bag.errors[index] * bag.errors[index]
        self._start[0], self._end[0], self._histogram[0], self._depth[0] = 0, bag.size, 0, 0
        self._count(0)
        self._find_split(0)
        while tree.size + 2 <= min(room, trees.NODES):
            best = -1
            for node in range(tree.size):
                if not tree.left[node] and self._gain[node] > (0.0 if best < 0 else self._gain[best]):
                    best = node
            if best < 0:
                break
            self._split(tree, best)
        return self._pruned(tree, columns, proof * squares / (self._doubt[0] + 1e-12))

    def _count(self, node: int) -> None:
        bag, first = self.bag, self._histogram[node]
        for at in range(first, first + 2 * bags.BINS * bag.width):
            self._histograms[at] = 0.0
        for position in range(self._start[node], self._end[node]):
            index = self._order[position]
            error, doubt = bag.errors[index], bag.doubts[index]
            for place in range(bag.width):
                at = first + 2 * (place * bags.BINS + bag.bins[index * bags.WIDTH + place])
                self._histograms[at] += error
                self._histograms[at + 1] += doubt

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
            for absent in range(1 + self._is_met(at + 2 * bags.ABSENT)):  # whether missing values go left
                error = absent * self._histograms[at + 2 * bags.ABSENT]
                doubt = absent * self._histograms[at + 2 * bags.ABSENT + 1]
                lefts = absent << bags.ABSENT
                for rank in range(count):
                    each = self._ranked[rank]
                    error, doubt = (
                        error + self._histograms[at + 2 * each],
                        doubt + self._histograms[at + 2 * each + 1],
                    )
                    lefts |= 1 << each
                    gain = self._gain_of(node, error, doubt) - luck
                    if gain > self._gain[node]:
                        self._gain[node], self._place[node], self._lefts[node] = gain, place, lefts

    def _is_met(self, at: int) -> bool:
        """An empty bin may hold what a subtraction left."""
        return abs(self._histograms[at]) + self._histograms[at + 1] > 1e-9

    def _rank(self, first: int, by_error: bool) -> int:
        """List the bins that have rows, and return how many."""
        count = 0
        for each in range(bags.ABSENT if by_error else bags.CUTS + 1):
            if self._is_met(first + 2 * each):
                at = count
                while by_error and at and self._pull(first, self._ranked[at - 1]) > self._pull(first, each):
                    self._ranked[at] = self._ranked[at - 1]
                    at -= 1
                self._ranked[at] = each
                count += 1
        return count

    def _pull(self, first: int, each: int) -> float:
        return self._histograms[first + 2 * each] / (self._histograms[first + 2 * each + 1] + PRIOR)

    def _gain_of(self, node: int, error: float, doubt: float) -> float:
        """If this much of a node's error and doubt went left."""
        other_error, other_doubt = self._error[node] - error, self._doubt[node] - doubt
        if min(abs(error) + doubt, abs(other_error) + other_doubt) < LEAST:
            return 0.0
        apart = error * error / (doubt + PRIOR) + other_error * other_error / (other_doubt + PRIOR)
        return apart - self._error[node] * self._error[node] / (self._doubt[node] + PRIOR)

    def _split(self, tree: Tree, node: int) -> None:
        bag, place, lefts = self.bag, self._place[node], self._lefts[node]
        column = tree.column[node] = bag.column[place]
        minus = tree.minus[node] = bag.minus[place]
        tree.missing[node] = 1 - (lefts >> bags.ABSENT)
        if bag.has_levels[place]:
            tree.levels[node] = ~lefts & ((1 << bags.ABSENT) - 1)
        else:
            tree.cut[node] = self._exact_cut(node)
        low, high = self._start[node], self._end[node]
        while low < high:
            index = self._order[low]
            if tree.side(node, bag.sample.value(bag.rows[index], column, minus)):
                high -= 1
                self._order[low], self._order[high] = self._order[high], index
            else:
                low += 1
        left, first = tree.branch(node), self._histogram[node]
        self._start[left], self._end[left] = self._start[node], low
        self._start[left + 1], self._end[left + 1] = low, self._end[node]
        self._depth[left] = self._depth[left + 1] = self._depth[node] + 1
        larger = 2 * low < self._start[node] + self._end[node]
        if not self._is_met(first + 2 * (place * bags.BINS + bags.ABSENT)):
            tree.missing[node] = 2 + larger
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
        count, error, doubt = 0, 0.0, 0.0
        for position in range(self._start[node], self._end[node]):
            index = self._order[position]
            each = bag.bins[index * bags.WIDTH + place]
            if each in (below, above):
                self._near[count] = index
                self._values[index] = bag.sample.value(bag.rows[index], bag.column[place], bag.minus[place])
                count += 1
            elif lefts >> each & 1:
                error, doubt = error + bag.errors[index], doubt + bag.doubts[index]
        self._sort_near(count)
        best, low, high = -1e300, 0.0, 0.0
        for position in range(count - 1):
            index, following = self._near[position], self._near[position + 1]
            error, doubt = error + bag.errors[index], doubt + bag.doubts[index]
            if self._values[index] < self._values[following] and self._gain_of(node, error, doubt) > best:
                best = self._gain_of(node, error, doubt)
                low, high = self._values[index], self._values[following]
        return _roundest(low, high)

    def _sort_near(self, count: int) -> None:
        """Shell's sort, since Python's would make an object of each row."""
        gap = count
        while gap > 1:
            gap = max(1, gap * 3 // 8) | 1
            for position in range(gap, count):
                index, at = self._near[position], position
                while at >= gap and self._values[self._near[at - gap]] > self._values[index]:
                    self._near[at] = self._near[at - gap]
                    at -= gap
                self._near[at] = index

    def _pruned(self, tree: Tree, columns: Columns, cost: float) -> Tree:
        """From the bottom up, so that a split which gains nothing alone can lead to one that does."""
        idle, one = 0, 1
        for node in range(tree.size - 1, -1, -1):
            left = tree.left[node]
            own = self._gain[node]
            self._gain[node] = max(0.0, own - cost + self._gain[left] + self._gain[left + 1]) if left else 0.0
            if not self._gain[node]:
                idle |= one << node
            elif own > cost:
                columns.gains[tree.column[node]] += own - cost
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

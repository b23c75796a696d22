# cython: boundscheck=False, wraparound=False, cdivision=True
"""One round of boosting: the errors that the other trees leave in the sample, and a new tree for them."""

from typing import Any

from deciban.model import bounds, flat
from deciban.model.leaves import grower as growing
from deciban.model.leaves import sample as samples
from deciban.model.leaves import tree as trees
from deciban.model.leaves.bag import Bag
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.grower import Grower
from deciban.model.leaves.sample import Sample
from deciban.model.leaves.tree import Tree

RATE = 0.25  # of the Newton step that a new leaf takes
MAX_STEP = 4.0  # nats


class Round:
    def __init__(self, sample: Sample, forest: list[Tree], number: int, clock: float) -> None:
        """The new tree is to take the place `number`."""
        self._sample, self._number = sample, number
        self._old = forest[number] if number < len(forest) else Tree()
        self._held: list[Any] = []
        self._weights = flat.doubles(self._held, sample.size)
        self._errors = flat.doubles(self._held, sample.size)
        self._doubts = flat.doubles(self._held, sample.size)
        self._sample.weigh(self._weights, clock)
        self._add_up_others(sample, forest, self._errors)
        self._find_errors(sample, self._errors)

    def _add_up_others(self, sample: Sample, forest: list[Tree], sums: list[float]) -> None:
        """Four trees in each pass over the rows. Those with no split are one number for all."""
        size, nodes, constant, count = sample.size, trees.NODES, 0.0, 0
        totals = flat.doubles(self._held, (samples.TREES + 3) * nodes)
        numbers = flat.wholes(self._held, samples.TREES + 3)
        for number in range(len(forest)):
            tree = forest[number]
            if number != self._number and tree.size == 1:
                constant += tree.leaves[0].weight
            elif number != self._number:
                tree.add_up(totals, count * nodes)
                numbers[count], count = number, count + 1
        while count % 4:  # filled up with trees that add nothing
            for node in range(nodes):
                totals[count * nodes + node] = 0.0
            numbers[count], count = numbers[0], count + 1
        for row in range(size):
            sums[row] = constant + sample.facts[row * samples.FACTS + samples.OFFSET]
        for at in range(0, count, 4):
            a, b = numbers[at] * sample.room, numbers[at + 1] * sample.room
            c, d = numbers[at + 2] * sample.room, numbers[at + 3] * sample.room
            for row in range(size):
                two = (
                    totals[at * nodes + sample.ends[a + row]]
                    + totals[(at + 1) * nodes + sample.ends[b + row]]
                )
                more = (
                    totals[(at + 2) * nodes + sample.ends[c + row]]
                    + totals[(at + 3) * nodes + sample.ends[d + row]]
                )
                sums[row] += two + more

    def _find_errors(self, sample: Sample, log_odds: list[float]) -> None:
        for row in range(sample.size):
            at, predicted = row * samples.FACTS, bounds.probability(log_odds[row])
            weight, events = self._weights[row], sample.facts[at + samples.EVENTS]
            self._errors[row] = weight * (sample.facts[at + samples.YESES] - events * predicted)
            self._doubts[row] = weight * abs(events) * predicted * (1.0 - predicted)

    def grow(self, columns: Columns, pairs: Any, room: int, proof: float) -> Tree:
        bag = Bag(self._sample)
        bag.choose_rows(self._errors, self._doubts)
        bag.choose_columns(columns, pairs)
        if not (bag.size and bag.width):
            return Tree()
        bag.add_differences(columns)
        bag.bin(self._old)
        grower = Grower(bag)
        return grower.grow(columns, room, proof)

    def fill_cells(self, tree: Tree) -> None:
        """Of a tree that is planted: from the whole sample, of which its splits have seen only the bag."""
        sample, leaves = self._sample, tree.leaves
        first = self._number * sample.room
        for row in range(sample.size):
            leaf, at = flat.leaf(leaves, sample.ends[first + row]), row * samples.FACTS
            yeses, events = sample.facts[at + samples.YESES], sample.facts[at + samples.EVENTS]
            weight, error, doubt = self._weights[row], self._errors[row], self._doubts[row]
            leaf.yes += weight * yeses
            leaf.no += weight * (events - yeses)
            leaf.doubt += doubt
            leaf.weight += error
        for node in range(tree.size - 1, -1, -1):
            leaf = flat.leaf(leaves, node)
            if not leaf.left:
                leaf.weight = RATE * bounds.clip(leaf.weight / (leaf.doubt + growing.PRIOR), MAX_STEP)
                continue
            # It takes the mean of its children's weights, and they keep only what they add to that.
            left, right = flat.leaf(leaves, leaf.left), flat.leaf(leaves, leaf.left + 1)
            leaf.yes, leaf.no, leaf.doubt = left.yes + right.yes, left.no + right.no, left.doubt + right.doubt
            apart, share = left.weight - right.weight, trees.left_share(leaves, leaf.left)
            leaf.weight = right.weight + share * apart
            left.weight, right.weight = (1.0 - share) * apart, -share * apart

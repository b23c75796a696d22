# cython: boundscheck=False, wraparound=False, cdivision=True
"""One round of boosting: the errors that the other trees leave in the sample, and a new tree for them."""

import math
from array import array
from typing import Any

from deciban.model import bounds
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
        self._weights = array("d", bytes(8 * sample.size))
        self._errors = array("d", bytes(8 * sample.size))
        self._doubts = array("d", bytes(8 * sample.size))
        self._totals = array("d", bytes(8 * samples.TREES * trees.NODES))
        self._find_errors(sample, forest, clock)

    def _find_errors(self, sample: Sample, forest: list[Tree], clock: float) -> None:
        count = len(forest)
        for each in range(count):
            if each != self._number:
                tree = forest[each]
                tree.add_up(self._totals, each * trees.NODES)
        floor = math.exp(sample.threshold - clock)
        for row in range(sample.size):
            at = row * samples.FACTS
            log_odds, events = sample.facts[at + samples.OFFSET], sample.facts[at + samples.EVENTS]
            for each in range(count):
                log_odds += self._totals[each * trees.NODES + sample.ends[row * samples.TREES + each]]
            predicted, weight = bounds.probability(log_odds), sample.weight(row, clock, floor)
            self._weights[row] = weight
            self._errors[row] = weight * (sample.facts[at + samples.YESES] - events * predicted)
            self._doubts[row] = weight * abs(events) * predicted * (1.0 - predicted)

    def grow(self, columns: Columns, pairs: Any, room: int, proof: float) -> Tree:
        bag = Bag(self._sample, self._errors, self._doubts)
        bag.choose_columns(columns, pairs)
        if not (bag.size and bag.width):
            return Tree()
        bag.add_differences(columns)
        bag.bin(self._old)
        grower = Grower(bag)
        return grower.grow(columns, room, proof)

    def fill_cells(self, tree: Tree) -> None:
        """Of a tree that is planted: from the whole sample, of which its splits have seen only the bag."""
        sample, number = self._sample, self._number
        for row in range(sample.size):
            node, at = sample.ends[row * samples.TREES + number], row * samples.FACTS
            yeses, weight = sample.facts[at + samples.YESES], self._weights[row]
            tree.yes[node] += weight * yeses
            tree.no[node] += weight * (sample.facts[at + samples.EVENTS] - yeses)
            tree.weight[node] += self._errors[row]
            tree.doubt[node] += self._doubts[row]
        for node in range(tree.size - 1, -1, -1):
            left = tree.left[node]
            if not left:
                step = tree.weight[node] / (tree.doubt[node] + growing.PRIOR)
                tree.weight[node] = RATE * bounds.clip(step, MAX_STEP)
                continue
            # It takes the mean of its children's weights, and they keep only what they add to that.
            tree.yes[node] = tree.yes[left] + tree.yes[left + 1]
            tree.no[node] = tree.no[left] + tree.no[left + 1]
            tree.doubt[node] = tree.doubt[left] + tree.doubt[left + 1]
            apart = tree.weight[left] - tree.weight[left + 1]
            share = tree.left_share(node)
            tree.weight[node] = tree.weight[left + 1] + share * apart
            tree.weight[left], tree.weight[left + 1] = (1.0 - share) * apart, -share * apart

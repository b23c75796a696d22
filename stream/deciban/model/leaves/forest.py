# cython: boundscheck=False, wraparound=False, cdivision=True
"""The trees, and how they learn: each lesson moves its leaves, and in turn each tree is grown anew."""

import math
from array import array
from typing import Any

from deciban.model import bounds
from deciban.model.counts.cells import BaseRate
from deciban.model.features.feature import Feature, Readings
from deciban.model.leaves import bag as bags
from deciban.model.leaves import columns as slots
from deciban.model.leaves import grower as growing
from deciban.model.leaves import sample as samples
from deciban.model.leaves import tree as trees
from deciban.model.leaves.bag import Bag
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.grower import Grower
from deciban.model.leaves.sample import Sample
from deciban.model.leaves.tree import Tree
from deciban.model.leaves.walk import Walk

GIVEN = 0.5  # of the features' sum, on which the trees build. The rest leads them to the features that matter
RATE = 0.25  # of the Newton step that a new leaf takes
LATER_RATE = 0.125  # and at each lesson: less, since the leaves above it move too
MAX_STEP = 4.0  # nats
FIRST_TREE = 32  # lessons in the sample
LONGEST_WAIT = 512  # lessons between two trees
PROOF = 4.0  # what a split must gain, over the noise
HALF_PROOF = 30_000.0  # lessons, at which half of that is asked: in a short stream weak splits add up
ROOM = 0.25  # of `max_values`, for the leaves
PROMOTION = 1.5  # times as strong as the feature whose slot it takes


class Forest:
    def __init__(self) -> None:
        self.trees: list[Tree] = []  # replaced, since old predictions hold it
        self.columns = Columns()
        self.sample = Sample()
        self.bag = Bag()
        self.oldest = 0
        self.lessons = 0  # that it has learned
        self.due = FIRST_TREE  # lessons, at which the next tree is grown
        self.size = 0  # leaves
        self.most = 0  # leaves that there is room for
        self.pairs: Any = None  # if any: the only features that may meet in a leaf
        self._grower: Grower | None = None

    def learn(
        self, walk: Walk, base: BaseRate, yeses: float, events: float, offset: float, missed: float
    ) -> None:
        """`offset` is the log-odds that the leaves add to, and `missed` the error of the features alone."""
        predicted = bounds.probability(offset + walk.total)
        error, doubt = yeses - events * predicted, abs(events) * predicted * (1.0 - predicted)
        for visit in range(walk.count):
            tree, node = self.trees[walk.nodes[visit] // trees.NODES], walk.nodes[visit] % trees.NODES
            reach = walk.reaches[visit]
            tree.yes[node] += reach * yeses
            tree.no[node] += reach * (events - yeses)
            tree.doubt[node] += reach * doubt
            tree.weight[node] += LATER_RATE * reach * error / (tree.doubt[node] + growing.PRIOR)
        row = self.sample.offer(max(abs(error), abs(missed)) + 1e-3, base.clock, self.bag.draw())
        if row >= 0:
            self.sample.put(row, walk.row, self.columns.span, yeses, events, offset)
            for number in range(len(self.trees)):
                self.sample.route(row, self.trees[number], number)
        self.lessons += 1

    def tend(self, readings: Readings, base: BaseRate) -> None:
        """All the trees are grown anew while the stream doubles, and then at a steady pace."""
        if self.lessons >= self.due or self.lessons < FIRST_TREE:
            self._seat(readings)
        if self.lessons >= self.due:
            wait = min(self.lessons // samples.TREES, LONGEST_WAIT) if len(self.trees) == samples.TREES else 0
            self.due = self.lessons + max(2, wait)
            self._regrow(base)

    def groups(self) -> dict[tuple[Any, ...], list[tuple[Tree, int, float, float, float]]]:
        """The leaves on each set of two features or more: tree, node, yeses, noes and weight."""
        by_slots: dict[int, list[Any]] = {}
        one = 1
        for tree in self.trees:
            used = [0]
            for node in range(1, tree.size):
                parent = tree.parent[node]
                read = (used[parent] | one << tree.column[parent] | one << tree.minus[parent]) & ~(
                    one << slots.ZERO
                )
                used.append(read)
                if read & (read - 1):
                    by_slots.setdefault(read, []).append(
                        (tree, node, tree.yes[node], tree.no[node], tree.weight[node])
                    )
        seated = sorted([(it.order, it.column, it.name) for it in self.columns.features if it is not None])
        return {
            tuple([name for _, slot, name in seated if read >> slot & 1]): leaves
            for read, leaves in by_slots.items()
        }

    def release(self, feature: Feature) -> None:
        """Empty its slot, and drop the leaves that read it."""
        slot = feature.column
        if slot >= 0:
            self.columns.seat(slot, None)
            self.sample.open_column(slot)
            for number in range(len(self.trees)):
                tree = self.trees[number]
                if tree.splits_on(slot):
                    self.plant(number, tree.without(tree.splits_on(slot)))

    def forget(self, feature: Feature, value: float) -> None:
        """Blank a number or a level in the sample."""
        if feature.column >= 0 and self.columns.kinds[feature.column] != slots.EVIDENCE:
            self.sample.blank(feature.column, bounds.clip(value, slots.LARGEST))
            for number in range(len(self.trees)):
                self.sample.route_all(self.trees[number], number)

    def configure(self, max_values: int, pairs: Any) -> None:
        """Trees that break the new limits go, and others are grown from the same sample."""
        self.most = int(ROOM * max_values)
        if self.size > self.most or (pairs is not None and pairs != self.pairs):
            self.trees, self.size, self.oldest = [], 0, 0
        self.pairs = pairs

    def plant(self, number: int, tree: Tree) -> None:
        if number < len(self.trees):
            old = self.trees[number]
            self.size -= old.size - 1
        self.trees = [*self.trees[:number], tree, *self.trees[number + 1 :]]
        self.size += tree.size - 1
        self.sample.route_all(tree, number)

    def _seat(self, readings: Readings) -> None:
        """Give the event's features the free slots. With none, the strongest may take that of the weakest."""
        columns, best = self.columns, None
        for reading in readings.all:
            feature = reading.feature
            if feature.column >= 0 and columns.kinds[feature.column] != slots.kind_of(feature):
                self.release(feature)
            if feature.column >= 0 or type(feature.name) is tuple:
                continue
            if None in columns.features:
                self._take_slot(columns.features.index(None), feature)
            elif best is None or feature.strength > best.strength:
                best = feature
        if best is not None:
            weakest = columns.weakest()
            if best.strength > PROMOTION * weakest.strength:
                slot = weakest.column
                self.release(weakest)
                self._take_slot(slot, best)

    def _take_slot(self, slot: int, feature: Feature) -> None:
        self.sample.open_column(slot)
        self.columns.seat(slot, feature)

    def _regrow(self, base: BaseRate) -> None:
        if self._grower is None:
            self._grower = Grower(self.bag)
            self._totals = array("d", bytes(8 * samples.TREES * trees.NODES))
            self._weights = array("d", bytes(8 * samples.ROWS))
            self._errors = array("d", bytes(8 * samples.ROWS))
            self._doubts = array("d", bytes(8 * samples.ROWS))
        number, room = len(self.trees), self.most - self.size + 1
        if number == samples.TREES:
            number, self.oldest = self.oldest, (self.oldest + 1) % samples.TREES
            tree = self.trees[number]
            room += tree.size - 1
        self._find_errors(number, base)
        self.bag.choose_rows(self._errors, self._doubts, self.sample.size)
        self._choose_columns()
        if self.bag.size and self.bag.width:
            self.bag.add_differences(self.columns, self.sample)
            self.bag.bin(self.sample)
            proof = PROOF * self.lessons / (self.lessons + HALF_PROOF)
            tree = self._grower.grow(self.sample, self.columns, min(room, trees.NODES), proof)
            self.plant(number, tree)
            self._fill_cells(tree, number)

    def _find_errors(self, number: int, base: BaseRate) -> None:
        """Of each row, under all the trees but one."""
        sample, count = self.sample, len(self.trees)
        for each in range(count):
            tree = self.trees[each]
            tree.add_up(self._totals, each * trees.NODES)
        for node in range(trees.NODES):
            self._totals[number * trees.NODES + node] = 0.0
        floor = math.exp(sample.threshold - base.clock)
        for row in range(sample.size):
            at = row * samples.FACTS
            log_odds, events = sample.facts[at + samples.OFFSET], sample.facts[at + samples.EVENTS]
            for each in range(count):
                log_odds += self._totals[each * trees.NODES + sample.ends[row * samples.TREES + each]]
            predicted, weight = bounds.probability(log_odds), sample.weight(row, base.clock, floor)
            self._weights[row] = weight
            self._errors[row] = weight * (sample.facts[at + samples.YESES] - events * predicted)
            self._doubts[row] = weight * abs(events) * predicted * (1.0 - predicted)

    def _choose_columns(self) -> None:
        bag, columns = self.bag, self.columns
        bag.choose_columns(columns, bags.MOST_SLOTS if self.pairs is None else 1)
        if self.pairs and bag.width:
            first, partners = columns.features[bag.column[0]], []
            for feature in columns.features:
                if feature is not None and (
                    (first.name, feature.name) in self.pairs or (feature.name, first.name) in self.pairs
                ):
                    partners.append(feature.column)
            if partners:
                bag.add_column(columns, partners[int(bag.draw() * len(partners))], slots.ZERO)

    def _fill_cells(self, tree: Tree, number: int) -> None:
        """From the whole sample, of which the splits have seen only the bag."""
        sample = self.sample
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
            tree.yes[node], tree.no[node] = (
                tree.yes[left] + tree.yes[left + 1],
                tree.no[left] + tree.no[left + 1],
            )
            tree.doubt[node] = tree.doubt[left] + tree.doubt[left + 1]
            apart = tree.weight[left] - tree.weight[left + 1]
            share = tree.left_share(node)
            tree.weight[node] = tree.weight[left + 1] + share * apart
            tree.weight[left], tree.weight[left + 1] = (1.0 - share) * apart, -share * apart

# cython: boundscheck=False, wraparound=False, cdivision=True
"""The trees, and how they learn: each lesson moves its leaves, and in turn each tree is grown anew."""

from typing import Any

from deciban.model import bounds, flat
from deciban.model.counts.cells import BaseRate
from deciban.model.features.feature import Feature, Readings
from deciban.model.leaves import columns as slots
from deciban.model.leaves import grower as growing
from deciban.model.leaves import sample as samples
from deciban.model.leaves import tree as trees
from deciban.model.leaves.boosting import Round
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.sample import Sample
from deciban.model.leaves.tree import Tree
from deciban.model.leaves.walk import Walk

GIVEN = 0.5  # of the features' sum, on which the trees build. The rest leads them to the features that matter
RATE = 0.125  # of the Newton step that a leaf takes at a lesson: those above it move too
FIRST_TREE = 32  # lessons
LONGEST_WAIT = 512  # lessons between two trees. More would save time, but a new pattern would be found late
PROOF = 4.0  # what a split must gain, over the noise
HALF_PROOF = 30_000.0  # lessons, at which half of that is asked: in a short stream weak splits add up
ROOM = 0.25  # of `max_values`, for the leaves
PROMOTION = 1.5  # times as strong as the feature whose slot it takes


class Forest:
    def __init__(self) -> None:
        self.trees: list[Tree] = []  # replaced, since old predictions hold it
        self.columns = Columns()
        self.sample = Sample()
        self._router = Walk()  # for a row of the sample that went another way when it was scored
        self._ends = bounds.whole_zeros(samples.TREES)
        self.oldest = 0
        self.lessons = 0  # that it has learned
        self.due = FIRST_TREE  # lessons, at which the next tree is grown
        self.size = 0  # leaves
        self.most = 0  # leaves that there is room for
        self.pairs: Any = None  # if any: the only features that may meet in a leaf

    def learn(
        self, walk: Walk, base: BaseRate, yeses: float, events: float, offset: float, missed: float
    ) -> None:
        """`offset` is the log-odds that the leaves add to, and `missed` the error of the features alone."""
        predicted = bounds.probability(offset + walk.total)
        error, doubt = yeses - events * predicted, abs(events) * predicted * (1.0 - predicted)
        # A heavy lesson moves a new leaf no further than any other.
        prior, noes, step = growing.PRIOR * max(1.0, abs(error)), events - yeses, RATE * error
        for index in range(walk.count):
            visit = flat.visit(walk.visits, index)
            leaf, reach = flat.leaf(visit.leaves, visit.node), visit.reach
            leaf.yes += reach * yeses
            leaf.no += reach * noes
            leaf.doubt += reach * doubt
            leaf.weight += reach * step / (leaf.doubt + prior)
        row = self.sample.offer(max(abs(error), abs(missed)) + 1e-3, base.clock)
        if row >= 0:
            self.sample.put(row, walk.row, self.columns.span, yeses, events, offset)
            self._note_ends(row, walk)
        self.lessons += 1

    def _note_ends(self, row: int, walk: Walk) -> None:
        if not walk.is_plain:
            self._router.descend(self.trees, self.columns, walk.row, 0)
            walk = self._router
        visits, ends, sample = walk.visits, self._ends, self.sample
        for index in range(walk.count):  # a tree's last visit is its end
            node = visits[index].node
            ends[visits[index].leaves[node].tree] = node
        for index in range(len(self.trees)):
            sample.ends[index * sample.room + row] = ends[index]

    def tend(self, readings: Readings, base: BaseRate) -> None:
        """All the trees are grown anew while the stream doubles, and then at a steady pace."""
        if self.lessons >= self.due or self.lessons < FIRST_TREE:
            self._seat(readings, base)
        if self.lessons >= self.due:
            wait = min(self.lessons // samples.TREES, LONGEST_WAIT) if len(self.trees) == samples.TREES else 0
            self.due = self.lessons + max(2, wait)
            self._regrow(base)

    def groups(self) -> dict[tuple[Any, ...], list[tuple[Tree, int, float, float, float]]]:
        """The leaves on each set of two features or more: tree, node, yeses, noes and weight."""
        by_slots: dict[int, list[Any]] = {}
        for tree in self.trees:
            used = [0]
            for node in range(1, tree.size):
                leaf = flat.leaf(tree.leaves, node)
                read = used[leaf.parent] | tree.leaves[leaf.parent].reads
                used.append(read)
                if read & (read - 1):
                    by_slots.setdefault(read, []).append((tree, node, leaf.yes, leaf.no, leaf.weight))
        seated = sorted([(it.order, it.column, it.name) for it in self.columns.features if it is not None])
        return {
            tuple([name for _, slot, name in seated if read >> slot & 1]): leaves
            for read, leaves in by_slots.items()
        }

    def release(self, feature: Feature) -> None:
        """Empty its slot, and drop the leaves that read it."""
        slot = feature.column
        if slot >= 0:
            self.columns.seat(slot, None, slots.EVIDENCE)
            self.sample.open_column(slot)
            for number in range(len(self.trees)):
                tree = self.trees[number]
                if tree.splits_on(slot):
                    self.plant(number, tree.without(tree.splits_on(slot)))

    def forget(self, feature: Feature, value: float, is_level: bool) -> None:
        """Blank a number or a level in the sample."""
        if feature.column >= 0 and self.columns.kinds[feature.column] == (
            slots.LEVEL if is_level else slots.NUMBER
        ):
            blanked = self.sample.blank(feature.column, value)
            for number in range(len(self.trees) if blanked else 0):
                self.sample.route(self.trees[number], number)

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
        for node in range(tree.size):
            tree.leaves[node].tree = number
        self.sample.route(tree, number)

    def _seat(self, readings: Readings, base: BaseRate) -> None:
        """Give the event's features the free slots. With none, the strongest may take that of the weakest."""
        columns, best, most = self.columns, None, 0.0
        for reading in readings.all:
            feature = reading.feature
            if feature.column >= 0:
                kind = columns.kinds[feature.column]
                if kind != slots.kind_of(feature, kind == slots.NUMBER):
                    self._hand_over(feature, feature)
        free = columns.features.count(None)
        for reading in readings.all:
            feature = reading.feature
            if feature.column >= 0 or (self.pairs and feature.name in self.pairs):
                continue
            if free:
                self._take_slot(columns.features.index(None), feature)
                free -= 1
            elif slots.effect(feature, base) > most:
                best, most = feature, slots.effect(feature, base)
        if best is not None:
            weakest = columns.weakest(base)
            if most > PROMOTION * slots.effect(weakest, base):
                self._hand_over(weakest, best)

    def _hand_over(self, holder: Feature, heir: Feature) -> None:
        slot = holder.column
        self.release(holder)
        self._take_slot(slot, heir)

    def _take_slot(self, slot: int, feature: Feature) -> None:
        self.sample.open_column(slot)
        self.columns.seat(slot, feature, slots.kind_of(feature, False))

    def _regrow(self, base: BaseRate) -> None:
        number, room = len(self.trees), self.most - self.size + 1
        if number == samples.TREES:
            number, self.oldest = self.oldest, (self.oldest + 1) % samples.TREES
            tree = self.trees[number]
            room += tree.size - 1
        self.columns.weigh(base)
        boosting = Round(self.sample, self.trees, number, base.clock)
        proof = PROOF * self.lessons / (self.lessons + HALF_PROOF)
        tree = boosting.grow(self.columns, self.pairs, min(room, trees.NODES), proof)
        self.plant(number, tree)
        boosting.fill_cells(tree)

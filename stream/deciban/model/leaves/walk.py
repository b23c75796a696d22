# cython: boundscheck=False, wraparound=False, cdivision=True
"""The leaves that hold one event, and what they add. It stays as it was made, whatever is learned after."""

from typing import Any

from deciban.model import flat
from deciban.model.features.feature import Feature, Readings
from deciban.model.leaves import columns as slots
from deciban.model.leaves import tree as trees
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.tree import Tree

SPARSE = 4  # places in the table of groups for each visit, so that few collide


class Walk:
    """A *visit* is a leaf that the event reached. Visits on the same features make a *group*: one reason."""

    def __init__(self) -> None:
        self._held: list[Any] = []
        self.row = flat.doubles(self._held, slots.SLOTS + 1)
        self._marks = flat.wholes(self._held, slots.SLOTS + 1)  # the bit of a slot's level, or of its lack
        self.row[slots.ZERO], self._marks[slots.ZERO] = 0.0, 0
        self.trees: list[Tree] = []
        self.features: list[Any] = []  # by slot
        self.numbers = 0  # as in `Columns`
        self.total = 0.0
        self.constant = 0.0  # the part of it that rests on none of the event's values
        self.is_plain = True  # whether the visits are the row's one way down each tree
        self.count = self.groups = 0
        self._reserve(0)

    def take(
        self, forest: list[Tree], columns: Columns, readings: Readings, is_partial: bool, labels: int
    ) -> None:
        lacked = columns.fill(self.row, readings, is_partial)
        self.descend(forest, columns, self.row, lacked if is_partial else columns.unknown(lacked, labels))

    def descend(self, forest: list[Tree], columns: Columns, row: list[float], unknown: int) -> None:
        """A missing value that is only `unknown` goes both ways, by their counts.

        The visits are their own queue, so the trees go down side by side, with no branch to mispredict.
        """
        if forest is not self.trees:
            self._start_at_roots(forest)
        self.features, self.numbers, self.is_plain = columns.features, columns.numbers, True
        visits, marks, count, done, total, constant = self.visits, self._marks, len(forest), 0, 0.0, 0.0
        columns.mark(row, marks)
        while done < count:
            visit = flat.visit(visits, done)
            leaves, used, reach = visit.leaves, visit.used, visit.reach
            leaf = flat.leaf(leaves, visit.node)
            left, column, minus, part = leaf.left, leaf.column, leaf.minus, reach * leaf.weight
            visit.part = part
            total += part
            if leaf.reads & unknown:
                share, self.is_plain = trees.left_share(leaves, left), False
                _reach(flat.visit(visits, count), leaves, left, used, reach * share)
                _reach(flat.visit(visits, count + 1), leaves, left + 1, used, reach * (1.0 - share))
                count += 2
                if not used:
                    constant += reach * (
                        share * leaves[left].weight + (1.0 - share) * leaves[left + 1].weight
                    )
            else:
                is_over = row[column] - row[minus] > leaf.cut
                side = is_over | ((marks[column] | marks[minus]) & leaf.rights != 0)
                _reach(flat.visit(visits, count), leaves, left + side, used | leaf.reads, reach)
                count += left != 0
            done += 1
        for root in range(len(forest)):
            constant += visits[root].part
        self.count, self.total, self.constant = count, total, constant

    def _start_at_roots(self, forest: list[Tree]) -> None:
        """These first visits serve every event, until a tree is replaced."""
        if self._room < len(forest) * trees.NODES:
            self._reserve(len(forest) * trees.NODES)
        for root in range(len(forest)):
            tree = forest[root]
            _reach(flat.visit(self.visits, root), tree.leaves, 0, 0, 1.0)
        self.trees = forest

    def group(self) -> None:
        """Sum the visits by their sets of slots. Groups count from 1."""
        visits, sums, sets, places, size, groups = self.visits, self.sums, self.sets, self._places, 1, 1
        while size < SPARSE * self.count:
            size *= 2
        for place in range(size):
            places[place] = 0
        for index in range(len(self.trees), self.count):
            used = visits[index].used
            if not used:
                continue
            sets[0] = sets[groups] = used  # so an empty place ends the search as a match does
            sums[groups], place = 0.0, flat.scattered(used) & (size - 1)
            while sets[places[place]] != used:
                place = (place + 1) & (size - 1)
            is_new = places[place] == 0
            group = places[place] + is_new * groups
            places[place] = group
            groups += is_new
            sums[group] += visits[index].part
        self.groups = groups

    def strongest(self, group: int) -> int:
        """Of its visits."""
        strongest, most, used = 0, -1.0, self.sets[group]
        for index in range(self.count):
            visit = flat.visit(self.visits, index)
            if visit.used == used and not abs(visit.part) <= most:
                strongest, most = index, abs(visit.part)
        return strongest

    def only_feature(self, group: int) -> Feature | None:
        used, slot = self.sets[group], 0
        if used & (used - 1):
            return None
        while used >> slot != 1:
            slot += 1
        feature: Feature = self.features[slot]
        return feature

    def _reserve(self, room: int) -> None:
        held: list[Any] = []
        self.visits = flat.visits(held, room)
        self.sums, self.sets = flat.doubles(held, room), flat.longs(held, room)
        self._places = flat.wholes(held, 2 * SPARSE * room + 1)
        self._room, self._held_for_room = room, held


def _reach(visit: "flat.Visit", leaves: "list[flat.Leaf]", node: int, used: int, reach: float) -> None:
    visit.leaves, visit.node, visit.used, visit.reach = leaves, node, used, reach

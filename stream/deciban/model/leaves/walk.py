# cython: boundscheck=False, wraparound=False, cdivision=True
"""The leaves that hold one event, and what they add. It stays as it was made, whatever is learned after."""

from array import array
from typing import Any

from deciban.model.features.feature import Feature, Readings
from deciban.model.leaves import columns as slots
from deciban.model.leaves import tree as trees
from deciban.model.leaves.columns import Columns
from deciban.model.leaves.tree import Tree


class Walk:
    """A *visit* is a leaf that the event reached. Visits on the same features make a *group*: one reason."""

    def __init__(self) -> None:
        self.row = array("d", [0.0] * (slots.SLOTS + 1))
        self.trees: list[Tree] = []
        self.features: list[Any] = []  # by slot
        self.numbers = 0  # as in `Columns`
        self.total = 0.0
        self.constant = 0.0  # the part of it that rests on none of the event's values
        self.count = self.groups = self._room = self._group_room = 0

    def take(
        self, forest: list[Tree], columns: Columns, readings: Readings, is_partial: bool, labels: int
    ) -> None:
        """A missing value that is only unknown goes both ways, by their counts."""
        self.trees, self.features, self.numbers = forest, columns.features, columns.numbers
        self.count, self.total, self.constant = 0, 0.0, 0.0
        lacked = columns.fill(self.row, readings, is_partial)
        self._unknown = lacked if is_partial else columns.unknown(lacked, labels)
        for number in range(len(forest)):
            if self.count + trees.NODES > self._room:
                self._reserve(2 * self.count + 4 * trees.NODES)
            self._descend(forest[number], number * trees.NODES, 0, 1.0, 0)

    def _descend(self, tree: Tree, start: int, node: int, reach: float, used: int) -> None:
        while True:
            visit, part = self.count, reach * tree.weight[node]
            self.nodes[visit], self.reaches[visit] = start + node, reach
            self.parts[visit], self.sets[visit] = part, used
            self.count += 1
            self.total += part
            if not used:
                self.constant += part
            left = tree.left[node]
            if not left:
                return
            read = tree.reads(node)
            if read & self._unknown:
                share = tree.left_share(node)
                self._descend(tree, start, left, reach * share, used)
                node, reach = left + 1, reach * (1.0 - share)
            else:
                used |= read
                node = left + tree.side(node, self.row[tree.column[node]] - self.row[tree.minus[node]])

    def group(self) -> None:
        """Sum the visits by their sets of slots, and note the strongest of each."""
        if self._group_room < self._room:
            self._group_room = self._room
            self.sums = array("d", bytes(8 * self._room))
            self.strongest = array("i", bytes(4 * self._room))
            self._places = array("i", bytes(16 * self._room))
        size, self.groups = min(self.count, 1), 0
        while size < 2 * self.count:
            size *= 2
        for place in range(size):
            self._places[place] = -1
        for visit in range(self.count):
            used, part = self.sets[visit], self.parts[visit]
            if not used:
                continue
            place = used % 1_000_003 & (size - 1)
            while self._places[place] >= 0 and self.sets[self.strongest[self._places[place]]] != used:
                place = (place + 1) & (size - 1)
            group = self._places[place]
            if group < 0:
                self._places[place], self.sums[self.groups] = self.groups, part
                self.strongest[self.groups] = visit
                self.groups += 1
            else:
                self.sums[group] += part
                if abs(part) > abs(self.parts[self.strongest[group]]):
                    self.strongest[group] = visit

    def only_feature(self, group: int) -> Feature | None:
        used, slot = self.sets[self.strongest[group]], 0
        if used & (used - 1):
            return None
        while used >> slot != 1:
            slot += 1
        feature: Feature = self.features[slot]
        return feature

    def _reserve(self, room: int) -> None:
        nodes, sets = array("i", bytes(4 * room)), array("q", bytes(8 * room))
        reaches, parts = array("d", bytes(8 * room)), array("d", bytes(8 * room))
        for visit in range(self.count):
            nodes[visit], sets[visit] = self.nodes[visit], self.sets[visit]
            reaches[visit], parts[visit] = self.reaches[visit], self.parts[visit]
        self.nodes: array[int] = nodes  # its tree's number times NODES, plus its own
        self.sets: array[int] = sets  # the slots that its conditions read, as bits
        self.reaches: array[float] = reaches  # 1, or less below a split that went both ways
        self.parts: array[float] = parts
        self._room = room

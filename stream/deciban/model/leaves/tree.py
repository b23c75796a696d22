# cython: boundscheck=False, wraparound=False, cdivision=True
"""A tree of leaves. Each has its parent's conditions and one more, its own counts, and its own weight."""

from typing import Any

from deciban.model import bounds
from deciban.model.leaves import columns as slots

NODES = 64  # room: the root, and two leaves for each of 31 splits


class Tree:
    """The root is node 0, and a child comes after its parent. Once grown, it keeps its shape."""

    def __init__(self) -> None:
        self.size = 1
        # A node's split. Its children are `left` and the next; it has none if that is 0.
        self.left = bounds.whole_zeros(NODES)
        self.column = bounds.whole_zeros(NODES)
        self.minus = bounds.whole_zeros(NODES)  # the column that is subtracted
        self.cut = bounds.zeros(NODES)  # a value over it goes right,
        self.levels = bounds.whole_zeros(NODES)  # or, unless this is 0, a level whose bit it has
        self.missing = bounds.whole_zeros(NODES)  # 1 if a missing value does; 2 more if it met none
        # Its cell.
        self.parent = bounds.whole_zeros(NODES)
        self.yes = bounds.zeros(NODES)
        self.no = bounds.zeros(NODES)
        self.weight = bounds.zeros(NODES)  # log-odds, on top of its parent's
        self.doubt = bounds.zeros(NODES)  # the sum of p (1 - p): how much its labels have told

    def side(self, node: int, value: float) -> int:
        if value != value:
            return self.missing[node] & 1
        if self.levels[node]:
            level = int(value)
            return self.levels[node] >> level & 1
        return value > self.cut[node]

    def end(self, values: Any, row: int, stride: int) -> int:
        """The last leaf of a row, among values that lie column after column."""
        node = 0
        while self.left[node]:
            value = values[self.column[node] * stride + row]
            if self.minus[node] != slots.ZERO:
                value -= values[self.minus[node] * stride + row]
            node = self.left[node] + self.side(node, value)
        return node

    def left_share(self, node: int) -> float:
        """Of the events that came to a split."""
        left = self.left[node]
        went_left = max(self.yes[left] + self.no[left], 1e-9)
        return went_left / (went_left + max(self.yes[left + 1] + self.no[left + 1], 1e-9))

    def branch(self, node: int) -> int:
        """Give a node its children, and return the left one."""
        left = self.left[node] = self.size
        self.parent[left] = self.parent[left + 1] = node
        self.size += 2
        return left

    def reads(self, node: int) -> int:
        """The slots of a split, as bits."""
        one = 1
        return (one << self.column[node] | one << self.minus[node]) & ~(one << slots.ZERO)

    def splits_on(self, column: int) -> int:
        """The nodes that do, as bits."""
        nodes, one = 0, 1
        for node in range(self.size):
            if self.left[node] and self.reads(node) >> column & 1:
                nodes |= one << node
        return nodes

    def without(self, splits: int) -> "Tree":
        """A copy with nothing below the nodes whose bits are given."""
        tree, sources, node = Tree(), [0], 0
        while node < tree.size:
            source = sources[node]
            tree.yes[node], tree.no[node] = self.yes[source], self.no[source]
            tree.weight[node], tree.doubt[node] = self.weight[source], self.doubt[source]
            if self.left[source] and not splits >> source & 1:
                tree.column[node], tree.minus[node] = self.column[source], self.minus[source]
                tree.cut[node], tree.levels[node] = self.cut[source], self.levels[source]
                tree.missing[node] = self.missing[source]
                tree.branch(node)
                sources += [self.left[source], self.left[source] + 1]
            node += 1
        return tree

    def add_up(self, totals: Any, start: int) -> None:
        """Each node's weight with those above it."""
        totals[start] = self.weight[0]
        for node in range(1, self.size):
            totals[start + node] = totals[start + self.parent[node]] + self.weight[node]

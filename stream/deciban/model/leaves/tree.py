# cython: boundscheck=False, wraparound=False, cdivision=True
"""A tree of leaves. Each has its parent's conditions and one more, its own counts, and its own weight.

A new leaf's counts start from an estimate by the trees' sample.
"""

from typing import Any

from deciban.model import flat
from deciban.model.leaves import columns as slots

NODES = 64  # room: the root, and two leaves for each of 31 splits
INFINITE = float("inf")


class Tree:
    """The root is node 0, and a child comes after its parent. Once grown, it keeps its shape."""

    def __init__(self) -> None:
        self.size = 1
        self._held: list[Any] = []
        self.leaves = flat.leaves(self._held, NODES)
        self.conditions: list[Any] = [None] * NODES  # of the leaves that have been put in words

    def split(self, node: int, column: int, minus: int, cut: float, levels: int, missing: int) -> int:
        """Give a node its children, and return the left one. With `levels` it has no cut."""
        leaf, left, one = flat.leaf(self.leaves, node), self.size, 1
        leaf.left, leaf.column, leaf.minus = left, column, minus
        leaf.reads = (one << column | one << minus) & ~(one << slots.ZERO)
        leaf.cut, leaf.levels, leaf.missing = INFINITE if levels else cut, levels, missing
        leaf.rights = levels & ((1 << slots.NO_LEVEL) - 1) | (missing & 1) << slots.NO_LEVEL
        self.leaves[left].parent = self.leaves[left + 1].parent = node
        self.size += 2
        return left

    def fill(self, node: int, yes: float, no: float, weight: float, doubt: float) -> None:
        leaf = flat.leaf(self.leaves, node)
        leaf.yes, leaf.no, leaf.weight, leaf.doubt = yes, no, weight, doubt

    def stored(self, node: int) -> tuple[Any, ...]:
        """Its left child, what `split` took, and what `fill` would."""
        it = flat.leaf(self.leaves, node)
        return it.left, it.column, it.minus, it.cut, it.levels, it.missing, it.yes, it.no, it.weight, it.doubt

    def events(self) -> float:
        return self.leaves[0].yes + self.leaves[0].no

    def splits_on(self, column: int) -> int:
        """The nodes that do, as bits."""
        nodes = 0
        for node in range(self.size):
            nodes |= (self.leaves[node].reads >> column & 1) << node
        return nodes

    def without(self, splits: int) -> "Tree":
        """A copy with nothing below the nodes whose bits are given."""
        tree, sources, node = Tree(), [0], 0
        while node < tree.size:
            source = sources[node]
            leaf = flat.leaf(self.leaves, source)
            tree.fill(node, leaf.yes, leaf.no, leaf.weight, leaf.doubt)
            if leaf.left and not splits >> source & 1:
                tree.split(node, leaf.column, leaf.minus, leaf.cut, leaf.levels, leaf.missing)
                sources += [leaf.left, leaf.left + 1]
            node += 1
        return tree

    def add_up(self, totals: list[float], start: int) -> None:
        """Each node's weight with those above it."""
        totals[start] = self.leaves[0].weight
        for node in range(1, self.size):
            totals[start + node] = totals[start + self.leaves[node].parent] + self.leaves[node].weight


def left_share(leaves: "list[flat.Leaf]", left: int) -> float:
    """Of the events that came to a split."""
    went_left = max(leaves[left].yes + leaves[left].no, 1e-9)
    return went_left / (went_left + max(leaves[left + 1].yes + leaves[left + 1].no, 1e-9))

"""Flat memory. Compiled modules get the C of flat.pxd in place of this: structs, and pointers for lists.

The memory lasts as long as the list `held`. The C checks no bounds, and clears only that of leaves.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(slots=True)
class Leaf:
    """A node of a tree, in one line of the cache."""

    yes: float = 0.0
    no: float = 0.0
    doubt: float = 0.0  # the sum of p (1 - p): how much its labels have told
    weight: float = 0.0  # log-odds, on top of its parent's
    parent: int = 0
    tree: int = 0  # the number under which that was planted
    # Its split. Its children are `left` and the next; it has none if that is 0.
    left: int = 0
    column: int = 0
    minus: int = 0  # the column that is subtracted
    reads: int = 0  # those two, as bits
    cut: float = 0.0  # a value over it goes right,
    rights: int = 0  # as does a level, or a missing value, whose bit this has
    levels: int = 0  # the levels among those
    missing: int = 0  # 1 if a missing value goes right; 2 more if the split met none


@dataclass(slots=True)
class Visit:
    """A leaf that an event reached."""

    leaves: list[Leaf]  # of its tree
    node: int = 0
    used: int = 0  # the slots that its conditions read, as bits
    reach: float = 0.0  # 1, or less below a split that went both ways
    part: float = 0.0  # what it adds


def doubles(held: list[Any], length: int) -> list[float]:
    return [0.0] * length


def wholes(held: list[Any], length: int) -> list[int]:
    return [0] * length


def longs(held: list[Any], length: int) -> list[int]:
    return [0] * length


def octets(held: list[Any], length: int) -> bytearray:
    return bytearray(length)


def leaves(held: list[Any], length: int) -> list[Leaf]:
    return [Leaf() for _ in range(length)]


def visits(held: list[Any], length: int) -> list[Visit]:
    return [Visit([]) for _ in range(length)]


def leaf(leaves: list[Leaf], index: int) -> Leaf:
    """Itself, where C would index a copy."""
    return leaves[index]


def visit(visits: list[Visit], index: int) -> Visit:
    return visits[index]


def scattered(bits: int) -> int:
    """A hash of 16 bits."""
    return bits * 0x9E3779B97F4A7C15 % 2**64 >> 48


def untrack(container: object) -> None:
    """Spare the garbage collector a look at what can be in no cycle. Cython ignores `no_gc` in a .pxd."""

"""Fixed log-odds over stretches of one or two values: what a stored model had in its pockets and surfaces."""

import math
from bisect import bisect_right

from msgspec import Struct


class Steps(Struct, frozen=True):
    """They fade with the `BaseRate`'s clock, as the lessons that made them would, while leaves take over."""

    down: list[float]  # the edges between rows
    across: list[float]  # and between columns
    weights: list[float]  # row after row
    counts: list[tuple[float, float, float]] = []  # of a pocket: a value in it, its yeses and its noes

    def __post_init__(self) -> None:
        if len(self.weights) != (len(self.down) + 1) * (len(self.across) + 1):
            raise ValueError("the steps do not fit their edges")

    def at(self, first: float, second: float, clock: float) -> float:
        row, column = bisect_right(self.down, first), bisect_right(self.across, second)
        return self.weights[row * (len(self.across) + 1) + column] * math.exp(-clock)

    def shows(self, value: float) -> bool:
        return value in self.down or value in self.across or any(value == it for it, _, _ in self.counts)

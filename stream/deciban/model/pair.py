# cython: boundscheck=False, wraparound=False, cdivision=True
"""Joint counts of two features on a small grid, for what the two say together that neither says alone."""

import math
from typing import Any

from deciban.model import bounds
from deciban.model.base_rate import BaseRate
from deciban.model.cell import Cell
from deciban.model.feature import Feature
from deciban.model.shares import Term
from deciban.model.values import memo_key


class Pair:
    def __init__(self, first: Feature, second: Feature, born: int, share: float) -> None:
        self.first = first
        self.second = second
        self.grid: list[Cell | None] = [None] * (bounds.LEVELS * bounds.LEVELS)
        self.size = 0  # cells in use
        self.term = Term(memo_key([first.name, second.name]), share, 0.1)
        self.born = born  # labels learned before it
        self.benefit = 0.0  # on trial, the loss that it would have saved; then, what it saves a label
        self.score = self.information = 0.0  # on trial: the sums that estimate its share
        self.placed = False  # whether the event in hand has a place on the grid; the rest is about it
        self.corner = 0
        self.down = self.across = self.evidence = self.correction = self.contribution = 0.0

    def weigh(self, base: BaseRate, event: int, overlap: float) -> None:
        """The joint counts against the odds that the two features lead one to expect."""
        first, second = self.first, self.second
        self.evidence = self.correction = 0.0
        self.placed = first.event == second.event == event and min(first.coordinate, second.coordinate) >= 0.0
        if not self.placed:
            return
        row, column = int(first.coordinate), int(second.coordinate)
        self.corner = row * bounds.LEVELS + column
        self.down, self.across = first.coordinate - row, second.coordinate - column
        yes = no = 0.0
        for neighbour in range(4):
            part = self._part(neighbour)
            cell = self.grid[self._index(neighbour)] if part else None
            if cell is not None:
                if base.fading:
                    part *= base.kept(cell.stamp)
                yes += part * cell.yes
                no += part * cell.no
                self.correction += part * cell.correction
        odds = math.exp(bounds.clip(base.log_odds + overlap * (first.evidence + second.evidence), 30.0))
        self.evidence = math.log((yes + yes / odds + base.smoothing) / (no + no * odds + base.smoothing))

    def contribute(self, scale: float, corrections_share: float) -> float:
        self.term.input = scale * self.evidence
        self.contribution = self.term.share * self.term.input + corrections_share * scale * self.correction
        return self.contribution

    def learn(self, base: BaseRate, label: bool, weight: float, error: float) -> None:
        for neighbour in range(4):
            part = self._part(neighbour)
            if part:
                cell = self.grid[self._index(neighbour)]
                if cell is None:
                    cell = self.grid[self._index(neighbour)] = Cell()
                    self.size += 1
                cell.learn(base, label, weight * part, error)

    def values_at(self, index: int) -> tuple[Any, Any]:
        return self.first.value_at(index // bounds.LEVELS), self.second.value_at(index % bounds.LEVELS)

    def _part(self, neighbour: int) -> float:
        down = self.down if neighbour & 2 else 1.0 - self.down
        return down * (self.across if neighbour & 1 else 1.0 - self.across)

    def _index(self, neighbour: int) -> int:
        return self.corner + (neighbour >> 1) * bounds.LEVELS + (neighbour & 1)

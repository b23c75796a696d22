# cython: boundscheck=False, wraparound=False, cdivision=True
"""One feature: its remembered values, its learned terms, and what it says of the event in hand."""

from typing import Any

from deciban.model import bounds
from deciban.model.base_rate import BaseRate
from deciban.model.cell import Cell
from deciban.model.knots import Knots
from deciban.model.relevance import Effect, Width
from deciban.model.shares import Term
from deciban.model.spread import Spread
from deciban.model.values import memo_key

CATEGORY, NUMBER, TOKENS, SIGN = 0, 1, 2, 3


class Feature:
    """`hold` a value, `weigh` it, and then `contribute` to a score or `learn` from a label."""

    def __init__(self, name: Any, order: int, share: float, attention: float) -> None:
        self.name = name
        self.order = order  # sums run in this order, whatever the order of an event's keys
        self.cells: dict[Any, Cell] = {}
        self.levels: list[Any] = []  # the categories that have a place in a pair's grid
        self.counted = Term(memo_key(name), share, 0.4)
        self.relevance = 1.0
        self.attention = attention  # scales its inputs
        self.strength = 0.0  # recent mean of |contribution|
        self.learned = 0
        self.stamp = 0  # labels learned when it was last counted
        self.count_effect = Effect()
        self.has_numbers = False  # until then it lacks what `start_numbers` sets
        self.event = -1  # the last event that held it; the rest is about that event
        self.kind = CATEGORY
        self.key: Any = None  # its name, as the very object that the event had
        self.value: Any = None
        self.cell: Cell | None = None
        self.number = self.evidence = self.correction = self.standard = self.contribution = 0.0
        self.coordinate = -1.0  # in a pair's grid, if any
        self.borrowed = 0.0  # the share that it holds for twins that are missing

    def start_numbers(self, first: float) -> None:
        self.has_numbers = True
        self.knots = Knots(first)
        self.spread = Spread()
        self.slope = Term(0, 0.0, 0.3)
        self.slope_effect = Effect()
        self.residual_effect = Effect()  # a number can matter only beside others, as in a difference

    def size(self) -> int:
        return len(self.cells) + (len(self.knots.knots) if self.has_numbers else 0)

    def hold(self, value: Any, symmetric: bool) -> None:
        """Take a plain value in hand."""
        self.value = value
        if symmetric:
            self.kind, self.cell = SIGN, self.cells.get(True)
            yes = value[0] == value[1] if isinstance(value, tuple) else value  # a pair's sign is the product
            self.number = 1.0 if yes else -1.0
        elif isinstance(value, (str, bool, tuple)):
            self.kind, self.cell = CATEGORY, self.cells.get(value)
        elif isinstance(value, list):
            self.kind = TOKENS
        else:
            self.hold_number(value, float(value))
            if abs(self.number) > 9e18:  # so that it fits any record
                self.value = self.number

    def hold_number(self, value: Any, number: float) -> None:
        self.kind, self.value, self.number = NUMBER, value, number

    def hold_category(self, value: Any, cell: Cell) -> None:
        self.kind, self.value, self.cell = CATEGORY, value, cell

    def weigh(self, base: BaseRate) -> None:
        """Look up the value in hand. One that was never counted says nothing."""
        self.evidence = self.correction = self.standard = self.borrowed = 0.0
        self.coordinate = -1.0
        if self.kind == NUMBER:
            if self.has_numbers:
                self.knots.weigh(self.number, base)
                self.evidence = self.knots.evidence
                self.correction = self.knots.correction
                self.standard = self.spread.standardise(self.number)
                if len(self.knots.knots) > 1:
                    self.coordinate = self.knots.rank * (bounds.NUMBER_LEVELS - 1)
        elif self.kind == TOKENS:
            for token in self.value:
                cell = self.cells.get(token)
                if cell is not None:
                    self.evidence += cell.evidence(base)
                    self.correction += cell.faded_correction(base)
        elif self.cell is not None:
            if self.kind == SIGN:
                self.evidence = self.number * self.cell.agreement(base)
                self.correction = self.number * self.cell.faded_correction(base)
            else:
                self.evidence = self.cell.evidence(base)
                self.correction = self.cell.faded_correction(base)
                self.coordinate = self.cell.level

    def contribute(self, corrections_share: float) -> float:
        self.counted.input = self.attention * self.evidence
        self.contribution = self.part(self.evidence, self.correction, corrections_share)
        if self.has_numbers:
            self.slope.input = self.attention * self.standard
            self.contribution += self.slope.share * self.slope.input
        return self.contribution

    def part(self, evidence: float, correction: float, corrections_share: float) -> float:
        own = self.attention * (self.counted.share * evidence + corrections_share * correction)
        return own + self.borrowed * evidence

    def speaks(self, event: int) -> bool:
        return self.event == event and (self.evidence != 0.0 or self.correction != 0.0)

    def judge(
        self, width: Width, base_error: float, base_variance: float, error: float, variance: float
    ) -> None:
        """Revise its relevance, from the errors of the base rate and of the whole model."""
        self.strength += (abs(self.contribution) - self.strength) / min(self.learned + 1, 200)
        self.count_effect.observe(bounds.clip(self.evidence, 10.0), base_error, base_variance)
        if self.standard:
            self.slope_effect.observe(self.standard, base_error, base_variance)
            self.residual_effect.observe(self.standard, error + variance * self.contribution, variance)
        if width.prior >= 1.0:
            self.relevance = 1.0
        elif self.learned < 256 or self.learned % 8 == 0:
            odds = self.count_effect.bayes_factor()
            if self.has_numbers:
                odds = (
                    0.45 * (odds + self.slope_effect.bayes_factor())
                    + 0.1 * self.residual_effect.bayes_factor()
                )
            self.relevance = width.relevance(odds)
        self.attention = self.relevance * width.caution

    def learn(self, base: BaseRate, label: bool, weight: float, error: float, surprise: float) -> int:
        """Count the value in hand. Returns by how much its size grew."""
        size = self.size()
        self.learned += 1
        self.stamp = base.labels
        if self.kind == NUMBER:
            if not self.has_numbers:
                self.start_numbers(self.number)
            self.knots.learn(self.number, base, label, weight, error, surprise)
            self.spread.learn(self.number)
            if self.learned % 16 == 0 and len(self.knots.knots) >= 8:
                low = self.knots.knots[2]
                high = self.knots.knots[len(self.knots.knots) - 3]
                self.spread.confine(low.position, high.position)
        elif self.kind == TOKENS:
            for token in self.value:
                self._cell_for(token).learn(base, label, weight, error)
        elif self.kind == SIGN:
            self._cell_for(True).learn(base, label == (self.number > 0.0), weight, self.number * error)
        else:
            cell = self.cell if self.cell is not None else self._cell_for(self.value)
            cell.learn(base, label, weight, error)
            if cell.level < 0 and cell.yes + cell.no > 2.5 * weight:
                self._give_level(cell)
        return self.size() - size

    def _give_level(self, cell: Cell) -> None:
        if len(self.levels) < bounds.LEVELS - bounds.NUMBER_LEVELS:
            if self.value not in self.levels:
                self.levels.append(self.value)
            cell.level = bounds.NUMBER_LEVELS + self.levels.index(self.value)

    def value_at(self, level: int) -> Any:
        """The value that a level of a pair's grid stands for."""
        if level >= bounds.NUMBER_LEVELS:
            return self.levels[level - bounds.NUMBER_LEVELS]
        return self.knots.nearest(level / (bounds.NUMBER_LEVELS - 1.0))

    def _cell_for(self, value: Any) -> Cell:
        cell = self.cells.get(value)
        if cell is None:
            cell = self.cells[value] = Cell()
        return cell

# cython: boundscheck=False, wraparound=False, cdivision=True
"""One feature, with its remembered values and learned terms, and its reading in one event."""

from typing import Any

from deciban.model import bounds, flat
from deciban.model.counts.cells import BaseRate, Cell
from deciban.model.counts.knots import Knots, Place, Spread
from deciban.model.counts.steps import Steps
from deciban.model.regression.kalman import Term
from deciban.model.regression.relevance import Effect, Width
from deciban.model.values import input_key

CATEGORY, NUMBER, TOKENS, SIGN, ABSENT = 0, 1, 2, 3, 4
NUMBER_LEVELS = 8  # in a pair's grid a number lies along the first levels, by rank,
LEVELS = 32  # and the first categories to recur take one each of the rest
RECURRED = 2.5  # events
SHARE_VARIANCE = 0.4
SLOPE_VARIANCE = 0.3
STRENGTH_HORIZON = 200  # labels
MAX_TESTED_EVIDENCE = 10.0  # nats: one long list must not decide a feature's relevance
YOUNG = 256  # labels. Past them its relevance is worked out at every eighth
CONFINE_EVERY = 16  # labels: a power of two
MAX_WHOLE = 9e18  # a larger integer is kept as a float, so that it fits any record
_NO_TOKENS: list[Any] = []


class Feature:
    def __init__(self, name: Any, order: int, share: float, gate: float) -> None:
        self.name = name
        self.order = order  # sums run in this order, whatever the order of an event's keys
        self.cells: dict[Any, Cell] = {}
        self.levels: list[Any] = []  # the categories that have a place in a pair's grid
        self.counted = Term(input_key(name), share, SHARE_VARIANCE)
        self.relevance = 1.0
        self.gate = gate  # scales its inputs: its relevance times the shrinkage
        self.strength = 0.0  # recent mean of |contribution|, where it is present
        self.learned = 0
        self.stamp = 0  # labels learned when it was last counted
        self.recent = 0.0  # how many recent events had it, as of then
        self.usual = False  # whether it is among the `UsualFeatures`
        self.absence = Cell()  # the events that lacked it while it was
        self.count_effect = Effect()
        self.column = -1  # its slot in the trees' rows, if it has one
        self.steps: Steps | None = None
        self.has_numbers = False  # until then it lacks what `start_numbers` sets
        flat.untrack(self)
        flat.untrack(self.levels)

    def start_numbers(self, first: float) -> None:
        self.has_numbers = True
        self.knots = Knots(first)
        self.spread = Spread()
        self.slope = Term(0, 0.0, SLOPE_VARIANCE)
        self.slope_effect = Effect()

    def size(self) -> int:
        return len(self.cells) + self.number_size()

    def number_size(self) -> int:
        return len(self.knots.knots) if self.has_numbers else 0

    def presence(self, base: BaseRate) -> float:
        """The share of recent events that had it."""
        return min(1.0, self.recent * base.recency(self.stamp) / max(1.0, base.recent_labels()))

    def has_level(self, level: int) -> bool:
        """Whether a stored level stands for a value. Compiled code looks it up unchecked."""
        if NUMBER_LEVELS <= level < min(NUMBER_LEVELS + len(self.levels), LEVELS):
            return isinstance(self.levels[level - NUMBER_LEVELS], (str, bool, tuple))
        return 0 <= level < NUMBER_LEVELS and self.has_numbers and len(self.knots.knots) > 0

    def value_at(self, level: int) -> Any:
        """The value that a level of a pair's grid stands for."""
        if level >= NUMBER_LEVELS:
            return self.levels[level - NUMBER_LEVELS]
        return self.knots.nearest(level / (NUMBER_LEVELS - 1.0))

    def note_strength(self, contribution: float) -> None:
        self.strength += (abs(contribution) - self.strength) / min(self.learned + 1, STRENGTH_HORIZON)

    def test_relevance(
        self, reading: "Reading", width: Width, base: BaseRate, target: float, exposure: float
    ) -> None:
        """Revise its gate, from the error of the base rate."""
        error, variance = target - exposure * base.rate, base.rate * (1.0 - base.rate) * max(exposure, 0.0)
        self.count_effect.observe(
            bounds.clip(reading.evidence, MAX_TESTED_EVIDENCE), error, variance, base.pace
        )
        if reading.standard:
            self.slope_effect.observe(reading.standard, error, variance, base.pace)
        if width.prior >= 1.0:
            self.relevance = 1.0
        elif self.learned < YOUNG or self.learned % 8 == 0:
            odds = self.count_effect.bayes_factor()
            if self.has_numbers:
                odds = (odds + self.slope_effect.bayes_factor()) / 2.0
            self.relevance = width.relevance(odds)
        self.gate = self.relevance * width.shrinkage

    def count(self, reading: "Reading", base: BaseRate, yes: float, no: float, error: float) -> int:
        """Count the value of a fresh reading. Returns by how much its size grew."""
        if reading.kind == ABSENT:
            self.absence.learn(base, yes, no, error if reading.evidence else 0.0)
            return 0
        cells = len(self.cells)
        self.learned += 1
        self.recent = self.recent * base.recency(self.stamp) + 1.0
        self.stamp = base.labels
        if reading.kind == NUMBER:
            return self._count_number(reading, base, yes, no, error)
        if reading.kind == TOKENS:
            for token in reading.value:
                self._cell_for(token).learn(base, yes, no, error)
        elif reading.kind == SIGN:
            agreed, disagreed = (yes, no) if reading.number > 0.0 else (no, yes)
            self._cell_for(True).learn(base, agreed, disagreed, reading.number * error)
        else:
            cell = reading.cell if reading.cell is not None else self._cell_for(reading.value)
            cell.learn(base, yes, no, error)
            if cell.level < 0 and cell.yes + cell.no > RECURRED * max(yes, no):
                self._give_level(cell, reading.value)
        return len(self.cells) - cells

    def _count_number(self, reading: "Reading", base: BaseRate, yes: float, no: float, error: float) -> int:
        number, knots = reading.number, len(self.knots.knots) if self.has_numbers else 0
        if not self.has_numbers:
            self.start_numbers(number)
            self.knots.locate(number, reading.place)
        self.knots.learn(number, reading.place, base, yes, no, error)
        self.spread.learn(number)
        if self.learned & (CONFINE_EVERY - 1) == 0:
            self.spread.confine(self.knots)
        return len(self.knots.knots) - knots

    def _give_level(self, cell: Cell, value: Any) -> None:
        if len(self.levels) < LEVELS - NUMBER_LEVELS:
            if value not in self.levels:
                self.levels.append(value)
            cell.level = NUMBER_LEVELS + self.levels.index(value)

    def _cell_for(self, value: Any) -> Cell:
        cell = self.cells.get(value)
        if cell is None:
            cell = self.cells[value] = Cell()
        return cell


class Reading:
    """What a feature says of one event: `hold` its value, `weigh` it, and then `contribute`."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self.key: Any = None  # its name, as the very object that the event had
        self.index = self.follower = self.turn = 0  # by which a `Prediction` finds it again
        self.value: Any = None  # None too for a number from a packed row, until `held` is asked
        self.is_whole = False  # of such a number
        self.kind = CATEGORY
        self.cell: Cell | None = None
        self.place = Place()
        self.number = self.evidence = self.correction = self.standard = self.own_weight = 0.0
        self.tokens: list[Any] = _NO_TOKENS  # for each known one: itself, its evidence and its correction
        self.coordinate = -1.0  # in a pair's grid, if any
        self.borrowed = 0.0  # the share that it holds for twins that are missing
        self.gate = self.share = self.contribution = 0.0
        self.reason = 0.0  # what is published of it, with the leaves that read nothing else
        flat.untrack(self)

    def hold_usual(self, value: Any) -> bool:
        """The short way, which takes only a value that is plain already."""
        if type(value) is float or type(value) is int:
            try:
                self.number = float(value)
            except OverflowError:
                return False
            self.kind, self.value = NUMBER, value
            return abs(self.number) < MAX_WHOLE  # and not NaN
        if type(value) is str or type(value) is bool:
            self.kind, self.value, self.cell = CATEGORY, value, self.feature.cells.get(value)
            return self.cell is not None
        return False

    def hold(self, plain: Any, symmetric: bool) -> None:
        self.value = plain
        if plain is None:
            self.kind = ABSENT
        elif symmetric:
            self.kind, self.cell = SIGN, self.feature.cells.get(True)
            yes = plain[0] == plain[1] if isinstance(plain, tuple) else plain  # a pair's sign is the product
            self.number = 1.0 if yes else -1.0
        elif isinstance(plain, (str, bool, tuple)):
            self.kind, self.cell = CATEGORY, self.feature.cells.get(plain)
        elif isinstance(plain, list):
            self.kind = TOKENS
        else:
            self.kind, self.number = NUMBER, float(plain)
            if abs(self.number) > MAX_WHOLE:
                self.value = self.number

    def held(self) -> Any:
        if self.value is None and self.kind == NUMBER:
            return int(self.number) if self.is_whole else self.number
        return self.value

    def weigh(self, base: BaseRate) -> None:
        """Look the value up. One that was never counted says nothing."""
        feature = self.feature
        self.evidence = self.correction = self.standard = self.borrowed = self.own_weight = 0.0
        self.coordinate = -1.0
        if self.kind == NUMBER:
            if feature.has_numbers:
                feature.knots.weigh(self.number, base, self.place)
                self.evidence, self.correction = self.place.evidence, self.place.correction
                if feature.steps is not None:
                    self.own_weight = feature.steps.at(self.number, 0.0, base.clock)
                self.standard = feature.spread.standardise(self.number)
                if len(feature.knots.knots) > 1 and 0.0 <= self.place.rank <= 1.0:  # it indexes a grid
                    self.coordinate = self.place.rank * (NUMBER_LEVELS - 1)
        elif self.kind == TOKENS:
            self._weigh_tokens(base)
        elif self.kind == ABSENT:
            if feature.absence.differs(base):
                self.evidence = feature.absence.evidence(base)
                self.own_weight = feature.absence.faded_correction(base)
        elif self.cell is not None:
            if self.kind == SIGN:
                self.evidence = self.number * self.cell.agreement(base)
                self.correction = self.number * self.cell.faded_correction(base)
            else:
                self.evidence = self.cell.evidence(base)
                self.correction = self.cell.faded_correction(base)
                self.coordinate = self.cell.level

    def _weigh_tokens(self, base: BaseRate) -> None:
        self.tokens = []
        for token in self.value:
            cell = self.feature.cells.get(token)
            if cell is not None:
                evidence, correction = cell.evidence(base), cell.faded_correction(base)
                self.evidence += evidence
                self.correction += correction
                self.tokens.append((token, evidence, correction))

    def contribute(self, corrections_share: float) -> float:
        feature = self.feature
        self.gate, self.share = feature.gate, feature.counted.share
        self.contribution = self.part(self.evidence, self.correction, corrections_share)
        if feature.has_numbers:
            self.contribution += feature.slope.share * (self.gate * self.standard) + self.own_weight
        elif self.own_weight:  # of an absence, which a feature of any kind can have
            self.contribution += self.own_weight
        return self.contribution

    def part(self, evidence: float, correction: float, corrections_share: float) -> float:
        own = self.gate * (self.share * evidence + corrections_share * correction)
        return own + self.borrowed * evidence

    def speaks(self) -> bool:
        """Whether it has a value that says something."""
        return self.kind != ABSENT and (self.evidence != 0.0 or self.correction != 0.0)


class Readings:
    """An event's readings, in the order of their features."""

    def __init__(self) -> None:
        self.all: list[Reading] = []
        self.corrections = 0.0  # their sum, as of `contribute`

    def weigh(self, base: BaseRate) -> None:
        for reading in self.all:
            reading.weigh(base)

    def contribute(self, corrections_share: float) -> float:
        total = corrections = 0.0
        for reading in self.all:
            total += reading.contribute(corrections_share)
            corrections += reading.gate * reading.correction
        self.corrections = corrections
        return total

    def of(self, feature: Feature) -> Reading | None:
        at = place_of(feature, self.all)
        reading = self.all[at] if at < len(self.all) else None
        return reading if reading is not None and reading.feature is feature else None

    def value_of(self, feature: Feature) -> Any:
        reading = self.of(feature)
        return None if reading is None else reading.held()


def place_of(feature: Feature, readings: list[Reading]) -> int:
    """Where its reading is, or would be. No two features have one order, so each miss tells how far."""
    low, high = 0, min(len(readings), feature.order + 1)
    middle = high - 1  # where it is, if no feature before it is missing
    while low < high:
        reading = readings[middle]
        ahead = feature.order - reading.feature.order
        if not ahead:
            return middle
        if ahead > 0:
            low, high = middle + 1, min(high, middle + ahead + 1)
        else:
            low, high = max(low, middle + ahead), middle
        middle = (low + high - 1) >> 1
    return low

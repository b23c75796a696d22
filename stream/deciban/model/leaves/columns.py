# cython: boundscheck=False, wraparound=False, cdivision=True
"""An event as the trees see it: a row with one number in the slot of each of the strongest features."""

from array import array
from typing import Any

from deciban.model.counts.cells import BaseRate
from deciban.model.features import feature as features
from deciban.model.features import usual
from deciban.model.features.feature import Feature, Readings

SLOTS = 62  # so that a set of them is the bits of one integer
ZERO = 62  # a further slot, which is always 0: a split that is no difference subtracts it
# What a slot holds: a number, the level of one of a few categories, or the evidence of any other value.
NUMBER, LEVEL, EVIDENCE = 0, 1, 2
LEVELS = features.LEVELS - features.NUMBER_LEVELS
NO_LEVEL = 25  # stands for a missing value, among levels or bins
MISSING = float("nan")


class Columns:
    def __init__(self) -> None:
        self.features: list[Any] = [None] * SLOTS  # replaced, since old predictions hold it
        self.kinds = array("i", [NUMBER] * SLOTS)
        self.numbers = 0  # the slots of that kind, as bits
        self.gains = array("d", [0.0] * SLOTS)  # the loss that each one's splits have lately saved
        self.promise = array("d", [0.0] * SLOTS)  # as of the last `weigh`
        self.span = 0  # the slots from here on are empty

    def seat(self, slot: int, feature: Feature | None, kind: int) -> None:
        before = self.features[slot]
        if before is not None:
            before.column = -1
        self.features = self.features.copy()
        self.features[slot], self.gains[slot] = feature, 0.0
        self.kinds[slot], self.span, one = kind, max(self.span, slot + 1), 1
        self.numbers = self.numbers | one << slot if kind == NUMBER else self.numbers & ~(one << slot)
        if feature is not None:
            feature.column = slot

    def can_split(self, column: int, minus: int, by_level: bool) -> bool:
        read = [column] if minus == ZERO else [column, minus]
        for slot in read:
            if (
                not 0 <= slot < SLOTS
                or self.features[slot] is None
                or by_level != (self.kinds[slot] == LEVEL)
            ):
                return False
        return not by_level or minus == ZERO

    def fill(self, row: list[float], readings: Readings, is_partial: bool) -> int:
        """Returns the slots, as bits, of which the event says nothing. A new value is `MISSING` too."""
        one = 1
        lacked = (one << self.span) - 1
        for slot in range(self.span):
            row[slot] = MISSING
        for reading in readings.all:
            slot = reading.feature.column
            if slot < 0:
                continue
            if reading.kind == features.ABSENT:
                if reading.evidence:
                    lacked ^= one << slot
                continue
            if self.kinds[slot] == EVIDENCE:
                row[slot] = reading.evidence if reading.evidence else MISSING
            elif self.kinds[slot] == NUMBER:
                if reading.kind == features.NUMBER:
                    row[slot] = reading.number
            elif reading.kind == features.CATEGORY and reading.coordinate >= 0.0:
                row[slot] = reading.coordinate - features.NUMBER_LEVELS
            if row[slot] == row[slot] or not is_partial:
                lacked ^= one << slot
        return lacked

    def mark(self, row: list[float], marks: list[int]) -> None:
        """For each slot the bit of its level, or of its lack. Any other value has none."""
        for slot in range(self.span):
            if row[slot] != row[slot]:
                marks[slot] = 1 << NO_LEVEL
            elif self.kinds[slot] == LEVEL:
                level = int(row[slot])
                marks[slot] = 1 << level
            else:
                marks[slot] = 0

    def unknown(self, lacked: int, labels: int) -> int:
        """Those whose absence tells nothing: it has been tested, or the feature is gone."""
        one, unknown = 1, 0
        for slot in range(self.span if lacked else 0):
            if lacked >> slot & 1:
                feature = self.features[slot]
                if feature is not None and (feature.usual or labels - feature.stamp >= usual.GONE):
                    unknown |= one << slot
        return unknown

    def weigh(self, base: BaseRate) -> None:
        """Rate each slot: by its feature's effect alone, by its splits, and a little for being there."""
        effects = gains = seated = 1e-12
        for slot in range(self.span):
            feature = self.features[slot]
            self.promise[slot] = 0.0 if feature is None else effect(feature, base)
            effects, gains = effects + self.promise[slot], gains + self.gains[slot]
            seated += feature is not None
        for slot in range(self.span):
            if self.features[slot] is not None:
                self.promise[slot] = self.promise[slot] / effects + self.gains[slot] / gains + 1.0 / seated

    def weakest(self, base: BaseRate) -> Any:
        """The feature with the least promise, when every slot has one."""
        self.weigh(base)
        weakest = 0
        for slot in range(SLOTS):
            if self.promise[slot] < self.promise[weakest]:
                weakest = slot
        return self.features[weakest]


def effect(feature: Feature, base: BaseRate) -> float:
    """Over all recent events, so that a feature that is gone gives up its slot."""
    return feature.strength * feature.presence(base)


def kind_of(feature: Feature, is_number: bool) -> int:
    """A field of numbers and text stays what it `is`, until the other is twice as common."""
    if feature.has_numbers and 3 * feature.spread.seen > (1 if is_number else 2) * feature.learned:
        return NUMBER
    return LEVEL if 0 < len(feature.levels) < LEVELS else EVIDENCE

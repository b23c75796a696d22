# cython: boundscheck=False, wraparound=False, cdivision=True
"""The features that most events have. When an event that is otherwise whole lacks one, that is a value."""

from deciban.model.counts.cells import BaseRate
from deciban.model.features.feature import Feature, Readings

USUAL = 0.5  # the share of recent events that have it
GONE = 50  # labels in a row without it
REVIEW_EVERY = 32  # labels


class UsualFeatures:
    def __init__(self) -> None:
        self.all: list[Feature] = []

    def count(self, readings: Readings) -> int:
        present = 0
        for reading in readings.all:
            present += reading.feature.usual
        return present

    def is_partial(self, present: int) -> bool:
        """Whether an event with so many of them is a question, or the piece of a case."""
        return len(self.all) >= max(2 * present, 1)

    def missing(self, readings: Readings, present: int, base: BaseRate) -> list[Feature] | None:
        """Those that an event lacks, if it has most."""
        if present == len(self.all) or self.is_partial(present):
            return None
        missing = []
        for feature in self.all:
            if base.labels - feature.stamp < GONE and readings.of(feature) is None:
                missing.append(feature)
        return missing

    def review(self, readings: Readings, base: BaseRate) -> None:
        """Only the event's features can join, so the cost does not follow the model's size."""
        if base.labels % REVIEW_EVERY:
            return
        candidates, self.all = self.all, []
        for reading in readings.all:
            if not reading.feature.usual:
                candidates.append(reading.feature)
        for feature in candidates:
            feature.usual = feature.presence(base) > USUAL and base.labels - feature.stamp < GONE
            if feature.usual:
                self.all.append(feature)

# cython: boundscheck=False, wraparound=False, cdivision=True
"""Features that say the same thing. They split one share, so when one is missing another speaks for it."""

import math

from deciban.model import bounds
from deciban.model.features.feature import Feature, Readings

KEPT = 0.995  # per sampled event
ALIKE = 0.7  # the correlation of two features' evidence from which they are twins
FEWEST_SAMPLES = 20.0
LARGEST_RATIO = 4.0
LEAST_VARIATION = 0.25  # of its squared mean: the variance from which a feature's evidence counts as varying
# For each two slots: events with both, the sum and squares of the first's evidence, and its products with the
# second's. For a slot with itself, the products are with its own contribution.
MOMENTS = 4


class Link:
    def __init__(self, feature: Feature, twin: Feature, correlation: float, ratio: float) -> None:
        self.feature = feature
        self.twin = twin
        self.correlation = correlation
        self.ratio = ratio  # the feature's contribution over the twin's evidence


class Twins:
    """Watches the features that have a slot in the filter's core."""

    def __init__(self, slots: int) -> None:
        self.owners: list[Feature | None] = [None] * slots
        self.moments = bounds.zeros(slots * slots * MOMENTS)
        self.links: list[Link] = []  # by feature, and then the closest twin first

    def stand_in(self, readings: Readings) -> None:
        covered = None
        for link in self.links:
            if link.feature is covered:
                continue
            own = readings.of(link.feature)
            if own is not None and own.speaks():
                covered = link.feature
                continue
            twin = readings.of(link.twin)
            if twin is not None and twin.speaks():
                twin.borrowed += link.ratio
                covered = link.feature

    def observe(self, readings: Readings) -> None:
        watched = []
        for reading in readings.all:
            slot = reading.feature.counted.slot
            if slot >= 0 and reading.speaks() and not reading.borrowed:
                if self.owners[slot] is not reading.feature:
                    self._clear(slot)
                    self.owners[slot] = reading.feature
                watched.append(reading)
        for reading in watched:
            for other in watched:
                at = self._at(reading.feature.counted.slot, other.feature.counted.slot)
                self._add(at, 1.0)
                self._add(at + 1, reading.evidence)
                self._add(at + 2, reading.evidence * reading.evidence)
                self._add(
                    at + 3, reading.evidence * (other.contribution if other is reading else other.evidence)
                )

    def review(self) -> None:
        self.links = []
        for slot in range(len(self.owners)):
            feature = self.owners[slot]
            if feature is not None and feature.counted.slot != slot:
                self._clear(slot)
        for slot in range(len(self.owners)):
            start = len(self.links)
            for other in range(len(self.owners)):
                link = self._link(slot, other) if other != slot else None
                if link is not None:
                    self.links.append(link)
            if len(self.links) > start + 1:
                self.links[start:] = sorted(self.links[start:], key=_distance)

    def _link(self, slot: int, other: int) -> Link | None:
        at, back = self._at(slot, other), self._at(other, slot)
        samples = self.moments[at]
        if samples < FEWEST_SAMPLES:
            return None
        mean, other_mean = self.moments[at + 1] / samples, self.moments[back + 1] / samples
        variance = self.moments[at + 2] / samples - mean * mean
        other_variance = self.moments[back + 2] / samples - other_mean * other_mean
        # Two features that never vary would seem alike only because their weights move together.
        if not (_varies(mean, variance) and _varies(other_mean, other_variance)):
            return None
        covariance = self.moments[at + 3] / samples - mean * other_mean
        correlation = min(1.0, abs(covariance) / math.sqrt(variance * other_variance))
        feature, twin = self.owners[slot], self.owners[other]
        if correlation < ALIKE or feature is None or twin is None:
            return None
        own = self._at(slot, slot)
        ratio = self.moments[own + 3] / (self.moments[own + 2] + 1e-12) * covariance / other_variance
        return Link(feature, twin, correlation, bounds.clip(ratio, LARGEST_RATIO))

    def _clear(self, slot: int) -> None:
        self.owners[slot] = None
        for other in range(len(self.owners)):
            for moment in range(MOMENTS):
                self.moments[self._at(slot, other) + moment] = 0.0
                self.moments[self._at(other, slot) + moment] = 0.0

    def _at(self, slot: int, other: int) -> int:
        return (slot * len(self.owners) + other) * MOMENTS

    def _add(self, at: int, value: float) -> None:
        self.moments[at] = self.moments[at] * KEPT + value


def _varies(mean: float, variance: float) -> bool:
    return variance >= LEAST_VARIATION * mean * mean + 1e-4


def _distance(link: Link) -> float:
    return -link.correlation
